"""A list of whole numbers in text: a column, a bracketed list, or a spreadsheet's export.

Whatever is passed over must be plainly a comment or a header. Anything that could be an entry,
or a lost one, is read as one, and so is either understood or refused.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from sapphire_sim.errors import InputError, Location
from sapphire_sim.support.text import PLAIN_CHARACTERS, split_lines

# A spreadsheet's #N/A or #DIV/0! is no comment.
_COMMENT = re.compile(
    r"(#(?!N/A|[A-Z/0]+[!?])|//|^[ \t]*%).*|/\*(?s:.*?)(\*/|(?P<unclosed>\Z))", re.M
)
# NumPy wraps one number as np.int64(67), or as [67] in a printed column.
_WRAPPED = re.compile(r"np\.\w+\(([^()]*)\)|(?<=[\[\s,])\[(\s*[0-9][\w.]*\s*)\](?=\s*(,?\s*\[|\]))")
# A list is brackets that start with a number, except a C array's size or a header's "(3 entries)".
_LIST = re.compile(
    r"((?<![\w\]])\[|\{|\((?=[\s\w.+-]*,))(?P<entries>\s*[-+]?[0-9][^\[\]{}()=]*)[\]})](?!\s*=)"
)
_TABLE_NAME = re.compile(r"\s*(cd[tf]|table)\w*\s*[:=](?=\s*[0-9])", re.I)
_STARTS_WITH_A_WORD = re.compile(r"[\s,;\"']*([^\W\d]{2}|[^\W\d](?!\w)|[-=]{3})")
_PARAMETER = re.compile(r"\b(sigma|σ|[rs]|prec\w*|len\w*|bits|table)[\s=:,;\"]+[0-9.]+", re.I)
_COULD_BE_DATA = re.compile(
    r"(?<![\w./-])[0-9]\w*([\s,;]+[0-9]|[\s,;\"')]*$)"
    r"|^[\s\"']*(nan|n/?a|inf|infinity|null|none|(?!cdf)[a-f][0-9a-f]+)[\s,;\"']*$",
    re.I,
)
_FIELD = re.compile(r"[^\s,;\"']+")
_NUMBER = re.compile(
    r"\+?(0x[0-9a-f][0-9a-f_]{0,40}|[0-9][0-9_]{0,40}(\.[0-9]{0,40})?(e[+-]?[0-9]{1,2})?)"
    r"(u|ul|ull|(?-i:LL?))?",
    re.I,
)
_WITH_THOUSANDS = re.compile(r"[\s\"]*[1-9][0-9]{0,2}([,' \u00a0\u202f][0-9]{3})+[\s\"]*")
_MOST_NUMBERS = 10_000  # This is far more than any caller accepts.


class Entry(NamedTuple):
    value: int
    location: Location | None


def read_numbers(text: str, name: str) -> list[Entry]:
    rows = [
        Location(name, number, text=row)
        for number, row in enumerate(_data_only(text, name), 1)
        if _FIELD.search(row)
    ]
    if sum(len(_FIELD.findall(row.text)) for row in rows) > _MOST_NUMBERS:
        raise InputError(f"{name} holds more than {_MOST_NUMBERS:,} numbers")
    table = [[_entry(field, row) for field in _FIELD.finditer(row.text)] for row in rows]
    flat = [entry for row in table for entry in row]
    if len(table) < 2:
        return flat
    firsts = [row[0].value for row in table if len(row) == 2]
    indexed = firsts in (list(range(len(table))), list(range(1, len(table) + 1)))
    grouped = all(
        len(entries) == 1 or _WITH_THOUSANDS.fullmatch(row.text)
        for row, entries in zip(rows, table, strict=True)
    )
    if indexed and grouped:
        message = "this is an index and an entry, or thousands: write one plain number a line"
        raise InputError(message, rows[0])
    if indexed:
        return [row[1] for row in table]
    rises = [entry.value for entry in flat] == sorted(entry.value for entry in flat)
    if grouped and not rises:
        return [
            entries[0] if len(entries) == 1 else Entry(int(re.sub("[^0-9]", "", row.text)), row)
            for row, entries in zip(rows, table, strict=True)
        ]
    return flat


def _entry(field: re.Match[str], row: Location) -> Entry:
    location = row._replace(column=field.start() + 1)
    if match := _NUMBER.fullmatch(field[0]):
        digits = match[1].replace("_", "")
        value = Decimal(int(digits, 16) if "x" in digits.lower() else digits)
        if value == value.to_integral_value():
            return Entry(int(value), location)
    raise InputError(
        f"expected a whole number of 0 or more, in decimal or as 0x..., not '{field[0][:40]}'; "
        "a comment starts with '#'",
        location,
    )


def _blank(text: str) -> str:
    """Replaces text with spaces, which keeps every line and column where it was."""
    return re.sub(r"[^\n]", " ", text)


def _keep(text: str, start: int, end: int) -> str:
    return _blank(text[:start]) + text[start:end] + _blank(text[end:])


def _unwrap(match: re.Match[str]) -> str:
    start, end = match.span(1 if match[1] is not None else 2)
    return _keep(match[0], start - match.start(), end - match.start())


def _data_only(text: str, name: str) -> list[str]:
    text = "\n".join(split_lines(text)).translate(PLAIN_CHARACTERS)
    text = _COMMENT.sub(lambda m: m[0] if m["unclosed"] is not None else _blank(m[0]), text)
    if re.search(r"np\.\w+\(\s*[0-9]|\[\s*\[", text):
        text = _WRAPPED.sub(_unwrap, text)
    lists = list(_LIST.finditer(text))
    if len(lists) > 1:
        raise InputError(f"{name} holds more than one list: keep one table in a file")
    if lists:
        # Code may stand around a list, but no line that starts with a number.
        around = text[: lists[0].start()] + "[]" + text[lists[0].end() :]
        if not re.search(r"(^|\])[ \t,;]*[0-9]", around, re.M):
            return _keep(text, *lists[0].span("entries")).split("\n")
    rows = text.split("\n")
    for index, row in enumerate(rows):
        if named := _TABLE_NAME.match(row):
            return [""] * index + [_keep(row, named.end(), len(row)), *rows[index + 1 :]]
        is_header = _STARTS_WITH_A_WORD.match(row) and not _COULD_BE_DATA.search(
            _PARAMETER.sub("_", row)
        )
        if _FIELD.search(row) and not is_header:
            return [""] * index + rows[index:]
    return []
