"""The description of a chip, and the cycles, power and energy that follow from it."""
