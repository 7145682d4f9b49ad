"""Several schemes' round trips as a Markdown table."""

import re
from collections.abc import Sequence

from sapphire_sim.errors import printable
from sapphire_sim.report.basis import basis_text
from sapphire_sim.report.chip import chip_notes
from sapphire_sim.report.text import point_text
from sapphire_sim.targets.round_trips import RoundTrips, StepSummary
from sapphire_sim.tools.protocol.text_report import heading, verdict


def mean_cycles(step: StepSummary) -> str:
    """Formats the mean cycles. Signing's mean is uncertain, so it shows its standard error."""
    cycles = step.figures["cycles"]
    uncertain = step.attempts.count > 1 and cycles.mean
    error = f" ± {cycles.standard_error / cycles.mean:.0%}" if uncertain else ""
    return f"{cycles.mean:,.0f}{error}"


def _energy(step: StepSummary) -> str:
    ends = step.energy_range_nj or (step.mean("energy_nj"),)
    return " to ".join(f"{end / 1000:.1f}" for end in ends)


def _ratio(step: StepSummary) -> str:
    return f"{step.cortex_m4_ratio:.1f}" if step.cortex_m4_ratio else ""


def _core_cycles(step: StepSummary) -> str:
    return f"{step.cycles_by_part['core'].mean:,.0f}"


def _memory(step: StepSummary) -> str:
    sizes = (step.memory_bytes[name] / 1024 for name in ("code_bytes", "data_bytes"))
    return " + ".join(f"{size:.1f}" for size in sizes)


# Each column has its head, and the way of running that it shows.
_STANDARD, _CHIP, _FIRMWARE = range(3)
_COLUMNS = (
    ("Core cycles ({core})", _STANDARD, _core_cycles),
    ("All cycles (estimated)", _STANDARD, mean_cycles),
    ("Energy, µJ", _STANDARD, _energy),
    ("Cortex-M4 ratio", _STANDARD, _ratio),
    ("Chip sampling: all cycles (estimated)", _CHIP, mean_cycles),
    ("Energy, µJ", _CHIP, _energy),
)
_COLUMNS_WITH_FIRMWARE = (
    ("Firmware: cycles (counted)", _FIRMWARE, mean_cycles),
    ("Energy, µJ", _FIRMWARE, _energy),
    ("Code + data, KB", _FIRMWARE, _memory),
    ("Cortex-M4 ratio", _FIRMWARE, _ratio),
    ("Python host: cycles (estimated)", _STANDARD, mean_cycles),
    ("Energy, µJ", _STANDARD, _energy),
    ("With chip sampling: cycles (estimated)", _CHIP, mean_cycles),
)


def _as_text(name: str) -> str:
    """Keeps a user's name from being read as Markdown. An underscore inside a word is no mark."""
    return re.sub(r"[\\|`*<>\[\]&~$#]|\b_|_\b", r"\\\g<0>", printable(name))


def _notes(studies: Sequence[RoundTrips]) -> list[str]:
    first = studies[0]
    conditions = (
        f"At {point_text(first.target.point)}; means of {first.iterations:,} with seed "
        f"{first.target.seed}, and ± a standard error."
    )
    estimated = basis_text("estimated", first.target.chip)
    firmware = next(filter(None, (study.scheme.firmware for study in studies)), None)
    if firmware is None:
        return [
            f"{conditions} The ratio is the Cortex-M4's cycles over all of ours.",
            f"No figure here is validated against silicon. {estimated}",
        ]
    return [
        f"{conditions} The ratio is the Cortex-M4's cycles over the firmware's. Data includes the "
        "stack, and a step's inputs and outputs. No figure here is validated against silicon.",
        "",
        f"- {basis_text('counted', first.target.chip)} It is built by {firmware.compiler}.",
        f"- {estimated}",
    ]


def markdown_table(studies: Sequence[RoundTrips | None], ways: int) -> str:
    """Tabulates each scheme's studies: standard sampling, chip sampling, and perhaps firmware.

    A user's scheme has only the first. None stands for a way that a scheme or the chip lacks.
    """
    columns = _COLUMNS_WITH_FIRMWARE if ways > _FIRMWARE else _COLUMNS
    run = [study for study in studies if study]
    heads = [head.format_map(run[0].target.parts) for head, _, _ in columns]
    rows = [["Scheme", "Step", *heads], ["---"] * 2 + ["---:"] * len(heads)]
    for start in range(0, len(studies), ways):
        group = studies[start : start + ways]
        assert group[0] is not None
        for name in group[0].steps:
            steps = [study.steps[name] if study else None for study in group]
            cells = [cell(step) if (step := steps[way]) else "" for _, way, cell in columns]
            rows.append([_as_text(group[0].scheme.title) * (name == "keygen"), name, *cells])
    notes = _notes(run)
    notes += [line for note in chip_notes(run[0].target.chip) for line in ("", _as_text(note))]
    notes += [f"{_as_text(heading(study))}: {verdict(study)}" for study in run if study.mismatches]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *notes])
