"""A job's iterations, shared among workers and gathered in order."""

from collections.abc import Callable, Iterable, Iterator

from sapphire_sim.batch.job import Job
from sapphire_sim.batch.record import Record
from sapphire_sim.batch.spans import run_span
from sapphire_sim.errors import Diagnostic, InputError, Location
from sapphire_sim.runner.disks import Disk
from sapphire_sim.runner.file_use import files_read, files_saved
from sapphire_sim.support.workers import Workers

_SPAN_ITERATIONS = 4096  # The largest span is about a second's work.


def tasks_of(job: Job, workers: Workers) -> Iterator[tuple[Job, range]]:
    if workers.remote and job.write and files_saved(job.program):
        raise InputError("a cluster cannot save to this machine's disk: add --no-files")
    disk = (job.disk or Disk()).holding(files_read(job.program))
    job = job._replace(disk=disk, workers=workers.count)
    for span in workers.spans(job.iterations, _SPAN_ITERATIONS):
        yield job.for_span(span, remote=workers.remote), span


def records_of(job: Job, workers: Workers, warn: Callable[[Diagnostic], None]) -> Iterator[Record]:
    return gathered(workers.map(run_span, tasks_of(job, workers)), warn)


def gathered(records: Iterable[Record], warn: Callable[[Diagnostic], None]) -> Iterator[Record]:
    """Yields records, and gives each warning once. A fault is raised after all that precedes it."""
    warned: set[tuple[str, Location]] = set()
    for record in records:
        for key, warning in record.warnings.items():
            if key not in warned:
                warned.add(key)
                warn(warning)
        if record.span:
            yield record
        if record.error:
            raise record.error
