"""`validate` sets the model beside the chip's measurements."""
