"""`sapphire-sim check`."""

import click

from sapphire_sim import options
from sapphire_sim.chip.fit import too_long
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.tools.check import checker
from sapphire_sim.tools.check.report import check_json, check_text


@click.command(short_help="Find a program's faults without running it.")
@click.argument("prog")
@options.define_option
@options.cdt_option
@options.free_rw_option
@options.json_option
def check(
    *, prog: str, defines: tuple[str, ...], cdt: str | None, free_rw: bool, as_json: bool
) -> int:
    """Follow every path of PROG. Errors and warnings exit with 1, and notes with 0.

    To waive a finding, end its line with `# waive KIND: REASON`.
    """

    target = ProgramTarget.create(prog, defines=defines, cdt=cdt, free_rw=free_rw)
    program = target.program
    excess = too_long(program.words, program.chip)
    for warning in program.warnings:
        if not (excess and excess in warning.message):  # A finding reports the excess.
            options.warn(warning)
    report = checker.check(target)
    print(check_json(report) if as_json else check_text(report))
    return 0 if report.passed else 1
