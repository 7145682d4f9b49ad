"""`leakage` and `Probe` simulate power traces, and run the chip paper's tests on them."""
