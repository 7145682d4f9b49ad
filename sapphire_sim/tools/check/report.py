"""What `check` found, as text and as JSON."""

import json
from collections import Counter

from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.tools.check.checker import Report
from sapphire_sim.tools.check.findings import Finding


def _cycles_text(report: Report) -> str:
    least, greatest, why = report.bounds
    if least is None:
        return "Cycles: not known"
    if greatest is None:
        return f"Cycles: at least {least:,}, with no greatest: {why}"
    return f"Cycles: {least:,}" + f" to {greatest:,}" * (greatest > least)


def check_text(report: Report) -> str:
    """Gives the report as text. A note is shown once for its line, however many calls reach it."""
    standing = [each for each in report.findings if not each.waived_for]
    once: dict[object, Finding] = {}
    for index, each in enumerate(standing):
        once.setdefault((each.kind, each.location[:2]) if each.severity == "note" else index, each)
    counts = Counter(each.severity for each in once.values())
    tally = [
        f"{counts[name]} {name}{'s' * (counts[name] != 1)}" for name in ("error", "warning", "note")
    ]
    if waivers := {each.waived_for for each in report.findings if each.waived_for}:
        tally.append(f"{len(waivers)} waived")
    summary = f"{', '.join(tally)}. {report.words} words. {_cycles_text(report)}"
    return "\n".join([*map(str, once.values()), summary])


def _finding(finding: Finding) -> dict[str, object]:
    place, *calls = finding.location.chain()
    return {
        "file": place.file,
        "line": place.line,
        "column": place.column,
        "severity": finding.severity,
        "kind": finding.kind,
        "message": finding.message,
        "expanded_from": [{"file": call.file, "line": call.line} for call in calls],
        **({"reason": finding.waived_for} if finding.waived_for else {}),
    }


def check_json(report: Report) -> str:
    document = {
        "schema": SCHEMA,
        "findings": [_finding(each) for each in report.findings if not each.waived_for],
        "waived": [_finding(each) for each in report.findings if each.waived_for],
        "words": report.words,
        "least_cycles": report.bounds.least,
        "greatest_cycles": report.bounds.greatest,
    }
    return json.dumps(document, indent=2)
