"""The count of all that a host and its core do, and its price."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sapphire_sim.chip import power
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.power import DEFAULT_VDD, OperatingPoint
from sapphire_sim.chip.timing import Log
from sapphire_sim.soc.host.actions import ACTIONS, PARTS


class Ledger:
    """Counts alone, with no voltage in them."""

    def __init__(self) -> None:
        self.counts = dict.fromkeys(ACTIONS, 0)
        self.largest_program = 0
        # The core's cycles, by the words of the program that spent them.
        self.logs: dict[tuple[int, ...], Log] = defaultdict(lambda: defaultdict(int))

    def close(self, cache_entries: int) -> Totals:
        cycles, ua_cycles = dict.fromkeys(PARTS, 0), dict.fromkeys(PARTS, 0.0)
        moduli: set[int] = set()
        for log in self.logs.values():
            cycles["core"] += sum(log.values())
            ua_cycles["core"] += power.ua_cycles_of(sapphire(), log)
            moduli |= power.estimated_moduli(sapphire(), log)
        counts = {name: count for name, count in self.counts.items() if count}
        for name, count in counts.items():
            action = ACTIONS[name]
            spent = math.ceil(count * action.cycles)
            cycles[action.part] += spent
            ua_cycles[action.part] += spent * action.current_ua
        return Totals(
            cycles, ua_cycles, counts, self.largest_program, cache_entries, tuple(sorted(moduli))
        )


class Totals(NamedTuple):
    cycles: dict[str, int]  # by part
    ua_cycles: dict[str, float]  # by part: nominal current times cycles
    counts: dict[str, int]  # by action
    program_words: int
    cache_entries: int
    estimated_moduli: tuple[int, ...]

    def priced(self, point: OperatingPoint) -> Cost:
        whole = power.price_of(
            sapphire(), sum(self.cycles.values()), sum(self.ua_cycles.values()), point
        )
        return Cost(
            **whole._asdict(),
            point=point,
            program_words=self.program_words,
            cache_entries=self.cache_entries,
            estimated_moduli=self.estimated_moduli,
            _totals=self,
        )


@dataclass(frozen=True, kw_only=True)
class Cost:
    """What a piece of work cost. The core's cycles are exact; the other parts are estimates."""

    cycles: int
    time_us: float
    power_uw: float
    energy_nj: float
    point: OperatingPoint
    program_words: int  # of the largest program loaded
    cache_entries: int  # that have been written
    estimated_moduli: tuple[int, ...] = field(repr=False)
    _totals: Totals = field(repr=False, hash=False)

    @property
    def breakdown(self) -> Mapping[str, int]:
        """Cycles by part: `core`, `keccak`, `bus` and `host`."""
        return dict(self._totals.cycles)

    @property
    def energy_breakdown_nj(self) -> Mapping[str, float]:
        cycles, ua_cycles = self._totals.cycles, self._totals.ua_cycles
        return {
            part: power.price_of(sapphire(), cycles[part], ua_cycles[part], self.point).energy_nj
            for part in PARTS
        }

    @property
    def actions(self) -> Mapping[str, int]:
        """How often the host did each thing that it did."""
        return dict(self._totals.counts)

    def at(self, *, vdd: float = DEFAULT_VDD, fmhz: float | None = None) -> Cost:
        """The same work, priced at another operating point."""
        return self._totals.priced(OperatingPoint(vdd=vdd, fmhz=fmhz))


def ua_cycles_of(cost: Cost) -> float:
    """Nominal current times cycles. A function, so that it is no part of `Cost`'s public face."""
    return sum(cost._totals.ua_cycles.values())
