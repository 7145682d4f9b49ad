"""The Keccak core as firmware has it: the bare state of FIPS 202, and its permutation."""

import numpy as np

from sapphire_sim.core.hazards import Core, Entropy
from sapphire_sim.core.state import Notice
from sapphire_sim.soc.address_map import KECCAK_STATE_WORDS, WORD_BYTES
from sapphire_sim.soc.bus import OUTSIDE, Device, Words
from sapphire_sim.soc.keccak import Keccak
from sapphire_sim.soc.keccak_f import permuted

_BYTES = WORD_BYTES * KECCAK_STATE_WORDS


class KeccakState(Device):
    """The state as 50 words, with the low half of each lane first."""

    size = KECCAK_STATE_WORDS

    def __init__(self, core: Core, keccak: Keccak, junk: Entropy) -> None:
        # The compiled loop shares these two, so they only ever change in place.
        self.contents = bytearray(_BYTES)
        self.is_stale = bytearray(self.size)  # A program has left junk in a word that has a 1.
        self._words = memoryview(self.contents).cast("I")
        self._core, self._keccak, self._junk = core, keccak, junk
        self._clobbers = 0

    def read(self, index: int, count: int) -> Words:
        if 1 in self.is_stale[index : index + count]:
            self._warn_of_junk()
        return np.array(self._words[index : index + count], np.int64)

    def write(self, index: int, words: Words) -> None:
        self._keccak.end_message()
        np.asarray(self._words)[index : index + len(words)] = words
        self.is_stale[index : index + len(words)] = bytes(len(words))

    def read_word(self, index: int) -> int:
        if self.is_stale[index]:
            self._warn_of_junk()
        return self._words[index]

    def write_word(self, index: int, word: int) -> None:
        self._keccak.end_message()
        self._words[index] = word
        self.is_stale[index] = 0

    def permute(self) -> None:
        self._keccak.end_message()
        if 1 in self.is_stale:
            self._warn_of_junk()
        self.contents[:] = permuted(bytes(self.contents))
        self.is_stale[:] = bytes(self.size)

    def clobber(self) -> None:
        """Fills the state with junk, since a program of the core has used it."""
        self._clobbers += 1
        self.contents[:] = self._junk(f"keccak {self._clobbers}", _BYTES)
        self.is_stale[:] = b"\1" * self.size

    def _warn_of_junk(self) -> None:
        message = (
            "a program of the core has used the Keccak state since this part of it was "
            "written, so it is junk: finish a hash before the launch, or save its state"
        )
        self._core.notify(Notice("junk state", OUTSIDE, message))


class Permutation(Device):
    """The register that permutes the state when anything is written to it."""

    def __init__(self, state: KeccakState) -> None:
        self._state = state

    def write(self, index: int, words: Words) -> None:
        self._state.permute()
