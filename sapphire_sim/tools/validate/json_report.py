"""The validation as JSON. Keys may be added, but none ever changes or goes."""

import json

from sapphire_sim.report.chip import chip_json
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.tools.validate.figures import FMHZ, VDD, Comparison
from sapphire_sim.tools.validate.protocol_rows import Row
from sapphire_sim.tools.validate.validation import Validation, errors_of


def _differences(name: str, unit: str, figure: Comparison) -> dict[str, float | None]:
    """A variant is not the chip that was measured, so it has a change and no error."""
    if figure.on_sapphire is None:
        return {f"{name}_error": figure.error}
    return {
        f"{name}_error": None,
        f"sapphire_{name}{unit}": figure.on_sapphire,
        f"{name}_change": figure.change,
    }


def _figure(name: str, unit: str, figure: Comparison) -> dict[str, float | None]:
    return {
        name + unit: figure.simulated,
        f"measured_{name}{unit}": figure.measured,
        f"{name}_standard_error{unit}": figure.standard_error,
        **_differences(name, unit, figure),
        f"{name}_target": figure.bound,  # The key was released under this name.
    }


def _row(row: Row) -> dict[str, object]:
    summary, attempts = row.summary, row.summary.attempts
    return {
        **row.study._asdict(),
        "step": row.step,
        "calibration": row.calibration,
        **_figure("cycles", "", row.cycles),
        **_figure("energy", "_uj", row.energy_uj),
        "breakdown": {part: spread.mean for part, spread in summary.cycles_by_part.items()},
        "seeds": summary.figures["cycles"].count,
        "attempts": attempts.mean if attempts.count else None,
        "misses": row.misses,
        "likely_cause": row.likely_cause,
        "saving": row.saving,
        "blind": row.blind,
        "revision": row.revision,
    }


def validation_json(results: Validation) -> str:
    predicted, blind = results.predicted, results.blind
    report = {
        "schema": SCHEMA,
        "chip": chip_json(results.chip),
        "seed": results.seed,
        "vdd": VDD,
        "fmhz": float(FMHZ),
        "predicted": errors_of(predicted)._asdict() if predicted else None,
        "blind": errors_of(blind)._asdict() if blind else None,
        "groups": {g.name: errors._asdict() for g, errors in results.errors_by_group().items()},
        "rows": [_row(row) for row in results.rows],
        "operations": [
            {
                "operation": each.name,
                "n": each.n,
                "q": each.q,
                "parameters": each.parameters,
                **_figure("cycles", "", each.cycles),
                **_figure("energy", "_nj", each.energy_nj),
            }
            for each in results.operations
        ],
        "sections": [
            {
                "protocol": each.protocol,
                "step": each.step,
                "section": each.name,
                "calibration": each.calibration,
                "cycles": each.cycles.simulated,
                "measured_cycles": each.cycles.measured,
                **_differences("cycles", "", each.cycles),
            }
            for each in results.sections
        ],
        "not_run": [each.keys | {"reason": each.reason} for each in results.not_run],
    }
    return json.dumps(report, indent=2)
