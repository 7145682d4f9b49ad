"""The debug instructions, which stand in for the host processor."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sapphire_sim.core import encodings
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.handlers import Handler
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.sha3 import Seeds
from sapphire_sim.core.state import Notice, in_all_lanes
from sapphire_sim.isa.architecture import SEED_BYTES
from sapphire_sim.runner.disks import full_name
from sapphire_sim.runner.events import Compared, Event, Printed
from sapphire_sim.runner.files import Files, LaneFiles

Draws = int | Poly  # This counts the `random` statements so far, in a column if lanes differ.


class Services:
    """The debug instructions of one iteration, or of a batch's lanes.

    The method for an instruction has its table row's name and operands.
    """

    def __init__(
        self,
        files: Files | LaneFiles,
        entropy: Callable[[str, int], Seeds],
        emit: Callable[[Event], None],
    ) -> None:
        self.matches = self.mismatches = 0
        self._files = files
        self._entropy = entropy
        self._emit = emit
        self.draws: Draws = 0

    def handlers(self, *, printing: bool, comparing: bool = True) -> dict[str, Handler]:
        handlers: dict[str, Handler] = {
            "load_seed": self.load_seed,
            "load_poly": self.load_poly,
            "save_seed": self.save_seed,
            "save_poly": self.save_poly,
            "random_seed": self.random_seed,
            "random_poly": self.random_poly,
        }
        if comparing:
            handlers["encode_compare"] = self.encode_compare
        if printing:
            handlers["print_register"] = self.print_register
            handlers["print_poly"] = self.print_poly
            handlers["encode_print"] = self.encode_print
        return handlers

    def _draw(self, purpose: str, size: int) -> Seeds:
        self.draws = 1 + (self.draws if isinstance(self.draws, int) else in_all_lanes(self.draws))
        return self._entropy(f"{purpose} {self.draws}", size)

    def _read_poly(self, core: Core, file: str) -> tuple[Poly, bool]:
        """Gives a file's polynomial, and whether it is below q. It warns if it is not."""
        n, q, _ = core.ring
        poly, largest = self._files.load_poly(file, n, q)
        if largest >= q:
            message = f"{full_name(file)} holds {largest}, which is not below q = {q}"
            core.notify(Notice("unreduced", core.position, message))
        return poly, largest < q

    def load_seed(self, core: Core, seed: str, file: str) -> None:
        core.registers[seed] = self._files.load_seed(file)

    def load_poly(self, core: Core, poly: int, file: str) -> None:
        core.poly(poly)[...], reduced = self._read_poly(core, file)
        if reduced:
            core.mark_reduced(poly)

    def save_seed(self, core: Core, seed: str, file: str) -> None:
        self._files.save(file, core.registers[seed])

    def save_poly(self, core: Core, poly: int, file: str) -> None:
        self._files.save(file, core.poly(poly))

    def random_seed(self, core: Core, seed: str) -> None:
        core.registers[seed] = self._draw(seed, SEED_BYTES)

    def random_poly(self, core: Core, poly: int, encoding: str, file: str) -> None:
        n, q, _ = core.ring
        drawn = self._draw("message", encodings.message_bytes(encoding, n))
        if isinstance(drawn, bytes):
            message = np.frombuffer(drawn, np.uint8)
        else:
            message = np.frombuffer(b"".join(drawn), np.uint8).reshape(len(drawn), -1)
        core.poly(poly)[...] = encodings.encode(message, encoding, n, q)
        self.save_poly(core, poly, file)

    def print_register(self, core: Core, register: str) -> None:
        self._emit(Printed(register, core.registers[register]))

    def print_poly(self, core: Core, poly: int) -> None:
        self._emit(Printed(f"poly[{poly}]", core.poly(poly).tolist()))

    def encode_print(self, core: Core, poly: int, encoding: str) -> None:
        message = encodings.decode(core.poly(poly), encoding, core.ring.q)
        self._emit(Printed("byte_array", message.tolist()))

    def encode_compare(self, core: Core, first: str, second: str, encoding: str) -> None:
        polys, q = (self._read_poly(core, first)[0], self._read_poly(core, second)[0]), core.ring.q
        match: Any
        if core.lanes:
            one, other = (encodings.decode(poly, encoding, q) for poly in polys)
            match = (one == other).all(axis=-1)  # The listener counts these, by lane.
        else:
            both = encodings.decode(np.array(polys), encoding, q)
            one, other = both[0], both[1]
            match = one.tobytes() == other.tobytes()
            self.matches += match
            self.mismatches += not match
        self._emit(Compared(match, polys, (one, other), encoding, q))
