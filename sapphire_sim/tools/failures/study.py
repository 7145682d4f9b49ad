"""How often decryption fails, and how near it comes to failing."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from sapphire_sim.batch.record import NO_MARGIN, Record
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import Diagnostic, InputError
from sapphire_sim.protocols.failure_rate import FailureRate
from sapphire_sim.support import bundle
from sapphire_sim.support.confidence import interval
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.pools import open_workers
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.base import Target, Warn
from sapphire_sim.targets.scheme import SchemeTarget

DEFAULT_ITERATIONS = 1000

_CHECKPOINTS = 60


class Measurement:
    """A count of failures. A run fails if a bit is wrong, or without margins if secrets differ."""

    def __init__(self, target: Target, iterations: int, confidence: float) -> None:
        self.seed, self.confidence, self.has_margins = target.seed, confidence, target.has_margins
        self.runs = self.failures = 0
        self.worst_margins = Distribution()  # Each run adds one.
        self.bit_margins = Distribution()
        self.uncompared = 0  # These runs took a path with no `encode_compare`.
        # This holds the failures among the first so many runs, to show how the estimate settles.
        self.failures_by_runs = dict.fromkeys(
            np.geomspace(1, iterations, _CHECKPOINTS).round().astype(int).tolist(), 0
        )

    @property
    def wrong_bits(self) -> int:
        return self.bit_margins.count_up_to(0)

    def interval(self) -> tuple[float, float]:
        return interval(self.failures, self.runs, self.confidence)

    def add(self, record: Record) -> None:
        failed = record.mismatches > 0
        if self.has_margins:
            compared = record.worst_margins[record.worst_margins != NO_MARGIN]
            self.uncompared += len(record.span) - len(compared)
            self.worst_margins.add_all(compared)
            self.bit_margins.merge(record.bit_margins)
            failed = compared <= 0
        for runs in self.failures_by_runs:
            if self.runs < runs <= self.runs + len(failed):
                self.failures_by_runs[runs] = self.failures + int(failed[: runs - self.runs].sum())
        self.runs += len(failed)
        self.failures += int(failed.sum())


class Published(NamedTuple):
    log2_rate: float
    of: str  # It is "decryption", "coefficient", or an "upper bound" for a decryption.
    source: str


class Study(NamedTuple):
    """What was found. It is measured, computed or both."""

    subject: str
    name: str
    chip: Chip
    defines: Mapping[str, object]
    measured: Measurement | None
    computed: FailureRate | None
    published: Published | None


def confidence_level(confidence: object, spelling: str) -> float:
    # A value below 1 is a fraction, since nobody wants a confidence of 0.95%.
    if isinstance(confidence, (int, float, np.integer, np.floating)) and 0 < confidence < 100:
        level = float(confidence) / (1 if confidence < 1 else 100)
        if 0.5 <= level <= 1 - 1e-9:
            return level
    raise InputError(f"{spelling} is a percentage from 50 to below 100, such as 99")


def runs_to_measure(iterations: int | None, computed: bool) -> int:
    """A computed rate is measured too only if a number of iterations is given."""
    return iterations or (0 if computed else DEFAULT_ITERATIONS)


def study_of(
    target: Target,
    *,
    iterations: int,
    computed: bool,
    confidence: float,
    jobs: int,
    scheduler: str | None,
    warn: Warn,
    on_done: Callable[[int], None] = lambda count: None,
) -> Study:
    rate = target.failure_rate() if computed else None
    for warning in target.prepare():
        warn(warning)
    measured = None
    if iterations:
        with open_workers(jobs, scheduler) as workers:
            measured = _measured(target, iterations, confidence, workers, warn, on_done)
    elif jobs != 1 or scheduler is not None:
        warn(Diagnostic("warning", "a computed rate needs no workers, so none is started"))
    defines = target.changes if isinstance(target, SchemeTarget) else dict(target.defines)
    published = _published(target) if computed else None
    return Study(target.command_line, target.label, target.chip, defines, measured, rate, published)


def _measured(
    target: Target,
    iterations: int,
    confidence: float,
    workers: Workers,
    warn: Warn,
    on_done: Callable[[int], None],
) -> Measurement:
    target.require_decryption(warn)
    measured = Measurement(target, iterations, confidence)
    for record in target.records(iterations, workers, warn, margins=target.has_margins):
        measured.add(record)
        on_done(len(record.span))
    if not measured.runs:
        raise InputError(f"no iteration of {target.command_line} reached its encode_compare")
    return measured


def _published(target: Target) -> Published | None:
    if not (isinstance(target, SchemeTarget) and target.scheme.is_as_published):
        return None
    for row in bundle.read_table("measurements/failure_rates.csv"):
        if row["protocol"] == target.name:
            return Published(float(row["log2_rate"]), row["of"], row["source"])
    return None
