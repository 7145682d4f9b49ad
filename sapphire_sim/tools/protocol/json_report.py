"""A scheme's round trips as JSON. Keys may be added, but none ever changes or goes."""

from sapphire_sim.report.chip import chip_json
from sapphire_sim.report.constant_time import constant_time_json
from sapphire_sim.report.json_report import SCHEMA, histogram_json, known, spread_json
from sapphire_sim.targets.round_trips import FIGURES, RoundTrips, StepSummary
from sapphire_sim.tools.protocol.text_report import cache_slots


def _firmware_step(step: StepSummary) -> dict[str, object]:
    overlap = step.overlap_cycles.mean
    return {"energy_range_nj": step.energy_range_nj, "overlap_cycles": overlap, **step.memory_bytes}


def _firmware(study: RoundTrips) -> dict[str, object]:
    """Gives the build, and the memory that is enough for every step."""
    if (firmware := study.scheme.firmware) is None:
        return {}
    steps = [step.memory_bytes for step in study.steps.values()]
    most = {name: max(step[name] for step in steps) for name in steps[0]}
    return {"compiler": firmware.compiler, "flags": firmware.flags, **most}


def _memory(study: RoundTrips, step: StepSummary) -> dict[str, object]:
    if study.rival:
        return {"memory_words": step.memory_words}
    return {
        "program_words": step.program_words,
        "cache_entries": step.cache_entries,
        "cache_slots": cache_slots(study, step.cache_entries),
    }


def _step(study: RoundTrips, step: StepSummary, histogram: bool) -> dict[str, object]:
    spreads = {**step.figures, **({"attempts": step.attempts} if step.attempts.count else {})}
    return {
        **{name: known(step.mean(name)) for name in FIGURES},
        **({"attempts": step.attempts.mean} if step.attempts.count else {}),
        "breakdown": {part: spread.mean for part, spread in step.cycles_by_part.items()},
        "energy_breakdown_nj": {part: spread.mean for part, spread in step.energy_by_part.items()},
        "actions": {name: total / study.iterations for name, total in step.action_totals.items()},
        "spread": {name: spread_json(spread) for name, spread in spreads.items()},
        **(_memory(study, step)),
        "cortex_m4_cycles": step.cortex_m4_cycles,
        "cortex_m4_ratio": step.cortex_m4_ratio,
        **({"measured_cycles": step.measured_cycles} if step.measured_cycles else {}),
        **(_firmware_step(step) if step.memory_bytes else {}),
        **({"histogram": histogram_json(step.figures["cycles"])} if histogram else {}),
    }


def round_trips_json(study: RoundTrips, *, histogram: bool = False) -> dict[str, object]:
    scheme, target = study.scheme, study.target
    return {
        "schema": SCHEMA,
        "protocol": scheme.name,
        "chip": chip_json(target.accelerator),
        "sampling": scheme.sampling,
        "method": scheme.method,
        "host": scheme.host,
        "basis": study.target.basis,
        **_firmware(study),
        "parameters": scheme.parameters,
        "sizes": scheme.sizes,
        "seed": target.seed,
        "vdd": target.point.vdd,
        "fmhz": target.point.fmhz,
        "iterations": study.iterations,
        "steps": {name: _step(study, step, histogram) for name, step in study.steps.items()},
        "matches": study.iterations - study.mismatches,
        "mismatches": study.mismatches,
        "estimated_moduli": study.estimated_moduli,
        **constant_time_json(study.constant_time),
    }
