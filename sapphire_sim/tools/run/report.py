"""The report of a run. Scripts read the original simulator's lines, so those keep their form."""

import json
import math
from collections.abc import Callable
from typing import NamedTuple

from sapphire_sim.batch.record import Record
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.report.chip import chip_json, chip_notes
from sapphire_sim.report.json_report import SCHEMA, histogram_json, spread_json
from sapphire_sim.report.text import (
    energy_text,
    histogram_text,
    match_text,
    point_text,
    power_text,
    time_text,
    wrapped,
)
from sapphire_sim.runner.events import Compared, Printed, Traced
from sapphire_sim.runner.result import Result
from sapphire_sim.support.distribution import PERCENTILES, Distribution
from sapphire_sim.tools.run.summary import Summary

_RULE = "-" * 54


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
    """Gives the text that each of a record's iterations would print alone."""
    lines: list[str] = []
    columns = (values.tolist() for values in record.figures(point).values())
    for iteration, verdicts, *figures in zip(record.span, record.verdicts, *columns, strict=True):
        lines += map(match_text, verdicts)
        lines.append(run_summary(Figures(*figures), point, iteration if numbered else None))
    return "\n".join(lines)


def percentiles_text(spread: Distribution, text: Callable[[float], str] = "{:,}".format) -> str:
    return "; ".join(f"{percent}%: {text(spread.percentile(percent))}" for percent in PERCENTILES)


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
    lines += wrapped(chip_notes(summary.chip))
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
    return "\n".join([*lines, match_text(event.match)])


def run_json(summary: Summary, *, histogram: bool = False) -> str:
    report = {
        "schema": SCHEMA,
        "chip": chip_json(summary.chip),
        "seed": summary.seed,
        "vdd": summary.point.vdd,
        "fmhz": summary.point.fmhz,
        "iterations": summary.iterations,
        **{name: spread.mean for name, spread in summary.figures.items()},
        "spread": {name: spread_json(spread) for name, spread in summary.figures.items()},
        "registers": {
            name: value.hex() if isinstance(value, bytes) else value
            for name, value in summary.registers.items()
        },
        "matches": summary.matches,
        "mismatches": summary.mismatches,
        "estimated_moduli": sorted(summary.estimated_moduli),
    }
    if histogram:
        report["histogram"] = histogram_json(summary.figures["cycles"])
    return json.dumps(report, indent=2)
