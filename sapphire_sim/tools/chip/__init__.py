"""`chip` describes a chip: its keys, its area and leakage by part, and its block diagram."""
