"""`sapphire-sim sweep`."""

from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.report.tables import to_latex
from sapphire_sim.support import disk
from sapphire_sim.targets.base import Target
from sapphire_sim.tools.sweep import report, stored
from sapphire_sim.tools.sweep.chips import chips_from
from sapphire_sim.tools.sweep.sweeping import (
    Caller,
    Request,
    exit_status,
    is_stored,
    stem_of,
    swept,
)

# Only these options apply to stored results, which are priced again and never run.
_FOR_RESULTS = {"target", "vdds", "fmhzs", "deadline", "computed"}
_FOR_RESULTS |= {"output", "overwrite", "plot", "latex", "as_json"}
_CURE = "Give -o another name, or add --overwrite"


@click.command(short_help="Price a grid of voltages, clocks, defines and chips.")
@click.argument("target")
@click.option(
    "--vdd",
    "vdds",
    multiple=True,
    metavar="VALUES",
    help="Volts: a list, or FIRST:LAST:STEP.  [default: 0.68:1.1:0.03]",
)
@click.option(
    "--fmhz",
    "fmhzs",
    multiple=True,
    metavar="VALUES",
    help="MHz likewise; max is the highest for the supply.  [default: max]",
)
@click.option(
    "-D",
    "defines",
    multiple=True,
    metavar="NAME[=VALUES]",
    help="A define, or a scheme's parameter: a list, or FIRST:LAST[:STEP].",
)
@click.option(
    "--chip",
    multiple=True,
    metavar="FILE|KEY=VALUES",
    help="A variant of Sapphire. A key with a list or a range is an axis.",
)
@click.option("--deadline", metavar="TIME", help="Such as 500us or 2ms. A bare number is in us.")
@click.option("--computed", is_flag=True, help="Add a KEM's sizes, and its computed failure rate.")
@click.option(
    "-o",
    "--output",
    metavar="NAME",
    help="Write NAME.csv and NAME.json as it goes, and resume from them.",
)
@click.option("--overwrite", is_flag=True, help="Start afresh, and replace those files.")
@click.option(
    "--plot", metavar="FILE", help="Draw energy against time and area, as PNG, SVG or PDF."
)
@click.option("--latex", metavar="FILE", help="Write the table as LaTeX.")
@options.iter_option("Iterations for each run.")
@options.seed_option
@click.option("--step", metavar="STEP", help="One step of a scheme.  [default: all three together]")
@options.sampling_option
@options.method_option
@options.host_option
@options.cdt_option
@options.free_rw_option
@options.max_instructions_option
@options.firmware_options
@options.jobs_option
@options.scheduler_option
@options.json_option
def sweep(
    *,
    target: str,
    vdds: tuple[str, ...],
    fmhzs: tuple[str, ...],
    defines: tuple[str, ...],
    chip: tuple[str, ...],
    deadline: str | None,
    computed: bool,
    output: str | None,
    overwrite: bool,
    plot: str | None,
    latex: str | None,
    as_json: bool,
    iterations: int,
    jobs: int,
    scheduler: str | None,
    **settings: Any,
) -> int:
    """Sweep TARGET: a program, a scheme, firmware, or an earlier sweep's JSON to price again."""
    options.check_plot_name(plot)
    given, stem = options.given_options(), stem_of(output, "-o")
    resolved: Target | str = target
    if is_stored(target):
        for name in given.keys() - _FOR_RESULTS:
            raise click.UsageError(
                f"stored results are only priced again, so {given[name]} cannot apply"
            )
    else:
        (resolved,) = options.targets(target, **settings)
    request = Request(
        vdds=vdds,
        fmhzs=fmhzs,
        defines=defines,
        chips=chips_from(chip),
        deadline=deadline,
        stem=stem,
        overwrite=overwrite,
        computed=computed,
        iterations=iterations,
        has_seed="seed" in given,
        jobs=jobs,
        scheduler=scheduler,
    )
    outputs = {"--plot": plot, "--latex": latex}
    caller = Caller(options.warn, options.warn, options.claim_outputs, _CURE, True, outputs)
    result = swept(resolved, request, caller)
    points = result.points()
    print((stored.to_json if as_json else report.sweep_text)(result, points), flush=True)
    if latex is not None:
        notes = report.subject(result), *report.sweep_notes(result, points)
        table = to_latex(report.sweep_rows(result, points), notes)
        disk.write_bytes(latex, table.encode(errors="replace"))
    if plot:
        from sapphire_sim.report.plot import save_figure
        from sapphire_sim.tools.sweep.plot import sweep_figure

        save_figure(plot, sweep_figure(result, points))
    return exit_status(result, points)
