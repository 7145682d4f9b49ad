"""What a check of a scheme has found. A check of a program imports this, but no scheme."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import SapphireError
from sapphire_sim.tools.check.bounds import Bounds
from sapphire_sim.tools.check.findings import Finding

if TYPE_CHECKING:
    from sapphire_sim.targets.routine_names import NamedRoutine


class CheckedRoutine(NamedTuple):
    routine: NamedRoutine
    steps: list[str]
    launches: int
    bounds: Bounds


class SchemeReport(NamedTuple):
    subject: str
    seed: int
    iterations: int
    routines: list[CheckedRoutine]
    findings: list[Finding]  # They include waived ones.
    warnings: list[str]  # These are the assembler's and the run's.
    mismatches: int
    error: SapphireError | None  # This has ended the run early.
    files: list[str]
    chip: Chip

    @property
    def passed(self) -> bool:
        is_clean = all(each.is_harmless for each in self.findings)
        return is_clean and not (self.mismatches or self.error)
