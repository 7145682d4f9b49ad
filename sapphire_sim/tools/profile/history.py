"""A run over time, for a profile's page: its power, and what the cache holds. Both are bounded."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.power import OperatingPoint, power_uw
from sapphire_sim.chip.rivals import Accelerator, Rival, as_sapphire
from sapphire_sim.dataflow.slots import Slot, SlotTracker
from sapphire_sim.errors import Location
from sapphire_sim.isa.architecture import Ring

_MOST_SLICES = 1024
_MOST_RESIDENCIES = 6000


@dataclass
class Residency:
    """Entries of the cache that hold one kind of thing for a while."""

    first: int
    count: int
    slot: Slot
    start: int
    end: int | None = None


class History:
    def __init__(self, chip: Accelerator, *, with_cache: bool = True) -> None:
        self.cycles, self._chip = 0, chip
        self.slice_cycles = 1
        # Each slice of time holds each unit's cycles, and its current times cycles.
        self.slices: list[dict[str, list[float]]] = []
        self.residencies: list[Residency] = []
        # The residencies are left out from this cycle on.
        self.cut_at: int | None = None if with_cache else 0
        self._open: dict[tuple[int, int], Residency] = {}

    @cached_property
    def _tracker(self) -> SlotTracker:
        return SlotTracker(as_sapphire(self._chip))

    def spend(self, unit: str, cycles: int, current: float) -> None:
        self._book(unit, self.cycles, cycles, current, 1)
        self.cycles += cycles

    def share(self, unit: str, start: int, cycles: int, current: float) -> None:
        """Adds a current to cycles that are already another unit's."""
        self._book(unit, start, cycles, current, 0)

    def _book(self, unit: str, start: int, cycles: int, current: float, owned: int) -> None:
        end = start + cycles
        while end > _MOST_SLICES * self.slice_cycles:
            self._coarsen()
        while start < end:
            index, into = divmod(start, self.slice_cycles)
            if index == len(self.slices):
                self.slices.append(defaultdict(lambda: [0, 0.0]))
            part = min(end - start, self.slice_cycles - into)
            self.slices[index][unit][0] += part * owned
            self.slices[index][unit][1] += part * current
            start += part

    def _coarsen(self) -> None:
        for kept, merged in zip(self.slices[::2], self.slices[1::2], strict=False):
            for unit, (cycles, ua_cycles) in merged.items():
                kept[unit] = [kept[unit][0] + cycles, kept[unit][1] + ua_cycles]
        self.slices, self.slice_cycles = self.slices[::2], 2 * self.slice_cycles

    def powers(self, point: OperatingPoint) -> list[tuple[int, dict[str, float]]]:
        """Gives each slice's cycles, and each unit's share of its mean power in µW.

        A rival's units have no power, so they have their share of the slice's cycles.
        """
        # Power is linear in current, which also prices a unit that only shares the others' cycles.
        columns, at_0 = [], power_uw(self._chip, 0, point)
        for parts in self.slices:
            width = round(sum(cycles for cycles, _ in parts.values()))
            powers = {
                unit: cycles / width
                if isinstance(self._chip, Rival)
                else (power_uw(self._chip, ua_cycles, point) + (cycles - 1) * at_0) / width
                for unit, (cycles, ua_cycles) in parts.items()
            }
            columns.append((width, powers))
        return columns

    def load(self, program: ObjectCode, *, hears_host: bool) -> None:
        """Begins a program. Unless the host's writes are heard, only its declarations show them."""
        self._statements = program.statements
        if self.cut_at is not None:
            return
        if hears_host:
            self._tracker.launch(program)
        else:
            self._tracker.start(program)
        for port in program.ports:
            if isinstance(port.place, int) and not port.is_output:
                self._note(port.place, port.n)

    def host_wrote(self, slot: int, n: int, location: Location | None) -> None:
        if self.cut_at is None:
            self._tracker.written(slot, n, location)
            self._note(slot, n)

    def ran(self, position: int, ring: Ring) -> None:
        if self.cut_at is None:
            self._tracker.ran(position, ring)
            instruction = self._statements[position].instruction
            for place in *instruction.writes(), *instruction.clobbers():
                if isinstance(place, int):
                    self._note(place, ring.n)

    def _note(self, number: int, n: int) -> None:
        slot, first = self._tracker.slot(number, n), number * n
        current = self._open.get((first, n))
        if slot is None or self.cut_at is not None or (current and current.slot == slot):
            return
        if len(self.residencies) >= _MOST_RESIDENCIES:
            self.cut_at = self.cycles
            return
        # A larger polynomial that this one only partly replaces stays, and is drawn under it.
        for start, count in [key for key in self._open if first <= key[0] <= first + n - key[1]]:
            self._open.pop((start, count)).end = self.cycles
        self.residencies.append(Residency(first, n, slot, self.cycles))
        self._open[first, n] = self.residencies[-1]
