"""The keys of a chip's description, and the values that each may have.

Users' files hold these names, so never change one. A table's keys are joined by dots, as in TOML.
"""

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.chip.as_built import generators, sapphire
from sapphire_sim.chip.description import Formula, Setting, Terms
from sapphire_sim.chip.reading import DESIGNS
from sapphire_sim.errors import InputError, did_you_mean, one_of, shown
from sapphire_sim.isa.architecture import BLOCK, DIMENSIONS, ENTRY_BITS, ENTRY_MASK
from sapphire_sim.isa.table import SPECS
from sapphire_sim.support import limits


class Span(NamedTuple):
    """Any number between two ends, which are included."""

    least: float
    most: float


Allowed = range | Span | Sequence[Setting]


class Key(NamedTuple):
    allowed: Allowed
    meaning: str


def _powers_of_two(least: int, most: int) -> list[int]:
    return [1 << bits for bits in range(least.bit_length() - 1, most.bit_length())]


_SWITCH = [True, False]
_HOST_KB = range(1, limits.HOST_MEMORY_KB + 1)
_CYCLES = range(limits.CHIP_CONSTANT + 1)
_SOME_CYCLES = _CYCLES[1:]
_RATE = Span(0, limits.CHIP_CONSTANT)
_POSITIVE = Span(0.001, limits.CHIP_CONSTANT)
_VOLTS = Span(0.2, 2)
_WHOLE_TERMS = ("fixed", "per_stage", "per_block", "block_words", "per_word")
_SWITCH_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_OTHER_NAMES = {"cache": "cache_entries", "bank": "srams_per_bank", "rng": "generator"}

DESIGN_KEYS = {
    "butterflies": Key(range(1, limits.BUTTERFLIES + 1), "Butterflies, each with its multiplier"),
    "cache_entries": Key(
        _powers_of_two(2 * BLOCK, limits.CACHE_ENTRIES), "Coefficients in the cache's two banks"
    ),
    "srams_per_bank": Key(_powers_of_two(1, BLOCK), "SRAMs in each bank"),
    "sram_ports": Key([1, 2], "Ports of each SRAM"),
    "entry_bits": Key(range(2, ENTRY_BITS + 1), "Bits of a coefficient or a transform's constant"),
    "ntt_max_n": Key(DIMENSIONS, "The largest n that the transform's constants serve"),
    "compressed_constants": Key(_SWITCH, "Whether those take 2.5 entries a coefficient, or 4"),
    "program_words": Key(range(1, limits.PROGRAM_WORDS + 1), "Words of program memory"),
    "multiplier": Key(
        ("both", "pseudo-configurable", "configurable", "fixed"), "The kind of modular multiplier"
    ),
    "modulus": Key(range(ENTRY_MASK + 1), "The prime of a fixed multiplier, or else 0"),
    "generator": Key(
        ("shake", "aes-128", "aes-256", "chacha20", "trivium"), "What feeds the samplers"
    ),
    "keccak": Key(_SWITCH, "Whether there is a Keccak core, and with it the samplers"),
    "dma": Key(_SWITCH, "Whether words cross the bus by DMA"),
    "host_code_kb": Key(_HOST_KB, "The host's memory for code"),
    "host_data_kb": Key(_HOST_KB, "The host's memory for data"),
}
RIVAL_KEYS = {
    "design": Key(DESIGNS, "Sapphire, or another accelerator"),
    "mac_multipliers": Key(_powers_of_two(1, 64), "The Saber ASIC's multipliers in a MAC unit"),
}


def formula_key(instruction: str, formula: Formula) -> str:
    """Names a formula by its instruction and condition, as in `cycles.poly_modular.mul`."""
    condition = formula.when.rpartition("=")[2].lower()
    return ".".join(filter(None, ("cycles", instruction, condition)))


def _formula_keys() -> Iterator[tuple[str, Setting, Allowed]]:
    for instruction, formulas in sapphire().formulas.items():
        for formula in formulas:
            for term, value in zip(Terms._fields, formula.as_built, strict=True):
                key = f"{formula_key(instruction, formula)}.{term}"
                if term == "fixed":  # A word must take some time, or a loop would take none.
                    yield key, int(value), _CYCLES if SPECS[instruction].is_debug else _SOME_CYCLES
                elif value and term in _WHOLE_TERMS:
                    yield key, int(value), _SOME_CYCLES if term == "block_words" else _CYCLES
                elif value:
                    yield key, value, _RATE


@functools.cache
def measurement_keys() -> Mapping[str, tuple[Setting, Allowed]]:
    """Gives each key for a measurement that names no modulus or supply, with Sapphire's value."""
    chip = sapphire()
    keys = {key: (value, allowed) for key, value, allowed in _formula_keys()}
    keys["cycles.prefix.load"] = chip.prefix_load_cycles, _CYCLES
    for name, generator in generators().items():
        for field in "block_cycles", "block_words":
            keys[f"cycles.{name.lower()}.{field}"] = getattr(generator, field), _SOME_CYCLES
    for name in "store", "divide", "permutation":
        keys[f"cycles.processor.{name}"] = getattr(chip.processor, f"{name}_cycles"), _SOME_CYCLES
    keys |= {f"cycles.host.{name}": (price, _RATE) for name, price in chip.host_cycles.items()}
    keys["host_awake_pj"] = chip.processor.awake_pj, _POSITIVE
    return keys


def _plain(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).lower()


@functools.cache
def _fixed_keys() -> Mapping[str, tuple[str, Allowed]]:
    """Gives the keys by their plain spelling, so that `SRAM-ports` is `sram_ports`."""
    allowed = {key: each.allowed for key, each in (DESIGN_KEYS | RIVAL_KEYS).items()}
    allowed |= {key: each for key, (_, each) in measurement_keys().items()}
    allowed |= {f"current_ua.{name}": _POSITIVE for name in sapphire().currents_ua}
    return {_plain(key): (key, each) for key, each in allowed.items()}


def find_key(typed: str) -> tuple[str, Allowed]:
    """Gives a key as we spell it, and the values that it may have."""
    plain, known = _plain(typed), _fixed_keys()
    if plain in known:
        return known[plain]
    current, _, q = plain.rpartition(".")
    if current.startswith("currentua.") and current in known:
        modulus = checked(f"the modulus in {typed[:80]}", q, range(2, ENTRY_MASK + 1))
        return f"{known[current][0]}.{modulus}", _POSITIVE
    for table in "max_fmhz", "leakage_ua":
        if plain.partition(".")[0] == _plain(table):
            volts = plain.partition(".")[2].removesuffix("v")
            if not volts:
                raise InputError(f"{table} needs its supply in volts, as in {table}.1.1 = 100")
            return f"{table}.{checked(f'the supply in {typed[:80]}', volts, _VOLTS):g}", _POSITIVE
    raise InputError(f"a chip has no key {shown(typed)}{_hint(typed)}")


def _hint(typed: str) -> str:
    names = ["name", *(key for key, _ in _fixed_keys().values()), "max_fmhz.1.1", "leakage_ua.1.1"]
    table, _, last = typed.rpartition(".")
    if table and _plain(last) in map(_plain, ("name", *DESIGN_KEYS)):
        return f": {last} goes at the top of the file, before any [table]"
    for word, key in _OTHER_NAMES.items():
        if word in _plain(typed) and not table:
            return f"; did you mean '{key}'?"
    if within := [name for name in names if name.startswith(f"{typed.lower()}.")]:
        return f"; did you mean '{within[0]}'?"
    starting = [name for name in DESIGN_KEYS if _plain(typed) and _plain(typed) in _plain(name)]
    hint = did_you_mean(typed, names) or (f"; did you mean '{starting[0]}'?" if starting else "")
    return hint or ": `sapphire-sim chip --keys` lists them"


def describe_allowed(allowed: Allowed) -> str:
    if isinstance(allowed, Span):
        return f"a number from {allowed.least:g} to {allowed.most:,.0f}"
    if isinstance(allowed, range):
        return f"an integer from {allowed[0]} to {allowed[-1]:,}"
    if len(allowed) > 2 and type(allowed[0]) is int:
        return f"a power of two from {allowed[0]} to {allowed[-1]:,}"
    return one_of(map(value_text, allowed))


def value_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def checked(key: str, value: Any, allowed: Allowed) -> Setting:
    """Gives a value as its key holds it. Text may stand for a number, as on a command line."""
    if isinstance(value, str):
        value = _from_text(value.strip().strip("\"'"))
    elif isinstance(value, np.generic):
        value = value.item()
    is_number = type(value) in (int, float)
    if isinstance(allowed, Span):
        if is_number and allowed.least <= value <= allowed.most:
            return float(value)
    elif allowed is _SWITCH:
        if isinstance(value, int) and value in allowed:
            return bool(value)
    elif isinstance(allowed[0], str):
        for word in allowed:
            if isinstance(value, str) and _plain(str(word)) == _plain(value):
                return word
    elif is_number and value % 1 == 0 and int(value) in allowed:
        return int(value)
    typed = value_text(value) if isinstance(value, bool) else shown(value)
    raise InputError(f"{key} must be {describe_allowed(allowed)}, not {typed}")


def _from_text(text: str) -> Setting:
    digits = text.replace(",", "") if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+", text) else text
    for parse in int, functools.partial(int, base=0), float:
        with contextlib.suppress(ValueError):
            return parse(digits)
    return _SWITCH_WORDS.get(text.lower(), text)
