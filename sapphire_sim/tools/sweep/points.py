"""A sweep's runs, priced at each operating point; the Pareto front, and the cheapest in time."""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sapphire_sim.chip.area import area_of
from sapphire_sim.chip.description import Setting
from sapphire_sim.chip.power import operating_point, price_of
from sapphire_sim.chip.rivals import Accelerator, Rival
from sapphire_sim.errors import InputError
from sapphire_sim.report.json_report import known
from sapphire_sim.tools.sweep.axes import Defines
from sapphire_sim.tools.sweep.grid import Case, Grid, Key
from sapphire_sim.tools.sweep.runs import COMPUTED_FIELDS, Run


class Point(NamedTuple):
    """A priced point. Its fields name the stored keys and columns, so never rename one."""

    defines: Defines
    vdd: float
    fmhz: float | None
    # It is "ok", "mismatch", "unreachable", "impossible", "unfit", "error" or "pending".
    status: str
    cycles: float | None = None
    time_us: float | None = None
    worst_time_us: float | None = None
    power_uw: float | None = None
    energy_nj: float | None = None
    pareto: bool = False
    meets_deadline: bool | None = None
    reason: str = ""
    # Only firmware has these. Its `energy_nj` is a floor.
    highest_energy_nj: float | None = None
    code_bytes: int | None = None
    data_bytes: int | None = None
    # Only a sweep with computed rates has these.
    public_key_bytes: int | None = None
    secret_key_bytes: int | None = None
    ciphertext_bytes: int | None = None
    log2_rate: float | None = None
    never_fails: bool | None = None
    # These keys make its chip again. An impossible chip has no area.
    chip: Mapping[str, Setting] = {}
    logic_kge: float | None = None
    sram_kb: float | None = None
    area_kge: float | None = None
    extrapolated: bool | None = None  # Only a rival's point has this.


FIRMWARE_FIELDS = ("highest_energy_nj", "code_bytes", "data_bytes")
AREA_FIELDS = ("logic_kge", "sram_kb", "area_kge")

_Costs = tuple[float, float, float]  # area, time and energy


def _priced(
    chip: Accelerator, defines: Defines, run: Run | None, vdd: float, fmhz: float | None
) -> Point:
    cycles = run.cycles if run and not run.error else None
    try:
        point = operating_point(chip, vdd, fmhz)
    except InputError as error:
        return Point(defines, vdd, fmhz, "unreachable", cycles, reason=error.message)
    if run is None or run.error:
        status, reason = ("error", run.error) if run else ("pending", "not yet run")
        return Point(defines, vdd, point.fmhz, status, reason=reason)
    _, time_us, power_uw, energy_nj = price_of(chip, run.cycles, run.charge_ua_cycles, point)
    highest = run.highest_charge_ua_cycles
    return Point(
        *(defines, vdd, point.fmhz, "mismatch" if run.mismatches else "ok", cycles),
        *(time_us, run.most_cycles / point.fmhz, known(power_uw), known(energy_nj)),
        reason=f"NO MATCH {run.mismatches:,} time(s)" if run.mismatches else "",
        highest_energy_nj=highest and price_of(chip, run.cycles, highest, point).energy_nj,
        code_bytes=run.code_bytes,
        data_bytes=run.data_bytes,
    )


def _points_of_case(case: Case, grid: Grid, run: Run | None) -> Iterable[Point]:
    (defines, (settings, _, chip, reason)), places = case, itertools.product(grid.vdds, grid.fmhzs)
    if chip is None:
        return (Point(defines, v, f, "impossible", reason=reason, chip=settings) for v, f in places)
    common: dict[str, Any] = {"chip": settings}
    chip = grid.build_for(case) or chip
    if isinstance(chip, Rival):
        common["extrapolated"] = bool(chip.extrapolations)
    else:
        common |= {name: getattr(area_of(chip.design), name) for name in AREA_FIELDS}
    common |= {name: getattr(run, name) for name in COMPUTED_FIELDS} if run else {}
    priced = (_priced(chip, defines, run, *at)._replace(**common) for at in places)
    # `max` may be a frequency that is listed too.
    return {(point.vdd, point.fmhz): point for point in priced}.values()


def working_defines(runs: Mapping[Key, Run]) -> set[str]:
    """Gives the defines that run on some chip. An error with those is another chip's fault."""
    return {defines for (defines, _), run in runs.items() if not run.error}


def _all_points(grid: Grid, runs: Mapping[Key, Run]) -> Iterator[Point]:
    working = working_defines(runs)
    for case in grid.cases():
        key = case.key
        for point in _points_of_case(case, grid, runs.get(key)):
            is_unfit = point.status == "error" and key[0] in working
            yield point._replace(status="unfit") if is_unfit else point


def _costs(point: Point) -> _Costs:
    """An unknown energy beats no other. The ASIC's multipliers stand for its unknown area."""
    area = point.area_kge or int(point.chip.get("mac_multipliers", 0))
    return area, point.time_us or 0, math.inf if point.energy_nj is None else point.energy_nj


def unbeaten(costs: Iterable[_Costs]) -> set[_Costs]:
    """Gives those that no other equals or betters in all three."""
    front = set()
    # These are the steps of the front so far, in which energy falls as time rises.
    times: list[float] = []
    energies: list[float] = []
    for area, time, energy in sorted(set(costs)):
        no_slower = bisect.bisect_right(times, time)
        if no_slower and energies[no_slower - 1] <= energy:
            continue
        front.add((area, time, energy))
        start = end = bisect.bisect_left(times, time)
        while end < len(times) and energies[end] >= energy:
            end += 1
        times[start:end], energies[start:end] = [time], [energy]
    return front


def points_of(grid: Grid, runs: Mapping[Key, Run], deadline_us: float | None) -> list[Point]:
    """Prices the grid. Only `ok` points compete, and a deadline is for the slowest iteration."""
    points = list(_all_points(grid, runs))
    front = unbeaten(_costs(point) for point in points if point.status == "ok")
    return [
        point._replace(
            pareto=point.status == "ok" and _costs(point) in front,
            meets_deadline=None
            if deadline_us is None or point.worst_time_us is None
            else point.worst_time_us <= deadline_us,
        )
        for point in points
    ]


def eligible(points: list[Point]) -> list[Point]:
    return [point for point in points if point.status == "ok" and point.meets_deadline is not False]


def cheapest(points: list[Point]) -> Point | None:
    """Gives the point of least energy among those that work and do not miss the deadline."""
    priced = (point for point in eligible(points) if point.energy_nj is not None)
    return min(priced, key=lambda point: _costs(point)[::-1], default=None)


def smallest(points: list[Point]) -> Point | None:
    """Gives the cheapest of those points that have the least area."""
    sized = (point for point in eligible(points) if point.area_kge is not None)
    return min(sized, key=lambda p: (p.area_kge, p.energy_nj, p.time_us), default=None)


def cheapest_of_each(points: list[Point]) -> list[Point]:
    """Gives each case's point of least energy, and within the deadline if any is."""
    priced = (point for point in points if point.energy_nj is not None)
    return [
        min(its, key=lambda point: (point.meets_deadline is False, point.energy_nj))
        for _, its in itertools.groupby(priced, lambda point: (point.defines, point.chip))
    ]
