"""A design's area and leakage, part by part. docs/variants.md gives the rules."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from sapphire_sim.chip.as_built import constants, generators, sapphire
from sapphire_sim.chip.description import Design
from sapphire_sim.support import bundle

_BITS_PER_KB = 8192
_WORD_BITS = 32
_BUTTERFLY, _CACHE, _CONSTANTS, _KECCAK, _HOST = (
    "Butterfly + ALU",
    "LWE Polynomial Cache",
    "NTT Constants RAM",
    "Keccak Core + Sampler",
    "RISC-V Processor + Memory",
)


class Part(NamedTuple):
    key: str
    name: str
    basis: str  # of its logic or its SRAM: "published", "derived" or "assumed"
    logic_kge: float
    sram_kb: float
    area_kge: float  # This is the logic and the SRAM together.
    leakage_share: float  # This is a share of Sapphire's whole leakage.


class Area(NamedTuple):
    """The crypto core's area. The host's is unpublished, and is not in it."""

    parts: tuple[Part, ...]
    host_leakage_share: float

    @property
    def logic_kge(self) -> float:
        return _total(self.parts, "logic_kge")

    @property
    def sram_kb(self) -> float:
        return _total(self.parts, "sram_kb")

    @property
    def area_kge(self) -> float:
        return _total(self.parts, "area_kge")

    @property
    def area_mm2(self) -> float:
        published = constants("variants")["core_mm2"]
        return published * (self.area_kge / area_of(sapphire().design).area_kge)

    @property
    def leakage_factor(self) -> float:
        """The whole chip's leakage, over Sapphire's."""
        return round(sum(part.leakage_share for part in self.parts) + self.host_leakage_share, 12)


def _total(parts: tuple[Part, ...], figure: str) -> float:
    # Rounding only sheds the floats' error, so that Sapphire has exactly 106 kGE.
    return round(float(sum(getattr(part, figure) for part in parts)), 9)


@functools.cache
def _leakage_shares() -> Mapping[str, float]:
    """The paper's powers by module are simulated, so only their proportions are used."""
    rows = bundle.read_table("measurements/module_area_power.csv")
    whole = sum(float(row["leakage_uw"]) for row in rows)
    return {row["module"]: float(row["leakage_uw"]) / whole for row in rows}


def _butterflies_kge(design: Design) -> float:
    given, kind = constants("variants"), design.multiplier
    kinds = ("pseudo-configurable", "configurable") if kind == "both" else (kind,)
    each = sum(given[f"{name}_synthesis_kge"] for name in (*kinds, "adders"))
    return design.butterflies * each * given["core_logic_kge"] / given["core_synthesis_kge"]


def _cache_kb(design: Design) -> float:
    return design.cache_entries * design.entry_bits / _BITS_PER_KB


def _constants_kb(design: Design) -> float:
    kind = "compressed" if design.compressed_constants else "plain"
    entries = constants("variants")[f"{kind}_constants"] * design.ntt_max_n
    return entries * design.entry_bits / _BITS_PER_KB


def _program_kb(design: Design) -> float:
    return design.program_words * _WORD_BITS / _BITS_PER_KB


@functools.lru_cache(maxsize=256)
def area_of(design: Design) -> Area:
    given, shares, built = constants("variants"), _leakage_shares(), sapphire().design
    kge_per_kb = given["dual_port_kge"] / _cache_kb(built)

    def logic(key: str, name: str, basis: str, kge: float, share: float) -> Part:
        return Part(key, name, basis, kge, 0.0, kge, share)

    def sram(key: str, name: str, kb: float, built_kb: float, share: float, ports: int = 1) -> Part:
        basis = "published" if kb == built_kb else "derived"
        return Part(key, name, basis, 0.0, kb, kb * ports * kge_per_kb, share)

    butterflies, keccak = _butterflies_kge(design), generators()["SHAKE-128"].area_kge
    cache, table, program = _cache_kb(design), _constants_kb(design), _program_kb(design)
    share_per_kb = shares[_CACHE] / _cache_kb(built)
    parts = [
        logic(
            "butterflies", "Butterflies and ALU", "derived", butterflies,
            shares[_BUTTERFLY] * butterflies / _butterflies_kge(built),
        )
    ]  # fmt: skip
    if design.keccak:
        parts.append(logic("keccak", "Keccak core", "published", keccak, shares[_KECCAK]))
    if other := generators().get(design.generator):
        share = shares[_KECCAK] * other.area_kge / keccak
        parts.append(logic("generator", "Generator", "published", other.area_kge, share))
    rest = given["core_logic_kge"] - _butterflies_kge(built) - keccak
    parts += [
        logic("control", "Decoder, samplers and the rest", "derived", rest, 0.0),
        sram(
            "cache", "Polynomial cache", cache, _cache_kb(built),
            share_per_kb * cache * design.sram_ports, design.sram_ports,
        ),
        sram(
            "constants", "Transform constants", table, _constants_kb(built),
            shares[_CONSTANTS] * table / _constants_kb(built),
        ),
        # No leakage is published for Sapphire's program memory, so only growth is charged.
        sram(
            "program", "Program memory", program, _program_kb(built),
            share_per_kb * max(0.0, program - _program_kb(built)),
        ),
        sram("cdt", "CDT", given["cdt_kb"], given["cdt_kb"], 0.0),
    ]  # fmt: skip
    host_kb, built_kb = (each.host_code_kb + each.host_data_kb for each in (design, built))
    return Area(tuple(parts), shares[_HOST] * host_kb / built_kb)
