"""A progress bar on standard error, where that is a terminal and the work is slow."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

_QUIET_SECONDS = 0.7  # The bar appears only after so long with nothing else on the terminal.
_FRAME_SECONDS = 0.1


class Progress:
    def __init__(self, total: int, noun: str) -> None:
        self.done = 0
        self.watched = sys.stderr.isatty()
        self._total, self._noun = total, noun
        self._next_drawing = time.monotonic() + _QUIET_SECONDS
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def advance(self, count: int = 1) -> None:
        self.done += count
        self.show()

    def clear(self) -> None:
        self._next_drawing = time.monotonic() + _QUIET_SECONDS
        if self._bar:
            self._bar.stop()
            self._bar = None

    def show(self, detail: str = "") -> None:
        if not self.watched or time.monotonic() < self._next_drawing:
            return
        self._next_drawing = time.monotonic() + _FRAME_SECONDS
        several = self._total > 1
        count = f"{self.done:,} of {self._total:,} {self._noun}" if several else ""
        description = ", ".join(filter(None, (count, detail)))
        if self._bar is None:
            self._bar = _new_bar()
            self._bar.add_task(description, total=self._total if several else None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self.done, description=description)
        self._bar.refresh()


def _new_bar() -> "rich.progress.Progress":
    from rich import console, progress

    return progress.Progress(
        progress.BarColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}"),
        console=console.Console(stderr=True),
        auto_refresh=False,  # Auto-refresh takes a thread, which Ctrl-C can catch half started.
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
