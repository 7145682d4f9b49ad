"""The compiled twins of lane_bits.py. Each takes arrays whose rows lie end to end."""

from typing import Any

import numpy as np
from numba import njit, types

from sapphire_sim.support.cache_fast import cached

# One signature serves read-only arrays and others, so that each kernel is compiled once.
_BYTES, _VALUES = (types.Array(kind, 2, "C", readonly=True) for kind in (types.uint8, types.int64))
_INT = types.int64


@njit
def _copy(row: Any, words: Any) -> None:
    octets = words.view(np.uint8)
    for index in range(len(row)):
        octets[index] = row[index]


@njit
def _field(words: Any, start: int) -> Any:
    """Gives at least 32 bits from this one on. An unsigned index is not tested for its sign."""
    low, high = words[np.uint64(start >> 5)], words[np.uint64((start >> 5) + 1)]
    return (np.int64(low) | np.int64(high) << 32) >> (start & 31)


@cached((_VALUES, _INT))
def pack(values: Any, bits: int) -> Any:
    lanes, count = values.shape
    words = np.empty((lanes, count * bits // 32 + 1), np.uint32)
    for lane in range(lanes):
        row, held, width, filled = words[lane], 0, 0, np.uint64(0)
        for value in values[lane]:
            held |= value << width
            width += bits
            if width >= 32:
                row[filled] = held
                held, width, filled = held >> 32, width - 32, filled + np.uint64(1)
        row[filled] = held
    return words


@cached((_BYTES, _INT))
def unpack(data: Any, bits: int) -> Any:
    lanes, length = data.shape
    values = np.empty((lanes, 8 * length // bits), np.int64)
    words = np.zeros(length // 4 + 2, np.uint32)
    for lane in range(lanes):
        _copy(data[lane], words)
        row = values[lane]
        for index in range(len(row)):
            row[index] = _field(words, index * bits) & (1 << bits) - 1
    return values


@cached((_BYTES, _INT, _INT, _INT, _INT))
def accepted(data: Any, bits: int, mask: int, bound: int, count: int) -> Any:
    lanes, length = data.shape
    values, parsed = np.zeros((lanes, count), np.int64), np.zeros(lanes, np.int64)
    words = np.zeros(length // 4 + 2, np.uint32)
    mask &= (1 << bits) - 1
    for lane in range(lanes):
        _copy(data[lane], words)
        row, taken = values[lane], 0
        for index in range(8 * length // bits):
            # A rejected field is overwritten by the next, which spares an unpredictable branch.
            row[np.uint64(taken)] = field = _field(words, index * bits) & mask
            taken += field < bound
            if taken == count:
                parsed[lane] = index + 1
                break
    return values, parsed
