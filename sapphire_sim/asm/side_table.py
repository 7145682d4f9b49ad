"""The JSON that travels with a program's words: debug instructions, CDT, labels, source map."""

import json
import re
import zlib
from collections.abc import Sequence
from typing import Any, TypeVar

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.on_chip import require_cache
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import InputError, Location
from sapphire_sim.isa import rules
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.image import Image
from sapphire_sim.isa.spec import Instruction, Kind
from sapphire_sim.isa.table import SPECS
from sapphire_sim.storage.cdt import check_cdt
from sapphire_sim.support import limits

T = TypeVar("T")


def words_checksum(words: Sequence[int]) -> int:
    return zlib.crc32(b"".join(word.to_bytes(4, "little") for word in words))


def dump(code: ObjectCode) -> str:
    lines: dict[tuple[str, int, str], int] = {}
    places: dict[tuple[int, int, int | None], int] = {}

    def place_number(location: Location) -> int:
        line = lines.setdefault((location.file, location.line, location.text), len(lines))
        caller = place_number(location.caller) if location.caller else None
        return places.setdefault((line, location.column, caller), len(places))

    image = code.image
    statements = [place_number(location) for location in code.locations]
    table = {
        "words_crc32": words_checksum(image.words),
        "debug": [[address, spec.name, values] for address, (spec, values) in image.debug],
        "skips": sorted(image.skips.items()),
        "cdt": code.cdt,
        "labels": sorted(code.labels.items()),
        "lines": list(lines),
        "places": list(places),
        "statements": statements,
        **{key: value for key, value in code.chip.changes.items() if key == "cache_entries"},
    }
    return json.dumps(table, separators=(",", ":"))


def _typed(value: Any, kind: type[T]) -> T:
    if type(value) is not kind:
        raise ValueError(f"expected {kind.__name__}")
    return value


def _debug_instruction(name: str, values: Any) -> Instruction:
    spec = SPECS[name]
    if not spec.is_debug or _typed(values, dict).keys() != spec.operand.keys():
        raise ValueError(name)
    for operand in spec.operands:
        _typed(values[operand.name], int if operand.kind is Kind.SLOT else str)
    instruction = Instruction(spec, values)
    rules.check_operands(instruction)
    return instruction


def _locations(table: dict[str, Any]) -> tuple[Location, ...]:
    places: list[Location] = []
    depths: list[int] = []
    for line, column, caller in table["places"]:
        file, number, text = table["lines"][line]
        depths.append(0 if caller is None else depths[caller] + 1)
        if depths[-1] > limits.NESTING_DEPTH or not 0 <= column <= limits.SOURCE_BYTES:
            raise ValueError("place")
        fields = _typed(file, str), _typed(number, int), _typed(column, int), _typed(text, str)
        places.append(Location(*fields, None if caller is None else places[caller]))
    return tuple(places[number] for number in table["statements"])


def load(text: str, words: tuple[int, ...], name: str, chip: Chip) -> tuple[ObjectCode, bool]:
    """Gives the object code, and whether its words are those that the table was written for."""
    try:
        table = json.loads(text)
        cache_entries = _typed(table, dict).get("cache_entries", sapphire().cache_entries)
        require_cache(name, _typed(cache_entries, int), chip)
        debug = tuple(
            (_typed(address, int), _debug_instruction(spec, values))
            for address, spec, values in table["debug"]
        )
        skips = {_typed(address, int): _typed(skip, int) for address, skip in table["skips"]}
        labels = {_typed(position, int): label for position, label in table["labels"]}
        if not all(re.fullmatch(r"\w+", label) for label in labels.values()):
            raise ValueError("label")
        if len(debug) > limits.DEBUG_INSTRUCTIONS:
            raise ValueError("debug")
        cdt = None if table["cdt"] is None else check_cdt(table["cdt"], f"the CDT in {name}")
        code = ObjectCode(
            name=name,
            chip=chip,
            image=Image(words, debug, skips),
            cdt=cdt,
            locations=_locations(table),
            labels=labels,
        )
        return code, table["words_crc32"] == words_checksum(words)
    except (ValueError, LookupError, TypeError, RecursionError, RuleError):
        raise InputError(f"{name} is damaged: its side table cannot be read") from None
