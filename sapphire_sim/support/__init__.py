"""Plumbing that knows nothing of lattices: limits, files, text, workers and statistics."""
