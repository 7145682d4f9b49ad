"""The energy of so many handshakes an hour, and the life of a battery that supplies it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sapphire_sim.errors import InputError, one_of
from sapphire_sim.targets.round_trips import RoundTrips

COIN_CELL_MAH, COIN_CELL_V = 225.0, 3.0  # A CR2032 is rated at about these.

_HOUR_US = 3600e6
_NJ_IN_A_UW_HOUR = 3.6e6


class Duty(NamedTuple):
    """What a user asks for."""

    per_hour: float
    steps: tuple[str, ...] = ()  # With none, a handshake is a whole round trip.
    idle_uw: float | None = None  # None stands for the chip's leakage.
    battery_mah: float = COIN_CELL_MAH
    battery_v: float = COIN_CELL_V

    def check(self, studies: Sequence[RoundTrips]) -> None:
        """Refuses steps that no scheme has, and a scheme that has none of the steps."""
        known = dict.fromkeys(step for study in studies for step in study.steps)
        for step in self.steps:
            if step not in known:
                raise InputError(f"a step in --handshake is {one_of(known)}, not '{step[:80]}'")
        for study in studies:
            if study.rival:
                raise InputError(
                    f"--per-hour needs a leakage, and the {study.rival.TITLE} has none"
                )
            if not self.steps_of(study):
                raise InputError(
                    f"--handshake names no step of {study.scheme.name}: add {one_of(study.steps)}"
                )

    def steps_of(self, study: RoundTrips) -> list[str]:
        return [step for step in self.steps or study.steps if step in study.steps]


class Budget(NamedTuple):
    """A scheme's duty cycle. The fields are the keys of its JSON."""

    per_hour: float
    steps: list[str]
    # These are for one handshake. Only firmware has a range, whose lower end is the energy.
    cycles: float
    time_us: float
    energy_nj: float
    energy_range_nj: tuple[float, float] | None
    busy_share: float
    idle_power_uw: float
    # These are for an hour.
    busy_energy_mj: float
    idle_energy_mj: float
    mean_power_uw: float
    mean_power_range_uw: tuple[float, float] | None
    battery_mah: float
    battery_v: float
    battery_days: float | None  # It is None if nothing drains the battery.
    battery_range_days: tuple[float, float] | None


def budget(duty: Duty, study: RoundTrips) -> Budget:
    names, target = duty.steps_of(study), study.target
    steps = [study.steps[name] for name in names]
    cycles, time_us, energy_nj = (
        sum(step.mean(figure) for step in steps) for figure in ("cycles", "time_us", "energy_nj")
    )
    if (busy_share := duty.per_hour * time_us / _HOUR_US) > 1:
        raise InputError(
            f"--per-hour is too high: at this clock, {study.scheme.title} manages at most "
            f"{math.floor(_HOUR_US / time_us):,} handshakes an hour"
        )
    leakage_uw = target.point.vdd * target.chip.supply.leakage_ua(target.point.vdd)
    idle_uw = leakage_uw if duty.idle_uw is None else duty.idle_uw

    # A step's energy already includes the leakage during the step.
    def mean_uw(handshake_nj: float) -> float:
        return duty.per_hour * handshake_nj / _NJ_IN_A_UW_HOUR + idle_uw * (1 - busy_share)

    def days(handshake_nj: float) -> float:
        return 1000 * duty.battery_mah * duty.battery_v / mean_uw(handshake_nj) / 24

    most_nj = sum(step.highest_energy_nj.mean for step in steps) if study.scheme.firmware else None
    drains = mean_uw(energy_nj) > 0 and math.isfinite(days(energy_nj))
    return Budget(
        per_hour=duty.per_hour,
        steps=names,
        cycles=cycles,
        time_us=time_us,
        energy_nj=energy_nj,
        energy_range_nj=(energy_nj, most_nj) if most_nj else None,
        busy_share=busy_share,
        idle_power_uw=idle_uw,
        busy_energy_mj=duty.per_hour * energy_nj / 1e6,
        idle_energy_mj=mean_uw(0) * _NJ_IN_A_UW_HOUR / 1e6,
        mean_power_uw=mean_uw(energy_nj),
        mean_power_range_uw=(mean_uw(energy_nj), mean_uw(most_nj)) if most_nj else None,
        battery_mah=duty.battery_mah,
        battery_v=duty.battery_v,
        battery_days=days(energy_nj) if drains else None,
        battery_range_days=(days(most_nj), days(energy_nj)) if most_nj and drains else None,
    )


def assumptions(duty: Duty, idle_uw: float) -> list[str]:
    idle = (
        f"the chip stays powered with its clock stopped, and leaks {idle_uw:.1f} uW"
        if duty.idle_uw is None
        else f"the chip draws the {idle_uw:g} uW that was given"
    )
    return [
        f"Between handshakes, {idle}. The battery has {duty.battery_mah:,g} mAh at "
        f"{duty.battery_v:g} V, all of which reaches the chip.",
        "The battery's life is an estimate. It leaves out the radio, the rest of the device, "
        "waking up, the regulator's loss, self-discharge and temperature.",
    ]
