"""A profile as one page that needs nothing else: no script, and no other file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import printable
from sapphire_sim.report.chip import on_chip
from sapphire_sim.report.text import energy_text
from sapphire_sim.support.text import split_lines
from sapphire_sim.tools.profile import charts, report
from sapphire_sim.tools.profile.profiler import HOST_FILE, Profile, groupings_of, line_of

_SOURCE_HEADER = ["Cycles", "Energy", "Count", "In macros", "Line", "Source"]


class _Listing(NamedTuple):
    file: str
    rows: list[Sequence[object]]
    heats: list[float]  # Each row's cycles are given as a share of the costliest line's.


def _listings(profile: Profile) -> Iterator[_Listing]:
    own = {place[:2]: spent for place, spent in profile.by(line_of).items()}
    in_calls: Counter[tuple[str, int]] = Counter()
    files: dict[str, dict[int, str]] = {name: {} for name in profile.sources}
    for source, (_, cycles, _) in profile.spent.items():
        for place in source.location.chain():
            files.setdefault(place.file, {})[place.line] = place.text
        for call in {place[:2] for place in source.location.chain()[1:]}:
            in_calls[call] += cycles
    files.pop(HOST_FILE, None)
    costliest = max(spent.cycles for spent in own.values())
    for file, lines in files.items():
        if file in profile.sources:
            lines = dict(enumerate(split_lines(profile.sources[file]), 1))
        listing = _Listing(charts.portable(file), [_SOURCE_HEADER], [])
        for number, code in sorted(lines.items()):
            spent, called = own.get((file, number)), in_calls[file, number]
            figures = ("",) * 3
            if spent:
                figures = f"{spent.cycles:,}", energy_text(spent.energy_nj), f"{spent.count:,}"
            listing.rows.append([*figures, f"{called:,}" if called else "", number, code])
            listing.heats.append(spent.cycles / costliest if spent else 0)
        yield listing._replace(rows=report.known_columns(listing.rows, profile))


def _totals(profile: Profile) -> Iterator[list[list[str]]]:
    names, keys = report.comparable(profile, profile), groupings_of(profile)
    tables = {name: list(profile.by(keys[name]).items()) for name in names}
    for name, groups in (tables | {"launches": report.launch_rows(profile, 0)}).items():
        if rows := [[f"{s.cycles:,}", energy_text(s.energy_nj), key] for key, s in groups]:
            yield report.known_columns([["Cycles", "Energy", report.TITLES[name]], *rows], profile)


def _section(profile: Profile) -> dict[str, object]:
    assert profile.history is not None
    return {
        "subject": profile.subject + on_chip(profile.chip),
        "headline": report.headline(profile),
        "seed": profile.seed,
        "power": charts.power_chart(profile, profile.history),
        "has_cache": not profile.is_rivals,
        "cache": isinstance(profile.chip, Chip)
        and charts.cache_chart(profile.chip, profile.history),
        "notes": report.notes(profile),
        "calls": report.call_rows(profile, every=True) if profile.call_tree else None,
        "totals": _totals(profile),
        "listings": _listings(profile),
    }


def _without_controls(value: object) -> object:
    """Makes text printable. Markup that a macro has rendered subclasses `str`, and is kept."""
    return printable(value.expandtabs(4)) if type(value) is str else value


def profile_page(first: Profile, second: Profile | None = None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=_without_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    comparisons = []
    if second:
        comparisons = [report.compared(first, second, n) for n in report.comparable(first, second)]
    return environment.get_template("page.html").render(
        profiles=[_section(each) for each in (first, second) if each],
        comparisons=comparisons,
        width=charts.WIDTH,
    )
