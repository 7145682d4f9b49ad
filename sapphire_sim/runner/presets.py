"""Polynomials and registers that are in place before a run, at no cost."""

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

from sapphire_sim.core.hazards import Core
from sapphire_sim.core.lanes import Lanes
from sapphire_sim.core.state import Notice
from sapphire_sim.errors import InputError
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.runner.per_iteration import PerIteration, for_iteration, rows_of
from sapphire_sim.runner.registers import register_value
from sapphire_sim.storage.values import as_polynomial, as_rows


class Presets(NamedTuple):
    ring: Ring | None  # of the program's first `config`
    polys: Mapping[int, Any]
    registers: Mapping[str, Any]
    declared_rings: Mapping[int, Ring] = {}  # These slots are counted under another n.

    def place(self, core: Core, iteration: int) -> None:
        for name, value in self.registers.items():
            core.registers[name] = register_value(name, for_iteration(value, iteration))
        for slot, value in self.polys.items():
            n, q = self._checked_ring(core, slot)
            given = for_iteration(value, iteration)
            self._write(core, slot, *as_polynomial(given, f"polys[{slot}]", n, q))
        core.mark_all_unchecked()

    def place_in_lanes(self, core: Core, iterations: Lanes) -> None:
        for name, value in self.registers.items():
            each = [register_value(name, for_iteration(value, i)) for i in iterations.tolist()]
            core.registers[name] = each if isinstance(each[0], bytes) else each[0]
        for slot, value in self.polys.items():
            n, q = self._checked_ring(core, slot)
            if isinstance(value, PerIteration):
                self._write(core, slot, *as_rows(rows_of(value, iterations), n, q))
            else:
                self._write(core, slot, *as_polynomial(value, f"polys[{slot}]", n, q))
        core.mark_all_unchecked()

    def _checked_ring(self, core: Core, slot: Any) -> tuple[int, int]:
        ring = self.declared_rings.get(slot, self.ring)
        if ring is None:
            raise InputError("the program has no `config`, so it has no polynomials")
        slots = core.chip.slots(ring.n)
        if not isinstance(slot, numbers.Integral) or not 0 <= int(slot) < slots:
            raise InputError(f"with n = {ring.n} the keys of `polys` are 0 to {slots - 1}")
        return ring.n, ring.q

    def _write(self, core: Core, slot: int, coefficients: Any, largest: int) -> None:
        n, q = self._checked_ring(core, slot)
        core.place(int(slot) * n, coefficients)
        if largest >= q:
            message = f"polys[{slot}] holds {largest}, which is not below q = {q}"
            core.notify(Notice(f"polys[{slot}]", 0, message))
