"""SHA-3 and SHAKE of many messages of one length, one in each lane."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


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
    new, _, digest_bytes = SPONGES[function]
    lanes, size = messages.shape
    joined = messages.tobytes()
    states = [new(joined[lane * size : lane * size + size]) for lane in range(lanes)]
    pieces = [s.digest() for s in states] if digest_bytes else [s.digest(length) for s in states]
    return np.frombuffer(b"".join(pieces), np.uint8).reshape(lanes, digest_bytes or length)
