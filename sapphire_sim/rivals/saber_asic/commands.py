"""A step as a list of commands, and the place of each value in the data memory.

The paper's lists are unpublished. Ours are recorded by running the scheme's own code once on names
in place of data: each 64-bit word is 8 bytes that number it, so the scheme can join and split them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.errors import FitError

WORD_BYTES, MEMORY_WORDS = 8, 1024

Addresses = NDArray[np.intp]


class Command(NamedTuple):
    name: str
    reads: tuple[Addresses, ...]
    writes: Addresses

    def __str__(self) -> str:
        """Gives its addresses, as in `0-3 8-11 -> 4-7`."""
        reads, writes = ", ".join(map(_spans, self.reads)), _spans(self.writes)
        return f"{reads} -> {writes}".strip() if writes else reads


def _spans(addresses: Addresses) -> str:
    runs = np.split(addresses, np.flatnonzero(np.diff(addresses) != 1) + 1)
    return " ".join(f"{run[0]}-{run[-1]}" for run in runs if len(run))


class CommandList(NamedTuple):
    commands: Sequence[Command]
    memory_words: int  # This is the most that are live at once.


class Recorder:
    """Stands for the host while a step's code runs. Its bytes are the names of words."""

    def __init__(self) -> None:
        self._commands: list[Command] = []
        self._words = 0

    def issue(self, name: str, *operands: bytes, result_bytes: int = 0) -> bytes:
        result = np.arange(self._words, self._words + result_bytes // WORD_BYTES, dtype=np.int64)
        self._words += len(result)
        reads = tuple(np.frombuffer(operand, np.int64) for operand in operands)
        self._commands.append(Command(name, reads, result))
        return result.tobytes()

    def random_bytes(self, count: int) -> bytes:
        return self.issue("DRAW", result_bytes=count)

    def sha3(self, bits: int, data: bytes, *, on_core: bool = False) -> bytes:
        return self.issue(f"SHA3_{bits}", data, result_bytes=bits // 8)

    def shake128(self, data: bytes, length: int) -> bytes:
        return self.issue("SHAKE_128", data, result_bytes=length)

    def placed(self, subject: str) -> CommandList:
        """Gives each result consecutive words, of which none is still to be read."""
        is_live = self._liveness()
        if (most := int(is_live.sum(axis=1).max())) > MEMORY_WORDS:
            raise FitError(
                f"{subject} needs {most:,} words at once, and the Saber ASIC's data memory has "
                f"{MEMORY_WORDS:,}: it holds LightSaber and Saber"
            )
        is_taken = np.zeros((len(is_live), MEMORY_WORDS), bool)
        addresses = np.zeros(self._words, np.intp)
        # The largest goes first, since the small ones can fill the gaps.
        for words in sorted((c.writes for c in self._commands), key=len, reverse=True):
            if (first := next(_free_places(is_taken, is_live[:, words]), None)) is None:
                raise FitError(f"{subject} leaves no {len(words)} consecutive words of memory free")
            addresses[words] = np.arange(first, first + len(words))
            is_taken[:, addresses[words]] |= is_live[:, words]
        commands = [
            Command(name, tuple(addresses[each] for each in reads), addresses[writes])
            for name, reads, writes in self._commands
        ]
        return CommandList(commands, most)

    def _liveness(self) -> NDArray[np.bool]:
        """Says, for each command and word, whether the word must be in the memory then."""
        written, last_read = np.zeros((2, self._words), int)
        for index, (_, reads, writes) in enumerate(self._commands):
            written[writes] = index
            last_read[np.concatenate((*reads, writes))] = index
        times = np.arange(len(self._commands))[:, None]
        return (written <= times) & (times <= last_read)


def _free_places(is_taken: NDArray[np.bool], is_live: NDArray[np.bool]) -> Iterator[int]:
    count, when = is_live.shape[1], is_live.any(axis=1)
    is_taken, is_live = is_taken[when], is_live[when]
    places = range(MEMORY_WORDS - count + 1)
    return (first for first in places if not (is_taken[:, first : first + count] & is_live).any())
