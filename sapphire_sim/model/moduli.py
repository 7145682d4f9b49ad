"""The chip's constants for the moduli that it was measured with."""

from sapphire_sim import bundle

_ROWS = bundle.read_table("measurements/barrett.csv")

# q: (m, k) of Barrett reduction. 65537 has none: it is reduced by folding.
BARRETT_CONSTANTS = {int(row["q"]): (int(row["m"]), int(row["k"])) for row in _ROWS if row["m"]}
_REJECTION_SCALES = {int(row["q"]): int(row["rejection_scale"]) for row in _ROWS}


def rejection_bound(q: int) -> int:
    """The multiple of q below which `rej_sample` accepts a candidate."""
    return q * _REJECTION_SCALES.get(q, 1)
