"""The seven samplers.

Each takes a `Stream` and gives polynomials of shape (..., n) with the number of words that each
one used. A stream may stand for one seed or for many.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.alu import Poly
from sapphire_sim.model.moduli import rejection_bound

Words = NDArray[np.uint32]
Stream = Callable[[int], Words]  # the first so many words, with shape (..., count)
Sampled = tuple[Poly, Any]

_SHAKES = {"SHAKE-128": hashlib.shake_128, "SHAKE-256": hashlib.shake_256}


def shake_stream(prng: str, seed: bytes, c0: int, c1: int) -> Stream:
    shake = _SHAKES[prng](seed + (c0 << 16 | c1).to_bytes(4, "big"))
    return lambda count: np.frombuffer(shake.digest(4 * count), ">u4").astype(np.uint32)


def _low_bits(count: int) -> int:
    return (1 << count) - 1


def _accept_below(stream: Stream, n: int, bound: int, bits: int) -> Sampled:
    """The first n candidates of `bits` bits that are below the bound."""
    rate = bound / (1 << bits)
    # Four deviations above the mean, so that a second draw is rare.
    count = math.ceil((n + 4 * math.sqrt(n * (1 - rate))) / rate)
    while True:
        candidates = stream(count) & _low_bits(bits)
        rows = candidates.reshape(-1, count)
        chosen = [accepted.nonzero()[0][:n] for accepted in rows < bound]
        if min(map(len, chosen)) == n:
            break
        count *= 2
    batch = candidates.shape[:-1]
    values = np.array([row.take(at) for row, at in zip(rows, chosen, strict=True)], np.int64)
    return values.reshape(*batch, n), np.array([at[-1] + 1 for at in chosen]).reshape(batch)


def rejection(stream: Stream, n: int, q: int) -> Sampled:
    bound = rejection_bound(q)
    values, used = _accept_below(stream, n, bound, (bound - 1).bit_length())
    return (values if bound == q else values % q), used


def uniform(stream: Stream, n: int, q: int, eta: int, bitlen: int | None) -> Sampled:
    values, used = _accept_below(stream, n, 2 * eta + 1, bitlen or (2 * eta).bit_length())
    return (values - eta) % q, used


def binomial(stream: Stream, n: int, q: int, k: int) -> Sampled:
    if k <= 16:
        words, used = stream(n), n
        plus = np.bitwise_count(words & (_low_bits(k) << 16))
        minus = np.bitwise_count(words & _low_bits(k))
    else:
        weights, used = np.bitwise_count(stream(2 * n) & _low_bits(k)), 2 * n
        plus, minus = weights[..., 0::2], weights[..., 1::2]
    return np.subtract(plus, minus, dtype=np.int64) % q, used


def cumulative(stream: Stream, n: int, q: int, r: int, table: Sequence[int]) -> Sampled:
    words = stream(n)
    sizes = np.array(table, dtype=np.uint32).searchsorted(words & _low_bits(r - 1))
    return np.where(words & (1 << (r - 1)), -sizes, sizes) % q, n


def _first_hits(stream: Stream, n: int, weight: int) -> tuple[Words, Poly, Poly]:
    """Draw positions until `weight` differ.

    Gives the words; for each position, how many words it takes to hit it first; and for each i
    up to the weight, how many it takes to hit i positions.
    """
    count = 8 + math.ceil(1.25 * n * math.log(n / (n - weight)))
    while True:
        words = stream(count)
        rows = words.reshape(-1, count)
        first = np.full((len(rows), n), count + 1)
        row_numbers = np.arange(len(rows))[:, None]
        np.minimum.at(first, (row_numbers, rows % n), np.arange(1, count + 1))
        first = first.reshape(*words.shape[:-1], n)
        needed = np.insert(np.sort(first, axis=-1), 0, 0, axis=-1)
        if needed[..., weight].max() <= count:
            return words, first, needed
        count *= 2


def trinary_weight(stream: Stream, n: int, q: int, m: int) -> Sampled:
    words, first, needed = _first_hits(stream, n, m)
    hits = np.take_along_axis(words, np.minimum(first, words.shape[-1]) - 1, axis=-1)
    signs = np.where(hits >> 31, q - 1, 1)
    return np.where(first <= needed[..., m, None], signs, 0), needed[..., m]


def trinary_counts(stream: Stream, n: int, q: int, m0: int, m1: int) -> Sampled:
    _, first, needed = _first_hits(stream, n, m0 + m1)
    signs = np.where(first <= needed[..., m0, None], 1, q - 1)
    return np.where(first <= needed[..., m0 + m1, None], signs, 0), needed[..., m0 + m1]


def trinary_density(stream: Stream, n: int, q: int, inverse_rho: int) -> Sampled:
    low = stream(n) & (2 * inverse_rho - 1)
    return np.where(low > 1, 0, np.where(low, q - 1, 1)), n
