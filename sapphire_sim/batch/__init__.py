"""Runs many iterations of a program at once, on any workers, and gathers what they cost."""
