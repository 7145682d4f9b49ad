"""A chip's block diagram, above bars of its area and Sapphire's. Import this only to draw."""

import math
import textwrap
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle
from matplotlib.ticker import StrMethodFormatter

from sapphire_sim.chip.description import Chip, Design
from sapphire_sim.chip.variants import settings_of
from sapphire_sim.report.colours import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, YELLOW
from sapphire_sim.report.plot import title_text
from sapphire_sim.tools.chip.blocks import blocks_of, changed_facts
from sapphire_sim.tools.chip.budget import Budget


class _Box(NamedTuple):
    """A place in inches, from the top left of the diagram."""

    left: float
    top: float
    width: float
    height: float

    def at(self, across: float, down: float) -> tuple[float, float]:
        return self.left + across * self.width, self.top + down * self.height


_WIDTH, _DIAGRAM, _BARS, _TITLE_LINE, _LINE = 12.0, 7.1, 2.0, 0.25, 0.19  # in inches
_INK = "#222222"
_HOST, _CORE = _Box(0.2, 0.05, 1.9, 6.95), _Box(3.2, 0.05, 8.6, 6.95)
_BOXES = {
    "code": _Box(0.4, 0.8, 1.5, 1.4),
    "processor": _Box(0.4, 2.7, 1.5, 2.2),
    "data": _Box(0.4, 5.4, 1.5, 1.4),
    "bus": _Box(2.45, 0.8, 0.4, 6.0),
    "program": _Box(3.4, 0.8, 2.4, 0.85),
    "control": _Box(6.2, 0.8, 5.4, 0.85),
    "keccak": _Box(3.4, 1.9, 2.4, 0.85),
    "cdt": _Box(6.2, 1.9, 2.6, 0.85),
    "generator": _Box(9.2, 1.9, 2.4, 0.85),
    "left": _Box(3.4, 3.25, 2.4, 3.55),
    "butterflies": _Box(6.2, 3.25, 2.6, 2.2),
    "right": _Box(9.2, 3.25, 2.4, 3.55),
    "constants": _Box(6.2, 5.75, 2.6, 1.05),
}
_BANKS = "left", "right"
_COLOURS = {
    "butterflies": BLUE,
    "keccak": GREEN,
    "generator": YELLOW,
    "control": GREY,
    "cache": SKY,
    "constants": PINK,
    "program": ORANGE,
    "cdt": _INK,
}


def chip_figure(budget: Budget) -> Figure:
    title = _title_lines(budget.chip)
    height = 0.25 + _TITLE_LINE * len(title) + _DIAGRAM + _BARS
    figure = Figure(figsize=(_WIDTH, height))
    figure.suptitle(
        "\n".join(title), x=_HOST.left / _WIDTH, y=1 - 0.15 / height,
        ha="left", size=13, weight="bold", parse_math=False,
    )  # fmt: skip
    axes = figure.add_axes((0, _BARS / height, 1, _DIAGRAM / height))
    axes.set(xlim=(0, _WIDTH), ylim=(_DIAGRAM, 0))
    axes.set_axis_off()
    _draw_frames(axes, budget)
    _draw_blocks(axes, budget)
    _draw_arrows(axes, budget.chip.design)
    _draw_bars(figure.add_axes((1.1 / _WIDTH, 1.1 / height, 9.9 / _WIDTH, 0.75 / height)), budget)
    notes = [
        "Red marks what differs from Sapphire. " * bool(budget.chip.changes),
        "SRAM's size in kGE is assumed, and so are a variant's mm² and each part's leakage. ",
        "More SRAMs, and more ports for constants, are not counted.",
    ]
    figure.text(_HOST.left / _WIDTH, 0.12 / height, "".join(notes), size=8.5, color=GREY)
    return figure


def _title_lines(chip: Chip) -> list[str]:
    name = title_text(chip.name, 400)
    if "name" in settings_of(chip):
        return textwrap.wrap(name, 56)  # A user's name may be all of the widest letters.
    return textwrap.wrap(name.replace(" = ", "\N{NBSP}=\N{NBSP}"), 100, break_on_hyphens=False)


def _outline(axes: Axes, box: _Box, **style: Any) -> None:
    axes.add_patch(FancyBboxPatch(box[:2], *box[2:], "round,pad=0,rounding_size=0.07", **style))


def _write(axes: Axes, x: float, y: float, text: str, **style: Any) -> None:
    axes.text(x, y, text, **{"ha": "center", "va": "center", "size": 9, "color": _INK, **style})


def _draw_frames(axes: Axes, budget: Budget) -> None:
    area, host_uw = budget.area, budget.leakage_of(None)
    core = (
        f"{area.logic_kge:,.1f} kGE of logic and {area.sram_kb:,.2f} KB of SRAM, or about "
        f"{area.area_kge:,.0f} kGE and {area.area_mm2:.2f} mm². "
        f"It leaks {budget.leakage_uw - host_uw:,.1f} µW at {budget.vdd:g} V."
    )
    frames = (_HOST, "Host", f"Leaks {host_uw:,.1f} µW"), (_CORE, "Crypto core", core)
    for box, name, figures in frames:
        _outline(axes, box, facecolor="#fafafa", edgecolor=GREY, lw=0.8)
        x, _ = box.at(0.5, 0)
        _write(axes, x, box.top + 0.24, name, size=12, weight="bold")
        _write(axes, x, box.top + 0.51, figures)


def _sizes(budget: Budget) -> dict[str, tuple[float, float]]:
    """Gives each block's kGE and KB."""
    sizes = {part.key: (part.area_kge, part.sram_kb) for part in budget.area.parts}
    kge, kb = sizes["cache"]
    return sizes | dict.fromkeys(_BANKS, (kge / 2, kb / 2))


def _draw_blocks(axes: Axes, budget: Budget) -> None:
    design, changed = budget.chip.design, changed_facts(budget.chip)
    sizes, built = _sizes(budget), _sizes(budget.as_built)
    for key, (name, facts, is_present) in blocks_of(budget.chip).items():
        box, colour = _BOXES[key], _COLOURS.get("cache" if key in _BANKS else key, GREY)
        tint = (0.1 if colour in (GREY, _INK) else 0.2) * is_present
        _outline(
            axes, box, facecolor=to_rgba(colour, tint),
            edgecolor=RED if changed[key] else GREY, lw=2.2 if changed[key] else 1,
            linestyle="-" if is_present else (0, (3, 2)),
        )  # fmt: skip
        if key == "bus":
            ink = RED if changed[key] else _INK
            label = f"Memory-mapped bus, {facts[0]}"
            _write(axes, *box.at(0.5, 0.5), label, rotation=90, size=10, weight="bold", color=ink)
            continue
        lines = [(name, {"size": 10, "weight": "bold", "color": _INK if is_present else GREY})]
        for fact in facts:
            lines.append((fact, {"color": RED, "weight": "bold"} if fact in changed[key] else {}))
        if key in sizes and is_present:
            kge, kb = sizes[key]
            more = round(kge - built.get(key, (0, 0))[0], 1)
            memory = (f"{kb:.3g} KB, " if kb >= 0.1 else f"{1024 * kb:.3g} bytes, ") * bool(kb)
            memory = f"CDT: {memory}" if key == "cdt" else memory
            lines.append((f"{memory}{kge:,.1f} kGE{f' ({more:+,})' * bool(more)}", {}))
        has_units = key in (*_BANKS, "butterflies")
        x, y = box.at(0.5, 0.5)
        y = box.top + 0.22 if has_units else y - _LINE * (len(lines) - 1) / 2
        for row, (text, style) in enumerate(lines):
            _write(axes, x, y + row * _LINE, text, **style)
        if has_units:
            below = _Box(box.left + 0.12, box.top + 0.98, box.width - 0.24, box.height - 1.1)
            (_draw_butterflies if key == "butterflies" else _draw_srams)(axes, below, design)


def _cells(box: _Box, count: int, columns: int) -> list[_Box]:
    """Divides a box into a grid, with a gap around each cell."""
    width, height = box.width / columns, box.height / math.ceil(count / columns)
    gap = min(0.05, 0.12 * min(width, height))
    corners = (divmod(index, columns) for index in range(count))
    size = width - 2 * gap, height - 2 * gap
    return [_Box(box.left + x * width + gap, box.top + y * height + gap, *size) for y, x in corners]


def _draw_srams(axes: Axes, box: _Box, design: Design) -> None:
    count, ports = design.srams_per_bank, design.sram_ports
    for cell in _cells(box, count, 1 << ((count.bit_length() - 1) // 2)):
        axes.add_patch(Rectangle(cell[:2], *cell[2:], facecolor="white", edgecolor=BLUE, lw=0.8))
        side = min(0.12, cell.width / 4)
        for port in range(ports):
            x, y = cell.at((port + 1) / (ports + 1), 0)
            axes.add_patch(Rectangle((x - side / 2, y), side, side, color=BLUE, lw=0))
        if cell.width > 0.9:
            words = design.cache_entries // 2 // count
            _write(axes, *cell.at(0.5, 0.55), f"{words:,} × {design.entry_bits}", size=8.5)


def _draw_butterflies(axes: Axes, box: _Box, design: Design) -> None:
    """Draws each as its two crossed paths. One that the ports cannot feed is pale."""
    count = design.butterflies
    columns = min(count, math.ceil(math.sqrt(2 * count)))
    for index, cell in enumerate(_cells(box, count, columns)):
        (x, y), half = cell.at(0.5, 0.5), 0.4 * min(cell.width, cell.height)
        axes.plot(
            [x - half, x + half, x - half, x + half, x - half],
            [y - half, y - half, y + half, y + half, y - half],
            "o-", color=BLUE if index < design.butterfly_rate else "#b4bcc2",
            lw=0.5 + 3 * half, markersize=1 + 16 * half,
        )  # fmt: skip


def _draw_arrows(axes: Axes, design: Design) -> None:
    def arrow(start: tuple[float, float], end: tuple[float, float], heads: str = "-|>") -> None:
        style: dict[str, Any] = {"mutation_scale": 10, "shrinkA": 0, "shrinkB": 0, "lw": 1.1}
        axes.add_patch(FancyArrowPatch(start, end, arrowstyle=heads, color=_INK, **style))

    def across(left: _Box, right: _Box, y: float, heads: str = "-|>") -> None:
        arrow((left.left + left.width, y), (right.left, y), heads)

    box, both = _BOXES, "<|-|>"
    arrow(box["code"].at(0.5, 1), box["processor"].at(0.5, 0))
    arrow(box["processor"].at(0.5, 1), box["data"].at(0.5, 0), both)
    arrow(box["constants"].at(0.5, 0), box["butterflies"].at(0.5, 1))
    middle = {key: each.at(0, 0.5)[1] for key, each in box.items()}
    across(box["processor"], box["bus"], middle["bus"], both)
    across(box["bus"], _CORE, middle["bus"], both)
    across(box["program"], box["control"], middle["control"])
    across(box["left"], box["butterflies"], middle["butterflies"], both)
    across(box["butterflies"], box["right"], middle["butterflies"], both)
    if design.dma:
        across(box["data"], box["bus"], middle["data"], both)
    if not design.keccak:
        return
    if design.generator == "shake":
        across(box["keccak"], box["cdt"], middle["cdt"])
    else:
        across(box["cdt"], box["generator"], middle["cdt"], "<|-")
    (x, y), ends = box["cdt"].at(0.5, 1), [box[bank].at(0.5, 0) for bank in _BANKS]
    fork = y + 0.22
    arrow((x, y), (x, fork), "-")
    arrow((ends[0][0], fork), (ends[1][0], fork), "-")
    for end in ends:
        arrow((end[0], fork), end)


def _draw_bars(axes: Axes, budget: Budget) -> None:
    chips = {"This chip": budget} if budget.chip.changes else {}
    chips["Sapphire"] = budget.as_built
    handles = {}
    for label, each in chips.items():
        left = 0.0
        for part in each.area.parts:
            handles[part.name] = axes.barh(
                label, part.area_kge, 0.75, left, color=_COLOURS[part.key], ec="white", lw=0.5
            )
            left += part.area_kge
        axes.bar_label(handles[part.name], [f"{left:,.0f} kGE"], padding=5, size=9)
    axes.set(
        xlim=(0, max(each.area.area_kge for each in chips.values())), ylim=(len(chips) - 0.5, -0.5)
    )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(labelsize=9, left=False)
    axes.spines[["left", "top", "right"]].set_visible(False)
    axes.legend(
        handles.values(), handles, loc="upper center", bbox_to_anchor=(0.5, -0.4),
        ncols=len(handles), frameon=False, fontsize=8.5,
        handlelength=1, handletextpad=0.4, columnspacing=1.2,
    )  # fmt: skip
