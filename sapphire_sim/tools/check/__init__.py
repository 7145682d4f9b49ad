"""`check` finds a program's faults without running it."""
