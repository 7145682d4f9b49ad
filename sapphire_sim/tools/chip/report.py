"""A chip's description as JSON, as a table and as text."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.keys import DESIGN_KEYS, value_text
from sapphire_sim.report.chip import chip_json, chip_notes
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.report.text import aligned, wrapped
from sapphire_sim.tools.chip.blocks import blocks_of, changed_facts
from sapphire_sim.tools.chip.budget import Budget, limits_of, rules_of
from sapphire_sim.tools.chip.settings import entries_of

# Each figure has a name, a unit and a number of decimals.
_FIGURES = {
    "logic_kge": ("Logic", "kGE", 1),
    "sram_kb": ("SRAM", "KB", 2),
    "area_kge": ("Together", "kGE", 1),
    "area_mm2": ("Silicon", "mm2", 3),
    "leakage_uw": ("Leakage", "uW", 1),
}


def part_rows(budget: Budget) -> list[dict[str, Any]]:
    """Gives the core's parts, and then the host, which has no area."""
    mm2_per_kge = budget.area.area_mm2 / budget.area.area_kge
    core = (
        {
            "part": part.key,
            "name": part.name,
            "logic_kge": part.logic_kge,
            "sram_kb": part.sram_kb,
            "area_kge": part.area_kge,
            "area_mm2": part.area_kge * mm2_per_kge,
            "leakage_uw": budget.leakage_of(part),
            "basis": part.basis,
        }
        for part in budget.area.parts
    )
    host = {"part": "host", "name": "Host, with its memories", **dict.fromkeys(_FIGURES)}
    return [*core, host | {"leakage_uw": budget.leakage_of(None), "basis": None}]


def _differences(budget: Budget) -> dict[str, float]:
    built = budget.as_built.totals
    return {figure: round(total - built[figure], 9) for figure, total in budget.totals.items()}


def description_json(budget: Budget) -> str:
    rules = rules_of(budget)
    document = {
        "schema": SCHEMA,
        "chip": chip_json(budget.chip),
        "vdd": budget.vdd,
        **budget.totals,
        "difference": _differences(budget),
        "basis": {rule.figure: rule.basis for rule in rules},
        "rules": [rule._asdict() for rule in rules],
        "design": budget.chip.design._asdict(),
        "parts": part_rows(budget),
        "notes": limits_of(budget),
    }
    return json.dumps(document, indent=2, allow_nan=False)


def description_notes(budget: Budget) -> list[str]:
    rules = (f"{_FIGURES[figure][0]}, {basis}: {text}." for figure, basis, text in rules_of(budget))
    return [*rules, *limits_of(budget), *chip_notes(budget.chip)]


def description_text(budget: Budget) -> str:
    chip = budget.chip
    marked = " (* marks what differs from Sapphire)" * bool(chip.changes)
    sections = (
        wrapped([f"{chip.name}{marked}"]),
        _diagram(budget),
        aligned(_key_rows(budget), left=(0, 3 if chip.changes else 2)),
        aligned(_area_rows(budget), left=(0, len(_FIGURES) + 1)),
        wrapped([f"Leakage is at {budget.vdd:g} V.", *description_notes(budget)]),
    )
    return "\n\n".join("\n".join(lines) for lines in sections)


def _boxes(chip: Chip) -> dict[str, list[str]]:
    """Gives the lines of each block, which are all as wide."""
    changed, boxes = changed_facts(chip), {}
    for key, block in blocks_of(chip).items():
        first, *rest = (f"{fact}{' *' * (fact in changed[key])}" for fact in block.facts)
        lines = f"{block.name}: {first}", *rest
        boxes[key] = [f"[{line:^{max(map(len, lines))}}]" for line in lines]
    return boxes


def _diagram(budget: Budget) -> list[str]:
    design, boxes = budget.chip.design, _boxes(budget.chip)
    box = {key: lines[0] for key, lines in boxes.items()}
    feeds = design.generator if design.keccak else None
    rows = [
        (f"{box['code']} --> ", box["processor"], f" <-> {box['data']}"),
        ("", "|", ""),
        ("=" * 20, f"== {box['bus'][1:-1]} ==", "=" * 20),
        ("", "|", ""),
        (f"{box['program']} --> ", "[Decoder]", ""),
        ("", "", ""),
        (
            f"{box['keccak']} {'-->' * (feeds == 'shake'):3} ",
            box["cdt"],
            f" {'<--' * (feeds not in ('shake', None)):3} {box['generator']}",
        ),
        ("", "|" * design.keccak, ""),
        (f"{box['left']} ", "<-+->", f" {box['right']}"),
        (f"{boxes['left'][1]} ", "  |  ", f" {boxes['right'][1]}"),
        ("", "|", ""),
        *(("", line, "") for line in boxes["butterflies"]),
        ("", "|", ""),
        *(("", line, "") for line in boxes["constants"]),
    ]
    spine = max(len(left) + len(middle) // 2 for left, middle, _ in rows)
    return [
        f"{left:>{spine - len(middle) // 2}}{middle}{right}".rstrip()
        for left, middle, right in rows
    ]


def _key_rows(budget: Budget) -> Iterator[list[str]]:
    is_variant = bool(budget.chip.changes)
    yield ["Key", "Value", *["Sapphire"] * is_variant, "Meaning"]
    for key, value, built, is_changed in entries_of(budget.chip):
        meaning = DESIGN_KEYS[key].meaning if key in DESIGN_KEYS else "Given"
        before = ("-" if built is None else value_text(built)) * is_changed
        yield [f"{key}{' *' * is_changed}", value_text(value), *[before] * is_variant, meaning]


def _area_rows(budget: Budget) -> Iterator[list[str]]:
    def cells(figures: Mapping[str, Any], sign: str = "") -> list[str]:
        return [
            f"{figures[figure]:{sign},.{decimals}f}" if figures[figure] else "-"
            for figure, (_, _, decimals) in _FIGURES.items()
        ]

    names, units, _ = zip(*_FIGURES.values(), strict=True)
    yield ["Part", *names, "Logic or"]
    yield ["", *units, "SRAM is"]
    built = {row["part"]: cells(row)[:3] for row in part_rows(budget.as_built)}
    for row in part_rows(budget):
        mark = " *" * (cells(row)[:3] != built.get(row["part"]))
        yield [f"{row['name']}{mark}", *cells(row), row["basis"] or ""]
    yield ["Total", *cells(budget.totals), ""]
    if budget.chip != sapphire():
        yield ["  Sapphire's", *cells(budget.as_built.totals), ""]
        yield ["  difference", *cells(_differences(budget), "+"), ""]
    yield ["  basis", *(rule.basis for rule in rules_of(budget)), ""]
