"""A plot of simulated against measured figures. Import this only to draw."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from sapphire_sim.errors import InputError
from sapphire_sim.report.colours import BLUE, GREEN, GREY, ORANGE, PINK
from sapphire_sim.report.plot import chip_caption, save_figure
from sapphire_sim.report.text import point_text
from sapphire_sim.tools.validate.figures import measured_point
from sapphire_sim.tools.validate.protocol_rows import GROUPS
from sapphire_sim.tools.validate.validation import Validation

_STYLES = dict(zip(GROUPS, zip((BLUE, GREEN, ORANGE, PINK), "osD^", strict=True), strict=True))


def _draw(values: Axes, errors: Axes, results: Validation, name: str, label: str) -> None:
    is_variant = bool(results.chip.changes)
    for row in results.rows:
        figure, (colour, marker) = getattr(row, name), _STYLES[row.study.group]
        face = "none" if row.calibration else colour
        style: dict[str, Any] = {
            "marker": marker,
            "color": colour,
            "markerfacecolor": face,
            "markersize": 5.5,
        }
        if is_variant:
            style["markerfacecolor"] = colour
        elif not (row.calibration or row.blind):
            style |= {"markeredgecolor": "black", "zorder": 3}
        values.plot(figure.measured, figure.simulated, **style)
        base = figure.on_sapphire or figure.measured
        difference, uncertainty = figure.simulated / base - 1, figure.standard_error / base
        errors.errorbar(figure.measured, difference, uncertainty, elinewidth=1, **style)
    figures = [getattr(row, name) for row in results.rows]
    drawn = [each.measured for each in figures] + [each.simulated for each in figures] * is_variant
    ends = np.array([min(drawn) / 2, max(drawn) * 2])
    values.plot(ends, ends, color=GREY, lw=0.8, zorder=0)
    values.set(xscale="log", yscale="log", xlim=ends, ylim=ends, ylabel=f"Simulated {label}")
    errors.axhline(0, color=GREY, lw=0.8, zorder=0)
    reach = max(np.abs(errors.get_ylim()))
    errors.set(xlabel=f"Measured {label}", ylabel="Error", ylim=(-reach, reach))
    if is_variant:
        values.set_ylabel(f"The variant's {label}")
        errors.set(xlabel=f"Sapphire's measured {label}", ylabel="Change from Sapphire's model")
    errors.yaxis.set_major_formatter(PercentFormatter(1, decimals=None if is_variant else 0))
    errors.grid(axis="y", lw=0.4, alpha=0.5)
    for axes in values, errors:
        axes.spines[["top", "right"]].set_visible(False)


def draw_validation(figure: Figure, results: Validation) -> None:
    values, errors = figure.subplots(2, 2, sharex="col", height_ratios=(3, 2))
    _draw(values[0], errors[0], results, "cycles", "cycles")
    _draw(values[1], errors[1], results, "energy_uj", "energy (µJ)")
    present = {row.study.group for row in results.rows}
    handles = [
        Line2D([], [], ls="", color=colour, marker=marker, label=group.name)
        for group, (colour, marker) in _STYLES.items()
        if group in present
    ]
    key: dict[str, Any] = {"ls": "", "color": "black", "marker": "o"}
    if not results.chip.changes:
        handles.append(Line2D([], [], mfc="none", label="Hollow: fitted", **key))
    if any(row.revision for row in results.predicted):
        handles.append(Line2D([], [], mfc=GREY, label="Outlined: not blind", **key))
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    steps = f"{len(results.rows)} steps at {point_text(measured_point())}"
    title = f"The model beside the chip: {steps}. A bar is a standard error."
    if results.chip.changes:
        left_out = sum("protocol" in each.keys for each in results.not_run)
        steps += f", and {left_out} that it cannot run" * bool(left_out)
        title = f"A variant beside the chip: {steps}.\nThe differences are not errors of the model."
        title += " A bar is a standard error."
    figure.suptitle(title + chip_caption(results.chip), x=0.01, ha="left", parse_math=False)


def save_validation_plot(path: str, results: Validation) -> None:
    if not results.rows:
        raise InputError("this chip runs none of the steps, so there is nothing to draw")
    figure = Figure(figsize=(11, 7), layout="constrained")
    draw_validation(figure, results)
    save_figure(path, figure)
