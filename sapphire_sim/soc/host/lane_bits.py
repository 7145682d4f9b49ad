"""The host's work on strings of bits, with a row for each lane. bits.py has it for one string."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.alu import Poly
from sapphire_sim.core.lanes import NotInBatchError
from sapphire_sim.support import fast

Rows = NDArray[np.uint8]

_SECONDS_PER_VALUE = 1e-8  # This counts the work around these kernels too, which they shorten.


def _twin(values: int) -> Any:
    return fast.twin(__name__, values * _SECONDS_PER_VALUE)


def _group(bits: int) -> tuple[int, int]:
    """Gives the fewest fields that fill whole bytes, and the number of those bytes."""
    common = math.gcd(bits, 8)
    return 8 // common, bits // common


def pack(values: Poly, bits: int) -> Rows:
    (lanes, count), (fields, size) = values.shape, _group(bits)
    if compiled := _twin(values.size):
        words: NDArray[np.uint32] = compiled.pack(np.ascontiguousarray(values), bits)
        return words.view(np.uint8)[:, : -(-count * bits // 8)]
    if bits == 1:
        return np.packbits(values.astype(np.uint8), axis=1, bitorder="little")
    groups = -(-count // fields)
    padded = np.zeros((lanes, groups * fields), np.uint32)
    padded[:, :count] = values
    columns = np.zeros((size, lanes * groups), np.uint8)
    for field, column in enumerate(padded.reshape(-1, fields).T):
        first, shift = divmod(field * bits, 8)
        shifted = column << shift
        for byte in range(-(-(shift + bits) // 8)):
            columns[first + byte] |= (shifted >> 8 * byte).astype(np.uint8)
    return np.ascontiguousarray(columns.T).reshape(lanes, -1)[:, : -(-count * bits // 8)]


def unpack(data: Rows, bits: int) -> Poly:
    if compiled := _twin(data.size):
        return compiled.unpack(np.ascontiguousarray(data), bits)  # type: ignore[no-any-return]
    return _fields(data, bits).astype(np.int64)


def _fields(data: Rows, bits: int) -> NDArray[Any]:
    """Gives every whole field. Each lies within the four bytes from where it starts."""
    (lanes, length), (fields, size) = data.shape, _group(bits)
    groups = -(-length // size)
    padded = np.zeros(lanes * groups * size + size + 3, np.uint8)
    padded[: -size - 3].reshape(lanes, groups * size)[:, :length] = data
    values = np.empty((lanes * groups, fields), np.uint32)
    for field in range(fields):
        first, shift = divmod(field * bits, 8)
        words = np.ndarray((lanes * groups,), "<u4", padded, first, (size,))
        np.right_shift(words, shift, out=values[:, field])
    values &= (1 << bits) - 1
    return values.reshape(lanes, groups * fields)[:, : 8 * length // bits]


def pack_msb_first(values: Poly, bits: int) -> Rows:
    """Packs from the other end, after filling up the last group of fields with zeros."""
    count = values.shape[1]
    padded = np.pad(values, ((0, 0), (0, -count % _group(bits)[0])))
    return pack(padded[:, ::-1], bits)[:, ::-1][:, : -(-count * bits // 8)]


def unpack_msb_first(data: Rows, bits: int) -> Poly:
    length = data.shape[1]
    padded = np.pad(data, ((0, 0), (0, -length % _group(bits)[1])))
    return unpack(padded[:, ::-1], bits)[:, ::-1][:, : 8 * length // bits]


def accepted(data: Rows, bits: int, mask: int, bound: int, count: int) -> tuple[Poly, Poly]:
    """Gives the first `count` masked fields below the bound, and how many fields that took.

    A lane that has too few took 0.
    """
    if compiled := _twin(data.size):
        return compiled.accepted(np.ascontiguousarray(data), bits, mask, bound, count)  # type: ignore[no-any-return]
    candidates = _fields(data, bits) & mask
    lanes, width = candidates.shape
    places = np.flatnonzero(candidates < bound)
    if len(places) < count:
        return np.zeros((lanes, count), np.int64), np.zeros(lanes, np.int64)
    edges = places.searchsorted(np.arange(lanes + 1) * width)
    windows = np.lib.stride_tricks.sliding_window_view(places, count)
    taken = windows[np.minimum(edges[:-1], len(windows) - 1)]
    parsed = np.where(np.diff(edges) >= count, taken[:, -1] % width + 1, 0)
    return candidates.take(taken).astype(np.int64), parsed


def entries(values: Poly, q: int, largest: int) -> Poly:
    """Takes the negative values modulo q, as the host does for what it writes to the cache."""
    if values.view(np.uint64).max() <= largest:  # Seen as unsigned, a negative value is larger.
        return values
    least = int(values.min())
    if least < -largest or values.max() > largest:
        raise NotInBatchError("a value does not fit an entry")
    if least < -q:
        return np.where(values < 0, values % q, values)
    corrections = values >> 63
    corrections &= q
    corrections += values
    return corrections
