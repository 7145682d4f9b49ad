"""A scheme from key generation to its end, again and again, summed in constant memory."""

import functools
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from sapphire_sim import bundle
from sapphire_sim.host.ledger import Cost
from sapphire_sim.model.host_costs import PARTS
from sapphire_sim.model.power import OperatingPoint
from sapphire_sim.protocols import catalogue
from sapphire_sim.protocols.base import Setting, changes_of
from sapphire_sim.protocols.kem import Kem
from sapphire_sim.runner.entropy import entropy_for, random_stream
from sapphire_sim.runner.summary import Spread

MESSAGE_BYTES = 32  # of what is signed


class Plan(NamedTuple):
    name: str
    changes: Mapping[str, int]
    sampling: str
    point: OperatingPoint
    seed: int


class StepSummary:
    def __init__(self, cortex_m4_cycles: int | None) -> None:
        self.cortex_m4_cycles = cortex_m4_cycles
        self.figures = {name: Spread() for name in ("cycles", "time_us", "power_uw", "energy_nj")}
        self.cycles_by_part = {part: Spread() for part in PARTS}
        self.energy_by_part = {part: Spread() for part in PARTS}
        self.attempts = Spread()  # for signing alone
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
    """Round trip i draws from the seed and i alone."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.iterations = self.mismatches = 0
        self._random = random_stream(plan.seed, 0)
        setting = Setting(plan.sampling, plan.point, lambda count: self._random(count))
        self.scheme = catalogue.build(plan.name, plan.changes, setting)
        # Leaving out the key checks makes no other scheme of it.
        published = {} if changes_of(self.scheme).keys() - {"check_keys"} else _cortex_m4_cycles()
        self.steps = {
            step: StepSummary(published.get((self.scheme.name, step))) for step in self.scheme.STEPS
        }

    @property
    def estimated_moduli(self) -> list[int]:
        return sorted(set().union(*(step.estimated_moduli for step in self.steps.values())))

    def run_next(self) -> None:
        scheme, seed = self.scheme, self.plan.seed
        self._random = random_stream(seed, self.iterations)
        keys = scheme.keygen()
        if isinstance(scheme, Kem):
            sent = scheme.encaps(keys.public_key)
            received = scheme.decaps(keys.secret_key, sent.ciphertext)
            agrees = sent.shared_secret == received.shared_secret
            costs = keys.cost, sent.cost, received.cost
        else:
            message = entropy_for(seed, self.iterations)("message", MESSAGE_BYTES)
            signed = scheme.sign(keys.secret_key, message)
            verified = scheme.verify(keys.public_key, message, signed.signature)
            agrees, costs = verified.valid, (keys.cost, signed.cost, verified.cost)
            self.steps["sign"].attempts.add(signed.attempts)
        for summary, cost in zip(self.steps.values(), costs, strict=True):
            summary.add(cost)
        self.iterations += 1
        self.mismatches += not agrees
