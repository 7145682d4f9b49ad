"""Runs the lanes of a chunk in groups, which split at a branch and join where they meet again.

The group that is furthest back in the program always runs next, and stops when it catches up with
another. So lanes that leave a loop wait for the rest, and lanes that skip some code wait after it.
"""

import bisect
from collections.abc import Sequence

import numpy as np

from sapphire_sim.batch.job import Job
from sapphire_sim.batch.lane_logs import LaneLogs
from sapphire_sim.batch.record import Record
from sapphire_sim.core.group_core import GroupCore
from sapphire_sim.core.interpreter import NO_POSITION, Execution
from sapphire_sim.core.lanes import NotInBatchError, joined, of_lanes
from sapphire_sim.core.state import DivergenceError
from sapphire_sim.runner.entropy import entropy_for_lanes
from sapphire_sim.runner.events import Compared, Event
from sapphire_sim.runner.files import LaneFiles
from sapphire_sim.runner.runner import executable_for
from sapphire_sim.runner.services import Draws, Services

# These costs are in register instructions of a run alone: a group's turn with its split or join,
# one instruction of a group, and what a chunk may lose before its lanes are better run alone.
_TURN_COST, _INSTRUCTION_COST, _MOST_LOSS = 50, 3, 10_000


class _Group:
    def __init__(
        self, job: Job, record: Record, core: GroupCore, files: LaneFiles, draws: Draws, before: int
    ) -> None:
        def on_event(event: Event) -> None:
            assert isinstance(event, Compared)
            record.compared(job, core.rows, event)

        self.core, self.files = core, files
        self._before = before  # No lane ran more instructions than this before the group formed.
        options = job.options
        entropy = entropy_for_lanes(options.seed, (record.span.start + core.rows).tolist())
        self.services = Services(files, entropy, on_event)
        self.services.draws = draws
        handlers = self.services.handlers(printing=False, comparing=options.comparing)
        executable = executable_for(job.program)
        self.execution = Execution(executable, core, handlers, free_transfers=options.free_rw)

    @property
    def most_instructions(self) -> int:
        return self._before + self.execution.instructions

    def can_join(self, other: "_Group") -> bool:
        return self.core.can_join(other.core) and self.files.can_join(other.files)


class Chunk:
    """Runs the iterations of a record's span, and fills the record."""

    def __init__(self, job: Job, record: Record) -> None:
        self._job, self._record = job, record
        self._logs = LaneLogs(len(record.span))
        self._targets = [*sorted(job.program.label_names), NO_POSITION]
        self._turns = self._gain = 0

    def run(self, core: GroupCore, files: LaneFiles) -> None:
        waiting = [_Group(self._job, self._record, core, files, 0, 0)]
        while waiting:
            first = min(waiting, key=lambda group: group.core.position)
            peers = [group for group in waiting if group is first or first.can_join(group)]
            waiting = [group for group in waiting if group not in peers]
            until = min((group.core.position for group in waiting), default=NO_POSITION)
            if until == first.core.position:
                # The groups that cannot join here try again at the next label.
                until = self._targets[bisect.bisect_right(self._targets, until)]
            waiting += self._turn(self._joined(peers) if peers[1:] else first, until)

    def _turn(self, group: _Group, until: int) -> list[_Group]:
        """Runs a group up to a position, and gives the groups that it leaves waiting."""
        self._turns += 1
        if self._turns * _TURN_COST - self._gain > _MOST_LOSS:
            raise NotInBatchError("the groups are too small to gain anything")
        execution, limit = group.execution, self._job.options.max_instructions
        try:
            execution.advance(limit - group.most_instructions, until)
        except DivergenceError as fork:
            return self._split(group, fork)
        if execution.finished:
            self._finish(group)
            return []
        if group.most_instructions == limit:
            raise NotInBatchError("too many instructions")
        return [group]

    def _book(self, group: _Group) -> None:
        """Takes over the instructions and cycles of a group that runs no further."""
        execution = group.execution
        self._logs.add(group.core.rows, execution.instructions, execution.log)
        self._gain += execution.instructions * (group.core.lanes - _INSTRUCTION_COST)

    def _split(self, whole: _Group, fork: DivergenceError) -> list[_Group]:
        self._book(whole)
        parts = []
        for lanes in fork.parts():
            core, files = whole.core.of_lanes(lanes), whole.files.of_lanes(lanes)
            draws = of_lanes(whole.services.draws, lanes)
            part = _Group(self._job, self._record, core, files, draws, whole.most_instructions)
            # Each part runs the statement that split them now, or they would only join again.
            part.execution.advance(1, core.position + 1)
            parts.append(part)
        return parts

    def _joined(self, groups: Sequence[_Group]) -> _Group:
        for group in groups:
            self._book(group)
        cores = [group.core for group in groups]
        sizes = [core.lanes for core in cores]
        order = np.concatenate([core.rows for core in cores]).argsort()
        return _Group(
            self._job,
            self._record,
            GroupCore.joined(cores, sizes, order),
            LaneFiles.joined([group.files for group in groups], sizes, order),
            joined([group.services.draws for group in groups], sizes, order),
            max(group.most_instructions for group in groups),
        )

    def _finish(self, group: _Group) -> None:
        rows, execution = group.core.rows, group.execution
        if self._turns == 1:
            self._record.finished(rows, execution.instructions, execution.log)
        else:
            self._book(group)
            self._record.finished(rows, *self._logs.of_rows(rows))
        saved = group.files.saved if self._job.keep else {}
        for what in self._job.keep:
            self._record.keep(what, rows, group.core, saved)
