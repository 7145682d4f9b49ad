"""Every key of a description beside Sapphire's value, and all of them as a TOML file."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.currents import current_ua
from sapphire_sim.chip.description import ANY_MODULUS, Chip, Setting
from sapphire_sim.chip.keys import (
    DESIGN_KEYS,
    describe_allowed,
    find_key,
    measurement_keys,
    value_text,
)
from sapphire_sim.chip.variants import settings_of

# Each of the expert's keys belongs to the first of these with which it starts.
_SECTIONS = {
    "cycles.host.": "The Python host's cycles for each action.",
    "cycles.processor.": "The RISC-V processor's cycles for a store, a division and a permutation.",
    "cycles.": "The terms of each instruction's cycles, and each generator's cycles and words in a "
    "block. A term that you give is used as it stands, whatever the butterflies and ports.",
    "host_awake_pj": "The processor's switching in a cycle at 1.1 V, in pJ.",
    "current_ua.": "The whole chip's current in uA, at 1.1 V and 72 MHz, in each class of "
    "instruction. Any class may end in any modulus, or in none for all moduli.",
    "max_fmhz.": "The highest clock in MHz. The key may end in any supply, in volts.",
    "leakage_ua.": "The whole chip's leakage in uA. The key may end in any supply, in volts.",
}


class Entry(NamedTuple):
    key: str
    value: Setting
    sapphire: Setting | None  # None stands for a figure of which Sapphire has no one value.
    is_changed: bool


def entries_of(chip: Chip) -> list[Entry]:
    """Gives each design key, and each measurement that the description states."""
    return [_entry(key, chip) for key in {**DESIGN_KEYS, **chip.changes}]


def _entry(key: str, chip: Chip) -> Entry:
    built = _sapphires(key)
    value = chip.changes.get(key, built)
    assert value is not None
    return Entry(key, value, built, key in chip.changes)


def _sapphires(key: str) -> Setting | None:
    chip, (table, _, rest) = sapphire(), key.partition(".")
    if table in ("max_fmhz", "leakage_ua"):
        is_known = chip.supply.min_vdd <= float(rest) <= chip.supply.max_vdd
        return round(float(getattr(chip.supply, table)(float(rest))), 1) if is_known else None
    if table == "current_ua":
        power_class, _, q = rest.partition(".")
        measured = chip.currents_ua[power_class]
        return round(current_ua(chip, power_class, int(q)), 1) if q else measured.get(ANY_MODULUS)
    return getattr(chip.design, key) if key in DESIGN_KEYS else measurement_keys()[key][0]


def _experts_keys() -> Iterator[str]:
    chip = sapphire()
    yield from measurement_keys()
    for name, by_q in chip.currents_ua.items():
        yield from (f"current_ua.{name}" + f".{q}" * (q != ANY_MODULUS) for q in by_q)
    for table in "max_fmhz", "leakage_ua":
        yield from (f"{table}.{vdd:g}" for vdd, _ in chip.supply.clocks)


def keys_toml(chip: Chip) -> str:
    """Gives a file that describes this chip, with every key that it leaves alone as a comment."""
    name = settings_of(chip).get("name")
    lines = _comment(
        "The keys of a chip's description. Save this as a TOML file, and take the # from each line "
        "that you change. A line that starts with # has Sapphire's value."
    )
    lines += ["", "## What reports call the chip: a line of text"]
    lines.append(f"name = {_toml(name)}" if name else '# name = "My chip"')
    for key, (allowed, meaning) in DESIGN_KEYS.items():
        lines += ["", *_comment(f"{meaning}: {describe_allowed(allowed)}"), _line(key, chip)]
    sections: dict[str, list[str]] = {}
    listed = [
        key for key in dict.fromkeys([*_experts_keys(), *chip.changes]) if key not in DESIGN_KEYS
    ]
    # TOML lets no key be both a value and a table, as `max_fmhz.1` beside `max_fmhz.1.1` would be.
    tables = {key.rpartition(".")[0] for key in listed}
    for key in listed:
        line = _line(key, chip, describe_allowed(find_key(key)[1]), is_quoted=key in tables)
        sections.setdefault(next(filter(key.startswith, _SECTIONS)), []).append(line)
    lines += ["", *_comment("The remaining keys replace a figure with your own measurement.")]
    for start, keys in sections.items():
        lines += ["", *_comment(_SECTIONS[start]), *keys]
    return "\n".join(lines)


def _comment(sentences: str) -> list[str]:
    return [f"## {line}" for line in textwrap.wrap(sentences, 97)]


def _line(key: str, chip: Chip, *remarks: str, is_quoted: bool = False) -> str:
    _, value, built, is_changed = _entry(key, chip)
    if is_changed and built is not None:
        remarks = (f"Sapphire has {value_text(built)}", *remarks)
    line = f"{'# ' * (not is_changed)}{_toml(key) if is_quoted else key} = {_toml(value)}"
    return f"{line:54} # {'; '.join(remarks)}" if remarks else line


def _toml(value: Setting) -> str:
    if not isinstance(value, str):
        return value_text(value)
    # Reading straightens curly quotes and dashes, so all but plain ASCII is escaped.
    escaped = re.sub(r'["\\]|[^ -~]', lambda match: f"\\U{ord(match[0]):08X}", value)
    return f'"{escaped}"'
