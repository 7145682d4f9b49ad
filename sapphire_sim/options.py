"""The options that several commands share."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click
from click.core import ParameterSource

from sapphire_sim.chip.power import DEFAULT_VDD
from sapphire_sim.chip.reading import accelerator_from, chip_from, names_a_file
from sapphire_sim.chip.rivals import Accelerator
from sapphire_sim.errors import InputError
from sapphire_sim.support import disk, limits, streams
from sapphire_sim.targets.base import Target
from sapphire_sim.targets.program import ProgramTarget

Command = Callable[..., Any]


class Count(click.IntRange):
    """A count on the command line, where a million may be written 1e6 or 1,000,000."""

    name = "whole number"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if match := re.fullmatch(r"([0-9]{1,12})e([0-9]{1,2})", str(value), re.I):
            value = int(match[1]) * 10 ** int(match[2])
        elif re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+", str(value)):
            value = value.replace(",", "")
        return super().convert(value, param, ctx)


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
    callback=lambda context, option, vdd: DEFAULT_VDD if vdd is None else vdd,
    metavar="V",
    help="Supply in volts, 0.68 to 1.21.  [default: 1.1]",
)
fmhz_option = click.option(
    "--fmhz", type=float, metavar="F", help="Clock in MHz.  [default: the highest for the supply]"
)
seed_option = click.option(
    "--seed", type=int, metavar="N", help="Repeat a run.  [default: a fresh seed, reported]"
)
free_rw_option = click.option(
    "--free_rw", "--free-rw", is_flag=True, help="Charge nothing for load, save and random."
)
max_instructions_option = click.option(
    "--max-instructions",
    "--max_instructions",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Stop a run that goes on for longer.  [default: {limits.DEFAULT_MAX_INSTRUCTIONS:,}, "
    f"or for firmware {limits.DEFAULT_HOST_INSTRUCTIONS:,} of the host's]",
)
sampling_option = click.option(
    "--sampling",
    type=click.Choice(("standard", "chip"), case_sensitive=False),
    help="A scheme's: byte for byte, or with the core's own samplers.  [default: standard]",
)
method_option = click.option(
    "--method",
    type=click.Choice(("ours", "paper"), case_sensitive=False),
    help="A scheme's: ours, or the chip paper's, as `validate` runs it.  [default: ours]",
)
host_option = click.option(
    "--host",
    type=click.Choice(("python", "firmware"), case_sensitive=False),
    help="A scheme's: Python with fitted prices, or C on the RISC-V.  [default: python]",
)
constant_time_option = click.option(
    "--constant-time", is_flag=True, help="Find what branches, indexes or divides by a secret."
)
jobs_option = click.option(
    "--jobs",
    "-j",
    type=int,
    default=1,
    metavar="N",
    help="Use N processes, or with 0 one for each core. The results are the same.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Use the workers of this dask scheduler."
)
_CHIP_FILES = "sapphire_sim.chip_files"  # This is a key of the context's `meta`.


def note_chip_files(items: Iterable[str]) -> None:
    """Keeps the files among the items of --chip from being replaced by an output."""
    click.get_current_context().meta.setdefault(_CHIP_FILES, []).extend(filter(names_a_file, items))


def _chip_option(resolve: Callable[..., Accelerator], more: str) -> Callable[[Command], Command]:
    def resolved(context: click.Context, option: click.Parameter, items: tuple[str, ...]) -> object:
        note_chip_files(items)
        return resolve(items, warn)

    meaning = (
        f"A variant of Sapphire: a TOML file, or one key.{more} `sapphire-sim chip` describes it."
    )
    return click.option(
        "--chip", multiple=True, metavar="FILE|KEY=VALUE", callback=resolved, help=meaning
    )


chip_option = _chip_option(chip_from, "")
accelerator_option = _chip_option(accelerator_from, " Or saber-asic, or kyber-fpga.")
AS_TEXT = "-"
histogram_option = click.option(
    "--histogram",
    is_flag=False,
    flag_value=AS_TEXT,
    metavar="[FILE]",
    help="Show how the cycles are spread: in the report, or drawn as PNG, SVG or PDF.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Report as one JSON object.")


def _memory_sizes(context: click.Context, option: click.Parameter, text: str | None) -> object:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*", text or "")
    if text is not None and not match:
        raise click.BadParameter(f"it takes two sizes in KB, such as 32,64; not '{text[:80]}'")
    return match and (int(match[1]), int(match[2]))


def _words(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> object:
    try:
        return tuple(word for text in texts for word in shlex.split(text))
    except ValueError as error:
        raise click.BadParameter(str(error).lower()) from None


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Joins options into one decorator, which lists them in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


# These say how firmware is built, and for which memories.
build_options = together(
    click.option(
        "--memory-kb",
        metavar="CODE,DATA",
        callback=_memory_sizes,
        help="The sizes of the host's memories, for firmware.  [default: 32,64]",
    ),
    click.option(
        "--cflags",
        multiple=True,
        metavar="TEXT",
        callback=_words,
        help="More flags for the C compiler, such as -O2.",
    ),
    click.option("--cc", metavar="COMPILER", help="The C compiler.  [default: the first found]"),
)


def firmware_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds what a tool needs for a target that is firmware."""
    command = click.option("--stdin", metavar="FILE", help="The firmware's standard input.")(
        command
    )
    help_ = "Another source of the firmware, in C or in either assembly."
    return build_options(
        click.option("--with", "beside", multiple=True, metavar="FILE", help=help_)(command)
    )


def iter_option(meaning: str, default: int = 1) -> Callable[[Any], Any]:
    return click.option(
        "--iter",
        "iterations",
        type=Count(1, limits.ITERATIONS),
        default=default,
        show_default=default > 1,
        metavar="N",
        help=meaning,
    )


def warn(warning: object) -> None:
    print(warning, file=sys.stderr)


def program_target(name: str, **settings: Any) -> ProgramTarget:
    """Resolves the target of a command that takes only programs, and prints its warnings."""
    target = ProgramTarget.create(name, **settings)
    for warning in target.program.warnings:
        warn(warning)
    return target


def targets(*names: str, **settings: Any) -> list[Target]:
    """Resolves targets of any kind, and refuses an option that applies to none of them."""
    # This is imported late, since `run` takes only programs.
    from sapphire_sim.targets.resolve import refuse_idle_options, resolve

    found = [resolve(name, **settings) for name in names]
    refuse_idle_options(found, given_options())
    return found


def prepared(target: Target) -> Target:
    for warning in target.prepare():
        warn(warning)
    return target


def histogram_path(histogram: str | None) -> str | None:
    """Gives the file that --histogram names, if it names one."""
    path = None if histogram == AS_TEXT else histogram
    try:
        check_plot_name(path)
    except InputError as error:
        raise InputError(f"{error.message}. For text, put --histogram after the name") from None
    return path


def check_plot_name(path: str | None) -> None:
    if path is not None and os.path.splitext(path)[1].lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"cannot draw '{path}': its name must end in .png, .svg or .pdf")


def claim_outputs(outputs: Mapping[str, str | None], inputs: Iterable[str] = ()) -> None:
    """Checks the files that a command's options name, before the work that they wait for."""
    options: dict[str, str] = {}  # by file
    inputs = [*inputs, *click.get_current_context().meta.get(_CHIP_FILES, ())]
    for option, path in outputs.items():
        if path and "\0" not in path:  # A write refuses such a name.
            if (other := options.setdefault(os.path.realpath(path), option)) != option:
                raise click.UsageError(f"{other} and {option} need a file each")
            disk.refuse_overwriting(path, inputs)
            streams.outlast_the_reader()


def given_options() -> dict[str | None, str]:
    """Gives the parameters that the command line names, each with its spelling."""
    context = click.get_current_context()
    return {
        parameter.name: parameter.opts[0]
        for parameter in context.command.params
        if context.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE
    }
