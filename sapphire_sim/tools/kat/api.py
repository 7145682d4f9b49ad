"""`sapphire_sim.kat`, which the command also runs."""

import contextlib
import functools
import gzip
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from sapphire_sim.asm.loader import DefinesOption
from sapphire_sim.chip.reading import ChipOption, accelerator_from
from sapphire_sim.errors import InputError, one_of, shown
from sapphire_sim.protocols import catalogue
from sapphire_sim.report.chip import on_chip
from sapphire_sim.report.result import Report, report_of
from sapphire_sim.support import disk
from sapphire_sim.support.pools import open_workers
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.kat import report, requests, verdicts
from sapphire_sim.tools.kat.cases import Platform
from sapphire_sim.tools.kat.steps import Version

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# It takes the number of cases, and gives what to call after each.
Watch = Callable[[int], AbstractContextManager[Callable[[], None]]]


def kat(
    file: disk.FilePath | None = None,
    *,
    scheme: catalogue.SchemeName | None = None,
    output: disk.FilePath | None = None,
    host: str = "python",
    chip: ChipOption = None,
    defines: DefinesOption = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Report:
    """Checks a file of known answers. With `output`, it answers the file as a request instead.

    `scheme` may be built in, or your own: a class, a .py file or an installed name. With both
    `scheme` and `output`, a `file` of None stands for the 100 requests of NIST's generator.
    """
    paths = _path("file", file), _path("output", output)
    if not isinstance(host, str) or host not in catalogue.HOSTS:
        raise InputError(f"host is {one_of(catalogue.HOSTS)}, not {shown(host)}")
    platform = Platform(host, accelerator_from(chip))
    return run_kat(*paths, scheme, platform, defines, jobs, scheduler, _unwatched)


def run_kat(
    file: str | None,
    output: str | None,
    scheme: catalogue.SchemeName | None,
    platform: Platform,
    defines: DefinesOption,
    jobs: int,
    scheduler: str | None,
    watch: Watch,
) -> Report:
    if file is None and (output is None or scheme is None):
        raise InputError("name a file, or for NIST's 100 requests a scheme and an output")
    chosen = _chosen(scheme, platform, defines)
    if chosen and chosen.target:  # A rival's build follows the scheme.
        platform = platform._replace(chip=chosen.target.accelerator)
    inputs = list(chosen.target.input_files()) if chosen and chosen.target else []
    if output is None:
        assert file is not None
        inputs += verdicts.files_read(file)
        request, cases = None, verdicts.read_cases(file, chosen)
    else:
        inputs += [file] if file else []
        disk.refuse_overwriting(output, inputs)
        request = requests.read_request(file, chosen)
        cases = request.cases
    name = requests.NISTS_REQUEST if file is None else file
    with open_workers(jobs, scheduler) as workers, watch(len(cases)) as on_case:
        found = verdicts.tally(name, cases, platform, workers, on_case)
    ok = not found.total("failed")
    if request and output is not None:
        found = found._replace(is_response=True, output=output if ok else None)
        if ok:
            data = request.response(found.outcomes).encode()
            is_gzip = output.lower().endswith(".gz")
            disk.write_bytes(output, gzip.compress(data, mtime=0) if is_gzip else data)
    rows, caption = report.kat_rows(found), f"Known answers: {name}{on_chip(platform.chip)}"
    return report_of(
        json_text=report.kat_json(found),
        text=report.kat_text(found),
        rows=rows,
        caption=caption,
        notes=report.kat_notes(found),
        draw=functools.partial(_draw, rows, report.status_words(found), caption),
        inputs=inputs,
        ok=ok,
    )


def _chosen(scheme: Any, platform: Platform, defines: DefinesOption) -> Version | None:
    if scheme is None:
        if defines:
            raise InputError("a parameter can be changed only in a scheme that is named")
        return None
    # Where a built-in scheme has no firmware, its cases are skipped, with the reason.
    is_built_in = isinstance(scheme, str) and catalogue.is_name(scheme)
    host = None if is_built_in else platform.host
    target = SchemeTarget.create(scheme, defines=defines, seed=0, host=host, chip=platform.chip)
    target.prepare()
    return Version(target.scheme.title, target=target)


def _path(name: str, value: object) -> str | None:
    if value is not None and not isinstance(value, (str, os.PathLike)):
        raise InputError(f"`{name}` is a path, not {shown(value)}")
    return None if value is None else os.fsdecode(value)


@contextlib.contextmanager
def _unwatched(count: int) -> Iterator[Callable[[], None]]:
    yield lambda: None


def _draw(rows: list[dict[str, Any]], words: list[str], title: str) -> "Figure":
    from sapphire_sim.tools.kat.plot import kat_figure

    return kat_figure(rows, words, title)
