"""The bus as firmware has it: the core, the bare Keccak state, a status word and random words."""

import struct
from collections import deque
from collections.abc import Callable

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.hazards import Entropy
from sapphire_sim.core.state import Notice
from sapphire_sim.isa.architecture import ENTRY_BITS, ENTRY_MASK
from sapphire_sim.soc.address_map import STATUS_BUSY, WORD_BYTES
from sapphire_sim.soc.bus import Device, Words
from sapphire_sim.soc.coprocessor import Cache
from sapphire_sim.soc.dma import Dma
from sapphire_sim.soc.keccak_state import KeccakState, Permutation
from sapphire_sim.soc.riscv.faults import Fault
from sapphire_sim.soc.system import System
from sapphire_sim.support import limits

_RANDOM_WORDS = 64  # They are derived so many at a time. What a seed draws depends on this.


class Status(Device):
    def __init__(self, is_busy: Callable[[], bool]) -> None:
        self._is_busy = is_busy

    def read(self, index: int, count: int) -> Words:
        return (STATUS_BUSY * self._is_busy(),)


class RandomWords(Device):
    """The chip's outside source of random bits. Each read gives a fresh word."""

    def __init__(self, entropy: Entropy) -> None:
        self._entropy, self._drawn, self._block = entropy, 0, b""
        self._supplied: deque[int] = deque()

    def supply(self, data: bytes) -> None:
        """Makes these bytes the next that are read, as little-endian words."""
        self._supplied.extend(word for (word,) in struct.iter_unpack("<I", data))

    def read(self, index: int, count: int) -> Words:
        if self._supplied:
            return (self._supplied.popleft(),)
        number, place = divmod(self._drawn, _RANDOM_WORDS)
        if not place:
            self._block = self._entropy(f"firmware {number}", WORD_BYTES * _RANDOM_WORDS)
        self._drawn += 1
        return (int.from_bytes(self._block[WORD_BYTES * place :][:WORD_BYTES], "little"),)


class NarrowCache(Cache):
    """A cache that faults where an entry would lose bits that Sapphire's keeps."""

    def write(self, index: int, words: Words) -> None:
        entries = np.asarray(words) & ENTRY_MASK
        if (entries >> self._core.chip.design.entry_bits).any():
            for at, entry in enumerate(entries.tolist(), index):
                self.write_word(at, entry)  # The words before the fault are stored.
        super().write(index, entries)

    def write_word(self, index: int, word: int) -> None:
        entry, bits = word & ENTRY_MASK, self._core.chip.design.entry_bits
        if entry >> bits:
            raise Fault(
                "core",
                f"a store of {entry} to the cache needs {entry.bit_length()} bits, but the chip "
                f"has entry_bits = {bits}",
            )
        super().write_word(index, word)


class FirmwareSystem(System):
    def __init__(
        self,
        chip: Chip,
        entropy: Entropy,
        notify: Callable[[Notice], None],
        is_busy: Callable[[], bool],
    ) -> None:
        self._entropy, self._is_busy = entropy, is_busy
        super().__init__(chip, entropy, notify, limits.DEFAULT_MAX_INSTRUCTIONS)

    def _masters_own_devices(self) -> dict[int, Device]:
        at = self.addresses
        self.keccak_state = KeccakState(self.core, self.keccak, self._entropy)
        self.random = RandomWords(self._entropy)
        devices = {at.status: Status(self._is_busy), at.random: self.random}
        if "keccak" in self.chip.units:
            devices[at.keccak_state] = self.keccak_state
            devices[at.keccak_permute] = Permutation(self.keccak_state)
        if self.chip.design.entry_bits < ENTRY_BITS:
            devices[at.cache] = NarrowCache(self.core)
        self.dma = Dma(self.chip) if self.chip.design.dma else None
        if self.dma:
            devices[at.dma_source] = self.dma
        return devices

    def why_absent(self, offset: int) -> str:
        """Names the key that has taken a device from this offset, as the end of a message."""
        at, design = self.addresses, self.chip.design
        if not design.keccak and at.keccak_state <= offset <= at.keccak_permute:
            return (
                ", since the chip has keccak = false: the kit's hashes and sapphire_permute work "
                "in software, if they are built with this --chip"
            )
        if not design.dma and at.dma_source <= offset <= at.dma_count:
            return ", since the chip has dma = false"
        if at.program + WORD_BYTES * design.program_words <= offset < at.cdt:
            return f", since the chip has program_words = {design.program_words}"
        return ""
