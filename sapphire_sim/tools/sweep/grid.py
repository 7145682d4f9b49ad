"""A sweep's axes, from the lists and ranges that users type."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from sapphire_sim.errors import InputError
from sapphire_sim.support import limits

Value = int | str | None  # A define's value is None for a flag, and text is for the assembler.
Defines = dict[str, Value]

DEFAULT_VDDS = "0.68:1.1:0.03"

_NUMBER = r"[+-]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:e[+-]?\d{1,2})?"
_INTEGER = re.compile(r"[+-]?\d{1,70}", re.A)
_MICROSECONDS = {"ns": 1e-3, "": 1, "us": 1, "µs": 1, "μs": 1, "ms": 1e3, "s": 1e6}
_PIECE = re.compile(r""""[^"]*"|'[^']*'|.""", re.S)


class Grid(NamedTuple):
    vdds: list[float]
    fmhzs: list[float | None]  # None stands for the highest clock for the voltage.
    defines: dict[str, list[Value]]

    def combinations(self) -> Iterator[Defines]:
        for values in itertools.product(*self.defines.values()):
            yield dict(zip(self.defines, values, strict=True))

    def check_size(self) -> None:
        size = len(self.vdds) * len(self.fmhzs) * math.prod(map(len, self.defines.values()))
        if size > limits.SWEEP_POINTS:
            raise InputError(f"the grid has {size:,} points, and may have {limits.SWEEP_POINTS:,}")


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


def _range(first: Decimal, last: Decimal, step: Decimal, typed: str) -> Iterator[Decimal]:
    """Counts up to `last` inclusive, or down to it. Decimals make 0.7 + 0.1 exactly 0.8."""
    step = abs(step) if last >= first else -abs(step)
    if not step:
        raise InputError(f"the step of '{typed[:80]}' is 0")
    if (last - first) / step >= limits.SWEEP_POINTS:
        raise InputError(
            f"'{typed[:80]}' has too many values: a grid may have {limits.SWEEP_POINTS:,}"
        )
    return (first + index * step for index in range(int((last - first) / step) + 1))


def _numbers(option: str, texts: Iterable[str], unit: str) -> list[float | None]:
    values: list[float | None] = []
    for item in (item for text in texts for item in _items(text)):
        found = [
            re.fullmatch(rf"\s*({_NUMBER})\s*(?:{unit})?\s*", part, re.I | re.A)
            for part in item.split(":")
        ]
        numbers = [Decimal(match[1]) for match in found if match]
        if unit == "MHz" and item.lower() == "max":
            values.append(None)
        elif len(numbers) != len(found) or len(numbers) not in (1, 3):
            example = "12,24,max or 12:72:12" if unit == "MHz" else "0.7,0.9 or 0.7:1.1:0.05"
            raise InputError(
                f"{option} takes a list or a range, such as {example}; not '{item[:80]}'"
            )
        else:
            first, *rest = numbers
            values += map(float, _range(first, rest[0], rest[1], item) if rest else numbers)
    return list(dict.fromkeys(values))


def voltages(texts: Sequence[str]) -> list[float]:
    return [vdd for vdd in _numbers("--vdd", texts or [DEFAULT_VDDS], "V") if vdd is not None]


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


def microseconds(text: str) -> float:
    match = re.fullmatch(rf"\s*({_NUMBER})\s*(\D*?)\s*", text, re.I)
    if not match or match[2].lower() not in _MICROSECONDS or float(match[1]) <= 0:
        raise InputError(f"a deadline is a time, such as 500us, 2.5ms or 1s; not '{text[:80]}'")
    return float(Decimal(match[1]) * Decimal(str(_MICROSECONDS[match[2].lower()])))
