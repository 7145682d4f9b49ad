"""A study of decryption failures, as text, as JSON and as a table."""

import json
import math
import textwrap
from typing import Any

from sapphire_sim.errors import printable
from sapphire_sim.protocols.failure_rate import FailureRate, chance_text, finite
from sapphire_sim.report.chip import chip_cells, chip_json, name_notes
from sapphire_sim.report.json_report import SCHEMA, histogram_json
from sapphire_sim.report.text import aligned, histogram_text
from sapphire_sim.support.distribution import PERCENTILES, Distribution
from sapphire_sim.targets.base import define_cells
from sapphire_sim.tools.failures.study import Measurement, Published, Study

_NO_MARGINS = (
    "A decryption fails if its round trip's two shared secrets differ. The scheme's steps do not "
    "show its bits, so there are no margins."
)
_MARGINS = "A margin is the further noise that would make a bit wrong; 0 or less is a failure."


def _chance(probability: float) -> str:
    power = f" (2^{math.log2(probability):.1f})" if 0 < probability < 0.1 else ""
    return f"{probability:.4g}{power}"


def rate_text(measured: Measurement) -> str:
    low, high = measured.interval()
    level = f"{100 * measured.confidence:.10g}% confidence"
    if not measured.failures:
        return f"below {_chance(high)}, with {level}"
    return f"{_chance(measured.failures / measured.runs)}; {low:.4g} to {high:.4g} with {level}"


def _margin_row(label: str, spread: Distribution) -> list[str]:
    quantiles = (spread.least, *map(spread.percentile, PERCENTILES), spread.greatest)
    return [
        label,
        *map("{:,}".format, quantiles),
        f"{spread.mean:,.1f}",
        f"{spread.deviation:,.1f}",
    ]


def _margin_lines(measured: Measurement) -> list[str]:
    bits, wrong = measured.bit_margins.count, measured.wrong_bits
    margins = [
        ["Margin", "least", *(f"{each}%" for each in PERCENTILES), "most", "mean", "deviation"],
        _margin_row("Worst of a run", measured.worst_margins),
        _margin_row("Of every bit", measured.bit_margins),
    ]
    uncompared = f"Left out: {measured.uncompared:,} runs that reached no encode_compare."
    return [
        f"Wrong bits:   {wrong:,} of {bits:,}, or {_chance(wrong / bits)}",
        *[uncompared] * bool(measured.uncompared),
        "",
        *aligned(margins),
        histogram_text("Runs by their worst margin:", measured.worst_margins, cut_above=0),
        "",
        _MARGINS,
    ]


def _measured_lines(study: Study, measured: Measurement) -> list[str]:
    count = f"{measured.failures:,} of {measured.runs:,} decryptions failed"
    lines = [f"{printable(study.subject)}: {count}", f"Failure rate: {rate_text(measured)}"]
    if study.computed:
        low, high = measured.interval()
        rate = 2**study.computed.log2_rate
        place = "below" if rate < low else "above" if rate > high else "inside"
        lines.append(f"The computed rate is {place} that interval.")
    ending = _margin_lines(measured) if measured.has_margins else ["", *_wrapped(_NO_MARGINS)]
    return [*lines, *ending, f"Seed: {measured.seed}"]


def published_text(published: Published) -> str:
    before = "at most " * (published.of == "upper bound")
    after = " for one coefficient" * (published.of == "coefficient")
    return f"{before}2^{published.log2_rate:g}{after}, by {published.source}"


def _computed_lines(study: Study, rate: FailureRate) -> list[str]:
    noise, one = rate.noise_statistics(), chance_text(rate.log2_coefficient_rate)
    extent = f"from {noise['min']:,} to {noise['max']:,}"
    rows = [
        ["Noise:", f"{extent}, with deviation {noise['std']:,.1f}"],
        ["Bound:", f"±{rate.bound:,.15g}" + ", which the noise cannot pass" * rate.never_fails],
        ["One coefficient:", f"{one}, and a decryption has {rate.coefficients:,}"],
        *([["Published:", published_text(study.published)]] if study.published else []),
    ]
    return [
        f"{printable(study.subject)}: the computed failure rate is {chance_text(rate.log2_rate)}",
        *aligned(rows, left=(0, 1)),
        "",
        "The rate is computed by convolving the noise, and is not measured. It assumes that:",
        *(line for each in rate.assumptions for line in _wrapped(each, "- ")),
    ]


def _wrapped(text: str, bullet: str = "") -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=bullet, subsequent_indent=" " * len(bullet))


def failures_text(study: Study) -> str:
    parts = (
        study.computed and _computed_lines(study, study.computed),
        study.measured and _measured_lines(study, study.measured),
        name_notes(study.chip),
    )
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _histogram(spread: Distribution) -> list[dict[str, float]]:
    """Gives the bins, each with its count of failures, since one of them may lie across 0."""
    return [
        each | {"failures": max(0, spread.count_up_to(min(0, each["high"])) - before)}
        for each in histogram_json(spread)
        for before in [spread.count_up_to(each["low"] - 1)]
    ]


def _measured_json(measured: Measurement) -> dict[str, Any]:
    low, high = measured.interval()
    spreads = {"worst_margin": measured.worst_margins, "bit_margin": measured.bit_margins}
    shown = measured.has_margins
    return {
        "seed": measured.seed,
        "runs": measured.runs,
        "uncompared": measured.uncompared,
        "failures": measured.failures,
        "rate": measured.failures / measured.runs,
        "confidence": measured.confidence,
        "interval": {"low": low, "high": high},
        "bits": measured.bit_margins.count if shown else None,
        "wrong_bits": measured.wrong_bits if shown else None,
        **{
            name: spread.statistics() | {"histogram": _histogram(spread)} if shown else None
            for name, spread in spreads.items()
        },
    }


def _computed_json(rate: FailureRate, published: Published | None) -> dict[str, Any]:
    return {
        "log2_rate": finite(rate.log2_rate),
        "never_fails": rate.never_fails,
        "log2_coefficient_rate": finite(rate.log2_coefficient_rate),
        "coefficients": rate.coefficients,
        "bound": rate.bound,
        "noise": rate.noise_statistics(),
        "published": published and published._asdict(),
        "assumptions": rate.assumptions,
    }


def _document(study: Study) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "chip": chip_json(study.chip),
        **(_measured_json(study.measured) if study.measured else {}),
        **(_computed_json(study.computed, study.published) if study.computed else {}),
    }


def failures_json(study: Study) -> str:
    return json.dumps(_document(study), indent=2, allow_nan=False)


def failures_row(study: Study) -> dict[str, Any]:
    """Gives the study as one row, so that several studies join into a table."""
    found = _document(study)
    row: dict[str, Any] = {
        "target": study.name,
        **chip_cells(study.chip),
        **define_cells(study.defines),
    }
    if study.computed:
        row |= {key: found[key] for key in ("log2_rate", "never_fails", "bound")}
        row["noise_std"] = found["noise"]["std"]
    if study.measured:
        row |= {key: found[key] for key in ("runs", "failures", "rate")}
        row |= {f"rate_{end}": value for end, value in found["interval"].items()}
        if study.measured.has_margins:
            row |= {key: found[key] for key in ("bits", "wrong_bits")}
            row["least_margin"] = found["worst_margin"]["min"]
    return row


def failures_notes(study: Study) -> list[str]:
    notes = name_notes(study.chip)
    if study.computed:
        notes += ["The log2 rate is computed, and assumes that:", *study.computed.assumptions]
    if measured := study.measured:
        notes.append(f"Measured with seed {measured.seed}: {rate_text(measured)}.")
    return notes
