"""`sapphire_sim.check`, and what it shares with the command."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from sapphire_sim.asm.loader import CdtOption, DefinesOption
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.fit import too_long
from sapphire_sim.chip.reading import ChipOption
from sapphire_sim.errors import InputError
from sapphire_sim.report.chip import chip_cells, chip_notes
from sapphire_sim.report.result import Report, report_of
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import whole_number
from sapphire_sim.targets.base import Target, warn_in_python
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.targets.resolve import TargetOption, from_python
from sapphire_sim.tools.check import checker, report
from sapphire_sim.tools.check.bounds import Bounds
from sapphire_sim.tools.check.scheme_report import SchemeReport

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEED = 0  # A check must pass or fail alike each time, so it takes no fresh seed.


def check(
    target: TargetOption,
    *,
    defines: DefinesOption = None,
    cdt: CdtOption = None,
    free_rw: bool = False,
    step: str | None = None,
    sampling: str | None = None,
    method: str | None = None,
    seed: int | None = None,
    iterations: int | None = None,
    chip: ChipOption = None,
) -> Report:
    """Finds the faults of a program, or of every routine that a scheme loads.

    If an error stops a scheme after it has loaded a routine, the report has that as its `error`.
    """
    settings: dict[str, object] = {"defines": defines, "cdt": cdt, "free_rw": free_rw or None}
    settings |= {"step": step, "sampling": sampling, "method": method, "chip": chip}
    (found,) = from_python([target], settings | {"seed": SEED if seed is None else seed})
    if iterations is not None:
        iterations = whole_number("iterations", iterations, 1, limits.ITERATIONS)
    checked = check_target(found, seed, iterations, warn_in_python)
    text, notes = report.check_text(checked), []
    if isinstance(checked, SchemeReport):
        text += f"\n{checked.error}" * bool(checked.error)
        notes = [*report.notes(checked), *[str(checked.error)] * bool(checked.error)]
        bounds, inputs = (
            {each.routine.name: each.bounds for each in checked.routines},
            checked.files,
        )
    else:
        bounds, inputs = {found.subject: checked.bounds}, list(found.input_files())
    caption, rows = f"{found.subject}: {report.summary(checked)}", report.finding_rows(checked)
    marks = [(row["kind"], row["severity"]) for row in rows]
    return report_of(
        json_text=report.check_json(checked), text=text,
        rows=[chip_cells(found.chip) | row for row in rows],
        caption=caption, notes=[*notes, *chip_notes(found.chip)],
        draw=functools.partial(_draw, found.subject, found.chip, marks, bounds), inputs=inputs,
        ok=checked.passed,
    )  # fmt: skip


def check_target(
    target: Target, seed: int | None, iterations: int | None, warn: Callable[[str], object]
) -> checker.Report | SchemeReport:
    """Checks a target of any kind. `seed` and `iterations` are None unless the user gave them."""
    if not isinstance(target, ProgramTarget):
        return _check_other(target, iterations or 1, warn)
    if seed is not None or iterations is not None:
        raise InputError("a program is checked without a run, so it takes no seed or iterations")
    excess = too_long(target.program.words, target.chip)
    for warning in target.program.warnings:
        if not (excess and excess in warning.message):  # A finding reports the excess.
            warn(str(warning))
    return checker.check(target)


def _check_other(target: Target, iterations: int, warn: Callable[[str], object]) -> SchemeReport:
    # These are imported late, since they load every scheme.
    from sapphire_sim.targets.scheme import SchemeTarget
    from sapphire_sim.tools.check.schemes import check_scheme

    if not isinstance(target, SchemeTarget):
        raise InputError(
            f"{target.name} is firmware for the RISC-V host, and `check` is for the core's "
            f"programs: see `sapphire-sim firmware {target.name} --constant-time`"
        )
    checked = check_scheme(target, iterations)
    for text in checked.warnings:
        warn(text)
    return checked


def _draw(
    subject: str, chip: Chip, findings: list[tuple[str, str]], bounds: dict[str, Bounds]
) -> "Figure":
    from sapphire_sim.tools.check.plot import check_figure

    return check_figure(subject, chip, findings, bounds)
