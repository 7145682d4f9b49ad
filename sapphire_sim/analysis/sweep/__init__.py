"""A grid over voltage, frequency and defines. Only the defines need runs; the rest is pricing."""
