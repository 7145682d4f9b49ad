"""Runs iterations of one program, with one set of options."""

import weakref
from collections.abc import Callable
from typing import NamedTuple

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.on_chip import check_table
from sapphire_sim.chip.power import OperatingPoint, price
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.interpreter import Executable, Execution
from sapphire_sim.core.sha3 import Message
from sapphire_sim.core.state import Notice
from sapphire_sim.errors import Diagnostic, InputError, Location, RunError
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.runner.entropy import entropy_for
from sapphire_sim.runner.events import Event, Progressed, Traced, ignore
from sapphire_sim.runner.files import Files
from sapphire_sim.runner.observer import Observer, Observers
from sapphire_sim.runner.presets import Presets
from sapphire_sim.runner.result import FinalState, Result
from sapphire_sim.runner.services import Services
from sapphire_sim.support import limits

_SLICE = 2000  # instructions between two reports of progress

_executables: weakref.WeakKeyDictionary[ObjectCode, Executable] = weakref.WeakKeyDictionary()


def executable_for(program: ObjectCode) -> Executable:
    """Decodes a program once for all runs. Only now is a missing CDT a fault: `asm` needs none."""
    if (executable := _executables.get(program)) is None:
        executable = Executable(program.chip, program.statements, program.cdt)
        check_table(program)
        _executables[program] = executable
    return executable


class Options(NamedTuple):
    point: OperatingPoint
    seed: int
    free_rw: bool = False
    verbose: bool = False
    max_instructions: int = limits.DEFAULT_MAX_INSTRUCTIONS
    comparing: bool = True  # If this is false, `encode_compare` is passed over.


class _VerboseObserver(Observer):
    """Emits each statement as it is reached, for --verbose."""

    def __init__(self, program: ObjectCode, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._events = [
            Traced(position, program.label_names.get(position), program.spell(position))
            for position in range(len(program.statements))
        ]

    def reached(self, position: int) -> None:
        self._emit(self._events[position])


class Runner:
    """Runs a program. `emit` hears of a warning once for a line, however many runs meet it."""

    def __init__(
        self,
        program: ObjectCode,
        options: Options,
        files: Files,
        emit: Callable[[Event], None] = ignore,
        presets: Presets | None = None,
        cautions: tuple[str, ...] = (),
    ) -> None:
        self._executable = executable_for(program)
        self._locations = program.locations
        self.options = options
        self._files = files
        self._emit = emit
        self._presets = presets
        self.program, self._cautions = program, cautions
        self.warned: dict[tuple[str, Location], Diagnostic] = {}
        self._verbose = _VerboseObserver(program, emit) if options.verbose else None

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings so far: of the caller's arguments, of assembling, and of running."""
        return (*self._cautions, *map(str, (*self.program.warnings, *self.warned.values())))

    def reset(self) -> None:
        """Forgets the warnings that were given, and the files that were read from the disk."""
        self.warned.clear()
        self._files.read_afresh()

    def has_warned(self, notice: Notice) -> bool:
        return (notice.kind, self._locations[notice.position]) in self.warned

    def _warn(self, notice: Notice) -> None:
        if self.has_warned(notice):
            return
        location, message = self._locations[notice.position], notice.message
        if notice.cause is not None:
            message = message.replace("{cause}", place_with_call(self._locations[notice.cause]))
        warning = self.warned[notice.kind, location] = Diagnostic("warning", message, location)
        self._emit(warning)

    def start(self, iteration: int, observer: Observer | None = None) -> tuple[Execution, Services]:
        options = self.options
        entropy = entropy_for(options.seed, iteration)
        self._files.start_iteration(iteration)
        core = Core(self.program.chip, self.program.cdt, entropy, self._warn)
        if self._presets:
            self._presets.place(core, iteration)
        services = Services(self._files, entropy, self._emit)
        if self._verbose:
            observer = Observers(observer, self._verbose)
        if observer:
            observer.loaded(self.program)
            observer.started(core, iteration)
        execution = Execution(
            self._executable,
            core,
            services.handlers(printing=options.verbose, comparing=options.comparing),
            free_transfers=options.free_rw,
            on_statement=observer.on_statement if observer else None,
            on_cycles=observer.on_cycles if observer else None,
        )
        return execution, services

    def execute(
        self, iteration: int, observer: Observer | None = None
    ) -> tuple[Execution, Services]:
        execution, services = self.start(iteration, observer)
        self.finish(execution, observer)
        if self._files.write and (replaced := self._files.replaced()):
            message = (
                f"another process has changed {replaced[0]} since this run saved it. The results "
                "here hold, but the files may be of two runs: give each run its own folder"
            )
            self._warn(Notice("replaced", len(self._locations) - 1, message))
        return execution, services

    def run(self, iteration: int = 0, *, observer: Observer | None = None) -> Result:
        execution, services = self.execute(iteration, observer)
        core, options = execution.core, self.options
        # A result keeps the core, but not its runner, nor anything that cannot be pickled.
        core.notify, core.message = ignore, Message()
        cycles, time_us, power_uw, energy_nj = price(core.chip, execution.log, options.point)
        return Result(
            instructions=execution.instructions,
            cycles=cycles,
            time_us=time_us,
            power_uw=power_uw,
            energy_nj=energy_nj,
            point=options.point,
            seed=options.seed,
            matches=services.matches,
            mismatches=services.mismatches,
            warnings=self.warnings,
            _detail=FinalState(core, execution.log, self._files.saved),
        )

    def finish(self, execution: Execution, observer: Observer | None = None) -> None:
        most = self.options.max_instructions
        try:
            while execution.instructions < most:
                execution.advance(min(_SLICE, most - execution.instructions))
                if observer:
                    observer.flush()
                if execution.finished:
                    return
                self._emit(Progressed(execution.instructions))
            message = (
                f"still running after {most:,} instructions: "
                "mend the endless loop, or raise --max-instructions"
            )
        except RuleError as error:
            # A rule is checked before its statement is reached, so the one before is whole.
            if observer:
                observer.flush()
            message = str(error)
        except InputError as error:
            message = error.message
        raise RunError(message, self._locations[execution.core.position])


def place_with_call(location: Location) -> str:
    """Gives a line's place as text, with the outermost call if the line is in a macro."""
    outermost = location.chain()[-1]
    place = str(location._replace(column=0))
    return place if outermost is location else f"{place} (from {outermost._replace(column=0)})"
