"""The runs of a sweep: at most one for each case, whatever the operating points."""

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sapphire_sim.batch.record import Record
from sapphire_sim.chip.description import Chip, Setting
from sapphire_sim.chip.fit import too_long
from sapphire_sim.chip.power import DEFAULT_VDD, operating_point
from sapphire_sim.errors import InputError, SapphireError
from sapphire_sim.protocols.failure_rate import finite
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.base import OWN_OPTIONS, ChipRecord, Fingerprint, Target, Task, run_task
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.targets.user_scheme import UserSchemeTarget
from sapphire_sim.tools.sweep import sharing
from sapphire_sim.tools.sweep.axes import Defines
from sapphire_sim.tools.sweep.chips import changed, key_of
from sapphire_sim.tools.sweep.grid import Case, Key


class Study(NamedTuple):
    """All that a run's figures depend on, apart from its defines, its chip and its source."""

    target: str
    kind: str  # "program", "protocol" or "firmware"
    iterations: int
    seed: int
    free_rw: bool = False
    sampling: str | None = None
    step: str | None = None  # None stands for a whole round trip.
    method: str | None = None
    host: str | None = None


class Run(NamedTuple):
    defines: Defines
    fingerprint: str = ""  # It covers the program and the files that it reads.
    error: str = ""
    cycles: float = 0  # This is the mean over the iterations.
    most_cycles: int = 0
    charge_ua_cycles: float = 0  # With the cycles, this mean prices any operating point.
    mismatches: int = 0
    estimated_moduli: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    digests: Mapping[str, str] = {}  # These are the fingerprint's parts.
    # Only firmware has these.
    highest_charge_ua_cycles: float | None = None
    code_bytes: int | None = None
    data_bytes: int | None = None
    # Only a sweep with computed rates has these. A rate of exactly 0 has no logarithm.
    public_key_bytes: int | None = None
    secret_key_bytes: int | None = None
    ciphertext_bytes: int | None = None
    log2_rate: float | None = None
    never_fails: bool | None = None
    chip: Mapping[str, Setting] = {}  # It ran on the chip with these keys, and others may share it.


SIZE_FIELDS = ("public_key_bytes", "secret_key_bytes", "ciphertext_bytes")
COMPUTED_FIELDS = (*SIZE_FIELDS, "log2_rate", "never_fails")


def study_of(target: Target, iterations: int) -> Study:
    options = {
        name: getattr(target, name)
        for name in OWN_OPTIONS[target.DESCRIPTION]
        if name in Study._fields
    }
    return Study(target.label, target.KIND, iterations, target.seed, **options)


def _first_line(error: SapphireError) -> str:
    return f"{error.location}: {error.message}" if error.location else error.message


def _change(run: Run, now: Fingerprint) -> str | None:
    if run.fingerprint == now.whole:
        return None
    edited = [name for name, digest in now.parts.items() if digest != run.digests.get(name)]
    edited = edited or [name for name in run.digests if name not in now.parts]
    if not edited:
        return "the program has changed"
    # Where a stored run has no digests, every file is a suspect.
    several = bool(run.digests) and len(edited) > 1
    return f"{(' and ' if several else ' or ').join(edited)} {'have' if several else 'has'} changed"


class _Tally:
    """Sums the records of a run, or of the same run at another chip's prices."""

    def __init__(self, run: Run, other_chips: int = 0) -> None:
        self._run = run
        self._cycles, self._ua_cycles = Distribution(), Distribution()
        self._highest = Distribution()
        self._warnings: dict[Any, str] = {}
        self._moduli: set[int] = set()
        self._repriced = [_Tally(run) for _ in range(other_chips)]

    def add(self, record: Record) -> None:
        run = self._run
        if run.error:
            return
        self._cycles.add_all(record.cycles)
        self._ua_cycles.add_all(record.ua_cycles)
        self._moduli |= record.estimated_moduli
        for key, warning in record.warnings.items():
            self._warnings.setdefault(key, str(warning))
        if isinstance(record, ChipRecord) and record.code_bytes:
            self._highest.merge(record.highest_ua_cycles)
            data_bytes = max(run.data_bytes or 0, record.data_bytes)
            run = run._replace(code_bytes=record.code_bytes, data_bytes=data_bytes)
        self._run = run._replace(
            error=_first_line(record.error) if record.error else "",
            mismatches=run.mismatches + int(record.mismatches.sum()),
        )
        if not record.error:
            for tally, other in zip(self._repriced, record.repriced, strict=True):
                tally.add(other)

    def results(self) -> list[Run]:
        """Gives the run, and unless it failed, the same at each other chip's prices."""
        run = self._run
        if run.error:
            return [Run(run.defines, run.fingerprint, run.error, chip=run.chip)]
        run = run._replace(
            highest_charge_ua_cycles=self._highest.mean if self._highest.count else None,
            warnings=(*run.warnings, *self._warnings.values()),
        )
        return [
            run._replace(
                cycles=each._cycles.mean,
                most_cycles=each._cycles.greatest,
                charge_ua_cycles=each._ua_cycles.mean,
                estimated_moduli=tuple(sorted(each._moduli)),
            )
            for each in (self, *self._repriced)
        ]


class Sweeper:
    def __init__(self, target: Target, iterations: int, computed: bool = False) -> None:
        self._target, self.iterations, self._computed = target, iterations, computed
        self.run_key = functools.cache(functools.partial(sharing.run_key, target))
        self.price_key = functools.partial(sharing.price_key, target)
        self._fingerprints: dict[Key, str | None] = {}

    def _target_for(self, case: Case) -> Target:
        if not (chip := case.variant.chip):
            raise InputError(case.variant.reason)
        point = operating_point(chip, DEFAULT_VDD, None)
        return replace(self._target, defines=case.defines, accelerator=chip, point=point)

    def with_rate(self, run: Run) -> Run:
        """Adds the sizes and the failure rate, if they are wanted and are not there yet."""
        if not self._computed or run.never_fails is not None:
            return run
        target = replace(self._target, defines=run.defines)
        rate = target.failure_rate()
        sizes: dict[str, Any] = {f: target.sizes[f.removesuffix("_bytes")] for f in SIZE_FIELDS}
        return run._replace(**sizes, log2_rate=finite(rate.log2_rate), never_fails=rate.never_fails)

    def input_files(self, cases: Iterable[Case]) -> Iterator[Sequence[str]]:
        """Yields the files that each case reads, if it can run at all."""
        for case in cases:
            with contextlib.suppress(SapphireError):
                yield self._target_for(case).input_files()

    def change_since(self, run: Run, case: Case) -> str | None:
        """Says what has changed, if a run would not give the case the same results now."""
        if not sharing.has_all_its_code(self._target) and case.variant.key != key_of(run.chip):
            return None  # Its files are those of the case that ran.
        if (
            isinstance(self._target, UserSchemeTarget)
            and not self._target.definition.is_as_on_disk()
        ):
            return "a class that is in no file, or was imported before an edit, may have changed"
        try:
            now = self._target_for(case).fingerprint(self.iterations)
        except SapphireError as error:
            if self._target.KIND == "protocol":
                return f"the scheme no longer runs ({_first_line(error)}), so it has changed"
            return f"the program no longer assembles ({_first_line(error)}), so it has changed"
        return _change(run, now)

    def runs(
        self,
        cases: Iterable[tuple[Case, tuple[Chip, ...]]],
        workers: Workers,
        on_done: Callable[[int], None],
    ) -> Iterator[list[Run]]:
        """Yields each case's run, with the same at the prices of the chips that come with it.

        The workers go on to the next case meanwhile.
        """
        owners: deque[tuple[Target, _Tally, range]] = deque()

        def tasks() -> Iterator[tuple[Task]]:
            for case, also_on in cases:
                target = replace(self._target_for(case), also_on=also_on)
                run, its_tasks = self._prepared(target, case, workers)
                tally = _Tally(run, len(also_on))
                for task in its_tasks:
                    owners.append((target, tally, task.span))
                    yield (task,)

        for record in workers.map(run_task, tasks()):
            target, tally, span = owners.popleft()
            tally.add(record)
            on_done(len(span))
            if span.stop == self.iterations:
                run, *repriced = tally.results()
                # Only the iterations' own files can change, since the target keeps the others.
                if not run.error and (change := _change(run, target.fingerprint(self.iterations))):
                    raise InputError(f"{change} during the sweep, so it stops")
                yield [run, *repriced]

    def stands_for(self, run: Run, case: Case) -> bool:
        """Checks that the target fits a case's chip, and has the words there that the run had."""
        if not sharing.has_all_its_code(self._target):
            return True
        if case.key not in self._fingerprints:
            self._fingerprints[case.key] = None
            with contextlib.suppress(SapphireError):
                target = self._target_for(case)
                _warnings(target, case)
                self._fingerprints[case.key] = target.fingerprint(self.iterations).whole
        return self._fingerprints[case.key] == run.fingerprint

    def _prepared(self, target: Target, case: Case, workers: Workers) -> tuple[Run, Iterable[Task]]:
        iterations, run = self.iterations, Run(case.defines, chip=changed(case.variant.settings))
        try:
            run = self.with_rate(run._replace(warnings=_warnings(target, case)))
        except SapphireError as error:
            # An empty task keeps this run in its place among the others.
            empty = Task(range(iterations), functools.partial(Record, target.accelerator, range(0)))
            return run._replace(error=_first_line(error)), [empty]
        fingerprint, digests = target.fingerprint(self.iterations)
        run = run._replace(fingerprint=fingerprint, digests=digests)
        return run, target.tasks(iterations, workers)


def _warnings(target: Target, case: Case) -> tuple[str, ...]:
    """Refuses a target that cannot run, and gives the warnings that need no run."""
    warnings = tuple(map(str, target.prepare()))
    # A long program only warns elsewhere, but here too small a memory would win on area.
    if (
        isinstance(target, ProgramTarget)
        and "program_words" in case.variant.settings
        and (excess := too_long(target.program.words, target.chip))
    ):
        raise InputError(excess)
    return warnings
