"""The Keccak core used alone: a sponge that absorbs bytes, and then gives them."""

import hashlib
from typing import Any, NamedTuple


class Mode(NamedTuple):
    name: str  # hashlib's
    rate: int  # bytes in a block
    digest_bytes: int | None = None  # None: as many as are wanted


# A mode's number on the bus is its place here.
MODES = (
    Mode("shake_128", 168),
    Mode("shake_256", 136),
    Mode("sha3_224", 144, 28),
    Mode("sha3_256", 136, 32),
    Mode("sha3_384", 104, 48),
    Mode("sha3_512", 72, 64),
)
MODE_NUMBERS = {mode.name: number for number, mode in enumerate(MODES)}


class Sponge:
    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self.squeezed = 0
        self._absorbed = 0
        self._hash: Any = getattr(hashlib, mode.name)()
        self._output = b""
        self._reads_on = False  # as pycryptodome does; hashlib starts again for each digest

    def can_be_customized(self) -> bool:
        return not (self.mode.digest_bytes or self._absorbed or self.squeezed)

    def customize(self, string: bytes) -> None:
        """cSHAKE (SP 800-185), whose string fills whole blocks before the message."""
        from Crypto.Hash import cSHAKE128, cSHAKE256

        family = cSHAKE128 if self.mode.name == "shake_128" else cSHAKE256
        self._hash, self._reads_on = family.new(custom=string), True
        # The rate, an empty function name and the string's length come first.
        header = 5 + -(-(8 * len(string)).bit_length() // 8)
        self._absorbed = -(-(header + len(string)) // self.mode.rate) * self.mode.rate

    def permutations(self) -> int:
        """So far. The one that takes the padding also gives the first block of output."""
        rate = self.mode.rate
        return self._absorbed // rate + -(-self.squeezed // rate)

    def absorb(self, data: bytes) -> None:
        self._hash.update(data)
        self._absorbed += len(data)

    def squeeze(self, count: int) -> bytes:
        start, self.squeezed = self.squeezed, self.squeezed + count
        if self._reads_on:
            return bytes(self._hash.read(count))
        if self.squeezed > len(self._output):
            # Doubling keeps many small reads from hashing the whole output each time.
            length = max(self.squeezed, 2 * len(self._output))
            fixed = self.mode.digest_bytes
            self._output = self._hash.digest() if fixed else self._hash.digest(length)
        return self._output[start : self.squeezed]
