"""The verdicts on a known-answer file, as text and as JSON."""

import json
import textwrap
from collections import Counter

from sapphire_sim.chip.rivals import Rival
from sapphire_sim.errors import printable
from sapphire_sim.protocols.catalogue import rival_for
from sapphire_sim.report.chip import chip_json, name_notes
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.tools.kat.cases import Status
from sapphire_sim.tools.kat.verdicts import Verdicts

STATUSES: tuple[Status, ...] = ("passed", "failed", "skipped")
_PROBLEM_KEYS = ("scheme", "case", "status", "reason", "field")
_MOST_LINES = 20  # Each list in the text report is cut after so many lines.
_LINE_WIDTH = 240  # Lines are cut too, since names and reasons quote the file.


def _counts(verdicts: Verdicts, scheme: str | None = None) -> dict[str, int]:
    return {status: verdicts.total(status, scheme) for status in STATUSES}


def status_words(verdicts: Verdicts) -> list[str]:
    return ["answered" if verdicts.is_response else "passed", *STATUSES[1:]]


def _counts_text(verdicts: Verdicts, scheme: str | None = None) -> str:
    pairs = zip(_counts(verdicts, scheme).values(), status_words(verdicts), strict=True)
    return ", ".join(f"{count:,} {word}" for count, word in pairs)


def kat_rows(verdicts: Verdicts) -> list[dict[str, object]]:
    return [{"scheme": name, **_counts(verdicts, name)} for name in verdicts.schemes()]


def _at_most(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"... and {more:,} more; --json lists them all"] * (more > 0)


def _cases(count: int) -> str:
    return f"{count:,} case{'s' * (count != 1)}"


def _unchecked_lines(verdicts: Verdicts) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for (field, reason), count in verdicts.unchecked().items():
        by_reason.setdefault(reason, []).append(f"{field} ({_cases(count)})")
    return [
        line
        for reason, fields in by_reason.items()
        for line in textwrap.wrap(f"Unchecked, as {reason}: {', '.join(fields)}", _LINE_WIDTH)
    ]


def _extrapolated(verdicts: Verdicts) -> list[str]:
    """Names the schemes that passed on a build of a rival that its paper does not have."""
    if not isinstance(chip := verdicts.platform.chip, Rival):
        return []
    ran = (name for name in verdicts.schemes() if verdicts.total("passed", name))
    # A scheme with changed parameters has a longer name, and is checked by its own build.
    builds = {name: rival_for(chip, name, {}) if name in chip.SCHEMES else chip for name in ran}
    return [name for name, build in builds.items() if build.extrapolations]


def _chip_notes(verdicts: Verdicts) -> list[str]:
    others = (f"For {name}, the chip is an extrapolation." for name in _extrapolated(verdicts))
    return [*name_notes(verdicts.platform.chip), *others]


def kat_notes(verdicts: Verdicts) -> list[str]:
    """Gives what the counts leave unsaid."""
    failures = [o for o in verdicts.outcomes if o.status == "failed"]
    skips = [o for o in verdicts.outcomes if o.status == "skipped"]
    firsts = {o.reason: o for o in reversed(skips)}
    lines = _at_most([f"FAILED {o.scheme}, {o.case}: {o.reason}" for o in failures])
    lines += _at_most(
        [
            f"Skipped {count:,}, from {firsts[reason].case}: {reason}"
            for reason, count in Counter(o.reason for o in skips).items()
        ]
    )
    lines += _at_most(
        [
            f"Inferred for {scheme}: {convention} ({_cases(count)})"
            for (scheme, convention), count in verdicts.inferred().items()
        ]
    )
    lines += [*_at_most(_unchecked_lines(verdicts)), *_chip_notes(verdicts)]
    return [printable(line[:_LINE_WIDTH]) for line in lines]


def kat_text(verdicts: Verdicts) -> str:
    lines, schemes = kat_notes(verdicts), verdicts.schemes()
    lines += _at_most([f"{name}: {_counts_text(verdicts, name)}" for name in schemes])
    if len(schemes) > 1:
        lines.append(f"In all: {_counts_text(verdicts)}")
    lines += ["The cases ran on the firmware."] * (verdicts.platform.host == "firmware")
    if verdicts.is_response:
        lines.append(f"Wrote {verdicts.output}." if verdicts.output else "No response is written.")
    return "\n".join(printable(line[:_LINE_WIDTH]) for line in lines)


def kat_json(verdicts: Verdicts) -> str:
    report = {
        "schema": SCHEMA,
        "host": verdicts.platform.host,
        "chip": chip_json(verdicts.platform.chip),
        **({"extrapolated": names} if (names := _extrapolated(verdicts)) else {}),
        **_counts(verdicts),
        **({"output": verdicts.output} if verdicts.is_response else {}),
        "schemes": {name: _counts(verdicts, name) for name in verdicts.schemes()},
        "problems": [
            {key: getattr(outcome, key) for key in _PROBLEM_KEYS}
            for outcome in verdicts.outcomes
            if outcome.status != "passed"
        ],
        "unchecked": [
            {"field": field, "reason": reason, "cases": count}
            for (field, reason), count in verdicts.unchecked().items()
        ],
        "inferred": [
            {"scheme": scheme, "convention": convention, "cases": count}
            for (scheme, convention), count in verdicts.inferred().items()
        ],
    }
    return json.dumps(report, indent=2)
