"""`sapphire_sim.describe_chip`."""

import functools
from typing import TYPE_CHECKING

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import DEFAULT_VDD
from sapphire_sim.chip.reading import ChipOption, accelerator_from, items_of, names_a_file
from sapphire_sim.chip.rivals import Rival
from sapphire_sim.report.result import Report, report_of
from sapphire_sim.tools.chip import report
from sapphire_sim.tools.chip.budget import Budget, budget_of
from sapphire_sim.tools.chip.rival import rival_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def describe_chip(chip: ChipOption = None, *, vdd: float = DEFAULT_VDD) -> Report:
    """Gives a chip's keys, and its area and leakage by part. `plot` draws its block diagram."""
    items = [] if isinstance(chip, (Chip, Rival)) else items_of(chip)
    inputs = list(map(str, filter(names_a_file, items)))
    if isinstance(found := accelerator_from(items or chip), Rival):
        found.supply.checked(vdd)
        return rival_report(found, inputs)
    budget = budget_of(found, vdd)
    return report_of(
        json_text=report.description_json(budget),
        text=report.description_text(budget),
        rows=report.part_rows(budget),
        caption=f"Area, and leakage at {budget.vdd:g} V, of {budget.chip.name}",
        draw=functools.partial(_figure, budget),
        notes=report.description_notes(budget),
        inputs=inputs,
    )


def _figure(budget: Budget) -> "Figure":
    from sapphire_sim.tools.chip.plot import chip_figure

    return chip_figure(budget)
