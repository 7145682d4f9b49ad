"""Sends a run's events to the right stream, and shows progress on a terminal."""

import sys
import time
from typing import TYPE_CHECKING, TextIO

from sapphire_sim.errors import Diagnostic
from sapphire_sim.report.text import event_text, run_summary
from sapphire_sim.runner.events import Compared, Event, Progressed
from sapphire_sim.runner.result import Result

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.7  # the bar appears only after this long with nothing else on the terminal
_FRAME_SECONDS = 0.1


class Console:
    def __init__(self, *, iterations: int, verbose: bool, as_json: bool) -> None:
        self._iterations, self._verbose, self._as_json = iterations, verbose, as_json
        self._done = 0
        self._watched = sys.stderr.isatty()
        self._next_drawing = time.monotonic() + _QUIET_SECONDS
        self._bar: Progress | None = None

    def _write(self, text: str, stream: TextIO) -> None:
        if self._watched and stream.isatty():
            self.clear()
        stream.write(text + "\n")

    def hear(self, event: Event) -> None:
        if isinstance(event, Progressed):
            self._show_progress(event.instructions)
        elif isinstance(event, Diagnostic):
            self._write(str(event), sys.stderr)
        elif self._verbose or not (self._as_json and isinstance(event, Compared)):
            stream = sys.stderr if self._as_json else sys.stdout
            self._write(event_text(event, verbose=self._verbose), stream)

    def iteration_done(self, result: Result) -> None:
        if not self._as_json:
            self._write(
                run_summary(result, self._done if self._iterations > 1 else None), sys.stdout
            )
        self._done += 1
        self._show_progress(0)

    def clear(self) -> None:
        self._next_drawing = time.monotonic() + _QUIET_SECONDS
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _show_progress(self, instructions: int) -> None:
        if not self._watched or time.monotonic() < self._next_drawing:
            return
        self._next_drawing = time.monotonic() + _FRAME_SECONDS
        several = self._iterations > 1
        count = f"{self._done:,} of {self._iterations:,} iterations" if several else ""
        running = f"{instructions:,} instructions" if instructions else ""
        description = ", ".join(filter(None, (count, running)))
        if self._bar is None:
            self._bar = _new_bar()
            self._bar.add_task(description, total=self._iterations if several else None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self._done, description=description)
        self._bar.refresh()


def _new_bar() -> "Progress":
    from rich import console, progress

    return progress.Progress(
        progress.BarColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}"),
        console=console.Console(stderr=True),
        auto_refresh=False,  # that takes a thread, which Ctrl-C can catch half started
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
