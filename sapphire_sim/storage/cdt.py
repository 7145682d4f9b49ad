"""Cumulative distribution tables: reading them, checking them, and making Gaussian ones."""

import itertools
import math
import numbers
import os
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple, cast

from sapphire_sim import limits
from sapphire_sim.errors import InputError, Location
from sapphire_sim.storage import disk, npy, text

_MAX_PRECISION = 32
_LARGEST_ENTRY = 1 << (_MAX_PRECISION - 1)

# A spreadsheet's #N/A or #DIV/0! stands for a lost entry, and is no comment.
_COMMENT = re.compile(r"(#(?!N/A|[A-Z/0]+[!?])|//|%).*|/\*(?s:.*?)(\*/|(?P<unclosed>\Z))")
_FIELD = re.compile(r"[^\s,;\"']+")
# Innermost brackets that start with a number, but for a C array's "[13]".
_LIST = re.compile(r"(?<![\w\]])[\[{(](\s*[-+]?[0-9][^\[\]{}()=]*)[\]})](?!\s*=)")
_NAMED_DATA = re.compile(r"\s*(cd[tf]|table)\w*\s*[:=](?=\s*[0-9])", re.I)
# A header starts with a word, and holds nothing that could be an entry, or a lost one.
_HEADER = re.compile(r"[\s,;\"']*([^\W\d]{2}|[^\W\d](?!\w)|[-=]{3})")
_NUMBER_RUN = re.compile(r"(?<![\w.])[0-9][\w.]*[\s,;]+[0-9]")
_DOUBTFUL_HEADER = re.compile(
    r"\W*(nan|na|n/a|inf|infinity|null|none|(?!table|sigma|σ|prec|r\b)[^\W\d]+\.?\s+[0-9]+)\W*$",
    re.I,
)
_C_SUFFIX = r"(?=(u|ul|ull|(?-i:LL?))?$)"
_HEXADECIMAL = re.compile(r"0x[0-9a-f][0-9a-f_]{0,40}" + _C_SUFFIX, re.I)
_DECIMAL = re.compile(r"\+?[0-9][0-9_]{0,40}(\.[0-9]{0,40})?(e[+-]?[0-9]{1,2})?" + _C_SUFFIX, re.I)
_GROUPED = re.compile(r"[\s\"]*[0-9]{1,3}([,' \u00a0\u202f][0-9]{3})*[\s\"]*")


class _Entry(NamedTuple):
    value: int
    location: Location | None


def check_cdt(entries: Iterable[object], name: str) -> tuple[int, ...]:
    """A table that was given as values."""
    checked = []
    for entry in itertools.islice(entries, limits.CDT_ENTRIES + 1):
        if not isinstance(entry, numbers.Real) or entry % 1 != 0:
            raise InputError(f"{name} holds {entry!r}, which is not an integer")
        checked.append(_Entry(int(cast(float, entry)), None))
    return _check(checked, name)


def _check(entries: list[_Entry], name: str) -> tuple[int, ...]:
    if not entries:
        raise InputError(f"{name} has no entries: a CDT lists 1 to {limits.CDT_ENTRIES} integers")
    if len(entries) > limits.CDT_ENTRIES:
        raise InputError(f"{name} has more than the {limits.CDT_ENTRIES} entries that a CDT may")
    previous = 0
    for value, location in entries:
        if not 0 <= value <= _LARGEST_ENTRY:
            raise InputError(f"an entry of {name} must be 0 to 2**31, not {value}", location)
        if value < previous:
            message = f"{name} falls from {previous} to {value}, but a CDT is cumulative"
            raise InputError(message, location)
        previous = value
    return tuple(entry.value for entry in entries)


def read_cdt(path: disk.FilePath) -> tuple[int, ...]:
    name = os.fspath(path)
    data = disk.read_bytes(path, limits.CDT_FILE_BYTES)
    if data.startswith(npy.MAGIC):
        return check_cdt(npy.from_npy(data, name).ravel().tolist(), name)
    lines = text.split_lines(text.decode_text(data, name))
    rows = [
        Location(name, number, text=row)
        for number, row in enumerate(_data_only(lines, name), 1)
        if _FIELD.search(row)
    ]
    fields = [list(_FIELD.finditer(row.text)) for row in rows[: limits.CDT_ENTRIES + 1]]
    table = [
        [_parse_entry(field[0], row._replace(column=field.start() + 1)) for field in found]
        for row, found in zip(rows, fields, strict=False)
    ]
    try:
        return _check(list(itertools.chain(*table)), name)
    except InputError:
        columns = _read_as_spreadsheet(rows, table)
        if columns is None:
            raise
        return _check(columns, name)


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])


def _data_only(lines: list[str], name: str) -> list[str]:
    """The same lines with comments, headers and a list's wrapping blanked out."""
    source = "\n".join(lines).translate(text.PLAIN_CHARACTERS)
    source = _COMMENT.sub(lambda m: m[0] if m["unclosed"] is not None else _blank(m), source)
    lists = list(_LIST.finditer(source))
    if sum(bool(_NUMBER_RUN.search(found[1])) for found in lists) > 1:
        raise InputError(f"{name} holds more than one list: keep one table in a file")
    # What follows a list may close it or name its type, but holds no more numbers.
    if not lists or re.search(r"(?<![\w.])[0-9]", source[lists[-1].end() :]):
        return _without_header(source.split("\n"))
    *above, lead = source[: lists[-1].start()].split("\n")
    if re.match(r"\W*[0-9]", lead):
        return _without_header(source.split("\n"))
    return [*_without_header(above), *(" " * (len(lead) + 1) + lists[-1][1]).split("\n")]


def _without_header(rows: list[str]) -> list[str]:
    for index, row in enumerate(rows):
        if _NAMED_DATA.match(row):
            return [""] * index + [_NAMED_DATA.sub(_blank, row, count=1), *rows[index + 1 :]]
        doubtful = _NUMBER_RUN.search(row) or _DOUBTFUL_HEADER.match(row)
        if _FIELD.search(row) and (doubtful or not _HEADER.match(row)):
            return [""] * index + rows[index:]
    return [""] * len(rows)


def _parse_entry(field: str, location: Location) -> _Entry:
    if match := _HEXADECIMAL.match(field):
        return _Entry(int(match[0].replace("_", ""), 16), location)
    if match := _DECIMAL.match(field):
        value = Decimal(match[0].replace("_", ""))
        if value == value.to_integral_value():
            return _Entry(int(value), location)
    raise InputError(
        f"expected a whole number of 0 or more, in decimal or as 0x..., not '{field[:40]}'"
        "; a comment starts with '#'",
        location,
    )


def _read_as_spreadsheet(rows: list[Location], table: list[list[_Entry]]) -> list[_Entry] | None:
    """One entry a row, beside an index or with thousands separators: as a flat list these fall."""
    if len(table) < 2:
        return None
    indices = [row[0].value for row in table if len(row) == 2]
    if indices in (list(range(len(table))), list(range(1, len(table) + 1))):
        return [row[1] for row in table]
    if all(_GROUPED.fullmatch(row.text) for row in rows):
        return [_Entry(int(re.sub(r"[^0-9]", "", row.text)), row) for row in rows]
    return None


def gaussian_cdt(sigma: float, length: int, precision: int) -> tuple[int, ...]:
    """Entry i is ⌊2^(precision − 1) · Pr(|x| ≤ i + ½)⌋, for a normal x of deviation sigma."""
    if not 0 < sigma < math.inf:
        raise InputError(f"sigma must be a positive number, not {sigma}")
    if not 1 <= length <= limits.CDT_ENTRIES:
        raise InputError(f"the length must be 1 to {limits.CDT_ENTRIES}, not {length}")
    if not 1 <= precision <= _MAX_PRECISION:
        raise InputError(f"the precision must be 1 to {_MAX_PRECISION} bits, not {precision}")
    scale = 1 << (precision - 1)
    # The tail is never empty, even where a float rounds it to nothing.
    tails = (math.erfc((i + 0.5) / (sigma * math.sqrt(2))) for i in range(length))
    return tuple(scale - max(1, math.ceil(scale * tail)) for tail in tails)


def write_cdt(path: disk.FilePath, entries: Iterable[int]) -> None:
    disk.write_bytes(path, "".join(f"{entry}\n" for entry in entries).encode())
