"""Keccak-f[1600] on one state, for compiled code to call. The tables are those of keccak_f.py."""

import numba
import numpy as np
from numpy.typing import NDArray

from sapphire_sim.soc.keccak_f import round_constants, turns_and_sources

_CONSTANTS = np.array(round_constants(), np.uint64)
_TURNS, _SOURCES = map(np.array, turns_and_sources())


@numba.njit
def _rotated(lane: np.uint64, by: int) -> np.uint64:
    return lane << np.uint64(by) | lane >> np.uint64(-by & 63)


@numba.njit
def permute(a: NDArray[np.uint64]) -> None:
    """Permutes 25 lanes in place."""
    parity, b = np.empty(5, np.uint64), np.empty(25, np.uint64)
    for constant in _CONSTANTS:
        for x in range(5):
            parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20]
        for lane in range(25):
            source = _SOURCES[lane]
            d = parity[(source + 4) % 5] ^ _rotated(parity[(source + 1) % 5], 1)
            b[lane] = _rotated(a[source] ^ d, _TURNS[source])
        for y in range(0, 25, 5):
            for x in range(5):
                a[y + x] = b[y + x] ^ ~b[y + (x + 1) % 5] & b[y + (x + 2) % 5]
        a[0] ^= constant
