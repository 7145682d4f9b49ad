"""A profile, or two side by side, as text and as JSON."""

import json
import os
from typing import Any

from sapphire_sim.errors import Location, printable
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.report.text import aligned, energy_text, point_text, time_text
from sapphire_sim.tools.profile.profiler import GROUPINGS, HOST_FILE, Profile, Spent, total_of

TITLES = {
    "lines": "By line",
    "calls": "By line, with the macros that it calls",
    "macros": "By innermost macro",
    "kinds": "By kind of instruction",
    "units": "By unit",
}
_CODE_WIDTH = 60
_NOTHING = Spent(0, 0, 0.0)


def label(key: Location | str) -> str:
    if isinstance(key, str):
        return key
    if key.file == HOST_FILE:
        return f"{HOST_FILE} {key.text}"
    return f"{os.path.basename(key.file)}:{key.line}  {key.text.strip()[:_CODE_WIDTH]}"


def headline(profile: Profile) -> str:
    _, cycles, energy = profile.total
    figures = f"{cycles:,} cycles, {time_text(cycles / profile.point.fmhz)}, {energy_text(energy)}"
    return f"{profile.subject} at {point_text(profile.point)}: {figures}"


def groupings(*profiles: Profile) -> list[str]:
    has_macros = any(source.location.caller for each in profiles for source in each.spent)
    return [name for name in GROUPINGS if has_macros or name not in ("calls", "macros")]


def profile_text(profile: Profile, top: int) -> str:
    lines, total = [headline(profile)], profile.total.cycles
    for name in groupings(profile):
        groups = [(label(key), spent) for key, spent in profile.by(GROUPINGS[name]).items()]
        if len(groups) > top + 1 and top:
            rest = [spent for _, spent in groups[top:]]
            groups[top:] = [(f"({len(rest)} more)", total_of(rest))]
        rows = [["Cycles", "%", "Energy", "Count", TITLES[name]]]
        rows += [
            [f"{cycles:,}", f"{100 * cycles / total:.1f}", energy_text(energy), f"{count:,}", text]
            for text, (count, cycles, energy) in groups
        ]
        lines += ["", *aligned(rows, left=(4,))]
    return "\n".join(map(printable, [*lines, "", f"Seed: {profile.seed}"]))


def compared(first: Profile, second: Profile, name: str) -> list[list[str]]:
    """Gives the rows of a table that compares one grouping, with its header."""
    groups = first.by(GROUPINGS[name]), second.by(GROUPINGS[name])
    pairs = {key: [each.get(key, _NOTHING) for each in groups] for key in groups[0] | groups[1]}
    rows = [["Cycles A", "B", "Change", "Energy A", "B", TITLES[name]]]
    for key, (a, b) in (*pairs.items(), ("In all", (first.total, second.total))):
        change = f"{b.cycles - a.cycles:+,}" if a.cycles != b.cycles else ""
        energies = energy_text(a.energy_nj), energy_text(b.energy_nj)
        rows.append([f"{a.cycles:,}", f"{b.cycles:,}", change, *energies, key])
    return rows


def comparable(first: Profile, second: Profile) -> list[str]:
    """Lists the groupings to compare. Two programs have no lines in common, so those are out."""
    return [name for name in groupings(first, second) if name not in ("lines", "calls")]


def comparison_text(first: Profile, second: Profile) -> str:
    lines = [f"A: {headline(first)}", f"B: {headline(second)}"]
    for name in comparable(first, second):
        lines += ["", *aligned(compared(first, second, name), left=(5,))]
    return "\n".join(map(printable, [*lines, "", f"Seed: {first.seed}"]))


def _document(profile: Profile) -> dict[str, Any]:
    def entry(key: Location | str, spent: Spent) -> dict[str, Any]:
        if isinstance(key, str):
            return {"name": key, **spent._asdict()}
        return {"file": key.file, "line": key.line, "text": key.text.strip(), **spent._asdict()}

    _, cycles, energy = profile.total
    return {
        "subject": profile.subject,
        "cycles": cycles,
        "time_us": cycles / profile.point.fmhz,
        "energy_nj": energy,
        **{
            name: [entry(*group) for group in profile.by(key).items()]
            for name, key in GROUPINGS.items()
        },
    }


def profile_json(first: Profile, second: Profile | None) -> str:
    document = {
        "schema": SCHEMA,
        "seed": first.seed,
        "vdd": first.point.vdd,
        "fmhz": first.point.fmhz,
    }
    other = {"compared_with": _document(second)} if second else {}
    return json.dumps(document | _document(first) | other, indent=2)
