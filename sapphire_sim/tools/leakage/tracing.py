"""Sources of noiseless traces, and the one that runs a program's traces together."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Container, Mapping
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
from sapphire_sim.errors import Diagnostic, SapphireError
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.runner.events import ignore
from sapphire_sim.runner.observer import Observer, Observers
from sapphire_sim.runner.runner import Runner
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.tools.leakage.findings import StepSetup
from sapphire_sim.tools.leakage.inputs import ProgramInputs, Step
from sapphire_sim.tools.leakage.layout import Layout, Listing, StopTracing
from sapphire_sim.tools.leakage.roles import FIXED, RANDOM, VARY, Inputs, Named, Rows
from sapphire_sim.tools.leakage.taint import Taint


class Sampled(NamedTuple):
    powers_uw: Powers  # The shape is (traces, samples), and there is no noise.
    # There is a column for each window, in which rejections count too, and a last one for the
    # statements that were left out to align the traces.
    cycles: NDArray[np.int64]
    left_out_uw: NDArray[np.float64]  # by trace: the power of those statements, over all cycles
    modelled: NDArray[np.bool_]  # by window

    @classmethod
    def blank(cls, traces: int, layout: Layout) -> "Sampled":
        return cls(
            np.empty((traces, layout.samples), np.float32),
            np.zeros((traces, len(layout.windows) + 1), np.int64),
            np.zeros(traces),
            np.zeros(len(layout.windows), bool),
        )

    def of(self, rows: slice) -> "Sampled":
        """Gives a view of some of the traces."""
        return Sampled(
            self.powers_uw[rows], self.cycles[rows], self.left_out_uw[rows], self.modelled
        )


class Tracer(ABC):
    """A source of noiseless traces. A first run gives the layout, and most faults and warnings."""

    inputs: Inputs[Any]
    layout: Layout
    step: StepSetup | None = None
    lanes = 192  # About so many traces are best made together.

    def __init__(self, switching: Switching) -> None:
        self.switching = switching
        self.warnings: dict[Any, Diagnostic | str] = {}  # A key stands for one kind at one place.

    @abstractmethod
    def sample(self, span: range, rows: Rows, only: Container[int] | None) -> Sampled:
        """Traces a span with these inputs. With `only`, other positions show their mean power."""

    def with_role(self, role: str) -> list[Named]:
        return self.inputs.with_role(role)

    def _warn(self, *warnings: Diagnostic) -> None:
        self.warnings |= {each: each for each in warnings}


class Sampler(Observer):
    """Writes the power of a run, or of lanes in step, as it goes. It must follow the layout."""

    def __init__(
        self,
        layout: Layout,
        switching: Switching,
        only: Container[int] | None,
        into: Sampled,
    ) -> None:
        self._only = only
        self._layout, self._switching, self._into = layout, switching, into
        self._steps = self._windows = 0
        self._waiting: list[Powers | None] = []

    def loaded(self, program: ObjectCode) -> None:
        self._first = self._layout.listing.add(program)

    def require_whole_path(self) -> None:
        if self._steps < len(self._layout.path):
            raise self._layout.unaligned(self._steps)

    def reached(self, position: int) -> None:
        path, position = self._layout.path, self._first + position
        expected = path[self._steps] if self._steps < len(path) else self._layout.stopped_at
        if position != expected:
            raise self._layout.unaligned(self._steps)
        if self._steps == len(path):
            raise StopTracing
        self._steps += 1
        instruction = self._layout.listing[position].instruction
        if self._only is None or position in self._only:
            self._waiting = self._switching.view(instruction, self.core)

    def on_cycles(self, account: Account, cycles: Any) -> None:
        index, self._windows = self._windows, self._windows + 1
        _, start, stop = self._layout.windows[index]
        powers = self._waiting.pop(0) if self._waiting else None
        mean_uw = self._switching.mean_uw(account)
        self._into.powers_uw[:, start:stop] = mean_uw if powers is None else powers
        self._into.cycles[:, index] = cycles
        self._into.modelled[index] = powers is not None


class ProgramTracer(Tracer):
    inputs: ProgramInputs

    def __init__(
        self,
        target: ProgramTarget,
        roles: Mapping[str, object],
        coefficient: int | None,
        until: object,
        switching: Switching,
    ) -> None:
        super().__init__(switching)
        program, listing = target.program, Listing()
        self._warn(*program.warnings)
        self.inputs = ProgramInputs(target, roles, coefficient)
        first = self.inputs.job(range(1), self.inputs.rows(range(1)))
        listing.add(program)
        self.layout, taint = Layout(listing, listing.stops(until)), Taint(program, self.inputs)
        with contextlib.suppress(StopTracing):
            self._runner(first).execute(0, Observers(self.layout, taint))
        self.layout.finish()
        self._require_effect(taint, whole_run=until is None)
        self._warn(*taint.doubts())

    def _require_effect(self, taint: Taint, *, whole_run: bool) -> None:
        inputs = self.inputs
        for each, role in inputs.named:
            if role == VARY and not inputs.feeds_a_step(each, VARY, RANDOM):
                taint.require_shown(each)
            elif role != VARY and whole_run and not inputs.feeds_a_step(each, FIXED, VARY, RANDOM):
                taint.require_read(each)
            if role == VARY and isinstance(each, Step):
                inputs.require_variety(each, each.keys & taint.shown or each.keys)

    def _runner(self, job: Job) -> Runner:
        runner = Runner(job.program, job.options, job.files(), ignore, job.presets)
        runner.warned = self.warnings  # type: ignore[assignment]
        return runner

    def sample(self, span: range, rows: Rows, only: Container[int] | None) -> Sampled:
        job = self.inputs.job(span, rows)
        runner, sampled = self._runner(job), Sampled.blank(len(span), self.layout)
        sampler = functools.partial(Sampler, self.layout, self.switching, only)
        try:
            with contextlib.suppress(StopTracing):
                run_in_lockstep(job, span, runner, sampler(sampled))
        except (NotInBatchError, DivergenceError, SapphireError, RuleError):
            # The traces run again one at a time, so that rare events have one implementation.
            for row, trace in enumerate(span):
                with contextlib.suppress(StopTracing):
                    runner.execute(trace, sampler(sampled.of(slice(row, row + 1))))
        return sampled
