"""The logs of lanes that have taken different paths through a program."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.timing import Account, Log
from sapphire_sim.core.lanes import Lanes

_NEVER = np.iinfo(np.int64).max


class LaneLogs:
    """Each lane's instructions and cycles, and the order in which it first met the accounts.

    A run alone sums its energy in that order, and a lane must round as it does.
    """

    def __init__(self, lanes: int) -> None:
        self._instructions = np.zeros(lanes, dtype=np.int64)
        self._cycles: dict[Account, NDArray[np.int64]] = {}
        self._first_met: dict[Account, NDArray[np.int64]] = {}
        self._met_by_all: set[Account] = set()
        self._time = 0

    def add(self, rows: Lanes, instructions: int, log: Log) -> None:
        """Adds a stretch of the program that some lanes have run together."""
        self._instructions[rows] += instructions
        for account, cycles in log.items():
            if account not in self._cycles:
                self._cycles[account] = np.zeros_like(self._instructions)
                self._first_met[account] = np.full_like(self._instructions, _NEVER)
            self._cycles[account][rows] += cycles
            if account not in self._met_by_all:
                self._time += 1
                first_met = self._first_met[account]
                first_met[rows] = np.minimum(first_met[rows], self._time)
                if first_met.max() < _NEVER:
                    self._met_by_all.add(account)

    def of_rows(self, rows: Lanes) -> tuple[NDArray[np.int64], dict[Account, Any], Lanes]:
        """Gives some lanes' instructions and log, and for each a column of the accounts' order."""
        log = {account: cycles[rows] for account, cycles in self._cycles.items()}
        order = np.array(list(self._first_met.values()))[:, rows].argsort(axis=0)
        return self._instructions[rows], log, order
