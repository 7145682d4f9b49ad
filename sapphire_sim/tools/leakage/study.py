"""A test on one set of traces, and on a second to confirm what the first has found."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.datapath.switching import Switching
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.limits import FEWEST_TRACES
from sapphire_sim.tools.leakage.findings import Checkpoint, DetailedLine
from sapphire_sim.tools.leakage.moments import T_THRESHOLD, Floats, Moments, critical_t
from sapphire_sim.tools.leakage.oscilloscope import Oscilloscope, Traces
from sapphire_sim.tools.leakage.tracing import Sampled

_CHECKPOINTS = 20
_MERGE_EVERY = 1024  # The tallies are many, so each is merged after so many traces.
_ENERGY_STEPS = 200_000  # A statement's energy has so many steps, to keep its tally small.


def _beyond(first: Floats, second: Floats, threshold: float) -> NDArray[np.bool_]:
    """Says where t passes the threshold in both sets, and on the same side."""
    return (np.minimum(abs(first), abs(second)) > threshold) & (first * second > 0)


class Study:
    def __init__(
        self, program: ObjectCode, scope: Oscilloscope, switching: Switching, *, of_means: bool
    ) -> None:
        self._program, self._scope, self._of_means = program, scope, of_means
        windows = scope.layout.windows
        self._positions = list(dict.fromkeys(window.account.position for window in windows))
        column_of = {position: column for column, position in enumerate(self._positions)}
        self._owners = np.array([column_of[window.account.position] for window in windows])
        self._starts, stops = np.array([window[1:] for window in windows]).T
        self._lengths = stops - self._starts
        self._means_uw = np.array([switching.mean_uw(*window.account[1:]) for window in windows])
        # Each statement has a distribution, and the last is the whole run's.
        self.cycles = [Distribution() for _ in range(len(self._positions) + 1)]
        self.energies_nj = [Distribution() for _ in self.cycles]
        self._quanta = self._by_statement((self._means_uw * self._lengths)[None]) / _ENERGY_STEPS
        self._modelled = np.zeros(len(windows), bool)
        self.power, self._time = Moments(scope.layout.samples), Moments(len(self._positions))
        self.checkpoints: list[Checkpoint] = []
        self.examples_uw = np.zeros((0, scope.layout.samples), np.float32)

    def threshold(self, traces: int) -> float:
        """Gives the limit on |t|. The paper's confidence interval amounts to Student's quantile."""
        return critical_t(traces // 2 - 1) if self._of_means else T_THRESHOLD

    def run(
        self, traces: int, keep: Callable[[Traces], None], on_done: Callable[[int], None]
    ) -> None:
        ends = {2 * (traces * part // (2 * _CHECKPOINTS)) for part in range(1, _CHECKPOINTS)}
        done = 0
        for end in *sorted(end for end in ends if end >= FEWEST_TRACES // 2), traces:
            for batch, sampled in self._scope.batches(range(done, end)):
                keep(batch)
                self.power.add(batch.samples, batch.groups)
                self._time.add(self._by_statement(sampled.cycles)[:, :-1], batch.groups)
                self._tally(batch, sampled)
                on_done(len(batch.groups))
            error_uw = self.power.standard_error * self._scope.uw_per_step
            statistics = (each.astype(np.float32) for each in (self.power.t, error_uw))
            self.checkpoints.append(Checkpoint(end, self.threshold(end), *statistics))
            done = end

    def confirm(self, traces: int, on_done: Callable[[int], None]) -> None:
        """Tests a second set, unless nothing crossed the threshold in the first."""
        threshold = self.threshold(traces)
        self.confirmed = abs(self.power.t) > threshold
        self._time_leaks = abs(self._time.t) > threshold
        if not (self.confirmed.any() or self._time_leaks.any()):
            return
        (suspects,) = self.confirmed.nonzero()
        windows = self._starts.searchsorted(suspects, side="right") - 1
        positions = {self._positions[owner] for owner in set(self._owners[windows])}
        power, time = Moments(len(suspects)), Moments(len(self._positions))
        for batch, sampled in self._scope.batches(range(traces, 2 * traces), positions):
            power.add(batch.samples[:, suspects], batch.groups)
            time.add(self._by_statement(sampled.cycles)[:, :-1], batch.groups)
            on_done(len(batch.groups))
        self.confirmed[suspects] = _beyond(self.power.t[suspects], power.t, threshold)
        self._time_leaks = _beyond(self._time.t, time.t, threshold)

    def lines(self) -> Iterator[DetailedLine]:
        program, sizes = self._program, abs(self.power.t)
        for column, position in enumerate(self._positions):
            own = np.flatnonzero(self._owners == column)
            spans = tuple(slice(*self._scope.layout.windows[index][1:]) for index in own)
            place, cycles = program.locations[position].chain()[-1], self.cycles[column]
            yield DetailedLine(
                file=place.file,
                line=place.line,
                text=program.spell(position),
                modelled=bool(self._modelled[own].any()),
                largest_t=max(float(sizes[span].max()) for span in spans),
                leaking_samples=sum(int(self.confirmed[span].sum()) for span in spans),
                constant_time=cycles.least == cycles.greatest,
                time_leaks=bool(self._time_leaks[column]),
                spans=spans,
                cycles=cycles,
                energy_nj=self.energies_nj[column],
            )

    def _by_statement(self, by_window: NDArray[Any]) -> NDArray[Any]:
        totals = np.zeros((len(self._positions) + 1, len(by_window)), by_window.dtype)
        np.add.at(totals, self._owners, by_window.T)
        totals[-1] = totals.sum(axis=0)
        return totals.T

    def _tally(self, batch: Traces, sampled: Sampled) -> None:
        """Tallies cycles and energy. Energy sums the noisy samples, and cycles cut by alignment."""
        if len(self.examples_uw) < 2:
            self.examples_uw = batch.samples[:2] * np.float32(batch.uw_per_step)
        self._modelled = sampled.modelled
        sums = np.add.reduceat(batch.samples, self._starts, axis=1, dtype=np.int64)
        left_out = (sampled.cycles - self._lengths) * self._means_uw
        uw_cycles = self._by_statement(sums * batch.uw_per_step + left_out)
        energies_nj = (
            np.rint(uw_cycles / self._quanta) * self._quanta / self._scope.point.fmhz / 1000
        )
        for tallies, figures in (
            (self.cycles, self._by_statement(sampled.cycles)),
            (self.energies_nj, energies_nj),
        ):
            for tally, column in zip(tallies, figures.T, strict=True):
                tally.add_all(column)
                if tally.count % _MERGE_EVERY < len(column):
                    tally.tally()
