"""Cycles and currents, read from data/, and the price of a run at an operating point."""
