"""`sapphire-sim debug`."""

from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.tools.debug.shell import Shell


@click.command(short_help="Step through a program, or a step of a scheme.")
@click.argument("target")
@options.chip_option
@options.define_option
@options.cdt_option
@click.option("--step", metavar="STEP", help="The step of a scheme, such as decaps.")
@options.sampling_option
@options.method_option
@options.vdd_option
@options.fmhz_option
@options.seed_option
@click.option(
    "--iteration", type=click.IntRange(min=0), metavar="I", help="That one of a batch, from 0."
)
@options.free_rw_option
@options.max_instructions_option
def debug(*, target: str, iteration: int | None, **settings: Any) -> int:
    """Step through TARGET, with gdb's short commands from the terminal or from standard input.

    `help` lists them. It saves no files of the program's.
    """

    (found,) = options.targets(target, **settings)
    for warning in found.program.warnings if isinstance(found, ProgramTarget) else ():
        options.warn(warning)
    return Shell(found, iteration).run()
