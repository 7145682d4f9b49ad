"""A check as a figure: the findings by kind, and the bounds on the cycles. Import only to draw."""

from collections import Counter
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from sapphire_sim.chip.description import Chip
from sapphire_sim.report.colours import BLUE, GREY, ORANGE, RED, SKY
from sapphire_sim.report.plot import chip_caption, title_text
from sapphire_sim.tools.check.bounds import Bounds

_COLOURS = {"error": RED, "warning": ORANGE, "note": GREY}
_MOST_ROWS = 30


def check_figure(
    subject: str, chip: Chip, findings: Sequence[tuple[str, str]], bounds: Mapping[str, Bounds]
) -> Figure:
    """Takes each finding's kind and severity, and the bounds of each program by its name."""
    kinds, names = Counter(findings).most_common(), list(bounds)[:_MOST_ROWS]
    rows = max(len(kinds), len(names), 3)
    title = f"Check of {title_text(subject)}{chip_caption(chip)}"
    height = 1.4 + 0.32 * rows + 0.2 * title.count("\n")
    figure = Figure(figsize=(11, height), layout="constrained")
    cycles, found = figure.subplots(1, 2, width_ratios=(3, 2))

    for row, name in enumerate(names):
        least, greatest, _ = bounds[name]
        cycles.barh(row, greatest or 0, color=SKY)
        cycles.barh(row, least or 0, color=BLUE)
        end = max(least or 0, greatest or 0)
        cycles.annotate(f" {bounds[name]}", (end, row), va="center", fontsize=9)
    cycles.set_yticks(range(len(names)), [title_text(n, 50) for n in names], parse_math=False)
    cut = f", for the first {len(names)} of {len(bounds)} routines" * (len(bounds) > len(names))
    cycles.set_xlabel(f"The core's cycles over all paths{cut}")
    cycles.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    cycles.set_xlim(0, 1.3 * cycles.get_xlim()[1])

    for row, ((_, severity), count) in enumerate(kinds):
        found.barh(row, count, color=_COLOURS[severity])
    found.set_yticks(range(len(kinds)), [f"{kind} ({severity})" for (kind, severity), _ in kinds])
    found.set_xlabel("Findings")
    if not kinds:
        found.text(0.5, 0.5, "No findings", ha="center", transform=found.transAxes)
        found.set_axis_off()

    for axes in cycles, found:
        axes.set_ylim(rows - 0.4, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, x=0.01, ha="left", parse_math=False)
    return figure
