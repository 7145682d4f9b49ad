"""What `check` found, as text and as JSON."""

import json
from collections import Counter
from typing import Any

from sapphire_sim.errors import Location, printable
from sapphire_sim.report.chip import chip_json, chip_notes
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.report.text import aligned, wrapped
from sapphire_sim.tools.check.bounds import Bounds
from sapphire_sim.tools.check.checker import Report
from sapphire_sim.tools.check.findings import Finding
from sapphire_sim.tools.check.scheme_report import CheckedRoutine, SchemeReport


def _shown(findings: list[Finding]) -> list[Finding]:
    """Leaves out the waived ones. A note is shown once for a line, however many calls reach it."""
    once: dict[object, Finding] = {}
    for index, each in enumerate(each for each in findings if not each.waived_for):
        key = (each.kind, each.location[:2]) if each.severity == "note" else index
        first = once.setdefault(key, each)
        once[key] = first._replace(routines=tuple(dict.fromkeys(first.routines + each.routines)))
    return list(once.values())


def summary(report: Report | SchemeReport) -> str:
    counts = Counter(row["severity"] for row in finding_rows(report))
    tally = [_counted(counts[name], name) for name in ("error", "warning", "note")]
    if waivers := {each.waived_for for each in report.findings if each.waived_for}:
        tally.append(f"{len(waivers)} waived")
    if isinstance(report, SchemeReport):
        return f"{', '.join(tally)}, in {_counted(len(report.routines), 'routine')}."
    why = report.bounds.why_unbounded
    cycles = str(report.bounds) + f", with no greatest: {why}" * bool(why)
    return f"{', '.join(tally)}. {report.words} words. Cycles: {cycles}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def notes(report: SchemeReport) -> list[str]:
    """Says how the routines were found, and how that run ended."""
    trips = f"{_counted(report.iterations, 'round trip')} with seed {report.seed}"
    if report.error:
        return [f"An error stopped the scheme. These are the routines that {trips} reached."]
    failed = f"NO MATCH in {_counted(report.mismatches, 'round trip')}."
    return [f"These are the routines that {trips} loaded.", *[failed] * bool(report.mismatches)]


def check_text(report: Report | SchemeReport) -> str:
    findings, chip = list(map(str, _shown(report.findings))), wrapped(chip_notes(report.chip))
    if isinstance(report, Report):
        return "\n".join([*findings, *chip, summary(report)])
    rows = [["Routine", "Steps", "Launches", "Words", "Cycles of a launch"]]
    for routine, steps, launches, bounds in report.routines:
        figures = f"{launches:,}", str(len(routine.program.words)), str(bounds)
        rows.append([routine.name, ", ".join(steps), *figures])
    lines = report.subject, *aligned(rows, left=(0, 1)), "", *notes(report), *chip, summary(report)
    return "\n".join([*findings, *[""] * bool(findings), *map(printable, lines)])


def _finding(finding: Finding, report: Report | SchemeReport) -> dict[str, Any]:
    place, *calls = finding.location.chain()
    return {
        "file": place.file,
        "line": place.line,
        "column": place.column,
        "severity": finding.severity,
        "kind": finding.kind,
        "message": finding.message,
        "expanded_from": [{"file": call.file, "line": call.line} for call in calls],
        **({"routines": finding.routines} if isinstance(report, SchemeReport) else {}),
        **({"reason": finding.waived_for} if finding.waived_for else {}),
    }


def _sizes(words: int, bounds: Bounds) -> dict[str, Any]:
    return {"words": words, "least_cycles": bounds.least, "greatest_cycles": bounds.greatest}


def _routine(checked: CheckedRoutine) -> dict[str, Any]:
    (name, program, defines), steps, launches, bounds = checked
    return {
        "name": name,
        "file": program.name,
        "defines": {key: None if value is None else str(value) for key, value in defines.items()},
        "steps": steps,
        "launches": launches,
        **_sizes(len(program.words), bounds),
    }


def _of_scheme(report: SchemeReport) -> dict[str, Any]:
    error = None
    if report.error:
        at = report.error.location
        error = {"file": at and at.file, "line": at and at.line, "message": report.error.message}
    largest = max((len(each.routine.program.words) for each in report.routines), default=0)
    return {
        **_sizes(largest, Bounds(None, None)),
        "subject": report.subject,
        "seed": report.seed,
        "iterations": report.iterations,
        "mismatches": report.mismatches,
        "error": error,
        "routines": list(map(_routine, report.routines)),
    }


def check_json(report: Report | SchemeReport) -> str:
    document = {
        "schema": SCHEMA,
        "chip": chip_json(report.chip),
        "findings": [_finding(each, report) for each in report.findings if not each.waived_for],
        "waived": [_finding(each, report) for each in report.findings if each.waived_for],
        **(
            _sizes(report.words, report.bounds)
            if isinstance(report, Report)
            else _of_scheme(report)
        ),
    }
    return json.dumps(document, indent=2)


def finding_rows(report: Report | SchemeReport) -> list[dict[str, Any]]:
    """Gives a flat row for each finding that the text shows, and for what stopped a scheme."""
    rows = []
    for each in _shown(report.findings):
        calls = (f"{call.file}:{call.line}" for call in each.location.chain()[1:])
        rows.append(_finding(each, report) | {"expanded_from": ", ".join(calls)})
        if isinstance(report, SchemeReport):
            rows[-1]["routines"] = ", ".join(each.routines)
    if isinstance(report, SchemeReport) and (error := report.error):
        file, line, column, *_ = error.location or Location("")
        place = {"file": file, "line": line, "column": column}
        rows.append(place | {"severity": "error", "kind": "stopped", "message": error.message})
    return rows
