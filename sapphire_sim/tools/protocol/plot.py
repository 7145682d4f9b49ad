"""Each step's cycles and energy, by part, for one scheme or several. Import this only to draw."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from sapphire_sim.report.colours import PART_COLOURS
from sapphire_sim.report.plot import chip_caption, title_text
from sapphire_sim.targets.round_trips import RoundTrips
from sapphire_sim.tools.protocol.comparison import Comparison
from sapphire_sim.tools.protocol.text_report import heading

Rows = NDArray[np.float64]  # These are the heights of a scheme's bars.

_RANGE = "#dddddd"
_THOUSAND = 1000
_FARTHEST = 4  # A mark beyond so many times the longest bar would leave the bars no room.
_ROWS_A_SCHEME = 4.2  # These hold its name and its three steps.
_MOST_INCHES = 200


def _draw_bars(
    axes: Axes, study: RoundTrips, rows: Rows, figure: str, parts: str, *, is_alone: bool
) -> None:
    """Draws a stacked bar for each step, in thousands of the figure's unit."""
    steps, height = list(study.steps.values()), 0.55 if is_alone else 0.75
    left = np.zeros(len(steps))
    if study.rival and figure == "energy_nj":  # It is known only for a whole step.
        left += [step.mean(figure) / _THOUSAND for step in steps]
        axes.barh(rows, left, height, color=_RANGE, edgecolor="grey", label="whole (calibrated)")
    for part in getattr(steps[0], parts):
        standing = study.target.parts[part]
        widths = np.array([getattr(step, parts)[part].mean for step in steps]) / _THOUSAND
        hatch = "//" if standing == "estimated" else ""
        label = f"{part} ({standing}{' cycles' * (standing != 'estimated')})"
        axes.barh(
            rows, widths, height, left,
            color=PART_COLOURS[part], edgecolor="white", hatch=hatch, label=label,
        )  # fmt: skip
        left += widths
    ends = reach = left
    if figure == "energy_nj" and study.scheme.firmware:
        ends = reach = np.array([step.highest_energy_nj.mean for step in steps]) / _THOUSAND
        label = "up to the highest host power"
        axes.barh(rows, ends - left, height, left, color=_RANGE, edgecolor="white", label=label)
    elif study.iterations > 1:
        spreads = [step.figures[figure] for step in steps]
        extremes = np.array([(s.least, s.greatest) for s in spreads]).T / _THOUSAND
        reach = extremes[1]
        axes.errorbar(
            left, rows, xerr=abs(extremes - left),
            fmt="none", color="black", capsize=4, label="least to greatest",
        )  # fmt: skip
    for row, total, end, tip in zip(rows, left, ends, reach, strict=True):
        decimals = int(figure == "energy_nj" or bool(study.rival))
        texts = {x: f"{x:.2g}" if x < 1 else f"{x:,.{decimals}f}" for x in (total, end)}
        if is_alone:
            for x, text in texts.items():
                axes.text(x, row - 0.3, text, ha="center", va="bottom")
        else:
            # Beside a long whisker, a bare figure would be read as the greatest.
            text = "mean " * int(tip > 1.1 * end) + " to ".join(texts.values())
            axes.annotate(text, (tip, row), (5, 0), textcoords="offset points", va="center")


def _draw_published(axes: Axes, study: RoundTrips, rows: Rows) -> list[str]:
    """Marks the published cycles, and gives the steps' labels, which take what lies too far out."""
    steps, labels = study.steps.values(), list(study.steps)
    measured = np.array([step.measured_cycles or 0 for step in steps]) / _THOUSAND
    cortex_m4 = np.array([step.cortex_m4_cycles or 0 for step in steps]) / _THOUSAND
    if measured.all():
        axes.plot(measured, rows, "o", color="black", mfc="white", label="measured")
    if cortex_m4.max() > _FARTHEST * axes.dataLim.x1:
        pairs = zip(labels, cortex_m4, strict=True)
        return [f"{label}\n(Cortex-M4: {thousands:,.0f}k)" for label, thousands in pairs]
    if cortex_m4.all():
        axes.plot(cortex_m4, rows, "D", color="#444444", label="Cortex-M4")
    return labels


def _draw_legend(figure: Figure, columns: int) -> None:
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    labels = sorted(handles, key=lambda label: "(" not in label)
    figure.legend(
        [handles[label] for label in labels], labels,
        loc="outside lower center", ncols=columns, frameon=False,
    )  # fmt: skip


def protocol_figure(comparison: Comparison) -> Figure:
    studies, is_alone = comparison.studies, len(comparison.studies) == 1
    inches = 4 if is_alone else min(1.6 + 1.05 * len(studies), _MOST_INCHES)
    figure = Figure(figsize=(11, inches), layout="constrained")
    has_energy = any(study.has_energy for study in studies)
    cycles, *energy = panels = figure.subplots(1, 1 + has_energy, sharey=True, squeeze=False)[0]
    bases = dict.fromkeys(study.target.basis for study in studies)
    ticks: dict[float, str] = {}
    for index, (study, label) in enumerate(zip(studies, comparison.labels, strict=True)):
        rows = index * _ROWS_A_SCHEME + np.arange(len(study.steps), dtype=np.float64)
        _draw_bars(cycles, study, rows, "cycles", "cycles_by_part", is_alone=is_alone)
        if study.has_energy:
            _draw_bars(energy[0], study, rows, "energy_nj", "energy_by_part", is_alone=is_alone)
        labels = _draw_published(cycles, study, rows) if is_alone else list(study.steps)
        ticks |= zip(rows, labels, strict=True)
        if not is_alone:
            name = title_text(label, 60) + f" ({study.target.basis})" * (len(bases) > 1)
            cycles.annotate(
                name, (0, rows[0] - 0.85), (4, 0), textcoords="offset points",
                va="center", weight="bold", parse_math=False,
            )  # fmt: skip
    cycles.set_yticks(list(ticks), list(ticks.values()))
    limits = max(ticks) + 0.5, -0.65 if is_alone else -1.4
    cycles.set(xlabel=f"Thousands of cycles ({' or '.join(bases)})", ylim=limits)
    for axes in energy:
        axes.set(xlabel="Energy (µJ)")
    for axes in panels:
        axes.set_xlim(0, (1.08 if is_alone else 1.2) * axes.dataLim.x1 or 1)
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        axes.spines[["top", "right"]].set_visible(False)
    title = heading(studies[0]) if is_alone else comparison.conditions
    title = title_text(title, 140)
    if rival := studies[0].rival:
        title += f"{f', on the {rival.TITLE}' * (not is_alone)}\n{rival.SCOPE}"
    else:
        title += chip_caption(studies[0].target.chip)
    figure.suptitle(title, x=0.01, ha="left", parse_math=False)
    _draw_legend(figure, 4 if "counted" in bases or rival else 6)
    return figure
