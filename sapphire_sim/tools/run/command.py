"""`sapphire-sim run`."""

import contextlib
import itertools
import os
import sys
from typing import Any

import click

from sapphire_sim.batch.job import Job
from sapphire_sim.batch.sharing import records_of
from sapphire_sim.options import (
    AS_TEXT,
    cdt_option,
    check_plot_name,
    chip_option,
    claim_outputs,
    define_option,
    fmhz_option,
    free_rw_option,
    histogram_option,
    histogram_path,
    iter_option,
    jobs_option,
    json_option,
    max_instructions_option,
    program_target,
    scheduler_option,
    seed_option,
    vdd_option,
    warn,
)
from sapphire_sim.report.timeline import Timeline
from sapphire_sim.runner.file_use import files_saved
from sapphire_sim.runner.observer import Observer, Observers
from sapphire_sim.runner.result import Result
from sapphire_sim.runner.runner import Runner
from sapphire_sim.support import streams
from sapphire_sim.support.pools import open_workers
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.run.console import Console
from sapphire_sim.tools.run.report import closing, run_json
from sapphire_sim.tools.run.summary import Summary


@click.command(short_help="Run a program, and report cycles, time, power and energy.")
@click.argument("prog", required=False)
@click.option("--prog", "named_prog", metavar="PROG", help="The program, as an option.")
@chip_option
@vdd_option
@fmhz_option
@define_option
@cdt_option
@iter_option("Run N times, each with its own randomness and files.")
@seed_option
@free_rw_option
@click.option(
    "--no-files", "--no_files", is_flag=True, help="Save to memory only; load looks there first."
)
@max_instructions_option
@jobs_option
@scheduler_option
@click.option("--quiet", "-q", is_flag=True, help="Report on all the iterations, and not on each.")
@histogram_option
@click.option("--verbose", is_flag=True, help="Show each statement, and carry out print.")
@click.option("--trace", metavar="FILE", help="Write a JSON line for each statement that runs.")
@click.option("--vcd", metavar="FILE", help="Write the datapath's signals for a waveform viewer.")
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
    iterations: int,
    no_files: bool,
    jobs: int,
    scheduler: str | None,
    quiet: bool,
    histogram: str | None,
    verbose: bool,
    trace: str | None,
    vcd: str | None,
    plot: str | None,
    plot_power: bool,
    as_json: bool,
    **settings: Any,
) -> int:
    """Run PROG: assembly, a .bin or .hex file from `asm`, or a bundled program's name."""
    chart = histogram_path(histogram)
    if (prog is None) == (named_prog is None):
        raise click.UsageError(
            "name one program: a file, or one that `sapphire-sim examples` lists"
        )
    name = prog or named_prog or ""
    check_plot_name(plot)
    if plot_power and iterations > 1:
        print("note: --plot_power draws nothing under --iter; --plot FILE does", file=sys.stderr)
        plot_power = False
    shared = jobs != 1 or scheduler is not None
    followed = verbose or trace is not None or vcd is not None
    if followed and shared:
        raise click.UsageError(
            "--verbose, --trace and --vcd follow one run at a time, without workers"
        )
    target = program_target(name, **settings)
    outputs = {"--plot": plot, "--histogram": chart, "--trace": trace, "--vcd": vcd}
    claim_outputs(outputs, target.input_files())
    program, options = target.program, target.options._replace(verbose=verbose)
    console = Console(iterations=iterations, verbose=verbose, as_json=as_json, quiet=quiet)
    job = target.job(iterations)
    job = job._replace(options=options, write=not no_files, verdicts=console.reports_each)
    if plot_power or (iterations == 1 and job.write and files_saved(program)):
        streams.outlast_the_reader()
    summary, timeline = (
        Summary(target.chip, options.point, options.seed),
        Timeline(target.chip) if plot or plot_power else None,
    )
    first: Result | None
    try:
        if not shared and (followed or iterations == 1 or (job.write and files_saved(program))):
            with _tracing(trace) as tracer, _recording(job, vcd) as waveform:
                first = _one_at_a_time(job, console, summary, Observers(timeline, waveform), tracer)
        else:
            with open_workers(jobs, scheduler) as workers:
                first = _in_batches(job, workers, console, summary, timeline)
    finally:
        console.clear()
    report = run_json if as_json else closing
    print(report(summary, histogram=histogram == AS_TEXT), flush=True)
    title = os.path.basename(name)
    if first and timeline:
        _draw(
            first,
            timeline,
            title + ", first iteration," * (iterations > 1),
            plot,
            in_window=plot_power,
        )
    if chart:
        from sapphire_sim.report.histogram_plot import save_cycle_histograms

        save_cycle_histograms(chart, title, target.chip, {"": summary.figures["cycles"]})
    return 1 if summary.mismatches else 0


def _tracing(path: str | None) -> contextlib.AbstractContextManager[Observer | None]:
    if path is None:
        return contextlib.nullcontext()
    from sapphire_sim.report.trace import tracing

    return tracing(path, warn)


def _recording(job: Job, path: str | None) -> contextlib.AbstractContextManager[Observer | None]:
    if path is None:
        return contextlib.nullcontext()
    from sapphire_sim.tools.run.waveform import recording

    return recording(path, job.program, job.options.point)


def _one_at_a_time(
    job: Job, console: Console, summary: Summary, of_first: Observer, tracer: Observer | None
) -> Result:
    """Runs singly, so that output and files appear as they happen, and gives the first result."""
    runner = Runner(job.program, job.options, job.files(), console.on_event)
    first = runner.run(observer=Observers(of_first, tracer))
    others = (runner.run(iteration, observer=tracer) for iteration in range(1, job.iterations))
    for result in itertools.chain([first], others):
        summary.add(result)
        console.iteration_done(result)
    return first


def _in_batches(
    job: Job, workers: Workers, console: Console, summary: Summary, timeline: Timeline | None
) -> Result | None:
    """Runs in batches. A timeline takes its own run, which comes first and saves nothing."""
    first = None
    if timeline:
        first = Runner(job.program, job.options, job._replace(write=False).files()).run(
            observer=timeline
        )
    for record in records_of(job, workers, console.on_event):
        summary.add_record(record)
        console.record_done(record, summary.point)
    return first


def _draw(
    result: Result, timeline: Timeline, title: str, path: str | None, *, in_window: bool
) -> None:
    from sapphire_sim.report import power_plot as plot

    if path:
        plot.save_power_plot(path, result, timeline, title)
    if in_window and not plot.show_power_plot(result, timeline, title):
        if not path:
            # The user named no file, so none of theirs may be replaced.
            names = (f"power_{n}.png" if n > 1 else "power.png" for n in itertools.count(1))
            path = next(name for name in names if not os.path.lexists(name))
            plot.save_power_plot(path, result, timeline, title)
        print(f"There is no display, so the power plot is in {path}", file=sys.stderr)
