"""`protocol` runs a whole scheme, and reports each step's cost."""
