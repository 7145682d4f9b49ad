"""`sapphire-sim leakage`."""

import os
from collections.abc import Sequence
from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.asm.loader import FileName
from sapphire_sim.errors import InputError
from sapphire_sim.report.progress import Progress
from sapphire_sim.support import limits
from sapphire_sim.support.pools import open_workers
from sapphire_sim.tools.leakage.probe import ReportingProbe, meant
from sapphire_sim.tools.leakage.report import leakage_json, leakage_text
from sapphire_sim.tools.leakage.roles import FIXED, RANDOM, VARY
from sapphire_sim.tools.leakage.trace_files import checked_destination


def _inputs(typed: Sequence[str]) -> dict[str, FileName | None]:
    """Parses each INPUT or INPUT=FILE. A slot may be written as in the assembly: poly=3."""
    found: dict[str, FileName | None] = {}
    for option in typed:
        name, equals, file = option.partition("=")
        if name.strip().lower() == "poly":
            name, equals, file = file.partition("=")
        if equals and not file.strip():
            raise InputError(f"expected a file's name after {name}=")
        if name in found:
            raise InputError(f"{name} is named twice")
        found[name] = FileName(file) if file else None
    return found


@click.command(short_help="Test simulated power traces for leakage.")
@click.argument("target")
@click.option("--step", metavar="STEP", help="A scheme's step, such as decaps.")
@options.sampling_option
@click.option(
    "--vary",
    multiple=True,
    metavar="INPUT[=FILE]",
    help="Fixed in half of the traces, and random in the others.",
)
@click.option("--fixed", multiple=True, metavar="INPUT[=FILE]", help="The same in all traces.")
@click.option("--random", multiple=True, metavar="INPUT", help="Fresh in every trace.")
@click.option(
    "--coefficient",
    type=int,
    metavar="I",
    help="Test the difference of means instead: this coefficient is 0 against q - 1.",
)
@click.option(
    "--order",
    type=click.IntRange(1, 2),
    metavar="1|2",
    help="Compare the groups' means, or their variances.  [default: 1]",
)
@click.option(
    "--bivariate",
    is_flag=True,
    help="At order 2, combine the same cycle of two statements, where two shares may lie.",
)
@click.option(
    "--traces",
    type=options.Count(0, limits.ITERATIONS),
    default=10_000,
    show_default=True,
    metavar="N",
    help="In the first set, and again in the set that confirms.",
)
@click.option(
    "--model",
    type=click.Choice(("distance", "weight"), case_sensitive=False),
    default="distance",
    show_default=True,
    help="Hamming distance or Hamming weight.",
)
@click.option(
    "--signals",
    metavar="NAME,...",
    help="Signals, or the groups memory, butterfly, multiplier and sampler.  [default: all]",
)
@click.option(
    "--noise-uw",
    "--noise_uw",
    type=float,
    metavar="UW",
    help="The noise's deviation.  [default: a tenth of the chip's mean power]",
)
@click.option(
    "--until", metavar="[FILE:]LINE", help="End the traces before this line, or a scheme's routine."
)
@options.chip_option
@options.define_option
@options.cdt_option
@options.vdd_option
@options.fmhz_option
@options.seed_option
@options.free_rw_option
@options.jobs_option
@options.scheduler_option
@click.option(
    "--save",
    metavar="FOLDER|FILE.trs",
    help="Write the first set and its inputs: as .npy files, or as one .trs file.",
)
@click.option("--plot", metavar="FILE", help="Draw a trace and the test, as PNG, SVG or PDF.")
@click.option(
    "--histogram",
    is_flag=False,
    flag_value=options.AS_TEXT,
    metavar="[FILE]",
    help="Show how time and energy are spread: in the report, or drawn for each operation.",
)
@options.json_option
def leakage(
    *,
    target: str,
    vary: tuple[str, ...],
    fixed: tuple[str, ...],
    random: tuple[str, ...],
    coefficient: int | None,
    order: int | None,
    bivariate: bool,
    traces: int,
    model: str,
    signals: str | None,
    noise_uw: float | None,
    until: str | None,
    jobs: int,
    scheduler: str | None,
    save: str | None,
    plot: str | None,
    histogram: str | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Test the simulated power of a program or of a scheme's step, and exit with 1 on a leak.

    \b
    A program's INPUT is a slot, r0, r1, a file that it loads, or a step that saves such files:
        sapphire-sim leakage newhope_1024 -D DECRYPT --fixed KEYGEN --vary ENCRYPT
    A scheme's is key, ciphertext, message, signature or randomness, and each has a usual role:
        sapphire-sim leakage ML-KEM-768 --step decaps --traces 1000
    """

    chart = options.histogram_path(histogram)
    options.check_plot_name(plot)
    if save is not None:
        checked_destination(save)
    roles = {FIXED: _inputs(fixed), VARY: _inputs(vary), RANDOM: _inputs(random)}
    (resolved,) = options.targets(meant(target, settings["step"], roles), **settings)
    given = [os.fspath(file) for files in roles.values() for file in files.values() if file]
    outputs = {"--plot": plot, "--histogram": chart}
    options.claim_outputs(outputs, [*resolved.input_files(), *given])
    probe = ReportingProbe(
        resolved,
        roles,
        coefficient=coefficient,
        model=model,
        signals=None if signals is None else signals.replace(",", " ").split(),
        noise_uw=noise_uw,
        until=until,
    )
    with open_workers(jobs, scheduler) as workers, Progress(2 * traces, "traces") as progress:
        result = probe.detailed_test(traces, save, order, bivariate, workers, progress.advance)
    for warning in result.warnings:
        options.warn(warning)
    report = leakage_json if as_json else leakage_text
    print(report(result, histogram=histogram == options.AS_TEXT), flush=True)
    if plot or chart:
        from sapphire_sim.tools.leakage.plot import save_leakage_plot, save_operation_histograms

        name = result.setup.step.subject if result.setup.step else os.path.basename(target)
        if plot:
            save_leakage_plot(plot, name, result)
        if chart:
            save_operation_histograms(chart, name, result)
    return int(result.leaks)
