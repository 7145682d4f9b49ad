"""The number-theoretic transform, as two matrix products in float64, over shape (..., n).

With n = rows·columns, j = j₁·columns + j₂ and k = k₁ + rows·k₂,

    ω^(jk) = ω^(columns·j₁k₁) · ω^(j₂k₁) · ω^(rows·j₂k₂):

a product on the left, a twiddle, and a product on the right. Bit-reversing k₁ and k₂ apart
bit-reverses k, so the output's order costs nothing. The transposed steps give the DIT modes.

It is exact for every n ≤ 2048, q < 2²⁴ and 24-bit input. Constants are centred, so below 2²³ in
size, and `_partly_reduce` leaves at most q/2 + 1 ≤ 2²³ + 1. The first product has at most 32 terms:
32·2²⁴·2²³ = 2⁵². The second has at most 64: 64·(2²³ + 1)·2²³ < 2⁵³. So every partial sum, in any
order, is an integer that a float64 holds.

The twiddled values are reduced only where they must be. Otherwise they are at most (q/2 + 1)·q/2,
and no partial sum of the second product exceeds that times the largest sum of sizes in a row or
column of its matrix. `_plan` works this bound out for each ring, and holds it below 2⁵³.

A batch folds the twiddles into the matrix on the right, which then differs for each row of the
grid. That leaves one reduction between the products, and none if the largest input times the two
matrices' largest sums is below 2⁵².
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core import alu
from sapphire_sim.core.alu import Poly
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.support import fast

Floats = NDArray[np.float64]

_FEWEST_LANES = 8  # From this many on, a product for each row of the grid beats one for each lane.
_CALL_SECONDS, _VALUE_SECONDS = 8e-6, 6e-9  # The plain transform takes about this long.


def powers(base: int, count: int, q: int) -> Poly:
    """Gives base⁰ … base^(count − 1) modulo q, for a count that is a power of two."""
    table = np.ones(1, dtype=np.int64)
    while len(table) < count:
        table = np.concatenate((table, table * pow(base, len(table), q) % q))
    return table


@functools.lru_cache(maxsize=256)
def smallest_root(order: int, q: int) -> int:
    """Finds the smallest primitive root of unity of `order`, a power of two that divides q − 1."""
    candidates = (pow(base, (q - 1) // order, q) for base in range(2, q))
    root = next(root for root in candidates if pow(root, order // 2, q) == q - 1)
    return int(powers(root, order, q)[1::2].min())


def roots(ring: Ring) -> tuple[int, int]:
    """Gives ω and ψ. The defaults are chosen separately, as in the original, so usually ω ≠ ψ²."""
    n, q, psi = ring
    if psi is None:
        return smallest_root(n, q), smallest_root(2 * n, q)
    return psi * psi % q, psi


def root_powers(ring: Ring, mode: str) -> Poly:
    omega, _ = roots(ring)
    return powers(pow(omega, -1, ring.q) if mode.endswith("INTT") else omega, ring.n, ring.q)


@functools.cache
def bit_reversal(size: int) -> NDArray[np.intp]:
    if size == 1:
        return np.zeros(1, dtype=np.intp)
    half = 2 * bit_reversal(size // 2)
    return np.concatenate((half, half + 1))


class _Plan(NamedTuple):
    first: Floats
    twiddles: Floats
    second: Floats
    reduces_twice: bool
    q: Floats  # These two are arrays, which NumPy handles faster than Python floats.
    inverse_q: Floats


@functools.lru_cache(maxsize=64)
def _plan(ring: Ring, mode: str) -> _Plan:
    n, q, _ = ring
    table = alu.centred(root_powers(ring, mode), q).astype(np.float64)
    # The product that meets the raw input gets the smaller side, as the bound above needs.
    small = 1 << ring.stages // 2
    rows, columns = (small, n // small) if mode.startswith("DIF") else (n // small, small)
    k1, k2 = bit_reversal(rows), bit_reversal(columns)
    left = table[np.outer(k1, np.arange(rows)) * columns % n]
    twiddles = table[np.outer(k1, np.arange(columns)) % n]
    right = table[np.outer(np.arange(columns), k2) * rows % n]
    first, second = (left, right) if mode.startswith("DIF") else (right.T.copy(), left.T.copy())
    largest_sum = int(max(np.abs(second).sum(axis=axis).max() for axis in (0, 1)))
    reduces_twice = (q // 2 + 2) * (q // 2) * largest_sum >= 1 << 53
    return _Plan(first, twiddles, second, reduces_twice, np.array(float(q)), np.array(1 / q))


def _partly_reduce(
    values: Floats, q: Floats, inverse_q: Floats, spare: Floats | None = None
) -> None:
    """Subtracts nearly the nearest multiple of q, in place."""
    multiples = np.multiply(values, inverse_q, spare)
    np.rint(multiples, multiples)
    multiples *= q
    values -= multiples


def _times(left: Floats, right: Floats) -> Floats:
    """Multiplies a matrix and a grid, or a stack of grids. For one grid, `dot` is quicker.

    A stack is not flattened into one product: BLAS would start threads for that, which gain
    nothing and fight with the other workers.
    """
    product: Floats = left.dot(right) if left.ndim == right.ndim else left @ right
    return product


@functools.lru_cache(maxsize=8)
def _folded_plan(ring: Ring, mode: str) -> tuple[Floats, Floats, int]:
    """Gives the left matrix, the right one for each row, and the most that they can multiply by."""
    first, twiddles, second, *_ = _plan(ring, mode)
    if mode.startswith("DIF"):
        left, right = first, twiddles[:, :, None] * second
    else:
        left, right = second, twiddles[:, None, :] * first
    right = alu.centred(right.astype(np.int64), ring.q).astype(np.float64)
    return left, right, int(np.abs(left).sum(axis=1).max()) * int(np.abs(right).sum(axis=1).max())


def _transform_lanes(polys: Poly, mode: str, ring: Ring, out: Poly) -> None:
    left, right, growth = _folded_plan(ring, mode)
    *_, q, inverse_q = _plan(ring, mode)
    grid = polys.astype(np.float64).reshape(len(polys), len(left), -1)
    other = np.empty_like(grid)
    # Each product reads the array that the one before has written.
    for is_first, on_left in (True, mode[2] == "F"), (False, mode[2] != "F"):
        if on_left:
            np.matmul(left, grid, other)
        else:
            np.matmul(grid.swapaxes(0, 1), right, other.swapaxes(0, 1))
        grid, other = other, grid
        if not is_first or int(polys.max()) * growth >> 52:
            _partly_reduce(grid, q, inverse_q, other)
    out[...] = grid.reshape(out.shape)
    alu.made_positive(out, ring.q)


def transform(poly: Poly, mode: str, ring: Ring, out: Poly | None = None) -> Poly:
    """Transforms a polynomial, or a row of one for each lane."""
    if out is None:
        out = np.empty_like(poly, order="C")
    if twin := fast.twin(__name__, _CALL_SECONDS + poly.size * _VALUE_SECONDS):
        twin.transform(poly, mode, ring, out)
        return out
    if poly.size >= _FEWEST_LANES * ring.n and out.dtype == alu.LANE_ENTRY:
        _transform_lanes(poly, mode, ring, out)
        return out
    first, twiddles, second, reduces_twice, q, inverse_q = _plan(ring, mode)
    decimate_frequency = mode[2] == "F"
    grid = poly.astype(np.float64).reshape(poly.shape[:-1] + twiddles.shape)
    grid = _times(first, grid) if decimate_frequency else _times(grid, first)
    _partly_reduce(grid, q, inverse_q)
    grid *= twiddles
    if reduces_twice:
        _partly_reduce(grid, q, inverse_q)
    grid = _times(grid, second) if decimate_frequency else _times(second, grid)
    result: Poly = alu.residue(grid.astype(np.int64).reshape(poly.shape), ring.q, out)
    return result


@functools.lru_cache(maxsize=64)
def psi_factors(ring: Ring, inverse: bool) -> Poly:
    n, q, _ = ring
    _, psi = roots(ring)
    return powers(pow(psi, -1, q), n, q) * pow(n, -1, q) % q if inverse else powers(psi, n, q)


def mult_psi(poly: Poly, ring: Ring, out: Poly | None = None, *, inverse: bool = False) -> Poly:
    result: Poly = alu.modular("MUL", poly, psi_factors(ring, inverse), ring.q, out)
    return result
