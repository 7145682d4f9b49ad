"""`sapphire_sim.profile`."""

import functools
import os
from typing import TYPE_CHECKING, Any

from sapphire_sim.errors import InputError, shown
from sapphire_sim.report.result import Report, report_of
from sapphire_sim.support import disk
from sapphire_sim.support.arguments import whole_number
from sapphire_sim.targets.base import warn_in_python
from sapphire_sim.targets.resolve import TargetOption, from_python
from sapphire_sim.tools.profile import report
from sapphire_sim.tools.profile.overview import Overview, overview_of
from sapphire_sim.tools.profile.profiler import Profile, profile_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOP = 10


def profile(
    target: TargetOption,
    other: TargetOption | None = None,
    *,
    top: int = TOP,
    html: disk.FilePath | None = None,
    **options: Any,
) -> Report:
    """Profiles one run of a program, a scheme's step or firmware; with `other`, compares two.

    The further keywords are the command's other options, such as `step`, `seed` and `chip`.
    """
    top = whole_number("top", top, 0)
    if html is not None and not is_page_name(html):
        raise InputError(f"`html` is a path that ends in .html, not {shown(html)}")
    targets = from_python([target] if other is None else [target, other], options)
    inputs = [file for each in targets for file in each.input_files()]
    if html is not None:
        disk.refuse_overwriting(html, inputs)
    for warning in (warning for each in targets for warning in each.prepare()):
        warn_in_python(warning)
    profiles = [
        profile_of(each, warn_in_python, with_history=True, with_cache=html is not None)
        for each in targets
    ]
    if html is not None:
        write_page(html, *profiles)
    failures = report.failures(profiles)
    return report_of(
        json_text=report.profile_json(*profiles),
        text="\n".join([report.text_of(profiles, top), *failures]),
        rows=report.line_rows(profiles),
        caption="; ".join(map(report.headline, profiles)),
        notes=[*dict.fromkeys(note for each in profiles for note in report.notes(each)), *failures],
        draw=functools.partial(_draw, list(map(overview_of, profiles))),
        inputs=inputs,
        ok=not failures,
    )


def is_page_name(path: object) -> bool:
    name = os.fspath(path) if isinstance(path, (str, os.PathLike)) else ""
    return str(name).lower().endswith((".html", ".htm"))


def write_page(path: disk.FilePath, *profiles: Profile) -> None:
    from sapphire_sim.tools.profile.page import profile_page

    disk.write_bytes(path, profile_page(*profiles).encode())


def _draw(overviews: list[Overview]) -> "Figure":
    from sapphire_sim.tools.profile.plot import profile_figure

    return profile_figure(overviews)
