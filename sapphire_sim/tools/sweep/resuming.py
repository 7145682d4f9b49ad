"""Runs what a sweep still lacks, and keeps its files up to date meanwhile."""

import os
import time
from collections.abc import Callable

from sapphire_sim.errors import InputError
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.sweep import stored
from sapphire_sim.tools.sweep.chips import difference, variant_for
from sapphire_sim.tools.sweep.grid import Case, Key
from sapphire_sim.tools.sweep.runs import Run, Study, Sweeper
from sapphire_sim.tools.sweep.schedule import filled
from sapphire_sim.tools.sweep.stored import Sweep

_SAVING_SHARE = 0.1  # Saving takes at most this share of the time.
_QUICK_SAVE_SECONDS = 0.05  # A save that takes less is made after every run.


def earlier_sweep(stem: str) -> Sweep | None:
    """Loads any sweep at these names. Any other file is refused, so that it is not lost."""
    if not os.path.lexists(f"{stem}.json"):
        if os.path.lexists(f"{stem}.csv"):
            raise InputError(f"{stem}.csv exists, with no {stem}.json to resume from")
        return None
    return stored.load(f"{stem}.json")


def holds_other_files(stem: str) -> bool:
    """Says whether the files at these names are anything but a sweep's."""
    try:
        earlier_sweep(stem)
    except InputError:
        return True
    return False


def reusable_runs(stem: str, earlier: Sweep, sweep: Sweep, sweeper: Sweeper) -> dict[Key, Run]:
    """Gives the earlier runs that still hold. A run that ended in an error is tried again."""
    for name in Study._fields:
        was, now = getattr(earlier.study, name), getattr(sweep.study, name)
        if was != now and not (name == "target" and os.path.normpath(was) == os.path.normpath(now)):
            raise InputError(f"{stem}.json is another sweep: its {name} is {was}, not {now}")
    if differs := difference(earlier.grid.chips, sweep.grid.chips):
        raise InputError(f"{stem}.json is of another chip: {differs}")
    runs = {key: run for key, run in earlier.runs.items() if not run.error}
    # Runs outside the grid stay in the file too, so they must be of the same source.
    for key, run in runs.items():
        if change := sweeper.change_since(run, Case(run.defines, variant_for(key[1]))):
            raise InputError(f"{change} since {stem}.json was written")
    return runs


def missing(sweep: Sweep) -> list[Case]:
    return [case for case in sweep.grid.possible_cases() if case.key not in sweep.runs]


def complete(
    sweep: Sweep,
    sweeper: Sweeper,
    stem: str | None,
    workers: Workers,
    on_done: Callable[[int], None],
) -> None:
    """Runs what is missing. It saves only once a run has worked, so a typo replaces no results."""
    kept = {id(run): run for run in sweep.runs_in_grid()}
    rated = {number: sweeper.with_rate(run) for number, run in kept.items()}
    sweep.runs.update({key: rated.get(id(run), run) for key, run in sweep.runs.items()})
    next_save = 0.0

    def save() -> None:
        if stem and any(not run.error for run in sweep.runs_in_grid()):
            stored.save(stem, sweep)

    try:
        for case, run in filled(sweeper, missing(sweep), dict(sweep.runs), workers, on_done):
            sweep.runs[case.key] = run
            if (start := time.monotonic()) >= next_save:
                save()
                spent = time.monotonic() - start
                next_save = start + spent / _SAVING_SHARE if spent > _QUICK_SAVE_SECONDS else 0
    finally:
        save()
