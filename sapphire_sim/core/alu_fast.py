"""Modular arithmetic on polynomials in one pass, through float64.

A sum or product x of 24-bit operands is exact. (x + ½)/q is at least 1/2q from an integer, and
rounding moves it by at most 2⁴⁸·2⁻⁵²/q, so its floor is the true quotient.
"""

from typing import Any

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.support.cache_fast import cached

_SIGNS = {"ADD": 1, "SUB": -1, "MUL": 0}


@cached(fastmath={"contract"})
def _modular(sign: int, a: Poly, b: Poly, q: int, out: Poly) -> None:
    """Gives a + sign·b, or for a sign of 0, a·b. Either axis of b may have one entry for all."""
    # A row that is known to be contiguous gets vector instructions, and must not be a copy.
    assert out.strides[1] == out.itemsize
    lanes, n = a.shape
    inverse = 1 / q
    # Results wait here, since a loop that writes over its operand is not given vectors.
    results, constant = np.empty(n, np.int32), np.empty(n, b.dtype)
    for lane in range(lanes):
        left, right = np.ascontiguousarray(a[lane]), np.ascontiguousarray(b[lane % len(b)])
        if len(right) == 1:
            constant.fill(right[0])
            right = constant
        for j in range(n):
            x, y = np.float64(np.int32(left[j])), np.float64(np.int32(right[j]))
            value = x + sign * y if sign else x * y
            results[j] = np.int32(value - np.floor((value + 0.5) * inverse) * q)
        row = np.ascontiguousarray(out[lane])
        for j in range(n):
            row[j] = results[j]


def modular(op: str, a: Poly, b: Any, q: int, out: Poly) -> None:
    if out.ndim == 1:
        a, out = a[None], out[None]
    _modular(_SIGNS[op], a, np.array(b, out.dtype, copy=None, ndmin=2), q, out)
