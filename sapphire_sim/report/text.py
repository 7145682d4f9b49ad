"""The text report. Scripts read the original simulator's lines, so those keep their exact form."""

import math

from sapphire_sim.model.power import OperatingPoint
from sapphire_sim.runner.events import Compared, Printed, Traced
from sapphire_sim.runner.result import Result
from sapphire_sim.runner.summary import Summary

_RULE = "-" * 54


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


def run_summary(result: Result, iteration: int | None) -> str:
    heading = "" if iteration is None else f"[iter = {iteration + 1}]\n"
    return (
        f"\n{heading}{_RULE}\n"
        f"Program Execution Summary (at {point_text(result.point)})\n"
        f"{_RULE}\n"
        f"* Instructions:  {result.instructions}\n"
        f"* Total Cycles:  {result.cycles:,}\n"
        f"* Total Time:    {time_text(result.time_us)}\n"
        f"* Average Power: {power_text(result.power_uw)}\n"
        f"* Total Energy:  {energy_text(result.energy_nj)}\n"
        f"{_RULE}"
    )


def closing(summary: Summary) -> str:
    lines = []
    if summary.iterations > 1:
        figures, cycles = summary.figures, summary.figures["cycles"]
        lines += [
            "",
            f"Over {summary.iterations} Iterations:",
            f"    Average Cycles: {math.ceil(cycles.mean):,}",
            f"    Average Power:  {power_text(figures['power_uw'].mean)}",
            f"    Average Energy: {energy_text(figures['energy_nj'].mean)}",
            f"    Cycle Spread:   {cycles.least:,} to {cycles.greatest:,}, "
            f"deviation {cycles.deviation:,.1f}",
        ]
        if compared := summary.matches + summary.mismatches:
            lines.append(f"    Comparisons:    {summary.matches} of {compared} agree")
    if summary.estimated_moduli:
        moduli = ", ".join(map(str, sorted(summary.estimated_moduli)))
        lines.append(f"Power and energy are estimates: the chip was not measured at q = {moduli}.")
    lines.append(f"Seed: {summary.last.seed}")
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
        lines += [f"byte_array_{i} = {list(data)}" for i, data in enumerate(event.messages, 1)]
    return "\n".join([*lines, "", "--- MATCH ---" if event.match else "--- NO MATCH ---"])
