"""Our model of another accelerator, beside the figures that its paper publishes."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.rivals import Rival, SaberAsic
from sapphire_sim.errors import InputError, one_of
from sapphire_sim.protocols.catalogue import rival_for
from sapphire_sim.report.chip import chip_notes
from sapphire_sim.rivals import kyber_fpga
from sapphire_sim.rivals.meter import Meter
from sapphire_sim.rivals.saber_asic.multiplier import Multiplier
from sapphire_sim.targets.scheme import SchemeTarget

_COEFFICIENTS = 1024  # The FPGA paper's Tables 4 and 5 scale their times to so many.
_ASIC_NOTES = (
    "The rule for the memory's cycles was chosen with the three totals in view, so the model is "
    "consistent with them, and does not predict them. Its energy is calibrated on their sum, so "
    "that agreement proves nothing. The paper's times are shorter than its own cycles at 160 MHz."
)
_FPGA_NOTES = (
    "Two readings were chosen to match these times: v transforms both of its vectors, and the "
    "inverse transform of one polynomial is that of a pair."
)


class Check(NamedTuple):
    protocol: str
    quantity: str
    unit: str
    simulated: float
    published: float
    bound: float | None  # The model is held to this relative error.

    @property
    def error(self) -> float:
        return self.simulated / self.published - 1

    @property
    def misses(self) -> bool:
        return self.bound is not None and abs(self.error) > self.bound


class RivalValidation(NamedTuple):
    rival: Rival
    seed: int
    checks: Sequence[Check]

    @property
    def notes(self) -> list[str]:
        own = _ASIC_NOTES if isinstance(self.rival, SaberAsic) else _FPGA_NOTES
        return [own, *chip_notes(self.rival)]


def _asic_checks(rival: Rival, name: str, seed: int) -> Iterator[Check]:
    def check(quantity: str, unit: str, ours: float, theirs: str, bound: float | None) -> Check:
        return Check(name, quantity, unit, ours, rival.published(theirs), bound)

    multiplier = Multiplier(rival.build["mac_multipliers"])
    yield check("MAC", "cycles", multiplier.accumulate(), "point_multiplication_cycles", 0)
    target = SchemeTarget.create(name, chip=rival, seed=seed)
    costs = {step: each.priced(target.point) for step, each in target.round_trip(0).totals.items()}
    for step, cost in costs.items():
        yield check(step, "cycles", cost.cycles, f"{step}_cycles", 0.015)
    for step, cost in costs.items():
        yield check(step, "us", cost.time_us, f"{step}_time", None)
    for step, cost in costs.items():
        yield check(step, "nJ", cost.at(vdd=0.7).energy_nj, f"{step}_energy", None)


def _fpga_checks(rival: Rival, name: str, seed: int) -> Iterator[Check]:
    k, point, random = (
        rival.build["k"],
        OperatingPoint(chip=rival),
        np.random.default_rng(seed),
    )

    def cycles(*commands: Callable[[kyber_fpga.Datapath], None]) -> int:
        fpga = kyber_fpga.Datapath(Meter(rival, point, None))
        for place, count in {
            "A": k * k,
            **dict.fromkeys("sebu", k),
            "v": 1,
            "e2": 1,
            "m": 1,
        }.items():
            fpga.write(place, random.integers(kyber_fpga.Q, size=(count, kyber_fpga.N)))
        for command in commands:
            command(fpga)
        return fpga.meter.cost().cycles

    def on(command: str, *places: str) -> Callable[[kyber_fpga.Datapath], None]:
        return lambda fpga: getattr(fpga, command)(*places)

    ntt, intt, product = on("pv_ntt", "s"), on("pv_intt", "s"), on("pv_pwm", "v", "b", "s")
    table_3 = {
        "PM_PWM": on("pm_pwm", "t", "A", "s"), "PV_NTT": ntt, "PV_INTT": intt, "PV_PWM": product,
        "PV_MADD": on("pv_madd", "s", "e"), "POLY_MSUB": on("poly_msub", "m", "v"),
        "POLY_MADD2": on("poly_madd2", "v", "e2", "m"),
    }  # fmt: skip
    for command, run in table_3.items():
        yield Check(name, command, "cycles", cycles(run), rival.published(f"{command}_cycles"), 0)
    repeats = _COEFFICIENTS // (k * kyber_fpga.N)
    timed = {
        ("t = As + e", "formula_t"): [on("noisy_product")],
        ("v = t.r + e2 + m", "formula_v"): [ntt, on("masked_message")],
        ("m = v - s.u", "formula_m"): [on("noisy_message")],
        ("NTT of 1024", "ntt"): [ntt] * repeats,
        ("product of 1024", "multiplication"): [ntt, ntt, product, intt] * repeats,
    }
    for (label, quantity), commands in timed.items():
        time_us = cycles(*commands) / point.fmhz
        yield Check(name, label, "us", time_us, rival.published(f"{quantity}_time"), 0.005)


def validate_rival(rival: Rival, names: Sequence[str], seed: int) -> RivalValidation:
    if rival.extrapolations:
        raise InputError(
            f"nothing is published for a {rival.name}: validate takes only {rival.DESIGN} as built"
        )
    is_asic = isinstance(rival, SaberAsic)
    published = ["Saber"] if is_asic else rival.SCHEMES
    for name in names:
        if name not in published:
            raise InputError(f"the {rival.TITLE}'s paper has {one_of(published)}, and not {name}")
    checks: list[Check] = []
    for name in dict.fromkeys(names or published):
        built = rival_for(rival, name, {})
        checks += (_asic_checks if is_asic else _fpga_checks)(built, name, seed)
    return RivalValidation(rival, seed, checks)
