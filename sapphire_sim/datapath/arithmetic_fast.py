"""The compiled twin of `arithmetic`'s multiplier, for a modulus whose residues take 16 bits."""

from typing import Any

import numpy as np

from sapphire_sim.datapath.signals import Values
from sapphire_sim.support.cache_fast import cached


def barrett(x: Values, y: Values, q: int, m: int, k: int) -> tuple[Values, ...]:
    results = np.empty(x.shape, np.uint32), *np.empty((3, *x.shape), np.uint16)
    rows: Any = (np.ascontiguousarray(each).reshape(-1, x.shape[-1]) for each in (x, y, *results))
    _barrett(q, m, k, *rows)
    return results


@cached()
def _barrett(
    q: int,
    m: int,
    k: int,
    x: Values,
    y: Values,
    products: Values,
    quotients: Values,
    remainders: Values,
    reduced: Values,
) -> None:
    for lane in range(len(x)):
        factors = y[lane % len(y)]
        for i in range(x.shape[1]):
            product = np.uint32(x[lane, i] * factors[i])
            quotient = np.uint16(np.uint64(product) * np.uint32(m) >> np.uint64(k & 63))
            remainder = np.uint16(product - quotient * np.uint16(q))
            products[lane, i], quotients[lane, i], remainders[lane, i] = (
                product,
                quotient,
                remainder,
            )
            reduced[lane, i] = min(remainder, np.uint16(remainder - np.uint16(q)))
