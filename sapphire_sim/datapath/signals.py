"""The datapath's signals, and their values over the cycles of a phase."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.description import Chip
from sapphire_sim.isa.architecture import ENTRY_BITS

Values = NDArray[np.unsignedinteger[Any]]  # of shape (..., cycles)
Entries = NDArray[np.intp]  # places in the cache
When = slice | NDArray[np.intp]  # cycles of a phase

IDLE = -1  # This stands in place of an entry when a port is idle.
SRAMS_PER_BANK = 4


class Signal(NamedTuple):
    group: str
    bits: int
    meaning: str


READS, WRITES = ([f"{verb}_{i}" for i in range(SRAMS_PER_BANK)] for verb in ("read", "write"))
SIGNALS = {
    **dict.fromkeys(READS, Signal("memory", ENTRY_BITS, "A coefficient that is read")),
    **dict.fromkeys(WRITES, Signal("memory", ENTRY_BITS, "A coefficient that is written")),
    "constant": Signal("butterfly", ENTRY_BITS, "The twiddle factor, the power of ψ, or `reg`"),
    "sum": Signal("butterfly", ENTRY_BITS, "The modular adder's output"),
    "difference": Signal("butterfly", ENTRY_BITS, "The modular subtractor's output"),
    "logic": Signal("butterfly", ENTRY_BITS, "The result of a bitwise operation"),
    "product": Signal("multiplier", 2 * ENTRY_BITS, "z, the whole product"),
    "quotient": Signal("multiplier", ENTRY_BITS, "Barrett's estimate t = z·m ≫ k"),
    "remainder": Signal("multiplier", ENTRY_BITS + 1, "z − t·q, before the last subtraction"),
    "reduced": Signal("multiplier", ENTRY_BITS, "z mod q"),
    **dict.fromkeys(("random_0", "random_1"), Signal("sampler", 32, "A word from Keccak")),
    "table_entry": Signal("sampler", 32, "The entry of the CDT that is compared"),
    **dict.fromkeys(
        ("count_0", "count_1"), Signal("sampler", 7, "A Hamming weight, or the entries passed")
    ),
}


class Phase:
    """Cycles of one instruction and one power class. A signal is 0 wherever it is not driven."""

    def __init__(self, power_class: str, cycles: int) -> None:
        self.power_class, self.cycles = power_class, cycles
        self.signals: dict[str, Values] = {}
        self.entries: dict[str, Entries] = {}  # by memory port, for each cycle
        self.modelled = np.zeros(cycles, dtype=bool)

    def drive(self, when: When, **signals: Values) -> None:
        """Sets signals in some cycles. One that all lanes share may leave the lanes' axis out."""
        self.modelled[when] = True
        for name, values in signals.items():
            if name not in self.signals:
                self.signals[name] = np.zeros((*values.shape[:-1], self.cycles), values.dtype)
            self.signals[name][..., when] = values

    def access(self, when: When, port: str, entries: Entries, values: Values) -> None:
        self.drive(when, **{port: values})
        if port not in self.entries:
            self.entries[port] = np.full(self.cycles, IDLE)
        self.entries[port][when] = entries


def sram_of(entries: Entries, n: int, chip: Chip) -> tuple[Entries, Entries]:
    """Gives each entry's SRAM, from 0 to 7, and its address in that SRAM.

    As in the chip paper's section 3.3, the highest and the lowest bit of a coefficient's index
    choose among the four of its bank.
    """
    bank, place = np.divmod(entries, chip.bank_entries)
    slot, index = np.divmod(place, n)
    highest, rest = np.divmod(index, n // 2)
    return SRAMS_PER_BANK * bank + 2 * highest + rest % 2, slot * (n // 4) + rest // 2
