"""The validation of another accelerator, as text, as JSON and as a figure."""

import json
import textwrap
from typing import TYPE_CHECKING

from sapphire_sim.report.chip import chip_json
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.report.text import aligned, wrapped
from sapphire_sim.tools.validate.rivals import RivalValidation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def rival_text(results: RivalValidation) -> str:
    rows = [["Scheme", "Quantity", "Unit", "Model", "Published", "Error", "Bound", ""]]
    for check in results.checks:
        name, quantity, unit, ours, theirs, bound = check
        figures = (f"{each:,.{0 if unit == 'cycles' else 2}f}" for each in (ours, theirs))
        limit = "" if bound is None else f"{bound:.1%}" if bound else "exact"
        error = f"{check.error:+.2%}" * bool(check.error)
        rows.append([name, quantity, unit, *figures, error, limit, "MISS" * check.misses])
    title = f"The model of the {results.rival.name}, beside its paper"
    return "\n".join([title, "", *aligned(rows, left=(0, 1, 2, 7)), "", *wrapped(results.notes)])


def rival_json(results: RivalValidation) -> str:
    found = {(check.quantity, check.unit): check for check in results.checks}
    rows = [
        {
            "protocol": check.protocol,
            "kind": "kem",
            "step": step,
            "calibration": True,  # The rule was chosen with these in view.
            "cycles": check.simulated,
            "measured_cycles": check.published,
            "cycles_error": check.error,
            "energy_uj": energy.simulated / 1000,
            "measured_energy_uj": energy.published / 1000,
            "energy_error": energy.error,
        }
        for (step, unit), energy in found.items()
        if unit == "nJ"
        for check in [found[step, "cycles"]]
    ]
    checks = [c._asdict() | {"error": c.error, "misses": c.misses} for c in results.checks]
    report = {"schema": SCHEMA, "chip": chip_json(results.rival), "seed": results.seed}
    return json.dumps(report | {"rows": rows, "checks": checks, "notes": results.notes}, indent=2)


def rival_figure(results: RivalValidation) -> "Figure":
    from matplotlib.figure import Figure

    from sapphire_sim.report.colours import BLUE, GREY

    checks = results.checks
    figure = Figure(figsize=(8, 2.2 + 0.26 * len(checks)), layout="constrained")
    axes = figure.subplots()
    for row, check in enumerate(checks):
        if check.bound:
            axes.barh(row, 200 * check.bound, 0.7, -100 * check.bound, color=GREY, alpha=0.3)
    axes.plot([100 * check.error for check in checks], range(len(checks)), "o", color=BLUE)
    axes.axvline(0, color="black", lw=0.8)
    axes.set_yticks(range(len(checks)), [f"{c.protocol}: {c.quantity}, {c.unit}" for c in checks])
    axes.set(xlabel="Error, % (a grey band is the bound)", ylim=(len(checks) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"The model of the {results.rival.name}, beside its paper", x=0.01, ha="left")
    notes = textwrap.fill(f"{results.notes[0]} {results.rival.SCOPE}", 115)
    figure.supxlabel(notes, x=0.01, ha="left", fontsize=9)
    return figure
