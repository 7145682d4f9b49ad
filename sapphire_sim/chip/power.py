"""Operating points, and the time, power and energy of a log at one."""

import functools
import math
import numbers
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.currents import current_ua, is_measured
from sapphire_sim.chip.description import DEFAULT_VDD as DEFAULT_VDD
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.reading import ChipOption, accelerator_from
from sapphire_sim.chip.rivals import Accelerator
from sapphire_sim.chip.timing import Account, Log
from sapphire_sim.errors import InputError

_MOST_ACCOUNTS_KEPT = 1 << 16
_MIN_FMHZ = 1e-100  # This keeps every time and energy a finite float.
_CLASS_AND_MODULUS = operator.itemgetter(1, 2)  # of an account


@dataclass(frozen=True, init=False)
class OperatingPoint:
    """A supply voltage and a clock that the chip can run at; by default its highest clock."""

    vdd: float  # It is None on the Kyber FPGA, whose paper states none.
    fmhz: float

    def __init__(
        self, *, vdd: float = DEFAULT_VDD, fmhz: float | None = None, chip: ChipOption = None
    ) -> None:
        vars(self).update(vars(operating_point(accelerator_from(chip), vdd, fmhz)))


def operating_point(chip: Accelerator, vdd: float, fmhz: float | None) -> OperatingPoint:
    """Checks a supply and a clock against a chip's voltage curve."""
    plain = isinstance(vdd, float) and (fmhz is None or isinstance(fmhz, (int, float)))
    return (_cached_point if plain else _checked_point)(chip, vdd, fmhz)


def _checked_point(chip: Accelerator, vdd: float, fmhz: float | None) -> OperatingPoint:
    volts, highest = chip.supply.checked(vdd)
    if fmhz is None:
        fmhz = highest
    if not isinstance(fmhz, (float, numbers.Real)) or not _MIN_FMHZ <= fmhz <= highest + 1e-9:
        # The limit is rounded down, so that it can be typed back.
        shown = math.floor(highest * 1e4 + 1e-6) / 1e4
        at = f"at {vdd} V, " * bool(volts)
        raise InputError(f"{at}fmhz must be above 0 and at most {shown:g} MHz, not {fmhz!r}")
    point = object.__new__(OperatingPoint)
    vars(point).update(vdd=volts, fmhz=float(fmhz))
    return point


# Callers ask for the same point run after run.
_cached_point = functools.lru_cache(maxsize=64, typed=True)(_checked_point)


def power_uw(chip: Accelerator, nominal_current_ua: float, point: OperatingPoint) -> float:
    return chip.supply.power_uw(nominal_current_ua, point.vdd, point.fmhz)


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


def ua_cycles_in_order(chip: Chip, log: Log, order: NDArray[np.intp]) -> NDArray[np.float64]:
    """Does `ua_cycles_of` for lanes that each sum in their own order, a column of `order`."""
    currents = np.array([currents_ua(chip)[account] for account in log])
    products = currents[:, None] * np.array(list(log.values()))
    return np.take_along_axis(products, order, axis=0).cumsum(axis=0)[-1]  # type: ignore[no-any-return]


def price(chip: Chip, log: Log, point: OperatingPoint) -> Price:
    return price_of(chip, sum(log.values()), ua_cycles_of(chip, log), point)


def price_of(chip: Accelerator, cycles: Any, ua_cycles: Any, point: OperatingPoint) -> Price:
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
