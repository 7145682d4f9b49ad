"""What the cases of either format share: their comparisons, and their outcomes."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sapphire_sim.chip.rivals import Accelerator
from sapphire_sim.errors import SapphireError
from sapphire_sim.tools.kat.fields import CannotRunError, Fields

Status = Literal["passed", "failed", "skipped"]
Answers = Mapping[str, bytes | int]  # A response has these fields, in this order.


class Platform(NamedTuple):
    """What the cases run on."""

    host: str
    chip: Accelerator


class Comparison(NamedTuple):
    field: str
    expected: bytes | int
    computed: bytes | int
    source: str = "here"  # This says where the computed value comes from.

    @property
    def agrees(self) -> bool:
        return self.expected == self.computed

    def __str__(self) -> str:
        name, expected, computed, source = self
        if not (isinstance(expected, bytes) and isinstance(computed, bytes)):
            return f"{name} is {expected!r} in the file, and {computed!r} {source}"
        if len(expected) != len(computed):
            return f"{name} has {len(expected):,} bytes in the file, and {len(computed):,} {source}"
        at = next(i for i, byte in enumerate(expected) if byte != computed[i])
        theirs, ours = (data[at : at + 4].hex().upper() for data in (expected, computed))
        return f"{name} differs from byte {at}: {theirs} in the file, and {ours} {source}"


@dataclass
class Trial:
    """What came of running a case's steps under one version of its scheme."""

    fields: Fields
    comparisons: list[Comparison] = field(default_factory=list)
    error: CannotRunError | SapphireError | None = None  # This stopped the steps.
    # For each answer that was tried, this says whether it points to this version.
    evidence: list[bool] = field(default_factory=list)
    inferred: list[str] = field(default_factory=list)  # The file does not state these.
    answers: Answers = field(default_factory=dict)
    fault: str = ""  # The answers are of no use, for this reason.

    @property
    def passed(self) -> bool:
        return self.error is None and all(c.agrees for c in self.comparisons)


class Outcome(NamedTuple):
    scheme: str
    case: str
    status: Status
    reason: str = ""
    field: str | None = None  # This is the first field that differs.
    unchecked: tuple[tuple[str, str], ...] = ()  # Each is a field of a passed case, and a reason.
    inferred: tuple[str, ...] = ()
    answers: Answers | None = None  # Only a request that passed has these.


class Case(NamedTuple):
    scheme: str
    name: str
    trial: Callable[[Platform], Trial]  # It can be sent to a worker.

    def run(self, platform: Platform) -> Outcome:
        trial = self.trial(platform)
        outcome = Outcome(self.scheme, self.name, "failed", inferred=tuple(trial.inferred))
        if trial.fault:
            return outcome._replace(reason=trial.fault)
        for comparison in trial.comparisons:
            if not comparison.agrees:
                return outcome._replace(reason=str(comparison), field=comparison.field)
        if isinstance(trial.error, CannotRunError):
            return Outcome(self.scheme, self.name, "skipped", str(trial.error))
        if trial.error:
            return outcome._replace(reason=trial.error.message)
        unchecked = () if trial.answers else tuple(trial.fields.unchecked().items())
        return outcome._replace(status="passed", unchecked=unchecked, answers=trial.answers)


def skipped(scheme: str, name: str, reason: str) -> Case:
    return Case(scheme, name, functools.partial(_not_run, reason))


def _not_run(reason: str, platform: Platform) -> Trial:
    return Trial(Fields(()), error=CannotRunError(reason))
