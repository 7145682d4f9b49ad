"""`cdt` writes a Gaussian table."""
