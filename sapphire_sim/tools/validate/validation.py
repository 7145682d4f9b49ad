"""Everything that `validate` runs, and its summary."""

import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.validate import encryption, protocol_rows
from sapphire_sim.tools.validate.encryption import Section
from sapphire_sim.tools.validate.operations import Operation, measured_operations, operation
from sapphire_sim.tools.validate.protocol_rows import Row, Study


class Errors(NamedTuple):
    """The errors of some predicted rows. A median is of magnitudes, and a worst keeps its sign."""

    rows: int
    misses: int
    median_cycles: float
    worst_cycles: float
    median_energy: float
    worst_energy: float


def errors_of(rows: Sequence[Row]) -> Errors:
    cycles, energy = [r.cycles.error for r in rows], [r.energy_uj.error for r in rows]
    return Errors(
        len(rows),
        sum(row.misses for row in rows),
        statistics.median(map(abs, cycles)),
        max(cycles, key=abs),
        statistics.median(map(abs, energy)),
        max(energy, key=abs),
    )


class NotRun(NamedTuple):
    """A measured row that a variant cannot run."""

    keys: dict[str, object]  # They name the row, as in its JSON.
    name: str
    reason: str


class Validation(NamedTuple):
    chip: Chip
    seed: int
    signatures: int  # Each signature scheme runs with so many seeds.
    rows: list[Row]
    operations: list[Operation]
    sections: list[Section]
    not_run: Sequence[NotRun] = ()

    @property
    def predicted(self) -> list[Row]:
        """The rows that test the model. Nobody has measured a variant, so it has none."""
        return [] if self.chip.changes else [row for row in self.rows if not row.calibration]

    @property
    def blind(self) -> list[Row]:
        return [row for row in self.predicted if row.blind]

    def errors_by_group(self) -> dict[protocol_rows.Group, Errors]:
        groups = ([r for r in self.predicted if r.study.group is g] for g in protocol_rows.GROUPS)
        return {rows[0].study.group: errors_of(rows) for rows in groups if rows}


def validate(
    studies: Sequence[Study],
    seed: int,
    signatures: int,
    workers: Workers,
    on_done: Callable[[int], None] = lambda done: None,
) -> Validation:
    chip, rows = sapphire(), []
    for study in studies:
        papers = list(protocol_rows.rows(study, seed, signatures, workers, on_done, chip))
        rows += protocol_rows.with_savings(papers, seed, workers)
    encryptions = [study.protocol for study in studies if study.kind == "pke"]
    return Validation(
        *(chip, seed, signatures, rows),
        [operation(row, seed, chip) for row in measured_operations()],
        [section for name in encryptions for section in encryption.sections(name, seed, chip)],
    )
