"""`sweep` explores voltage, frequency and defines. Only the defines need runs of their own."""
