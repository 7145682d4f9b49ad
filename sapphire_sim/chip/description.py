"""One frozen value that holds everything in which two chips may differ."""

from __future__ import annotations

import dataclasses
import functools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from immutabledict import immutabledict

from sapphire_sim.errors import InputError
from sapphire_sim.isa.architecture import UNITS

ANY_MODULUS = 0  # This stands in place of q for a current that does not depend on it.
# Reduction modulo 2**16 + 1 is one addition and one subtraction: nearly free, and untypical.
FOLDING_MODULUS = 65537


class _Unstated(float):
    """A default that can be told from the same number when a caller gives it."""


DEFAULT_VDD: float = _Unstated(1.1)  # Every public call and command defaults to this supply.

Setting = int | float | str  # the value of one of a description's keys
Currents = immutabledict[str, immutabledict[int, float]]  # by power class, and then by q


class Rule(NamedTuple):
    """Something that a figure rests on."""

    figure: str
    basis: str
    text: str


class Design(NamedTuple):
    """A designer's choices. keys.py says what each means, and which values it may have."""

    butterflies: int
    cache_entries: int
    srams_per_bank: int
    sram_ports: int
    entry_bits: int
    ntt_max_n: int
    compressed_constants: bool
    program_words: int
    multiplier: str
    modulus: int
    generator: str
    keccak: bool
    dma: bool
    host_code_kb: int
    host_data_kb: int

    @property
    def ports_per_bank(self) -> int:
        return self.srams_per_bank * self.sram_ports

    @property
    def butterfly_rate(self) -> float:
        """The butterflies of a cycle. Each reads two entries of a bank, and writes two."""
        return min(self.butterflies, self.ports_per_bank / 2)

    @property
    def copy_rate(self) -> int:
        """The entries that cross from one bank to the other in a cycle."""
        return min(self.ports_per_bank, 4 * self.butterflies)


class Terms(NamedTuple):
    """Cycles as a sum of terms."""

    fixed: float
    per_coefficient: float
    per_stage: float
    per_butterfly: float
    per_block: float
    block_words: float
    per_word: float
    per_table_entry: float

    def cycles(self, n: int, table_entries: int) -> int:
        """Sums all the terms but those that depend on how many words a sampler draws."""
        stages = n.bit_length() - 1
        blocks = math.ceil(n / self.block_words) if self.per_block else 0
        return int(
            self.fixed
            + math.ceil((self.per_coefficient + self.per_table_entry * table_entries) * n)
            + (self.per_stage + math.ceil(self.per_butterfly * n / 2)) * stages
            + self.per_block * blocks
        )


class Formula(NamedTuple):
    """A row of data/model/cycles.csv."""

    when: str  # It is empty, or a condition that `timing.formulas` knows.
    power_class: str
    limited_by: str  # It is "butterflies" or "srams" if more of those would speed it up.
    terms: Terms
    as_built: Terms  # The current was measured over these cycles.


class Generator(NamedTuple):
    """A row of data/model/generators.csv: a generator that can feed the samplers."""

    name: str
    block_cycles: int
    block_words: int
    pj_per_bit: float
    area_kge: float


class Modulus(NamedTuple):
    """The constants that the chip holds for a modulus."""

    barrett: tuple[int, int] | None  # m and k
    rejection_scale: int
    is_dedicated: bool  # The pseudo-configurable multiplier has a reduction for it.


class Supply(NamedTuple):
    """The voltage curve. Currents are measured at the nominal point, and scaled from there."""

    nominal_vdd: float
    nominal_fmhz: float
    nominal_leakage_ua: float
    max_vdd: float
    leakage_scale_ua: float
    leakage_exponent_per_v: float
    clocks: tuple[tuple[float, float], ...]  # the highest clock at each of some supplies
    leakage_factors: tuple[tuple[float, float], ...] = ()  # a measured leakage over the curve's

    @property
    def min_vdd(self) -> float:
        return self.clocks[0][0]

    def checked(self, vdd: Any) -> tuple[float, float]:
        """Refuses a supply that is off the curve. Otherwise it gives it, with its highest clock."""
        least, most = self.min_vdd, self.max_vdd
        is_number = isinstance(vdd, (float, numbers.Real))
        if not (is_number and least <= round(vdd, 12) <= most):
            raise InputError(f"vdd must be {least} to {most} volts, not {vdd!r}")
        return float(vdd), self.max_fmhz(float(vdd))

    def power_uw(self, nominal_current_ua: float, vdd: float, fmhz: float) -> float:
        """Scales a nominal current's leakage and its switching separately."""
        switching_ua = nominal_current_ua - self.nominal_leakage_ua
        scale = (fmhz / self.nominal_fmhz) * (vdd / self.nominal_vdd)
        return vdd * (self.leakage_ua(vdd) + switching_ua * scale)

    def max_fmhz(self, vdd: float) -> float:
        # Rounding only sheds the float's error, so that 0.89 V allows exactly 42 MHz.
        return round(_on_line(self.clocks, vdd), 12)

    def leakage_ua(self, vdd: float) -> float:
        curve = self.leakage_scale_ua * math.exp(self.leakage_exponent_per_v * vdd)
        if not (factors := self.leakage_factors):
            return curve
        # Beyond the measured supplies, the nearest one's factor holds.
        level = (0.0, factors[0][1]), *factors, (math.inf, factors[-1][1])
        return curve * _on_line(level, vdd)


def _on_line(points: Sequence[tuple[float, float]], x: float) -> float:
    """Joins the points with straight lines, of which the first and the last go on."""
    last = len(points) - 1
    right = next((index for index in range(1, last) if x <= points[index][0]), last)
    (x0, y0), (x1, y1) = points[right - 1], points[right]
    return y0 + (y1 - y0) * ((x - x0) / (x1 - x0))


class Processor(NamedTuple):
    """The RISC-V host. Every instruction that is not named here takes one cycle."""

    store_cycles: int
    divide_cycles: int
    permutation_cycles: int  # It waits so long for the Keccak core.
    awake_pj: float  # This is a cycle's switching at the nominal supply.


@dataclass(frozen=True, kw_only=True, repr=False)
class Chip:
    """The description of a chip. `as_built.sapphire()` is the real one; see also variants.py."""

    name: str
    changes: immutabledict[str, Setting]  # These keys differ from Sapphire's.
    design: Design
    formulas: immutabledict[str, tuple[Formula, ...]]  # by instruction
    prefix_load_cycles: int
    generators: immutabledict[str, Generator]  # by the `prng` that a sampler names
    moduli: immutabledict[int, Modulus]
    currents_ua: Currents  # These were measured on Sapphire.
    given_currents_ua: Currents  # These are of this chip, but with Sapphire's leakage.
    activities: immutabledict[str, str]  # what a plot calls each power class
    supply: Supply
    processor: Processor
    host_cycles: immutabledict[str, float]  # the Python host's prices
    parts: immutabledict[str, str]  # The core's cycles are "exact" or "assumed".

    def __repr__(self) -> str:
        return f"<Chip {self.name}>"

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """The hash, which is kept because some caches look the chip up in every run."""
        return hash(tuple(self._fields().values()))

    def _fields(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._fields(),)

    @cached_property
    def cache_entries(self) -> int:
        return self.design.cache_entries

    @property
    def program_words(self) -> int:
        return self.design.program_words

    @property
    def memory_kb(self) -> tuple[int, int]:
        return self.design.host_code_kb, self.design.host_data_kb

    @property
    def units(self) -> tuple[str, ...]:
        """The units that the chip has. The samplers go with the Keccak core."""
        return UNITS if self.design.keccak else ("ntt",)

    @property
    def bank_entries(self) -> int:
        return self.cache_entries // 2

    def slots(self, n: int) -> int:
        """Gives the number of polynomials of dimension n that the cache holds."""
        return self.cache_entries // n

    def same_bank(self, n: int, slot: int, other: int) -> bool:
        return (slot * n < self.bank_entries) == (other * n < self.bank_entries)

    def has_dedicated_reduction(self, q: int) -> bool:
        """Says whether q is one that a pseudo-configurable multiplier takes."""
        return q.bit_count() == 1 or (q in self.moduli and self.moduli[q].is_dedicated)

    def can_multiply(self, q: int) -> bool:
        """Says whether the multiplier takes q, and an entry holds the products."""
        kind = self.design.multiplier
        if kind == "pseudo-configurable" and not self.has_dedicated_reduction(q):
            return False
        return 2 <= q <= 1 << self.design.entry_bits and self.design.modulus in (0, q)

    def barrett_constants(self, q: int) -> tuple[int, int] | None:
        """Gives m and k, or None where a mask or folding reduces instead.

        The host supplies them for a modulus that the chip does not hold, and that choice is ours.
        """
        held = self.moduli[q].barrett if q in self.moduli else None
        if held or (self.has_dedicated_reduction(q) and self.design.multiplier != "configurable"):
            return held
        k = 2 * q.bit_length()
        return (1 << k) // q, k

    def rejection_bound(self, q: int) -> int:
        """Gives the multiple of q below which `rej_sample` accepts a candidate."""
        return q * self.moduli[q].rejection_scale if q in self.moduli else q


@functools.lru_cache(maxsize=256)
def interned(chip: Chip) -> Chip:
    """Gives one object for all equal chips, so that a cache need not compare their tables."""
    return chip


def _unpickled(fields: dict[str, Any]) -> Chip:
    return interned(Chip(**fields))
