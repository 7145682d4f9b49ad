"""`sapphire-sim debug`."""

from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.tools.debug.shell import Shell


@click.command(short_help="Step through a program.")
@click.argument("prog")
@options.define_option
@options.cdt_option
@options.vdd_option
@options.fmhz_option
@options.seed_option
@click.option(
    "--iteration", type=click.IntRange(min=0), metavar="I", help="That one of a batch, from 0."
)
@options.free_rw_option
@options.max_instructions_option
def debug(*, prog: str, iteration: int | None, **settings: Any) -> int:
    """Step through PROG, with gdb's short commands from the terminal or from standard input.

    `help` lists them. It saves no files of the program's.
    """

    return Shell(options.program_target(prog, **settings), iteration).run()
