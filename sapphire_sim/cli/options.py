"""The options that say which program to assemble, and how."""

import os
import sys
from collections.abc import Sequence

import click

from sapphire_sim.asm.program import Program, assemble
from sapphire_sim.errors import InputError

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


def refuse_overwriting(output: str, *inputs: str | None) -> None:
    for name in inputs:
        if (
            name
            and os.path.exists(name)
            and os.path.exists(output)
            and os.path.samefile(name, output)
        ):
            raise InputError(f"{output} is also the input: choose another name for the output")
