"""What each modelled instruction does in each cycle, worked out from the state before it.

The transform's order of accesses is the chip paper's. The rest is ours, and is the plainest
pipeline that takes the published cycles on single-port SRAMs: three cycles of set-up, a read and
its arithmetic in one cycle, and the write in the next. docs/datapath.md lists each choice.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from sapphire_sim.chip import timing
from sapphire_sim.core import alu, ntt
from sapphire_sim.core.generators import stream_of
from sapphire_sim.core.state import State
from sapphire_sim.datapath import arithmetic, memory
from sapphire_sim.datapath.signals import Entries, Phase, Values, Waves, When, of_butterfly
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.spec import Instruction
from sapphire_sim.isa.traits import Schedule

P = TypeVar("P", bound=Phase)
Blank = Callable[[str, int], P]  # This makes a phase from its power class and its cycles.

_SET_UP = 3
_SAME_BANK_STEP = 3  # A step is a read, a cycle in `tmp`, and a write.


def _entries(core: State, slot: int) -> Entries:
    return slot * core.ring.n + np.arange(core.ring.n)


def _stored(core: State, slot: int) -> Values:
    values, q = core.poly(slot).astype(np.uint32), core.ring.q
    return values.astype(arithmetic.type_for(q), copy=False) if values.max() < q else values


def _reduced(values: Values, q: int) -> Values:
    """Gives the true residues, since the chip defines no result for an operand of q or more."""
    return values if values.max() < q else values % q


def _class_of(instruction: Instruction, core: State) -> str:
    return timing.formulas(core.chip, instruction, core.ring)[0].power_class


def _shares(order: memory.Order, at_once: int) -> list[slice | Entries]:
    """Deals an order out to units that work side by side."""
    turns = (slice(unit, None, at_once) for unit in range(at_once))
    return [turn if order is None else order[turn] for turn in turns]


def _access(
    phase: Phase,
    when: slice,
    verb: str,
    number: int,
    own: When,
    polys: Iterable[tuple[Entries, Values]],
) -> None:
    """Moves a butterfly's share of one or two polynomials through its two ports."""
    ports = enumerate(polys, 2 * number)
    phase.access(when, {f"{verb}_{port}": (at[own], each[..., own]) for port, (at, each) in ports})


def _drive_butterfly(
    phase: Phase, now: slice, number: int, own: When, inner: dict[str, Values], core: State
) -> None:
    design = core.chip.design
    phase.drive(now, **{of_butterfly(k, number, design): v[..., own] for k, v in inner.items()})


def _each_coefficient(
    instruction: Instruction,
    core: State,
    blank: Blank[P],
    sources: list[int],
    dst: int,
    **inner: Values,
) -> list[P]:
    """Gives each butterfly a coefficient a cycle. `inner` has their signals, the result last."""
    n, design = core.ring.n, core.chip.design
    at_once = min(int(design.butterfly_rate), n)
    phase = blank(_class_of(instruction, core), _SET_UP + n // at_once + 1)
    now, after = slice(_SET_UP, -1), slice(_SET_UP + 1, None)
    operands = [(_entries(core, slot), _stored(core, slot)) for slot in sources]
    *_, results = inner.values()
    for number, own in enumerate(_shares(memory.arithmetic_order(n, design), at_once)):
        _access(phase, now, "read", number, own, operands)
        _drive_butterfly(phase, now, number, own, inner, core)
        _access(phase, after, "write", number, own, [(_entries(core, dst), results)])
    return [phase]


def _modular(op: str, x: Values, y: Values, core: State) -> dict[str, Values]:
    q = core.ring.q
    x, y = _reduced(x, q), _reduced(y, q)
    if op == "MUL":
        return arithmetic.multiply(core.chip, x, y, q)
    if op == "ADD":
        return {"sum": arithmetic.add(x, y, q)}
    return {"difference": arithmetic.subtract(x, y, q)}


def _poly_modular(instruction: Instruction, core: State, blank: Blank[P]) -> list[P]:
    op, dst, src = (instruction.operands[name] for name in ("op", "poly_dst", "poly_src"))
    inner = _modular(op, _stored(core, src), _stored(core, dst), core)
    return _each_coefficient(instruction, core, blank, [src, dst], dst, **inner)


def _with_constant(instruction: Instruction, core: State, blank: Blank[P]) -> list[P]:
    op, dst, src = (instruction.operands[name] for name in ("op", "poly_dst", "poly_src"))
    op, source = op.removeprefix("CONST_"), _stored(core, src)
    constant = np.broadcast_to(core.registers["reg"], source.shape).astype(np.uint32)
    if instruction.spec.modular:
        inner = _modular(op, source, constant, core)
    else:
        entry_mask = (1 << core.chip.design.entry_bits) - 1
        inner = {"logic": alu.bitwise(op, source, constant) & entry_mask}
    return _each_coefficient(instruction, core, blank, [src], dst, constant=constant, **inner)


def _psi_powers(
    instruction: Instruction, core: State, blank: Blank[P], *, inverse: bool
) -> list[P]:
    slot = instruction.operands["poly"]
    factors = ntt.psi_factors(core.ring, inverse).astype(arithmetic.type_for(core.ring.q))
    inner = _modular("MUL", _stored(core, slot), factors, core)
    return _each_coefficient(instruction, core, blank, [slot], slot, constant=factors, **inner)


def _across_banks(
    power_class: str,
    core: State,
    blank: Blank[P],
    values: Values,
    sources: Entries,
    destinations: Entries,
    order_for: Callable[[int, int], Entries] = memory.copy_order,
) -> P:
    """Moves a coefficient through each port in every cycle."""
    n, design = core.ring.n, core.chip.design
    at_once = min(design.copy_rate, n)
    phase = blank(power_class, _SET_UP + n // at_once + 1)
    for port, own in enumerate(_shares(order_for(n, design.srams_per_bank), at_once)):
        moved = values[..., own]
        phase.access(slice(_SET_UP, -1), {f"read_{port}": (sources[own], moved)})
        phase.access(slice(_SET_UP + 1, None), {f"write_{port}": (destinations[own], moved)})
    return phase


def _move(instruction: Instruction, core: State, blank: Blank[P], *, reverse: bool) -> list[P]:
    dst, src = instruction.operands["poly_dst"], instruction.operands["poly_src"]
    n, power_class = core.ring.n, _class_of(instruction, core)
    values, sources, destinations = _stored(core, src), _entries(core, src), _entries(core, dst)
    if reverse:
        destinations = destinations[ntt.bit_reversal(n)]
    if not core.chip.same_bank(n, dst, src):
        order_for = memory.reversal_order if reverse else memory.copy_order
        return [_across_banks(power_class, core, blank, values, sources, destinations, order_for)]
    phase = blank(power_class, _SET_UP + _SAME_BANK_STEP * n + 1)
    phase.drive(slice(_SET_UP, None))
    phase.access(slice(_SET_UP, -1, _SAME_BANK_STEP), {"read_0": (sources, values)})
    phase.access(slice(_SET_UP + 2, None, _SAME_BANK_STEP), {"write_0": (destinations, values)})
    return [phase]


@functools.lru_cache(maxsize=64)
def _twiddles(ring: Ring, mode: str) -> list[Values]:
    """Gives the twiddle factors of each stage."""
    n, q, _ = ring
    omega, _ = ntt.roots(ring)
    table = ntt.powers(pow(omega, -1, q) if mode.endswith("INTT") else omega, n // 2, q)
    shifts = range(ring.stages)[:: 1 if mode.startswith("DIF") else -1]
    return [
        table[np.arange(n // 2) >> shift << shift].astype(arithmetic.type_for(q))
        for shift in shifts
    ]


def _butterflies(
    a: Values, b: Values, twiddles: Values, core: State, *, multiply_first: bool
) -> tuple[dict[str, Values], tuple[Values, Values]]:
    """Gives the butterflies' inner signals, and their two outputs."""
    q = core.ring.q
    if multiply_first:
        inner = arithmetic.multiply(core.chip, b, twiddles, q)
        b = inner["reduced"]
    total, difference = arithmetic.add(a, b, q), arithmetic.subtract(a, b, q)
    if not multiply_first:
        inner = arithmetic.multiply(core.chip, difference, twiddles, q)
    outputs = total, difference if multiply_first else inner["reduced"]
    return {"constant": twiddles, "sum": total, "difference": difference, **inner}, outputs


def _transform(instruction: Instruction, core: State, blank: Blank[P]) -> list[P]:
    """Schedules a constant-geometry NTT: every stage is wired alike, and changes bank."""
    mode, dst, src = (instruction.operands[name] for name in ("mode", "poly_dst", "poly_src"))
    (n, q, _), in_time = core.ring, mode.startswith("DIT")
    classes = [each.power_class for each in timing.formulas(core.chip, instruction, core.ring)]
    neighbours, halves = (slice(0, n, 2), slice(1, n, 2)), (slice(n // 2), slice(n // 2, n))
    taken, given = (neighbours, halves) if in_time else (halves, neighbours)
    at_once = min(int(core.chip.design.butterfly_rate), n // 2)
    shares, busy = _shares(memory.butterfly_order(n, at_once), at_once), n // 2 // at_once
    phase = blank(classes[0], _SET_UP + core.ring.stages * (busy + 1))
    values, here, there = _stored(core, src), _entries(core, src), _entries(core, dst)
    for stage, twiddles in enumerate(_twiddles(core.ring, mode)):
        start = _SET_UP + stage * (busy + 1)  # The spare cycle is the last butterfly's write.
        now, after = slice(start, start + busy), slice(start + 1, start + busy + 1)
        read = [np.ascontiguousarray(values[..., part]) for part in taken]
        a, b = read if stage else (_reduced(each, q) for each in read)
        inner, outputs = _butterflies(a, b, twiddles, core, multiply_first=in_time)
        reads = [(here[part], each) for part, each in zip(taken, read, strict=True)]
        writes = [(there[part], each) for part, each in zip(given, outputs, strict=True)]
        for number, own in enumerate(shares):
            _access(phase, now, "read", number, own, reads)
            _drive_butterfly(phase, now, number, own, inner, core)
            _access(phase, after, "write", number, own, writes)
        values = np.empty_like(values)
        for part, output in zip(given, outputs, strict=True):
            values[..., part] = output
        here, there = there, here
    if core.ring.stages % 2:
        return [phase]
    return [phase, _across_banks(classes[-1], core, blank, values, here, there)]


def _sampling(
    instruction: Instruction, core: State, blank: Blank[P], words_each: int, cycles_each: int
) -> tuple[P, Entries, Values]:
    """Gives the phase, each sample's first cycle, and the words, of shape (..., n, words_each).

    The sampler waits for the generator before each block of words. That itself is not modelled.
    """
    n, operands, registers = core.ring.n, instruction.operands, core.registers
    cost, formula = (
        timing.stream_cost(core.chip, instruction, core.ring),
        timing.formulas(core.chip, instruction, core.ring)[0],
    )
    assert cost is not None
    set_up = int(formula.terms.fixed) + core.chip.prefix_load_cycles * len(instruction.loads())
    blocks = -(-(np.arange(n) + 1) * words_each // cost.block_words)
    waits = cost.cycles(np.minimum(blocks * cost.block_words, n * words_each))
    starts = set_up - 1 + waits + np.arange(n) * cycles_each
    counters = (operands.get(name, registers[name]) for name in ("c0", "c1"))
    generator = core.chip.generators[operands["prng"]].name
    words = stream_of(generator, registers[operands["seed"]], *counters)
    phase = blank(formula.power_class, int(starts[-1]) + cycles_each + 1)
    drawn = words(n * words_each)
    return phase, starts, drawn.reshape(*drawn.shape[:-1], n, words_each)


def _signed(plus: Values, minus: Values, q: int) -> Values:
    residues: alu.Poly = alu.residue(plus.astype(np.int64) - minus, q)
    return residues.astype(arithmetic.type_for(q))


def _binomial(instruction: Instruction, core: State, blank: Blank[P]) -> list[P]:
    k = instruction.operands["k"]
    phase, starts, words = _sampling(instruction, core, blank, 1 + (k > 16), 1)
    first = words[..., 0]
    fields = (first, words[..., 1]) if k > 16 else (first >> 16, first)
    plus, minus = (np.bitwise_count(field & (1 << k) - 1) for field in fields)
    phase.drive(starts, random_0=first, count_0=plus, count_1=minus)
    if k > 16:
        phase.drive(starts, random_1=words[..., 1])
    entries = _entries(core, instruction.operands["poly"])
    phase.access(starts + 1, {"write_0": (entries, _signed(plus, minus, core.ring.q))})
    return [phase]


def _cumulative(instruction: Instruction, core: State, blank: Blank[P]) -> list[P]:
    """Follows the chip paper's Algorithm 8: a cycle for the word, each entry, sign and write."""
    assert core.cdt is not None
    r = instruction.operands["r"]
    table = np.array(core.cdt[: instruction.operands.get("s")], np.uint32)
    phase, starts, words = _sampling(instruction, core, blank, 1, len(table) + 3)
    passed = np.cumsum(table < words & (1 << r - 1) - 1, axis=-1, dtype=np.uint8)
    size, negative = passed[..., -1], words[..., 0] >> r - 1 & 1
    counts = np.concatenate([passed, size[..., None]], axis=-1)
    cycles = starts[:, None] + np.arange(len(table) + 2)
    phase.drive(cycles.ravel(), random_0=words[..., 0].repeat(len(table) + 2, axis=-1))
    phase.drive(cycles[:, 1:-1].ravel(), table_entry=np.tile(table, len(starts)))
    phase.drive(cycles[:, 1:].ravel(), count_0=counts.reshape(*size.shape[:-1], -1))
    samples = _signed(size * (1 - negative), size * negative, core.ring.q)
    entries = _entries(core, instruction.operands["poly"])
    phase.access(starts + len(table) + 2, {"write_0": (entries, samples)})
    return [phase]


SCHEDULES: dict[Schedule, Callable[[Instruction, State, Blank[Any]], list[Any]]] = {
    Schedule.BUTTERFLIES: _transform,
    Schedule.PSI_POWERS: functools.partial(_psi_powers, inverse=False),
    Schedule.INVERSE_PSI_POWERS: functools.partial(_psi_powers, inverse=True),
    Schedule.TWO_OPERANDS: _poly_modular,
    Schedule.WITH_CONSTANT: _with_constant,
    Schedule.COPY: functools.partial(_move, reverse=False),
    Schedule.BIT_REVERSE: functools.partial(_move, reverse=True),
    Schedule.BINOMIAL: _binomial,
    Schedule.CUMULATIVE: _cumulative,
}


def waves_of(instruction: Instruction, core: State) -> list[Waves]:
    """Gives a modelled instruction's phases, with every signal in every cycle."""
    return SCHEDULES[instruction.spec.schedule](instruction, core, Waves)
