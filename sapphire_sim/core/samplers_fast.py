"""The inner loops of the two kinds of sampler that take a batch's time."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import uint32

from sapphire_sim.core.generators import Words
from sapphire_sim.support.cache_fast import cached

_WORDS = types.Array(types.uint32, 2, "C", readonly=True)


def _emit_bit_count(_: Any, word: Any) -> Any:
    return word(word), lambda context, build, signature, arguments: build.ctpop(*arguments)


_bit_count: Any = intrinsic(_emit_bit_count)


@cached((_WORDS, types.int64, types.uint32, types.uint32))
def accept_in_lanes(words: Words, n: int, mask: Any, bound: Any) -> tuple[Words, Any] | None:
    """Gives each row's first n candidates below the bound, and the words that it used."""
    values, used = np.empty((len(words), n), uint32), np.zeros(len(words), np.int64)
    for lane in range(len(words)):
        row, accepted, count = words[lane], values[lane], 0
        for index in range(len(row)):
            # A rejected candidate is written over, which costs less than a branch.
            accepted[np.uint64(count)] = candidate = uint32(row[index] & mask)
            count += candidate < bound
            if count == n:
                used[lane] = index + 1
                break
        else:
            return None
    return values, used


@cached((_WORDS, types.int64, types.uint32))
def binomial(words: Words, k: int, q: Any) -> Words:
    """Gives samples for a q above k. Up to k = 16 a word holds both of a sample's fields."""
    mask, lanes = uint32((1 << k) - 1), len(words)
    n = words.shape[1] if k <= 16 else words.shape[1] // 2
    values, each = np.empty(lanes * n, uint32), words.ravel()
    for j in range(len(values)):
        if k <= 16:
            plus, minus = uint32(each[j] >> 16), each[j]
        else:
            plus, minus = each[2 * j], each[2 * j + 1]
        sample = uint32(_bit_count(uint32(plus & mask)) - _bit_count(uint32(minus & mask)))
        values[j] = min(sample, uint32(sample + q))  # A negative sample has wrapped.
    return values.reshape(lanes, n)
