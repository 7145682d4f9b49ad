"""A simulated figure with its measurement, and the conditions that they share."""

from collections.abc import Mapping
from typing import NamedTuple

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.soc.host.actions import ACTIONS
from sapphire_sim.targets.scheme import SchemeTarget

VDD, FMHZ = 1.1, 72  # All the measurements were made at this point.
STEADY_SEEDS = 20  # So many suffice for work whose cycles vary by well under 1%.

Work = Mapping[str, float]  # It holds the mean count of each host action, and the core's cycles.


def measured_point() -> OperatingPoint:
    return OperatingPoint(vdd=VDD, fmhz=FMHZ)


def cycles_of(work: Work, chip: Chip) -> float:
    prices = {name: chip.host_cycles[action.priced_as] for name, action in ACTIONS.items()}
    return sum(n * (1 if name == "core" else prices[name]) for name, n in work.items())


class Comparison(NamedTuple):
    simulated: float
    measured: float
    standard_error: float = 0.0  # This is the standard error of the simulated mean.
    bound: float | None = None  # This regression bound is a fraction, and was set after trials.
    on_sapphire: float | None = None  # Only a variant has this: the same model of the real chip.

    @property
    def error(self) -> float:
        return self.simulated / self.measured - 1

    @property
    def change(self) -> float | None:
        """What a variant's design changes. The measurement would add the model's own error."""
        return None if self.on_sapphire is None else self.simulated / self.on_sapphire - 1

    def beside(self, on_sapphire: "Comparison") -> "Comparison":
        """Gives a variant's figure, which no bound applies to."""
        return self._replace(bound=None, on_sapphire=on_sapphire.simulated)

    @property
    def misses(self) -> bool:
        return self.bound is not None and abs(self.error) > self.bound


def as_measured(name: str, seed: int, chip: Chip) -> SchemeTarget:
    """Gives a scheme as the chip paper ran it."""
    return SchemeTarget.create(
        name, chip=chip, vdd=VDD, fmhz=FMHZ, seed=seed, sampling="chip", papers_method=True
    )
