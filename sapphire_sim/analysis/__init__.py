"""Studies that take many runs: round trips of a scheme, and known-answer files."""
