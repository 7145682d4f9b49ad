"""The chip's adder, subtractor and multiplier, with the values inside. Operands are below q."""

from typing import Any

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.datapath.signals import Values
from sapphire_sim.isa.architecture import ENTRY_BITS, ENTRY_MASK


def type_for(q: int) -> type[np.unsignedinteger[Any]]:
    """Gives the narrowest type that holds the sum of two residues, since narrow is quick."""
    return np.uint16 if q <= 1 << 15 else np.uint32


def _conditional_subtract(values: Values, q: int) -> Values:
    """Subtracts q from each value of q or more. Below q the difference wraps, and is the larger."""
    result: Values = np.minimum(values, values - q)
    return result


def add(x: Values, y: Values, q: int) -> Values:
    return _conditional_subtract(x + y, q)


def subtract(x: Values, y: Values, q: int) -> Values:
    return _conditional_subtract(x + q - y, q)


def multiply(chip: Chip, x: Values, y: Values, q: int) -> dict[str, Values]:
    """Gives the multiplier's signals. A modulus that a mask or folding reduces has fewer.

    All lanes may share `y`.
    """
    product = np.multiply(x, y, dtype=np.uint32 if q <= 1 << 16 else np.uint64)
    if (constants := chip.barrett_constants(q)) is None:
        return {"product": product, "reduced": (product % q).astype(x.dtype)}
    m, k = constants
    if q * q * m < 1 << 64:
        estimate = np.multiply(product, m, dtype=np.uint64) >> k
    else:
        # z·m has up to 73 bits, and its lowest are shifted out.
        low = (product & ENTRY_MASK) * m >> ENTRY_BITS
        estimate = (product >> ENTRY_BITS) * m + low >> k - ENTRY_BITS
    quotient = estimate.astype(x.dtype)
    # This is computed modulo 2¹⁶ or 2³², since it is below 2q.
    remainder = product.astype(x.dtype, copy=False) - quotient * q
    reduced = _conditional_subtract(remainder, q)
    return {"product": product, "quotient": quotient, "remainder": remainder, "reduced": reduced}
