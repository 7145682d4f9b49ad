"""The runs of a sweep: one for each combination of defines, whatever the operating points."""

import contextlib
import hashlib
import itertools
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from sapphire_sim.asm.loader import FileName
from sapphire_sim.asm.program import object_code
from sapphire_sim.batch.job import Job, files_read
from sapphire_sim.batch.sharing import tasks_of
from sapphire_sim.batch.spans import run_span
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.errors import InputError, SapphireError
from sapphire_sim.runner.disks import Disk, path_of
from sapphire_sim.runner.runner import Options, executable_for
from sapphire_sim.soc.host.ledger import ua_cycles_of
from sapphire_sim.support import limits
from sapphire_sim.support.disk import read_bytes
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.names import parameters
from sapphire_sim.targets.round_trips import Plan, run_trips
from sapphire_sim.tools.sweep.grid import Defines


class Study(NamedTuple):
    """All that a run's figures depend on, apart from its defines and its source."""

    target: str
    kind: str  # "program" or "protocol"
    iterations: int
    seed: int
    free_rw: bool = False
    sampling: str | None = None
    step: str | None = None  # None: a whole round trip


class Run(NamedTuple):
    defines: Defines
    fingerprint: str = ""  # of the program and the files that it reads
    error: str = ""
    cycles: float = 0  # the mean
    most_cycles: int = 0
    charge_ua_cycles: float = 0  # the mean; with the cycles, it prices any operating point
    mismatches: int = 0
    estimated_moduli: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()


def key_of(defines: Defines) -> str:
    return json.dumps(defines, sort_keys=True)


class _Part(NamedTuple):
    """What a worker gives for a span of iterations."""

    cycles: Any = ()
    ua_cycles: Any = ()
    mismatches: int = 0
    estimated_moduli: Iterable[int] = ()
    warnings: Iterable[tuple[Any, str]] = ()
    error: str = ""


def _program_part(job: Job, span: range) -> _Part:
    record = run_span(job, span)
    warnings = [(key, str(warning)) for key, warning in record.warnings.items()]
    error = _first_line(record.error) if record.error else ""
    mismatches = int(record.mismatches.sum())
    return _Part(
        record.cycles, record.ua_cycles, mismatches, record.estimated_moduli, warnings, error
    )


def _protocol_part(plan: Plan, span: range, steps: slice) -> _Part:
    try:
        trips = run_trips(plan, span)
    except SapphireError as error:
        return _Part(error=_first_line(error))
    return _Part(
        [sum(cost.cycles for cost in trip.costs[steps]) for trip in trips],
        [sum(map(ua_cycles_of, trip.costs[steps])) for trip in trips],
        sum(not trip.agrees for trip in trips),
        {q for trip in trips for cost in trip.costs[steps] for q in cost.estimated_moduli},
    )


def _first_line(error: SapphireError) -> str:
    return f"{error.location}: {error.message}" if error.location else error.message


def _call(function: Callable[..., _Part], *arguments: Any) -> _Part:
    return function(*arguments)


class _Tally:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._cycles, self._ua_cycles = Distribution(), Distribution()
        self._warnings: dict[Any, str] = {}

    def add(self, part: _Part) -> None:
        run = self._run
        if run.error:
            return
        self._cycles.add_all(part.cycles)
        self._ua_cycles.add_all(part.ua_cycles)
        for key, warning in part.warnings:
            self._warnings.setdefault(key, warning)
        self._run = run._replace(
            error=part.error,
            mismatches=run.mismatches + part.mismatches,
            estimated_moduli=tuple(sorted({*run.estimated_moduli, *part.estimated_moduli})),
        )

    def result(self) -> Run:
        run = self._run
        if run.error:
            return Run(run.defines, run.fingerprint, run.error)
        return run._replace(
            cycles=self._cycles.mean,
            most_cycles=self._cycles.greatest,
            charge_ua_cycles=self._ua_cycles.mean,
            warnings=(*run.warnings, *self._warnings.values()),
        )


class Sweeper:
    def __init__(self, study: Study, cdt: str | None, max_instructions: int) -> None:
        self._study, self._cdt = study, cdt
        self._options = Options(
            OperatingPoint(), study.seed, study.free_rw, max_instructions=max_instructions
        )

    def fingerprint(self, defines: Defines) -> str:
        """Empty for a scheme, and for a program that cannot be assembled."""
        with contextlib.suppress(SapphireError):
            return _fingerprint(self._job(defines)) if self._study.kind == "program" else ""
        return ""

    def runs(
        self, combinations: Iterable[Defines], workers: Workers, on_done: Callable[[int], None]
    ) -> Iterator[Run]:
        """Each as it finishes. The workers go on to the next combination meanwhile."""
        owners: deque[tuple[_Tally, range]] = deque()

        def tasks() -> Iterator[tuple[Any, ...]]:
            for defines in combinations:
                run, calls = self._prepared(defines, workers)
                tally = _Tally(run)
                for span, call in calls:
                    owners.append((tally, span))
                    yield call

        for part in workers.map(_call, tasks()):
            tally, span = owners.popleft()
            tally.add(part)
            on_done(len(span))
            if span.stop == self._study.iterations:
                yield tally.result()

    def _prepared(
        self, defines: Defines, workers: Workers
    ) -> tuple[Run, Iterable[tuple[range, tuple[Any, ...]]]]:
        study = self._study
        try:
            if study.kind == "program":
                job = self._job(defines)
                run = Run(
                    defines, _fingerprint(job), warnings=tuple(map(str, job.program.warnings))
                )
                return run, ((task[1], (_program_part, *task)) for task in tasks_of(job, workers))
            changes = parameters(
                name if value is None else f"{name}={value}" for name, value in defines.items()
            )
            point = self._options.point
            plan = Plan(study.target, changes, study.sampling or "standard", point, study.seed)
            names = plan.scheme(0).STEPS
        except SapphireError as error:
            return Run(defines, error=_first_line(error)), [(range(study.iterations), (_Part,))]
        first = names.index(study.step) if study.step else 0
        steps = slice(first, first + 1) if study.step else slice(None)
        tasks = plan.tasks(study.iterations, workers)
        return Run(defines), ((task[1], (_protocol_part, *task, steps)) for task in tasks)

    def _job(self, defines: Defines) -> Job:
        program = object_code(FileName(self._study.target), defines, self._cdt)
        executable_for(program)  # a missing CDT is this combination's error, and not a worker's
        return Job(program, self._options, self._study.iterations)


def _fingerprint(job: Job) -> str:
    (words, debug, skips), cdt = job.program.image, job.program.cdt
    statements = [(address, spec.name, dict(operands)) for address, (spec, operands) in debug]
    digest = hashlib.sha256(
        json.dumps([words, statements, dict(skips), cdt], sort_keys=True).encode()
    )
    disk = Disk()
    for name in sorted(files_read(job.program)):
        copies = range(int(min(job.iterations, disk.copies_end(name))) if job.iterations > 1 else 0)
        for iteration in itertools.chain([None], copies):
            with contextlib.suppress(InputError):
                data = read_bytes(path_of(name, iteration), limits.ARRAY_FILE_BYTES)
                digest.update(f"{name} {iteration}".encode() + data)
    return digest.hexdigest()
