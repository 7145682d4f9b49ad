"""The spread of each step's cost over a scheme's round trips."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from sapphire_sim.chip.rivals import Accelerator, Rival
from sapphire_sim.soc.host.ledger import Cost
from sapphire_sim.soc.taint.verdict import Verdict, combined
from sapphire_sim.support import bundle
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.scheme import SchemeTarget, Trip

FIGURES = ("cycles", "time_us", "power_uw", "energy_nj")


class StepSummary:
    def __init__(
        self,
        chip: Accelerator,
        cortex_m4_cycles: int | None = None,
        measured_cycles: int | None = None,
    ) -> None:
        self.cortex_m4_cycles, self.measured_cycles = cortex_m4_cycles, measured_cycles
        self.figures = {name: Distribution() for name in FIGURES}  # An unknown one is dropped.
        self.memory_words: int | None = None
        self.cycles_by_part = {part: Distribution() for part in chip.parts}
        self.energy_by_part: dict[str, Distribution] = defaultdict(Distribution)
        self.attempts = Distribution()  # Only signing has attempts.
        self.action_totals: Counter[str] = Counter()
        self.program_words = self.cache_entries = 0
        self.estimated_moduli: set[int] = set()
        # Only firmware has these.
        self.highest_energy_nj, self.overlap_cycles = Distribution(), Distribution()
        self.memory_bytes: dict[str, int] = {}

    def add(self, cost: Cost, trips: int = 1) -> None:
        """Adds a cost, or that of a batch, in which a figure that differs is an array by lane."""

        def tally(distribution: Distribution, figure: Any) -> None:
            if trips == 1:
                distribution.add(figure)
            else:
                distribution.add_all(np.broadcast_to(figure, trips))

        for name in list(self.figures):
            if isinstance(figure := getattr(cost, name), float) and math.isnan(figure):
                del self.figures[name]
            else:
                tally(self.figures[name], figure)
        for part, cycles in cost.breakdown.items():
            tally(self.cycles_by_part[part], cycles)
        for part, energy in cost.energy_breakdown_nj.items():
            tally(self.energy_by_part[part], energy)
        self.memory_words = cost.memory_words
        for action, count in cost.actions.items():
            is_by_lane = isinstance(count, np.ndarray)
            self.action_totals[action] += int(np.sum(count)) if is_by_lane else count * trips
        self.program_words = max(self.program_words, cost.program_words)
        self.cache_entries = max(self.cache_entries, cost.cache_entries)
        self.estimated_moduli.update(cost.estimated_moduli)
        if cost.energy_range_nj:
            self.highest_energy_nj.add(cost.energy_range_nj[1])
            self.overlap_cycles.add(cost.overlap_cycles or 0)
            for name in "code_bytes", "data_bytes", "stack_bytes":
                self.memory_bytes[name] = max(self.memory_bytes.get(name, 0), getattr(cost, name))

    def mean(self, figure: str) -> float:
        """Gives a figure's mean. Mean power is the total energy over the total time."""
        if figure not in self.figures:
            return math.nan
        if figure == "power_uw":
            time_us = self.mean("time_us")  # A user's step may leave the chip idle.
            return 1000 * self.mean("energy_nj") / time_us if time_us else 0.0
        return self.figures[figure].mean

    @property
    def energy_range_nj(self) -> tuple[float, float] | None:
        highest = self.highest_energy_nj
        return (self.mean("energy_nj"), highest.mean) if highest.count else None

    @property
    def cortex_m4_ratio(self) -> float | None:
        theirs, ours = self.cortex_m4_cycles, self.mean("cycles")
        return theirs / ours if theirs and ours else None


@functools.cache
def _cortex_m4_cycles() -> dict[tuple[str, str], int]:
    standards = bundle.read_table("measurements/cortex_m4.csv")
    earlier = bundle.read_table("measurements/chip_protocols.csv")
    return {(row["protocol"], row["step"]): int(row["cycles"]) for row in standards} | {
        (row["protocol"], row["step"]): int(row["cortex_m4_cycles"])
        for row in earlier
        if row["cortex_m4_cycles"] and row["kind"] != "pke"
    }


@functools.cache
def _measured_cycles() -> dict[tuple[str, str], int]:
    return {
        (row["protocol"], row["step"]): int(row["cycles"])
        for row in bundle.read_table("measurements/chip_protocols.csv")
        if row["kind"] != "pke"
    }


class RoundTrips:
    """The costs of every step, or of the one that the target names."""

    def __init__(self, target: SchemeTarget) -> None:
        target.prepare()
        self.target, self.scheme = target, target.scheme
        self.iterations = self.mismatches = 0
        self.constant_time: Verdict | None = None
        self.rival = target.accelerator if isinstance(target.accelerator, Rival) else None
        # A rival may do only a part of a step, so it is not set beside the Cortex-M4.
        published = _cortex_m4_cycles() if self.scheme.is_as_published and not self.rival else {}
        name = self.scheme.name
        measured = _measured_cycles() if target.basis == "validated" else {}
        self.steps = {
            step: StepSummary(
                target.accelerator, published.get((name, step)), measured.get((name, step))
            )
            for step in self.scheme.STEPS
            if target.step in (None, step)
        }

    @property
    def estimated_moduli(self) -> list[int]:
        return sorted(set().union(*(step.estimated_moduli for step in self.steps.values())))

    @property
    def has_energy(self) -> bool:
        return all("energy_nj" in step.figures for step in self.steps.values())

    @property
    def has_failed(self) -> bool:
        return bool(self.mismatches) or not (
            self.constant_time is None or self.constant_time.passed
        )

    def run(self, iterations: int, workers: Workers, on_done: Callable[[int], None]) -> None:
        tasks = self.target.spans(iterations, workers)
        for trips in workers.map(self.target.round_trips, tasks):
            for trip in trips:
                self.add(trip)
            on_done(sum(trip.trips for trip in trips))

    def add(self, trip: Trip) -> None:
        for step, summary in self.steps.items():
            summary.add(trip.totals[step].priced(self.target.point), trip.trips)
        if trip.outcome.attempts and "sign" in self.steps:
            self.steps["sign"].attempts.add(trip.outcome.attempts)
        self.iterations += trip.trips
        self.mismatches += 0 if trip.outcome.agrees else trip.trips
        self.constant_time = combined((self.constant_time, trip.constant_time))
