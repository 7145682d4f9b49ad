"""How often decryption fails, and how near it comes to failing."""

from collections.abc import Callable

from sapphire_sim.batch.record import NO_MARGIN
from sapphire_sim.errors import InputError
from sapphire_sim.support.confidence import interval
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.base import Target, Warn


class Failures:
    """A study of failures. A run fails if any bit is wrong, so its worst margin is 0 or less."""

    def __init__(self, target: Target, confidence: float) -> None:
        self.subject, self.seed, self.confidence = target.command_line, target.seed, confidence
        self._target = target
        self.worst_margins = Distribution()  # Each run adds one.
        self.bit_margins = Distribution()
        self.uncompared = 0  # These runs took a path with no `encode_compare`.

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

    def run(
        self, iterations: int, workers: Workers, warn: Warn, on_done: Callable[[int], None]
    ) -> None:
        self._target.require_decryption(warn)
        for record in self._target.records(iterations, workers, warn, margins=True):
            compared = record.worst_margins[record.worst_margins != NO_MARGIN]
            self.uncompared += len(record.span) - len(compared)
            self.worst_margins.add_all(compared)
            self.bit_margins.merge(record.bit_margins)
            on_done(len(record.span))
        if not self.runs:
            raise InputError(f"no iteration of {self.subject} reached its encode_compare")
