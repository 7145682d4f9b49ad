"""Operating points, and the time, power and energy of a log at one."""

import functools
import math
import numbers
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sapphire_sim.chip.currents import current_ua, is_measured
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.reading import ChipOption, chip_from
from sapphire_sim.chip.timing import Account, Log
from sapphire_sim.errors import InputError

DEFAULT_VDD = 1.1  # Every public call and command defaults to Sapphire's nominal supply.
_MOST_ACCOUNTS_KEPT = 1 << 16
_MIN_FMHZ = 1e-100  # This keeps every time and energy a finite float.
_CLASS_AND_MODULUS = operator.itemgetter(1, 2)  # of an account


@dataclass(frozen=True, init=False)
class OperatingPoint:
    """A supply voltage and a clock that the chip can run at; by default its highest clock."""

    vdd: float
    fmhz: float

    def __init__(
        self, *, vdd: float = DEFAULT_VDD, fmhz: float | None = None, chip: ChipOption = None
    ) -> None:
        vars(self).update(vars(operating_point(chip_from(chip), vdd, fmhz)))


def operating_point(chip: Chip, vdd: float, fmhz: float | None) -> OperatingPoint:
    """Checks a supply and a clock against a chip's voltage curve."""
    plain = isinstance(vdd, float) and (fmhz is None or isinstance(fmhz, (int, float)))
    return (_cached_point if plain else _checked_point)(chip, vdd, fmhz)


def _checked_point(chip: Chip, vdd: float, fmhz: float | None) -> OperatingPoint:
    least, most = chip.supply.min_vdd, chip.supply.max_vdd
    if not isinstance(vdd, (float, numbers.Real)) or not least <= round(vdd, 12) <= most:
        raise InputError(f"vdd must be {least} to {most} volts, not {vdd!r}")
    highest = chip.supply.max_fmhz(float(vdd))
    if fmhz is None:
        fmhz = highest
    if not isinstance(fmhz, (float, numbers.Real)) or not _MIN_FMHZ <= fmhz <= highest + 1e-9:
        # The limit is rounded down, so that it can be typed back.
        shown = math.floor(highest * 1e4 + 1e-6) / 1e4
        raise InputError(
            f"at {vdd} V, fmhz must be above 0 and at most {shown:g} MHz, not {fmhz!r}"
        )
    point = object.__new__(OperatingPoint)
    vars(point).update(vdd=float(vdd), fmhz=float(fmhz))
    return point


# Callers ask for the same point run after run.
_cached_point = functools.lru_cache(maxsize=64, typed=True)(_checked_point)


def power_uw(chip: Chip, nominal_current_ua: float, point: OperatingPoint) -> float:
    """Gives the power from a nominal current, scaling its leakage and its switching separately."""
    supply = chip.supply
    switching_ua = nominal_current_ua - supply.nominal_leakage_ua
    scale = (point.fmhz / supply.nominal_fmhz) * (point.vdd / supply.nominal_vdd)
    return point.vdd * (supply.leakage_ua(point.vdd) + switching_ua * scale)


def switching_energy_nj(chip: Chip, ua_cycles: float, point: OperatingPoint) -> float:
    """Prices switching in cycles whose leakage is counted elsewhere."""
    return (power_uw(chip, ua_cycles, point) - power_uw(chip, 0, point)) / point.fmhz / 1000


class Price(NamedTuple):
    cycles: int
    time_us: float
    power_uw: float
    energy_nj: float


class _Currents(dict[Account, float]):
    """One chip's nominal current for each account, worked out when it is first needed."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def __missing__(self, account: Account) -> float:
        if len(self) > _MOST_ACCOUNTS_KEPT:
            self.clear()
        return self.setdefault(account, current_ua(self._chip, *account[1:]))


@functools.lru_cache(maxsize=16)
def currents_ua(chip: Chip) -> Mapping[Account, float]:
    return _Currents(chip)


def ua_cycles_of(chip: Chip, log: Log) -> float:
    """Sums nominal current times cycles. A batch's log gives an array."""
    products = map(operator.mul, map(currents_ua(chip).__getitem__, log), log.values())
    # `sum` rounds floats differently from arrays, and a lane must equal a run alone.
    return functools.reduce(operator.add, products, 0.0)


def price(chip: Chip, log: Log, point: OperatingPoint) -> Price:
    return price_of(chip, sum(log.values()), ua_cycles_of(chip, log), point)


def price_of(chip: Chip, cycles: Any, ua_cycles: Any, point: OperatingPoint) -> Price:
    """Prices a count of cycles, or an array of counts."""
    if isinstance(cycles, int) and not cycles:
        return Price(0, 0.0, 0.0, 0.0)
    # Power is linear in current, so the mean current gives the mean power.
    mean_power_uw = power_uw(chip, ua_cycles / cycles, point)
    time_us = cycles / point.fmhz
    return Price(cycles, time_us, mean_power_uw, mean_power_uw * time_us / 1000)


def estimated_moduli(chip: Chip, log: Log) -> set[int]:
    """Gives the moduli for which the log's price rests on an estimated current."""
    kinds = set(map(_CLASS_AND_MODULUS, log))
    return {q for kind, q in kinds if not is_measured(chip, kind, q)}
