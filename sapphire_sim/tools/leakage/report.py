"""A leakage test as text and as JSON."""

import json
import os
import re
import textwrap

import numpy as np

from sapphire_sim.errors import printable
from sapphire_sim.report.json_report import SCHEMA, histogram_json, spread_json
from sapphire_sim.report.text import aligned, energy_text, histogram_text, point_text, power_text
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.tools.leakage.findings import DetailedLeakage, DetailedLine
from sapphire_sim.tools.leakage.moments import CONFIDENCE

CAVEAT = (
    "This is a model of switching that no measured trace has calibrated: a leak here is a warning, "
    "and silence here proves nothing about silicon."
)


def subject(result: DetailedLeakage) -> str:
    setup = result.setup
    varied, index = ", ".join(map(str, setup.inputs["vary"])), setup.coefficient
    if index is not None:
        return f"Difference of means: 0 against q - 1 in coefficient {index} of {varied}"
    return f"t-test: fixed against random {varied}" if varied else "t-test: random against random"


def conditions(result: DetailedLeakage) -> str:
    setup = result.setup
    model = "your own model" if setup.model == "custom" else f"Hamming {setup.model}"
    limits = [f"of {', '.join(setup.signals)}"] if setup.signals else []
    limits += [f"before line {setup.until}"] if setup.until else []
    return (
        f"{result.traces:,} traces of {len(result.t):,} samples at {point_text(setup.point)}; "
        f"{model}, with noise of {power_text(setup.noise_uw)}"
    ) + f"\nOnly {', and '.join(limits)}" * bool(limits)


def place_text(line: DetailedLine) -> str:
    return printable(f"{os.path.basename(line.file)}:{line.line}")


def short_words(line: DetailedLine) -> list[str]:
    """Gives what stands before the operands, and then any mode or operation."""
    call = re.match(r"([\w |=]+) \((?:(?:op|mode) = (\w+))?[^)]*\)$", line.text)
    return list(filter(None, call.groups())) if call else [printable(line.text)]


def short_text(line: DetailedLine) -> str:
    return " ".join(short_words(line))


def _range_text(cycles: Distribution) -> str:
    return " to ".join(f"{end:,}" for end in sorted({cycles.least, cycles.greatest}))


def _row(line: DetailedLine) -> list[str]:
    cycles, energy = line.cycles, line.energy_nj
    leaks = [f"LEAK in {line.leaking_samples:,}"] * bool(line.leaking_samples)
    leaks += ["LEAK in time"] * line.time_leaks
    return [
        place_text(line),
        short_text(line),
        _range_text(cycles),
        energy_text(energy.mean),
        f"{energy.deviation / energy.mean:.1%}" if line.modelled and energy.mean > 0 else "",
        f"{line.largest_t:,.1f}" if line.modelled else "",
        ", ".join(leaks) or ("" if line.modelled else "not modelled"),
    ]


def crossings(result: DetailedLeakage) -> int:
    return int((np.abs(result.t) > result.threshold).sum())


def _verdict(result: DetailedLeakage) -> str:
    limit = f"|t| = {result.threshold:g}"
    if result.setup.coefficient is not None:
        limit = f"the {CONFIDENCE:.2%} interval (|t| = {result.threshold:.2f})"
    counts = f"{crossings(result):,} of the samples crossed {limit}"
    if crossings(result):
        counts += f", and a second set confirmed {result.confirmed.sum():,}"
    leaking = sum(line.leaks for line in result.lines)
    verdict = (
        f"LEAK in {leaking} of {len(result.lines)} statements" if leaking else "No confirmed leak"
    )
    timing = " The time depends on the input." * any(line.time_leaks for line in result.lines)
    return f"{verdict}.{timing} {counts}."


def leakage_text(result: DetailedLeakage, *, histogram: bool = False) -> str:
    """Gives the report as text, without the statements that are unmodelled and constant-time."""
    shown = [line for line in result.lines if line.modelled or line.leaks or not line.constant_time]
    header = ["Line", "Statement", "Cycles", "Energy", "Deviation", "Largest |t|", ""]
    lines = [printable(subject(result)), conditions(result), ""]
    lines += aligned([header, *map(_row, shown)], left=(0, 1, 6)) if shown else []
    if hidden := len(result.lines) - len(shown):
        lines.append(f"Not modelled, and of constant time: {hidden} of the statements.")
    energy = energy_text(result.energy_nj.mean)
    lines.append(f"The whole run: {_range_text(result.cycles)} cycles, {energy}.")
    if histogram:
        lines.append(histogram_text("Traces by cycles:", result.cycles))
        lines.append(histogram_text("Traces by energy, in nJ:", result.energy_nj, "{:,.1f}".format))
    return "\n".join(
        [*lines, "", _verdict(result), textwrap.fill(CAVEAT, 100), f"Seed: {result.seed}"]
    )


def _spreads(cycles: Distribution, energy: Distribution, histogram: bool) -> dict[str, object]:
    figures = {"cycles": cycles, "energy_nj": energy}
    return {
        **{name: spread.mean for name, spread in figures.items()},
        "spread": {name: spread_json(spread) for name, spread in figures.items()},
        **({"histogram": {k: histogram_json(v) for k, v in figures.items()}} if histogram else {}),
    }


def _line_json(line: DetailedLine, histogram: bool) -> dict[str, object]:
    cycles, energy = line.cycles, line.energy_nj
    keys = ("modelled", "leaks", "largest_t", "leaking_samples", "constant_time", "time_leaks")
    return {
        **{key: getattr(line, key) for key in ("file", "line", "text", *keys)},
        **_spreads(cycles, energy, histogram),
    }


def leakage_json(result: DetailedLeakage, *, histogram: bool = False) -> str:
    """Gives the report as JSON. Keys may be added, but none ever changes or goes."""
    setup = result.setup
    report = {
        "schema": SCHEMA,
        "seed": result.seed,
        "vdd": setup.point.vdd,
        "fmhz": setup.point.fmhz,
        **{role: [each.name for each in inputs] for role, inputs in setup.inputs.items()},
        **{
            key: getattr(setup, key)
            for key in ("coefficient", "model", "signals", "noise_uw", "until")
        },
        "traces": result.traces,
        "samples": len(result.t),
        "threshold": result.threshold,
        "leaks": result.leaks,
        "largest_t": float(np.abs(result.t).max()),
        "crossing_samples": crossings(result),
        "leaking_samples": int(result.confirmed.sum()),
        "by_traces": [
            {"traces": each.traces, "largest_t": float(np.abs(each.t).max())}
            for each in result.checkpoints
        ],
        **_spreads(result.cycles, result.energy_nj, histogram),
        "warnings": result.warnings,
        "lines": [_line_json(line, histogram) for line in result.lines],
    }
    return json.dumps(report, indent=2)
