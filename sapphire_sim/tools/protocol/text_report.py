"""A scheme's round trips as text, and several schemes' as a Markdown table."""

from collections.abc import Callable, Iterable, Sequence

from sapphire_sim import protocols
from sapphire_sim.report.text import (
    aligned,
    energy_text,
    histogram_text,
    point_text,
    power_text,
    time_text,
)
from sapphire_sim.targets.round_trips import RoundTrips, StepSummary

Cell = Callable[[StepSummary], str]


def part_labels(study: RoundTrips) -> dict[str, str]:
    return {part: f"{part} ({standing})" for part, standing in study.target.chip.parts.items()}


def cache_slots(study: RoundTrips, entries: int) -> int:
    return -(-entries // study.scheme.dimension)


def heading(study: RoundTrips) -> str:
    means = f", means of {study.iterations:,}" if study.iterations > 1 else ""
    return f"{study.target.subject}, at {point_text(study.target.point)}{means}"


def catalogue_text() -> str:
    rows = [["Scheme", "Public key", "Secret key", "Sent", "Parameters for -D"]]
    for scheme in map(protocols.scheme, protocols.names()):
        sizes = (f"{size:,}" for size in list(scheme.sizes.values())[:3])
        parameters = " ".join(f"{name}={value}" for name, value in scheme.parameters.items())
        rows.append([scheme.name, *sizes, parameters])
    note = "Sizes are in bytes; what is sent is the ciphertext or the signature."
    return "\n".join([*aligned(rows, left=(0, 4)), "", note])


def _part_rows(parts: Iterable[str], figures: str, text: Callable[[float], str]) -> Iterable[Cell]:
    def cell(part: str) -> Cell:
        return lambda step: text(getattr(step, figures)[part].mean)

    return map(cell, parts)


def _rows(study: RoundTrips) -> list[tuple[str, Cell]]:
    chip = study.target.chip
    rows: list[tuple[str, Cell]] = [("Cycles", lambda s: f"{s.mean('cycles'):,.0f}")]
    labels = [f"  {label}" for label in part_labels(study).values()]
    rows += zip(labels, _part_rows(chip.parts, "cycles_by_part", "{:,.0f}".format), strict=True)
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
    rows += [
        ("Time", lambda s: time_text(s.mean("time_us"))),
        ("Power", lambda s: power_text(s.mean("power_uw"))),
        ("Energy", lambda s: energy_text(s.mean("energy_nj"))),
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
    if study.steps["keygen"].cortex_m4_cycles:
        rows += [
            ("Cortex-M4 cycles", lambda s: f"{s.cortex_m4_cycles:,}"),
            ("  over these", lambda s: f"{s.cortex_m4_ratio:.2f}x"),
        ]
    return rows


def _verdict(study: RoundTrips) -> str:
    check = "signatures verify" if "sign" in study.steps else "shared secrets agree"
    counts = f"{study.iterations - study.mismatches:,} of {study.iterations:,} {check}"
    return f"{'NO MATCH' if study.mismatches else 'MATCH'}: {counts}."


def round_trips_text(study: RoundTrips, *, histogram: bool = False) -> str:
    cells = [[label, *map(cell, study.steps.values())] for label, cell in _rows(study)]
    lines = [heading(study), "", *aligned([["", *study.steps], *cells])]
    if histogram:
        lines += [
            histogram_text(f"Round trips by cycles of {name}:", step.figures["cycles"])
            for name, step in study.steps.items()
        ]
    lines += ["", _verdict(study)]
    if "sign" in study.steps and study.iterations == 1:
        lines.append("The number of attempts varies: use --iter for a mean.")
    if study.scheme.sampling == "chip":
        lines.append("With chip sampling, the scheme is compatible only with itself.")
    if study.estimated_moduli:
        moduli = ", ".join(map(str, study.estimated_moduli))
        lines.append(f"The core's current is estimated under q = {moduli}.")
    return "\n".join([*lines, f"Seed: {study.target.seed}"])


def _mean_cycles(step: StepSummary) -> str:
    """Formats the mean cycles. Signing's mean is uncertain, so it shows its standard error."""
    cycles = step.figures["cycles"]
    uncertain = step.attempts.count > 1
    error = f" ± {cycles.standard_error / cycles.mean:.0%}" if uncertain else ""
    return f"{cycles.mean:,.0f}{error}"


def markdown_table(studies: Sequence[RoundTrips]) -> str:
    """Tabulates studies that come in pairs: standard sampling, and then chip sampling."""
    rows = [
        [
            *("Scheme", "Step", "Core cycles", "All cycles", "Energy, µJ", "Cortex-M4 ratio"),
            *("Chip sampling: all cycles", "Energy, µJ"),
        ],
        ["---"] * 2 + ["---:"] * 6,
    ]
    for standard, chip in zip(studies[::2], studies[1::2], strict=True):
        for name, step in standard.steps.items():
            rows.append(
                [
                    standard.scheme.title if name == "keygen" else "",
                    name,
                    f"{step.cycles_by_part['core'].mean:,.0f}",
                    _mean_cycles(step),
                    f"{step.mean('energy_nj') / 1000:.1f}",
                    f"{step.cortex_m4_ratio:.1f}" if step.cortex_m4_ratio else "",
                    _mean_cycles(chip.steps[name]),
                    f"{chip.steps[name].mean('energy_nj') / 1000:.1f}",
                ]
            )
    first = studies[0]
    notes = [
        f"At {point_text(first.target.point)}; means of {first.iterations:,} with seed "
        f"{first.target.seed}, and ± a standard error. Core cycles are exact.",
        "All cycles and energy include estimates for the host. The ratio is the Cortex-M4's "
        "cycles over all of ours.",
        *(f"{heading(study)}: {_verdict(study)}" for study in studies if study.mismatches),
    ]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *notes])
