"""What a profile's figure shows, as plain data that a report can keep."""

from collections import Counter, defaultdict
from typing import NamedTuple

from sapphire_sim.chip.rivals import Accelerator
from sapphire_sim.tools.profile import report
from sapphire_sim.tools.profile.profiler import HOST_FILE, CostCentre, Profile, call_of

_BARS = 10


class Overview(NamedTuple):
    headline: str
    chip: Accelerator
    powers: list[tuple[int, dict[str, float]]]  # Each slice has its cycles, and µW by unit.
    bars: dict[str, Counter[str]]  # The costliest parts have their cycles by unit.


def _part(source: CostCentre) -> str:
    """Names a source by its function, else by its routine, and else by its line."""
    is_in_routine = source.routine and source.location.file != HOST_FILE
    return source.function or (source.routine if is_in_routine else report.label(call_of(source)))


def overview_of(profile: Profile) -> Overview:
    assert profile.history is not None
    parts: dict[str, Counter[str]] = defaultdict(Counter)
    for source, spent in profile.spent.items():
        parts[source.kind if profile.is_rivals else _part(source)][source.unit] += spent.cycles
    names = sorted(parts, key=lambda name: -parts[name].total())
    shown = names if len(names) <= _BARS + 1 else names[:_BARS]
    bars = {name: parts[name] for name in shown}
    if rest := names[len(shown) :]:
        bars[f"({len(rest)} more)"] = sum((parts[name] for name in rest), Counter())
    powers = profile.history.powers(profile.point)
    return Overview(report.totals_text(profile), profile.chip, powers, bars)
