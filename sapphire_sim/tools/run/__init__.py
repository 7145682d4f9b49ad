"""`run` executes a program, and reports cycles, time, power and energy."""
