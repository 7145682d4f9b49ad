"""The JSON report. Keys may be added, but none ever changes or goes."""

import json

from sapphire_sim.runner.summary import Spread, Summary

SCHEMA = 1


def spread_json(spread: Spread) -> dict[str, float]:
    return {"std": spread.deviation, "min": spread.least, "max": spread.greatest}


def run_json(summary: Summary) -> str:
    last = summary.last
    report = {
        "schema": SCHEMA,
        "seed": last.seed,
        "vdd": last.point.vdd,
        "fmhz": last.point.fmhz,
        "iterations": summary.iterations,
        **{name: spread.mean for name, spread in summary.figures.items()},
        "spread": {name: spread_json(spread) for name, spread in summary.figures.items()},
        "registers": {
            name: value.hex() if isinstance(value, bytes) else value
            for name, value in last.registers.items()
        },
        "matches": summary.matches,
        "mismatches": summary.mismatches,
        "estimated_moduli": sorted(summary.estimated_moduli),
    }
    return json.dumps(report, indent=2)
