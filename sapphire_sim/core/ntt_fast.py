"""The transform in 32-bit integers, with the chip's constant geometry, which suits vectors too.

A product is Shoup's: with w′ = ⌊w·2³²/q⌋, x·w − ⌊x·w′/2³²⌋·q is below 2q for any 32-bit x. Every
value between stages is below 2q < 2²⁵, so no sum of two overflows.
"""

import functools
from typing import Any

import numpy as np
from numba import njit, types
from numpy import uint32, uint64
from numpy.typing import NDArray

from sapphire_sim.core import ntt
from sapphire_sim.core.alu import Poly
from sapphire_sim.isa.architecture import Ring

_GIVEN, _RESULT = types.Array(types.int64, 2, "A", readonly=True), types.int64[:, :]


@njit
def _times(x: Any, factor: Any, quotient: Any, q: Any) -> Any:
    multiple = uint32(uint64(uint32(x)) * uint64(quotient) >> uint64(32))
    return uint32(uint32(x) * factor - multiple * q)


@njit
def _below(x: Any, limit: Any) -> Any:
    """Reduces a value below twice the limit. A negative difference wraps to a large one."""
    return min(uint32(x), uint32(uint32(x) - limit))


@njit(types.void(_GIVEN, types.uint32[:, :, ::1], types.uint32, types.bool_, _RESULT), cache=True)
def _transform(polys: Poly, twiddles: Any, q: Any, decimate_frequency: bool, out: Poly) -> None:
    stages, _, half = twiddles.shape
    twice, one, of_one = uint32(2 * q), uint32(1), uint32((1 << 32) // q)
    work = np.empty((2, 2 * half), uint32)
    for lane in range(len(polys)):
        x, poly = work[0], np.ascontiguousarray(polys[lane])
        for j in range(2 * half):
            x[j] = _times(poly[j], one, of_one, q)
        for stage in range(stages):
            x, y = work[stage & 1], work[~stage & 1]
            factors, quotients = twiddles[stage, 0], twiddles[stage, 1]
            if decimate_frequency:
                upper = x[half:]
                for j in range(half):
                    a, b = x[j], upper[j]
                    y[2 * j] = _below(a + b, twice)
                    y[2 * j + 1] = _times(a + twice - b, factors[j], quotients[j], q)
            else:
                upper = y[half:]
                for j in range(half):
                    a, b = x[2 * j], _times(x[2 * j + 1], factors[j], quotients[j], q)
                    y[j] = _below(a + b, twice)
                    upper[j] = _below(a + twice - b, twice)
        x = work[stages & 1]
        for j in range(2 * half):
            out[lane, j] = _below(x[j], q)


@functools.lru_cache(maxsize=64)
def _twiddles(ring: Ring, mode: str) -> NDArray[uint32]:
    """Gives w and w′ for each stage and butterfly. The DIT modes take the stages backwards."""
    stages = np.arange(ring.stages)[:: 1 if mode.startswith("DIF") else -1, None]
    factors = ntt.root_powers(ring, mode)[np.arange(ring.n // 2) >> stages << stages]
    return np.stack((factors, (factors << 32) // ring.q), axis=1).astype(uint32)


def transform(polys: Poly, mode: str, ring: Ring, out: Poly) -> None:
    if out.ndim == 1:
        polys, out = polys[None], out[None]
    _transform(polys, _twiddles(ring, mode), ring.q, mode[2] == "F", out)
