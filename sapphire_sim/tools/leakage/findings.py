"""What a leakage test finds, for each statement and for the whole run."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.tools.leakage.moments import Floats
from sapphire_sim.tools.leakage.roles import Named


@dataclass(frozen=True, kw_only=True)
class Line:
    """One statement of a program, or one line of a scheme's routine. Its passes count together."""

    file: str  # The place is the outermost macro call's, since a macro's own line says little.
    line: int
    text: str
    modelled: bool
    largest_t: float
    leaking_samples: int  # The second set has confirmed these.
    constant_time: bool
    time_leaks: bool  # Its mean cycles differ between the groups, in both sets.
    routine: str = ""  # Only a scheme has routines.
    public: bool = False  # It handles only what its routine declares to be public.

    @property
    def leaks(self) -> bool:
        return self.leaking_samples > 0 or self.time_leaks


class Checkpoint(NamedTuple):
    """The first set's statistics, after so many traces."""

    traces: int
    threshold: float
    t: NDArray[np.float32]
    standard_error_uw: NDArray[np.float32]


class StepSetup(NamedTuple):
    """The step of a scheme that is traced."""

    scheme: str
    step: str
    sampling: str
    subject: str
    host_share: float  # The host has this share of the cycles in one run, by estimate.
    launches: Sequence[tuple[str, slice]]  # Each has its routine's name, and its samples.


class Setup(NamedTuple):
    inputs: dict[str, list[Named]]  # by role
    coefficient: int | None
    model: str
    signals: list[str] | None
    noise_uw: float
    until: str | None
    chip: Chip
    point: OperatingPoint
    step: StepSetup | None
    order: int = 1
    bivariate: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Leakage:
    """The result of a test. Arrays have an entry for each sample, and are the first set's."""

    traces: int  # in each set
    seed: int
    threshold: float
    t: Floats = field(repr=False)
    difference_uw: Floats = field(repr=False)
    confirmed: NDArray[np.bool_] = field(repr=False)
    lines: tuple[Line, ...] = field(repr=False)
    warnings: tuple[str, ...] = field(repr=False)

    @property
    def leaks(self) -> bool:
        return any(line.leaks and not line.public for line in self.lines)


@dataclass(frozen=True, kw_only=True)
class DetailedLine(Line):
    spans: tuple[slice, ...]  # There is a span of samples for each time that it runs.
    cycles: Distribution
    energy_nj: Distribution
    paired: bool = False  # The bivariate test has paired some of its samples.
    paired_with: int | None = None  # This indexes the line that shares its largest confirmed |t|.


@dataclass(frozen=True, kw_only=True, eq=False)
class DetailedLeakage(Leakage):
    """All that the reports show. Python callers are promised only the fields of `Leakage`."""

    lines: tuple[DetailedLine, ...]
    checkpoints: Sequence[Checkpoint]
    examples_uw: NDArray[np.float32]  # It holds one trace of each group.
    modelled: NDArray[np.bool_]  # by sample
    cycles: Distribution
    energy_nj: Distribution
    setup: Setup

    def public(self) -> Leakage:
        fields = _fields(self, Leakage)
        fields["lines"] = tuple(Line(**_fields(line, Line)) for line in self.lines)
        return Leakage(**fields)


def _fields(result: object, base: Any) -> dict[str, Any]:
    return {each.name: getattr(result, each.name) for each in dataclasses.fields(base)}
