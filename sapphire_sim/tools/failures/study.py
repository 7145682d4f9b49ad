"""How often decryption fails, and how near it comes to failing."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.batch.job import Job
from sapphire_sim.batch.record import NO_MARGIN
from sapphire_sim.batch.sharing import records_of
from sapphire_sim.errors import Diagnostic, InputError
from sapphire_sim.isa.traits import Effect
from sapphire_sim.protocols.kem import Kem, margins_of
from sapphire_sim.support.confidence import interval
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.round_trips import Plan


class Failures:
    """A run fails if any of its bits is wrong, which is when its worst margin is 0 or less."""

    def __init__(self, subject: str, seed: int, confidence: float) -> None:
        self.subject, self.seed, self.confidence = subject, seed, confidence
        self.worst_margins = Distribution()  # of each run
        self.bit_margins = Distribution()
        self.uncompared = 0  # runs that took a path with no `encode_compare`

    @property
    def runs(self) -> int:
        return self.worst_margins.count

    @property
    def failures(self) -> int:
        return self.worst_margins.count_up_to(0)

    @property
    def wrong_bits(self) -> int:
        return self.bit_margins.count_up_to(0)

    def interval(self) -> tuple[float, float]:
        return interval(self.failures, self.runs, self.confidence)

    def run_program(
        self,
        job: Job,
        workers: Workers,
        warn: Callable[[Diagnostic], None],
        on_done: Callable[[int], None],
    ) -> None:
        effects = {spec.effect for _, (spec, _) in job.program.image.debug}
        if Effect.COMPARE not in effects:
            raise InputError(
                f"{self.subject} has no encode_compare, so nothing says if it decrypts. "
                "It must compare the message sent with the polynomial received, in that order"
            )
        if Effect.RANDOM not in effects:
            message = "it runs no `random`: unless each iteration has its own files, all are alike"
            warn(Diagnostic("warning", message))
        for record in records_of(job._replace(margins=True), workers, warn):
            compared = record.worst_margins[record.worst_margins != NO_MARGIN]
            self.uncompared += len(record.span) - len(compared)
            self.worst_margins.add_all(compared)
            self.bit_margins.merge(record.bit_margins)
            on_done(len(record.span))
        if not self.runs:
            raise InputError(f"no iteration of {self.subject} reached its encode_compare")

    def run_scheme(
        self, plan: Plan, iterations: int, workers: Workers, on_done: Callable[[int], None]
    ) -> None:
        if not isinstance(plan.scheme(0), Kem):
            raise InputError(f"{plan.name} is a signature scheme, and decrypts nothing")
        for margins in workers.map(_scheme_margins, plan.tasks(iterations, workers)):
            self.worst_margins.add_all(margins.min(axis=-1))
            self.bit_margins.add_all(margins)
            on_done(len(margins))


def _scheme_margins(plan: Plan, span: range) -> NDArray[np.int64]:
    return np.array([margins_of(plan.scheme(iteration)) for iteration in span])
