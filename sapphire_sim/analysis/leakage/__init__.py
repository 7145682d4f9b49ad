"""Simulated power traces, and the chip paper's tests for leakage."""
