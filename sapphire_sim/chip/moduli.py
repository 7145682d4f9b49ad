"""The chip's constants for the moduli that it was measured with."""

from sapphire_sim.support import bundle

_ROWS = bundle.read_table("measurements/barrett.csv")

# q: (m, k) of Barrett reduction. 65537 has none: it is reduced by folding.
BARRETT_CONSTANTS = {int(row["q"]): (int(row["m"]), int(row["k"])) for row in _ROWS if row["m"]}
_REJECTION_SCALES = {int(row["q"]): int(row["rejection_scale"]) for row in _ROWS}


def barrett_constants(q: int) -> tuple[int, int] | None:
    """m and k; None where a mask or folding does instead.

    For a modulus that the paper does not list the host supplies them, and this choice is ours.
    """
    if q & (q - 1) == 0 or q == 65537:
        return None
    k = 2 * q.bit_length()
    return BARRETT_CONSTANTS.get(q, ((1 << k) // q, k))


def rejection_bound(q: int) -> int:
    """The multiple of q below which `rej_sample` accepts a candidate."""
    return q * _REJECTION_SCALES.get(q, 1)
