"""The power class of every stretch of a run, in order. It is kept only for a plot."""

from array import array

from sapphire_sim.chip.timing import Account
from sapphire_sim.runner.observer import Observer


class Timeline(Observer):
    def __init__(self) -> None:
        self.kinds: dict[tuple[str, int], int] = {}  # This numbers each (power class, q).
        self.kind_numbers = array("i")
        self.cycles = array("q")

    def on_cycles(self, account: Account, cycles: int) -> None:
        number = self.kinds.setdefault(account[1:], len(self.kinds))
        if self.kind_numbers and self.kind_numbers[-1] == number:
            self.cycles[-1] += cycles
        else:
            self.kind_numbers.append(number)
            self.cycles.append(cycles)
