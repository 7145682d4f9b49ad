"""`sapphire-sim validate`."""

import click

from sapphire_sim.chip.rivals import Accelerator, Rival
from sapphire_sim.errors import InputError, one_of
from sapphire_sim.options import (
    accelerator_option,
    check_plot_name,
    claim_outputs,
    given_options,
    iter_option,
    jobs_option,
    json_option,
)
from sapphire_sim.protocols.catalogue import find_name
from sapphire_sim.report.progress import Progress
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.support.pools import open_workers
from sapphire_sim.tools.validate import protocol_rows, validation
from sapphire_sim.tools.validate.json_report import validation_json
from sapphire_sim.tools.validate.rival_report import rival_figure, rival_json, rival_text
from sapphire_sim.tools.validate.rivals import validate_rival
from sapphire_sim.tools.validate.text_report import validation_text
from sapphire_sim.tools.validate.variant import beside_the_chip
from sapphire_sim.tools.validate.variant_text import variant_text

SEED = 1  # The seed is fixed, so that everyone sees the manual's figures.
SIGNATURES = 400


@click.command(short_help="Set the model beside the chip's measurements.")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@accelerator_option
@iter_option("Seeds for each signature scheme, whose attempts vary widely.", SIGNATURES)
@click.option("--seed", type=int, default=SEED, show_default=True, metavar="N", help="Draw others.")
@jobs_option
@click.option("--plot", metavar="FILE", help="Draw simulated against measured: PNG, SVG or PDF.")
@json_option
def validate(
    *,
    names: tuple[str, ...],
    chip: Accelerator,
    iterations: int,
    seed: int,
    jobs: int,
    plot: str | None,
    as_json: bool,
) -> int:
    """Run every protocol step that the chip paper measures, or those of each NAME, and compare.

    It takes about a minute. A row beyond its regression bound is marked MISS, and is no error.
    With --chip, it sets the variant beside the model of Sapphire and beside those measurements.
    With --chip saber-asic or kyber-fpga, it sets our model of that design beside its own paper.
    """

    check_plot_name(plot)
    claim_outputs({"--plot": plot})
    if iterations < 2:
        raise click.UsageError("--iter must be 2 or more, for a standard error")
    if isinstance(chip, Rival):
        for name, spelling in given_options().items():
            if name in ("iterations", "jobs"):
                raise click.UsageError(f"{spelling} does nothing here: its cycles never vary")
        found = validate_rival(chip, list(map(find_name, names)), choose_seed(seed))
        print((rival_json if as_json else rival_text)(found), flush=True)
        if plot is not None:
            from sapphire_sim.report.plot import save_figure

            save_figure(plot, rival_figure(found))
        return 0
    measured = dict.fromkeys(study.protocol for study in protocol_rows.measurements())
    chosen = [find_name(name) for name in names] or list(measured)
    if unmeasured := [name for name in chosen if name not in measured]:
        raise InputError(f"the chip was not measured on {unmeasured[0]}: name {one_of(measured)}")
    studies = [study for study in protocol_rows.measurements() if study.protocol in chosen]
    trips = sum(study.seeds(iterations) for study in studies)
    progress = Progress(trips * (2 if chip.changes else 1), "round trips")
    with open_workers(jobs, None) as workers, progress:
        settings = studies, choose_seed(seed), iterations, workers, progress.advance
        if chip.changes:
            results = beside_the_chip(chip, *settings)
        else:
            results = validation.validate(*settings)._replace(chip=chip)  # It may have a name.
    report = validation_json if as_json else variant_text if chip.changes else validation_text
    print(report(results), flush=True)
    if plot is not None:
        from sapphire_sim.tools.validate.plot import save_validation_plot

        save_validation_plot(plot, results)
    return 0
