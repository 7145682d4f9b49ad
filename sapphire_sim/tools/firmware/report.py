"""The report of a run of firmware, as text and as JSON."""

import json
import textwrap

from sapphire_sim.errors import printable
from sapphire_sim.report.chip import chip_json, chip_notes
from sapphire_sim.report.constant_time import constant_time_json, constant_time_lines
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.report.text import (
    aligned,
    energy_text,
    point_text,
    power_text,
    time_text,
    wrapped,
)
from sapphire_sim.soc.riscv.memory import KB
from sapphire_sim.targets.firmware import FirmwareTarget
from sapphire_sim.tools.firmware.api import FirmwareResult

_PARTS = {
    "core": "the core runs",
    "keccak": "the host waits for a permutation",
    "bus": "the host loads and stores on the bus",
    "host": "the host does all else",
}


def _flags(target: FirmwareTarget) -> str | None:
    return None if target.built.flags is None else " ".join(target.built.flags)


def _share(used: int, kb: int) -> str:
    return f"{used:,} of {kb * KB:,} bytes ({used / (kb * KB):.0%})"


def firmware_text(target: FirmwareTarget, result: FirmwareResult) -> str:
    cost, chip = result.cost, target.chip
    code_kb, data_kb = target.sizes_kb
    energies = cost.energy_breakdown_nj
    meanings = _PARTS | {"bus": _PARTS["bus"] + ", or waits for DMA" * chip.design.dma}
    parts = [["", "Cycles", "%", "Energy", ""]]
    parts += [
        [
            part,
            f"{cycles:,}",
            f"{100 * cycles / cost.cycles:.1f}",
            energy_text(energies[part]),
            f"while {meanings[part]}",
        ]
        for part, cycles in cost.breakdown.items()
        if cycles
    ]
    in_data = result._occupied_bytes
    figures = [
        ["Cycles:", f"{cost.cycles:,}, for {result.host_instructions:,} instructions of the host"],
        ["Time:", time_text(cost.time_us)],
        ["Energy:", f"{energy_text(cost.energy_nj)}, at {power_text(cost.power_uw)}"],
        ["Code:", _share(result.code_bytes, code_kb)],
        [
            "Data:",
            f"{_share(in_data, data_kb)}, of which the deepest stack is {result.stack_bytes:,}",
        ],
    ]
    notes = [f"The host is awake in {result.overlap_cycles:,} of the core's cycles."] * bool(
        cost.breakdown["core"]
    )
    standing = "is as given" if "host_awake_pj" in chip.changes else "is a floor"
    notes.append(
        "The host's cycles are estimates from inferred timing, and its energy, at "
        f"{chip.processor.awake_pj:g} pJ a cycle, {standing}."
    )
    if not chip.design.keccak:
        notes.append("Firmware's permutations are counted as it runs them, as a part of host.")
    if cost.estimated_moduli:
        notes.append(
            f"The core was not measured at q = {', '.join(map(str, cost.estimated_moduli))}."
        )
    if (code_kb, data_kb) != (own := chip.memory_kb):
        notes.append(f"The chip's own memories have {own[0]} and {own[1]} KB.")
    compiler = ", with ".join(filter(None, (target.built.compiler, _flags(target))))
    lines = [
        f"{target.name} exits with {result.exit_code}, at {point_text(cost.point)}",
        *aligned(figures, left=(0, 1)),
        *(["", *aligned(parts, left=(0, 4))] if len(parts) > 2 else []),
        "",
        *textwrap.wrap(" ".join(notes), 100),
        *wrapped(chip_notes(chip)),
        *[f"Built by {compiler}"] * bool(compiler),
        f"Seed: {result.seed}",
    ]
    return "\n".join([*map(printable, lines), *constant_time_lines(result.constant_time)])


def firmware_json(target: FirmwareTarget, result: FirmwareResult) -> str:
    cost = result.cost
    report = {
        "schema": SCHEMA,
        "chip": chip_json(target.chip),
        "seed": result.seed,
        "vdd": cost.point.vdd,
        "fmhz": cost.point.fmhz,
        "exit_code": result.exit_code,
        "output": result.output.decode(errors="replace"),
        **{name: getattr(result, name) for name in ("host_instructions", "overlap_cycles")},
        **{name: getattr(cost, name) for name in ("cycles", "time_us", "power_uw", "energy_nj")},
        "breakdown": cost.breakdown,
        "energy_breakdown_nj": cost.energy_breakdown_nj,
        **{name: getattr(result, name) for name in ("code_bytes", "data_bytes", "stack_bytes")},
        "memory_kb": dict(zip(("code", "data"), target.sizes_kb, strict=True)),
        "compiler": target.built.compiler or None,
        "flags": _flags(target),
        "estimated_moduli": cost.estimated_moduli,
        **constant_time_json(result.constant_time),
    }
    return json.dumps(report, indent=2)
