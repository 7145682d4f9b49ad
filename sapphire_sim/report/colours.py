"""Okabe and Ito's colours, which stay apart for colour-blind readers."""

BLUE = "#0072B2"
SKY = "#56B4E9"
ORANGE = "#E69F00"
GREEN = "#009E73"
YELLOW = "#F0E442"
RED = "#D55E00"
PINK = "#CC79A7"
GREY = "#777777"

# These are the parts of a cost on each accelerator.
PART_COLOURS = {
    "core": BLUE, "keccak": ORANGE, "bus": GREEN, "host": PINK,
    "evaluation": SKY, "mac": BLUE, "interpolation": GREEN, "operands": YELLOW, "sampler": RED,
    "rounding": PINK, "copying": GREY, "verify": "#000000",
    "transforms": BLUE, "products": GREEN, "sums": ORANGE,
}  # fmt: skip
