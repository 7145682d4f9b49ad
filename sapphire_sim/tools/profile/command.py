"""`sapphire-sim profile`."""

import sys
from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.errors import Diagnostic
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.runner import Options
from sapphire_sim.support import disk
from sapphire_sim.targets.names import parameters, scheme_named
from sapphire_sim.targets.round_trips import Plan
from sapphire_sim.tools.profile import report as profile_report
from sapphire_sim.tools.profile.profiler import profile_program, profile_step


def _print_warnings(event: object) -> None:
    if isinstance(event, Diagnostic):
        print(event, file=sys.stderr)


@click.command(short_help="Show where a program's cycles and energy go, or compare two.")
@click.argument("target")
@click.argument("other", required=False)
@options.define_option
@options.cdt_option
@click.option("--step", metavar="STEP", help="The step of a scheme, such as keygen.")
@options.sampling_option
@options.vdd_option
@options.fmhz_option
@options.seed_option
@options.free_rw_option
@options.max_instructions_option
@click.option(
    "--top",
    type=click.IntRange(min=0),
    default=10,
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
    defines: tuple[str, ...],
    cdt: str | None,
    step: str | None,
    sampling: str | None,
    vdd: float,
    fmhz: float | None,
    seed: int | None,
    free_rw: bool,
    max_instructions: int,
    top: int,
    html: str | None,
    as_json: bool,
) -> int:
    """Profile one run of TARGET, a program or a scheme's step; with OTHER, compare the two.

    It saves no files of the program's.
    """

    if html is not None:
        if not html.lower().endswith((".html", ".htm")):
            raise click.UsageError("the name for --html must end in .html")
        options.refuse_overwriting(html, target, other, cdt)
    point, seed = OperatingPoint(vdd=vdd, fmhz=fmhz), choose_seed(seed)

    schemes = {name: scheme_named(name) for name in (target, other) if name is not None}
    if all(schemes.values()) or not any(schemes.values()):
        options.refuse_what_does_not_apply(schemes[target])

    def one(name: str) -> Any:
        if scheme := schemes[name]:
            plan = Plan(scheme, parameters(defines), sampling or "standard", point, seed)
            return profile_step(plan, step and step.lower(), with_history=bool(html))
        settings = Options(point, seed, free_rw, max_instructions=max_instructions)
        program = options.load_program(name, defines, cdt)
        return profile_program(program, settings, _print_warnings, with_history=bool(html))

    first, second = one(target), None if other is None else one(other)
    if html:  # before the tables, which a pipe to `head` may cut short
        from sapphire_sim.tools.profile.page import profile_page

        disk.write_bytes(html, profile_page(first, second).encode())
    if as_json:
        print(profile_report.profile_json(first, second))
    elif second:
        print(profile_report.comparison_text(first, second))
    else:
        print(profile_report.profile_text(first, top))
    if failed := [each.subject for each in (first, second) if each and each.mismatches]:
        print(f"NO MATCH in {' and '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0
