"""Plots like the chip paper's figures 18 and 20 to 24. Import this only to draw."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from sapphire_sim.report.colours import BLUE, GREEN, GREY, ORANGE, RED, SKY
from sapphire_sim.report.plot import chip_caption, save_figure, title_text
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.tools.leakage.findings import DetailedLeakage, DetailedLine
from sapphire_sim.tools.leakage.moments import CONFIDENCE
from sapphire_sim.tools.leakage.report import (
    conditions,
    place_text,
    routine_text,
    short_text,
    short_words,
    subject,
)

_COLUMNS = 1500  # This is more than a panel has pixels across.
_MOST_OPERATIONS, _BINS = 6, 40
_LABELLED_SHARE = 0.018  # A statement needs this share of a trace for its name to fit.
_LIMIT: dict[str, Any] = {"color": "black", "ls": "--", "lw": 0.9}


def _curve(axes: Axes, values: NDArray[Any], colour: str, first: int = 0) -> None:
    """Draws a curve. A long one shows each column's least and greatest, so no peak is lost."""
    if len(values) <= _COLUMNS:
        axes.plot(np.arange(len(values)) + first, values, color=colour, lw=0.6)
    else:
        starts = np.arange(0, len(values), -(-len(values) // _COLUMNS))
        low, high = (extreme.reduceat(values, starts) for extreme in (np.minimum, np.maximum))
        axes.fill_between(starts + first, low, high, color=colour, lw=0.4)
    axes.set_xlim(first, first + len(values))


def _draw_trace(axes: Axes, result: DetailedLeakage, group: int, *, named: bool = False) -> None:
    _curve(axes, result.examples_uw[group] / 1000, (BLUE, GREEN)[group])
    axes.set_ylabel("Power (mW)")
    if not named:
        return
    edges = np.flatnonzero(np.diff(result.modelled, prepend=True, append=True))
    for start, stop in edges.reshape(-1, 2):
        if stop - start >= len(result.t) / _COLUMNS:
            axes.axvspan(start, stop, color="white", alpha=0.6, lw=0, zorder=3)
    for name, span in _sections(result):
        if span.stop - span.start >= _LABELLED_SHARE * len(result.t):
            axes.axvline(span.start, color=GREY, lw=0.4)
            axes.text(
                (span.start + span.stop) / 2, 1.02, title_text(name, 16),
                transform=axes.get_xaxis_transform(), rotation=60, rotation_mode="anchor",
                size=8, color="black" if result.modelled[span].any() else GREY, parse_math=False,
            )  # fmt: skip


def _sections(result: DetailedLeakage) -> list[tuple[str, slice]]:
    """Gives the name and the samples of each statement, or of each routine of a step."""
    if not (step := result.setup.step):
        return [(short_words(line)[-1], span) for line in result.lines for span in line.spans]
    return [
        (routine_text(name), _first_stretch([span for _, span in launches]))
        for name, launches in itertools.groupby(step.launches, lambda each: each[0])
    ]


def _first_stretch(spans: Sequence[slice]) -> slice:
    """Joins the first span with those that follow it without a gap."""
    gaps = (one.stop for one, other in itertools.pairwise(spans) if one.stop != other.start)
    return slice(spans[0].start, next(gaps, spans[-1].stop))


def _mark_confirmed(axes: Axes, result: DetailedLeakage, values: NDArray[Any]) -> None:
    public = np.zeros(len(values), bool)
    timed = []
    for line in result.lines:
        for span in line.spans:
            public[span] = line.public
            timed += [span] * (line.time_leaks and not line.public)
    for index, span in enumerate(timed):
        label = "" if index else "Its time leaks"
        axes.axvspan(span.start, span.stop, color=RED, alpha=0.2, lw=0, label=label)
    for among, colour, label in (
        (~public, RED, "Confirmed on a second set"),
        (public, SKY, "Confirmed, but of public values"),
    ):
        (samples,) = (result.confirmed & among).nonzero()
        if len(samples):
            axes.plot(samples, values[samples], ".", c=colour, ms=3, label=label, rasterized=True)


def _draw_t_test(figure: Figure, result: DetailedLeakage) -> None:
    trace, over_time, growth = figure.subplots(3, height_ratios=(3, 4, 3))
    _draw_trace(trace, result, 0, named=True)
    trace.set_xlabel("Sample of one trace. What is pale is not modelled: mean power, and noise")
    _curve(over_time, result.t, GREY)
    _mark_confirmed(over_time, result, result.t)
    over_time.axhline(result.threshold, label=f"|t| = {result.threshold:g}", **_LIMIT)
    over_time.axhline(-result.threshold, **_LIMIT)
    over_time.set(
        xlabel="Sample", ylabel="t of its strongest pair" if result.setup.bivariate else "t"
    )
    over_time.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False)
    checkpoints = result.checkpoints
    counts = [each.traces for each in checkpoints]
    peaks = [np.abs(each.t).max() for each in checkpoints]
    growth.plot(
        counts, peaks, "o-", color=RED if result.confirmed.any() and result.leaks else GREY, ms=3
    )
    growth.axhline(result.threshold, **_LIMIT)
    growth.set(xlabel="Traces", ylabel="Largest |t|", xlim=(0, None), ylim=(0, None))


def _draw_means(figure: Figure, result: DetailedLeakage) -> None:
    (zero, other), (waveform, growth) = figure.subplots(2, 2)
    other.sharey(zero)
    for group, (axes, value) in enumerate(((zero, "0"), (other, "q − 1"))):
        _draw_trace(axes, result, group)
        axes.set(xlabel="Sample")
        axes.set_title(f"A trace with the coefficient at {value}", loc="left", size=10)
    _curve(waveform, result.difference_uw, GREY)
    _mark_confirmed(waveform, result, result.difference_uw)
    waveform.set(xlabel="Sample", ylabel="Difference of means (µW)")
    waveform.set_xlim(-0.02 * len(result.t), None)
    checkpoints, worst = result.checkpoints, int(np.abs(result.t).argmax())
    counts = [each.traces for each in checkpoints]
    t, error, critical = np.array(
        [(each.t[worst], each.standard_error_uw[worst], each.threshold) for each in checkpoints]
    ).T
    growth.plot(
        counts, t * error, "o-", color=ORANGE, ms=3, label=f"At sample {worst:,}, the worst"
    )
    growth.plot(counts, critical * error, label=f"{CONFIDENCE:.2%} interval", **_LIMIT)
    growth.plot(counts, -critical * error, **_LIMIT)
    growth.set(xlabel="Traces", ylabel="Difference of means (µW)", xlim=(0, None))
    for axes in waveform, growth:
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)


def _finish(path: str, figure: Figure, name: str, result: DetailedLeakage) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    first, *limits = conditions(result).replace("uW", "µW").splitlines()
    if result.setup.step:
        limits.append("Only the core is traced, and not the host")
    lines = [f"{name[:60]}. {subject(result)}", f"{first}. Simulated, and not calibrated.", *limits]
    title = "\n".join(title_text(line, 130) for line in lines) + chip_caption(result.setup.chip)
    figure.suptitle(title, x=0.01, ha="left", size=11, parse_math=False)
    save_figure(path, figure)


def save_leakage_plot(path: str, name: str, result: DetailedLeakage) -> None:
    figure = Figure(figsize=(11, 8), layout="constrained")
    (_draw_t_test if result.setup.coefficient is None else _draw_means)(figure, result)
    _finish(path, figure, name, result)


def _draw_spread(axes: Axes, spread: Distribution, colour: str, *, whole: bool) -> None:
    bins, pad = spread.bins(_BINS), 0.5 if whole or spread.least == spread.greatest else 0
    edges = [each.low - pad for each in bins] + [bins[-1].high + pad]
    axes.stairs([each.count for each in bins], edges, fill=True, color=colour)
    if len(bins) == 1:
        axes.set_xlim(edges[0] - 4, edges[1] + 4)
        axes.text(0.98, 0.9, "constant", transform=axes.transAxes, ha="right", size=9)
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=whole))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.6g}"))


def save_operation_histograms(path: str, name: str, result: DetailedLeakage) -> None:
    """Draws the whole run, and a statement of each kind: first variable-time, then longest."""
    kinds: dict[str, DetailedLine] = {}
    for line in sorted(result.lines, key=lambda x: (x.constant_time, -x.cycles.mean)):
        if line.spans and (line.modelled or not line.constant_time):
            kinds.setdefault(short_text(line), line)
    whole = "The whole step, on the core" if result.setup.step else "The whole run"
    rows = [(whole, slice(0, len(result.t)), result.cycles, result.energy_nj)]
    for kind, line in list(kinds.items())[:_MOST_OPERATIONS]:
        spans, cycles, energy = line.spans, line.cycles, line.energy_nj
        note = "" if line.modelled else " (not modelled)"
        rows.append((f"{kind}, {place_text(line)}{note}", _first_stretch(spans), cycles, energy))
    figure = Figure(figsize=(11, 1.2 + 1.55 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), 3, width_ratios=(2, 1, 1), squeeze=False)
    for (waveform, time, energy_axes), (title, span, cycles, energy) in zip(
        grid, rows, strict=True
    ):
        _curve(waveform, result.examples_uw[1][span] / 1000, GREY, span.start)
        waveform.set_title(title_text(title, 70), loc="left", size=10, parse_math=False)
        waveform.set_ylabel("mW")
        _draw_spread(time, cycles, BLUE, whole=True)
        _draw_spread(energy_axes, energy, ORANGE, whole=False)
        time.set_ylabel("Traces")
    for axes, label in zip(grid[-1], ("Sample of one trace", "Cycles", "Energy (nJ)"), strict=True):
        axes.set_xlabel(label)
    _finish(path, figure, name, result)
