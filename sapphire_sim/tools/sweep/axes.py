"""A sweep's axes, from the lists and ranges that users type."""

import itertools
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from sapphire_sim.errors import InputError, shown
from sapphire_sim.support import limits

Value = int | str | None  # A define's value is None for a flag, and text is for the assembler.
Defines = dict[str, Value]

DEFAULT_VDDS = "0.68:1.1:0.03"

_NUMBER = r"[+-]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:e[+-]?\d{1,2})?"
_INTEGER = re.compile(r"[+-]?\d{1,70}", re.A)
_MICROSECONDS = {"ns": 1e-3, "": 1, "us": 1, "µs": 1, "μs": 1, "ms": 1e3, "s": 1e6}
_PIECE = re.compile(r""""[^"]*"|'[^']*'|.""", re.S)


def _items(text: str) -> list[str]:
    """Splits text at the commas that are outside brackets and quotes."""
    items, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if piece == "," and not depth:
            items.append("")
        else:
            items[-1] += piece
    return [item.strip() for item in items]


def _range(
    first: Decimal, last: Decimal, step: Decimal, typed: str, most: int = limits.SWEEP_POINTS
) -> Iterator[Decimal]:
    """Counts up to `last` inclusive, or down to it. Decimals make 0.7 + 0.1 exactly 0.8."""
    step = abs(step) if last >= first else -abs(step)
    if not step:
        raise InputError(f"the step of '{typed[:80]}' is 0")
    if (last - first) / step >= most:
        raise InputError(f"'{typed[:80]}' has too many values: a grid may have {most:,}")
    return (first + index * step for index in range(int((last - first) / step) + 1))


def _numbers(option: str, texts: Iterable[str], unit: str) -> list[float | None]:
    values: list[float | None] = []
    for item in (item for text in texts for item in _items(text)):
        found = [
            re.fullmatch(rf"\s*({_NUMBER})\s*(?:{unit})?\s*", part, re.I | re.A)
            for part in item.split(":")
        ]
        parts = [Decimal(match[1]) for match in found if match]
        if unit == "MHz" and item.lower() == "max":
            values.append(None)
        elif len(parts) != len(found) or len(parts) not in (1, 3):
            example = "12,24,max or 12:72:12" if unit == "MHz" else "0.7,0.9 or 0.7:1.1:0.05"
            raise InputError(
                f"{option} takes a list or a range, such as {example}; not '{item[:80]}'"
            )
        else:
            first, *rest = parts
            values += map(float, _range(first, rest[0], rest[1], item) if rest else parts)
    return list(dict.fromkeys(values))


def voltages(texts: Sequence[str]) -> list[float]:
    return [vdd for vdd in _numbers("--vdd", texts, "V") if vdd is not None]


def frequencies(texts: Sequence[str]) -> list[float | None]:
    return _numbers("--fmhz", texts or ["max"], "MHz")


def define_axes(texts: Iterable[str]) -> dict[str, list[Value]]:
    """Parses each NAME or NAME=VALUES. A name that comes again gains values."""
    axes: dict[str, list[Value]] = {}
    for text in texts:
        name, equals, listed = text.partition("=")
        values = axes.setdefault(name.strip(), [])
        for item in _items(listed) if equals else ():
            parts = [part.strip() for part in item.split(":")]
            if not item:
                raise InputError(f"-D {text[:80]} has an empty value")
            if len(parts) <= 3 and all(map(_INTEGER.fullmatch, parts)):
                first, last, step = map(Decimal, [*parts, *parts[-1:] * (len(parts) == 1), "1"][:3])
                values += map(int, _range(first, last, step, item)) if parts[1:] else [int(item)]
            else:
                values.append(item)
        values += [] if equals else [None]
    return {name: list(dict.fromkeys(values)) for name, values in axes.items()}


def listed(option: str, text: str, most: int) -> list[str]:
    """Gives the items of a list as text, with each range of numbers written out."""
    values: list[str] = []
    for item in _items(text):
        parts = [part.strip() for part in item.split(":")]
        if not item:
            raise InputError(f"{option}={text[:80]} has an empty value")
        if len(parts) == 1:
            values.append(item)
        elif len(parts) <= 3 and all(re.fullmatch(_NUMBER, part, re.I | re.A) for part in parts):
            first, last, step = map(Decimal, [*parts, "1"][:3])
            values += (f"{each:f}" for each in _range(first, last, step, item, most))
        else:
            raise InputError(
                f"{option} takes a list or a range, such as 1,2,4 or 1:4; not '{item[:80]}'"
            )
        if len(values) > most:
            raise InputError(f"{option} has too many values: a grid may have {most:,}")
    return values


def microseconds(text: str) -> float:
    match = re.fullmatch(rf"\s*({_NUMBER})\s*(\D*?)\s*", text, re.I)
    if not match or match[2].lower() not in _MICROSECONDS or float(match[1]) <= 0:
        raise InputError(f"a deadline is a time, such as 500us, 2.5ms or 1s; not '{text[:80]}'")
    return float(Decimal(match[1]) * Decimal(str(_MICROSECONDS[match[2].lower()])))


def spelt(name: str, given: object) -> list[str]:
    """Spells a Python axis as the command line does, so that both are read in one way."""
    given = given.tolist() if isinstance(given, np.ndarray) and not given.ndim else given
    is_several = isinstance(given, Iterable) and not isinstance(given, (str, bytes, Mapping))
    several: Any = given if is_several else [given]
    values = list(itertools.islice(several, limits.SWEEP_POINTS + 1))
    if not 0 < len(values) <= limits.SWEEP_POINTS:
        raise InputError(f"`{name}` must have from 1 to {limits.SWEEP_POINTS:,} values")
    return ["max" if name == "fmhz" and each is None else typed_text(name, each) for each in values]


def typed_text(name: str, value: object) -> str:
    value = value.item() if isinstance(value, np.bool_) else value
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Integral) and int(value).bit_length() <= limits.CONSTANT_BITS:
        return str(int(value))
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return f"{float(value):.15g}"  # This drops the round-off that `numpy.arange` leaves.
    raise InputError(f"`{name}` takes numbers or text, not {shown(value)}")
