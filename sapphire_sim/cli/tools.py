"""`check`, `profile` and `debug`. What each needs is imported only when it runs."""

import sys
from typing import Any

import click

from sapphire_sim.asm.program import FileName, assemble
from sapphire_sim.cli import options
from sapphire_sim.errors import Diagnostic
from sapphire_sim.isa import rules
from sapphire_sim.model.power import OperatingPoint
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.runner import Options
from sapphire_sim.storage import disk


@click.command(short_help="Find a program's faults without running it.")
@click.argument("prog")
@options.define_option
@options.cdt_option
@options.free_rw_option
@options.json_option
def check(
    *, prog: str, defines: tuple[str, ...], cdt: str | None, free_rw: bool, as_json: bool
) -> int:
    """Follow every path of PROG. Errors and warnings exit with 1, and notes with 0.

    To waive a finding, end its line with `# waive KIND: REASON`.
    """
    from sapphire_sim.analysis import check as checker
    from sapphire_sim.report.check_report import check_json, check_text

    program = assemble(FileName(prog), defines=defines, cdt=cdt)
    excess = rules.too_long(program.words)
    for warning in program.warnings:
        if not (excess and excess in warning):  # that one is a finding
            print(warning, file=sys.stderr)
    report = checker.check(program, free_rw=free_rw)
    print(check_json(report) if as_json else check_text(report))
    return 0 if report.passed else 1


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
    from sapphire_sim.analysis.profile import profile_program, profile_step
    from sapphire_sim.analysis.round_trips import Plan
    from sapphire_sim.analysis.targets import parameters, scheme_named
    from sapphire_sim.report import profile_report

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
        from sapphire_sim.report.profile_page import profile_page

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


@click.command(short_help="Step through a program.")
@click.argument("prog")
@options.define_option
@options.cdt_option
@options.vdd_option
@options.fmhz_option
@options.seed_option
@click.option(
    "--iteration", type=click.IntRange(min=0), metavar="I", help="That one of a batch, from 0."
)
@options.free_rw_option
@options.max_instructions_option
def debug(*, prog: str, defines: tuple[str, ...], cdt: str | None, **settings: Any) -> int:
    """Step through PROG, with gdb's short commands from the terminal or from standard input.

    `help` lists them. It saves no files of the program's.
    """
    from sapphire_sim.cli.debug_session import Session

    return Session(options.load_program(prog, defines, cdt), settings).run()
