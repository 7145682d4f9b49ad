"""`sapphire-sim profile`."""

import sys
from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.tools.profile.api import TOP, is_page_name, write_page
from sapphire_sim.tools.profile.profiler import profile_of
from sapphire_sim.tools.profile.report import failures, profile_json, text_of


@click.command(short_help="Show where a program's cycles and energy go, or compare two.")
@click.argument("target")
@click.argument("other", required=False)
@options.accelerator_option
@options.define_option
@options.cdt_option
@click.option("--step", metavar="STEP", help="The step of a scheme, such as keygen.")
@options.sampling_option
@options.method_option
@options.host_option
@options.vdd_option
@options.fmhz_option
@options.seed_option
@options.free_rw_option
@options.max_instructions_option
@options.firmware_options
@click.option(
    "--top",
    type=click.IntRange(min=0),
    default=TOP,
    show_default=True,
    metavar="N",
    help="Rows in each table of the text; 0 is all.",
)
@click.option("--html", metavar="FILE", help="Write the source, the power and the cache as a page.")
@options.json_option
def profile(
    *,
    target: str,
    other: str | None,
    seed: int | None,
    top: int,
    html: str | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Profile one run of TARGET, a program, a scheme's step or firmware; with OTHER, compare two.

    It saves no files of the program's.
    """

    if html is not None and not is_page_name(html):
        raise click.UsageError("the name for --html must end in .html")
    names = [name for name in (target, other) if name is not None]
    targets = options.targets(*names, seed=choose_seed(seed), **settings)
    options.claim_outputs({"--html": html}, (f for each in targets for f in each.input_files()))
    profiles = [
        profile_of(options.prepared(each), options.warn, with_history=bool(html))
        for each in targets
    ]
    if html:
        write_page(html, *profiles)
    print(profile_json(*profiles) if as_json else text_of(profiles, top))
    for failure in (failed := failures(profiles)):
        print(failure, file=sys.stderr)
    return 1 if failed else 0
