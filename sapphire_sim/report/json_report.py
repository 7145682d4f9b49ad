"""The JSON report. Keys may be added, but none ever changes or goes."""

import json

from sapphire_sim.runner.summary import Summary

SCHEMA = 1


def run_json(summary: Summary) -> str:
    last = summary.last
    report = {
        "schema": SCHEMA,
        "seed": last.seed,
        "vdd": last.point.vdd,
        "fmhz": last.point.fmhz,
        "iterations": summary.iterations,
        **{name: spread.mean for name, spread in summary.figures.items()},
        "spread": {
            name: {"std": spread.deviation, "min": spread.least, "max": spread.greatest}
            for name, spread in summary.figures.items()
        },
        "registers": {
            name: value.hex() if isinstance(value, bytes) else value
            for name, value in last.registers.items()
        },
        "matches": summary.matches,
        "mismatches": summary.mismatches,
        "estimated_moduli": sorted(summary.estimated_moduli),
    }
    return json.dumps(report, indent=2)
