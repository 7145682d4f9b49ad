"""Striding Toom-Cook with lazy interpolation. Each state of its machine gives its cycles.

All arithmetic is modulo 2**16. The divisions use up three bits, so a result's low 13 are exact.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Halves = NDArray[np.uint16]

_WORDS = 64  # Each of the seven products has so many coefficients.
_INTERPOLATION_LATENCY = 6  # The paper gives 70 cycles for the 64 words.
# The rows evaluate a0 + a1 x + a2 x^2 + a3 x^3 at infinity, 2, 1, -1, 1/2, -1/2 and 0.
_POINTS = np.array(
    [[0, 0, 0, 1], [1, 2, 4, 8], [1, 1, 1, 1], [1, -1, 1, -1], [8, 4, 2, 1], [8, -4, 2, -1],
     [1, 0, 0, 0]]
)  # fmt: skip


def _divided(values: Halves, divisor: int) -> Halves:
    shift = (divisor & -divisor).bit_length() - 1
    return (values * pow(divisor >> shift, -1, 1 << 16) >> shift).astype(np.uint16)


class Multiplier:
    def __init__(self, multipliers: int) -> None:
        self._held = multipliers  # A MAC unit holds one of the secret's values for each.
        # The operand cache has 64 words of 7 times 16 bits, and 32 of twice 7 times 8 bits.
        self._public = np.zeros((7, _WORDS), np.uint16)
        self._secret = np.zeros((7, _WORDS), np.int8)
        self._products = np.zeros((7, _WORDS), np.uint16)

    def evaluate(self, public: NDArray[Any], secret: NDArray[Any]) -> int:
        """Fills the operand cache, with a word of both operands in each cycle."""
        for cache, operand in (self._public, public), (self._secret, secret):
            cache[:] = (_POINTS @ operand.reshape(_WORDS, 4).T).astype(cache.dtype)
        return _WORDS

    def accumulate(self) -> int:
        """Adds the seven products modulo y^64 + 1 to the product cache."""
        m, cycles = self._held, 0
        # Shifting a product up by y wraps its top round with the other sign.
        wrapping = np.concatenate((-self._public, self._public), axis=1)
        shifted = np.lib.stride_tricks.sliding_window_view(wrapping, _WORDS, axis=1)[:, ::-1]
        for first in range(0, _WORDS, m):
            held = self._secret[:, first : first + m, None].astype(np.uint16)
            passing = shifted[:, first : first + m]
            self._products += (held * passing).sum(axis=1, dtype=np.uint16)
            fetch, fill, flush = -(-m // 2), m, m - 1  # A word holds two of the secret's values.
            cycles += fetch + fill + passing.shape[-1] + flush
        return cycles

    def interpolate(self) -> tuple[Halves, int]:
        """Empties the product cache, and gives the sum of the products that were in it."""
        w1, w2, w3, w4, w5, w6, w7 = self._products
        c0, c6 = w7, w1
        odd = _divided(w3 - w4, 2)
        even = w3 - odd - c0 - c6
        u = w2 + w5 - 65 * (w3 - odd) + 45 * even
        c2 = _divided(w5 + w6 - 2 * c6 - 128 * c0 - 8 * even, 24)
        x = _divided(u - 16 * odd, 18)
        c1 = _divided(30 * x - u + w5 - w6, 60)
        carried = np.roll([even - c2, x - c1, c6], 1, axis=1)  # c4, c5 and c6 have a factor y.
        carried[:, 0] = -carried[:, 0]
        result = np.vstack((np.stack([c0, c1, c2]) + carried, odd - x)).T.ravel()
        self._products = np.zeros_like(self._products)
        return result, _WORDS + _INTERPOLATION_LATENCY
