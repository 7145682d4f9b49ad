"""`Debugger`: a run that stops where it is told to."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.asm.loader import CdtOption, DefinesOption
from sapphire_sim.chip.power import DEFAULT_VDD
from sapphire_sim.chip.reading import ChipOption
from sapphire_sim.errors import InputError, shown
from sapphire_sim.isa.traits import Flow
from sapphire_sim.runner.events import ignore
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import instruction_limit, whole_number
from sapphire_sim.targets.base import Target
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.targets.resolve import TargetOption, from_python
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.debug import expressions
from sapphire_sim.tools.debug.breakpoints import Breakpoint, ConditionError, enters, find_breakpoint
from sapphire_sim.tools.debug.places import Places, Subject
from sapphire_sim.tools.debug.runs import ProgramRun, Run
from sapphire_sim.tools.debug.step_run import StepRun

Goal = Callable[[int], bool]  # It says whether a move is over, before the statement at a position.


class Stop(NamedTuple):
    reason: str  # It is "step", "breakpoint", "watch", "interrupt" or "end".
    detail: str = ""  # This names the breakpoint, or the place that is watched.


def _never(position: int) -> bool:
    return False


def _copied(given: Any) -> Any:
    """Copies a dictionary's values, since they are read later, and again at each restart."""
    if not isinstance(given, Mapping):
        return given
    return {
        key: bytes(value) if isinstance(value, memoryview) else copy.deepcopy(value)
        for key, value in given.items()
    }


class _Move:
    """Listens to the run for one command, and keeps the reason to stop."""

    def __init__(self, debugger: Debugger, goal: Goal) -> None:
        self._debugger, self._goal = debugger, goal
        self._watch: Stop | None = None
        self.stop = Stop("end")
        self.refusal: ConditionError | None = None

    def pauses_at(self, position: int) -> bool:
        debugger = self._debugger
        try:
            stop = self._watch or debugger._breakpoint_at(position)
            stop = stop or (Stop("interrupt") if debugger._interrupted else None)
            stop = stop or (Stop("step") if self._goal(position) else None)
        except ConditionError as error:
            self.refusal, stop = error, Stop("breakpoint")
        self.stop = stop or self.stop
        return stop is not None

    def changed(self) -> None:
        for name in self._debugger._changed_watches():
            self._watch = self._watch or Stop("watch", name)


class Debugger:
    """A run, paused before its first statement. It takes `run`'s options, and saves no files.

    With `step`, the program is a scheme, and the run is all the launches of that step.
    A fault is a `RunError`, after which the state can still be looked at.
    """

    def __init__(
        self,
        program: TargetOption,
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
        step: str | None = None,
        sampling: str | None = None,
        chip: ChipOption = None,
    ) -> None:
        most = instruction_limit(max_instructions)
        settings: dict[str, Any] = {"vdd": vdd, "fmhz": fmhz, "seed": seed, "defines": defines}
        # The target refuses an option that is not for its kind, so a default counts as none.
        settings |= {"cdt": cdt, "free_rw": free_rw or None, "step": step, "sampling": sampling}
        settings["max_instructions"] = None if most == limits.DEFAULT_MAX_INSTRUCTIONS else most
        (target,) = from_python([program], settings | {"chip": chip})
        self._attach(target, iteration, ignore, *map(_copied, (polys, registers, inputs)))

    def _attach(
        self, target: Target, iteration: int | None, on_event: Callable[[Any], None], *data: Any
    ) -> None:
        self._run: Run
        if isinstance(target, ProgramTarget):
            self._run = ProgramRun(target, iteration, on_event, *data)
        elif not isinstance(target, SchemeTarget):
            raise InputError(
                f"{target.name} is firmware for the RISC-V host: step through it with "
                f"`sapphire-sim firmware {target.name} --gdb`"
            )
        elif any(each is not None for each in data):
            raise InputError("`polys`, `registers` and `inputs` are only for a program: use `set`")
        else:
            self._run = StepRun(target, iteration, on_event)
        self._places = Places(self._run)
        self._breakpoints: dict[str, Breakpoint] = {}
        self._watched: dict[str, tuple[Subject, Any]] = {}
        self.restart()

    def restart(self) -> None:
        """Goes back to the start, with the same seed, breakpoints and watches.

        A program's files are read again, so that an input can be mended between two tries.
        """
        self._run.restart()
        self._changed_watches()
        self._interrupted = False

    # ---- Moving ----

    def step(self, count: int = 1) -> Stop:
        """Runs so many statements, unless a breakpoint or a watch comes first."""
        left = iter(range(whole_number("count", count, 1) - 1, -1, -1))
        return self._go(lambda position: not next(left))

    def next(self) -> Stop:
        """Runs to the next line at this depth of macros, or at a shallower one."""
        return self._go(self._leaves_the_line())

    def until(self, where: int | str | None = None) -> Stop:
        """Runs to a place that `break_at` takes, or without one to a later line, past any loop."""
        run = self._run
        if where is not None:
            goal = find_breakpoint(run, str(where))
            return self._go(lambda at: goal.is_hit(run, at))
        leaves, here = self._leaves_the_line(), (run.launches, run.position or 0)
        return self._go(lambda at: (run.launches, at) > here and leaves(at))

    def resume(self) -> Stop:
        """Runs to a breakpoint, a change in something watched, or the end."""
        return self._go(_never)

    def break_at(self, where: int | str) -> str:
        """Sets a breakpoint at a line, a `FILE:LINE`, a label or a routine, and gives its name.

        A condition may follow, as in "12 if c0 == 2".
        """
        found = find_breakpoint(self._run, str(where))
        self._breakpoints[found.name] = found
        return found.name

    def watch(self, what: int | str) -> str:
        """Sets a watch that stops after a slot or a register changes, and gives its name."""
        place, n = self._places.subject(what)
        name = place if isinstance(place, str) else f"poly {place}"
        name += f" of n = {n}" if n else ""
        # A later routine may count its slots under another n, which changes no entry.
        subject = Subject(place, n or (self._places.n if self._run.routine else None))
        self._watched[name] = subject, self._places.snapshot(subject)
        return name

    def delete(self, name: str | None = None) -> None:
        """Removes a breakpoint or a watch, or with no name all of them."""
        if name is not None and name not in self.stops:
            raise InputError(f"there is no breakpoint or watch {shown(name)}")
        for each in self.stops if name is None else (name,):
            self._breakpoints.pop(each, None)
            self._watched.pop(each, None)

    def set(self, what: int | str, value: Any, *, index: int | None = None) -> None:
        """Sets a register, a slot's polynomial, or with `index` one coefficient, at no cost."""
        self._places.write(self._places.subject(what), value, index)
        self._changed_watches()

    # ---- Looking ----

    @property
    def stops(self) -> tuple[str, ...]:
        return (*self._breakpoints, *self._watched)

    @property
    def finished(self) -> bool:
        return self._run.finished

    @property
    def line(self) -> int | None:
        """The line of the statement that runs next, or of a scheme's exception."""
        location = self._run.location
        return None if self.finished or not location else location.line

    @property
    def statement(self) -> str | None:
        program, position = self._run.program, self._run.position
        return program.spell(position) if program and position is not None else None

    @property
    def routine(self) -> str | None:
        """The name of the routine that a scheme has loaded last."""
        return self._run.routine.name if self._run.routine else None

    @property
    def seed(self) -> int:
        return self._run.seed

    @property
    def instructions(self) -> int:
        return self._run.instructions

    @property
    def cycles(self) -> int:
        return self._run.cost[0]

    @property
    def energy_nj(self) -> float:
        return self._run.cost[1]

    @property
    def mismatches(self) -> int:
        return self._run.mismatches

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._run.warnings

    @property
    def registers(self) -> Mapping[str, Any]:
        return {name: self._places.register(name) for name in self._run.core.registers}

    def poly(self, slot: int | str, *, centred: bool = False) -> NDArray[np.int64]:
        """Copies a slot, given by number or by a defined name. `centred` gives (−q/2, q/2]."""
        return self._places.poly(self._places.subject(slot), centred=centred)

    def slots(self) -> Mapping[int, str]:
        """Gives the domain of each slot that has been written."""
        return {number: slot.domain for number, slot in self._places.written_slots().items()}

    def _leaves_the_line(self) -> Goal:
        run, program, position = self._run, self._run.program, self._run.position
        if program is None or position is None:
            return _never
        # At a macro's first statement, the line that is meant is its call.
        calls = reversed(program.locations[position].chain()[1:])
        whole = next((call for call in calls if enters(program, position, call)), None)
        return lambda at: (
            run.is_launching or not any(each is whole for each in program.locations[at].chain())
        )

    def _go(self, goal: Goal) -> Stop:
        if self._run.fault:
            raise self._run.fault
        if self.finished:
            return Stop("end")
        move, self._interrupted = _Move(self, goal), False
        self._run.advance(move)
        if move.refusal:
            raise move.refusal
        return move.stop

    def _breakpoint_at(self, position: int) -> Stop | None:
        for name, each in self._breakpoints.items():
            if each.is_hit(self._run, position):
                return Stop("breakpoint", name)
        return None

    def _changed_watches(self) -> list[str]:
        changed = []
        for name, (subject, before) in self._watched.items():
            if (now := self._places.snapshot(subject)) != before:
                self._watched[name] = subject, now
                changed.append(name)
        return changed


class TerminalDebugger(Debugger):
    """The debugger of the command line, which shows more than Python callers are promised."""

    def __init__(
        self, target: Target, iteration: int | None, on_event: Callable[[Any], None]
    ) -> None:
        self._attach(target, iteration, on_event)
        self.run, self.places = self._run, self._places

    def run_again(self) -> Stop:
        """Restarts and runs. Unlike `resume`, it heeds a breakpoint on the first statement."""
        self.restart()
        position = self._run.position
        return (None if position is None else self._breakpoint_at(position)) or self.resume()

    def finish(self) -> Stop:
        """Runs to the next `end`, where a routine's results are whole."""
        run = self._run

        def is_end(at: int) -> bool:
            assert run.program is not None
            return run.program.statements[at].instruction.spec.flow is Flow.STOP

        return self._go(is_end)

    def evaluate(self, text: str) -> int:
        return expressions.evaluate(expressions.parse(text, self._run), self._run)

    def interrupt(self) -> bool:
        """Asks the run to stop before its next statement, and says whether that is new.

        This is safe in a signal handler.
        """
        was_asked, self._interrupted = self._interrupted, True
        return not was_asked
