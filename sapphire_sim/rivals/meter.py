"""Counts the cycles of an accelerator's commands, by unit."""

from collections import Counter

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.rivals import Rival
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.host.ledger import Cost, Totals


class Meter:
    def __init__(self, rival: Rival, point: OperatingPoint, observer: Observer | None) -> None:
        self.rival, self._point, self._observer = rival, point, observer
        self._cycles = dict.fromkeys(rival.parts, 0)
        self._commands: Counter[str] = Counter()
        self.memory_words = 0

    def book(self, unit: str, name: str, operands: object, cycles: int) -> None:
        self._cycles[unit] += cycles
        self._commands[name] += 1
        if self._observer:
            self._observer.command_ran(unit, name, str(operands), cycles)

    def totals(self) -> Totals:
        currents = dict.fromkeys(self._cycles, 0.0)  # Neither paper gives a current by unit.
        counts = dict(self._commands)
        return Totals(
            self.rival, dict(self._cycles), currents, counts, 0, 0, (), None, self.memory_words
        )

    def cost(self) -> Cost:
        return self.totals().priced(self._point)
