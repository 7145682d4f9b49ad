"""The core of a *group*: those lanes of a batch that are at the same statement.

Groups split and join without copying the cache, which they share. It is stored block by block,
with each block's lanes together, so that a kernel works on one contiguous array.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.hazards import Footprint, bits_of_entries
from sapphire_sim.core.lanes import LaneCore, Lanes, joined, no_junk, of_lanes
from sapphire_sim.core.sha3 import Message
from sapphire_sim.core.state import Notice
from sapphire_sim.isa.architecture import BLOCK, Ring


class GroupCore(LaneCore):
    """`cache` has shape (blocks, all lanes, `smallest_n`), and `rows` are this group's lanes in it.

    A polynomial is a view of the cache if it is one block and the group has all the lanes.
    Otherwise it is a copy, made at first use, which `_put_back` returns to the cache.
    """

    def __init__(
        self,
        chip: Chip,
        cdt: tuple[int, ...] | None,
        notify: Callable[[Notice], None],
        lanes: int,
        smallest_n: int,
    ) -> None:
        self._block = smallest_n
        super().__init__(chip, cdt, no_junk, notify, lanes)
        self.rows = np.arange(lanes)
        self._polys: dict[int, Poly] = {}
        # A block is cleared at first use, since most programs leave most of the cache alone.
        self._cleared: set[int] = set()
        self._overwritten = 0  # The running statement writes these places without reading them.

    def _new_cache(self) -> Poly:
        return np.empty((self.chip.slots(self._block), self.lanes, self._block), dtype=np.int64)

    def track(self, footprint: Footprint) -> None:
        super().track(footprint)
        _, _, reads, _, not_written, *_ = footprint
        self._overwritten = ~(not_written | reads)

    def _blocks(self, slot: int, n: int) -> Poly:
        """Gives a view of the blocks of a polynomial, in all the lanes."""
        count, bits = n // self._block, bits_of_entries(slot * n, n)
        will_be_written = self.lanes == self.cache.shape[1] and bits & self._overwritten == bits
        for block in range(slot * count, (slot + 1) * count):
            if block not in self._cleared:
                self._cleared.add(block)
                if not will_be_written:
                    self.cache[block].fill(0)
        return self.cache[slot * count : (slot + 1) * count]

    def _has_views(self) -> bool:
        return self.cache.shape[1:] == (self.lanes, self.ring.n)

    def poly(self, slot: int) -> Poly:
        if slot not in self._polys:
            blocks = self._blocks(slot, self.ring.n)
            if not self._has_views():
                blocks = blocks.swapaxes(0, 1)[self.rows]
            self._polys[slot] = blocks.reshape(self.lanes, -1)
        return self._polys[slot]

    def place(self, slot: int, n: int, values: Poly) -> None:
        in_blocks = values.reshape(-1, n // self._block, self._block)
        self._blocks(slot, n).swapaxes(0, 1)[self.rows] = in_blocks

    def _put_back(self) -> None:
        if not self._has_views():
            for slot, values in self._polys.items():
                self.place(slot, self.ring.n, values)
        self._polys = {}

    def configure(self, ring: Ring) -> None:
        if ring.n != self.ring.n:
            self._put_back()
        self.ring = ring

    def coefficient(self, slot: int, index: Any) -> Any:
        array, where = self._locate(slot, index, self.read_entry)
        return array[where]

    def set_coefficient(self, slot: int, index: Any, value: Any) -> None:
        array, where = self._locate(slot, index, self.write_entry)
        array[where] = value if isinstance(value, int) else value[:, 0]

    def _locate(self, slot: int, index: Any, track: Callable[[int], None]) -> tuple[Poly, Any]:
        """Tracks an access to a coefficient, whose index may be a column, and says where it is."""
        first = slot * self.ring.n
        if isinstance(index, int):
            track(first + index)
        else:
            index = index[:, 0]
            for block in set((index // BLOCK).tolist()):
                track(first + block * BLOCK)
        if slot in self._polys:
            return self._polys[slot], (np.arange(self.lanes), index)
        block, offset = divmod(index, self._block)
        return self._blocks(slot, self.ring.n), (block, self.rows, offset)

    def largest_entry(self) -> int:
        self._put_back()
        return max((int(self.cache[block].max()) for block in self._cleared), default=0)

    def _on_rows(self, rows: Lanes, registers: dict[str, Any], message: Message) -> GroupCore:
        other = object.__new__(GroupCore)
        vars(other).update(vars(self), rows=rows, lanes=len(rows), registers=registers)
        other.message, other._polys, other._clobbers = message, {}, dict(self._clobbers)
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
