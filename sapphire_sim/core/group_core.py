"""The core of a *group*: those lanes of a batch that are at the same statement.

Groups split and join without copying the cache, which they share.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.lanes import LaneCore, Lanes, joined, of_lanes
from sapphire_sim.core.sha3 import Message
from sapphire_sim.core.state import Notice
from sapphire_sim.isa.architecture import Ring


class GroupCore(LaneCore):
    """`rows` are this group's lanes in the cache, whose pages are wide enough from the start.

    A polynomial is a view of the cache if the group has all the lanes. Otherwise it is a copy,
    made at first use, which `_put_back` returns to the cache.
    """

    def __init__(
        self,
        chip: Chip,
        cdt: tuple[int, ...] | None,
        notify: Callable[[Notice], None],
        lanes: int,
        largest_n: int,
    ) -> None:
        super().__init__(chip, cdt, notify, lanes, largest_n)
        self._copies: dict[int, Poly] = {}

    def poly(self, slot: int) -> Poly:
        if self.lanes == self.cache.shape[1]:
            return super().poly(slot)
        if slot not in self._copies:
            self._copies[slot] = super().poly(slot)[self.rows]
        return self._copies[slot]

    def _put_back(self) -> None:
        for slot, values in self._copies.items():
            super().poly(slot)[self.rows] = values
        self._copies = {}

    def configure(self, ring: Ring) -> None:
        if ring.n != self.ring.n:
            self._put_back()
        self.ring = ring

    def _holder(self, slot: int) -> tuple[Poly, Lanes]:
        if slot in self._copies:
            return self._copies[slot], np.arange(self.lanes)
        return super()._holder(slot)

    def largest_entry(self) -> int:
        self._put_back()
        return super().largest_entry()

    def _on_rows(self, rows: Lanes, registers: dict[str, Any], message: Message) -> GroupCore:
        other = object.__new__(GroupCore)
        vars(other).update(vars(self), rows=rows, lanes=len(rows), registers=registers)
        other.message, other._copies, other._clobbers = message, {}, dict(self._clobbers)
        return other

    def of_lanes(self, lanes: Lanes) -> GroupCore:
        """Gives the core of some of this one's lanes. This one must then run no further."""
        self._put_back()
        registers = {name: of_lanes(value, lanes) for name, value in self.registers.items()}
        return self._on_rows(self.rows[lanes], registers, self.message.of_lanes(lanes.tolist()))

    def can_join(self, other: GroupCore) -> bool:
        """Says whether the two agree in all that a core holds only once for its lanes."""
        return (
            (self.position, self.ring, self.gated, self._clobbered)
            == (other.position, other.ring, other.gated, other._clobbered)
        ) and not (self.message.absorbed_by or other.message.absorbed_by)

    @staticmethod
    def joined(cores: Sequence[GroupCore], sizes: Sequence[int], order: Lanes) -> GroupCore:
        rows = np.concatenate([core.rows for core in cores])
        registers = {
            name: joined([core.registers[name] for core in cores], sizes, order)
            for name in cores[0].registers
        }
        whole = cores[0]._on_rows(rows[order], registers, Message())
        for core in cores:
            core._put_back()
            whole._unchecked |= core._unchecked
        return whole
