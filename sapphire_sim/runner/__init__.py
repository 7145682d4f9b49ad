"""Runs a program: serves its debug instructions, draws its randomness, and prices the result."""
