"""The core of a batch: many runs in step, one in each lane."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.alu import LANE_ENTRY, Poly
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.state import Notice
from sapphire_sim.isa.architecture import BLOCK, SEED_BYTES, SEEDS, Ring

Lanes = NDArray[np.intp]

_USUAL_N = 256


class NotInBatchError(Exception):
    """An event that only a run alone simulates. The catcher must run each lane again alone."""


class LaneCore(Core):
    """`cache` has shape (pages, lanes, width), where a *page* is as wide as the largest n so far.

    So every polynomial is a view, whose rows lie close together. Kernels take twice as long over
    rows that lie a whole cache apart.
    """

    def __init__(
        self,
        chip: Chip,
        cdt: tuple[int, ...] | None,
        notify: Callable[[Notice], None],
        lanes: int,
        width: int = _USUAL_N,
    ) -> None:
        self.lanes, self.rows = lanes, np.arange(lanes)
        self._width = min(width, chip.cache_entries)
        # A page is cleared at first use, since most programs leave most of the cache alone.
        self._cleared: set[int] = set()
        super().__init__(chip, cdt, _no_junk, notify)
        self.registers |= dict.fromkeys(SEEDS, [bytes(SEED_BYTES)] * lanes)

    def _new_cache(self) -> Poly:
        return np.empty((self.chip.slots(self._width), self.lanes, self._width), LANE_ENTRY)

    def _view(self, first: int, count: int) -> Poly:
        """Gives entries that lie within one page."""
        page, start = divmod(first, self._width)
        if page not in self._cleared:
            self._cleared.add(page)
            self.cache[page].fill(0)
        return self.cache[page, :, start : start + count]

    def _views(self, first: int, count: int) -> Iterator[tuple[Poly, slice]]:
        """Gives any entries a page at a time, with the part of them that each view holds."""
        edges = range(-first % self._width or self._width, count, self._width)
        for start, stop in itertools.pairwise((0, *edges, count)):
            yield self._view(first + start, stop - start), slice(start, stop)

    def poly(self, slot: int) -> Poly:
        return self._view(slot * self.ring.n, self.ring.n)

    def entries(self, first: int, count: int) -> Poly:
        """Gives a copy of consecutive entries, with a row for each lane."""
        views = [view for view, _ in self._views(first, count)]
        return np.concatenate(views, axis=1, dtype=np.int64)

    def place(self, first: int, values: Poly) -> None:
        for view, part in self._views(first, values.shape[-1]):
            view[...] = values[..., part]

    def largest_entry(self) -> int:
        return max((int(self.cache[page].max()) for page in self._cleared), default=0)

    def configure(self, ring: Ring) -> None:
        self.ring = ring
        if ring.n > self._width:
            pages = {page * self._width: self.cache[page].copy() for page in self._cleared}
            self._width, self._cleared = ring.n, set()
            self.cache = self.cache.reshape(-1, self.lanes, ring.n)
            for first, values in pages.items():
                self.place(first, values)

    def coefficient(self, slot: int, index: Any) -> Any:
        poly, rows = self._holder(slot)
        return poly[rows, self._tracked(slot, index, self.read_entry)]

    def set_coefficient(self, slot: int, index: Any, value: Any) -> None:
        poly, rows = self._holder(slot)
        column = value if isinstance(value, int) else value[:, 0]
        poly[rows, self._tracked(slot, index, self.write_entry)] = column

    def _holder(self, slot: int) -> tuple[Poly, Lanes]:
        """Gives an array that holds a polynomial without copying it, and the lanes' rows there."""
        return self._view(slot * self.ring.n, self.ring.n), self.rows

    def _tracked(self, slot: int, index: Any, track: Callable[[int], None]) -> Any:
        """Tracks an access to a coefficient, whose index may be a column, and gives that index."""
        first = slot * self.ring.n
        if isinstance(index, int):
            track(first + index)
            return index
        for block in set((index[:, 0] // BLOCK).tolist()):
            track(first + block * BLOCK)
        return index[:, 0]


def _no_junk(label: str, size: int) -> bytes:
    raise NotInBatchError("junk is read")


def of_lanes(value: Any, lanes: Lanes) -> Any:
    """Selects lanes from a list or an array. Any other value is the same in every lane."""
    if isinstance(value, list):
        return [value[lane] for lane in lanes.tolist()]
    return value[lanes] if isinstance(value, np.ndarray) else value


def joined(values: Sequence[Any], sizes: Sequence[int], order: Lanes) -> Any:
    """Undoes `of_lanes`: it lays some groups' values end to end, and takes the lanes in order."""
    first = values[0]
    if isinstance(first, list):
        return of_lanes(list(itertools.chain.from_iterable(values)), order)
    if isinstance(first, int) and all(isinstance(each, int) and each == first for each in values):
        return first
    parts = [
        np.full((size, 1), value) if isinstance(value, int) else value
        for value, size in zip(values, sizes, strict=True)
    ]
    return np.concatenate(parts)[order]
