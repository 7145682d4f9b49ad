"""The instruction set: one table, its rules, and its encoding as 32-bit words."""
