"""The DMA device of a variant. The chip paper proposes one with no detail, so this one is ours."""

import math
from typing import NamedTuple

from sapphire_sim.chip.description import Chip
from sapphire_sim.soc.address_map import (
    BUS_BASE,
    CODE_BASE,
    DATA_BASE,
    KECCAK_STATE_WORDS,
    WORD_BYTES,
    address_map,
)
from sapphire_sim.soc.coprocessor import Table
from sapphire_sim.soc.riscv.faults import Fault
from sapphire_sim.soc.riscv.memory import KB
from sapphire_sim.support import limits


class Transfer(NamedTuple):
    """The addresses of the words that are read, and of those that are then written."""

    source: range
    target: range


class Dma(Table):
    """The registers for the source, the target and the count. The machine moves the words."""

    def __init__(self, chip: Chip) -> None:
        super().__init__(3)
        at, (code_kb, data_kb) = address_map(chip), chip.memory_kb
        self._word_cycles = chip.host_cycles["bus_word"]
        both = [
            _words(DATA_BASE, data_kb * KB // WORD_BYTES),
            _words(BUS_BASE + at.cache, chip.cache_entries),
            _words(BUS_BASE + at.keccak_state, KECCAK_STATE_WORDS),
        ]
        self._sources = [*both, _words(CODE_BASE, code_kb * KB // WORD_BYTES)]
        self._targets = [
            *both,
            _words(BUS_BASE + at.program, chip.program_words),
            _words(BUS_BASE + at.cdt, limits.CDT_ENTRIES),
        ]

    def transfer(self, count: int) -> Transfer:
        """Gives the transfer that a store of this count starts."""
        source, target = (_words(address, count) for address in self.words[:2])
        _require_within("from", source, self._sources, "read")
        _require_within("to", target, self._targets, "write")
        return Transfer(source, target)

    def cycles(self, count: int) -> int:
        return math.ceil(count * self._word_cycles)


def _words(address: int, count: int) -> range:
    return range(address, address + WORD_BYTES * count, WORD_BYTES)


def _require_within(way: str, words: range, memories: list[range], verb: str) -> None:
    if not words or any(words[0] in each and words[-1] in each for each in memories):
        return
    what = f"a transfer of {len(words):,} words {way} {words.start:#010x}"
    if words.start % WORD_BYTES:
        raise Fault("alignment", f"{what} is misaligned")
    raise Fault("access", f"{what} does not lie within one memory that DMA can {verb}")
