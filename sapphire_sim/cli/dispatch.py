"""Chooses the command for a command line, and turns bad input into a message."""

import importlib
import os
import sys
from collections.abc import Sequence

import click

from sapphire_sim import __version__
from sapphire_sim.cli import BAD_INPUT
from sapphire_sim.errors import InputError, SapphireError, did_you_mean
from sapphire_sim.support import bundle

_OWN_OPTIONS = ("-h", "--help", "--version")

# Each command is the function of its name, in the `command` module of this tool.
_TOOLS = {
    name: name
    for name in (
        *("run", "protocol", "kat", "sweep", "failures", "validate", "leakage", "vectors"),
        *("firmware", "check", "profile", "debug", "asm", "examples", "cdt", "chip"),
    )
} | {"disasm": "asm"}


def _command(name: str) -> click.Command:
    module = importlib.import_module(f"sapphire_sim.tools.{_TOOLS[name]}.command")
    command: click.Command = getattr(module, name)
    return command


def preload(arguments: Sequence[str]) -> None:
    """Imports the tool that a command line will use."""
    _command(arguments[0] if arguments and arguments[0] in _TOOLS else "run")


class _Commands(click.Group):
    """A group that imports a tool only on demand, so that no command waits for the others."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_TOOLS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return _command(cmd_name)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="sapphire-sim")
def commands() -> None:
    """Simulate the Sapphire lattice-cryptography processor.

    \b
    `run` is the default command, so try:
        sapphire-sim newhope_1024 --vdd 1.1 --fmhz 72 --plot power.png
    and see its options with:
        sapphire-sim run --help

    Exit status: 0 done, 1 a comparison failed, 2 bad input or a fault in the program.
    """


def _with_plain_dashes(argument: str) -> str:
    """Restores an option's hyphens, which a PDF or a word processor turns into a dash."""
    name = argument.lstrip("-–—−")
    if not name or argument.isascii() or name == argument or os.path.exists(argument):
        return argument
    return ("-" if name[0] == "D" else "--") + name


def _refuse_misspelt_command(word: str) -> None:
    if word.isalpha() and not os.path.exists(word) and not bundle.find_program(word):
        nearest = did_you_mean(word, [*_TOOLS, *bundle.programs()])
        raise InputError(f"there is no command, file or bundled program '{word}'{nearest}")


def execute(arguments: Sequence[str]) -> int:
    """Runs one command line, and gives its exit status."""
    arguments = [_with_plain_dashes(argument) for argument in arguments] or ["--help"]
    try:
        if arguments[0] not in (*_TOOLS, *_OWN_OPTIONS):
            _refuse_misspelt_command(arguments[0])
            arguments = ["run", *arguments]
        with commands.make_context("sapphire-sim", list(arguments)) as context:
            return int(commands.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
    except SapphireError as error:
        print(error, file=sys.stderr)
    return BAD_INPUT
