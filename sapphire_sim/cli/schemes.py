"""`sapphire-sim protocol` and `sapphire-sim kat`. What they need is imported only when they run."""

from collections.abc import Sequence

import click

from sapphire_sim.cli.options import check_plot_name, fmhz_option, json_option, vdd_option
from sapphire_sim.cli.progress import Progress
from sapphire_sim.errors import InputError
from sapphire_sim.model.power import OperatingPoint
from sapphire_sim.runner.entropy import choose_seed


@click.command(short_help="Run a whole scheme, host and core, and report each step's cost.")
@click.argument("names", nargs=-1, metavar="[NAME]")
@click.option(
    "--sampling",
    type=click.Choice(("standard", "chip"), case_sensitive=False),
    help="Byte for byte, or with the core's own samplers.  [default: standard]",
)
@click.option(
    "-D",
    "changes",
    multiple=True,
    metavar="PARAMETER=VALUE",
    help="Change a parameter, such as k or eta1, for a variant.",
)
@click.option(
    "--iter",
    "iterations",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Report the means and the spread of N round trips.",
)
@click.option(
    "--seed", type=int, metavar="N", help="Repeat a run.  [default: a fresh seed, reported]"
)
@vdd_option
@fmhz_option
@click.option("--plot", metavar="FILE", help="Draw each step's breakdown, as PNG, SVG or PDF.")
@click.option(
    "--table",
    is_flag=True,
    help="Set both samplings side by side in Markdown, for each NAME or else the FIPS schemes.",
)
@json_option
def protocol(
    *,
    names: tuple[str, ...],
    sampling: str | None,
    changes: tuple[str, ...],
    iterations: int,
    seed: int | None,
    vdd: float,
    fmhz: float | None,
    plot: str | None,
    table: bool,
    as_json: bool,
) -> int:
    """Run the scheme NAME from key generation to its end. Without NAME, list the schemes."""
    from sapphire_sim.analysis.round_trips import Plan, RoundTrips
    from sapphire_sim.protocols.catalogue import STANDARDS
    from sapphire_sim.report import protocol_json, protocol_text

    point, given = OperatingPoint(vdd=vdd, fmhz=fmhz), _parameters(changes)
    if table and (sampling or plot or as_json):
        raise click.UsageError("--table goes with none of --sampling, --plot and --json")
    if not table and len(names) > 1:
        raise click.UsageError("name one scheme, or add --table")
    if not (table or names):
        if sampling or changes or plot or iterations > 1:
            raise click.UsageError("name a scheme: `sapphire-sim protocol` alone lists them")
        print(protocol_json.catalogue_json() if as_json else protocol_text.catalogue_text())
        return 0
    if plot is not None:
        check_plot_name(plot)
    seed = choose_seed(seed)
    studies = [
        RoundTrips(Plan(name, given, each, point, seed))
        for name in names or STANDARDS
        for each in (("standard", "chip") if table else (sampling or "standard",))
    ]
    with Progress(iterations * len(studies), "round trips") as progress:
        for study in studies:
            for _ in range(iterations):
                study.run_next()
                progress.advance()
    if table:
        print(protocol_text.markdown_table(studies))
    else:
        report = protocol_json.round_trips_json if as_json else protocol_text.round_trips_text
        print(report(studies[0]), flush=True)
    if plot is not None:
        from sapphire_sim.report.protocol_plot import save_protocol_plot

        save_protocol_plot(plot, studies[0])
    return 1 if any(study.mismatches for study in studies) else 0


def _parameters(changes: Sequence[str]) -> dict[str, int]:
    values = {}
    for change in changes:
        name, _, value = change.partition("=")
        try:
            values[name.strip().lower()] = int(value)
        except ValueError:
            raise InputError(
                f"-D takes a parameter and an integer, such as k=5; not '{change}'"
            ) from None
    return values


@click.command(short_help="Check a file of known answers: NIST's ACVP JSON, or an .rsp file.")
@click.argument("file")
@click.option("--scheme", metavar="NAME", help="The scheme that the file is for.")
@json_option
def kat(*, file: str, scheme: str | None, as_json: bool) -> int:
    """Run every case in FILE on the simulated chip, with standard sampling, and compare."""
    from sapphire_sim.analysis.kat import read_cases, tally
    from sapphire_sim.report import kat_report

    cases = read_cases(file, scheme)
    with Progress(len(cases), "cases") as progress:
        verdicts = tally(file, cases, progress.advance)
    print(kat_report.kat_json(verdicts) if as_json else kat_report.kat_text(verdicts))
    return 1 if verdicts.total("failed") else 0
