"""A profile, or two side by side, as text and as JSON."""

import json
import math
import os
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from sapphire_sim.errors import Location, printable
from sapphire_sim.report.basis import basis_text, own_prices_notes
from sapphire_sim.report.chip import chip_cells, chip_json, chip_notes, on_chip
from sapphire_sim.report.json_report import SCHEMA, known
from sapphire_sim.report.text import aligned, energy_range_text, energy_text, point_text, time_text
from sapphire_sim.tools.profile.profiler import (
    HOST_FILE,
    Profile,
    Spent,
    groupings_of,
    launches_of,
    line_of,
    total_of,
)

TITLES = {
    "functions": "By function",
    "routines": "By routine",
    "lines": "By line",
    "calls": "By line, with the macros that it calls",
    "macros": "By innermost macro",
    "kinds": "By kind of instruction",
    "commands": "By command",
    "units": "By unit",
    "launches": "The core's instructions, under the line that launched them",
}
_CODE_WIDTH = 60
_LEAST_CALL = 0.02  # The text leaves out a call with a smaller share of the cycles.
_FIRMWARE_KEYS = ("energy_range_nj", "code_bytes", "data_bytes", "stack_bytes", "overlap_cycles")
_NOTHING = Spent(0, 0, 0.0)


def label(key: Location | str) -> str:
    if isinstance(key, str):
        return key
    if key.file == HOST_FILE:
        return f"{HOST_FILE} {key.text}"
    return f"{os.path.basename(key.file)}:{key.line}  {key.text.strip()[:_CODE_WIDTH]}"


def headline(profile: Profile) -> str:
    return totals_text(profile) + on_chip(profile.chip)


def totals_text(profile: Profile) -> str:
    _, cycles, energy = profile.total
    ends = profile.firmware_cost and profile.firmware_cost.energy_range_nj
    figures = (
        f"{cycles:,} cycles{f' ({profile.basis})' if profile.basis else ''}",
        time_text(cycles / profile.point.fmhz),
        *[energy_range_text(*ends) if ends else energy_text(energy)] * (not math.isnan(energy)),
    )
    return f"{profile.subject} at {point_text(profile.point)}: {', '.join(figures)}"


def groupings(*profiles: Profile) -> list[str]:
    has_macros = any(source.location.caller for each in profiles for source in each.spent)
    # A rival's list repeats a few commands, so its lines are only in the JSON and on the page.
    idle = ("calls", "macros") * (not has_macros) + ("lines",) * profiles[0].is_rivals
    return [name for name in groupings_of(*profiles) if name not in idle]


def known_columns(rows: Sequence[Sequence[Any]], profile: Profile) -> list[Any]:
    """Leaves out what a rival does not have."""
    absent = ("Energy", "In macros") * profile.is_rivals
    return [[c for head, c in zip(rows[0], row, strict=True) if head not in absent] for row in rows]


def _most(groups: dict[Any, Spent], top: int) -> list[tuple[str, Spent]]:
    """Labels the costliest groups, in the order that they have, and sums the others."""
    if len(groups) <= top + 1 or not top:
        return [(label(key), spent) for key, spent in groups.items()]
    kept = set(sorted(groups, key=lambda key: -groups[key].cycles)[:top])
    rest = [spent for key, spent in groups.items() if key not in kept]
    shown = [(label(key), spent) for key, spent in groups.items() if key in kept]
    return [*shown, (f"({len(rest)} more)", total_of(rest))]


def launch_rows(profile: Profile, top: int) -> list[tuple[str, Spent]]:
    rows = []
    for each in launches_of(profile)[: top or None]:
        rows.append((f"{label(each.location)}  (in {each.function})", each.total))
        rows += [(f"  - {text}", spent) for text, spent in _most(each.statements, top)]
    return rows


def call_rows(profile: Profile, *, every: bool) -> list[list[str]]:
    """Gives the table of firmware's calls, with its header."""
    total = profile.total.cycles
    rows = [["Cycles", "%", "Alone", "Overlap", "Waiting", "Launched", "The host's time, by call"]]
    for call in profile.call_tree:
        if every or call.cycles >= _LEAST_CALL * total:
            path, *figures = call
            share = f"{100 * call.cycles / total:.1f}"
            cells = (f"{each:,}" if each else "" for each in figures)
            rows.append([f"{call.cycles:,}", share, *cells, "  " * (len(path) - 1) + path[-1]])
    return rows


def _row(text: str, spent: Spent, total: int) -> list[str]:
    count, cycles, energy = spent
    return [f"{cycles:,}", f"{100 * cycles / total:.1f}", energy_text(energy), f"{count:,}", text]


def profile_text(profile: Profile, top: int) -> str:
    lines, total = [headline(profile)], profile.total.cycles
    if profile.call_tree:
        lines += ["", *aligned(call_rows(profile, every=not top), left=(6,))]
    for name in groupings(profile):
        groups = _most(profile.by(groupings_of(profile)[name]), top)
        rows = [["Cycles", "%", "Energy", "Count", TITLES[name]]]
        rows = known_columns(rows + [_row(*group, total) for group in groups], profile)
        lines += ["", *aligned(rows, left=(len(rows[0]) - 1,))]
    if launches := launch_rows(profile, top):
        rows = [["Cycles", "%", "Energy", "Count", TITLES["launches"]]]
        lines += ["", *aligned(rows + [_row(*each, total) for each in launches], left=(4,))]
    return _closed(lines, notes(profile), profile.seed)


def _closed(lines: list[str], notes: Iterable[str], seed: int) -> str:
    wrapped = (line for note in notes for line in textwrap.wrap(note, 100))
    return "\n".join(map(printable, [*lines, "", *wrapped, f"Seed: {seed}"]))


def notes(profile: Profile) -> list[str]:
    return _host_notes(profile) + chip_notes(profile.chip)


def _host_notes(profile: Profile) -> list[str]:
    basis = [basis_text(profile.basis, profile.chip)] if profile.basis else []
    if not (cost := profile.firmware_cost):
        actions = (each.location.text for each in profile.spent if each.location.file == HOST_FILE)
        return basis + own_prices_notes(actions)
    core = cost.breakdown["core"]
    waiting = core - (cost.overlap_cycles or 0)
    work = (
        f"The host works alone for {cost.cycles - core:,} cycles and beside the core for "
        f"{cost.overlap_cycles:,}, and waits for it for {waiting:,}."
    )
    memory = f"Code: {cost.code_bytes:,} bytes. Data: {cost.data_bytes:,} bytes, with the stack."
    return [*[work] * bool(core), memory, f"{basis[0]} The tables take the lower figure."]


def compared(first: Profile, second: Profile, name: str) -> list[list[str]]:
    """Gives the rows of a table that compares one grouping, with its header."""
    grouping = groupings_of(first, second)[name]
    groups = first.by(grouping), second.by(grouping)
    pairs = {key: [each.get(key, _NOTHING) for each in groups] for key in groups[0] | groups[1]}
    rows = [["Cycles A", "B", "Change", "Energy A", "B", TITLES[name]]]
    for key, (a, b) in (*pairs.items(), ("In all", (first.total, second.total))):
        change = f"{b.cycles - a.cycles:+,}" if a.cycles != b.cycles else ""
        energies = energy_text(a.energy_nj), energy_text(b.energy_nj)
        rows.append([f"{a.cycles:,}", f"{b.cycles:,}", change, *energies, key])
    return [[*row[:3], row[-1]] for row in rows] if first.is_rivals else rows


def comparable(first: Profile, second: Profile) -> list[str]:
    """Lists the groupings to compare. Two programs have no lines in common, so those are out."""
    return [name for name in groupings(first, second) if name not in ("lines", "calls")]


def comparison_text(first: Profile, second: Profile) -> str:
    lines = [f"A: {headline(first)}", f"B: {headline(second)}"]
    for name in comparable(first, second):
        rows = compared(first, second, name)
        lines += ["", *aligned(rows, left=(len(rows[0]) - 1,))]
    chips = dict.fromkeys((first.chip, second.chip))  # Each `Program` may bring its own.
    return _closed(lines, dict.fromkeys(n for chip in chips for n in chip_notes(chip)), first.seed)


def text_of(profiles: Sequence[Profile], top: int) -> str:
    return comparison_text(*profiles) if profiles[1:] else profile_text(profiles[0], top)


def failures(profiles: Sequence[Profile]) -> list[str]:
    failed = [each.subject for each in profiles if each.mismatches]
    return [f"NO MATCH in {' and '.join(failed)}"] if failed else []


def line_rows(profiles: Sequence[Profile]) -> list[dict[str, Any]]:
    """Gives the table by line. The rows of two profiles each start with their subject."""
    has_variant = any(chip_cells(each.chip) for each in profiles)
    return [
        ({"subject": each.subject} if profiles[1:] else {})
        | ({"chip": each.chip.name} if has_variant else {})
        | _entry(*group)
        for each in profiles
        for group in each.by(line_of).items()
    ]


def _entry(key: Location | str, spent: Spent) -> dict[str, Any]:
    figures = spent._asdict() | {"energy_nj": known(spent.energy_nj)}
    if isinstance(key, str):
        return {"name": key, **figures}
    return {"file": key.file, "line": key.line, "text": key.text.strip(), **figures}


def _document(profile: Profile) -> dict[str, Any]:
    (_, cycles, energy), cost = profile.total, profile.firmware_cost
    launches = [
        _entry(each.location, each.total)
        | {
            "function": each.function,
            "instructions": [_entry(*own) for own in each.statements.items()],
        }
        for each in launches_of(profile)
    ]
    calls = [{"cycles": call.cycles, **call._asdict()} for call in profile.call_tree]
    return {
        "subject": profile.subject,
        "chip": chip_json(profile.chip),
        "cycles": cycles,
        "time_us": cycles / profile.point.fmhz,
        "energy_nj": known(energy),
        **({"basis": profile.basis} if profile.basis else {}),
        **({name: getattr(cost, name) for name in _FIRMWARE_KEYS} if cost else {}),
        **{
            name: [_entry(*group) for group in profile.by(key).items()]
            for name, key in groupings_of(profile).items()
        },
        **({"launches": launches} if "functions" in groupings_of(profile) else {}),
        **({"call_tree": calls} if calls else {}),
    }


def profile_json(first: Profile, second: Profile | None = None) -> str:
    document = {
        "schema": SCHEMA,
        "seed": first.seed,
        "vdd": first.point.vdd,
        "fmhz": first.point.fmhz,
    }
    other = {"compared_with": _document(second)} if second else {}
    return json.dumps(document | _document(first) | other, indent=2)
