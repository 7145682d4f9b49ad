"""SHA-3 and SHAKE of many messages of one length, one in each lane."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.support import fast

Bytes = NDArray[np.uint8]

_FEWEST_LANES = 4  # With fewer, most of a vector idles, and hashlib is as quick.
_PERMUTATION_SECONDS = 3e-7
_SHA3_SUFFIX, _SHAKE_SUFFIX = 0x06, 0x1F  # Each includes the first bit of the padding.


class Sponge(NamedTuple):
    new: Callable[[bytes], Any]
    rate: int  # in bytes
    digest_bytes: int = 0  # This is 0 for a SHAKE, whose output has any length.


SPONGES = {
    "SHA3-256": Sponge(hashlib.sha3_256, 136, 32),
    "SHA3-512": Sponge(hashlib.sha3_512, 72, 64),
    "SHAKE-128": Sponge(hashlib.shake_128, 168),
    "SHAKE-256": Sponge(hashlib.shake_256, 136),
}


def hash_lanes(function: str, messages: Bytes, length: int = 0) -> Bytes:
    """Hashes each row of `messages` to a row of the result, which may be read-only.

    `length` is the number of bytes that a SHAKE gives. A SHA-3 has its own.
    """
    new, rate, digest_bytes = SPONGES[function]
    (lanes, size), length = messages.shape, digest_bytes or length
    seconds = lanes * (2 + (size + length) // rate) * _PERMUTATION_SECONDS
    if lanes >= _FEWEST_LANES and length and (twin := fast.twin(__name__, seconds)):
        suffix = _SHA3_SUFFIX if digest_bytes else _SHAKE_SUFFIX
        digests: Bytes = twin.hash_lanes(messages, rate, suffix, length)
        return digests
    states = map(new, as_list(messages))
    pieces = [s.digest() for s in states] if digest_bytes else [s.digest(length) for s in states]
    return np.frombuffer(b"".join(pieces), np.uint8).reshape(lanes, length)


def as_rows(each: list[bytes], suffix: bytes = b"") -> Bytes:
    """Gives strings of one length as an array, with a suffix after each."""
    return np.frombuffer(suffix.join(each) + suffix, np.uint8).reshape(len(each), -1)


def as_list(rows: Bytes) -> list[bytes]:
    lanes, size = rows.shape
    each: list[bytes] = (
        np.frombuffer(rows.tobytes(), f"V{size}").tolist() if size else [b""] * lanes
    )
    return each


def vector_bits() -> int:
    """Gives the width of the vectors that a long batch hashes with, or 0 without the extra."""
    twin = fast.twin(__name__, 60)
    return int(twin.VECTOR_BITS) if twin else 0
