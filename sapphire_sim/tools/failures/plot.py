"""Noise margins and failure rates, drawn. Import this only to draw."""

import contextlib
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from sapphire_sim.errors import InputError
from sapphire_sim.protocols.failure_rate import FailureRate, Tails, chance_text
from sapphire_sim.report.chip import on_chip
from sapphire_sim.report.colours import BLUE, GREEN, ORANGE, RED
from sapphire_sim.report.histogram_plot import draw_histogram
from sapphire_sim.report.plot import title_text
from sapphire_sim.support.confidence import interval
from sapphire_sim.tools.failures.report import published_text, rate_text
from sapphire_sim.tools.failures.study import Measurement, Study

_BOUNDS = np.linspace(0.025, 1.25, 50)  # The curve has a point at these shares of the bound.


def failures_figure(study: Study) -> Figure:
    measured = study.measured
    has_margins = bool(measured and measured.has_margins and not study.computed)
    figure = Figure(figsize=(11, 4.2) if has_margins else (8.5, 4.8), layout="constrained")
    if study.computed:
        _draw_tail(figure.subplots(), study, study.computed)
        verdict = f"Computed failure rate {chance_text(study.computed.log2_rate)}"
        verdict += ", if the noise terms are independent" * (not study.computed.never_fails)
    else:
        assert measured
        (_draw_margins if has_margins else _draw_estimate)(figure, measured)
        verdict = f"Failure rate {rate_text(measured)}"
    subject = title_text(study.subject + on_chip(study.chip))
    figure.suptitle(f"{subject}\n{verdict}", x=0.01, ha="left", parse_math=False)
    return figure


def _draw_margins(figure: Figure, measured: Measurement) -> None:
    panels = (
        ("Margin of each bit", "Bits", measured.bit_margins),
        ("Worst margin of a run", "Runs", measured.worst_margins),
    )
    for axes, (across, up, spread) in zip(figure.subplots(1, 2), panels, strict=True):
        draw_histogram(axes, spread, cut_above=0)
        left, right = axes.get_xlim()
        room = 0.04 * max(abs(left), abs(right))
        left, right = min(left - room, -2 * room), max(right + room, 2 * room)
        axes.axvspan(left, 0.5, color=RED, alpha=0.2, lw=0, zorder=0, label="Decryption fails")
        axes.set(xlabel=across, ylabel=up, xlim=(left, right))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", frameon=False)


def _draw_estimate(figure: Figure, measured: Measurement) -> None:
    """Shows how the rate and its interval settle as the round trips go on."""
    axes, counts = figure.subplots(), measured.failures_by_runs
    runs, failures = np.array(list(counts.items())).T
    low, high = np.array([interval(k, n, measured.confidence) for n, k in counts.items()]).T
    label = f"{100 * measured.confidence:.10g}% confidence"
    axes.fill_between(runs, low, high, color=BLUE, alpha=0.25, lw=1, label=label)
    if measured.failures:
        rates = np.where(failures, failures / runs, np.nan)
        axes.plot(runs, rates, ".-", color=BLUE, label="Share that failed")
    least = min(high.min(), 1 / measured.runs, low[-1] or 1)
    axes.set(xscale="log", yscale="log", ylim=(least / 2, 1.2))
    axes.set(xlabel="Round trips so far", ylabel="Failure rate")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    _finish(axes)


def _draw_tail(axes: Axes, study: Study, rate: FailureRate) -> None:
    """Shows what the rate would be if decryption tolerated less noise, or more."""
    tails, curve = Tails(rate.noise, rate.coefficients), {}
    noise = rate.noise_statistics()
    reach = min(rate.bound, max(1, noise["max"], -noise["min"]))
    with contextlib.suppress(InputError):  # The curve ends where it cannot be computed.
        for bound in reach * _BOUNDS:
            curve[bound] = tails.log2_rates(bound)[1]
    axes.plot(list(curve), list(curve.values()), color=BLUE, label="Computed")
    axes.axvline(rate.bound, color=RED, ls="--", lw=1.2, label=f"Bound, {rate.bound:,.15g}")
    if rate.never_fails:
        axes.axvspan(reach, 1.25 * rate.bound, color=GREEN, alpha=0.15, lw=0, label="Never fails")
    else:
        axes.plot(rate.bound, rate.log2_rate, "o", color=BLUE)
    if (published := study.published) and published.of != "coefficient":
        label = f"Published: {published_text(published)}"
        axes.plot(rate.bound, published.log2_rate, "x", color=ORANGE, ms=9, mew=2, label=label)
    if measured := study.measured:
        low, high = measured.interval()
        ends = np.log2([low, measured.failures / measured.runs, high] if low else [high])
        label = f"Measured: {rate_text(measured)}"
        axes.plot([rate.bound] * len(ends), ends, "_-" if low else "v", c="k", ms=10, label=label)
    axes.set(xlabel="Noise that a coefficient may have", ylabel="log₂ of the failure rate")
    axes.set_xlim(0, 1.25 * rate.bound)
    if all(math.isclose(each, 0, abs_tol=0.1) for each in curve.values()):
        axes.set_ylim(min(-1, axes.get_ylim()[0]), 0.1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.6g}"))
    _finish(axes)


def _finish(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="best", frameon=False)
