"""Runs a span of traces together, and samples their power."""

import contextlib
import functools
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.batch.job import Job
from sapphire_sim.batch.spans import run_in_lockstep
from sapphire_sim.chip.timing import Account
from sapphire_sim.core.lanes import NotInBatchError
from sapphire_sim.core.state import DivergenceError
from sapphire_sim.datapath.switching import Powers, Switching
from sapphire_sim.errors import InputError, RunError, SapphireError
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.runner.events import Event
from sapphire_sim.runner.observer import Observer, Observers
from sapphire_sim.runner.runner import Runner
from sapphire_sim.tools.leakage.layout import Layout, StopTracing


class Sampled(NamedTuple):
    powers_uw: Powers  # The shape is (traces, samples), and there is no noise.
    cycles: NDArray[np.int64]  # The shape is (traces, windows), and rejections count too.
    modelled: NDArray[np.bool_]  # by window


class _Sampler(Observer):
    def __init__(
        self,
        program: ObjectCode,
        layout: Layout,
        switching: Switching,
        only: Container[int] | None,
        into: Sampled,
    ) -> None:
        self._only = only
        self._statements = program.statements
        self._locations = program.locations
        self._layout, self._switching, self._into = layout, switching, into
        self._steps = self._windows = 0
        self._waiting: list[Powers | None] = []

    def reached(self, position: int) -> None:
        path = self._layout.path
        expected = path[self._steps] if self._steps < len(path) else self._layout.stopped_at
        if position != expected:
            raise RunError(
                "the traces take different ways at this branch, so what follows cannot be aligned. "
                "If the way depends on a secret, the time itself leaks. To test what comes before, "
                "stop at this line with --until",
                self._locations[path[self._steps - 1]],
            )
        if self._steps == len(path):
            raise StopTracing
        self._steps += 1
        instruction = self._statements[position].instruction
        if self._only is None or position in self._only:
            self._waiting = [powers for _, powers in self._switching.view(instruction, self.core)]

    def on_cycles(self, account: Account, cycles: Any) -> None:
        index, self._windows = self._windows, self._windows + 1
        _, start, stop = self._layout.windows[index]
        powers = self._waiting.pop(0) if self._waiting else None
        mean_uw = self._switching.mean_uw(account.power_class, account.q)
        self._into.powers_uw[:, start:stop] = mean_uw if powers is None else powers
        self._into.cycles[:, index] = cycles
        self._into.modelled[index] = powers is not None


class Tracer:
    """A source of noiseless traces. A first run gives the layout, and most faults and warnings."""

    def __init__(
        self,
        job: Job,
        stops: frozenset[int],
        switching: Switching,
        on_event: Callable[[Event], None],
        also: Observer,
    ) -> None:
        self._switching, self._on_event = switching, on_event
        self._warned: dict[Any, Any] = {}
        self.layout = Layout(job.program, stops)
        with contextlib.suppress(StopTracing):
            self._runner(job).execute(0, Observers(self.layout, also))
        if not self.layout.samples:
            raise InputError("the traces would end before their first sample")

    def require_signals(self, job: Job) -> None:
        """Refuses signals that nothing drives, since a test would find nothing and seem a pass."""
        if not self.sample(job, range(1), None).modelled.any():
            raise InputError("none of the traced statements drives these signals")

    def _runner(self, job: Job) -> Runner:
        runner = Runner(job.program, job.options, job.files(), self._on_event, job.presets)
        runner.warned = self._warned
        return runner

    def sample(self, job: Job, span: range, only: Container[int] | None) -> Sampled:
        layout, runner = self.layout, self._runner(job)
        sampler = functools.partial(_Sampler, job.program, layout, self._switching, only)
        powers, cycles, modelled = sampled = Sampled(
            np.empty((len(span), layout.samples), np.float32),
            np.empty((len(span), len(layout.windows)), np.int64),
            np.empty(len(layout.windows), bool),
        )
        try:
            with contextlib.suppress(StopTracing):
                run_in_lockstep(job, span, runner, sampler(sampled))
        except (NotInBatchError, DivergenceError, SapphireError, RuleError):
            # The traces run again one at a time, so that rare events have one implementation.
            for row, trace in enumerate(span):
                own = Sampled(powers[row : row + 1], cycles[row : row + 1], modelled)
                with contextlib.suppress(StopTracing):
                    runner.execute(trace, sampler(own))
        return sampled
