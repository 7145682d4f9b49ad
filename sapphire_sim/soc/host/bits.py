"""Values as strings of bits. Most lattice schemes put the least significant bit first.

Each function also takes the values of a batch, whose rows it hands to lane_bits.py.
"""

import functools
from typing import cast

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.alu import Poly, scalar_array
from sapphire_sim.soc.host import lane_bits
from sapphire_sim.soc.lane_values import LaneArray, LaneBytes


def pack(values: Poly | LaneArray, bits: int) -> bytes:
    """Packs each value into so many bits, and fills the last byte with zeros."""
    if isinstance(values, LaneArray):
        return cast(bytes, LaneBytes(lane_bits.pack(values.data, bits)))
    octets = values.astype("<u4").reshape(-1, 1).view(np.uint8)
    rows = np.unpackbits(octets, axis=1, count=bits, bitorder="little")
    return np.packbits(rows, bitorder="little").tobytes()


@functools.lru_cache(maxsize=64)
def _field_starts(count: int, bits: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return np.divmod(np.arange(count) * bits, 8)


def unpack(data: bytes | LaneBytes, bits: int) -> Poly:
    """Gives every whole field. Each lies within the eight bytes from where it starts."""
    if isinstance(data, LaneBytes):
        return cast(Poly, LaneArray(lane_bits.unpack(data.data, bits)))
    offsets, shifts = _field_starts(8 * len(data) // bits, bits)
    word_at_each_byte = np.ndarray((len(data),), "<i8", data + bytes(7), strides=(1,))
    fields: Poly = word_at_each_byte.take(offsets)
    fields >>= shifts
    fields &= scalar_array((1 << bits) - 1)
    return fields


def signed(fields: Poly, bits: int) -> Poly:
    """Reads fields as two's complement. It is not charged, as `unpack` can do it on its way."""
    sign = 1 << bits - 1
    return (fields ^ sign) - sign


def pack_msb_first(values: Poly | LaneArray, bits: int) -> bytes:
    if isinstance(values, LaneArray):
        return cast(bytes, LaneBytes(lane_bits.pack_msb_first(values.data, bits)))
    rows = np.unpackbits(values.astype(">u4").reshape(-1, 1).view(np.uint8), axis=1)
    return np.packbits(rows[:, 32 - bits :]).tobytes()


def unpack_msb_first(data: bytes | LaneBytes, bits: int) -> Poly:
    if isinstance(data, LaneBytes):
        return cast(Poly, LaneArray(lane_bits.unpack_msb_first(data.data, bits)))
    string = np.unpackbits(np.frombuffer(data, np.uint8))
    rows = string[: len(string) // bits * bits].reshape(-1, bits)
    fields: Poly = rows @ (1 << np.arange(bits, dtype=np.int64)[::-1])
    return fields


def big_endian_words(data: bytes | LaneBytes) -> Poly:
    if isinstance(data, LaneBytes):
        return cast(Poly, LaneArray(np.ascontiguousarray(data.data).view(">u4")))
    return np.frombuffer(data, ">u4").astype(np.int64)


def big_endian_bytes(words: Poly | LaneArray) -> bytes:
    if isinstance(words, LaneArray):
        return cast(bytes, LaneBytes(words.data.astype(">u4").view(np.uint8)))
    return words.astype(">u4").tobytes()


def compress(values: Poly, bits: int, q: int) -> Poly:
    """Gives round(x · 2^bits / q) mod 2^bits for each value x."""
    rounded: Poly = ((values << bits) + q // 2) // q
    return rounded & (1 << bits) - 1


def decompress(values: Poly, bits: int, q: int) -> Poly:
    """Gives round(y · q / 2^bits) for each value y, and rounds a half up."""
    return (values * q + (1 << bits - 1)) >> bits
