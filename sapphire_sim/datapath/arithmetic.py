"""The chip's adder, subtractor and multiplier, with the values inside. Operands are below q."""

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.datapath.signals import Values
from sapphire_sim.isa.architecture import ENTRY_BITS, ENTRY_MASK


def _conditional_subtract(values: Values, q: int) -> Values:
    """Subtracts q from each value of q or more. Below q the difference wraps, and is the larger."""
    result: Values = np.minimum(values, values - np.uint32(q))
    return result


def add(x: Values, y: Values, q: int) -> Values:
    return _conditional_subtract(x + y, q)


def subtract(x: Values, y: Values, q: int) -> Values:
    return _conditional_subtract(x + np.uint32(q) - y, q)


def multiply(chip: Chip, x: Values, y: Values, q: int) -> dict[str, Values]:
    """Gives the multiplier's signals. A modulus that a mask or folding reduces has fewer."""
    product = np.multiply(x, y, dtype=np.uint32 if q <= 1 << 16 else np.uint64)
    if (constants := chip.barrett_constants(q)) is None:
        return {"product": product, "reduced": (product % q).astype(np.uint32)}
    m, k = constants
    if q * q * m < 1 << 64:
        estimate = np.multiply(product, m, dtype=np.uint64) >> k
    else:
        # z·m has up to 73 bits, and its lowest are shifted out.
        low = (product & ENTRY_MASK) * m >> ENTRY_BITS
        estimate = (product >> ENTRY_BITS) * m + low >> k - ENTRY_BITS
    quotient = estimate.astype(np.uint32)
    # This is computed modulo 2³².
    remainder = product.astype(np.uint32, copy=False) - quotient * np.uint32(q)
    reduced = _conditional_subtract(remainder, q)
    return {"product": product, "quotient": quotient, "remainder": remainder, "reduced": reduced}
