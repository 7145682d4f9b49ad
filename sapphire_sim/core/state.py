"""What the core holds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.core.sha3 import Message
from sapphire_sim.isa.chip import CACHE_ENTRIES, SEED_BYTES, Ring

NO_RING = Ring(0, 0)  # before the first `config`
EARLIER_PROGRAM = -1  # in place of a position, once a host has loaded another program
_ZERO_REGISTERS = {
    **dict.fromkeys(("r0", "r1"), bytes(SEED_BYTES)),
    **dict.fromkeys(("reg", "tmp", "c0", "c1", "flag"), 0),
}


class Notice(NamedTuple):
    """Something that a program may do, but probably did not mean to."""

    kind: str  # a line is told of each kind once
    position: int
    message: str  # "{cause}" in it stands for the place of the statement at `cause`
    cause: int | None = None


class State:
    """All of it is zero at the start."""

    def __init__(self, cdt: tuple[int, ...] | None, notify: Callable[[Notice], None]) -> None:
        self.cache: Poly = np.zeros(CACHE_ENTRIES, dtype=np.int64)
        self.registers: dict[str, Any] = dict(_ZERO_REGISTERS)
        self.ring = NO_RING
        self.gated: frozenset[str] = frozenset()
        self.message = Message()
        self.cdt = cdt
        self.position = 0  # of the statement that is running, or is next
        self.notify = notify

    def poly(self, slot: int) -> Poly:
        """A view of the cache: writing to it writes the polynomial."""
        n = self.ring.n
        return self.cache[slot * n : slot * n + n]

    def warn_unreduced(self, what: str, value: int) -> None:
        message = (
            f"{what} holds {value}, which is not below q = {self.ring.q}. The chip defines no "
            "result for that; the true residue is used"
        )
        self.notify(Notice("unreduced", self.position, message))
