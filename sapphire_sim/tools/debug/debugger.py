"""`Debugger`: a run that stops where it is told to."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.asm.loader import CdtOption, DefinesOption, Source
from sapphire_sim.asm.program import Program
from sapphire_sim.chip.power import DEFAULT_VDD, price
from sapphire_sim.core import alu
from sapphire_sim.dataflow.slots import Slot, SlotTracker
from sapphire_sim.errors import Diagnostic, InputError, Location, RunError, did_you_mean, shown
from sapphire_sim.isa.architecture import DIMENSIONS, REGISTERS
from sapphire_sim.isa.spec import Place
from sapphire_sim.runner.api import runner_for
from sapphire_sim.runner.events import Compared, Event
from sapphire_sim.runner.observer import Observer
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import whole_number


class Stop(NamedTuple):
    reason: str  # step, breakpoint, watch, interrupt or end
    detail: str = ""  # the breakpoint or the place watched


class _PauseError(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class _Hooks(Observer):
    def __init__(self, reached: Callable[[int], None], ran: Callable[[int], None]) -> None:
        self._reached, self._ran = reached, ran

    def reached(self, position: int) -> None:
        self._reached(position)

    def finished(self, position: int, cycles: int) -> None:
        self._ran(position)


class Debugger:
    """It takes `run`'s options, and stands before the first statement. It saves no files.

    A fault is a `RunError`, after which the state can still be looked at.
    """

    def __init__(
        self,
        program: Program | Source,
        *,
        vdd: float = DEFAULT_VDD,
        fmhz: float | None = None,
        seed: int | None = None,
        iteration: int | None = None,
        defines: DefinesOption = None,
        cdt: CdtOption = None,
        polys: Mapping[int, Any] | None = None,
        registers: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        free_rw: bool = False,
        max_instructions: int = limits.DEFAULT_MAX_INSTRUCTIONS,
    ) -> None:
        self._runner, self._iteration = runner_for(
            program, vdd=vdd, fmhz=fmhz, seed=seed, iteration=iteration, defines=defines, cdt=cdt,
            polys=polys, registers=registers, inputs=inputs, write_files=False, free_rw=free_rw,
            max_instructions=max_instructions, emit=self._on_event,
        )  # fmt: skip
        assembled = self._runner.program
        self._contents, self._statements = assembled, assembled.statements
        self._preset_slots, self._first_ring = list(polys or ()), assembled.first_ring
        self._breakpoints: dict[str, set[int]] = {}
        self._watched: dict[str, tuple[Place, Any]] = {}
        self._listener: Callable[[Event], None] = lambda event: None
        self.restart()

    def restart(self) -> None:
        """Go back to the start, with the same seed, breakpoints and watches."""
        self._hooks = _Hooks(self._reached, self._ran)
        self._runner.warned.clear()
        self._execution, self._services = self._runner.start(self._iteration, self._hooks)
        self._core = self._execution.core
        self._tracker = SlotTracker(self._contents)
        for slot in self._preset_slots if self._first_ring else ():
            self._tracker.preset(int(slot), self._first_ring.n if self._first_ring else 0)
        self._watched = {name: (p, self._snapshot(p)) for name, (p, _) in self._watched.items()}
        self._instructions, self._interrupted, self._moved = 0, False, False
        self._pending: Stop | None = None
        self._fault: RunError | None = None
        self._steps_end: Callable[[int], bool] = lambda position: False

    # ---- Moving ----

    def step(self, count: int = 1) -> Stop:
        """Run so many statements, unless a breakpoint or a watch comes first."""
        left = iter(range(whole_number("count", count, 1) - 1, -1, -1))
        return self._go(lambda position: not next(left))

    def next(self) -> Stop:
        """Run to the next line at this depth of macros, or a shallower one."""
        if self.finished:
            return Stop("end")
        here = self._contents.locations[self._core.position]
        # At a macro's first statement, the line that is meant is its call.
        whole = next(
            (
                call
                for call in reversed(here.chain()[1:])
                if self._enters(self._core.position, call)
            ),
            None,
        )
        locations = self._contents.locations
        return self._go(lambda at: not any(each is whole for each in locations[at].chain()))

    def resume(self) -> Stop:
        """Run to a breakpoint, a change in something watched, or the end."""
        return self._go(lambda position: False)

    def break_at(self, where: int | str) -> str:
        """Stop before a line of the main file, a `FILE:LINE` or a label. Gives its name."""
        name, positions = self._find(str(where).strip())
        self._breakpoints[name] = positions
        return name

    def watch(self, what: int | str) -> str:
        """Stop after a slot or a register changes. Gives the watch's name."""
        place = self._place(what)
        name = place if isinstance(place, str) else f"poly {place}"
        self._watched[name] = place, self._snapshot(place)
        return name

    def delete(self, name: str | None = None) -> None:
        """Remove a breakpoint or a watch, or with no name all of them."""
        if name is not None and name not in self.stops:
            raise InputError(f"there is no breakpoint or watch {shown(name)}")
        for each in self.stops if name is None else (name,):
            self._breakpoints.pop(each, None)
            self._watched.pop(each, None)

    # ---- Looking ----

    @property
    def stops(self) -> tuple[str, ...]:
        return (*self._breakpoints, *self._watched)

    @property
    def finished(self) -> bool:
        return self._execution.finished

    @property
    def line(self) -> int | None:
        """Of the statement that runs next."""
        return None if self.finished else location_of(self).line

    @property
    def statement(self) -> str | None:
        position = self._core.position
        return None if self.finished else self._contents.spell(position)

    @property
    def seed(self) -> int:
        return self._runner.options.seed

    @property
    def instructions(self) -> int:
        return self._instructions

    @property
    def cycles(self) -> int:
        return sum(self._execution.log.values())

    @property
    def energy_nj(self) -> float:
        return price(self._core.chip, self._execution.log, self._runner.options.point).energy_nj

    @property
    def mismatches(self) -> int:
        return self._services.mismatches

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, self._runner.warned.values()))

    @property
    def registers(self) -> Mapping[str, Any]:
        self._core.reveal("tmp")
        return dict(self._core.registers)

    def poly(self, slot: int | str, *, centred: bool = False) -> NDArray[np.int64]:
        """By number, or by a name that the source defines. `centred` gives (−q/2, q/2]."""
        place, ring = self._place(slot), self._core.ring
        if not ring.n:
            raise InputError("no `config` has run yet, so there are no polynomials")
        if isinstance(place, str) or place >= self._core.slots:
            raise InputError(f"with n = {ring.n} the polynomials are 0 to {self._core.slots - 1}")
        self._core.reveal(place)
        values = self._core.poly(place).copy()
        return alu.centred(values, ring.q) if centred else values

    def slots(self) -> Mapping[int, str]:
        """The domain of each slot that has been written."""
        return {number: slot.domain for number, slot in slots_of(self).items()}

    def _place(self, what: object) -> Place:
        if isinstance(what, str) and what.lower() in REGISTERS:
            return what.lower()
        if isinstance(what, str):
            names = self._contents.constants
            if what not in names:
                nearest = did_you_mean(what, [*REGISTERS, *names])
                raise InputError(f"{shown(what)} is no register, slot or defined name{nearest}")
            what = names[what]
        ring = self._core.ring if self._core.ring.n else self._first_ring
        return whole_number(
            "a slot", what, 0, self._core.chip.slots(ring.n if ring else min(DIMENSIONS)) - 1
        )

    def _snapshot(self, place: Place) -> Any:
        if isinstance(place, str):
            self._core.reveal(place)
            return self._core.registers[place]
        ring = self._core.ring if self._core.ring.n else self._first_ring
        n = ring.n if ring else 0
        if n and (place + 1) * n <= self._core.chip.cache_entries:
            self._core.reveal_entries(place * n, n)
        return self._core.cache[place * n : place * n + n].tobytes()

    def _enters(self, position: int, call: Location) -> bool:
        before = self._contents.locations[position - 1].chain() if position else []
        return not any(each is call for each in before)

    def _find(self, where: str) -> tuple[str, set[int]]:
        locations, labels = self._contents.locations, self._contents.labels
        file, _, number = where.rpartition(":")
        if not (number.isascii() and number.isdigit() and len(number) < 10):
            if positions := {at for at, label in labels.items() if label == where}:
                return where, positions
            nearest = did_you_mean(where, labels.values())
            raise InputError(f"{shown(where)} is no line, FILE:LINE or label{nearest}")
        places = [(at, each) for at, location in enumerate(locations) for each in location.chain()]
        main = next(iter(self._contents.sources), locations[-1].chain()[-1].file)
        files = {each.file for _, each in places}
        named = [f for f in sorted(files) if (file or main) in (f, os.path.basename(f))]
        if not named:
            raise InputError(
                f"{shown(file or main)} has no code: the files are {', '.join(sorted(files))}"
            )
        # As in gdb, a line without code stands for the next that has some.
        lines = [
            each.line for _, each in places if each.file == named[0] and each.line >= int(number)
        ]
        if not lines:
            raise InputError(f"{named[0]} has no code from line {number} on")
        found = named[0], min(lines)
        positions = {at for at, each in places if each[:2] == found and self._enters(at, each)}
        return f"{found[0]}:{found[1]}", positions

    def _on_event(self, event: Event) -> None:
        if isinstance(event, (Diagnostic, Compared)):
            self._listener(event)

    def _go(self, steps_end: Callable[[int], bool]) -> Stop:
        if self._fault:
            raise self._fault
        if self.finished:
            return Stop("end")
        self._steps_end, self._moved, self._pending, self._interrupted = (
            steps_end,
            False,
            None,
            False,
        )
        # Each go has the whole limit, so that a long run can be taken further by asking again.
        self._execution.instructions = 0
        try:
            self._runner.finish(self._execution, self._hooks)
        except _PauseError as pause:
            return pause.stop
        except RunError as error:
            if self._execution.instructions < self._runner.options.max_instructions:
                self._fault = error
            raise
        return Stop("end")

    def _breakpoint_at(self, position: int) -> Stop | None:
        hits = [name for name, positions in self._breakpoints.items() if position in positions]
        return Stop("breakpoint", hits[0]) if hits else None

    def _reached(self, position: int) -> None:
        if self._moved:
            stop = self._pending or self._breakpoint_at(position)
            stop = stop or (Stop("interrupt") if self._interrupted else None)
            if stop or self._steps_end(position):
                raise _PauseError(stop or Stop("step"))
        self._moved = True

    def _ran(self, position: int) -> None:
        self._instructions += not self._statements[position].instruction.spec.is_debug
        self._tracker.ran(position, self._core.ring)
        for name, (place, before) in self._watched.items():
            if (now := self._snapshot(place)) != before:
                self._watched[name] = place, now
                self._pending = self._pending or Stop("watch", name)


# For the command line: functions, so that they are no part of `Debugger`'s public face.


def location_of(debugger: Debugger) -> Location:
    locations = debugger._contents.locations
    return locations[min(debugger._core.position, len(locations) - 1)]


def slots_of(debugger: Debugger) -> dict[int, Slot]:
    ring = debugger._core.ring
    slots = {i: debugger._tracker.slot(i, ring.n) for i in range(debugger._core.slots)}
    return {number: slot for number, slot in slots.items() if slot}


def run_again(debugger: Debugger) -> Stop:
    """Unlike `resume`, this heeds a breakpoint on the statement that it starts from."""
    debugger.restart()
    return debugger._breakpoint_at(0) or debugger.resume()


def interrupt(debugger: Debugger) -> None:
    """Safe in a signal handler: the run stops before its next statement."""
    debugger._interrupted = True


def listen(debugger: Debugger, listener: Callable[[Event], None]) -> None:
    debugger._listener = listener
