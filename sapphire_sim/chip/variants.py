"""A variant of Sapphire, worked out from the keys that differ. docs/variants.md has the rules."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from immutabledict import immutabledict

from sapphire_sim.chip.area import area_of
from sapphire_sim.chip.as_built import constants, generators, sapphire
from sapphire_sim.chip.description import (
    ANY_MODULUS,
    Chip,
    Currents,
    Design,
    Formula,
    Generator,
    Setting,
    Supply,
    interned,
)
from sapphire_sim.chip.keys import DESIGN_KEYS, formula_key, value_text
from sapphire_sim.chip.rivals import RIVALS, Accelerator, rival_of
from sapphire_sim.errors import InputError
from sapphire_sim.isa.architecture import is_prime

Changes = Mapping[str, Any]


def variant(settings: Mapping[str, Setting]) -> Accelerator:
    """Makes the chip with these keys, which `reading.checked_settings` has checked one by one."""
    if settings.get("design") in RIVALS:
        return rival_of(settings)
    if "mac_multipliers" in settings:
        raise InputError("mac_multipliers is a key of saber-asic, and Sapphire has butterflies")
    built = sapphire().design._asdict()
    changes = {key: settings[key] for key in built if settings.get(key, built[key]) != built[key]}
    changes |= {key: settings[key] for key in sorted(settings.keys() - {"name", "design", *built})}
    return _variant(immutabledict(changes), str(settings.get("name", "")))


def settings_of(chip: Accelerator) -> dict[str, Setting]:
    """Gives the keys from which `variant` makes this chip again."""
    named = isinstance(chip, Chip) and chip.name != _name(chip.changes)
    return {**({"name": chip.name} if named else {}), **chip.changes}


def changes_text(changes: Changes) -> str:
    """Lists the choices, and counts the measurements."""
    said = [f"{key} = {value_text(changes[key])}" for key in changes if key in DESIGN_KEYS]
    if given := len(changes) - len(said):
        said.append(f"{given} given figure{'s' * (given > 1)}")
    return ", ".join(said)


def _name(changes: Changes) -> str:
    return f"Sapphire with {changes_text(changes)}" if changes else "Sapphire"


@functools.lru_cache(maxsize=256)
def _variant(changes: immutabledict[str, Any], name: str) -> Chip:
    built = sapphire()
    if name.casefold() == built.name.casefold() and changes:
        raise InputError(f"a chip with {changes_text(changes)} is not {name}: choose another name")
    design = built.design._replace(**{key: changes[key] for key in changes if key in DESIGN_KEYS})
    for conflict in _conflicts(design):
        raise InputError(conflict)
    supply = _supply(design, changes)
    timing = {f"{key}_cycles": value for key, value in _table(changes, "cycles.processor").items()}
    prices = {"bus_word": constants("variants")["dma_word_cycles"]} if design.dma else {}
    chip = dataclasses.replace(
        built,
        name=name or _name(changes),
        changes=changes,
        design=design,
        formulas=immutabledict(
            (instruction, tuple(_formula(instruction, row, design, changes) for row in rows))
            for instruction, rows in built.formulas.items()
        ),
        prefix_load_cycles=changes.get("cycles.prefix.load", built.prefix_load_cycles),
        generators=immutabledict(
            (prng, _generator(prng, design, changes)) for prng in built.generators
        ),
        given_currents_ua=_given_currents(changes, supply),
        supply=supply,
        processor=built.processor._replace(
            **timing, awake_pj=changes.get("host_awake_pj", built.processor.awake_pj)
        ),
        host_cycles=immutabledict(built.host_cycles | prices | _table(changes, "cycles.host")),
    )
    if core_timing(chip) != core_timing(built):
        chip = dataclasses.replace(chip, parts=immutabledict(built.parts, core="assumed"))
    return interned(chip)


def core_timing(chip: Chip) -> tuple[object, ...]:
    """Gives all that the core's cycles depend on, apart from where the banks meet."""
    return chip.formulas, chip.prefix_load_cycles, chip.generators


def _table(changes: Changes, name: str) -> dict[str, Any]:
    start = f"{name}."
    return {key.removeprefix(start): changes[key] for key in changes if key.startswith(start)}


def _conflicts(design: Design) -> Iterator[str]:
    q, is_fixed = design.modulus, design.multiplier == "fixed"
    if is_fixed and not q:
        yield "multiplier = fixed needs its prime, as in modulus = 12289"
    if q and not is_fixed:
        yield f"modulus = {q} needs multiplier = fixed, and not {design.multiplier}"
    if q and not is_prime(q):
        yield f"modulus = {q} is not prime, and multiplier = fixed is for one prime"
    if q > 1 << design.entry_bits:
        yield f"modulus = {q} needs {q.bit_length()} bits, but entry_bits = {design.entry_bits}"
    if design.generator != "shake" and not design.keccak:
        yield (
            f"generator = {design.generator} has nothing to feed, since keccak = false takes the "
            "samplers away too"
        )


def warnings_of(chip: Accelerator) -> Iterator[str]:
    """Yields what is possible, but is unlikely to be meant."""
    if not isinstance(chip, Chip):
        return
    design = chip.design
    if design.butterfly_rate < design.butterflies:
        yield (
            f"butterflies = {design.butterflies} needs {2 * design.butterflies} ports in a bank, "
            f"but srams_per_bank = {design.srams_per_bank} and sram_ports = {design.sram_ports} "
            f"give {design.ports_per_bank}: the rate is {design.butterfly_rate:g} a cycle, so "
            "butterflies are idle"
        )
    in_use = {each.name for each in chip.generators.values() if design.keccak}
    for name in generators().keys() - in_use:
        if _table(chip.changes, f"cycles.{name.lower()}"):
            yield f"cycles.{name.lower()} changes nothing, since {name} feeds no sampler here"


def _formula(instruction: str, formula: Formula, design: Design, changes: Changes) -> Formula:
    built, terms = sapphire().design, formula.terms
    if formula.limited_by:
        rate = "butterfly_rate" if formula.limited_by == "butterflies" else "copy_rate"
        speedup = getattr(design, rate) / getattr(built, rate)
        terms = terms._replace(
            per_coefficient=terms.per_coefficient / speedup,
            per_butterfly=terms.per_butterfly / speedup,
        )
    given = _table(changes, formula_key(instruction, formula))
    own = {term: value for term, value in given.items() if term in terms._fields}
    return formula._replace(terms=terms._replace(**own))


def _generator(prng: str, design: Design, changes: Changes) -> Generator:
    generator = generators()[prng if design.generator == "shake" else design.generator]
    return generator._replace(**_table(changes, f"cycles.{generator.name.lower()}"))


def _by_supply(changes: Changes, table: str) -> dict[float, float]:
    return {float(vdd): value for vdd, value in _table(changes, table).items()}


def _supply(design: Design, changes: Changes) -> Supply:
    built = sapphire().supply
    clocks = sorted((dict(built.clocks) | _by_supply(changes, "max_fmhz")).items())
    leakages = sorted(_by_supply(changes, "leakage_ua").items())
    _require_rising("max_fmhz", clocks, changes)
    _require_rising("leakage_ua", leakages, changes)
    supply = built._replace(
        clocks=tuple(clocks),
        max_vdd=max(built.max_vdd, clocks[-1][0]),
        leakage_scale_ua=built.leakage_scale_ua * area_of(design).leakage_factor,
    )
    factors = ((vdd, measured / supply.leakage_ua(vdd)) for vdd, measured in leakages)
    return supply._replace(leakage_factors=tuple(factors))


def _require_rising(table: str, points: Iterable[tuple[float, float]], changes: Changes) -> None:
    def said(vdd: float, value: float) -> str:
        key = f"{table}.{vdd:g}"
        return f"{key} = {value:g}" + ("" if key in changes else " (Sapphire's)")

    for low, high in itertools.pairwise(points):
        if low[1] > high[1]:
            raise InputError(
                f"{said(*low)} is above {said(*high)}, but it cannot fall as the supply rises"
            )


def _given_currents(changes: Changes, supply: Supply) -> Currents:
    built = sapphire().supply
    leakage = supply.leakage_ua(built.nominal_vdd)
    # A measurement holds this chip's leakage, and the other currents hold Sapphire's.
    added = leakage - built.leakage_ua(built.nominal_vdd)
    currents: dict[str, dict[int, float]] = defaultdict(dict)
    for key, current in _table(changes, "current_ua").items():
        if current - added <= built.nominal_leakage_ua:
            raise InputError(
                f"current_ua.{key} = {current:g} is not above the chip's leakage, which is about "
                f"{leakage:.0f} uA: give the whole current in uA, at 1.1 V and 72 MHz"
            )
        power_class, _, q = key.partition(".")
        currents[power_class][int(q or ANY_MODULUS)] = current - added
    return immutabledict({name: immutabledict(by_q) for name, by_q in currents.items()})
