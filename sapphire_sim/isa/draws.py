"""The number of words that each sampler draws, which bounds its cycles without a run."""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class Draws(NamedTuple):
    fewest: int
    may_reject: bool  # If so, there is no greatest number.


# A rule takes the operands, n, and the bound below which a uniform candidate is accepted.
DrawRule = Callable[[Mapping[str, int], int, int], Draws]


def one_each(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    return Draws(n, False)


def binomial(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    return Draws(2 * n if operands["k"] > 16 else n, False)


def below_bound(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    return Draws(n, bound.bit_count() > 1)


def within_eta(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    return Draws(n, bool(operands["eta"] or operands.get("bitlen")))


def free_positions(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    weight = sum(operands.get(name, 0) for name in ("m", "m0", "m1"))
    return Draws(weight, weight > 1)
