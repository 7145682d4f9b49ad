"""A profile as a figure: its power over time, and its costliest parts. Import this only to draw."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from sapphire_sim.chip.rivals import Rival
from sapphire_sim.report.plot import chip_caption, legend_below, title_text
from sapphire_sim.tools.profile.charts import UNIT_COLOURS
from sapphire_sim.tools.profile.overview import Overview


def profile_figure(overviews: Sequence[Overview]) -> Figure:
    """Draws one profile, or two on the same scales."""
    figure = Figure(figsize=(11, 0.5 + 6 * len(overviews)), layout="constrained")
    panels = figure.subfigures(len(overviews), 1, squeeze=False)[:, 0]
    for panel, overview in zip(panels, overviews, strict=True):
        # Each chart has its own margins, since the bars' labels are long.
        above, below = panel.subfigures(2, 1, height_ratios=(5, 6))
        title = title_text(overview.headline, 140) + chip_caption(overview.chip)
        above.suptitle(title, x=0.01, ha="left", parse_math=False)
        _draw_power(above.subplots(), overview)
        _draw_bars(below.subplots(), overview)
    for alike in figure.axes[0::2], figure.axes[1::2]:
        right, top = np.max([(axes.get_xlim()[1], axes.get_ylim()[1]) for axes in alike], axis=0)
        for axes in alike:
            axes.set_xlim(0, right)
            if not axes.yaxis_inverted():
                axes.set_ylim(0, top)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            axes.spines[["top", "right"]].set_visible(False)
    used = {unit for each in overviews for _, powers in each.powers for unit in powers}
    units = [unit for unit in UNIT_COLOURS if unit in used]
    legend_below(figure, [Patch(color=UNIT_COLOURS[unit]) for unit in units], units, len(units))
    return figure


def _draw_power(axes: Axes, overview: Overview) -> None:
    edges = np.cumsum([0, *(cycles for cycles, _ in overview.powers)])
    below = np.zeros(len(overview.powers))
    label, scale = ("Units at work", 1) if isinstance(overview.chip, Rival) else ("Power, mW", 1000)
    for unit, colour in UNIT_COLOURS.items():
        height = np.array([powers.get(unit, 0) for _, powers in overview.powers]) / scale
        if height.any():
            axes.stairs(below + height, edges, baseline=below, fill=True, color=colour, lw=0)
            below = below + height
    axes.set(xlabel="Time in cycles", ylabel=label, xlim=(0, edges[-1]))


def _draw_bars(axes: Axes, overview: Overview) -> None:
    total = sum(units.total() for units in overview.bars.values())
    for row, units in enumerate(overview.bars.values()):
        end = 0
        for unit in filter(units.__contains__, UNIT_COLOURS):
            axes.barh(row, units[unit], left=end, color=UNIT_COLOURS[unit])
            end += units[unit]
        axes.annotate(f" {100 * end / total:.1f}%", (end, row), va="center", fontsize=9)
    labels = [title_text(name, 72) for name in overview.bars]
    axes.set_yticks(range(len(labels)), labels, parse_math=False, fontsize=9)
    longest = max(units.total() for units in overview.bars.values())
    axes.set(xlabel="Cycles", xlim=(0, 1.1 * longest), ylim=(max(len(labels), 5) - 0.4, -0.6))
