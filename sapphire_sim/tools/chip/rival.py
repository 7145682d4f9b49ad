"""The description of another accelerator: what it runs, its operating points and its size."""

import json
from typing import Any, NoReturn

from sapphire_sim.chip.rivals import Rival
from sapphire_sim.errors import InputError
from sapphire_sim.protocols.catalogue import rival_for
from sapphire_sim.report.chip import chip_json, chip_notes
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.report.result import Report, report_of
from sapphire_sim.report.text import aligned, wrapped


def _no_diagram() -> NoReturn:
    raise InputError("only Sapphire and its variants have a block diagram")


def rival_report(rival: Rival, inputs: list[str]) -> Report:
    builds = {name: rival_for(rival, name, {}) for name in rival.SCHEMES}
    rows: list[dict[str, Any]] = [
        {"scheme": name, **built.build, "vdd": vdd, "max_fmhz": fmhz, **built.resources}
        for name, built in builds.items()
        if built.extrapolations == rival.extrapolations
        for vdd, fmhz in built.supply.clocks.items()
    ]
    keys = [key for key, value in rows[0].items() if value is not None]
    cells = [keys, *([str(row[key]).removesuffix(".0") for key in keys] for row in rows)]
    units = ", ".join(f"{part} ({basis})" for part, basis in rival.parts.items())
    notes = [f"Units, with the basis of their cycles: {units}.", *chip_notes(rival)]
    # Neither paper counts gates, so Sapphire's measures of area have no value.
    document = {"schema": SCHEMA, "chip": chip_json(rival), "units": dict(rival.parts)}
    document |= {"builds": rows, **dict.fromkeys(("logic_kge", "sram_kb", "area_kge"))}
    return report_of(
        json_text=json.dumps(document, indent=2),
        text="\n".join([rival.name, "", *aligned(cells), "", *wrapped(notes)]),
        rows=rows,
        caption=rival.name,
        draw=_no_diagram,
        notes=notes,
        inputs=inputs,
    )
