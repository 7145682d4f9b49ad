"""Workers that are processes on this machine."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from sapphire_sim.errors import RunError
from sapphire_sim.runner.workers import QueueingWorkers

_LOST = (
    "a worker process ended unexpectedly. If memory ran out, use fewer jobs; "
    'a script may need its work under `if __name__ == "__main__":`'
)


def _start_worker() -> None:
    """Ctrl-C is for the parent to handle, and a worker must not outlive a parent that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A new worker inherits this, so Ctrl-C cannot catch it before it is ready."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Processes(QueueingWorkers):
    def __init__(self, count: int) -> None:
        self.count = count
        # Forking is instant and asks nothing of the caller's script, but is safe only so.
        forks = sys.platform == "linux" and threading.active_count() == 1
        self._others = set(multiprocessing.active_children())
        context = multiprocessing.get_context("fork" if forks else "spawn")
        self._pool = ProcessPoolExecutor(count, context, _start_worker)
        self._waiting: set[Future[Any]] = set()

    def _submit(self, function: Callable[..., Any], task: tuple[Any, ...]) -> Future[Any]:
        try:
            with _interrupts_held():
                future = self._pool.submit(function, *task)
        except BrokenProcessPool:
            raise RunError(_LOST) from None
        self._waiting.add(future)
        return future

    def _result(self, future: Future[Any]) -> Any:
        try:
            result = future.result()
        except BrokenProcessPool:
            raise RunError(_LOST) from None
        self._waiting.discard(future)
        return result

    def close(self) -> None:
        if self._waiting:  # after a fault or Ctrl-C, nobody wants what they are working on
            for worker in set(multiprocessing.active_children()) - self._others:
                worker.terminate()
        self._pool.shutdown()
