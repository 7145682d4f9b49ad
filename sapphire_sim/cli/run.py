"""`sapphire-sim run`."""

import itertools
import os
import sys

import click

from sapphire_sim import limits
from sapphire_sim.cli.console import Console
from sapphire_sim.cli.options import (
    cdt_option,
    check_plot_name,
    define_option,
    fmhz_option,
    json_option,
    load_program,
    refuse_overwriting,
    vdd_option,
)
from sapphire_sim.model.power import OperatingPoint
from sapphire_sim.report import json_report, text
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.files import Files
from sapphire_sim.runner.result import Result
from sapphire_sim.runner.runner import Options, Runner
from sapphire_sim.runner.summary import Summary
from sapphire_sim.runner.timeline import Timeline


@click.command(short_help="Run a program, and report cycles, time, power and energy.")
@click.argument("prog", required=False)
@click.option("--prog", "named_prog", metavar="PROG", help="The program, as an option.")
@vdd_option
@fmhz_option
@define_option
@cdt_option
@click.option(
    "--iter",
    "iterations",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Run N times, each with its own randomness and files.",
)
@click.option(
    "--seed",
    type=int,
    metavar="N",
    help="Make `random` repeatable.  [default: a fresh seed, reported]",
)
@click.option(
    "--free_rw", "--free-rw", is_flag=True, help="Charge nothing for load, save and random."
)
@click.option(
    "--no-files", "--no_files", is_flag=True, help="Save to memory only; load looks there first."
)
@click.option(
    "--max-instructions",
    "--max_instructions",
    type=click.IntRange(min=1),
    metavar="N",
    default=limits.DEFAULT_MAX_INSTRUCTIONS,
    show_default=True,
    help="Stop a run that goes on for longer.",
)
@click.option("--verbose", is_flag=True, help="Show each statement, and carry out print.")
@click.option("--plot", metavar="FILE", help="Draw power against time, as PNG, SVG or PDF.")
@click.option(
    "--plot_power",
    "--plot-power",
    is_flag=True,
    help="Show that plot in a window; without a display, save it.",
)
@json_option
def run(
    *,
    prog: str | None,
    named_prog: str | None,
    vdd: float,
    fmhz: float | None,
    defines: tuple[str, ...],
    cdt: str | None,
    iterations: int,
    seed: int | None,
    free_rw: bool,
    no_files: bool,
    max_instructions: int,
    verbose: bool,
    plot: str | None,
    plot_power: bool,
    as_json: bool,
) -> int:
    """Run PROG: assembly, a .bin or .hex file from `asm`, or a bundled program's name."""
    if (prog is None) == (named_prog is None):
        raise click.UsageError(
            "name one program: a file, or one that `sapphire-sim examples` lists"
        )
    name = prog or named_prog or ""
    point = OperatingPoint(vdd=vdd, fmhz=fmhz)
    if plot is not None:
        check_plot_name(plot)
        refuse_overwriting(plot, name, cdt)
    if plot_power and iterations > 1:
        print("note: --plot_power draws nothing under --iter; --plot FILE does", file=sys.stderr)
        plot_power = False
    options = Options(point, choose_seed(seed), free_rw, verbose, max_instructions)
    console = Console(iterations=iterations, verbose=verbose, as_json=as_json)
    files = Files({}, write=not no_files, numbered=iterations > 1)
    runner = Runner(load_program(name, defines, cdt), options, files, console.hear)
    timeline = Timeline() if plot or plot_power else None
    first, summary = _iterate(runner, iterations, console, timeline)
    print(json_report.run_json(summary) if as_json else text.closing(summary), flush=True)
    if timeline:
        title = os.path.basename(name) + (", first iteration," if iterations > 1 else "")
        _draw(first, timeline, title, plot, in_window=plot_power)
    return 1 if summary.mismatches else 0


def _iterate(
    runner: Runner, iterations: int, console: Console, timeline: Timeline | None
) -> tuple[Result, Summary]:
    """The first iteration's result, which the timeline follows, and the summary of all."""
    summary = Summary()
    try:
        first = runner.run(timeline=timeline)
        for result in itertools.chain([first], map(runner.run, range(1, iterations))):
            summary.add(result)
            console.iteration_done(result)
    finally:
        console.clear()
    return first, summary


def _draw(
    result: Result, timeline: Timeline, title: str, path: str | None, *, in_window: bool
) -> None:
    from sapphire_sim.report import plot

    if path:
        plot.save_power_plot(path, result, timeline, title)
    if in_window and not plot.show_power_plot(result, timeline, title):
        if not path:
            # The user named no file, so none of theirs may be replaced.
            names = (f"power_{n}.png" if n > 1 else "power.png" for n in itertools.count(1))
            path = next(name for name in names if not os.path.lexists(name))
            plot.save_power_plot(path, result, timeline, title)
        print(f"There is no display, so the power plot is in {path}", file=sys.stderr)
