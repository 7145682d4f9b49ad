"""A scheme from key generation to its end, again and again."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.protocols import catalogue
from sapphire_sim.protocols.base import Setting, changes_of
from sapphire_sim.protocols.kem import Kem
from sapphire_sim.runner.entropy import entropy_for, random_stream
from sapphire_sim.soc.host.actions import PARTS
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.ledger import Cost
from sapphire_sim.support import bundle
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.workers import Workers

MESSAGE_BYTES = 32  # of what is signed
_SPAN_TRIPS = 32


class Plan(NamedTuple):
    name: str
    changes: Mapping[str, int]
    sampling: str
    point: OperatingPoint
    seed: int
    papers_method: bool = False

    def scheme(self, iteration: int, on_host: Callable[[Host], None] = lambda host: None) -> Any:
        """Iteration i draws from the seed and i alone."""
        source = random_stream(self.seed, iteration)
        setting = Setting(self.sampling, self.point, source, on_host, self.papers_method)
        return catalogue.build(self.name, self.changes, setting)

    def tasks(self, iterations: int, workers: Workers) -> Iterator[tuple["Plan", range]]:
        return ((self, span) for span in workers.spans(iterations, _SPAN_TRIPS))


class Trip(NamedTuple):
    costs: tuple[Cost, ...]  # by step
    agrees: bool
    attempts: int = 0


def run_trips(plan: Plan, span: range) -> list[Trip]:
    return [run_trip(plan, iteration) for iteration in span]


def run_trip(
    plan: Plan, iteration: int, on_host: Callable[[Host], None] = lambda host: None
) -> Trip:
    scheme = plan.scheme(iteration, on_host)
    keys = scheme.keygen()
    if isinstance(scheme, Kem):
        sent = scheme.encaps(keys.public_key)
        received = scheme.decaps(keys.secret_key, sent.ciphertext)
        agrees = sent.shared_secret == received.shared_secret
        return Trip((keys.cost, sent.cost, received.cost), agrees)
    message = entropy_for(plan.seed, iteration)("message", MESSAGE_BYTES)
    signed = scheme.sign(keys.secret_key, message)
    verified = scheme.verify(keys.public_key, message, signed.signature)
    return Trip((keys.cost, signed.cost, verified.cost), verified.valid, signed.attempts)


class StepSummary:
    def __init__(self, cortex_m4_cycles: int | None = None) -> None:
        self.cortex_m4_cycles = cortex_m4_cycles
        self.figures = {
            name: Distribution() for name in ("cycles", "time_us", "power_uw", "energy_nj")
        }
        self.cycles_by_part = {part: Distribution() for part in PARTS}
        self.energy_by_part = {part: Distribution() for part in PARTS}
        self.attempts = Distribution()  # for signing alone
        self.action_totals: Counter[str] = Counter()
        self.program_words = self.cache_entries = 0
        self.estimated_moduli: set[int] = set()

    def add(self, cost: Cost) -> None:
        for name, spread in self.figures.items():
            spread.add(getattr(cost, name))
        cycles, energies = cost.breakdown, cost.energy_breakdown_nj
        for part in PARTS:
            self.cycles_by_part[part].add(cycles[part])
            self.energy_by_part[part].add(energies[part])
        self.action_totals.update(cost.actions)
        self.program_words = max(self.program_words, cost.program_words)
        self.cache_entries = max(self.cache_entries, cost.cache_entries)
        self.estimated_moduli.update(cost.estimated_moduli)

    def mean(self, figure: str) -> float:
        """Power is that of all the iterations end to end, so that it is energy over time."""
        if figure == "power_uw":
            return 1000 * self.mean("energy_nj") / self.mean("time_us")
        return self.figures[figure].mean

    @property
    def cortex_m4_ratio(self) -> float | None:
        return self.cortex_m4_cycles / self.mean("cycles") if self.cortex_m4_cycles else None


@functools.cache
def _cortex_m4_cycles() -> dict[tuple[str, str], int]:
    standards = bundle.read_table("measurements/cortex_m4.csv")
    earlier = bundle.read_table("measurements/chip_protocols.csv")
    return {(row["protocol"], row["step"]): int(row["cycles"]) for row in standards} | {
        (row["protocol"], row["step"]): int(row["cortex_m4_cycles"])
        for row in earlier
        if row["cortex_m4_cycles"] and row["kind"] != "pke"
    }


class RoundTrips:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.iterations = self.mismatches = 0
        self.scheme = plan.scheme(0)
        # Leaving out the key checks makes no other scheme of it.
        published = {} if changes_of(self.scheme).keys() - {"check_keys"} else _cortex_m4_cycles()
        self.steps = {
            step: StepSummary(published.get((self.scheme.name, step))) for step in self.scheme.STEPS
        }

    @property
    def estimated_moduli(self) -> list[int]:
        return sorted(set().union(*(step.estimated_moduli for step in self.steps.values())))

    def run(self, iterations: int, workers: Workers, on_done: Callable[[int], None]) -> None:
        for trips in workers.map(run_trips, self.plan.tasks(iterations, workers)):
            for costs, agrees, attempts in trips:
                for summary, cost in zip(self.steps.values(), costs, strict=True):
                    summary.add(cost)
                if attempts:
                    self.steps["sign"].attempts.add(attempts)
                self.mismatches += not agrees
            self.iterations += len(trips)
            on_done(len(trips))
