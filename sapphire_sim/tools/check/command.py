"""`sapphire-sim check`."""

from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.support import limits
from sapphire_sim.tools.check.api import SEED, check_target
from sapphire_sim.tools.check.report import check_json, check_text
from sapphire_sim.tools.check.scheme_report import SchemeReport


@click.command(short_help="Find the faults of a program, or of a scheme's routines.")
@click.argument("target")
@options.chip_option
@options.define_option
@options.cdt_option
@options.free_rw_option
@click.option("--step", metavar="STEP", help="Only the routines of this step of a scheme.")
@options.sampling_option
@options.method_option
@click.option("--seed", type=int, metavar="N", help=f"A scheme's run's.  [default: {SEED}]")
@click.option(
    "--iter",
    "iterations",
    type=options.Count(1, limits.ITERATIONS),
    metavar="N",
    help="Look for a scheme's routines in N round trips.  [default: 1]",
)
@options.json_option
def check(
    *, target: str, seed: int | None, iterations: int | None, as_json: bool, **settings: Any
) -> int:
    """Follow every path of TARGET, a program or each routine that a scheme loads.

    Errors and warnings exit with 1, and notes with 0. To waive a finding, end its line with
    `# waive KIND: REASON`.
    """

    (found,) = options.targets(target, seed=SEED if seed is None else seed, **settings)
    report = check_target(found, seed, iterations, options.warn)
    print(check_json(report) if as_json else check_text(report), flush=True)
    if isinstance(report, SchemeReport) and report.error:
        raise report.error
    return 0 if report.passed else 1
