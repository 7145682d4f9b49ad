"""`sapphire-sim failures`."""

import sys

import click

from sapphire_sim import options
from sapphire_sim.batch.job import Job
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.report.progress import Progress
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.runner import Options
from sapphire_sim.support.pools import open_workers
from sapphire_sim.targets.names import parameters, scheme_named
from sapphire_sim.targets.round_trips import Plan
from sapphire_sim.tools.failures import report as failure_report
from sapphire_sim.tools.failures.study import Failures


@click.command(short_help="Measure how often decryption fails, and its noise margin.")
@click.argument("target")
@options.define_option
@options.cdt_option
@options.sampling_option
@options.iter_option("The number of decryptions.", default=1000)
@click.option(
    "--confidence",
    type=float,
    default=95,
    show_default=True,
    metavar="PERCENT",
    help="The interval's confidence.",
)
@options.seed_option
@options.max_instructions_option
@options.jobs_option
@options.scheduler_option
@click.option("--plot", metavar="FILE", help="Draw the margins, as PNG, SVG or PDF.")
@options.json_option
def failures(
    *,
    target: str,
    defines: tuple[str, ...],
    cdt: str | None,
    sampling: str | None,
    iterations: int,
    confidence: float,
    seed: int | None,
    max_instructions: int,
    jobs: int,
    scheduler: str | None,
    plot: str | None,
    as_json: bool,
) -> int:
    """Count decryption failures of TARGET: a program that runs encode_compare, or a KEM.

    Failures are what it measures, so they do not change the exit status. It saves no files.
    """

    # Nobody wants an interval of 0.95%.
    level = confidence if confidence < 1 else confidence / 100
    if not 0.5 <= level <= 1 - 1e-9:
        raise click.UsageError("--confidence is a percentage from 50 to below 100, such as 99")
    options.check_plot_name(plot)
    scheme, point = scheme_named(target), OperatingPoint()
    options.refuse_what_does_not_apply(scheme)
    subject = " ".join([scheme or target, *(f"-D {define}" for define in defines)])
    study = Failures(subject, choose_seed(seed), level)
    with open_workers(jobs, scheduler) as workers, Progress(iterations, "decryptions") as progress:
        if scheme:
            plan = Plan(scheme, parameters(defines), sampling or "standard", point, study.seed)
            study.run_scheme(plan, iterations, workers, progress.advance)
        else:
            settings = Options(point, study.seed, max_instructions=max_instructions)
            job = Job(options.load_program(target, defines, cdt), settings, iterations)
            study.run_program(job, workers, lambda w: print(w, file=sys.stderr), progress.advance)
    report = failure_report.failures_json if as_json else failure_report.failures_text
    print(report(study), flush=True)
    if plot:
        from sapphire_sim.tools.failures.plot import save_margin_histograms

        verdict = failure_report.rate_text(study)
        save_margin_histograms(plot, subject, verdict, study.worst_margins, study.bit_margins)
    return 0
