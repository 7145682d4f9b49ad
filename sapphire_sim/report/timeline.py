"""The activity and the current of every stretch of a run, in order. It is kept only for a plot."""

from array import array

from sapphire_sim.chip.currents import current_ua
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.timing import Account
from sapphire_sim.core.hazards import Core
from sapphire_sim.runner.observer import FirmwareView, Observer

HOST, PERMUTATION = "RISC-V host", "Permutation for the host"


class Timeline(Observer):
    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.kinds: dict[tuple[str, float], int] = {}  # This numbers each activity and current.
        self.kind_numbers, self.cycles = array("i"), array("q")
        # The host is awake beside the core from a launch on. These are the edges of those times.
        self.shared_edges, self.shared_ua = array("q"), 0.0
        self._now = 0
        self._numbers: dict[object, int] = {}  # by power class and q, or by the host's part

    def firmware_started(self, firmware: FirmwareView) -> None:
        self.shared_ua = firmware.switching_ua
        for part, current in firmware.currents_ua.items():
            kind = PERMUTATION if part == "keccak" else HOST, current
            self._numbers[part] = self.kinds.setdefault(kind, len(self.kinds))

    def started(self, core: Core, iteration: int) -> None:
        super().started(core, iteration)
        self.shared_edges.extend((self._now, self._now))

    def host_ran(self, address: int, count: int, cycles: int) -> None:
        self._add(self._numbers["host"], cycles)

    def host_executed(self, address: int, part: str, cycles: int, shared: int) -> None:
        if shared:
            self.shared_edges[-1] += shared
        if cycles > shared:
            self._add(self._numbers[part], cycles - shared)

    def on_cycles(self, account: Account, cycles: int) -> None:
        if (key := account[1:]) not in self._numbers:
            kind = self.chip.activities[account.power_class], current_ua(self.chip, *key)
            self._numbers[key] = self.kinds.setdefault(kind, len(self.kinds))
        self._add(self._numbers[key], cycles)

    def _add(self, number: int, cycles: int) -> None:
        self._now += cycles
        if self.kind_numbers and self.kind_numbers[-1] == number:
            self.cycles[-1] += cycles
        else:
            self.kind_numbers.append(number)
            self.cycles.append(cycles)
