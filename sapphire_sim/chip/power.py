"""Operating points, and the time, power and energy of a log at one."""

import functools
import math
import numbers
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sapphire_sim.chip.constants import CONSTANTS
from sapphire_sim.chip.currents import current_ua, is_measured
from sapphire_sim.chip.timing import Account, Log
from sapphire_sim.errors import InputError

NOMINAL_VDD = CONSTANTS["nominal_vdd"]
_NOMINAL_FMHZ = CONSTANTS["nominal_fmhz"]
_MIN_VDD, _MAX_VDD = CONSTANTS["min_vdd"], CONSTANTS["max_vdd"]
_MOST_ACCOUNTS_KEPT = 1 << 16
_MIN_FMHZ = 1e-100  # keeps every time and energy a finite float


def _max_fmhz(vdd: float) -> float:
    slowest = CONSTANTS["min_vdd_fmhz"]
    # Rounded only to shed the float's error, so that 0.89 V allows exactly 42 MHz.
    share = (vdd - _MIN_VDD) / (NOMINAL_VDD - _MIN_VDD)
    return round(slowest + (_NOMINAL_FMHZ - slowest) * share, 12)


@dataclass(frozen=True, init=False)
class OperatingPoint:
    """A supply voltage and a clock that the chip can run at; by default its highest clock."""

    vdd: float
    fmhz: float

    def __init__(self, *, vdd: float = NOMINAL_VDD, fmhz: float | None = None) -> None:
        if not isinstance(vdd, (float, numbers.Real)) or not _MIN_VDD <= round(vdd, 12) <= _MAX_VDD:
            raise InputError(f"vdd must be {_MIN_VDD} to {_MAX_VDD} volts, not {vdd!r}")
        highest = _max_fmhz(float(vdd))
        if fmhz is None:
            fmhz = highest
        if not isinstance(fmhz, (float, numbers.Real)) or not _MIN_FMHZ <= fmhz <= highest + 1e-9:
            shown = math.floor(highest * 1e4 + 1e-6) / 1e4  # down, so that it can be typed back
            raise InputError(
                f"at {vdd} V, fmhz must be above 0 and at most {shown:g} MHz, not {fmhz!r}"
            )
        object.__setattr__(self, "vdd", float(vdd))
        object.__setattr__(self, "fmhz", float(fmhz))


_known_point = functools.lru_cache(maxsize=64, typed=True)(OperatingPoint)


def operating_point(vdd: float, fmhz: float | None) -> OperatingPoint:
    """For a caller that asks for the same one run after run."""
    plain = isinstance(vdd, float) and (fmhz is None or isinstance(fmhz, (int, float)))
    return (_known_point if plain else OperatingPoint)(vdd=vdd, fmhz=fmhz)


def leakage_ua(vdd: float) -> float:
    return CONSTANTS["leakage_scale_ua"] * math.exp(CONSTANTS["leakage_exponent_per_v"] * vdd)


def power_uw(nominal_current_ua: float, point: OperatingPoint) -> float:
    """Scale a current that was measured at the nominal point: leakage and switching apart."""
    switching_ua = nominal_current_ua - CONSTANTS["nominal_leakage_ua"]
    scale = (point.fmhz / _NOMINAL_FMHZ) * (point.vdd / NOMINAL_VDD)
    return point.vdd * (leakage_ua(point.vdd) + switching_ua * scale)


class Price(NamedTuple):
    cycles: int
    time_us: float
    power_uw: float
    energy_nj: float


class _Currents(dict[Account, float]):
    def __missing__(self, account: Account) -> float:
        if len(self) > _MOST_ACCOUNTS_KEPT:
            self.clear()
        return self.setdefault(account, current_ua(account.power_class, account.q))


_currents = _Currents()


def ua_cycles_of(log: Log) -> float:
    """Nominal current times cycles, summed. A batch's log gives an array."""
    products = map(operator.mul, map(_currents.__getitem__, log), log.values())
    # Not `sum`, which rounds floats otherwise than arrays: a lane must equal a run alone.
    return functools.reduce(operator.add, products, 0.0)


def price(log: Log, point: OperatingPoint) -> Price:
    return price_of(sum(log.values()), ua_cycles_of(log), point)


def price_of(cycles: Any, ua_cycles: Any, point: OperatingPoint) -> Price:
    """Of numbers, or of arrays of them."""
    if isinstance(cycles, int) and not cycles:
        return Price(0, 0.0, 0.0, 0.0)
    # Power is linear in current, so the mean current gives the mean power.
    mean_power_uw = power_uw(ua_cycles / cycles, point)
    time_us = cycles / point.fmhz
    return Price(cycles, time_us, mean_power_uw, mean_power_uw * time_us / 1000)


def estimated_moduli(log: Log) -> set[int]:
    """The moduli for which the log's price rests on an estimated current."""
    return {q for _, kind, q in log if not is_measured(kind, q)}
