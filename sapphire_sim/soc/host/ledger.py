"""The Python host's count of its own actions and of the work that it starts, and their price."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from sapphire_sim.chip import power
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import DEFAULT_VDD, OperatingPoint, operating_point
from sapphire_sim.chip.rivals import Accelerator, Rival
from sapphire_sim.chip.timing import Log
from sapphire_sim.errors import InputError
from sapphire_sim.runner.observer import Spending
from sapphire_sim.soc.host.actions import ACTIONS, OWN
from sapphire_sim.soc.system import System
from sapphire_sim.support.results import WithDetail
from sapphire_sim.support.sums import sum_in_lanes


class Ledger:
    """The host's counts. They have no voltage in them, so any operating point can price them.

    In a batch, a count that differs between lanes is an array, and so is each figure made from it.
    """

    def __init__(self, system: System) -> None:
        self._system = system
        self.counts: dict[str, Any] = dict.fromkeys(ACTIONS, 0)
        self._own: dict[str, tuple[int, Fraction]] = {}  # the count and cycles of a user's actions
        self.largest_program = 0
        self._uncounted_permutations = 0

    @property
    def logs(self) -> Collection[Log]:
        """The core's cycles, with a log for each program."""
        return self._system.launcher.logs.values()

    def actions(self) -> dict[str, int]:
        """Gives the counts that are not 0. The host feeds each of the Keccak core's blocks."""
        permutations = self._system.keccak.permutations - self._uncounted_permutations
        blocks = self.counts["keccak_block"] + permutations
        counts = self.counts | {"keccak_block": blocks}
        if not self._system.chip.design.keccak:
            counts["software_permutation"] = counts["software_permutation"] + blocks
        return {name: n for name, n in counts.items() if type(n) is not int or n}

    def add_own(self, name: str, count: int, cycles: float) -> None:
        earlier, spent = self._own.get(name, (0, 0))
        # The price is taken as it was typed, so that 30 times 0.1 is not rounded up to 4.
        self._own[name] = earlier + count, spent + count * Fraction(str(cycles))

    def spending(self, chip: Chip | None = None) -> dict[str, Spending]:
        """Prices each action that has been taken, with those that the user has named."""
        chip = chip or self._system.chip
        spent = {
            name: Spending(
                action.part, count, action.cycles_for(chip, count), action.current_ua(chip)
            )
            for name, count in self.actions().items()
            for action in [ACTIONS[name]]
        }
        for name, (count, cycles) in self._own.items():
            if count:
                spent[name] = Spending(OWN.part, count, math.ceil(cycles), OWN.current_ua(chip))
        return spent

    def reset(self, program_words: int) -> None:
        """Starts counting again, with a program of so many words already loaded."""
        self.counts, self.largest_program = dict.fromkeys(ACTIONS, 0), program_words
        self._own.clear()
        self._system.launcher.logs.clear()
        self._uncounted_permutations = self._system.keccak.permutations

    def totals(self, chip: Chip | None = None) -> Totals:
        """Prices the counts, on its own chip or on one that differs only in its prices."""
        chip, counts = chip or self._system.chip, {}
        cycles, ua_cycles = dict.fromkeys(chip.parts, 0), dict.fromkeys(chip.parts, 0.0)
        moduli: set[int] = set()
        for log in self.logs:
            cycles["core"] += sum(log.values())
            ua_cycles["core"] += power.ua_cycles_of(chip, log)
            moduli |= power.estimated_moduli(chip, log)
        for name, (part, times, spent, current_ua) in self.spending(chip).items():
            counts[name] = times
            cycles[part] += spent
            ua_cycles[part] += spent * current_ua
        entries = self._system.core.entries_written()
        variant = None if chip is sapphire() else chip
        return Totals(
            variant, cycles, ua_cycles, counts, self.largest_program, entries, tuple(sorted(moduli))
        )


class FirmwareUse(NamedTuple):
    """What only the processor's runs have."""

    code_bytes: int
    data_bytes: int  # These are the static data, the deepest stack and a call's arguments.
    stack_bytes: int
    host_instructions: int
    overlap_cycles: int
    highest_ua_cycles: float  # This is the whole charge, were the processor to draw the most.


class Totals(NamedTuple):
    # None stands for Sapphire as built, so that a `Cost` stays small and plain data.
    variant: Accelerator | None
    cycles: dict[str, int]  # by part
    ua_cycles: dict[str, float]  # by part: nominal current times cycles
    counts: dict[str, int]  # by action
    program_words: int
    cache_entries: int
    estimated_moduli: tuple[int, ...]
    firmware: FirmwareUse | None = None
    memory_words: int = 0  # Only the Saber ASIC has these.

    @property
    def chip(self) -> Accelerator:
        return self.variant or sapphire()

    def then(self, later: Totals) -> Totals:
        """Gives the totals of this work and more: counts add, and memory is the greater."""
        if self.chip != later.chip:
            raise InputError(f"a cost on {self.chip.name} and one on {later.chip.name} do not add")
        use = None
        if self.firmware or later.firmware:
            # The Python host has no memory of its own to count, and its energy has no range.
            first, second = (
                each.firmware or FirmwareUse(0, 0, 0, 0, 0, sum(each.ua_cycles.values()))
                for each in (self, later)
            )
            use = FirmwareUse(
                max(first.code_bytes, second.code_bytes),
                max(first.data_bytes, second.data_bytes),
                max(first.stack_bytes, second.stack_bytes),
                first.host_instructions + second.host_instructions,
                first.overlap_cycles + second.overlap_cycles,
                first.highest_ua_cycles + second.highest_ua_cycles,
            )
        return Totals(
            self.variant,
            _summed(self.cycles, later.cycles),
            _summed(self.ua_cycles, later.ua_cycles),
            _summed(self.counts, later.counts),
            max(self.program_words, later.program_words),
            max(self.cache_entries, later.cache_entries),
            tuple(sorted({*self.estimated_moduli, *later.estimated_moduli})),
            use,
            max(self.memory_words, later.memory_words),
        )

    def priced(self, point: OperatingPoint) -> Cost:
        whole = power.price_of(
            self.chip, sum(self.cycles.values()), sum_in_lanes(self.ua_cycles.values()), point
        )
        return Cost(
            **whole._asdict(),
            point=point,
            program_words=self.program_words,
            cache_entries=self.cache_entries,
            estimated_moduli=self.estimated_moduli,
            _detail=self,
        )


def _summed(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    return {key: first.get(key, 0) + second.get(key, 0) for key in (*first, *second)}


@dataclass(frozen=True, kw_only=True)
class Cost(WithDetail[Totals]):
    """The cost of a piece of work. The core's cycles are exact; the other parts' are not."""

    cycles: int
    time_us: float
    power_uw: float
    energy_nj: float
    point: OperatingPoint
    program_words: int  # This is the size of the largest program that was loaded.
    cache_entries: int  # This counts the entries that have been written.
    estimated_moduli: tuple[int, ...] = field(repr=False)

    @property
    def breakdown(self) -> Mapping[str, int]:
        """The cycles of each part: `core`, `keccak`, `bus` and `host`, or a rival's units."""
        return dict(self._private.cycles)

    @property
    def energy_breakdown_nj(self) -> Mapping[str, float]:
        chip, (_, cycles, ua_cycles, *_) = self._private.chip, self._private
        if isinstance(chip, Rival):
            return {}  # Its paper gives no energy by unit.
        return {
            part: power.price_of(chip, cycles[part], ua_cycles[part], self.point).energy_nj
            for part in chip.parts
        }

    @property
    def actions(self) -> Mapping[str, int]:
        """The count of each action that the host took, or of each of a rival's commands."""
        return dict(self._private.counts)

    @property
    def energy_range_nj(self) -> tuple[float, float] | None:
        """Firmware's least and greatest energy. The least is `energy_nj`."""
        if (use := self._private.firmware) is None:
            return None
        highest = power.price_of(self._private.chip, self.cycles, use.highest_ua_cycles, self.point)
        return self.energy_nj, highest.energy_nj

    @property
    def code_bytes(self) -> int | None:
        """The size of the firmware. Like the three below, it is None for the Python host."""
        return use.code_bytes if (use := self._private.firmware) else None

    @property
    def data_bytes(self) -> int | None:
        """The static data, the deepest stack, and a step's inputs and outputs."""
        return use.data_bytes if (use := self._private.firmware) else None

    @property
    def stack_bytes(self) -> int | None:
        return use.stack_bytes if (use := self._private.firmware) else None

    @property
    def overlap_cycles(self) -> int | None:
        """The core's cycles in which the processor worked too."""
        return use.overlap_cycles if (use := self._private.firmware) else None

    @property
    def memory_words(self) -> int | None:
        """The most words of the Saber ASIC's data memory that are live at once."""
        return self._private.memory_words or None

    def at(self, *, vdd: float = DEFAULT_VDD, fmhz: float | None = None) -> Cost:
        """Prices the same work at another operating point."""
        return self._private.priced(operating_point(self._private.chip, vdd, fmhz))

    def __add__(self, other: Cost) -> Cost:
        """Gives the cost of both, one after the other. Its sizes are the greater of the two."""
        if not isinstance(other, Cost):
            return NotImplemented
        if self.point != other.point:
            raise InputError("these costs are at different operating points: use `at` on one")
        return self._private.then(other._private).priced(self.point)

    def __radd__(self, other: int) -> Cost:
        """Lets `sum` start from 0."""
        return self if type(other) is int and other == 0 else NotImplemented
