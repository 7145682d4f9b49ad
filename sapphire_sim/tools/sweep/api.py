"""`sapphire_sim.sweep`."""

import functools
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from sapphire_sim.asm.program import Program, object_code
from sapphire_sim.chip.reading import ChipOption
from sapphire_sim.errors import InputError, shown
from sapphire_sim.report.result import Report, report_of
from sapphire_sim.support import disk, limits
from sapphire_sim.support.arguments import texts, whole_number
from sapphire_sim.targets.base import Target, define_text, warn_in_python
from sapphire_sim.targets.resolve import TargetOption, from_python
from sapphire_sim.tools.sweep import report, stored
from sapphire_sim.tools.sweep.axes import spelt, typed_text
from sapphire_sim.tools.sweep.chips import chips_from
from sapphire_sim.tools.sweep.runs import Sweeper
from sapphire_sim.tools.sweep.stored import Sweep
from sapphire_sim.tools.sweep.sweeping import (
    Caller,
    Outputs,
    Request,
    exit_status,
    is_stored,
    stem_of,
    swept,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Axis = float | str | Iterable[float | str | None] | None

_CURE = "Give `output` another name, or pass overwrite=True"


def sweep(
    target: TargetOption,
    *,
    vdd: Axis = None,
    fmhz: Axis = None,
    defines: Mapping[str, Axis] | Iterable[str] | None = None,
    chip: ChipOption = None,
    deadline: float | str | None = None,
    computed: bool = False,
    iterations: int = 1,
    output: disk.FilePath | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    **settings: Any,
) -> Report:
    """Prices a program, a scheme or firmware over a grid, or prices a stored sweep's JSON again.

    `vdd`, `fmhz` and each value in `defines` is one value, a list, a range, or text such as
    "0.7:1.1:0.1". So is each value of `chip`, as in {"butterflies": [1, 2]}. A `deadline` is in
    microseconds, or is text such as "2ms". `computed` adds a KEM's sizes and its computed failure
    rate. Only `output` writes files, which it also resumes from. The further keywords are the
    command's other options, such as `seed` and `step`.
    """
    if not isinstance(output, (str, os.PathLike, type(None))):
        raise InputError(f"`output` is a path, not {shown(output)}")
    if chip is None and isinstance(target, Program):
        chip = object_code(target).chip
    request = Request(
        vdds=() if vdd is None else spelt("vdd", vdd),
        fmhzs=() if fmhz is None else spelt("fmhz", fmhz),
        defines=_defines(defines),
        chips=chips_from(chip),
        deadline=None if deadline is None else typed_text("deadline", deadline),
        stem=stem_of(None if output is None else os.fspath(output), "`output`"),
        overwrite=bool(overwrite),
        computed=bool(computed),
        iterations=whole_number("iterations", iterations, 1, limits.ITERATIONS),
        has_seed=settings.get("seed") is not None,
        jobs=jobs,
        scheduler=scheduler,
    )
    resolved = _resolved(target, request, settings, chip)
    caller = Caller(
        warn_in_python, lambda note: None, _claim, _CURE, shows_progress=False, outputs={}
    )
    result = swept(resolved, request, caller)
    points = result.points()
    return report_of(
        json_text=stored.to_json(result, points),
        text=report.sweep_text(result, points),
        rows=report.sweep_rows(result, points),
        caption=report.subject(result),
        draw=functools.partial(_figure, result),
        notes=report.sweep_notes(result, points),
        inputs=_inputs(resolved, result),
        ok=not exit_status(result, points),
    )


def _resolved(
    target: TargetOption, request: Request, settings: Mapping[str, Any], chip: ChipOption
) -> Target | str:
    path = os.fspath(target) if isinstance(target, (str, os.PathLike)) else ""
    if "\n" in path or not is_stored(path):
        return from_python([target], settings)[0]
    running = {"defines": request.defines or None, "scheduler": request.scheduler, **settings}
    running["chip"] = chip
    running |= {name: 1 for name in ("iterations", "jobs") if getattr(request, name) != 1}
    for name in (name for name, value in running.items() if value is not None):
        raise InputError(f"stored results are only priced again, so `{name}` cannot apply")
    return path


def _defines(defines: object) -> list[str]:
    if not isinstance(defines, Mapping):
        return [] if defines is None or defines in ((), []) else texts("`defines`", defines)
    for name in defines:
        if not isinstance(name, str) or "=" in name:
            raise InputError(f"a key of `defines` is a name, not {shown(name)}")
    return [
        define_text(name, value)
        for name, values in defines.items()
        for value in ([None] if values is None else spelt(name, values))
    ]


def _claim(outputs: Outputs, inputs: Iterable[str]) -> None:
    for path, name in itertools.product(filter(None, outputs.values()), inputs):
        disk.refuse_overwriting(path, [name])


def _inputs(target: Target | str, result: Sweep) -> list[str]:
    """The snapshot holds all that was read, but for what a compiler has read by itself."""
    if isinstance(target, str):
        return [target]
    first = next(Sweeper(target, 1).input_files(result.grid.cases()), ())
    return [*target.snapshot.contents, *first, *result.grid.chips.files]


def _figure(result: Sweep) -> "Figure":
    from sapphire_sim.tools.sweep.plot import sweep_figure

    return sweep_figure(result, result.points())
