"""A test on one set of traces, and on a second to confirm what the first has found."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.limits import FEWEST_TRACES
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.leakage import pairs
from sapphire_sim.tools.leakage.findings import Checkpoint, DetailedLine, Setup
from sapphire_sim.tools.leakage.moments import (
    T_THRESHOLD,
    Floats,
    Moments,
    ProductMoments,
    Welch,
    critical_t,
)
from sapphire_sim.tools.leakage.oscilloscope import Oscilloscope, Traces
from sapphire_sim.tools.leakage.tracing import Sampled

LEFT_OUT = "(left out to align the traces)"

_CHECKPOINTS = 20
_TALLY_EVERY = 512  # The tallies are many, so they take the figures of so many traces at once.
_ENERGY_STEPS = 200_000  # A statement's energy has so many steps, to keep its tally small.


def _beyond(first: Floats, second: Floats, threshold: float) -> NDArray[np.bool_]:
    """Says where t passes the threshold in both sets, and on the same side."""
    return (np.minimum(abs(first), abs(second)) > threshold) & (first * second > 0)


class Study:
    """Its tallies have a column for each line, one for what is left out, and one for the whole."""

    def __init__(
        self, scope: Oscilloscope, setup: Setup, modelled: NDArray[np.bool_], workers: Workers
    ) -> None:
        self._scope, self._modelled, self._workers = scope, modelled, workers
        self._of_means = setup.coefficient is not None
        layout, switching = scope.layout, scope.tracer.switching
        windows, samples = layout.windows, layout.samples
        columns: dict[Hashable, int] = {}
        owners = [
            columns.setdefault(layout.line_of(window.account.position), len(columns))
            for window in windows
        ]
        self._lines, self._owners = len(columns), np.array([*owners, len(columns)])
        self._starts, stops = np.array([window[1:] for window in windows]).T
        self._lengths = stops - self._starts
        self._means_uw = np.array([switching.mean_uw(window.account) for window in windows])
        self.cycles = [Distribution() for _ in range(self._lines + 2)]
        self.energies_nj = [Distribution() for _ in self.cycles]
        self._untallied: list[tuple[NDArray[np.int64], Floats]] = []
        self._quanta = self._by_line(np.append(self._means_uw * self._lengths, 0)[None])
        self._quanta[:, -2] = self._quanta[:, -1]
        self._quanta /= _ENERGY_STEPS
        self.power, self._time = Moments(samples), Moments(self._lines + 1)
        self._products: ProductMoments | None = None
        if setup.order == 2:
            self._pairs = (
                pairs.across_statements(layout, modelled)
                if setup.bivariate
                else pairs.each_with_itself(samples)
            )
            self._products = ProductMoments(samples, self._pairs)
        self._bivariate = setup.bivariate
        self.t, self._partners = np.zeros(samples), np.arange(samples)
        self.checkpoints: list[Checkpoint] = []
        self.examples_uw = np.zeros((0, samples), np.float32)

    def threshold(self, traces: int) -> float:
        """Gives the limit on |t|. The paper's confidence interval amounts to Student's quantile."""
        return critical_t(traces // 2 - 1) if self._of_means else T_THRESHOLD

    def run(
        self, traces: int, keep: Callable[[Traces], None], on_done: Callable[[int], None]
    ) -> None:
        parts = {2 * (traces * part // (2 * _CHECKPOINTS)) for part in range(1, _CHECKPOINTS)}
        ends = [*sorted(end for end in parts if end >= FEWEST_TRACES // 2), traces]
        done = 0
        for batch, sampled in self._scope.batches([0, *ends], self._workers):
            keep(batch)
            if len(self.examples_uw) < 2:
                self.examples_uw = batch.samples[:2] * np.float32(batch.uw_per_step)
            for moments in filter(None, (self.power, self._products)):
                moments.add(batch.samples, batch.groups)
            self._time.add(self._by_line(sampled.cycles)[:, :-1], batch.groups)
            self._untallied.append(self._cycles_and_energies(batch, sampled))
            on_done(len(batch.groups))
            done += len(batch.groups)
            if done == traces or done % _TALLY_EVERY < len(batch.groups):
                self._tally()
            if done in ends:
                self._take_stock(done)

    def _take_stock(self, traces: int) -> None:
        if self._products:
            self.t, self._partners = pairs.by_sample(self._pairs, self._products.t, len(self.t))
        else:
            self.t = self.power.t
        error_uw = self.power.standard_error * self._scope.uw_per_step
        statistics = (each.astype(np.float32) for each in (self.t, error_uw))
        self.checkpoints.append(Checkpoint(traces, self.threshold(traces), *statistics))

    def confirm(self, traces: int, on_done: Callable[[int], None]) -> None:
        """Tests a second set, unless nothing crossed the threshold in the first."""
        threshold = self.threshold(traces)
        self.confirmed = abs(self.t) > threshold
        self._time_leaks = abs(self._time.t) > threshold
        if not (self.confirmed.any() or self._time_leaks.any()):
            return
        (suspects,) = self.confirmed.nonzero()
        both = np.array([suspects, self._partners[suspects]])
        needed, windows = np.unique(both), self._scope.layout.windows
        positions = {windows[index].account.position for index in set(self._window_of(needed))}
        time = Moments(self._lines + 1)
        power: Welch = Moments(len(needed))
        if self._products:
            power = ProductMoments(len(needed), needed.searchsorted(both))
        for batch, sampled in self._scope.batches([traces, 2 * traces], self._workers, positions):
            power.add(batch.samples.take(needed, axis=1), batch.groups)
            time.add(self._by_line(sampled.cycles)[:, :-1], batch.groups)
            on_done(len(batch.groups))
        self.confirmed[suspects] = _beyond(self.t[suspects], power.t, threshold)
        self._time_leaks = _beyond(self._time.t, time.t, threshold)

    def lines(self) -> Iterator[DetailedLine]:
        layout = self._scope.layout
        for column in range(self._lines):
            own = np.flatnonzero(self._owners == column)
            spans = tuple(slice(*layout.windows[index][1:]) for index in own)
            position, samples = layout.windows[own[0]].account.position, np.r_[spans]
            statement, sizes = layout.listing[position], abs(self.t[samples])
            leaking, partners = self.confirmed[samples], self._partners[samples]
            other = self._owners[self._window_of(partners[(sizes * leaking).argmax()])]
            yield DetailedLine(
                file=statement.call.file,
                line=statement.call.line,
                text=layout.text_of(position),
                routine=statement.routine,
                public=position in layout.public,
                modelled=bool(self._modelled[own].any()),
                largest_t=float(sizes.max()),
                leaking_samples=int(leaking.sum()),
                spans=spans,
                paired=self._bivariate and bool((partners >= 0).any()),
                paired_with=int(other) if self._bivariate and leaking.any() else None,
                **self._costs(column),
            )
        if self.cycles[self._lines].greatest:
            yield DetailedLine(
                file="",
                line=0,
                text=LEFT_OUT,
                modelled=False,
                largest_t=0.0,
                leaking_samples=0,
                spans=(),
                **self._costs(self._lines),
            )

    def _costs(self, column: int) -> dict[str, Any]:
        cycles = self.cycles[column]
        return {
            "cycles": cycles,
            "energy_nj": self.energies_nj[column],
            "constant_time": cycles.least == cycles.greatest,
            "time_leaks": bool(self._time_leaks[column]),
        }

    def _window_of(self, samples: Any) -> Any:
        return self._starts.searchsorted(samples, side="right") - 1

    def _by_line(self, by_window: NDArray[Any]) -> NDArray[Any]:
        totals = np.zeros((self._lines + 2, len(by_window)), by_window.dtype)
        np.add.at(totals, self._owners, by_window.T)
        totals[-1] = totals.sum(axis=0)
        return totals.T

    def _cycles_and_energies(
        self, batch: Traces, sampled: Sampled
    ) -> tuple[NDArray[np.int64], Floats]:
        """Gives each line's. Energy sums the noisy samples, and the cycles cut by alignment."""
        sums = np.add.reduceat(batch.samples, self._starts, axis=1, dtype=np.int64)
        cut_uw = (sampled.cycles[:, :-1] - self._lengths) * self._means_uw
        by_window = np.column_stack([sums * batch.uw_per_step + cut_uw, sampled.left_out_uw])
        uw_cycles = np.rint(self._by_line(by_window) / self._quanta) * self._quanta
        return self._by_line(sampled.cycles), uw_cycles / self._scope.point.fmhz / 1000

    def _tally(self) -> None:
        cycles, energies_nj = map(np.concatenate, zip(*self._untallied, strict=True))
        self._untallied.clear()
        for tallies, figures in (self.cycles, cycles), (self.energies_nj, energies_nj):
            for tally, column in zip(tallies, figures.T, strict=True):
                tally.add_all(column)
                tally.tally()
