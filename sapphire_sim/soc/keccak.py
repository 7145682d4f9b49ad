"""The Keccak core on the bus: a sponge that absorbs bytes, and then gives them."""

import hashlib
from typing import NamedTuple

from sapphire_sim.core.hazards import Core
from sapphire_sim.core.sha3 import Message
from sapphire_sim.core.state import Notice
from sapphire_sim.soc.bus import OUTSIDE, BusError, Device, Words


class Mode(NamedTuple):
    name: str  # This is the function's name in hashlib.
    rate: int  # bytes in a block
    digest_bytes: int | None = None  # None means that the output has any length.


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
    """A hash in progress. It keeps its input, since a library's hash state cannot be pickled."""

    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self.squeezed = 0
        self._absorbed = 0
        self._message: list[bytes] = []
        self._customization: bytes | None = None
        self._output = b""

    def can_be_customized(self) -> bool:
        return not (self.mode.digest_bytes or self._absorbed or self.squeezed)

    def customize(self, string: bytes) -> None:
        """Switches to cSHAKE (SP 800-185), whose string fills whole blocks before the message."""
        self._customization = string
        # The rate, an empty function name and the string's length come first.
        header = 5 + -(-(8 * len(string)).bit_length() // 8)
        self._absorbed = -(-(header + len(string)) // self.mode.rate) * self.mode.rate

    def permutations(self) -> int:
        """Counts the permutations so far. The one that takes the padding gives the first output."""
        rate = self.mode.rate
        return self._absorbed // rate + -(-self.squeezed // rate)

    def absorb(self, data: bytes) -> None:
        self._message.append(data)
        self._absorbed += len(data)

    def squeeze(self, count: int) -> bytes:
        start, self.squeezed = self.squeezed, self.squeezed + count
        if self.squeezed > len(self._output):
            # Doubling keeps many small reads from hashing the whole output each time.
            self._output = self._digest(max(self.squeezed, 2 * len(self._output)))
        return self._output[start : self.squeezed]

    def _digest(self, length: int) -> bytes:
        return self._hashed(b"".join(self._message), length)

    def _hashed(self, message: bytes, length: int) -> bytes:
        if self._customization is not None:
            from Crypto.Hash import cSHAKE128, cSHAKE256

            family = cSHAKE128 if self.mode.name == "shake_128" else cSHAKE256
            return bytes(family.new(message, self._customization).read(length))
        state = getattr(hashlib, self.mode.name)(message)
        digest: bytes = state.digest() if self.mode.digest_bytes else state.digest(length)
        return digest


class Keccak(Device):
    """The Keccak core's mode register. A write clears the state, and selects one of `MODES`."""

    SPONGE = Sponge

    def __init__(self, core: Core) -> None:
        self._sponge: Sponge | None = None
        self._earlier_permutations = 0
        self._core = core

    @property
    def permutations(self) -> int:
        """The number of permutations since power-up."""
        return self._earlier_permutations + (self._sponge.permutations() if self._sponge else 0)

    def end_hash(self) -> None:
        self._earlier_permutations, self._sponge = self.permutations, None

    def end_message(self) -> None:
        """Drops what a program has absorbed. There is one Keccak state, and a master takes it."""
        if self._core.message.absorbed_by:
            self._core.message = Message()
            message = "this hash destroys the message that a program had begun to absorb"
            self._core.notify(Notice("lost", OUTSIDE, message))

    def write(self, index: int, words: Words) -> None:
        if not 0 <= (mode := words[0]) < len(MODES):
            raise BusError(f"the Keccak core has no mode {mode}")
        self.end_message()
        self.end_hash()
        self._sponge = self.SPONGE(MODES[mode])

    def in_software(self, function: str, data: bytes) -> bytes:
        """Gives a SHA-3 digest that neither touches the state nor counts as this core's work."""
        sponge = self.SPONGE(MODES[MODE_NUMBERS[function]])
        sponge.absorb(data)
        return sponge.squeeze(sponge.mode.digest_bytes or 0)

    def hashing(self) -> Sponge:
        if self._sponge is None:
            raise BusError("no hash is in progress: start one, and launch nothing until it is done")
        return self._sponge

    def absorbing(self) -> Sponge:
        if (sponge := self.hashing()).squeezed:
            raise BusError("the Keccak core cannot absorb once it has given output")
        return sponge


class DataPort(Device):
    """The Keccak core's data port, which is one byte wide. Writes absorb, and reads squeeze."""

    is_port = True

    def __init__(self, keccak: Keccak) -> None:
        self._keccak = keccak

    def read(self, index: int, count: int) -> Words:
        sponge = self._keccak.hashing()
        size = sponge.mode.digest_bytes
        if size and sponge.squeezed + count > size:
            raise BusError("only SHAKE can be squeezed further, and the last hash was SHA-3")
        return sponge.squeeze(count)

    def write(self, index: int, words: Words) -> None:
        self._keccak.absorbing().absorb(_low_bytes(words))


class CustomizationPort(Device):
    """The port that makes a SHAKE a cSHAKE. Its string comes in one burst, before any data."""

    is_port = True

    def __init__(self, keccak: Keccak) -> None:
        self._keccak = keccak

    def write(self, index: int, words: Words) -> None:
        sponge = self._keccak.absorbing()
        if not sponge.can_be_customized():
            raise BusError("only a SHAKE that has absorbed nothing can be customized")
        sponge.customize(_low_bytes(words))


def _low_bytes(words: Words) -> bytes:
    return words if isinstance(words, bytes) else bytes(word & 0xFF for word in words)
