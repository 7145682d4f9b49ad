"""`sapphire-sim kat`."""

import contextlib
import json
from collections.abc import Callable, Iterator

import click

from sapphire_sim.chip.rivals import Accelerator
from sapphire_sim.options import (
    accelerator_option,
    claim_outputs,
    host_option,
    jobs_option,
    json_option,
    scheduler_option,
)
from sapphire_sim.report.progress import Progress
from sapphire_sim.tools.kat.api import run_kat
from sapphire_sim.tools.kat.cases import Platform


@contextlib.contextmanager
def _progress(count: int) -> Iterator[Callable[[], None]]:
    with Progress(count, "cases") as progress:
        yield progress.advance


@click.command(short_help="Check known answers, or write them: NIST's ACVP JSON, or an .rsp file.")
@click.argument("file", required=False)
@click.option(
    "--scheme", metavar="NAME", help="The scheme that the file is for: a name, or FILE.py."
)
@click.option("-o", "output", metavar="FILE", help="Answer a request, and write the response here.")
@click.option(
    "-D",
    "defines",
    multiple=True,
    metavar="PARAMETER=VALUE",
    help="Change a parameter of the scheme that --scheme names.",
)
@host_option
@accelerator_option
@jobs_option
@scheduler_option
@json_option
def kat(
    *,
    file: str | None,
    scheme: str | None,
    output: str | None,
    defines: tuple[str, ...],
    host: str | None,
    chip: Accelerator,
    jobs: int,
    scheduler: str | None,
    as_json: bool,
) -> int:
    """Run every case in FILE on the simulated chip, with standard sampling, and compare.

    With -o, FILE is a request: a .req file, or an ACVP prompt. With --scheme too, FILE may be
    left out, for the 100 requests of NIST's generator.
    """

    claim_outputs({"-o": output})
    platform = Platform(host or "python", chip)
    report = run_kat(file, output, scheme, platform, defines, jobs, scheduler, _progress)
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)
    return int(not report.ok)
