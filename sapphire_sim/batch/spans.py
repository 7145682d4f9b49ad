"""Runs a span of iterations, as many at once as fit the CPU's cache.

A batch does the common case only. If a lane meets a fault, a new warning or junk, its chunk is run
again an iteration at a time, so that those have one implementation and one order.
"""

from collections.abc import Callable, Iterator

import numpy as np

from sapphire_sim.batch.groups import Chunk
from sapphire_sim.batch.job import Job
from sapphire_sim.batch.record import Record
from sapphire_sim.core.group_core import GroupCore
from sapphire_sim.core.interpreter import Execution
from sapphire_sim.core.lanes import LaneCore, NotInBatchError
from sapphire_sim.core.state import Notice
from sapphire_sim.errors import SapphireError
from sapphire_sim.isa.architecture import BLOCK
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.runner.entropy import entropy_for_lanes
from sapphire_sim.runner.events import Compared, Event, ignore
from sapphire_sim.runner.file_use import files_saved
from sapphire_sim.runner.files import LaneFiles
from sapphire_sim.runner.observer import Observer
from sapphire_sim.runner.runner import Runner, executable_for
from sapphire_sim.runner.services import Services
from sapphire_sim.support import fast

_CHUNK_COEFFICIENTS = 1 << 17  # One polynomial then takes 512 KiB over all lanes.
_MOST_LANES = 256
# After this many fallbacks in a row, the rest of a span goes an iteration at a time.
_MOST_FALLBACKS = 2
_ONE_ROW = np.zeros(1, dtype=np.intp)


def run_span(job: Job, span: range, lanes: int | None = None) -> Record:
    """Runs a span, and gives its record. A fault ends the record early, and is kept in it."""
    return _SpanRunner(job).run(span, lanes or _lanes_for(job))


def run_in_lockstep(job: Job, span: range, runner: Runner, observer: Observer) -> None:
    """Runs a span's lanes under one observer. It raises where they diverge or need a run alone."""
    iterations, executable = np.array(span), executable_for(job.program)
    core = LaneCore(job.program.chip, job.program.cdt, _known_only(runner), len(span))
    if job.presets:
        job.presets.place_in_lanes(core, iterations)
    entropy = entropy_for_lanes(job.options.seed, list(span))
    services = Services(LaneFiles(job.files(), iterations, job.wanted_files()), entropy, ignore)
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


def _known_only(runner: Runner) -> Callable[[Notice], None]:
    def notify(notice: Notice) -> None:
        if not runner.has_warned(notice):
            raise NotInBatchError("a new warning")

    return notify


def _largest_n(job: Job) -> int:
    rings = [each.instruction.ring for each in job.program.statements]
    rings += job.presets.declared_rings.values() if job.presets else ()
    return max((ring.n for ring in rings if ring), default=BLOCK)


def _lanes_for(job: Job) -> int:
    if job.write and files_saved(job.program):
        return 1  # Files must appear in order, and the disk sets the pace anyway.
    return min(_MOST_LANES, _CHUNK_COEFFICIENTS // _largest_n(job))


class _SpanRunner:
    def __init__(self, job: Job) -> None:
        self._job, self._chip = job, job.program.chip
        self._files, self._largest_n = job.files(), _largest_n(job)
        self._wanted = job.wanted_files()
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
                    with fast.repeated((last - stop) / self._job.workers / len(chunk)):
                        record = self._together(chunk)
                    yield record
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
        iterations = np.arange(chunk.start, chunk.stop)
        notify = _known_only(self._runner)
        core = GroupCore(self._chip, job.program.cdt, notify, len(chunk), self._largest_n)
        if job.presets:
            job.presets.place_in_lanes(core, iterations)
        Chunk(job, record).run(core, LaneFiles(self._files, iterations, self._wanted))
        return record
