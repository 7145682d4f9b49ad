"""What the core holds, for one run or for the *lanes* of a batch.

In a batch a polynomial has a row for each lane, a seed register is a list, and any other register
is a column wherever its lanes may differ.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.sha3 import Message, Seeds
from sapphire_sim.isa.architecture import SEED_BYTES, Ring

NO_RING = Ring(0, 0)  # This is the ring before the first `config`.
EARLIER_PROGRAM = -1  # This replaces a position once a host has loaded another program.
_ZERO_REGISTERS = {
    **dict.fromkeys(("r0", "r1"), bytes(SEED_BYTES)),
    **dict.fromkeys(("reg", "tmp", "c0", "c1", "flag"), 0),
}


class Notice(NamedTuple):
    """Something that a program may do, but probably did not mean to."""

    kind: str  # A line is warned of each kind once.
    position: int
    message: str  # "{cause}" in it stands for the place of the statement at `cause`.
    cause: int | None = None


class DivergenceError(Exception):
    """A statement that the lanes of a batch cannot run together. It has not yet run."""

    def __init__(self, ways: NDArray[Any]) -> None:
        self._ways = ways.ravel()

    def parts(self) -> list[NDArray[np.intp]]:
        """Gives the sets of lanes that can."""
        return [(self._ways == way).nonzero()[0] for way in set(self._ways.tolist())]


def in_all_lanes(column: NDArray[Any]) -> Any:
    """Gives the one value of a column that a statement needs to be the same in every lane."""
    if np.count_nonzero(column != column.item(0)):
        raise DivergenceError(column)
    return column.item(0)


class State:
    """The core's cache, registers and configuration. Cache and registers start at zero."""

    lanes = 0  # A run alone has none.

    def __init__(
        self, chip: Chip, cdt: tuple[int, ...] | None, notify: Callable[[Notice], None]
    ) -> None:
        self.chip = chip
        self.registers: dict[str, Any] = dict(_ZERO_REGISTERS)
        self.cache = self._slots = self._new_cache()
        self.ring = NO_RING
        self.gated: frozenset[str] = frozenset()
        self.message = Message()
        self.cdt = cdt
        self.position = 0  # of the statement that is running, or is next
        self.notify = notify

    def _new_cache(self) -> Poly:
        return np.zeros(self.chip.cache_entries, dtype=np.int64)

    @property
    def slots(self) -> int:
        """The number of polynomials under the `config` in force, or 0 before the first."""
        return self.chip.slots(self.ring.n) if self.ring.n else 0

    def poly(self, slot: int) -> Poly:
        """Gives a slot as a view of the cache, so that writing to it writes the polynomial."""
        return self._slots[slot]  # type: ignore[no-any-return]

    def place(self, first: int, values: Poly) -> None:
        """Fills consecutive entries, and keeps no record of it."""
        self.cache[first : first + len(values)] = values

    def largest_entry(self) -> int:
        return int(self.cache.max())

    def configure(self, ring: Ring) -> None:
        self.ring = ring
        self._slots = self.cache.reshape(-1, ring.n)

    def as_seeds(self, each: list[bytes]) -> Seeds:
        return each if self.lanes else each[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restores the view of the slots, which pickling turns into a copy."""
        self.__dict__.update(state)
        if self.ring.n:
            self.configure(self.ring)

    def warn_unreduced(self, what: str, value: int) -> None:
        message = (
            f"{what} holds {value}, which is not below q = {self.ring.q}. The chip defines no "
            "result for that; the true residue is used"
        )
        self.notify(Notice("unreduced", self.position, message))
