"""A profile as one page that needs nothing else: no script, and no other file.

All that comes from users passes through `_text`.
"""

import html
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from matplotlib.ticker import MaxNLocator

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import power_uw
from sapphire_sim.errors import printable
from sapphire_sim.report.colours import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, YELLOW
from sapphire_sim.report.text import energy_text
from sapphire_sim.support import bundle
from sapphire_sim.support.text import split_lines
from sapphire_sim.tools.profile import report
from sapphire_sim.tools.profile.history import History
from sapphire_sim.tools.profile.profiler import GROUPINGS, HOST_FILE, Profile, line_of

_UNIT_COLOURS = {
    "ntt": BLUE,
    "sampler": ORANGE,
    "keccak": RED,
    "alu": GREEN,
    "transfers": PINK,
    "control": GREY,
    "keccak (estimated)": YELLOW,
    "bus (estimated)": PINK,
    "host (estimated)": SKY,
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
_WIDTH, _LEFT = 1000, 80
_POWER_HEIGHT, _CACHE_HEIGHT = 200, 384
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em;
       color: #111; background: #fff }
h1 { font-size: 1.3em; overflow-wrap: anywhere } h2 { font-size: 1.15em; margin-top: 1.6em }
table { border-collapse: collapse }
td, th { padding: 0 .7em; text-align: right; white-space: nowrap }
td:last-child, th:last-child { text-align: left } th { border-bottom: 1px solid #999 }
.tables { display: flex; flex-wrap: wrap; gap: 1.5em 3em; align-items: flex-start }
.source { overflow-x: auto } .source td { font: 13px/1.45 ui-monospace, monospace; color: #555 }
.source td:last-child { white-space: pre-wrap; color: #111; width: 100% }
svg { width: 100%; font-size: 12px } .key { margin-right: 1.2em; white-space: nowrap }
.key i { display: inline-block; width: .9em; height: .9em; margin-right: .35em }
"""


def _text(text: object) -> str:
    return html.escape(printable(str(text).expandtabs(4)))


def _portable(place: object) -> str:
    """A page gets passed on, and where the package is installed is nothing to its readers."""
    return str(place).removeprefix(f"{bundle.ROOT}{os.sep}")


def _table(rows: Sequence[Sequence[object]], styles: Iterable[str] = ()) -> str:
    header, *body = rows
    lines = ["<tr>" + "".join(f"<th>{_text(cell)}</th>" for cell in header) + "</tr>"]
    shades = iter(styles)
    for row in body:
        cells = "".join(f"<td>{_text(cell)}</td>" for cell in row)
        lines.append(f"<tr{next(shades, '')}>{cells}</tr>")
    return "<table>\n" + "\n".join(lines) + "\n</table>"


def _legend(colours: dict[str, str], present: Iterable[str]) -> str:
    shown = set(present)
    keys = (
        f'<span class="key"><i style="background:{colour}"></i>{name}</span>'
        for name, colour in colours.items()
        if name in shown
    )
    return f"<p>{' '.join(keys)}</p>"


def _ticks(top: float, *, integer: bool = False) -> list[float]:
    locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=integer)
    return [tick for tick in locator.tick_values(0, top) if 0 <= tick <= top]


def _chart(
    name: str, height: int, cycles: int, shapes: Iterable[str], marks: dict[float, str]
) -> str:
    """Shapes lie in a box of _WIDTH by the height. `marks` label heights."""
    labels = [
        f'<text x="-6" y="{y + 4:.1f}" text-anchor="end">{mark}</text>' for y, mark in marks.items()
    ]
    labels += [
        f'<text x="{_WIDTH * tick / cycles:.1f}" y="{height + 16}" text-anchor="middle">'
        f"{tick:,.0f}</text>"
        for tick in _ticks(cycles, integer=True)
    ]
    labels.append(f'<text x="{_WIDTH / 2}" y="{height + 34}" text-anchor="middle">Cycles</text>')
    frame = f'<rect width="{_WIDTH}" height="{height}" fill="none" stroke="#999"/>'
    box = f"{-_LEFT} -10 {_WIDTH + _LEFT + 40} {height + 50}"
    parts = "\n".join([*shapes, frame, *labels])
    about = f'class="{name}" role="img" aria-label="{name} over time"'
    return f'<svg {about} viewBox="{box}">\n{parts}</svg>'


def _power(profile: Profile, history: History) -> str:
    columns = []
    for parts in history.slices:
        width = sum(cycles for cycles, _ in parts.values())
        powers = {
            unit: power_uw(profile.chip, ua_cycles / cycles, profile.point) * cycles / width
            for unit, (cycles, ua_cycles) in parts.items()
        }
        columns.append((width, powers))
    top = 1.05 * max(sum(powers.values()) for _, powers in columns)
    outlines = dict.fromkeys((unit for _, powers in columns for unit in powers), "")
    x, scale = 0.0, _WIDTH / history.cycles
    for width, powers in columns:
        y = float(_POWER_HEIGHT)
        for unit, power in powers.items():
            height = _POWER_HEIGHT * power / top
            outlines[unit] += f"M{x:.2f} {y:.1f}h{width * scale:.3f}v{-height:.1f}H{x:.2f}z"
            y -= height
        x += width * scale
    shapes = (
        f'<path d="{outline}" fill="{_UNIT_COLOURS[unit]}"><title>{unit}</title></path>'
        for unit, outline in outlines.items()
    )
    marks = {_POWER_HEIGHT * (1 - uw / top): f"{uw / 1000:g} mW" for uw in _ticks(top)}
    chart = _chart("power", _POWER_HEIGHT, history.cycles, shapes, marks)
    return f"<h2>Power</h2>\n{chart}\n{_legend(_UNIT_COLOURS, outlines)}"


def _cache(chip: Chip, history: History) -> str:
    if not history.residencies:
        return "<h2>Cache</h2>\n<p>No polynomial is written.</p>"
    last = history.cycles if history.cut_at is None else history.cut_at
    across, down = _WIDTH / history.cycles, _CACHE_HEIGHT / chip.cache_entries
    shapes, families = [], []
    for residency in history.residencies:
        families.append(residency.slot.domain.partition(",")[0])
        cycles = (last if residency.end is None else residency.end) - residency.start
        origin = f"from {_portable(place)}" if (place := residency.slot.written_at) else "an input"
        about = f"Slot {residency.first // residency.count} of n = {residency.count}"
        about += f": {residency.slot.domain}, {origin}"
        shapes.append(
            f'<rect x="{residency.start * across:.2f}" y="{residency.first * down}" '
            f'width="{cycles * across:.2f}" height="{residency.count * down - 0.7}" '
            f'fill="{_DOMAIN_COLOURS[families[-1]]}"><title>{_text(about)}</title></rect>'
        )
    shapes.append(
        f'<path d="M0 {chip.bank_entries * down}h{_WIDTH}" stroke="#111" stroke-dasharray="4"/>'
    )
    n = max(residency.count for residency in history.residencies)
    marks = {
        (first + n / 2) * down: f"slot {first // n}"
        for first in range(0, chip.cache_entries, max(n, 1024))
    }
    note = f"Slots of n = {n}; the dashed line parts the banks. Point at a bar for its source."
    if history.cut_at is not None:
        note += f" There are too many changes to draw after cycle {last:,}."
    chart = _chart("cache", _CACHE_HEIGHT, history.cycles, shapes, marks)
    return f"<h2>Cache</h2>\n<p>{note}</p>\n{chart}\n{_legend(_DOMAIN_COLOURS, families)}"


def _sources(profile: Profile) -> Iterator[str]:
    own = {place[:2]: spent for place, spent in profile.by(line_of).items()}
    in_calls: Counter[tuple[str, int]] = Counter()
    files: dict[str, dict[int, str]] = {name: {} for name in profile.sources}
    for source, (_, cycles, _) in profile.spent.items():
        for place in source.location.chain():
            files.setdefault(place.file, {})[place.line] = place.text
        for call in {place[:2] for place in source.location.chain()[1:]}:
            in_calls[call] += cycles
    files.pop(HOST_FILE, None)
    costliest = max(spent.cycles for spent in own.values())
    for file, lines in files.items():
        if file in profile.sources:
            lines = dict(enumerate(split_lines(profile.sources[file]), 1))
        rows: list[Sequence[object]] = [
            ["Cycles", "Energy", "Count", "In macros", "Line", "Source"]
        ]
        styles = []
        for number, code in sorted(lines.items()):
            spent, called = own.get((file, number)), in_calls[file, number]
            figures = ("",) * 3
            if spent:
                figures = f"{spent.cycles:,}", energy_text(spent.energy_nj), f"{spent.count:,}"
            rows.append([*figures, f"{called:,}" if called else "", number, code])
            heat = 0.6 * spent.cycles / costliest if spent else 0
            styles.append(f' style="background:rgba(230,159,0,{heat:.2f})"' if heat else "")
        yield f'<h2>{_text(_portable(file))}</h2>\n<div class="source">{_table(rows, styles)}</div>'


def _sections(profile: Profile) -> Iterator[str]:
    assert profile.history is not None
    yield f"<h1>{_text(report.headline(profile))}</h1>\n<p>Seed {profile.seed}.</p>"
    yield _power(profile, profile.history)
    yield _cache(profile.chip, profile.history)
    tables = []
    for name in report.comparable(profile, profile):
        groups = profile.by(GROUPINGS[name]).items()
        rows = [[f"{s.cycles:,}", energy_text(s.energy_nj), key] for key, s in groups]
        tables.append(_table([["Cycles", "Energy", report.TITLES[name]], *rows]))
    yield f'<h2>Totals</h2>\n<div class="tables">{"".join(tables)}</div>'
    yield from _sources(profile)


def profile_page(first: Profile, second: Profile | None) -> str:
    sections = list(_sections(first))
    if second:
        tables = (
            _table(report.compared(first, second, n)) for n in report.comparable(first, second)
        )
        heading = f"<h1>A: {_text(first.subject)}, and B: {_text(second.subject)}</h1>"
        sections = [heading, f'<div class="tables">{"".join(tables)}</div>', *sections]
        sections += _sections(second)
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>Profile of {_text(first.subject)}</title>\n<style>{_STYLE}</style>\n"
        "</head>\n<body>\n" + "\n".join(sections) + "\n</body>\n</html>\n"
    )
