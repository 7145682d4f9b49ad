"""Runs a span of iterations, as many at once as fit the CPU's cache.

A batch does the common case only. If a lane meets a fault, a new warning or junk, its chunk is run
again an iteration at a time, so that those have one implementation and one order.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sapphire_sim.batch.job import Job
from sapphire_sim.batch.record import Record
from sapphire_sim.core.interpreter import Execution
from sapphire_sim.core.lanes import LaneCore, Lanes, NotInBatchError, inherit_progress
from sapphire_sim.core.state import DivergenceError, Notice
from sapphire_sim.errors import SapphireError
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.runner.entropy import entropy_for_lanes
from sapphire_sim.runner.events import Compared, Event, ignore
from sapphire_sim.runner.file_use import files_saved
from sapphire_sim.runner.files import LaneFiles
from sapphire_sim.runner.observer import Observer
from sapphire_sim.runner.runner import Runner, executable_for
from sapphire_sim.runner.services import Services

_CHUNK_COEFFICIENTS = 1 << 15  # One polynomial then takes 256 KiB over all lanes.
_MOST_LANES = 128
# A chunk may split until its groups average _FEWEST_LANES, or _FEW_SPLITS times if that is more.
_FEWEST_LANES, _FEW_SPLITS = 3, 20
# After this many fallbacks in a row, the rest of a span goes an iteration at a time.
_MOST_FALLBACKS = 2
_ONE_ROW = np.zeros(1, dtype=np.intp)


class _Group(NamedTuple):
    """Lanes that have taken the same branches."""

    rows: Lanes
    core: LaneCore
    files: LaneFiles
    services: Services
    execution: Execution


def run_span(job: Job, span: range, lanes: int | None = None) -> Record:
    """Runs a span, and gives its record. A fault ends the record early, and is kept in it."""
    return _SpanRunner(job).run(span, lanes or _lanes_for(job))


def run_in_lockstep(job: Job, span: range, runner: Runner, observer: Observer) -> None:
    """Runs a span's lanes under one observer. It raises where they diverge or need a run alone."""
    iterations, executable = np.array(span), executable_for(job.program)
    core = _lane_core(job, iterations, runner)
    entropy = entropy_for_lanes(job.options.seed, list(span))
    services = Services(LaneFiles(job.files(), iterations), entropy, ignore)
    observer.loaded(job.program)
    observer.started(core, span.start)
    execution = Execution(
        executable,
        core,
        services.handlers(printing=False, comparing=job.options.comparing),
        free_transfers=job.options.free_rw,
        on_statement=observer.on_statement,
        on_cycles=observer.on_cycles,
    )
    execution.advance(job.options.max_instructions)
    if not execution.finished:
        raise NotInBatchError("too many instructions")


def _lane_core(job: Job, iterations: Lanes, runner: Runner) -> LaneCore:
    def notice(notice: Notice) -> None:
        if not runner.has_warned(notice):
            raise NotInBatchError("a new warning")

    core = LaneCore(job.program.chip, job.program.cdt, _no_junk, notice, len(iterations))
    if job.presets:
        job.presets.place_in_lanes(core, iterations)
    return core


def _lanes_for(job: Job) -> int:
    if job.write and files_saved(job.program):
        return 1  # Files must appear in order, and the disk sets the pace anyway.
    statements = job.program.statements
    sizes = [ring.n for each in statements if (ring := each.instruction.ring)]
    return min(_MOST_LANES, _CHUNK_COEFFICIENTS // max(sizes, default=1))


class _SpanRunner:
    def __init__(self, job: Job) -> None:
        self._job, self._chip = job, job.program.chip
        self._files = job.files()
        self._runner = Runner(job.program, job.options, self._files, self._on_event, job.presets)
        self._record = Record(self._chip, range(0))

    def run(self, span: range, lanes: int) -> Record:
        records: list[Record] = []
        error = None
        try:
            records.extend(self._records(span, lanes))
        except SapphireError as caught:
            error = caught
        done = span[: sum(len(record.span) for record in records)]
        whole = Record.joined(self._chip, done, records, self._job.also_on)
        whole.warnings, whole.error = self._runner.warned, error
        return whole

    def _records(self, span: range, lanes: int) -> Iterator[Record]:
        start, last, fallbacks = span.start, self._job.iterations - 1, 0
        while start < span.stop:
            # The first iteration goes alone, to meet an endless loop cheaply. So does the last,
            # whose registers are reported, junk and all.
            stop = start + 1 if start in (0, last) else min(start + lanes, span.stop, last)
            chunk, start = range(start, stop), stop
            if len(chunk) > 1 and fallbacks < _MOST_FALLBACKS:
                try:
                    yield self._together(chunk)
                    fallbacks = 0
                    continue
                except (NotInBatchError, SapphireError, RuleError):
                    fallbacks += 1
            yield from map(self._alone, chunk)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Compared):
            self._record.compared(self._job, _ONE_ROW, event)

    def _alone(self, iteration: int) -> Record:
        span = range(iteration, iteration + 1)
        record = self._record = Record(self._chip, span, self._job.also_on)
        execution, _ = self._runner.execute(iteration)
        record.finished(_ONE_ROW, execution.instructions, execution.log)
        for what in self._job.keep:
            record.keep(what, _ONE_ROW, execution.core, self._files.saved)
        if iteration == self._job.iterations - 1:
            execution.core.reveal("tmp")
            record.last_registers = execution.core.registers
        return record

    def _together(self, chunk: range) -> Record:
        job, record = self._job, Record(self._chip, chunk, self._job.also_on)
        self._record = record
        rows = np.arange(len(chunk))
        core = _lane_core(job, chunk.start + rows, self._runner)
        # The oldest group goes first, so that a chunk that splinters does so before much is done.
        waiting = deque([self._group(rows, core, LaneFiles(self._files, chunk.start + rows))])
        splits_left = max(_FEW_SPLITS, len(chunk) // _FEWEST_LANES)
        while waiting:
            group = waiting.popleft()
            execution = group.execution
            try:
                execution.advance(job.options.max_instructions - execution.instructions)
            except DivergenceError as fork:
                if not (splits_left := splits_left - 1):
                    raise NotInBatchError("the groups are too small to gain anything") from None
                waiting += [
                    self._subgroup(group, np.flatnonzero(way)) for way in (fork.taken, ~fork.taken)
                ]
                continue
            if not execution.finished:
                raise NotInBatchError("too many instructions")
            record.finished(group.rows, execution.instructions, execution.log)
            for what in job.keep:
                record.keep(what, group.rows, group.core, group.files.saved)
        return record

    def _group(self, rows: Lanes, core: LaneCore, files: LaneFiles) -> _Group:
        job, record = self._job, self._record

        def on_event(event: Event) -> None:
            assert isinstance(event, Compared)
            record.compared(job, rows, event)

        entropy = entropy_for_lanes(job.options.seed, (record.span.start + rows).tolist())
        services = Services(files, entropy, on_event)
        handlers = services.handlers(printing=False, comparing=job.options.comparing)
        executable = executable_for(job.program)
        execution = Execution(executable, core, handlers, free_transfers=job.options.free_rw)
        return _Group(rows, core, files, services, execution)

    def _subgroup(self, whole: _Group, lanes: Lanes) -> _Group:
        part = self._group(
            whole.rows[lanes], whole.core.of_lanes(lanes), whole.files.of_lanes(lanes)
        )
        part.services.draws = whole.services.draws
        inherit_progress(whole.execution, part.execution, lanes)
        return part


def _no_junk(label: str, size: int) -> bytes:
    raise NotInBatchError("junk is read")
