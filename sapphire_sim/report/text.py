"""The text report. Scripts read the original simulator's lines, so those keep their exact form."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sapphire_sim.model.power import OperatingPoint
from sapphire_sim.report.json_report import HISTOGRAM_BINS
from sapphire_sim.runner.distribution import PERCENTILES, Distribution
from sapphire_sim.runner.events import Compared, Printed, Traced
from sapphire_sim.runner.record import Record
from sapphire_sim.runner.result import Result
from sapphire_sim.runner.summary import Summary

_RULE = "-" * 54
_BAR_WIDTH = 50


def _scaled(value: float, *units: str) -> str:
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


def point_text(point: OperatingPoint) -> str:
    vdd = point.vdd
    volts = f"{vdd:.2f}" if round(vdd, 2) == vdd else f"{vdd:g}"
    return f"{volts} V and {point.fmhz:g} MHz"


class Figures(NamedTuple):
    instructions: int
    cycles: int
    time_us: float
    power_uw: float
    energy_nj: float


def run_summary(run: Result | Figures, point: OperatingPoint, iteration: int | None) -> str:
    heading = "" if iteration is None else f"[iter = {iteration + 1}]\n"
    return (
        f"\n{heading}{_RULE}\n"
        f"Program Execution Summary (at {point_text(point)})\n"
        f"{_RULE}\n"
        f"* Instructions:  {run.instructions}\n"
        f"* Total Cycles:  {run.cycles:,}\n"
        f"* Total Time:    {time_text(run.time_us)}\n"
        f"* Average Power: {power_text(run.power_uw)}\n"
        f"* Total Energy:  {energy_text(run.energy_nj)}\n"
        f"{_RULE}"
    )


def record_text(record: Record, point: OperatingPoint, *, numbered: bool) -> str:
    """What each of its iterations would print alone."""
    lines: list[str] = []
    columns = (values.tolist() for values in record.figures(point).values())
    for iteration, verdicts, *figures in zip(record.span, record.verdicts, *columns, strict=True):
        lines += map(_verdict_text, verdicts)
        lines.append(run_summary(Figures(*figures), point, iteration if numbered else None))
    return "\n".join(lines)


def _verdict_text(match: int) -> str:
    return "\n--- MATCH ---" if match else "\n--- NO MATCH ---"


def percentiles_text(spread: Distribution, text: Callable[[float], str] = "{:,}".format) -> str:
    return "; ".join(f"{percent}%: {text(spread.percentile(percent))}" for percent in PERCENTILES)


def histogram_text(
    title: str, spread: Distribution, text: Callable[[float], str] = "{:,}".format
) -> str:
    bins = spread.bins(HISTOGRAM_BINS)
    tallest = max(each.count for each in bins)
    rows = [
        (
            f"{text(low)} to {text(high)}" if low < high else text(low),
            f"{count:,}",
            "#" * -(-_BAR_WIDTH * count // tallest),  # up, so that a rare value still shows
        )
        for low, high, count in bins
    ]
    return "\n".join(["", title, *(f"    {line}" for line in aligned(rows, left=(2,)))])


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


def closing(summary: Summary, *, histogram: bool = False) -> str:
    lines = []
    if summary.iterations > 1:
        figures, cycles = summary.figures, summary.figures["cycles"]
        energy = figures["energy_nj"]
        lines += [
            "",
            f"Over {summary.iterations} Iterations:",
            f"    Average Cycles: {math.ceil(cycles.mean):,}",
            f"    Average Power:  {power_text(figures['power_uw'].mean)}",
            f"    Average Energy: {energy_text(figures['energy_nj'].mean)}",
            f"    Cycle Spread:   {cycles.least:,} to {cycles.greatest:,}, "
            f"deviation {cycles.deviation:,.1f}",
            f"    Percentiles:    {percentiles_text(cycles)}",
            f"    Energy Spread:  {energy_text(energy.least)} to {energy_text(energy.greatest)}, "
            f"deviation {energy_text(energy.deviation)}",
        ]
        if compared := summary.matches + summary.mismatches:
            lines.append(f"    Comparisons:    {summary.matches} of {compared} agree")
    if histogram:
        lines += [histogram_text("Iterations by cycles:", summary.figures["cycles"]), ""]
    if summary.estimated_moduli:
        moduli = ", ".join(map(str, sorted(summary.estimated_moduli)))
        lines.append(f"Power and energy are estimates: the chip was not measured at q = {moduli}.")
    lines.append(f"Seed: {summary.seed}")
    return "\n".join(lines)


def event_text(event: Traced | Printed | Compared, *, verbose: bool) -> str:
    if isinstance(event, Traced):
        label = f"{event.label} : " if event.label else ""
        return f"[{event.position:3}] {label}{event.text}"
    if isinstance(event, Printed):
        value = f"0x{event.value.hex().upper()}" if isinstance(event.value, bytes) else event.value
        return f"\n{event.name} = {value}\n"
    lines = []
    if verbose:
        lines += [f"poly_{i} = {poly.tolist()}" for i, poly in enumerate(event.polys, 1)]
        lines += [f"byte_array_{i} = {data.tolist()}" for i, data in enumerate(event.messages, 1)]
    return "\n".join([*lines, _verdict_text(event.match)])
