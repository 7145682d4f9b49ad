"""Power against time. Import this only to draw."""

from typing import Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import StrMethodFormatter
from numpy.typing import NDArray

from sapphire_sim.chip.power import OperatingPoint, power_uw, switching_energy_nj
from sapphire_sim.report.colours import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, YELLOW
from sapphire_sim.report.plot import chip_caption, legend_below, save_figure, title_text
from sapphire_sim.report.text import energy_text, point_text, power_text
from sapphire_sim.report.timeline import HOST, PERMUTATION, Timeline

ACTIVITY_COLOURS = {
    "Transform": BLUE,
    "Multiply by ψ": SKY,
    "Sampling": ORANGE,
    "Polynomial arithmetic": GREEN,
    "Copy and reorder": YELLOW,
    "SHA-3": RED,
    "Polynomial transfer": PINK,
    "Control and registers": GREY,
    PERMUTATION: "#882255",
    HOST: "#3b3b3b",
}
_SIZE_INCHES = (11, 4.8)
_MOST_STRETCHES = 2000  # This is more than the picture has pixels across.
_SLICES = 200  # A run with more stretches is averaged over so many slices.

Floats = NDArray[np.float64]


class Priced(Protocol):
    """A program's result, or the cost of firmware."""

    @property
    def point(self) -> OperatingPoint: ...
    @property
    def cycles(self) -> int: ...
    @property
    def time_us(self) -> float: ...
    @property
    def power_uw(self) -> float: ...
    @property
    def energy_nj(self) -> float: ...
    @property
    def estimated_moduli(self) -> tuple[int, ...]: ...


def _stretches(result: Priced, timeline: Timeline) -> tuple[Floats, Floats]:
    """Gives the edges in cycles, and the power in µW between them, as (kinds, stretches)."""
    numbers, cycles = np.asarray(timeline.kind_numbers), np.asarray(timeline.cycles)
    chip, order = timeline.chip, list(ACTIVITY_COLOURS)
    powers = np.array([power_uw(chip, current, result.point) for _, current in timeline.kinds])
    kinds = np.array([order.index(activity) for activity, _ in timeline.kinds])
    ends, shared = np.concatenate(([0.0], np.cumsum(cycles))), np.asarray(timeline.shared_edges)
    is_short = len(cycles) <= _MOST_STRETCHES
    edges = np.union1d(ends, shared) if is_short else np.linspace(0, ends[-1], _SLICES + 1)
    shares = np.zeros((len(ACTIVITY_COLOURS), len(edges) - 1))
    for kind in set(kinds):
        spent = np.cumsum(np.where(kinds == kind, powers, 0)[numbers] * cycles)
        shares[kind] = np.diff(np.interp(edges, ends, np.concatenate(([0], spent))))
    if timeline.shared_ua and len(shared):
        added_uw = switching_energy_nj(chip, timeline.shared_ua, result.point)
        added_uw *= 1000 * result.point.fmhz
        awake = np.cumsum(np.diff(shared, prepend=0) * (np.arange(len(shared)) % 2))
        shares[order.index(HOST)] += added_uw * np.diff(np.interp(edges, shared, awake))
    return edges, shares / np.diff(edges)


def draw_power(figure: Figure, result: Priced, timeline: Timeline, name: str) -> Axes:
    edges, shares = _stretches(result, timeline)
    unit, scale = ("mW", 1e-3) if result.power_uw >= 1000 else ("µW", 1.0)
    time_unit, time_scale = ("ms", 1e-3) if result.time_us >= 10_000 else ("µs", 1.0)
    per_cycle = time_scale / result.point.fmhz
    axes = figure.subplots()
    legend: list[Artist] = []
    floor = np.zeros(len(edges) - 1)
    for (kind, colour), share in zip(ACTIVITY_COLOURS.items(), shares * scale, strict=True):
        if share.any():
            axes.stairs(
                floor + share, edges * per_cycle, baseline=floor, fill=True, color=colour, lw=0
            )
            floor = floor + share
            legend.append(Patch(color=colour, label=kind))
    mean = f"Mean, {power_text(result.power_uw).replace('uW', 'µW')}"
    legend.append(axes.axhline(result.power_uw * scale, color="black", ls="--", lw=1.2, label=mean))
    averaged = f", in {_SLICES} averaged slices" if len(timeline.cycles) > _MOST_STRETCHES else ""
    axes.set(
        xlabel=f"Time ({time_unit}){averaged}",
        ylabel=f"Power ({unit})",
        xlim=(0, result.cycles * per_cycle),
        ylim=(0, floor.max() * 1.08),
    )
    cycle_axis = axes.secondary_xaxis(
        "top", functions=(lambda t: np.divide(t, per_cycle), lambda c: np.multiply(c, per_cycle))
    )
    cycle_axis.set_xlabel("Cycles")
    cycle_axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    energy = energy_text(result.energy_nj).replace("uJ", "µJ")
    estimated = " (estimated)" if result.estimated_moduli or timeline.shared_ua else ""
    shown = title_text(name, 60)
    title = f"{shown} at {point_text(result.point)}: {result.cycles:,} cycles, {energy}{estimated}"
    # The title is not parsed as mathematics, since a file's name may hold a $.
    axes.set_title(title + chip_caption(timeline.chip), loc="left", pad=12, parse_math=False)
    legend_below(figure, legend, [str(each.get_label()) for each in legend], columns=5)
    return axes


def save_power_plot(path: str, result: Priced, timeline: Timeline, name: str) -> None:
    figure = Figure(figsize=_SIZE_INCHES, layout="constrained")
    draw_power(figure, result, timeline, name)
    save_figure(path, figure)


def show_power_plot(result: Priced, timeline: Timeline, name: str) -> bool:
    """Opens a window and waits for it to close. Gives False if there is no display."""
    from matplotlib import pyplot

    try:
        figure = pyplot.figure("Sapphire-Sim", figsize=_SIZE_INCHES, layout="constrained")
    except Exception:  # Each window toolkit has its own way to say that it cannot start.
        return False
    if not figure.canvas.required_interactive_framework:
        pyplot.close(figure)
        return False
    draw_power(figure, result, timeline, name)
    pyplot.show()
    return True
