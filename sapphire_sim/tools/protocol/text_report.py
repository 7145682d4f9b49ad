"""A scheme's round trips as text."""

from collections.abc import Callable, Iterable

from sapphire_sim.errors import printable
from sapphire_sim.report.basis import basis_text, own_prices_notes
from sapphire_sim.report.chip import chip_notes, on_chip
from sapphire_sim.report.constant_time import constant_time_lines
from sapphire_sim.report.text import (
    aligned,
    energy_range_text,
    energy_text,
    histogram_text,
    point_text,
    power_text,
    time_text,
    wrapped,
)
from sapphire_sim.soc.riscv.memory import KB
from sapphire_sim.targets.round_trips import RoundTrips, StepSummary

Cell = Callable[[StepSummary], str]


def part_labels(study: RoundTrips) -> dict[str, str]:
    return {part: f"{part} ({standing})" for part, standing in study.target.parts.items()}


def cache_slots(study: RoundTrips, entries: int) -> int:
    return -(-entries // study.scheme.dimension)


def heading(study: RoundTrips) -> str:
    means = f", means of {study.iterations:,}" if study.iterations > 1 else ""
    subject = study.target.subject + (on_chip(study.rival) if study.rival else "")
    return printable(f"{subject}, at {point_text(study.target.point)}{means}")


def _part_rows(parts: Iterable[str], figures: str, text: Callable[[float], str]) -> Iterable[Cell]:
    def cell(part: str) -> Cell:
        return lambda step: text(getattr(step, figures)[part].mean)

    return map(cell, parts)


def _measured(step: StepSummary) -> str:
    return f"{step.measured_cycles:,}" if step.measured_cycles else ""


def _error(step: StepSummary) -> str:
    return f"{step.mean('cycles') / step.measured_cycles - 1:+.1%}" if step.measured_cycles else ""


def _rows(study: RoundTrips) -> list[tuple[str, Cell]]:
    parts, is_firmware = study.target.parts, study.scheme.firmware is not None
    rows: list[tuple[str, Cell]] = [
        (f"Cycles ({study.target.basis})", lambda s: f"{s.mean('cycles'):,.0f}")
    ]
    labels = [f"  {label}" for label in part_labels(study).values()]
    rows += zip(labels, _part_rows(parts, "cycles_by_part", "{:,.0f}".format), strict=True)
    if is_firmware:
        rows.append(("Both processors at work", lambda s: f"{s.overlap_cycles.mean:,.0f}"))
    if study.iterations > 1:
        rows += [
            ("Fewest cycles", lambda s: f"{s.figures['cycles'].least:,}"),
            ("Median", lambda s: f"{s.figures['cycles'].percentile(50):,}"),
            ("95th percentile", lambda s: f"{s.figures['cycles'].percentile(95):,}"),
            ("Most cycles", lambda s: f"{s.figures['cycles'].greatest:,}"),
            ("Standard deviation", lambda s: f"{s.figures['cycles'].deviation:,.0f}"),
        ]
    if "sign" in study.steps:
        rows.append(("Attempts", lambda s: f"{s.attempts.mean:.3g}" if s.attempts.count else ""))
    rows.append(("Time", lambda s: time_text(s.mean("time_us"))))
    return rows + (_rivals_rows(study) if study.rival else _sapphires_rows(study))


def _rivals_rows(study: RoundTrips) -> list[tuple[str, Cell]]:
    rows: list[tuple[str, Cell]] = []
    if study.has_energy:
        rows.append(("Power (calibrated)", lambda s: power_text(s.mean("power_uw"))))
        rows.append(("Energy (calibrated)", lambda s: energy_text(s.mean("energy_nj"))))
    if any(step.memory_words for step in study.steps.values()):
        rows.append(("Words of memory, at most", lambda s: f"{s.memory_words:,}"))
    return rows


def _sapphires_rows(study: RoundTrips) -> list[tuple[str, Cell]]:
    chip, is_firmware = study.target.chip, study.scheme.firmware is not None
    floor = ", at least" * is_firmware
    rows: list[tuple[str, Cell]] = [
        (f"Power{floor}", lambda s: power_text(s.mean("power_uw"))),
        *[("Energy", lambda s: energy_range_text(*s.energy_range_nj or (0, 0)))] * is_firmware,
        (f"Energy{floor}", lambda s: energy_text(s.mean("energy_nj"))),
        *zip(
            (f"  {p}" for p in chip.parts),
            _part_rows(chip.parts, "energy_by_part", energy_text),
            strict=True,
        ),
        (f"Program words (of {chip.program_words})", lambda s: str(s.program_words)),
        (
            f"Cache slots (of {cache_slots(study, chip.cache_entries)})",
            lambda s: str(cache_slots(study, s.cache_entries)),
        ),
    ]
    if is_firmware:
        code, data = (KB * size for size in chip.memory_kb)
        rows += [
            (f"Code bytes (of {code:,})", lambda s: f"{s.memory_bytes['code_bytes']:,}"),
            (f"Data bytes (of {data:,})", lambda s: f"{s.memory_bytes['data_bytes']:,}"),
            ("  stack", lambda s: f"{s.memory_bytes['stack_bytes']:,}"),
        ]
    if study.target.basis == "validated":
        rows += [("Measured cycles", _measured), ("  error of these", _error)]
    if all(step.cortex_m4_ratio for step in study.steps.values()):
        rows += [
            ("Cortex-M4 cycles", lambda s: f"{s.cortex_m4_cycles:,}"),
            ("  over these", lambda s: f"{s.cortex_m4_ratio:.2f}x"),
        ]
    return rows


def verdict(study: RoundTrips) -> str:
    check = "signatures verify" if "sign" in study.steps else "shared secrets agree"
    counts = f"{study.iterations - study.mismatches:,} of {study.iterations:,} {check}"
    return f"{'NO MATCH' if study.mismatches else 'MATCH'}: {counts}."


def cost_lines(study: RoundTrips) -> list[str]:
    cells = [[label, *map(cell, study.steps.values())] for label, cell in _rows(study)]
    return [heading(study), "", *aligned([["", *study.steps], *cells])]


def caveats(study: RoundTrips) -> list[str]:
    """Gives what a reader of the figures must know, starting with their kind."""
    notes = [
        basis_text(study.target.basis, study.target.accelerator),
        *chip_notes(study.target.accelerator),
    ]
    if not study.rival:
        notes += own_prices_notes(a for step in study.steps.values() for a in step.action_totals)
    if firmware := study.scheme.firmware:
        notes.append(f"Built by {firmware.compiler}, with {firmware.flags}")
    if "sign" in study.steps and study.iterations == 1:
        advice = "" if study.target.step else ": use --iter for a mean"
        notes.append(f"The number of attempts varies{advice}.")
    if study.scheme.sampling == "chip":
        notes.append("With chip sampling, the scheme is compatible only with itself.")
    return notes


def moduli_notes(studies: Iterable[RoundTrips]) -> list[str]:
    moduli = ", ".join(map(str, sorted({q for study in studies for q in study.estimated_moduli})))
    return [f"The core's current is estimated under q = {moduli}."] * bool(moduli)


def round_trips_text(study: RoundTrips, *, histogram: bool = False) -> str:
    lines = cost_lines(study)
    if histogram:
        lines += [
            histogram_text(f"Round trips by cycles of {name}:", step.figures["cycles"])
            for name, step in study.steps.items()
        ]
    lines += ["", verdict(study), *wrapped([*caveats(study), *moduli_notes([study])])]
    lines.append(f"Seed: {study.target.seed}")
    return "\n".join([*lines, *constant_time_lines(study.constant_time)])
