"""A leakage test as text and as JSON."""

import json
import os
import re
import textwrap

import numpy as np

from sapphire_sim.errors import printable
from sapphire_sim.report.chip import chip_json, chip_notes
from sapphire_sim.report.json_report import SCHEMA, histogram_json, spread_json
from sapphire_sim.report.text import (
    aligned,
    energy_text,
    histogram_text,
    point_text,
    power_text,
    wrapped,
)
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.tools.leakage.findings import DetailedLeakage, DetailedLine, Setup
from sapphire_sim.tools.leakage.moments import CONFIDENCE
from sapphire_sim.tools.leakage.roles import FIXED, RANDOM

CAVEAT = (
    "This is a model of switching that no measured trace has calibrated: a leak here is a warning, "
    "and silence here proves nothing about silicon."
)
_WIDTH = 100
_LONGEST_SOURCE = 24


def subject(result: DetailedLeakage) -> str:
    setup = result.setup
    varied, index = ", ".join(map(str, setup.inputs["vary"])), setup.coefficient
    if index is not None:
        return f"Difference of means: 0 against q - 1 in coefficient {index} of {varied}"
    test = "t-test"
    if setup.order == 2:
        test = f"Second-order t-test, {'bivariate' if setup.bivariate else 'univariate'}"
    return f"{test}: " + (f"fixed against random {varied}" if varied else "random against random")


def _other_inputs(setup: Setup) -> str:
    """States the rest of a step's design, which the user need not have typed."""
    headings = {FIXED: "The same in every trace", RANDOM: "Fresh in every trace"}
    return "".join(
        f". {heading}: {', '.join(map(str, setup.inputs[role]))}"
        for role, heading in headings.items()
        if setup.inputs[role]
    )


def conditions(result: DetailedLeakage) -> str:
    setup = result.setup
    model = "your own model" if setup.model == "custom" else f"Hamming {setup.model}"
    limits = [f"of {', '.join(setup.signals)}"] if setup.signals else []
    if setup.until:
        is_line = re.search(r"(^|:)\s*\d+\s*$", setup.until)
        limits.append(printable(f"before {'line ' * bool(is_line)}{setup.until}"))
    return (
        f"{result.traces:,} traces of {len(result.t):,} samples at {point_text(setup.point)}; "
        f"{model}, with noise of {power_text(setup.noise_uw)}"
    ) + f"\nOnly {', and '.join(limits)}" * bool(limits)


def place_text(line: DetailedLine) -> str:
    return printable(f"{os.path.basename(line.file)}:{line.line}") if line.file else ""


def routine_text(name: str) -> str:
    """Leaves out the name of a routine's source, if its defines are there to tell it by."""
    return printable(re.sub(r"^.*? \[(.*)\]", r"\1", name))


def short_words(line: DetailedLine) -> list[str]:
    """Gives what stands before the operands, and then any mode or operation."""
    if line.routine:  # Its text is as the source has it.
        mode = re.findall(r"\b(?:op|mode) *= *(\w+)", line.text)
        return [printable(line.text.partition("(")[0].strip()[:_LONGEST_SOURCE]), *mode[:1]]
    call = re.match(r"([\w |=]+) \((?:(?:op|mode) = (\w+))?[^)]*\)$", line.text)
    return list(filter(None, call.groups())) if call else [printable(line.text)]


def short_text(line: DetailedLine) -> str:
    return " ".join(short_words(line))


def _range_text(cycles: Distribution) -> str:
    return " to ".join(f"{end:,}" for end in sorted({cycles.least, cycles.greatest}))


def _finding(line: DetailedLine, result: DetailedLeakage) -> str:
    word = "public, shows" if line.public else "LEAK"
    leaks = [f"{word} in {line.leaking_samples:,}"] * bool(line.leaking_samples)
    if line.paired_with is not None:
        leaks[0] += f", with {place_text(result.lines[line.paired_with])}"
    leaks += [f"{word} in time"] * line.time_leaks
    if leaks or not line.spans:
        return ", ".join(leaks)
    if not line.modelled:
        return "not modelled"
    if result.setup.bivariate and not line.paired:
        return "not paired"
    return "public" if line.public else ""


def _row(line: DetailedLine, result: DetailedLeakage) -> list[str]:
    cycles, energy = line.cycles, line.energy_nj
    is_tested = line.paired if result.setup.bivariate else line.modelled
    return [
        *[routine_text(line.routine)] * bool(result.setup.step),
        place_text(line),
        short_text(line),
        _range_text(cycles),
        energy_text(energy.mean),
        f"{energy.deviation / energy.mean:.1%}" if line.modelled and energy.mean > 0 else "",
        f"{line.largest_t:,.1f}" if is_tested else "",
        _finding(line, result),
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
    leaking = [line for line in result.lines if line.leaks and not line.public]
    verdict = "No confirmed leak"
    if leaking:
        verdict = f"LEAK in {len(leaking)} of {len(result.lines)} {_noun(result)}"
    timing = " The time depends on the input." * any(line.time_leaks for line in leaking)
    return f"{verdict}.{timing} {counts}."


def _noun(result: DetailedLeakage) -> str:
    return "lines" if result.setup.step else "statements"


def _step_notes(result: DetailedLeakage) -> list[str]:
    if not (step := result.setup.step):
        return []
    notes = [
        f"Only the core is traced. The host's hashing, sampling and packing are not, and by "
        f"estimate they take {step.host_share:.0%} of the step's cycles."
    ]
    if not result.lines[-1].spans:
        notes.append(
            "The runs differ in length, so each is cut to the shortest. Of repeated attempts the "
            "last is traced, and only the time of the others is tested."
        )
    if public := sum(line.leaks and line.public for line in result.lines):
        notes.append(
            f"In {public} of the lines, only values that the routine declares public show. "
            "Those do not count as leaks."
        )
    return [textwrap.fill(note, _WIDTH) for note in notes]


def leakage_text(result: DetailedLeakage, *, histogram: bool = False) -> str:
    """Gives the report as text, without the statements that are unmodelled and constant-time."""
    shown = [line for line in result.lines if line.modelled or line.leaks or not line.constant_time]
    step = result.setup.step
    header = ["Line", "Statement", "Cycles", "Energy", "Deviation", "Largest |t|", ""]
    title, left = [subject(result)], [0, 1, 6]
    if step:
        title = [step.subject, subject(result) + _other_inputs(result.setup)]
        header, left = ["Routine", *header], [0, 1, 2, 7]
    lines = [*map(printable, title), conditions(result), ""]
    lines += aligned([header, *(_row(line, result) for line in shown)], left) if shown else []
    if hidden := len(result.lines) - len(shown):
        lines.append(f"Not modelled, and of constant time: {hidden} of the {_noun(result)}.")
    whole, energy = "On the core" if step else "The whole run", energy_text(result.energy_nj.mean)
    lines.append(f"{whole}: {_range_text(result.cycles)} cycles, {energy}.")
    if histogram:
        lines.append(histogram_text("Traces by cycles:", result.cycles))
        lines.append(histogram_text("Traces by energy, in nJ:", result.energy_nj, "{:,.1f}".format))
    lines += ["", _verdict(result), *_step_notes(result), textwrap.fill(CAVEAT, _WIDTH)]
    return "\n".join([*lines, *wrapped(chip_notes(result.setup.chip)), f"Seed: {result.seed}"])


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
        **{key: getattr(line, key) for key in ("routine", "public", "paired_with")},
        **_spreads(cycles, energy, histogram),
    }


def leakage_json(result: DetailedLeakage, *, histogram: bool = False) -> str:
    """Gives the report as JSON. Keys may be added, but none ever changes or goes."""
    setup = result.setup
    report = {
        "schema": SCHEMA,
        "chip": chip_json(setup.chip),
        "seed": result.seed,
        "vdd": setup.point.vdd,
        "fmhz": setup.point.fmhz,
        **{
            key: setup.step and getattr(setup.step, key)
            for key in ("scheme", "step", "sampling", "host_share")
        },
        **{role: [each.name for each in inputs] for role, inputs in setup.inputs.items()},
        **{
            key: getattr(setup, key)
            for key in (
                "coefficient",
                "order",
                "bivariate",
                "model",
                "signals",
                "noise_uw",
                "until",
            )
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
