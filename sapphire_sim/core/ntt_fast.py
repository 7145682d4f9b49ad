"""The transform as butterflies in float64, with a constant geometry, which suits vectors.

Every mode multiplies before it adds, so a stage adds one partly reduced product, of at most
2²³ + 2, to each value. From 24-bit input, 11 stages stay below 2²⁷. The twiddles are centred, so a
product is below 2⁵⁰, and exact.
"""

import functools
from typing import Any

import numpy as np
from numba import njit

from sapphire_sim.core import alu, ntt
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.ntt import Floats
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.support.cache_fast import cached

# Fusing a product with a sum changes no exact result, and q is never 0.
_FUSED: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


@njit(**_FUSED)
def _butterfly(a: float, b: float, factor: float, q: float) -> tuple[float, float]:
    product = b * factor
    product -= np.rint(product * (1 / q)) * q
    return a + product, a - product


# LLVM gives each of these two loops vectors only while it is a function of its own.
@njit(**_FUSED)
def _from_halves_to_pairs(x: Floats, factors: Floats, q: float, y: Floats) -> None:
    upper = x[len(factors) :]
    for j in range(len(factors)):
        y[2 * j], y[2 * j + 1] = _butterfly(x[j], upper[j], factors[j], q)


@njit(**_FUSED)
def _from_pairs_to_halves(x: Floats, factors: Floats, q: float, y: Floats) -> None:
    upper = y[len(factors) :]
    for j in range(len(factors)):
        y[j], upper[j] = _butterfly(x[2 * j], x[2 * j + 1], factors[j], q)


@cached(**_FUSED)
def _transform(polys: Poly, twiddles: Floats, q: float, to_reversed: bool, out: Poly) -> None:
    # A row that is known to be contiguous gets vector instructions, and must not be a copy.
    assert out.strides[1] == out.itemsize
    (stages, half), inverse = twiddles.shape, 1 / q
    work = np.empty((2, 2 * half))
    for lane in range(len(polys)):
        x, poly = work[0], np.ascontiguousarray(polys[lane])
        for j in range(2 * half):
            x[j] = np.int32(poly[j])
        for stage in range(stages):
            x, y, factors = work[stage & 1], work[~stage & 1], twiddles[stage]
            if to_reversed:
                _from_halves_to_pairs(x, factors, q, y)
            else:
                _from_pairs_to_halves(x, factors, q, y)
        x, result = work[stages & 1], np.ascontiguousarray(out[lane])
        for j in range(2 * half):
            result[j] = np.int32(x[j] - np.floor((x[j] + 0.5) * inverse) * q)


@functools.lru_cache(maxsize=64)
def _twiddles(ring: Ring, mode: str) -> Floats:
    """Gives the factor of each stage and butterfly."""
    stages, butterflies = np.arange(ring.stages)[:, None], np.arange(ring.n // 2)
    if mode.startswith("DIF"):
        exponents = ntt.bit_reversal(ring.n // 2)[butterflies % (1 << stages)]
    else:
        exponents = butterflies >> stages[::-1] << stages[::-1]
    return alu.centred(ntt.root_powers(ring, mode), ring.q)[exponents].astype(np.float64)


def transform(polys: Poly, mode: str, ring: Ring, out: Poly) -> None:
    if out.ndim == 1:
        polys, out = polys[None], out[None]
    _transform(polys, _twiddles(ring, mode), float(ring.q), mode[2] == "F", out)
