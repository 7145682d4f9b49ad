"""The datapath's signals, and their values over the cycles of a phase."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.description import Design
from sapphire_sim.isa.architecture import ENTRY_BITS

Values = NDArray[np.unsignedinteger[Any]]  # of shape (..., cycles)
Entries = NDArray[np.intp]  # places in the cache
When = slice | NDArray[np.intp]  # cycles of a phase

IDLE = -1  # This stands in place of an entry when a port is idle.
GROUPS = ("memory", "butterfly", "multiplier", "sampler")


class Signal(NamedTuple):
    group: str
    bits: int
    meaning: str


@functools.lru_cache(maxsize=64)
def signals_of(design: Design) -> Mapping[str, Signal]:
    bits = design.entry_bits
    ports = range(max(math.ceil(2 * design.butterfly_rate), design.copy_rate))
    memory = {
        f"{verb}_{port}": Signal("memory", bits, f"A coefficient that is {done}")
        for verb, done in (("read", "read"), ("write", "written"))
        for port in ports
    }
    one = {
        # `reg` keeps its width however narrow the entries are.
        "constant": Signal("butterfly", ENTRY_BITS, "The twiddle factor, the power of ψ, or `reg`"),
        "sum": Signal("butterfly", bits, "The modular adder's output"),
        "difference": Signal("butterfly", bits, "The modular subtractor's output"),
        "logic": Signal("butterfly", bits, "The result of a bitwise operation"),
        "product": Signal("multiplier", 2 * bits, "z, the whole product"),
        "quotient": Signal("multiplier", bits, "Barrett's estimate t = z·m ≫ k"),
        "remainder": Signal("multiplier", bits + 1, "z − t·q, before the last subtraction"),
        "reduced": Signal("multiplier", bits, "z mod q"),
    }
    butterflies = {
        of_butterfly(name, number, design): signal
        for name, signal in one.items()
        for number in range(design.butterflies)
    }
    sampler = {
        **dict.fromkeys(
            ("random_0", "random_1"), Signal("sampler", 32, "A word from the generator")
        ),
        "table_entry": Signal("sampler", 32, "The entry of the CDT that is compared"),
        **dict.fromkeys(
            ("count_0", "count_1"), Signal("sampler", 7, "A Hamming weight, or the entries passed")
        ),
    }
    return memory | butterflies | (sampler if design.keccak else {})


def of_butterfly(name: str, number: int, design: Design) -> str:
    """Names a butterfly's signal. Of several, each has a number, so none passes for them all."""
    return name if design.butterflies == 1 else f"{name}_{number}"


class Phase(ABC):
    """Cycles of one instruction and one power class. A signal is 0 wherever it is not driven."""

    def __init__(self, power_class: str, cycles: int) -> None:
        self.power_class, self.cycles = power_class, cycles
        self.modelled = np.zeros(cycles, dtype=bool)

    @abstractmethod
    def drive(self, when: When, **signals: Values) -> None:
        """Sets signals in some cycles. One that all lanes share may leave the lanes' axis out.

        The cycles are in order, and a signal rests for at least a cycle between two drives.
        """

    def access(self, when: When, ports: Mapping[str, tuple[Entries, Values]]) -> None:
        self.drive(when, **{port: values for port, (_, values) in ports.items()})


class Waves(Phase):
    """A phase that keeps each signal's value in every cycle."""

    def __init__(self, power_class: str, cycles: int) -> None:
        super().__init__(power_class, cycles)
        self.signals: dict[str, Values] = {}
        self.entries: dict[str, Entries] = {}  # by memory port, for each cycle

    def drive(self, when: When, **signals: Values) -> None:
        self.modelled[when] = True
        for name, values in signals.items():
            if name not in self.signals:
                # A user's model sees no sign of the 16 bits that serve a small modulus.
                kind = np.uint32 if values.dtype == np.uint16 else values.dtype
                self.signals[name] = np.zeros((*values.shape[:-1], self.cycles), kind)
            self.signals[name][..., when] = values

    def access(self, when: When, ports: Mapping[str, tuple[Entries, Values]]) -> None:
        super().access(when, ports)
        for port, (entries, _) in ports.items():
            if port not in self.entries:
                self.entries[port] = np.full(self.cycles, IDLE)
            self.entries[port][when] = entries
