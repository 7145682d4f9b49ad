"""The seven samplers.

Each takes a `Stream` and gives polynomials of shape (..., n), in any type of integer, with the
number of words that each one used. A stream may stand for one seed or for many.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sapphire_sim.core.alu import Poly, made_positive, residue, scalar_array
from sapphire_sim.core.generators import Stream, Words
from sapphire_sim.support import fast

Sampled = tuple[NDArray[np.integer[Any]], Any]

_WORD_SECONDS = 2e-9  # A plain sampler takes about this long for each word of a batch.
_TABULATED_BITS = 16  # Up to this precision, every outcome of a CDT is worked out beforehand.


def _low_bits(count: int) -> int:
    return (1 << count) - 1


@functools.lru_cache(maxsize=256)
def _first_draw(n: int, bound: int, bits: int) -> tuple[int, Words, Words]:
    """Gives the number of words to draw first, and the mask and the bound as arrays.

    The number is four deviations above the mean, so that a second draw is rare.
    """
    rate = bound / (1 << bits)
    count = math.ceil((n + 4 * math.sqrt(n * (1 - rate))) / rate)
    return count, scalar_array(_low_bits(bits), np.uint32), scalar_array(bound, np.uint32)


def _accept_below(stream: Stream, n: int, bound: int, bits: int) -> Sampled:
    """Gives the first n candidates of `bits` bits that are below the bound, and the words used."""
    count, mask, limit = _first_draw(n, bound, bits)
    if bound == 1 << bits:
        return stream(n) & mask, n
    while True:
        words = stream(count)
        if words.ndim == 1:
            candidates = words & mask
            (accepted,) = (candidates < limit).nonzero()
            if len(accepted) >= n:
                return candidates[accepted[:n]], accepted.item(n - 1) + 1
        else:
            twin = fast.twin(__name__, words.size * _WORD_SECONDS)
            accept = twin.accept_in_lanes if twin else _accept_in_lanes
            if sampled := accept(words.reshape(-1, count), n, _low_bits(bits), bound):
                values, used = sampled
                return values.reshape(*words.shape[:-1], n), used.reshape(words.shape[:-1])
        count *= 2


def _accept_in_lanes(words: Words, n: int, mask: int, bound: int) -> Sampled | None:
    """Gives None if any row has too few candidates below the bound."""
    candidates = words.ravel() & mask
    (accepted,) = (candidates < bound).nonzero()
    row_starts = np.arange(0, words.size + 1, words.shape[1])
    firsts = accepted.searchsorted(row_starts)
    if (firsts[1:] - firsts[:-1]).min() < n:
        return None
    # No index is out of range, and "wrap" is the mode that checks that most quickly.
    values = sliding_window_view(candidates.take(accepted, mode="wrap"), n)[firsts[:-1]]
    return values, accepted[firsts[:-1] + (n - 1)] - row_starts[:-1] + 1


def rejection(stream: Stream, n: int, q: int, bound: int) -> Sampled:
    values, used = _accept_below(stream, n, bound, (bound - 1).bit_length())
    if bound == q:
        return values, used
    return (values % scalar_array(q, np.uint32) if values.ndim == 1 else residue(values, q)), used


def uniform(stream: Stream, n: int, q: int, eta: int, bitlen: int | None) -> Sampled:
    values, used = _accept_below(stream, n, 2 * eta + 1, bitlen or (2 * eta).bit_length())
    return residue(values - scalar_array(eta), q), used


@functools.lru_cache(maxsize=256)
def _binomial_plan(k: int, q: int) -> tuple[NDArray[Any], NDArray[Any], Poly]:
    """Gives masks for the subtracted bits and for all bits, and the sample for each bit count."""
    bits = _low_bits(k)
    masks: NDArray[Any] = np.array(
        [bits, bits << 16 | bits] if k <= 16 else [0, bits, bits, bits], np.uint32
    )
    masks = masks if k <= 16 else masks.view(np.uint64)
    return masks[0, ...], masks[1, ...], np.arange(-k, k + 1) % q


def binomial(stream: Stream, n: int, q: int, k: int) -> Sampled:
    """Samples a centred binomial. With the subtracted bits inverted, a bit count is sample + k."""
    minus, both, samples = _binomial_plan(k, q)
    used = n if k <= 16 else 2 * n
    words = stream(used)
    in_lanes = words.ndim == 2 and k < q
    if in_lanes and (twin := fast.twin(__name__, words.size * _WORD_SECONDS)):
        return twin.binomial(words, k, q), used
    counts = np.bitwise_count(((words if k <= 16 else words.view(np.uint64)) ^ minus) & both)
    if in_lanes:
        return made_positive((counts.view(np.int8) - k).astype(np.int32), q), used
    return samples.take(counts), used


@functools.lru_cache(maxsize=16)
def _cumulative_table(r: int, table: tuple[int, ...], q: int) -> Poly:
    return _cumulative_samples(np.arange(1 << r, dtype=np.uint32), q, r, table)


def _cumulative_samples(words: Words, q: int, r: int, table: Sequence[int]) -> Poly:
    sizes = np.array(table, dtype=np.uint32).searchsorted(words & _low_bits(r - 1))
    return np.where(words & (1 << (r - 1)), -sizes, sizes) % q


def cumulative(stream: Stream, n: int, q: int, r: int, table: Sequence[int]) -> Sampled:
    if r > _TABULATED_BITS:
        return _cumulative_samples(stream(n), q, r, table), n
    return _cumulative_table(r, tuple(table), q).take(
        stream(n) & scalar_array(_low_bits(r), np.uint32)
    ), n


def _first_hits(stream: Stream, n: int, weight: int) -> tuple[Words, Poly, Poly]:
    """Draws positions until `weight` of them differ.

    It gives the words; for each position, how many words it takes to hit it first; and for each i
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
