"""`sapphire-sim failures`."""

from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.report.progress import Progress
from sapphire_sim.tools.failures.report import failures_json, failures_text
from sapphire_sim.tools.failures.study import (
    DEFAULT_ITERATIONS,
    confidence_level,
    runs_to_measure,
    study_of,
)


@click.command(short_help="Measure or compute how often decryption fails.")
@click.argument("target")
@options.define_option
@options.cdt_option
@options.sampling_option
@options.chip_option
@click.option(
    "--computed",
    is_flag=True,
    help="Compute a KEM's rate by convolving its noise. With --iter, measure it too.",
)
@options.iter_option("The number of decryptions.", default=DEFAULT_ITERATIONS)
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
@click.option("--plot", metavar="FILE", help="Draw the margins or the rate, as PNG, SVG or PDF.")
@options.json_option
def failures(
    *,
    target: str,
    computed: bool,
    iterations: int,
    confidence: float,
    jobs: int,
    scheduler: str | None,
    plot: str | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Count decryption failures of TARGET: a program that runs encode_compare, or a KEM.

    Failures are what it measures, so they do not change the exit status. It saves no files.
    """
    level = confidence_level(confidence, "--confidence")
    count = runs_to_measure(iterations * ("iterations" in options.given_options()), computed)
    options.check_plot_name(plot)
    (resolved,) = options.targets(target, **settings)
    options.claim_outputs({"--plot": plot}, resolved.input_files())
    with Progress(count, "decryptions") as progress:
        study = study_of(
            resolved,
            iterations=count,
            computed=computed,
            confidence=level,
            jobs=jobs,
            scheduler=scheduler,
            warn=options.warn,
            on_done=progress.advance,
        )
    print((failures_json if as_json else failures_text)(study), flush=True)
    if plot:
        from sapphire_sim.report.plot import save_figure
        from sapphire_sim.tools.failures.plot import failures_figure

        save_figure(plot, failures_figure(study))
    return 0
