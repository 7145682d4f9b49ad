"""The 69 protocol steps that the chip paper measures."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import RunError
from sapphire_sim.soc.host.actions import CALIBRATION
from sapphire_sim.support import bundle
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.round_trips import RoundTrips, StepSummary
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.validate import encryption
from sapphire_sim.tools.validate.figures import STEADY_SEEDS, Comparison, as_measured


class Group(NamedTuple):
    """Rows that share their regression bounds."""

    name: str
    cycles_bound: float
    energy_bound: float


ENCRYPTION = Group("Public-key encryption", 0.08, 0.25)
FRODO = Group("Frodo", 0.10, 0.25)
ENCAPSULATION = Group("Other key encapsulation", 0.16, 0.25)
SIGNATURES = Group("Signatures", 0.35, 0.35)
GROUPS = (ENCRYPTION, FRODO, ENCAPSULATION, SIGNATURES)


class Study(NamedTuple):
    """A protocol whose three steps the chip paper measures."""

    protocol: str
    kind: str

    @property
    def group(self) -> Group:
        if self.kind == "kem":
            return FRODO if self.protocol.startswith("Frodo") else ENCAPSULATION
        return ENCRYPTION if self.kind == "pke" else SIGNATURES

    def seeds(self, for_signatures: int) -> int:
        """Gives the number of seeds to run. Frodo rejects nothing, so one seed is enough."""
        return {FRODO: 1, SIGNATURES: for_signatures}.get(self.group, STEADY_SEEDS)


class Row(NamedTuple):
    study: Study
    step: str
    summary: StepSummary
    cycles: Comparison
    energy_uj: Comparison
    measured_power_mw: float
    saving: float | None = None  # Our own method saves this share of the cycles, if it differs.

    @property
    def calibration(self) -> bool:
        return self.study.protocol in CALIBRATION

    @property
    def misses(self) -> bool:
        return self.cycles.misses or self.energy_uj.misses

    @property
    def likely_cause(self) -> str | None:
        return self._note("model/misses.csv", "cause") if self.misses else None

    @property
    def revision(self) -> str | None:
        """How our reading of the paper changed after this row's error was seen, if it did."""
        return self._note("model/revisions.csv", "revision")

    @property
    def blind(self) -> bool:
        return not (self.calibration or self.revision)

    def _note(self, table: str, column: str) -> str | None:
        notes, key = bundle.read_table(table), (*self.study, self.step)
        return next(
            (r[column] for r in notes if (r["protocol"], r["kind"], r["step"]) == key), None
        )


@functools.cache
def measurements() -> dict[Study, dict[str, dict[str, str]]]:
    studies: dict[Study, dict[str, dict[str, str]]] = {}
    for row in bundle.read_table("measurements/chip_protocols.csv"):
        studies.setdefault(Study(row["protocol"], row["kind"]), {})[row["step"]] = row
    return studies


def _steps(
    study: Study, target: SchemeTarget, seeds: int, workers: Workers, on_done: Callable[[int], None]
) -> dict[str, StepSummary]:
    if study.kind == "pke":
        on_done(seeds)
        return encryption.whole_steps(target)
    trips = RoundTrips(target)
    trips.run(seeds, workers, on_done)
    if trips.mismatches:
        raise RunError(f"{target.name} failed a round trip, with seed {target.seed}")
    return trips.steps


def with_savings(papers: list[Row], seed: int, workers: Workers) -> list[Row]:
    """Adds to a study's rows the share of each step's cycles that our method saves.

    Both methods give the same bytes, so with the same seeds they make the same attempts.
    """
    study = papers[0].study
    target = as_measured(study.protocol, seed, sapphire())
    if not target.scheme.has_papers_method:
        return papers
    theirs = {row.step: row.summary for row in papers}
    if papers[0].summary.figures["cycles"].count != STEADY_SEEDS:
        theirs = _steps(study, target, STEADY_SEEDS, workers, lambda done: None)
    our_target = replace(target, papers_method=False)
    ours = _steps(study, our_target, STEADY_SEEDS, workers, lambda done: None)
    return [
        row._replace(saving=1 - ours[row.step].mean("cycles") / theirs[row.step].mean("cycles"))
        for row in papers
    ]


def rows(
    study: Study,
    seed: int,
    signatures: int,
    workers: Workers,
    on_done: Callable[[int], None],
    chip: Chip,
) -> Iterator[Row]:
    target, group = as_measured(study.protocol, seed, chip), study.group
    steps = _steps(study, target, study.seeds(signatures), workers, on_done)
    for step, measured in measurements()[study].items():
        cycles, energy = (steps[step].figures[name] for name in ("cycles", "energy_nj"))
        yield Row(
            study,
            step,
            steps[step],
            Comparison(
                cycles.mean, int(measured["cycles"]), cycles.standard_error, group.cycles_bound
            ),
            Comparison(
                energy.mean / 1000,
                float(measured["energy_uj"]),
                energy.standard_error / 1000,
                group.energy_bound,
            ),
            float(measured["power_mw"]),
        )
