"""A sweep as text, and as a table."""

import math
import textwrap
from collections import Counter
from typing import Any

from sapphire_sim.chip.area import area_of
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.rivals import RIVALS
from sapphire_sim.chip.variants import changes_text
from sapphire_sim.errors import printable
from sapphire_sim.protocols.base import way_text
from sapphire_sim.protocols.failure_rate import power_of_2_text
from sapphire_sim.report.basis import basis_text
from sapphire_sim.report.chip import chip_json, chip_notes, on_chip
from sapphire_sim.report.text import aligned, energy_range_text, energy_text, power_text, time_text
from sapphire_sim.targets.base import define_text
from sapphire_sim.tools.sweep.axes import Defines
from sapphire_sim.tools.sweep.chips import Settings, key_of, settings_text, variant_of
from sapphire_sim.tools.sweep.grid import Grid, defines_key
from sapphire_sim.tools.sweep.points import (
    Point,
    cheapest,
    cheapest_of_each,
    eligible,
    smallest,
)
from sapphire_sim.tools.sweep.runs import SIZE_FIELDS
from sapphire_sim.tools.sweep.stored import Sweep, rows_of

_MOST_ROWS = 200
_MOST_REASONS = 10
_COMPUTED_HEADS = ("Public key", "Secret key", "Ciphertext", "Failure rate")
_COMPUTED_NOTE = (
    "Sizes are in bytes. Failure rates are computed, and take the noise terms and the "
    "coefficients to be independent. They play no part in the Pareto front or the cheapest."
)


def subject(sweep: Sweep) -> str:
    study = sweep.study
    fixed = {name: values[0] for name, values in sweep.grid.defines.items() if len(values) == 1}
    parts = [study.target, defines_text(fixed)]
    if study.kind == "protocol":
        parts.append(study.step or "a whole round trip")
    if study.sampling:  # A user's scheme runs in only one way.
        parts.append(way_text(study.sampling, study.method, study.host))
    parts += [f"means of {study.iterations:,}"] * (study.iterations > 1)
    return ", ".join(filter(None, parts)) + _on_chips(sweep.grid)


def _on_chips(grid: Grid) -> str:
    if only := grid.only_chip:
        return on_chip(only)
    chips = grid.chips
    base = chips.base
    if chips.are_rivals:
        return f", on variants of the {RIVALS[str(base['design'])].TITLE}"
    name = base.pop("name", "Sapphire")
    return f", on variants of {name}{f' with {changes_text(base)}' * bool(base)}"


def defines_text(defines: Defines) -> str:
    return " ".join(define_text(*define) for define in defines.items())


def _choices_text(sweep: Sweep, settings: Settings) -> str:
    return settings_text({key: settings[key] for key in sweep.grid.chips.axes})


def varied_text(sweep: Sweep, point: Point) -> str:
    axes = sweep.grid.defines
    varied = {name: value for name, value in point.defines.items() if len(axes[name]) > 1}
    return " ".join(filter(None, (defines_text(varied), _choices_text(sweep, point.chip))))


def area_text(area_kge: float | None) -> str:
    return "" if area_kge is None else f"{area_kge:,.1f} kGE"


def place_text(sweep: Sweep, point: Point) -> str:
    # The clock is rounded down, so that it can be typed back.
    fmhz = math.floor((point.fmhz or 0) * 1e4 + 1e-6) / 1e4
    volts = "" if point.vdd is None else f"{point.vdd:g} V and "
    parts = varied_text(sweep, point), f"{volts}{fmhz or point.fmhz:.10g} MHz"
    return " at ".join(filter(None, parts))


def _energy_text(point: Point) -> str:
    if point.energy_nj is None:
        return ""
    most = point.highest_energy_nj
    return energy_range_text(point.energy_nj, most) if most else energy_text(point.energy_nj)


def _rate_text(point: Point) -> str:
    return "0" if point.log2_rate is None else power_of_2_text(point.log2_rate)


def _computed_cells(point: Point) -> list[str]:
    if point.never_fails is None:
        return [""] * len(_COMPUTED_HEADS)
    return [*(f"{getattr(point, name):,}" for name in SIZE_FIELDS), _rate_text(point)]


def _row(sweep: Sweep, point: Point) -> list[str]:
    figures = (
        (time_text, point.time_us),
        (power_text, point.power_uw),
    )
    notes = [point.status] * (point.status != "ok") + ["Pareto"] * point.pareto
    notes += ["extrapolated"] * bool(point.extrapolated)
    return [
        varied_text(sweep, point),
        "" if point.vdd is None else f"{point.vdd:g}",
        "max" if point.fmhz is None else f"{point.fmhz:.4g}",
        "" if point.cycles is None else f"{point.cycles:,.0f}",
        *("" if value is None else text(value) for text, value in figures),
        _energy_text(point),
        *[area_text(point.area_kge)] * sweep.has_areas,
        *(_computed_cells(point) if sweep.computed else ()),
        ", ".join(notes + ["late"] * (point.meets_deadline is False)),
    ]


def _choice(sweep: Sweep, word: str, best: Point) -> str:
    within = f" within {time_text(sweep.deadline_us)}" if sweep.deadline_us else ""
    at_worst = " at worst" * (sweep.study.iterations > 1)
    cost = f"{time_text(best.worst_time_us or 0)}{at_worst}"
    cost = cost if best.energy_nj is None else f"{_energy_text(best)}, in {cost}"
    cost += f", on {area_text(best.area_kge)}" * sweep.has_areas
    rate = "" if best.never_fails is None else f", with a failure rate of {_rate_text(best)}"
    rate += " (extrapolated)" * bool(best.extrapolated)
    return f"{word}{within}: {place_text(sweep, best)}: {cost}{rate}."


def areas_differ(points: list[Point]) -> bool:
    return len({point.area_kge for point in points if point.status == "ok"}) > 1


def _verdicts(sweep: Sweep, points: list[Point]) -> list[str]:
    best, least = cheapest(points), smallest(points)
    if not (working := eligible(points)):
        return [_none_text(sweep, points)]
    choices = {"Cheapest": best, "Smallest": least if areas_differ(points) else None}
    if sweep.grid.chips.are_rivals:
        quickest = min(working, key=lambda point: point.worst_time_us or 0)
        choices = {"Quickest": quickest, "Cheapest of those with an energy": best}
    return [_choice(sweep, word, point) for word, point in choices.items() if point]


def _none_text(sweep: Sweep, points: list[Point]) -> str:
    deadline = sweep.deadline_us
    working = [point for point in points if point.status == "ok"]
    if not (working and deadline):
        return "No point works."
    quickest = min(working, key=lambda point: point.worst_time_us or 0)
    return (
        f"No point meets {time_text(deadline)}. The quickest is {place_text(sweep, quickest)}: "
        f"{time_text(quickest.worst_time_us or 0)}."
    )


def _memory_lines(sweep: Sweep) -> list[str]:
    sizes = [(run.code_bytes, run.data_bytes) for run in sweep.runs_in_grid() if run.code_bytes]
    if not sizes:
        return []
    code, data = map(max, zip(*sizes, strict=True))
    return [f"Code: at most {code:,} bytes. Data: at most {data:,} bytes, with the stack."]


def _reason_lines(points: list[Point]) -> list[str]:
    lines = []
    reasons = Counter((point.status, point.reason) for point in points if point.status != "ok")
    unreachable = [
        (reason, n) for (status, reason), n in reasons.items() if status == "unreachable"
    ]
    if unreachable:
        count = sum(n for _, n in unreachable)
        lines.append(f"{count:,} unreachable; for one, {unreachable[0][0]}.")
    others = [f"{n:,} {s}: {reason}" for (s, reason), n in reasons.items() if s != "unreachable"]
    return lines + others[:_MOST_REASONS] + ["..."] * (len(others) > _MOST_REASONS)


def _basis_lines(sweep: Sweep) -> list[str]:
    if sweep.grid.chips.are_rivals:
        marked = " A point that is marked extrapolated has a build that the paper does not have."
        modelled = basis_text("modelled", sweep.grid.chips.possible[0])
        return [
            modelled + marked * (sweep.basis == "extrapolated"),
            *[_COMPUTED_NOTE] * sweep.computed,
        ]
    if sweep.basis:
        floors = " Power, the Pareto front and the cheapest take the lower figure."
        texts = dict.fromkeys(basis_text(sweep.basis, chip) for chip in sweep.grid.chips.possible)
        first = "For the first chip: " * (len(texts) > 1)
        basis = first + next(iter(texts)) + floors * sweep.is_firmware
        if sweep.study.kind == "protocol" and not sweep.study.sampling:  # It is a user's.
            basis += " The scheme itself prices any action that it names."
        return [*_memory_lines(sweep), basis, *[_COMPUTED_NOTE] * sweep.computed]
    if moduli := sorted({q for run in sweep.runs_in_grid() for q in run.estimated_moduli}):
        listed = ", ".join(map(str, moduli))
        return [f"Power and energy are estimates: the chip was not measured at q = {listed}."]
    return []


def _chip_table(sweep: Sweep, points: list[Point]) -> list[str]:
    """Lists the chips of these points, with their area and the weakest rule behind each figure."""
    if not (sweep.grid.chips.axes and sweep.has_areas):
        return []
    shown = {key_of(point.chip) for point in points}
    rows = [["", "Logic", "SRAM", "Area", "Rules for cycles", "For energy"]]
    for settings, key, chip, _ in sweep.grid.chips.variants:
        if isinstance(chip, Chip) and key in shown:
            area, bases = area_of(chip.design), chip_json(chip)["basis"].values()
            sizes = area_text(area.logic_kge), f"{area.sram_kb:,.2f} KB", area_text(area.area_kge)
            rows.append([_choices_text(sweep, settings), *sizes, *bases])
    return [*aligned(rows, left=(0, 4, 5)), ""] if rows[1:] else []


def _chip_lines(sweep: Sweep, points: list[Point]) -> list[str]:
    """Says what the chips' figures rest on. Of many chips, it gives the cheapest one's rules."""
    if not sweep.has_variants:
        return []
    if rivals := sweep.grid.rivals():
        name, *rules = chip_notes(shown := min(rivals, key=lambda each: len(each.extrapolations)))
        if rivals[1:]:
            name = f"Chips: builds of the {shown.TITLE}. {shown.SCOPE}"
            name += " For the one that is not extrapolated:" * (not shown.extrapolations)
        return [name, *rules]
    if chip := sweep.grid.chips.only:
        return [*chip_notes(chip), _area_note()]
    best = cheapest(points)
    rules = chip_notes(variant_of(best.chip).chip or sapphire())[1:] if best else []
    worked = [run for run in sweep.runs_in_grid() if not run.error]
    ran = {(defines_key(run.defines), key_of(run.chip)) for run in worked}
    return [
        f"Runs: {len(ran):,}, which give {len(worked):,} result(s).",
        _area_note(),
        *([" ".join(["The cheapest chip's rules:", *rules])] if rules else []),
    ]


def _area_note() -> str:
    built = area_of(sapphire().design)
    per_kb = (built.area_kge - built.logic_kge) / built.sram_kb
    return (
        f"Area, assumed: a KB of SRAM counts as {per_kb:.2f} kGE, or twice that with two ports. "
        "Logic and SRAM are derived from the paper's parts. The host is left out."
    )


def _ending(sweep: Sweep, points: list[Point]) -> list[str]:
    return [*_verdicts(sweep, points), f"Seed: {sweep.study.seed}"]


def sweep_text(sweep: Sweep, points: list[Point]) -> str:
    shown = points if len(points) <= _MOST_ROWS else _outline(sweep, points)[:_MOST_ROWS]
    heads = ["", "V", "MHz", "Cycles", "Time", "Power", "Energy"]
    heads += ["Area"] * sweep.has_areas + list(_COMPUTED_HEADS) * sweep.computed
    rows = [[*heads, ""], *(_row(sweep, point) for point in shown)]
    if sweep.grid.chips.are_rivals:
        kept = [i for i, head in enumerate(rows[0]) if not head or any(row[i] for row in rows[1:])]
        rows = [[row[i] for i in kept] for row in rows]
    varied, last = any(row[0] for row in rows), len(rows[0]) - 1
    left = (0, last) if varied else (last - 1,)
    lines = [subject(sweep), "", *aligned([row[not varied :] for row in rows], left), ""]
    lines += _chip_table(sweep, shown)
    if shown is not points:
        what = "each variant's cheapest is" if sweep.computed else "the Pareto front is"
        most = f", up to {_MOST_ROWS}" * (len(shown) == _MOST_ROWS)
        lines.append(f"Of {len(points):,} points, only {what} shown{most}; -o keeps all.")
    lines += _reason_lines(points)
    notes = *_basis_lines(sweep), *_chip_lines(sweep, points)
    lines += [line for note in notes for line in textwrap.wrap(note, 100)]
    return "\n".join(map(printable, [*lines, *_ending(sweep, points)]))


def _outline(sweep: Sweep, points: list[Point]) -> list[Point]:
    return cheapest_of_each(points) if sweep.computed else [p for p in points if p.pareto]


def sweep_rows(sweep: Sweep, points: list[Point]) -> list[dict[str, Any]]:
    """Gives a row for each point. A column that would say nothing is left out, to fit a page."""
    idle = {
        "worst_time_us": sweep.study.iterations == 1,
        "meets_deadline": sweep.deadline_us is None,
        "reason": not any(point.reason for point in points),
        "never_fails": not any(point.never_fails for point in points),
    }
    columns = [name for name in sweep.columns if not idle.get(name)]
    return list(rows_of(sweep, points, columns, sweep.grid.chips.axes))


def sweep_notes(sweep: Sweep, points: list[Point]) -> list[str]:
    return [*_basis_lines(sweep), *_chip_lines(sweep, points), *_ending(sweep, points)]
