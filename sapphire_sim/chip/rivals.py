"""Two other accelerators, as far as their papers describe them. rivals/ has their datapaths."""

from __future__ import annotations

import dataclasses
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from immutabledict import immutabledict

from sapphire_sim.chip.description import DEFAULT_VDD, Chip, Rule, Setting
from sapphire_sim.errors import FitError, InputError, one_of
from sapphire_sim.support import bundle

_LOW_VDD = 0.7  # The ASIC's energy was measured only here.


class PublishedSupply(NamedTuple):
    """Operating points that a paper states. No curve joins them."""

    owner: str
    clocks: Mapping[float | None, float]  # the highest clock by supply; None if none is stated
    powers_uw: Mapping[tuple[float, float], float] = {}  # by supply and clock

    def checked(self, vdd: Any) -> tuple[Any, float]:
        if None in self.clocks and (vdd is None or type(vdd) is type(DEFAULT_VDD)):
            return None, self.clocks[None]
        for stated, fmhz in self.clocks.items():
            if stated and isinstance(vdd, float) and math.isclose(vdd, stated):
                return stated, fmhz
        points = [f"{stated} V (up to {most:g} MHz)" for stated, most in self.clocks.items()]
        if None in self.clocks:
            raise InputError(
                f"the {self.owner} has no vdd, since its paper states none: it has only a clock, "
                f"of up to {self.clocks[None]:g} MHz"
            )
        raise InputError(f"the {self.owner} runs at {one_of(points)}, and not at {vdd!r}")

    def power_uw(self, nominal_current_ua: float, vdd: float, fmhz: float) -> float:
        """Gives NaN where the paper supports no figure."""
        return self.powers_uw.get((vdd, fmhz), math.nan)


@functools.cache
def _published() -> Mapping[tuple[str, str], float]:
    rows = bundle.read_table("measurements/other_accelerators.csv")
    return {(row["design"], row["quantity"]): float(row["value"]) for row in rows}


@dataclass(frozen=True, repr=False)
class Rival(ABC):
    DESIGN: ClassVar[str]  # This is its value of the key `design`.
    TITLE: ClassVar[str]
    SCHEMES: ClassVar[tuple[str, ...]]
    TOO_LARGE: ClassVar[tuple[str, ...]] = ()  # These are tried, so that the refusal can say why.
    AS_PUBLISHED: ClassVar[Mapping[str, int]]  # Of these, a user gives only the `KEYS`.
    KEYS: ClassVar[tuple[str, ...]] = ()
    SCOPE: ClassVar[str]  # This says what its figures cover.
    UNITS: ClassVar[Mapping[str, str]]  # the basis of each unit's cycles

    build: immutabledict[str, int]

    def __repr__(self) -> str:
        return f"<{self.name}>"

    @property
    def name(self) -> str:
        return self.TITLE

    @property
    def changes(self) -> Mapping[str, Setting]:
        """The keys that make it again. Its scheme decides the rest."""
        own = {key: self.build[key] for key in self.KEYS if key in self.extrapolations}
        return {"design": self.DESIGN, **own}

    @property
    def extrapolations(self) -> Mapping[str, int]:
        """What differs from any build that its paper describes."""
        return {}

    @property
    def basis(self) -> str:
        return "extrapolated" if self.extrapolations else "modelled"

    @property
    def parts(self) -> Mapping[str, str]:
        weaker = {"published": "extrapolated"} if self.extrapolations else {}
        return {unit: weaker.get(basis, basis) for unit, basis in self.UNITS.items()}

    def built_for(self, scheme: str, parameters: Mapping[str, int]) -> Rival:
        own = {key: parameters[key] for key in self.build if key not in self.KEYS}
        return dataclasses.replace(self, build=self.build | own)

    def published(self, quantity: str) -> float:
        return _published()[self._published_as, quantity]

    @property
    @abstractmethod
    def _published_as(self) -> str: ...

    @property
    @abstractmethod
    def supply(self) -> PublishedSupply: ...

    @property
    @abstractmethod
    def resources(self) -> Mapping[str, float]:
        """Its size, as published."""

    @abstractmethod
    def rules(self) -> Iterator[Rule]: ...


class SaberAsic(Rival):
    DESIGN, TITLE, SCHEMES = "saber-asic", "Saber ASIC", ("LightSaber", "Saber")
    TOO_LARGE = ("FireSaber",)
    AS_PUBLISHED = immutabledict(mac_multipliers=4, l=3, mu=8, et=4)
    KEYS = ("mac_multipliers",)
    SCOPE = "It runs the whole step, with its hashing. Commands and the serial port cost nothing."
    UNITS = immutabledict(
        **dict.fromkeys(("evaluation", "mac", "interpolation"), "published"),
        **dict.fromkeys(
            ("operands", "keccak", "sampler", "rounding", "copying", "verify"), "assumed"
        ),
    )
    _published_as = TITLE

    @property
    def name(self) -> str:
        changes = ", ".join(f"{key} = {value}" for key, value in self.extrapolations.items())
        return f"{self.TITLE} with {changes}" if changes else self.TITLE

    @property
    def extrapolations(self) -> Mapping[str, int]:
        return {key: value for key, value in self.build.items() if value != self.AS_PUBLISHED[key]}

    @property
    def _pj_per_cycle(self) -> float:
        return 1000 * self.published("kem_total_energy") / self.published("kem_total_cycles")

    @property
    def supply(self) -> PublishedSupply:
        low, high = map(self.published, ("frequency_low_voltage", "max_frequency"))
        powers = {} if self.extrapolations else {(_LOW_VDD, low): self._pj_per_cycle * low}
        return PublishedSupply(self.TITLE, {_LOW_VDD: low, 1.1: high}, powers)

    @property
    def resources(self) -> Mapping[str, float]:
        keys = {"area_mm2": "area", "keccak_area_mm2": "keccak_area", "memory_kb": "memory"}
        return {key: self.published(each) for key, each in keys.items() if not self.extrapolations}

    def rules(self) -> Iterator[Rule]:
        yield Rule("cycles", self.parts["mac"], "the multiplier's loops")
        yield Rule(
            "cycles", "assumed",
            "elsewhere a word read or written takes 1 cycle and a permutation 24, which is a rule "
            "that we chose with the paper's totals in view",
        )  # fmt: skip
        if self.extrapolations:
            yield Rule(
                "cycles", "extrapolated", "the real chip has 4 multipliers a unit, and runs Saber"
            )
            yield Rule("energy", "unknown", "the paper measures only the chip as it was built")
            return
        yield Rule(
            "energy", "calibrated",
            f"{self._pj_per_cycle:.2f} pJ a cycle, from the paper's energies at {_LOW_VDD} V and "
            f"{self.supply.clocks[_LOW_VDD]:g} MHz (it also states a mean of "
            f"{self.published('average_power'):g} uW, which does not fit them); there is no figure "
            "for another point, or by unit",
        )  # fmt: skip
        yield Rule(
            "area", "published",
            "{area_mm2:g} mm2 at 65 nm, without Keccak's {keccak_area_mm2:g} mm2, and seemingly "
            "without the data memory".format_map(self.resources),
        )  # fmt: skip


class KyberFpga(Rival):
    DESIGN, TITLE, SCHEMES = "kyber-fpga", "Kyber FPGA", ("Kyber-v1-512", "Kyber-v1-1024")
    AS_PUBLISHED = immutabledict(k=0)  # A scheme chooses the build.
    SCOPE = "Hashing, sampling, compression and transfers are done outside, at no cost."
    UNITS = immutabledict(transforms="derived", products="published", sums="published")

    @property
    def name(self) -> str:
        return f"{self.TITLE} (arithmetic only)"

    def built_for(self, scheme: str, parameters: Mapping[str, int]) -> Rival:
        rival = super().built_for(scheme, parameters)
        if scheme != f"Kyber-v1-{256 * parameters['k']}":
            raise FitError(
                f"the {self.TITLE} has a build for k = 2, which runs Kyber-v1-512, and one for "
                "k = 4, which runs Kyber-v1-1024: k cannot be changed"
            )
        return rival

    @property
    def _published_as(self) -> str:
        return f"{self.TITLE} (Kyber{256 * (self.build['k'] or 2)})"

    @property
    def supply(self) -> PublishedSupply:
        return PublishedSupply(self.TITLE, {None: self.published("max_frequency")})

    @property
    def resources(self) -> Mapping[str, float]:
        keys = "luts", "flip_flops", "dsps", "block_rams"
        return {key: int(self.published(key)) for key in keys if self.build["k"]}

    def rules(self) -> Iterator[Rule]:
        yield Rule("cycles", "published", "each command's multiplications and pipeline")
        yield Rule(
            "cycles", "derived",
            "the inverse transform of one polynomial is that of a pair, and the steps' totals are "
            "our sums of commands",
        )  # fmt: skip
        yield Rule("energy", "unknown", "the paper gives no power")
        if not self.resources:
            return
        yield Rule(
            "area", "published",
            "{luts} LUTs, {flip_flops} flip-flops, {dsps} DSP and {block_rams} block RAMs of an "
            "Artix-7, for k = {k}".format(**self.resources, **self.build),
        )  # fmt: skip


Accelerator = Chip | Rival
RIVALS = {each.DESIGN: each for each in (SaberAsic, KyberFpga)}


def rival_of(settings: Mapping[str, Any]) -> Rival:
    kind = RIVALS[settings["design"]]
    for key in sorted(settings.keys() - {"design", *kind.KEYS}):
        has = f"only {one_of(kind.KEYS)}" if kind.KEYS else "none"
        raise InputError(f"the {kind.TITLE} has no key {key}: it has {has}")
    return kind(immutabledict({k: settings.get(k, v) for k, v in kind.AS_PUBLISHED.items()}))


def as_sapphire(accelerator: Accelerator) -> Chip:
    """Refuses a rival where only Sapphire's core will do."""
    if isinstance(accelerator, Rival):
        raise InputError(
            f"the {accelerator.TITLE} runs only {one_of(accelerator.SCHEMES)}, and only in "
            "protocol, kat, profile, sweep and validate"
        )
    return accelerator
