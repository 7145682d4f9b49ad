"""A sweep from its request to its results, for the command line and for Python alike."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sapphire_sim.chip.variants import warnings_of
from sapphire_sim.errors import Diagnostic, InputError
from sapphire_sim.report.progress import Progress
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.support import disk
from sapphire_sim.support.pools import open_workers
from sapphire_sim.targets.base import Target
from sapphire_sim.tools.sweep import resuming, stored
from sapphire_sim.tools.sweep.axes import define_axes, frequencies, microseconds, voltages
from sapphire_sim.tools.sweep.chips import Chips
from sapphire_sim.tools.sweep.grid import Grid, defines_key
from sapphire_sim.tools.sweep.points import Point, eligible, working_defines
from sapphire_sim.tools.sweep.runs import Sweeper, study_of
from sapphire_sim.tools.sweep.stored import Sweep

Outputs = Mapping[str, str | None]  # These are the files to write, by the option that names each.

_MOST_CHIP_WARNINGS = 5


class Request(NamedTuple):
    """What a user asks for, with the axes and the deadline as the command line spells them."""

    vdds: Sequence[str]
    fmhzs: Sequence[str]
    defines: Sequence[str]
    chips: Chips
    deadline: str | None
    stem: str | None  # The results go to this name with .json and .csv.
    overwrite: bool
    computed: bool
    iterations: int
    has_seed: bool
    jobs: int
    scheduler: str | None


class Caller(NamedTuple):
    """All that differs between the command line and Python."""

    warn: Callable[[object], None]
    note: Callable[[str], None]
    claim: Callable[[Outputs, Iterable[str]], None]  # It refuses an output that is an input.
    cure: str  # This says how to get past files that are in the way.
    shows_progress: bool
    outputs: Outputs  # The caller writes these itself, afterwards.


def is_stored(name: str) -> bool:
    """Says whether a target names earlier results. Those are only priced again, and run nothing."""
    if name.lower().endswith(".csv"):
        raise InputError("to price a sweep again, give its .json file, and not its .csv")
    return name.lower().endswith(".json")


def stem_of(output: str | None, spelling: str) -> str | None:
    if output is None:
        return None
    stem = re.sub(r"\.(csv|json)$", "", output, flags=re.I)
    if not os.path.basename(stem) or os.path.basename(stem) in (".", ".."):
        raise InputError(
            f"{spelling} takes a name for the two files, such as results; not '{output}'"
        )
    return stem


def swept(target: Target | str, request: Request, caller: Caller) -> Sweep:
    """Sweeps a target, or prices again the stored sweep at a path."""
    defines = () if isinstance(target, str) else map(target.normal_define, request.defines)
    chips = (
        request.chips if isinstance(target, str) else replace(request.chips, target=target.label)
    )
    vdds = voltages(request.vdds) if request.vdds else chips.default_vdds
    axes = Grid(vdds, frequencies(request.fmhzs), define_axes(defines), chips)
    deadline_us = None if request.deadline is None else microseconds(request.deadline)
    stem = request.stem
    outputs = {**caller.outputs, "-o": stem and f"{stem}.json", "its CSV": stem and f"{stem}.csv"}
    named = [target] if isinstance(target, str) else [target.name, getattr(target, "cdt", None)]
    caller.claim(outputs, [*(name for name in named if isinstance(name, str)), *axes.chips.files])
    if not isinstance(target, str):
        axes.check_size()
        if axes.chips.values and getattr(target, "memory_kb", None):
            raise InputError(
                "with a chip, give the host's memories as host_code_kb and host_data_kb"
            )
        _check_chips(axes, caller)
        # The files of the first case that can run are protected, or those of every one.
        every = stem and request.overwrite and resuming.holds_other_files(stem)
        if any(path and os.path.exists(path) for path in outputs.values()):
            each = Sweeper(target, 1).input_files(axes.cases())
            for files in itertools.islice(each, None if every else 1):
                caller.claim(outputs, files)
    with disk.locked(f"{stem}.json", caller.note) if stem else contextlib.nullcontext():
        if isinstance(target, str):
            result = _priced_again(target, axes, deadline_us, request, caller)
        else:
            result = _run(target, axes, deadline_us, request, caller)
    runs = result.runs_in_grid()
    if runs and all(run.error for run in runs):
        raise InputError(f"no point can be run: {runs[0].error}")
    for warning in dict.fromkeys(warning for run in runs for warning in run.warnings):
        caller.warn(warning)
    return result


def _check_chips(grid: Grid, caller: Caller) -> None:
    if not (chips := grid.chips).possible:
        raise InputError(f"no chip of the grid is possible: {chips.variants[0].reason}")
    if chips.are_rivals and not {*grid.vdds} & {*chips.default_vdds}:
        chips.possible[0].supply.checked(grid.vdds[0])  # This says which supplies it has.
    messages = dict.fromkeys(message for chip in chips.possible for message in warnings_of(chip))
    for message in itertools.islice(messages, _MOST_CHIP_WARNINGS):
        caller.warn(Diagnostic("warning", message))


def exit_status(sweep: Sweep, points: list[Point]) -> int:
    runs = sweep.runs_in_grid()
    working = working_defines(sweep.runs)
    if any(run.error and defines_key(run.defines) not in working for run in runs):
        return 2
    return 1 if any(run.mismatches for run in runs) or not eligible(points) else 0


@contextlib.contextmanager
def _with_cure(caller: Caller) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error.message}. {caller.cure}") from None


def _priced_again(
    path: str, axes: Grid, deadline_us: float | None, request: Request, caller: Caller
) -> Sweep:
    earlier = stored.load(path)
    if request.computed and not earlier.computed:
        raise InputError(
            f"{path} holds no computed rates, and stored results run nothing. To add the rates, "
            "ask for them as you repeat the sweep that wrote it: its runs are then kept"
        )
    changes = {name: getattr(axes, name) for name in ("vdds", "fmhzs") if getattr(request, name)}
    result = earlier._replace(
        grid=earlier.grid._replace(**changes), deadline_us=deadline_us or earlier.deadline_us
    )
    result.grid.check_size()
    if stem := request.stem:
        if not request.overwrite and any(map(os.path.lexists, (f"{stem}.csv", f"{stem}.json"))):
            raise InputError(f"{stem}.csv or .json exists. {caller.cure}")
        stored.save(stem, result)
    return result


def _run(
    target: Target, axes: Grid, deadline_us: float | None, request: Request, caller: Caller
) -> Sweep:
    stem, iterations, computed = request.stem, request.iterations, request.computed
    with _with_cure(caller):
        earlier = resuming.earlier_sweep(stem) if stem and not request.overwrite else None
    if earlier:
        deadline_us, computed = deadline_us or earlier.deadline_us, computed or earlier.computed
        if not request.has_seed:
            target = replace(target, seed=choose_seed(earlier.study.seed))
    result = Sweep(study_of(target, iterations), axes, deadline_us, {}, computed)
    sweeper = Sweeper(target, iterations, computed)
    if stem and earlier:
        with _with_cure(caller):
            result.runs.update(resuming.reusable_runs(stem, earlier, result, sweeper))
        done, left = len(result.runs_in_grid()), len(resuming.missing(result))
        caller.note(f"Resuming {stem}.json: {done:,} of {done + left:,} runs are done")
    progress = Progress(iterations * len(resuming.missing(result)), "iterations")
    progress.watched &= caller.shows_progress
    with open_workers(request.jobs, request.scheduler) as workers, progress:
        resuming.complete(result, sweeper, stem, workers, progress.advance)
    for name in target.snapshot.changed():
        message = f"{name} was edited meanwhile: all the results are of its earlier version"
        caller.warn(Diagnostic("warning", message))
    return result
