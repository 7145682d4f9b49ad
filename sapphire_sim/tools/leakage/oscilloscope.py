"""The oscilloscope: it adds noise to a span of traces, and rounds them to 16 bits."""

import functools
import itertools
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import OperatingPoint, power_uw
from sapphire_sim.datapath.switching import Powers
from sapphire_sim.errors import SapphireError
from sapphire_sim.support import fast
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.leakage.roles import Key, Rows
from sapphire_sim.tools.leakage.tracing import Sampled, Tracer

_CHIP_MEAN_UA = 8000 / 1.1  # The chip paper gives 8 mW at 1.1 V.
_STEPS_A_MEAN = 1000
_DEFAULT_NOISE = 0.1  # This is a fraction of the chip's mean power.
_BATCH_SAMPLES, _MOST_TRACES = 1 << 20, 64
_MOST_BATCHES_TOGETHER = 6  # More lanes share Python's own time, but hold more memory.
_TASK_BATCHES = 4  # A worker is sent the whole oscilloscope with each task, so it gets several.
_SECONDS_A_SAMPLE = 2e-9
_INT16 = np.iinfo(np.int16)

_CLIPPED = "some samples went past 16 bits, and were cut: this model is too peaked"
_ROUNDED = (
    "some switching is less than one step of the samples, so rounding may hide a leak: "
    "raise the clock, or add noise of at least a step"
)
_DROWNED = (
    "at this clock the default noise is larger than all the switching, so it may hide a leak: "
    "raise the clock, or lower the noise"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Traces:
    """A batch of traces, with a row for each."""

    samples: NDArray[np.int16] = field(repr=False)
    groups: NDArray[np.uint16] = field(repr=False)  # Group 0 is fixed, and group 1 is random.
    inputs: Mapping[Key, NDArray[Any]] = field(repr=False)
    uw_per_step: float


def as_labels(rows: NDArray[Any], largest: int) -> NDArray[Any]:
    """Converts inputs to the 16 bits that SCALib takes, or to 32 if the modulus needs more."""
    return rows.astype(np.uint16 if largest < 1 << 16 else np.uint32)


@functools.cache
def _normal_quantiles() -> NDArray[np.float32]:
    """Tabulates the normal distribution. NumPy's own is slower, and its stream may change."""
    count = 1 << 16
    return np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)], np.float32)


def digitise(
    powers: Powers,
    noise: Powers,
    source: np.random.PCG64,
    steps_per_uw: np.float32,
    into: NDArray[np.int16],
) -> None:
    """Adds to each power the entry of `noise` that 16 random bits pick, and rounds it."""
    words = source.random_raw(-(-len(powers) // 4))
    steps = noise.take(words.astype("<u8", copy=False).view("<u2")[: len(powers)])
    steps += powers
    steps *= steps_per_uw
    into[:] = np.rint(steps, steps).clip(_INT16.min, _INT16.max, steps)


class Oscilloscope:
    def __init__(
        self,
        chip: Chip,
        tracer: Tracer,
        point: OperatingPoint,
        noise_uw: float | None,
        seed: int,
    ) -> None:
        self.inputs, self.layout, self.point = tracer.inputs, tracer.layout, point
        mean_uw = power_uw(chip, _CHIP_MEAN_UA, point)
        self.noise_uw = float(f"{_DEFAULT_NOISE * mean_uw:.2g}" if noise_uw is None else noise_uw)
        self.chip, self.seed, self.tracer = chip, seed, tracer
        self.doubts: dict[str, None] = {}  # These say how the samples hide what the model shows.
        self._noise_table = _normal_quantiles() * np.float32(self.noise_uw)
        # The range holds 32 times the mean power of each butterfly, or 10 deviations of the noise.
        busy = max(1, chip.design.butterfly_rate)
        step = max(mean_uw * busy / _STEPS_A_MEAN, 10 * self.noise_uw / _INT16.max)
        self.uw_per_step = float(f"{step:.2g}")
        # At a slow clock nearly all the power is static, and the step and the noise follow that.
        switching_uw = mean_uw - point.vdd * chip.supply.leakage_ua(point.vdd)
        if switching_uw < self.uw_per_step and self.noise_uw < self.uw_per_step:
            self.doubts[_ROUNDED] = None
        elif switching_uw < self.noise_uw and noise_uw is None:
            self.doubts[_DROWNED] = None

    def batches(
        self, bounds: Sequence[int], workers: Workers, only: Container[int] | None = None
    ) -> Iterator[tuple[Traces, Sampled]]:
        """Yields the traces from the first bound to the last, in batches that cross no bound.

        They do not depend on the workers. With `only`, other positions show their mean power.
        """
        size = min(_MOST_TRACES, max(2, _BATCH_SAMPLES // self.layout.samples))
        spans = (
            range(start, min(start + size, stop))
            for first, stop in itertools.pairwise(bounds)
            for start in range(first, stop, size)
        )
        together = max(1, min(self.tracer.lanes // size, _MOST_BATCHES_TOGETHER))
        count = max(together, _TASK_BATCHES) if workers.count > 1 else together
        tasks = (
            (task, only, (bounds[-1] - task[-1].stop) / workers.count)
            for task in iter(lambda: list(itertools.islice(spans, count)), [])
        )
        for batches, doubts, warnings in workers.map(self._task, tasks):
            self.doubts |= doubts
            for key, warning in warnings.items():
                self.tracer.warnings.setdefault(key, warning)
            yield from batches

    def _task(
        self, spans: list[range], only: Container[int] | None, traces_to_come: float
    ) -> tuple[list[tuple[Traces, Sampled]], dict[str, None], dict[Any, Any]]:
        with fast.repeated(traces_to_come / sum(map(len, spans))):
            try:
                batches = self._together(spans, only)
            except SapphireError:
                # The earliest batch's fault is the one to report, however batches are grouped.
                batches = [batch for span in spans for batch in self._together([span], only)]
        return batches, self.doubts, self.tracer.warnings

    def _together(
        self, spans: list[range], only: Container[int] | None
    ) -> list[tuple[Traces, Sampled]]:
        whole, batches = range(spans[0].start, spans[-1].stop), []
        rows = self.inputs.rows(whole)
        sampled = self.tracer.sample(whole, rows, only)
        for span in spans:
            part = slice(span.start - whole.start, span.stop - whole.start)
            own = {key: each[part] for key, each in rows.items()}
            batches.append(self._batch(span, own, sampled.of(part)))
        return batches

    def _batch(self, span: range, rows: Rows, sampled: Sampled) -> tuple[Traces, Sampled]:
        samples = np.empty(sampled.powers_uw.shape, np.int16)
        twin = fast.twin(__name__, _SECONDS_A_SAMPLE * samples.size)
        convert, scale = twin.digitise if twin else digitise, np.float32(1 / self.uw_per_step)
        for trace, powers, row in zip(span, sampled.powers_uw, samples, strict=True):
            # Each trace has its own generator, so that its noise does not depend on the batch.
            convert(powers, self._noise_table, np.random.PCG64((self.seed, trace)), scale, row)
        if samples.max() == _INT16.max:
            self.doubts[_CLIPPED] = None
        # Noise of a step or more carries a smaller difference into the samples' means.
        if self.noise_uw < self.uw_per_step:
            varies = np.ptp(sampled.powers_uw, axis=0) > 0
            if not np.ptp(samples[:, varies], axis=0).all():
                self.doubts[_ROUNDED] = None
        traces = Traces(
            samples=samples,
            groups=(np.array(span) % 2).astype(np.uint16),
            inputs={key: as_labels(each, self.inputs.largest[key]) for key, each in rows.items()},
            uw_per_step=self.uw_per_step,
        )
        return traces, sampled._replace(powers_uw=np.empty(0, np.float32))  # Nobody needs it now.
