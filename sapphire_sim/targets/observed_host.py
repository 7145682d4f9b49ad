"""A round trip in which an observer also hears what the Python host loads, writes and reads."""

import functools
import inspect
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from sapphire_sim.asm.loader import CdtOption, DefinesOption, Source, definitions
from sapphire_sim.asm.program import Program
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.hazards import Core
from sapphire_sim.errors import Location, RunError
from sapphire_sim.isa.architecture import SEED_BYTES
from sapphire_sim.isa.spec import Place
from sapphire_sim.protocols.base import Outcome
from sapphire_sim.protocols.user_code import place
from sapphire_sim.protocols.user_scheme import UserScheme
from sapphire_sim.runner.entropy import RandomBytes, RandomStream
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.address_map import WORD_BYTES
from sapphire_sim.soc.host.driver import MeteredHost, Slot
from sapphire_sim.soc.host.loadable import Loadable, Routine, assembled
from sapphire_sim.targets.routine_names import NamedRoutine, RoutineNames
from sapphire_sim.targets.scheme import SchemeTarget

Site = tuple[Location, ...]  # These are a user's lines of Python that are at work, innermost first.

MOST_LAUNCHES = 20_000  # A tool that only looks for routines stops a user's step after these.

_place = functools.lru_cache(maxsize=1024)(place)


class HostObserver(Observer):
    """Also hears from an `ObservedHost`. A slot is counted under the n that comes with it."""

    def host_loaded(self, routine: NamedRoutine) -> None:
        """Hears of a routine that is loaded, and may never be launched."""

    def host_wrote(self, place: Place, n: int, site: Site) -> None: ...

    def host_read(self, place: Place, n: int, site: Site) -> None: ...

    def launching(self, routine: NamedRoutine, site: Site) -> None:
        """Hears of a launch before `loaded` and `started` do."""

    def warned(self, warning: str) -> None: ...


class ObservedHost(MeteredHost):
    def __init__(
        self,
        target: SchemeTarget,
        random: RandomBytes,
        names: RoutineNames,
        observer: HostObserver | None,
        limited: bool,
    ) -> None:
        own = target.scheme if isinstance(target.scheme, UserScheme) else None
        sources = own.sources if own else self._sources
        super().__init__(target.chip, target.point, random, observer, sources)
        self._definition, self._names = own and own.definition, names
        self._observer = observer or HostObserver()
        self._routine: NamedRoutine | None = None
        self._is_limited = limited and bool(own)

    @property
    def core(self) -> Core:
        return self._system.core

    def load(
        self,
        program: Program | Source | Routine,
        *,
        defines: DefinesOption = None,
        cdt: CdtOption = None,
    ) -> None:
        if isinstance(program, Routine):
            code, defines = assembled(program, self._chip), dict(program.defines)
        else:
            defines = None if defines is None else definitions(defines)
            code = self._sources.code(program, defines, cdt, self._chip)
            for warning in () if isinstance(program, Program) else code.warnings:
                self._observer.warned(str(warning))
        super().load(Program(code))
        self._routine = self._names.of(code, dict(definitions(defines)))
        self._observer.host_loaded(self._routine)

    def _launch(self, loaded: Loadable) -> None:
        if self._is_limited and self.ledger.counts["launch"] >= MOST_LAUNCHES:
            raise RunError(f"still running after {MOST_LAUNCHES:,} launches: mend the endless loop")
        if self._routine and loaded is self._loaded:
            routine = self._routine
        else:  # It is a hash on the core.
            width, both = map(loaded.program.constants.__getitem__, ("WIDTH", "BOTH"))
            name = f"SHA3-{width} of {SEED_BYTES * (1 + both)} bytes"
            routine = self._names.of(loaded.program, {"WIDTH": width, "BOTH": both}, name)
        self._observer.launching(routine, self._site())
        super()._launch(loaded)

    def write_poly(
        self, slot: Slot, values: Any, *, n: int | None = None, q: int | None = None
    ) -> None:
        super().write_poly(slot, values, n=n, q=q)
        self._observer.host_acted(self.ledger.spending())  # A write is shown when it has ended.
        for each in self._slots(slot, n, np.size(values)):
            self._observer.host_wrote(*each, self._site())

    def read_poly(self, slot: Slot, *, count: int | None = None, n: int | None = None) -> Poly:
        values = super().read_poly(slot, count=count, n=n)
        for each in self._slots(slot, n, values.size):
            self._observer.host_read(*each, self._site())
        return values

    def write_seed(self, register: str, seed: Any) -> None:
        super().write_seed(register, seed)
        self._observer.host_wrote(register, 0, self._site())

    def read_seed(self, register: str) -> bytes:
        seed = super().read_seed(register)
        self._observer.host_read(register, 0, self._site())
        return seed

    def write_register(self, register: str, value: int) -> None:
        super().write_register(register, value)
        self._observer.host_wrote(register, 0, self._site())

    def read_register(self, register: str) -> int:
        value = super().read_register(register)
        self._observer.host_read(register, 0, self._site())
        return value

    def pass_on_warnings(self) -> None:
        """Tells the observer of the core's warnings so far, even in the middle of a launch."""
        for text in self._take_warnings():
            self._observer.warned(text)

    def _warn(self, stacklevel: int = 3) -> None:
        self.pass_on_warnings()

    def _slots(self, slot: Slot, n: int | None, entries: int) -> list[tuple[int, int]]:
        n = self._dimension(n, slot)
        first = (self._address(slot, n, 0) - self._at.cache) // WORD_BYTES // n
        return [(first + row, n) for row in range(entries // n)]

    def _site(self) -> Site:
        """Gives the frames between the host's and those that have called the user's step."""
        if not (definition := self._definition):
            return ()

        def is_ours(frame: Any) -> bool:
            return str(frame.f_globals.get("__name__")).startswith("sapphire_sim.")

        frames, frame = [], inspect.currentframe()
        while frame and frame.f_code is not UserScheme._call.__code__:
            frames.append(frame)
            frame = frame.f_back
        lines = ((f.f_code.co_filename, f.f_lineno) for f in itertools.filterfalse(is_ours, frames))
        return tuple(_place(file, line, definition.path, definition.text) for file, line in lines)


class ObservedTrip:
    """One iteration of a scheme, with an observer for any of its steps."""

    def __init__(
        self,
        target: SchemeTarget,
        iteration: int,
        observers: Mapping[str, HostObserver],
        names: RoutineNames | None = None,
        *,
        limited: bool = False,
    ) -> None:
        self._scheme, self.names = target.scheme, names or RoutineNames()
        self._scheme.check_fit(target.chip)
        random = RandomStream(target.seed, iteration)
        self.hosts = {
            step: ObservedHost(target, random, self.names, observers.get(step), limited)
            for step in target.steps
        }
        self._message = target.message(iteration)

    def run(self) -> Outcome:
        return self._scheme.round_trip(list(self.hosts.values()), self._message)
