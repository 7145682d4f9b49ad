"""The model beside the chip's measurements."""
