"""The JSON report. Keys may be added, but none ever changes or goes."""

import json

from sapphire_sim.runner.distribution import Distribution
from sapphire_sim.runner.summary import Summary

SCHEMA = 1
HISTOGRAM_BINS = 20


def spread_json(spread: Distribution) -> dict[str, object]:
    return {key: value for key, value in spread.statistics().items() if key != "mean"}


def histogram_json(spread: Distribution) -> list[dict[str, float]]:
    return [each._asdict() for each in spread.bins(HISTOGRAM_BINS)]


def run_json(summary: Summary, *, histogram: bool = False) -> str:
    report = {
        "schema": SCHEMA,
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
