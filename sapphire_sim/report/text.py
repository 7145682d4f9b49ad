"""Figures with their units, tables and histograms, as text."""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.errors import printable
from sapphire_sim.report.json_report import HISTOGRAM_BINS
from sapphire_sim.support.distribution import Distribution

_BAR_WIDTH = 50


def _scaled(value: float, *units: str) -> str:
    if math.isnan(value):
        return "unknown"
    for unit in units[:-1]:
        if value < 1000:
            return f"{value:.2f} {unit}"
        value /= 1000
    return f"{value:.2f} {units[-1]}"


def time_text(time_us: float) -> str:
    return _scaled(time_us, "us", "ms", "s")


def power_text(power_uw: float) -> str:
    return _scaled(power_uw, "uW", "mW")


def energy_text(energy_nj: float) -> str:
    return _scaled(energy_nj * 1000, "pJ", "nJ", "uJ", "mJ", "J")


def energy_range_text(least_nj: float, most_nj: float) -> str:
    least, most = energy_text(least_nj), energy_text(most_nj)
    return f"{least.removesuffix(most[most.index(' ') :])} to {most}"


def point_text(point: OperatingPoint) -> str:
    if (vdd := point.vdd) is None:
        return f"{point.fmhz:g} MHz"
    volts = f"{vdd:.2f}" if round(vdd, 2) == vdd else f"{vdd:g}"
    return f"{volts} V and {point.fmhz:g} MHz"


def match_text(match: int) -> str:
    return "\n--- MATCH ---" if match else "\n--- NO MATCH ---"


def histogram_text(
    title: str,
    spread: Distribution,
    text: Callable[[float], str] = "{:,}".format,
    cut_above: int | None = None,
) -> str:
    bins = spread.bins(HISTOGRAM_BINS, cut_above)
    tallest = max(each.count for each in bins)
    rows = [
        (
            f"{text(low)} to {text(high)}" if low < high else text(low),
            f"{count:,}",
            # The length is rounded up, so that a rare value still shows.
            "#" * -(-_BAR_WIDTH * count // tallest),
        )
        for low, high, count in bins
    ]
    return "\n".join(["", title, *(f"    {line}" for line in aligned(rows, left=(2,)))])


def wrapped(paragraphs: Iterable[str]) -> list[str]:
    return [
        line
        for paragraph in paragraphs
        for line in textwrap.wrap(printable(paragraph), 100, break_on_hyphens=False)
    ]


def aligned(rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "   ".join(
            cell.ljust(width) if index in left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in table
    ]
