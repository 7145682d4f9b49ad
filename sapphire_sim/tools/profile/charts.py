"""The geometry of the two charts on a profile's page: power, and the cache's contents."""

import os
from collections.abc import Container
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.rivals import RIVALS
from sapphire_sim.report.colours import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PART_COLOURS,
    PINK,
    RED,
    SKY,
    YELLOW,
)
from sapphire_sim.support import bundle
from sapphire_sim.tools.profile.history import History
from sapphire_sim.tools.profile.profiler import Profile

UNIT_COLOURS = {
    "ntt": BLUE,
    "sampler": ORANGE,
    "keccak": RED,
    "alu": GREEN,
    "transfers": PINK,
    "control": GREY,
    **{
        f"{part} ({standing})": colour
        for standing in ("estimated", "counted")
        for part, colour in (("keccak", YELLOW), ("bus", PINK), ("host", SKY))
    },
    **{
        f"{part} ({basis})": PART_COLOURS[part]
        for rival in RIVALS.values()
        for part, own in rival.UNITS.items()
        for basis in (own, "extrapolated")
    },
}


_DOMAIN_COLOURS = {
    "coefficients": GREEN,
    "coefficients after mult_psi": SKY,
    "NTT": BLUE,
    "NTT without mult_psi": RED,
    "inverse NTT before mult_psi_inv": PINK,
    "uniform": ORANGE,
    "constants": YELLOW,
    "unknown": GREY,
    "junk": "#DDDDDD",
}


WIDTH = 1000


_POWER_HEIGHT, _CACHE_HEIGHT = 200, 384
_GAP = 0.7  # This parts two slots.


class Shape(NamedTuple):
    outline: str  # an SVG path
    colour: str
    title: str


class Chart(NamedTuple):
    """A chart, whose shapes lie in a box of `WIDTH` by `height`, with cycles across."""

    name: str
    height: int
    shapes: list[Shape]
    x_labels: dict[float, str]
    y_labels: dict[float, str]
    legend: dict[str, str]  # colours by name
    note: str = ""
    dashed_y: float | None = None


def portable(place: object) -> str:
    """Drops the package's install path, which means nothing to those who are sent the page."""
    return str(place).removeprefix(f"{bundle.ROOT}{os.sep}")


def _ticks(top: float, *, integer: bool = False) -> list[float]:
    locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=integer)
    return [tick for tick in locator.tick_values(0, top) if 0 <= tick <= top]


def _cycle_labels(cycles: int) -> dict[float, str]:
    return {WIDTH * tick / cycles: f"{tick:,.0f}" for tick in _ticks(cycles, integer=True)}


def _legend(colours: dict[str, str], present: Container[str]) -> dict[str, str]:
    return {name: colour for name, colour in colours.items() if name in present}


def power_chart(profile: Profile, history: History) -> Chart:
    columns = history.powers(profile.point)
    top = 1.05 * max(sum(powers.values()) for _, powers in columns)
    outlines = dict.fromkeys((unit for _, powers in columns for unit in powers), "")
    x, scale = 0.0, WIDTH / history.cycles
    for width, powers in columns:
        y = float(_POWER_HEIGHT)
        for unit, power in powers.items():
            height = _POWER_HEIGHT * power / top
            outlines[unit] += f"M{x:.2f} {y:.1f}h{width * scale:.3f}v{-height:.1f}H{x:.2f}z"
            y -= height
        x += width * scale
    ticks = [] if profile.is_rivals else _ticks(top)
    return Chart(
        "units at work" if profile.is_rivals else "power",
        _POWER_HEIGHT,
        [Shape(outline, UNIT_COLOURS[unit], unit) for unit, outline in outlines.items()],
        _cycle_labels(history.cycles),
        {_POWER_HEIGHT * (1 - uw / top): f"{uw / 1000:g} mW" for uw in ticks},
        _legend(UNIT_COLOURS, outlines),
    )


def cache_chart(chip: Chip, history: History) -> Chart | None:
    """Charts what the cache holds over time, or gives None if no polynomial is written."""
    if not history.residencies:
        return None
    last = history.cycles if history.cut_at is None else history.cut_at
    across, down = WIDTH / history.cycles, _CACHE_HEIGHT / chip.cache_entries
    shapes, families = [], set()
    for each in history.residencies:
        families.add(family := each.slot.domain.partition(",")[0])
        x, cycles = each.start * across, (last if each.end is None else each.end) - each.start
        outline = f"M{x:.2f} {each.first * down}h{cycles * across:.2f}"
        height = each.count * down  # In a large cache, a slot is thinner than the usual gap.
        outline += f"v{height - min(_GAP, height / 4)}H{x:.2f}z"
        origin = f"from {portable(place)}" if (place := each.slot.written_at) else "an input"
        about = f"Slot {each.first // each.count} of n = {each.count}: {each.slot.domain}, {origin}"
        shapes.append(Shape(outline, _DOMAIN_COLOURS[family], about))
    n = max(each.count for each in history.residencies)
    firsts = range(0, chip.cache_entries, max(n, chip.cache_entries // 8))
    note = f"Slots of n = {n}; the dashed line parts the banks. Point at a bar for its source."
    if history.cut_at is not None:
        note += f" There are too many changes to draw after cycle {last:,}."
    return Chart(
        "cache",
        _CACHE_HEIGHT,
        shapes,
        _cycle_labels(history.cycles),
        {(first + n / 2) * down: f"slot {first // n}" for first in firsts},
        _legend(_DOMAIN_COLOURS, families),
        note,
        chip.bank_entries * down,
    )
