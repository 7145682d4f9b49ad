"""Checks every routine that a scheme loads, in each state that its launches meet."""

from typing import Any

from sapphire_sim.dataflow.paths import ControlState
from sapphire_sim.dataflow.slots import SlotTracker
from sapphire_sim.errors import Location
from sapphire_sim.isa.architecture import REGISTERS, SCALARS
from sapphire_sim.targets.routine_names import NamedRoutine
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.targets.user_scheme import UserSchemeTarget
from sapphire_sim.tools.check.batching import unbatched
from sapphire_sim.tools.check.bounds import Bounds
from sapphire_sim.tools.check.checker import Surroundings, check_routine
from sapphire_sim.tools.check.findings import Finding, waived
from sapphire_sim.tools.check.launches import Arrival, Survey, Use
from sapphire_sim.tools.check.scheme_report import CheckedRoutine, SchemeReport

MOST_STATES = 16  # A routine is checked in no more states than this.


def check_scheme(target: SchemeTarget, iterations: int) -> SchemeReport:
    survey = Survey(target, iterations)
    uses = list(survey.checked.values())
    if survey.error and not uses:
        raise survey.error
    routines, found = [], dict[tuple[str, Location], Finding]()
    for use in uses:
        findings, bounds = _check(use, is_cut_short=bool(survey.error))
        routines.append(CheckedRoutine(use.routine, list(use.steps), use.launches, bounds))
        for each in findings:
            first = found.setdefault((each.kind, each.location), each)
            names = dict.fromkeys((*first.routines, use.routine.name))
            found[each.kind, each.location] = first._replace(routines=tuple(names))
    files = [file for use in survey.uses.values() for file in use.routine.program.files]
    findings = list(found.values())
    if isinstance(target, UserSchemeTarget):
        files += target.definition.files()
        # A trip that goes wrong runs alone in any case, and its cause is reported already.
        if all(each.is_harmless for each in findings) and not (survey.error or survey.warnings):
            findings += map(waived, unbatched(target))
    return SchemeReport(
        *(target.subject, target.seed, iterations, routines, findings),
        *(list(survey.warnings), survey.mismatches, survey.error, files, target.chip),
    )


def _check(use: Use, *, is_cut_short: bool) -> tuple[list[Finding], Bounds]:
    program = use.routine.program
    arrivals = list(use.arrivals.values())[:MOST_STATES] or [_any_arrival(use.routine)]
    read_later = use.read_later if use.launches and not is_cut_short else None
    reads = list(use.read_by_host.values()), read_later
    reports = [check_routine(program, Surroundings(*each[:2], *reads)) for each in arrivals]
    keys = [{(each.kind, each.location) for each in report.findings} for report in reports]
    everywhere, statements = set.intersection(*keys), set(program.locations)
    # A host may choose a routine's path, and supply only what that path needs. So a finding that
    # some launches lack stands only if a launch that has it has run its line.
    findings = [
        each
        for arrival, report in zip(arrivals, reports, strict=True)
        for each in report.findings
        if (each.kind, each.location) in everywhere or each.location not in statements - arrival.ran
    ]
    least, greatest, why = zip(*(report.bounds for report in reports), strict=True)
    bounds = Bounds(
        None if None in least else min(least), None if None in greatest else max(greatest), max(why)
    )
    return [*findings, *map(waived, use.findings)], bounds


def _any_arrival(routine: NamedRoutine) -> Arrival:
    """Gives a routine that was loaded, but never launched, all that it might need."""
    tracker, chip = SlotTracker(routine.program.chip), routine.program.chip
    tracker.written(0, chip.cache_entries)
    for name in REGISTERS:
        tracker.written(name, 0)
    tracker.launch(routine.program)
    unknown: dict[str, Any] = dict.fromkeys(SCALARS)
    return Arrival(tracker.state, ControlState(routine.program.first_ring, **unknown), set())
