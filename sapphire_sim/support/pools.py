"""Opens the workers that a caller asks for. Each kind is imported only if it is wanted."""

import contextlib
import numbers
import os
from collections.abc import Iterator

from sapphire_sim.errors import InputError, shown
from sapphire_sim.support import limits
from sapphire_sim.support.workers import Workers


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def open_workers(jobs: object = 1, scheduler: object = None) -> Iterator[Workers]:
    """Opens workers, and closes them afterwards. `jobs` of 0 means one for each CPU core."""
    if not isinstance(jobs, numbers.Integral) or not 0 <= int(jobs) <= limits.JOBS:
        raise InputError(f"jobs must be 1 to {limits.JOBS}, or 0 for every core; not {shown(jobs)}")
    count, workers = int(jobs) or _cores(), Workers()
    if scheduler is not None:
        if int(jobs) != 1:
            raise InputError("give jobs or a scheduler, not both: a cluster has its own workers")
        from sapphire_sim.support.cluster import Cluster

        workers = Cluster(scheduler)
    elif count > 1:
        from sapphire_sim.support.processes import Processes

        workers = Processes(count)
    try:
        yield workers
    finally:
        workers.close()
