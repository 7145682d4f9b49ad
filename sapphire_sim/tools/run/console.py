"""Sends a run's events to the right stream."""

import sys
from typing import TextIO

from sapphire_sim.batch.record import Record
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.errors import Diagnostic
from sapphire_sim.report.progress import Progress
from sapphire_sim.runner.events import Compared, Event, Progressed
from sapphire_sim.runner.result import Result
from sapphire_sim.tools.run.report import event_text, record_text, run_summary


class Console:
    def __init__(self, *, iterations: int, verbose: bool, as_json: bool, quiet: bool) -> None:
        self._iterations, self._verbose, self._as_json = iterations, verbose, as_json
        self.reports_each = not (as_json or (quiet and iterations > 1))
        self._progress = Progress(iterations, "iterations")

    def _write(self, text: str, stream: TextIO) -> None:
        if self._progress.watched and stream.isatty():
            self.clear()
        stream.write(text + "\n")

    def on_event(self, event: Event) -> None:
        if isinstance(event, Progressed):
            self._progress.show(f"{event.instructions:,} instructions")
        elif isinstance(event, Diagnostic):
            self._write(str(event), sys.stderr)
        elif self._verbose or self.reports_each or not isinstance(event, Compared):
            stream = sys.stderr if self._as_json else sys.stdout
            self._write(event_text(event, verbose=self._verbose), stream)

    def iteration_done(self, result: Result) -> None:
        if self.reports_each:
            number = self._progress.done if self._iterations > 1 else None
            self._write(run_summary(result, result.point, number), sys.stdout)
        self._progress.advance()

    def record_done(self, record: Record, point: OperatingPoint) -> None:
        if self.reports_each:
            self._write(record_text(record, point, numbered=self._iterations > 1), sys.stdout)
        self._progress.advance(len(record.span))

    def clear(self) -> None:
        self._progress.clear()
