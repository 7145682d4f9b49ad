"""The registers and slots of a paused run, found by name or number, to read and to write."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.core import alu
from sapphire_sim.dataflow.slots import Slot
from sapphire_sim.errors import InputError, did_you_mean, shown
from sapphire_sim.isa.architecture import DIMENSIONS, ENTRY_MASK, REGISTERS
from sapphire_sim.isa.spec import Place
from sapphire_sim.runner.registers import register_value
from sapphire_sim.storage.values import as_polynomial
from sapphire_sim.support.arguments import whole_number
from sapphire_sim.tools.debug.runs import Run

_OFFSET = re.compile(r"(\w+)\s*\+\s*([0-9]{1,9})")
_SLOT_OPERAND = re.compile(r"\bpoly\w*\s*=\s*`?(\w+)\s*[,)]", re.I)


class Subject(NamedTuple):
    """A register or a slot to look at."""

    place: Place
    n: int | None = None  # A name that is declared with an n keeps it under any `config`.


class Places:
    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def n(self) -> int:
        """The n in force, or before the first `config` the one that it will set."""
        return self._run.ring.n or self._run.first_ring.n

    def subject(self, what: object, offset: int = 0) -> Subject:
        """Finds a register, or a slot by its number, a defined name, or a name plus a number."""
        if isinstance(what, str) and what.lower() in REGISTERS:
            return Subject(what.lower())
        declared = None
        if isinstance(what, str):
            if match := _OFFSET.fullmatch(what):
                what, offset = match[1], int(match[2])
            slot, declared = self.defined(what)
            what, declared = slot + offset, declared if declared != self.n else None
        slots = self._run.core.chip.slots(declared or self.n or min(DIMENSIONS))
        return Subject(whole_number("a slot", what, 0, slots - 1), declared)

    def defined(self, name: str) -> tuple[int, int | None]:
        """Gives a name's value and its declared n, in this routine or else in the step's others."""
        own = self._run.program
        if own and name in own.constants:
            return own.constants[name], own.declared_sizes.get(name)
        programs = self._run.outline.programs
        meanings = {
            (each.constants[name], each.declared_sizes.get(name) or _first_n(each))
            for each in programs
            if name in each.constants
        }
        if len(meanings) > 1:
            raise InputError(f"this routine does not define {name}, and the others disagree on it")
        if not meanings:
            known = [*REGISTERS, *(name for each in programs for name in each.constants)]
            nearest = did_you_mean(name, known)
            raise InputError(f"{shown(name)} is no register, slot or defined name{nearest}")
        return meanings.pop()

    def register(self, name: str) -> Any:
        self._run.core.reveal(name)
        return self._run.core.registers[name]

    def poly(self, subject: Subject, *, centred: bool = False) -> NDArray[np.int64]:
        values = self._entries(*self._slot(subject)).copy()
        return alu.centred(values, self._run.ring.q) if centred else values

    def snapshot(self, subject: Subject) -> Any:
        place, n = subject
        if isinstance(place, str):
            return self.register(place)
        return self._entries(place, n or self.n).tobytes()

    def write(self, subject: Subject, value: object, index: int | None) -> None:
        """Sets a register, a polynomial or one coefficient. A negative one is taken modulo q."""
        core, tracker = self._run.core, self._run.tracker
        if isinstance(subject.place, str):
            if index is not None:
                raise InputError("a register is set whole")
            core.write_register(subject.place, register_value(subject.place, value))
            return
        (slot, n), q = self._slot(subject), self._run.ring.q
        if index is None:
            self._store(slot * n, as_polynomial(value, "the polynomial", n, q)[0])
            tracker.written(slot, n)
            return
        index = whole_number("an index", index, 0, n - 1)
        number = whole_number("a coefficient", value, -ENTRY_MASK, ENTRY_MASK)
        self._store(slot * n + index, np.array([number % q if number < 0 else number]))
        tracker.preset(slot, n)

    def _store(self, first: int, values: NDArray[np.int64]) -> None:
        core = self._run.core
        if (largest := int(values.max())) >> (bits := core.chip.design.entry_bits):
            raise InputError(f"{largest} does not fit, since the chip has entry_bits = {bits}")
        core.write_entries(first, values)

    def written_slots(self) -> dict[int, Slot]:
        n = self._run.ring.n
        slots = range(self._run.core.chip.slots(n) if n else 0)
        return {at: slot for at in slots if (slot := self._run.tracker.slot(at, n))}

    def slot_names(self) -> dict[int, str]:
        """Gives the names that the program's declarations and operands have for its slots."""
        if not (program := self._run.program):
            return {}
        words = [port.name for port in program.ports]
        words += [word for each in program.locations for word in _SLOT_OPERAND.findall(each.text)]
        names: dict[int, str] = {}
        for word in filter(program.constants.__contains__, dict.fromkeys(words)):
            slot, n = program.constants[word], program.declared_sizes.get(word, self.n)
            names.setdefault(slot * n // self.n, word)
        return names

    def _slot(self, subject: Subject) -> tuple[int, int]:
        if not (n := self._run.ring.n):
            raise InputError("no `config` has run yet, so there are no polynomials")
        if isinstance(subject.place, str):
            last = self._run.core.chip.slots(n) - 1
            raise InputError(f"with n = {n} the polynomials are 0 to {last}")
        return subject.place, subject.n or n

    def _entries(self, slot: int, n: int) -> NDArray[np.int64]:
        core = self._run.core
        if n and (slot + 1) * n <= core.chip.cache_entries:
            core.reveal_entries(slot * n, n)
        return core.cache[slot * n : slot * n + n]


def _first_n(program: ObjectCode) -> int | None:
    return program.first_ring.n if program.first_ring else None
