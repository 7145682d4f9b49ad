"""The number of words that each sampler draws, which bounds its cycles without a run."""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class Draws(NamedTuple):
    fewest: int
    mean: float

    @property
    def may_reject(self) -> bool:
        """Whether rejection can add words. If so, there is no greatest number."""
        return self.mean > self.fewest


# A rule takes the operands, n, and the bound below which a uniform candidate is accepted.
DrawRule = Callable[[Mapping[str, int], int, int], Draws]


def one_each(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    return Draws(n, n)


def binomial(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    return one_each(operands, 2 * n if operands["k"] > 16 else n, bound)


def below_bound(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    return Draws(n, (n << (bound - 1).bit_length()) / bound)


def within_eta(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    width = 2 * operands["eta"]
    return Draws(n, (n << operands.get("bitlen", width.bit_length())) / (width + 1))


def free_positions(operands: Mapping[str, int], n: int, bound: int) -> Draws:
    weight = sum(operands.get(name, 0) for name in ("m", "m0", "m1"))
    return Draws(weight, sum(n / max(n - taken, 1) for taken in range(weight)))
