"""`sapphire-sim protocol`."""

import json
from typing import Any

import click

from sapphire_sim.options import (
    AS_TEXT,
    accelerator_option,
    check_plot_name,
    claim_outputs,
    constant_time_option,
    fmhz_option,
    given_options,
    histogram_option,
    histogram_path,
    host_option,
    iter_option,
    jobs_option,
    json_option,
    method_option,
    sampling_option,
    scheduler_option,
    seed_option,
    vdd_option,
)
from sapphire_sim.protocols.catalogue import STANDARDS
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.report.progress import Progress
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.support import disk
from sapphire_sim.support.pools import open_workers
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.protocol import own_options
from sapphire_sim.tools.protocol.comparison import Comparison
from sapphire_sim.tools.protocol.json_report import round_trips_json
from sapphire_sim.tools.protocol.listing import listing_json, listing_text
from sapphire_sim.tools.protocol.one_step import OneStep
from sapphire_sim.tools.protocol.step_report import step_json, step_text
from sapphire_sim.tools.protocol.studies import set_up
from sapphire_sim.tools.protocol.table import markdown_table
from sapphire_sim.tools.protocol.text_report import round_trips_text


@click.command(short_help="Run a whole scheme, host and core, and report each step's cost.")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@sampling_option
@method_option
@host_option
@constant_time_option
@click.option(
    "-D",
    "changes",
    multiple=True,
    metavar="PARAMETER=VALUE",
    help="Change a parameter, such as k or eta1, for a variant.",
)
@iter_option("Report the means and the spread of N round trips.")
@seed_option
@jobs_option
@scheduler_option
@histogram_option
@accelerator_option
@vdd_option
@fmhz_option
@click.option("--plot", metavar="FILE", help="Draw each step's breakdown, as PNG, SVG or PDF.")
@click.option(
    "--table",
    is_flag=True,
    help="Set both samplings side by side in Markdown, for each NAME or else the FIPS schemes. "
    "With --host firmware, set the firmware beside them.",
)
@click.option("--csv", metavar="FILE", help="Write every figure as CSV.")
@click.option("--latex", metavar="FILE", help="Write the main figures as a LaTeX table.")
@own_options.duty_options
@own_options.step_options
@json_option
def protocol(*, names: tuple[str, ...], **options: Any) -> int:
    """Run each scheme from key generation to its end, or with --step one step on files.

    NAME is a built-in or installed scheme, or FILE.py. Without NAME, list the schemes.

    With --step, an output's name chooses its form: .pem, .der, .hex, or else raw. Without --seed,
    the step's random bytes are the system's.
    """

    histogram_path(options["histogram"])
    own_options.check_combination(names, given_options(), options["iterations"])
    way = {name: options[name] for name in ("sampling", "method", "host", "constant_time")}
    settings = {name: options[name] for name in ("chip", "vdd", "fmhz", "seed")}
    if options["step"] is not None:
        return _one_step(names[0], way | settings, options)
    if names or options["table"]:
        return _round_trips(names or STANDARDS, way, settings, options)
    print(json.dumps(listing_json(), indent=2) if options["as_json"] else listing_text())
    return 0


def _one_step(name: str, settings: dict[str, Any], options: dict[str, Any]) -> int:
    target = SchemeTarget.create(name, defines=options["changes"], step=options["step"], **settings)
    paths = {kind: options[kind] for kind in own_options.FILE_KINDS if options[kind] is not None}
    step = OneStep(target, paths, **{key: options[key] for key in ("context", "key_form", "seed")})
    claim_outputs(step.outputs, step.inputs)
    step.run()
    print(json.dumps(step_json(step), indent=2) if options["as_json"] else step_text(step))
    return int(step.study.has_failed)


def _round_trips(
    names: tuple[str, ...], way: dict[str, Any], settings: dict[str, Any], options: dict[str, Any]
) -> int:
    check_plot_name(options["plot"])
    chart = histogram_path(options["histogram"])
    settings["seed"] = choose_seed(settings["seed"])
    grid = set_up(names, way, options["changes"], table=options["table"], **settings)
    studies, duty = [study for study in grid if study], own_options.duty_of(options)
    if duty:
        duty.check(studies)
    outputs = {f"--{name}": options[name] for name in ("plot", "csv", "latex")}
    inputs = [file for study in studies for file in study.target.input_files()]
    claim_outputs(outputs | {"--histogram": chart}, inputs)
    progress = Progress(options["iterations"] * len(studies), "round trips")
    with open_workers(options["jobs"], options["scheduler"]) as workers, progress:
        for study in studies:
            study.run(options["iterations"], workers, progress.advance)
    comparison, histogram = Comparison(studies, duty), options["histogram"] == AS_TEXT
    if options["as_json"]:
        report = json.dumps(_json(comparison, histogram), indent=2)
    elif options["table"]:
        report = markdown_table(grid, len(grid) // len(names))
        report += f"\n\n```text\n{comparison.duty_text()}\n```" if duty else ""
    else:
        alone = len(studies) == 1
        report = round_trips_text(studies[0], histogram=histogram) if alone else comparison.text()
        report += f"\n\n{comparison.duty_text()}" if duty else ""
    print(report, flush=True)
    _write_files(comparison, chart, options)
    return int(any(study.has_failed for study in studies))


def _json(comparison: Comparison, histogram: bool) -> dict[str, object]:
    reports = [round_trips_json(study, histogram=histogram) for study in comparison.studies]
    for report, budget in zip(reports, comparison.budgets, strict=False):
        report["duty_cycle"] = budget._asdict()
    return reports[0] if len(reports) == 1 else {"schema": SCHEMA, "protocols": reports}


def _write_files(comparison: Comparison, chart: str | None, options: dict[str, Any]) -> None:
    for name, table in ("csv", comparison.csv), ("latex", comparison.latex):
        if options[name] is not None:
            disk.write_bytes(options[name], table())
    if options["plot"] is not None:
        from sapphire_sim.report.plot import save_figure
        from sapphire_sim.tools.protocol.plot import protocol_figure

        save_figure(options["plot"], protocol_figure(comparison))
    if chart:
        from sapphire_sim.report.histogram_plot import save_cycle_histograms

        (study,) = comparison.studies
        spreads = {name: step.figures["cycles"] for name, step in study.steps.items()}
        save_cycle_histograms(chart, study.target.subject, study.target.accelerator, spreads)
