"""Histograms of cycles and of other integers. Import this only to draw."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from sapphire_sim.chip.rivals import Accelerator
from sapphire_sim.report.colours import BLUE, RED
from sapphire_sim.report.plot import chip_caption, save_figure, title_text
from sapphire_sim.support.distribution import Distribution

_BINS = 60


def draw_histogram(axes: Axes, spread: Distribution, cut_above: int | None = None) -> None:
    """Draws a histogram of integers. The counts' scale is logarithmic, to show the tails."""
    bins = spread.bins(_BINS, cut_above)
    edges = [each.low - 0.5 for each in bins] + [bins[-1].high + 0.5]
    # The outline keeps a bar in sight where it is narrower than a pixel.
    counts = [max(0.5, each.count) for each in bins]
    axes.stairs(counts, edges, fill=True, fc=BLUE, ec=BLUE, lw=1.5, baseline=0.5)
    axes.set_yscale("log")
    axes.set_ylim(0.5, 2 * max(10, *(each.count for each in bins)))
    if len(bins) == 1:
        axes.set_xlim(edges[0] - 3, edges[1] + 3)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)


def save_cycle_histograms(
    path: str, subject: str, chip: Accelerator, spreads: Mapping[str, Distribution]
) -> None:
    figure = Figure(figsize=(max(8, 4.6 * len(spreads)), 4), layout="constrained")
    for axes, (name, spread) in zip(
        figure.subplots(1, len(spreads), squeeze=False)[0], spreads.items(), strict=True
    ):
        draw_histogram(axes, spread)
        axes.axvline(spread.mean, color="black", ls="--", lw=1.2, label=f"Mean, {spread.mean:,.1f}")
        slow = spread.percentile(99)
        axes.axvline(slow, color=RED, ls=":", label=f"99th percentile, {slow:,}")
        axes.set(xlabel=f"Cycles of {name}" if name else "Cycles", ylabel="Iterations")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=9)
    title = f"{title_text(subject)}: {spread.count:,} iterations{chip_caption(chip)}"
    figure.suptitle(title, x=0.01, ha="left", parse_math=False)
    save_figure(path, figure)
