"""The core of a batch: many runs in step, one in each lane."""

from __future__ import annotations

import copy
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.hazards import Core
from sapphire_sim.core.interpreter import Execution

Lanes = NDArray[np.intp]


class NotInBatchError(Exception):
    """An event that only a run alone simulates. The catcher must run each lane again alone."""


class LaneCore(Core):
    def _fill(self, region: int) -> set[int]:
        raise NotInBatchError("junk is read")

    def of_lanes(self, lanes: Lanes) -> LaneCore:
        """Gives an independent core with some of this one's lanes."""
        part = copy.copy(self)
        part.lanes, part.cache = len(lanes), self.cache[lanes]
        part.registers = {name: of_lanes(value, lanes) for name, value in self.registers.items()}
        part.message = self.message.of_lanes(lanes.tolist())
        part._clobbers = dict(self._clobbers)
        if self.ring.n:
            part.configure(self.ring)
        return part


def of_lanes(value: Any, lanes: Lanes) -> Any:
    """Selects lanes from a list or an array. Any other value is the same in every lane."""
    if isinstance(value, list):
        return [value[lane] for lane in lanes.tolist()]
    return value[lanes] if isinstance(value, np.ndarray) else value


def inherit_progress(whole: Execution, part: Execution, lanes: Lanes) -> None:
    """Gives the execution of some lanes the instructions and cycles that they have spent so far."""
    part.instructions = whole.instructions
    part.log = defaultdict(int, {key: of_lanes(spent, lanes) for key, spent in whole.log.items()})
