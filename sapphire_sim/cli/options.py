"""The options that several commands share."""

import os
import sys
from collections.abc import Sequence

import click

from sapphire_sim.asm.program import Program, assemble
from sapphire_sim.errors import InputError
from sapphire_sim.model.power import NOMINAL_VDD

define_option = click.option(
    "-D",
    "defines",
    multiple=True,
    metavar="NAME[=VALUE]",
    help="Define a name, over any `define of it in the source.",
)
cdt_option = click.option(
    "--cdt", metavar="FILE", help="The table for cdt_sample, over any that the program names."
)
vdd_option = click.option(
    "--vdd",
    type=float,
    default=NOMINAL_VDD,
    metavar="V",
    help="Supply in volts, 0.68 to 1.21.  [default: 1.1]",
)
fmhz_option = click.option(
    "--fmhz", type=float, metavar="F", help="Clock in MHz.  [default: the highest for the supply]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Report as one JSON object.")


class _Name(os.PathLike[str]):
    """A path exactly as it was typed: never source text, and never normalised."""

    def __init__(self, typed: str) -> None:
        self._typed = typed

    def __fspath__(self) -> str:
        return self._typed


def load_program(name: str, defines: Sequence[str] = (), cdt: str | None = None) -> Program:
    program = assemble(_Name(name), defines=defines, cdt=cdt)
    for warning in program.warnings:
        print(warning, file=sys.stderr)
    return program


def check_plot_name(path: str) -> None:
    if os.path.splitext(path)[1].lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"cannot draw '{path}': its name must end in .png, .svg or .pdf")


def refuse_overwriting(output: str, *inputs: str | None) -> None:
    for name in inputs:
        if (
            name
            and os.path.exists(name)
            and os.path.exists(output)
            and os.path.samefile(name, output)
        ):
            raise InputError(f"{output} is also the input: choose another name for the output")
