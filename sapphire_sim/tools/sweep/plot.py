"""A sweep's energy against time and area, and its rates against size. Import this only to draw."""

import textwrap
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
from numpy.typing import NDArray

from sapphire_sim.chip.basis import FIGURES, rules_of, weakest
from sapphire_sim.report.colours import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY
from sapphire_sim.report.plot import legend_below, title_text
from sapphire_sim.report.text import energy_text, time_text
from sapphire_sim.tools.sweep.points import Point, cheapest, cheapest_of_each, smallest, unbeaten
from sapphire_sim.tools.sweep.report import areas_differ, place_text, subject, varied_text
from sapphire_sim.tools.sweep.stored import Sweep

# Each colour has a shape of its own. More series than these are drawn alike.
_STYLES = tuple(zip((BLUE, ORANGE, GREEN, PINK, SKY, GREY), "os^DvP", strict=True))
_FRONT = "Pareto front of time, energy and area"
_WIDE_RANGE = 8  # An axis is logarithmic from this ratio of its ends.
_MOST_LABELS = 30
_LETTERS = "ABCDEFGH"  # These name the chips of a front, or only the ends of a longer one.
_LABEL_ROWS = 30  # Variants of one size share a label if they are within one such row.
# A slanted label passes above its neighbour of the same rate.
_LABEL_STYLE: dict[str, Any] = {"rotation": 15, "rotation_mode": "anchor", "fontsize": 8}
_LABEL_STYLE |= {"textcoords": "offset points", "parse_math": False}


def _unit(values: list[float], small: str, large: str) -> tuple[str, float]:
    return (large, 1e-3) if values and np.median(values) >= 1000 else (small, 1)


def _scale(axis: Axis, set_scale: object, values: NDArray[np.float64]) -> None:
    if len(values) and values.max() > _WIDE_RANGE * values.min() and callable(set_scale):
        set_scale("log")
        few_decades = values.max() < 1e4 * values.min()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(StrMethodFormatter("{x:,.6g}"))


def _draw_costs(axes: Axes, sweep: Sweep, points: list[Point]) -> None:
    priced = [point for point in points if point.time_us]
    time_unit, per_us = _unit([point.time_us or 0 for point in priced], "µs", "ms")
    energy_unit, per_nj = _unit([point.energy_nj or 0 for point in priced], "nJ", "µJ")

    def coordinates(some: list[Point]) -> NDArray[np.float64]:
        pairs = np.array([(point.time_us, point.energy_nj) for point in some], dtype=float)
        return np.transpose(pairs.reshape(-1, 2) * (per_us, per_nj))

    series = defaultdict(list)
    for point in priced:
        if point.status == "ok":
            series[varied_text(sweep, point) or "Operating points"].append(point)
    if len(series) > len(_STYLES):
        series = defaultdict(list, {"All points": [p for some in series.values() for p in some]})
    for (label, some), (colour, shape) in zip(series.items(), _STYLES, strict=False):
        axes.plot(*coordinates(some), shape, color=colour, ms=5, label=label)
    for index, point in enumerate(each for each in priced if each.highest_energy_nj):
        (x,), (y,) = coordinates([point])
        label = "_" if index else "Up to the highest host power"
        most = (point.highest_energy_nj or 0) * per_nj
        axes.plot((x, x), (y, most), "-_", color=GREY, lw=1, markevery=[1], zorder=0, label=label)
    if failing := [point for point in priced if point.status != "ok"]:
        axes.plot(*coordinates(failing), "x", color=RED, label="NO MATCH")
    front = sorted((point for point in priced if point.pareto), key=lambda p: p.time_us or 0)
    if areas_differ(points):
        # With area as a third cost, the front is no line in this plane.
        axes.plot(*coordinates(front), "o", ms=9, mfc="none", mec="k", mew=0.6, label=_FRONT)
    elif front:
        axes.step(*coordinates(front), "k", where="post", lw=1, zorder=1, label="Pareto front")
        for end in {0, len(front) - 1}:
            (x,), (y,) = coordinates([front[end]])
            text = f"{front[end].vdd:g} V"
            axes.annotate(text, (x, y), (10, 7), textcoords="offset points", fontsize=9)
    if sweep.deadline_us:
        label = f"Deadline, {time_text(sweep.deadline_us).replace('us', 'µs')}"
        label += ", for the slowest iteration" * (sweep.study.iterations > 1)
        axes.axvline(sweep.deadline_us * per_us, color=RED, ls="--", lw=1.2, label=label)
    if best := cheapest(points):
        label = f"Cheapest: {place_text(sweep, best)}"
        axes.plot(*coordinates([best]), "o", ms=14, mfc="none", mec=RED, mew=2, label=label)
    times, energies = coordinates(priced)
    _scale(
        axes.xaxis,
        axes.set_xscale,
        np.append(times, [sweep.deadline_us * per_us] if sweep.deadline_us else []),
    )
    _scale(axes.yaxis, axes.set_yscale, energies)
    mean = "Mean time" if sweep.study.iterations > 1 else "Time"
    basis = f", from {sweep.basis} cycles" if sweep.basis else ""
    rules = [rule for chip in sweep.grid.chips.possible if chip.changes for rule in rules_of(chip)]
    cycles_by, energy_by = (
        f", by {weakest(rules, figure)} rules" * any(rule.figure == figure for rule in rules)
        for figure in FIGURES
    )
    axes.set_xlabel(f"{mean} ({time_unit}){basis}{cycles_by}")
    axes.set_ylabel(f"Energy ({energy_unit}){energy_by}")
    axes.grid(alpha=0.25)
    absent = Counter(point.status for point in points if not point.time_us)
    note = ", ".join(f"{count:,} {status}" for status, count in absent.items())
    title = textwrap.fill(title_text(subject(sweep), 300), 100, break_on_hyphens=False)
    title += f"\nNot drawn: {note}" if note else ""
    axes.set_title(title, loc="left", parse_math=False)


def _draw_area(axes: Axes, sweep: Sweep, points: list[Point]) -> None:
    """Draws each case's least energy against its area, coloured by the time that it then takes."""
    cases = [point for point in cheapest_of_each(points) if point.status == "ok"]
    time_unit, per_us = _unit([point.time_us or 0 for point in cases], "µs", "ms")
    unit, per_nj = _unit([point.energy_nj or 0 for point in cases], "nJ", "µJ")

    def place(point: Point) -> tuple[float, float]:
        return point.area_kge or 0, (point.energy_nj or 0) * per_nj

    in_time = [point for point in cases if point.meets_deadline is not False]
    if late := [place(point) for point in cases if point.meets_deadline is False]:
        axes.plot(*np.transpose(late), "x", color=GREY, label="Misses the deadline")
    if in_time:
        times = [(point.time_us or 0) * per_us for point in in_time]
        places = list(map(place, in_time))
        steps = sorted((x, y) for x, _, y in unbeaten((x, 0, y) for x, y in places))
        sizes = [70 if at in steps else 20 for at in places]
        xs, ys = np.transpose(places)
        dots = axes.scatter(xs, ys, sizes, times, edgecolors="k", lw=0.3, zorder=3)
        axes.figure.colorbar(dots, ax=axes, label=f"Time at that point ({time_unit})")
        axes.step(*np.transpose(steps), "k", where="post", lw=1, label="Least energy for the area")
        named = {place(point): point for point in reversed(in_time)}
        ends = steps if len(steps) <= len(_LETTERS) else (steps[0], steps[-1])
        for letter, at in zip(_LETTERS, ends, strict=False):
            # Below and to the left of the front there are no other points.
            axes.annotate(letter, at, (-19, -17), textcoords="offset points")
            label = varied_text(sweep, named[at])
            axes.plot(
                [], [], "k", ls="", marker=rf"$\mathrm{{{letter}}}$", mew=0, ms=9, label=label
            )
    if best := cheapest(points):
        axes.plot(*place(best), "o", ms=14, mfc="none", mec=RED, mew=2, label="_")
    if least := smallest(points):
        label = f"Smallest: {place_text(sweep, least)}"
        axes.plot(*place(least), "s", ms=17, mfc="none", mec=BLUE, mew=2, label=label)
    axes.margins(0.12)
    axes.set(
        xlabel="The core's area (kGE), with its SRAM at an assumed rate",
        ylabel=f"Energy at each chip's cheapest point ({unit})",
    )
    axes.grid(alpha=0.25)


def _draw_trade(axes: Axes, sweep: Sweep, points: list[Point]) -> None:
    """Draws each variant's failure rate against the bytes that it sends, coloured by energy."""
    variants = [point for point in cheapest_of_each(points) if point.never_fails is not None]
    sizes = [(point.public_key_bytes or 0) + (point.ciphertext_bytes or 0) for point in variants]
    lowest = min((point.log2_rate or 0 for point in variants), default=0)
    floor = 1.15 * min(lowest, -1)  # A rate of exactly 0 is drawn here, below all the others.
    rates = [floor if point.log2_rate is None else point.log2_rate for point in variants]
    energies = [point.energy_nj or 0 for point in variants]
    unit, per_nj = _unit(energies, "nJ", "µJ")
    dots = axes.scatter(sizes, rates, 70, np.multiply(energies, per_nj), edgecolors="k", zorder=3)
    axes.figure.colorbar(dots, ax=axes, label=f"Energy at the cheapest point ({unit})")
    if any(point.never_fails for point in variants):
        axes.axhline(floor, color=GREY, ls=":", label="_")
        ticks = [tick for tick in axes.get_yticks() if 0.95 * floor < tick <= 0]
        axes.set_yticks([floor, *ticks], ["Never", *(f"{t:g}".replace("-", "−") for t in ticks)])
    if len(variants) <= _MOST_LABELS:
        labels = defaultdict(list)
        for point, size, rate in zip(variants, sizes, rates, strict=True):
            labels[size, round(_LABEL_ROWS * rate / floor)].append((rate, point))
        for (size, _), near in labels.items():
            text = title_text("; ".join(varied_text(sweep, point) for _, point in near), 40)
            axes.annotate(text, (size, near[0][0]), (7, 0), **_LABEL_STYLE)
    axes.margins(y=0.1)
    left, right = axes.get_xlim()
    axes.set_xlim(left, right + 0.3 * (right - left))  # This leaves room for the last labels.
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlabel="Public key and ciphertext (bytes)", ylabel="log₂ of the computed failure rate")
    axes.grid(alpha=0.25)


def _draw_times(axes: Axes, sweep: Sweep, points: list[Point]) -> None:
    """Draws a bar for each point of a rival, whose energy is mostly unknown."""
    timed = sorted((point for point in points if point.time_us), key=lambda p: p.time_us or 0)
    shown = timed[:_MOST_LABELS]
    colours = [SKY if point.extrapolated else BLUE for point in shown]
    bars = axes.barh(range(len(shown)), [point.time_us or 0 for point in shown], 0.6, color=colours)
    notes = (
        ", ".join(
            filter(
                None,
                (
                    energy_text(p.energy_nj) if p.energy_nj else "",
                    "extrapolated" * bool(p.extrapolated),
                    p.reason,
                ),
            )
        )
        for p in shown
    )
    axes.bar_label(bars, list(notes), padding=4)
    axes.set_yticks(range(len(shown)), [place_text(sweep, point) for point in shown])
    if sweep.deadline_us:
        axes.axvline(sweep.deadline_us, color=RED, ls="--", lw=1.2, label="Deadline")
    axes.set(xlabel="Time (µs)", ylim=(max(len(shown), 4) - 0.4, -0.6))
    axes.margins(x=0.18)
    axes.spines[["top", "right"]].set_visible(False)
    more = f"\nThe quickest {len(shown)} of {len(timed):,} points" * (len(timed) > len(shown))
    more += f"\n{sweep.grid.rivals()[0].SCOPE}"
    axes.figure.suptitle(
        title_text(subject(sweep), 120) + more, x=0.01, ha="left", parse_math=False
    )


def sweep_figure(sweep: Sweep, points: list[Point]) -> Figure:
    panels = [_draw_costs, *[_draw_area] * areas_differ(points), *[_draw_trade] * sweep.computed]
    if sweep.grid.chips.are_rivals:
        panels = [_draw_times]
    size = max(10, 7 * len(panels)), 8 if _draw_area in panels else 6  # Its legend is longer.
    figure = Figure(figsize=size, layout="constrained")
    for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(axes, sweep, points)
    lines = [line for axes in figure.axes for line in axes.get_lines() if line.get_label() != "_"]
    if lines and any(point.time_us for point in points):
        legend_below(figure, lines, [str(line.get_label()) for line in lines], columns=3)
    return figure
