"""The chips of a sweep: a base, and the keys that take several values."""

import contextlib
import functools
import itertools
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip, Setting
from sapphire_sim.chip.keys import checked, find_key, value_text
from sapphire_sim.chip.reading import (
    ChipOption,
    checked_settings,
    items_of,
    names_a_file,
    settings_in,
)
from sapphire_sim.chip.rivals import RIVALS, Accelerator, Rival, SaberAsic
from sapphire_sim.chip.variants import settings_of, variant
from sapphire_sim.errors import InputError
from sapphire_sim.protocols.catalogue import built_for
from sapphire_sim.support import limits, text
from sapphire_sim.tools.sweep.axes import DEFAULT_VDDS, listed, spelt, voltages

Settings = Mapping[str, Setting]


class Variant(NamedTuple):
    """One chip of a grid. If there can be no such chip, it says why."""

    settings: Settings
    key: str  # It is the same wherever the chip is, in whichever grid.
    chip: Accelerator | None
    reason: str = ""


def changed(settings: Settings) -> dict[str, Setting]:
    """Leaves out what the chip has anyway."""
    built = {"design": "sapphire", **sapphire().design._asdict(), **SaberAsic.AS_PUBLISHED}
    return {key: value for key, value in settings.items() if value != built.get(key)}


def key_of(settings: Settings) -> str:
    return json.dumps(changed(settings), sort_keys=True)


def variant_of(settings: Settings, target: str = "") -> Variant:
    key = key_of(settings)
    try:
        chip = variant(checked_settings(settings))
        return Variant(settings, key, built_for(chip, target, {}) if target else chip)
    except InputError as error:
        return Variant(settings, key, None, error.message)


@functools.lru_cache(maxsize=limits.SWEEP_CHIPS)
def variant_for(key: str) -> Variant:
    return variant_of(json.loads(key))


@dataclass(frozen=True)
class Chips:
    """Every key that a sweep states, with its values. With none, the chip is Sapphire as built."""

    values: Mapping[str, Sequence[Setting]] = field(default_factory=dict)
    files: Sequence[str] = ()
    target: str = ""  # A rival's build follows its scheme.

    @property
    def are_rivals(self) -> bool:
        return self.base.get("design") in RIVALS

    @cached_property
    def axes(self) -> list[str]:
        return [key for key, values in self.values.items() if len(values) > 1]

    @property
    def base(self) -> dict[str, Setting]:
        return {key: values[0] for key, values in self.values.items() if len(values) == 1}

    @property
    def count(self) -> int:
        return math.prod(map(len, self.values.values()))

    @property
    def default_vdds(self) -> list[Any]:
        """A rival's own supplies, or else the usual ones and any that a description states."""
        if self.are_rivals and self.possible and isinstance(rival := self.possible[0], Rival):
            return list(rival.supply.clocks)
        clocks = (key.partition(".") for key in self.values)
        stated = [float(vdd) for table, _, vdd in clocks if table == "max_fmhz"]
        return sorted({*voltages([DEFAULT_VDDS]), *stated})

    @cached_property
    def variants(self) -> list[Variant]:
        rows = itertools.product(*self.values.values())
        return [variant_of(self._settings(row), self.target) for row in rows]

    @cached_property
    def possible(self) -> list[Accelerator]:
        return [each.chip for each in self.variants if each.chip]

    @property
    def only(self) -> Accelerator | None:
        return None if self.axes else self.variants[0].chip

    def _settings(self, row: Iterable[Setting]) -> Settings:
        settings = dict(zip(self.values, row, strict=True))
        # One prime serves a sweep of the multipliers, of which only the fixed one takes it.
        is_general = "multiplier" in self.axes and settings["multiplier"] != "fixed"
        if is_general and "modulus" not in self.axes:
            settings.pop("modulus", None)
        return settings


def chips_from(given: ChipOption) -> Chips:
    """Reads the items of --chip. A key's list or range takes the place of its single value."""
    base: dict[str, Setting] = {}
    axes: dict[str, list[Setting]] = {}
    items = [settings_of(given)] if isinstance(given, (Chip, Rival)) else items_of(given)
    for item in items:
        single, several = _split(item)
        for key, value in settings_in(single).items():
            if key in axes:  # As with a define, a key that comes again gains the value.
                axes[key] = list(dict.fromkeys([*axes[key], value]))
            base[key] = value
        for typed, texts in several:
            key = find_key(typed)[0]
            axes[key] = list(dict.fromkeys([*axes.get(key, ()), *_values(key, texts)]))
    for key in [key for key in axes if len(axes[key]) == 1]:
        base |= checked_settings({key: axes.pop(key)[0]})
    if "design" in axes:
        raise InputError("a sweep has one design, since two designs' figures cover different work")
    if base.get("design") in RIVALS:  # This refuses a key that it does not have.
        variant(base | {key: values[0] for key, values in axes.items()})
    base = changed(base) if axes else settings_of(variant(base))
    files = [os.fspath(item) for item in items if not isinstance(item, Mapping)]
    return Chips({key: [base[key]] for key in base} | axes, list(filter(names_a_file, files)))


def _split(item: Any, above: tuple[str, ...] = ()) -> tuple[Any, list[tuple[str, list[str]]]]:
    """Parts an item into what any command would take, and its keys with lists or ranges."""
    if not isinstance(item, Mapping):
        if names_a_file(item):
            return item, []
        key, _, value = item.translate(text.PLAIN_CHARACTERS).partition("=")
        return ({}, [(key.strip(), [value])]) if _is_several(key.strip(), value) else (item, [])
    single, several = {}, []
    for key, value in item.items():
        path = (*above, str(key))
        if key == "name" and isinstance(value, list) and len(value) == 1:
            single[key] = value[0]  # A stored grid has it so.
        elif isinstance(value, Mapping) and len(path) < limits.NESTING_DEPTH:
            single[key], within = _split(value, path)
            several += within
        elif _is_several(typed := ".".join(path), value):
            several.append((typed, spelt(typed, value)))
        else:
            single[key] = value
    return single, several


def _is_several(key: str, value: object) -> bool:
    if key.lower() == "name" or isinstance(value, (bytes, Mapping)):
        return False
    if isinstance(value, str):
        return "=" not in value and bool(re.search("[,:]", value))
    return value.ndim > 0 if isinstance(value, np.ndarray) else isinstance(value, Iterable)


def _values(key: str, texts: Iterable[str]) -> Iterator[Setting]:
    """Yields a value that the key may not have as it was typed, since its points are reported."""
    allowed = find_key(key)[1]

    def allowed_value(typed: str) -> Setting | None:
        with contextlib.suppress(InputError):
            return checked(key, typed, allowed)
        return None

    for typed in texts:
        items = listed(f"--chip {key}", typed, limits.SWEEP_CHIPS)
        # As on other commands, 16,384 is one number, unless it also reads well as a list.
        if allowed_value(typed) is not None and any(
            allowed_value(item) is None or re.match("0[0-9]", item) for item in items
        ):
            items = [typed]
        for item in items:
            if (value := allowed_value(item)) is None:
                value = int(item) if re.fullmatch("[0-9]{1,15}", item) else item
            yield value


def settings_text(settings: Settings) -> str:
    return " ".join(f"{key}={value_text(value)}" for key, value in settings.items())


def difference(earlier: Chips, now: Chips) -> str:
    """Says how two sweeps' chips differ. A key that is an axis of either only changes the grid."""
    built, was, has = sapphire().design._asdict(), earlier.base, now.base

    def said(settings: Settings, key: str) -> str:
        value = settings.get(key, built.get(key))
        return "unstated" if value is None else value_text(value)

    keys = [key for key in was | has if key not in (*earlier.axes, *now.axes)]
    return "; ".join(
        f"its {key} is {said(was, key)}, not {said(has, key)}"
        for key in keys
        if was.get(key) != has.get(key)
    )
