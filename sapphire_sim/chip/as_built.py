"""Sapphire as it was built, read from data/. Each row there cites its source."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from immutabledict import immutabledict

from sapphire_sim.chip.description import (
    ANY_MODULUS,
    Chip,
    Currents,
    Design,
    Formula,
    Generator,
    Modulus,
    Processor,
    Supply,
    Terms,
    interned,
)
from sapphire_sim.isa.operands import PRNGS
from sapphire_sim.support import bundle


@functools.cache
def constants(table: str) -> Mapping[str, float]:
    """Gives the values in one of the tables of data/model/, by name."""
    return {row["name"]: float(row["value"]) for row in bundle.read_table(f"model/{table}.csv")}


@functools.cache
def generators() -> Mapping[str, Generator]:
    return {
        row["name"]: Generator(
            row["name"],
            *(int(row["block_cycles"]), int(row["block_words"])),
            *(float(row["pj_per_bit"]), float(row["area_kge"])),
        )
        for row in bundle.read_table("model/generators.csv")
    }


@functools.cache
def sapphire() -> Chip:
    given = constants("constants")
    classes = bundle.read_table("model/power_classes.csv")
    prices = {name: value for name, value in constants("host").items() if "power" not in name}
    in_software = constants("variants")["software_permutation_cycles"]
    chip = Chip(
        name="Sapphire",
        changes=immutabledict(),
        design=_design(),
        formulas=_formulas(),
        prefix_load_cycles=int(given["prefix_load_cycles"]),
        generators=immutabledict({name: generators()[name] for name in PRNGS}),
        moduli=_moduli(),
        currents_ua=_currents_ua(),
        given_currents_ua=immutabledict(),
        activities=immutabledict({row["class"]: row["activity"] for row in classes}),
        supply=_supply(given),
        processor=Processor(
            store_cycles=int(given["host_store_cycles"]),
            divide_cycles=int(given["host_divide_cycles"]),
            permutation_cycles=int(given["host_permutation_cycles"]),
            awake_pj=given["host_awake_pj"],
        ),
        host_cycles=immutabledict(prices, software_permutation=in_software),
        parts=immutabledict(core="exact", keccak="estimated", bus="estimated", host="estimated"),
    )
    return interned(chip)


def _design() -> Design:
    def typed(text: str) -> Any:
        return int(text) if text.isdigit() else {"true": True, "false": False}.get(text, text)

    rows = bundle.read_table("model/design.csv")
    return Design(**{row["key"]: typed(row["value"]) for row in rows})


def _supply(given: Mapping[str, float]) -> Supply:
    lowest = given["min_vdd"], given["min_vdd_fmhz"]
    nominal = given["nominal_vdd"], given["nominal_fmhz"]
    fields: dict[str, Any] = {name: given[name] for name in Supply._fields if name in given}
    return Supply(**fields, clocks=(lowest, nominal))


def _formulas() -> immutabledict[str, tuple[Formula, ...]]:
    formulas: dict[str, tuple[Formula, ...]] = defaultdict(tuple)
    for row in bundle.read_table("model/cycles.csv"):
        terms = Terms._make(float(row[key] or 0) for key in Terms._fields)
        formula = Formula(row["when"], row["class"], row["limited_by"], terms, terms)
        formulas[row["operation"]] += (formula,)
    return immutabledict(formulas)


def _moduli() -> immutabledict[int, Modulus]:
    moduli = {}
    for row in bundle.read_table("measurements/barrett.csv"):
        barrett = (int(row["m"]), int(row["k"])) if row["m"] else None
        is_dedicated = row["dedicated_reduction"] == "yes"
        moduli[int(row["q"])] = Modulus(barrett, int(row["rejection_scale"]), is_dedicated)
    return immutabledict(moduli)


def _currents_ua() -> Currents:
    currents: dict[str, dict[int, float]] = defaultdict(dict)
    for row in bundle.read_table("measurements/currents.csv"):
        currents[row["class"]][int(row["q"] or ANY_MODULUS)] = float(row["current_ua"])
    return immutabledict({name: immutabledict(by_q) for name, by_q in currents.items()})
