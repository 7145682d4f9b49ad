"""All that the instruction table declares is complete, and is true of the handlers.

The tools trust these declarations, so a wrong one would make them wrong without a word. Each row
is tried as instruction_cases.py uses it, with every keyword and in both arrangements of the banks.
"""

import ast
import contextlib
import functools
import itertools
import re

import numpy as np
import pytest
from helpers import CONFIG, ROOT, source
from instruction_cases import CASES

from sapphire_sim.asm.program import object_code
from sapphire_sim.chip import timing
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.fit import check_in_ring
from sapphire_sim.core import reference
from sapphire_sim.core.handlers import HANDLERS
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.lanes import LaneCore
from sapphire_sim.dataflow.transfer import Transfer
from sapphire_sim.datapath.schedules import SCHEDULES, waves_of
from sapphire_sim.datapath.signals import IDLE
from sapphire_sim.isa.architecture import SEEDS, Ring
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.rules import check_operands
from sapphire_sim.isa.spec import Instruction, Kind
from sapphire_sim.isa.table import MNEMONICS, SPECS
from sapphire_sim.isa.traits import Effect, Flow, Schedule
from sapphire_sim.report.power_plot import ACTIVITY_COLOURS
from sapphire_sim.runner.services import Services

CHIP, RING, CDT = sapphire(), Ring(64, 7681), (1, 2, 3)
N, Q = RING.n, RING.q
ON_CHIP = [name for name, spec in SPECS.items() if not spec.is_debug]
# For each effect: the polynomials that it reads and writes, and the files that it names.
SHAPES = {
    Effect.SCALAR: {(0, 0, 0)},
    Effect.COEFFICIENT: {(1, 0, 0), (0, 1, 0)},
    Effect.COMBINE: {(2, 1, 0), (2, 0, 0)},
    **dict.fromkeys((Effect.MEASURE, Effect.DECODE), frozenset({(1, 0, 0)})),
    **dict.fromkeys((Effect.ZERO, Effect.UNIFORM, Effect.NOISE), frozenset({(0, 1, 0)})),
    **dict.fromkeys((Effect.ELEMENTWISE, Effect.BIT_REVERSE, Effect.SHIFT), frozenset({(1, 1, 0)})),
    **dict.fromkeys((Effect.TWIST, Effect.UNTWIST, Effect.TRANSFORM), frozenset({(1, 1, 0)})),
    **dict.fromkeys((Effect.HASH_START, Effect.DIGEST), frozenset({(0, 0, 0)})),
    **dict.fromkeys((Effect.ABSORB, Effect.PRINT), frozenset({(0, 0, 0), (1, 0, 0)})),
    Effect.LOAD: {(0, 0, 1), (0, 1, 1)},
    Effect.SAVE: {(0, 0, 1), (1, 0, 1)},
    Effect.RANDOM: {(0, 0, 0), (0, 1, 1)},
    Effect.COMPARE: {(0, 0, 2)},
}


@functools.cache
def examples():
    programs = (object_code(source(body)) for body, _, _ in CASES)
    return {each.instruction.spec.name: each.instruction for p in programs for each in p.statements}


def uses(name):
    assert name in examples(), f"add a case for {name} to tests/instruction_cases.py"
    spec, operands = examples()[name]
    choices = {o.name: o.allowed for o in spec.operands if o.kind is Kind.KEYWORD}
    choices |= dict(zip(spec.slots, ((3,), (4, 70)), strict=False))
    found = []
    for values in itertools.product(*choices.values()):
        instruction = Instruction(spec, {**operands, **dict(zip(choices, values, strict=True))})
        with contextlib.suppress(RuleError):
            check_operands(instruction)
            check_in_ring(instruction, RING, CHIP)
            found.append(instruction)
    assert found
    return found


def with_effect(*effects):
    return [name for name in ON_CHIP if SPECS[name].effect in effects]


def random_core(seed, ring=RING):
    chance = np.random.default_rng(seed)
    core = Core(CHIP, CDT, lambda label, size: bytes(size), lambda notice: None)
    core.configure(ring)
    core.cache[:] = chance.integers(ring.q, size=core.cache.shape)
    core.registers |= {name: chance.bytes(32) for name in ("r0", "r1")}
    core.registers |= {name: int(chance.integers(1, 12)) for name in ("reg", "tmp", "c0", "c1")}
    core.registers["flag"] = int(chance.integers(-1, 2))
    return core


def contents(core):
    return {**core.registers, **dict(enumerate(core.cache.reshape(-1, N).tolist()))}


def put(core, place, value):
    if isinstance(place, str):
        core.registers[place] = value
    else:
        core.poly(place)[:] = value


def handled(instruction, core):
    return HANDLERS[instruction.spec.name](core, *instruction.arguments())


def polys(places):
    return [place for place in places if isinstance(place, int)]


@pytest.mark.parametrize("name", ON_CHIP)
def test_it_has_a_handler(name):
    assert name in HANDLERS, f"add a handler for {name} to core/handlers.py"


def test_nothing_is_left_over_from_an_instruction_that_is_not_in_the_table():
    assert HANDLERS.keys() <= set(ON_CHIP)
    assert CHIP.formulas.keys() <= SPECS.keys()


def test_every_effect_and_schedule_has_its_rule():
    assert set(Effect) == Transfer.RULES.keys(), "add a rule to dataflow/transfer.py"
    assert set(Effect) == SHAPES.keys(), "say above what the new effect reads and writes"
    assert set(Schedule) - {Schedule.UNMODELLED} == SCHEDULES.keys(), "see datapath/schedules.py"


@pytest.mark.parametrize("name", [name for name in SPECS if name not in ON_CHIP])
def test_a_debug_instruction_has_a_service(name):
    assert name in Services(None, None, None).handlers(printing=True), "see runner/services.py"


@pytest.mark.parametrize("name", SPECS)
def test_it_is_written_as_the_assembler_reads_it(name):
    for instruction in uses(name):
        text = f"{CONFIG}here: {instruction.spell('here')}\nend"
        read = object_code(text).statements[1].instruction
        assert (read.spec, read.spell("here")) == (instruction.spec, instruction.spell("here"))


@pytest.mark.parametrize("name", SPECS)
def test_it_has_cycles_a_current_and_a_colour(name):
    assert name in CHIP.formulas, f"add a row for {name} to data/model/cycles.csv"
    for instruction, ring in itertools.product(uses(name), (RING, Ring(128, 7681))):
        for formula in timing.formulas(CHIP, instruction, ring):
            power_class = formula.power_class
            assert power_class in CHIP.currents_ua, "no such class is in measurements/currents.csv"
            assert CHIP.activities.get(power_class) in ACTIVITY_COLOURS, "see power_classes.csv"


@pytest.mark.parametrize("name", SPECS)
def test_its_operands_suit_its_effect(name):
    for instruction in uses(name):
        reads, writes = polys(instruction.reads()), polys(instruction.writes())
        spec = instruction.spec
        shape = len(reads), len(writes), len(instruction.files())
        assert shape in SHAPES[spec.effect], "its effect does not suit what it reads and writes"
        assert (spec.draws is not None) == (spec.effect in (Effect.UNIFORM, Effect.NOISE))
        if spec.effect is Effect.COMBINE and writes:
            message = "`check` tells a sum from a product by an `op` of ADD, SUB or MUL"
            assert instruction.operands.get("op") in ("ADD", "SUB", "MUL"), message
        clobbers = instruction.clobbers()
        assert clobbers in ([], ["tmp"], polys(clobbers)[:1]), "junk is made for tmp or one slot"
        assert (spec.flow is Flow.BRANCH) == ("target" in spec.operand)


@pytest.mark.parametrize("name", ON_CHIP)
def test_it_changes_only_what_it_is_declared_to_write(name):
    for seed, instruction in enumerate(uses(name)):
        core = random_core(seed)
        before = contents(core)
        handled(instruction, core)
        changed = {place for place, value in contents(core).items() if value != before[place]}
        assert changed <= {*instruction.writes(), *instruction.clobbers()}, "correct `writes`"
        if instruction.spec.modular:
            assert 0 <= core.cache.min() <= core.cache.max() < Q, "it is not `modular`"


@pytest.mark.parametrize("name", ON_CHIP)
def test_its_result_depends_only_on_what_it_is_declared_to_read(name):
    for seed, instruction in enumerate(uses(name)):
        one, other = random_core(seed), random_core(seed + 1000)
        partly_written = instruction.writes() * (instruction.spec.effect is Effect.COEFFICIENT)
        for place in *instruction.reads(), *partly_written:
            put(other, place, contents(one)[place])
        assert handled(instruction, one) == handled(instruction, other), "correct `reads`"
        for place in instruction.writes():
            assert contents(one)[place] == contents(other)[place], "correct `reads` or `writes`"


def sources_of_entries(instruction, slot):
    """Changes each entry that is read in turn, and lists the entries of the result that follow."""
    (written,), moved = polys(instruction.writes()), []
    plain = random_core(0)
    handled(instruction, plain)
    for index in 0, 1, 6, N - 1:
        core = random_core(0)
        core.poly(slot)[index] = (core.poly(slot)[index] + 4001) % Q
        handled(instruction, core)
        moved.append((index, np.flatnonzero(core.poly(written) != plain.poly(written)).tolist()))
    return moved


@pytest.mark.parametrize("name", ON_CHIP)
def test_entries_move_as_its_effect_says(name):
    effect = SPECS[name].effect
    allowed = {
        **dict.fromkeys((Effect.ELEMENTWISE, Effect.COMBINE), lambda i: {i}),
        **dict.fromkeys((Effect.TWIST, Effect.UNTWIST), lambda i: {i}),
        Effect.BIT_REVERSE: lambda i: {int(f"{i:06b}"[::-1], 2)},
        Effect.SHIFT: lambda i: set(range(N)) - {i},
        Effect.TRANSFORM: lambda i: set(range(N)),
    }
    for instruction in uses(name):
        core = random_core(0)
        handled(instruction, core)
        for written in polys(instruction.writes()):
            assert core.poly(written).any() != (effect is Effect.ZERO), "its effect is wrong"
            for slot in polys(instruction.reads()):
                for index, changed in sources_of_entries(instruction, slot):
                    assert set(changed) <= allowed[effect](index), "its effect is wrong"
                    assert (len(changed) > 1) == (effect is Effect.TRANSFORM), "its effect is wrong"


@pytest.mark.parametrize("name", with_effect(Effect.ELEMENTWISE, Effect.COMBINE))
def test_it_treats_every_position_alike(name):
    for instruction in uses(name):
        plain, rolled = random_core(0), random_core(0)
        rolled.cache[:] = np.roll(rolled.cache.reshape(-1, N), 1, axis=-1).ravel()
        handled(instruction, plain)
        handled(instruction, rolled)
        for slot in polys(instruction.writes()):
            assert (np.roll(plain.poly(slot), 1) == rolled.poly(slot)).all(), "its effect is wrong"


@pytest.mark.parametrize("name", with_effect(Effect.TWIST, Effect.UNTWIST))
def test_it_multiplies_by_the_powers_of_psi(name):
    psi = next(x for x in range(Q) if pow(x, N, Q) == Q - 1)
    for instruction in uses(name):
        (read,), (written,) = polys(instruction.reads()), polys(instruction.writes())
        core, inverse = random_core(0), instruction.spec.effect is Effect.UNTWIST
        expected = reference.mult_psi(core.poly(read).tolist(), psi, Q, inverse=inverse)
        handled(instruction, core)
        assert core.poly(written).tolist() == expected, "its effect is wrong"


@pytest.mark.parametrize("name", [name for name in ON_CHIP if not SPECS[name].modular])
def test_what_is_not_declared_modular_does_not_depend_on_q(name):
    """A shift reduces only the coefficient that wraps round, and its handler warns of that one."""
    for instruction in uses(name):
        one, other = random_core(0), random_core(0)
        other.configure(Ring(N, 257))
        handled(instruction, one)
        handled(instruction, other)
        if instruction.spec.effect is Effect.SHIFT:
            one.cache[::N] = other.cache[::N] = 0
        assert contents(one) == contents(other), "declare it `modular`"


@pytest.mark.parametrize("name", [name for name in ON_CHIP if SPECS[name].flow is Flow.NEXT])
@pytest.mark.parametrize("ring", [RING, Ring(N, 16760833)])  # The second fills 24 bits.
def test_its_handler_serves_a_batch(name, ring):
    for instruction in uses(name):
        alone = [random_core(seed, ring) for seed in range(3)]
        alone[2].registers["reg"] = ring.q - 1
        batch = LaneCore(CHIP, CDT, print, lanes=3)
        batch.configure(ring)
        batch.place(0, np.array([core.cache for core in alone]))
        for register in "c0", "c1":  # The lanes of a batch share their counters.
            for core in batch, *alone:
                core.registers[register] = 5
        for register in "r0", "r1", "reg", "tmp", "flag":
            values = [core.registers[register] for core in alone]
            batch.registers[register] = values if register in SEEDS else np.array(values)[:, None]
        handled(instruction, batch)
        for lane, core in enumerate(alone):
            handled(instruction, core)
            registers = {
                register: held[lane]
                if register in SEEDS
                else np.broadcast_to(held, (3, 1))[lane, 0]
                for register, held in batch.registers.items()
            }
            assert registers == core.registers, "the handler is wrong in a batch"
            cache = batch.entries(0, CHIP.cache_entries)[lane]
            assert (cache == core.cache).all(), "the handler is wrong in a batch"


@pytest.mark.parametrize("name", [name for name in ON_CHIP if SPECS[name].draws])
def test_a_sampler_draws_as_many_words_as_its_bound_says(name):
    for seed, instruction in enumerate(uses(name)):
        words = handled(instruction, random_core(seed))
        draws = timing.stream_words(CHIP, instruction, RING)
        fewest, may_reject = draws.fewest, draws.may_reject
        assert words == fewest or (may_reject and words > fewest), "correct `draws`"


@pytest.mark.parametrize("name", [name for name in ON_CHIP if SPECS[name].schedule in SCHEDULES])
def test_its_schedule_writes_the_handlers_result_in_the_formulas_cycles(name):
    for seed, instruction in enumerate(uses(name)):
        core, cache = random_core(seed), random_core(seed).cache
        phases = waves_of(instruction, core)
        cycles = timing.fewest_cycles(CHIP, instruction, RING, CDT)
        assert [phase.cycles for phase in phases] == cycles, "the schedule takes other cycles"
        for phase in phases:
            ports = [port for port in phase.entries if port.startswith("write")]
            for cycle, port in itertools.product(range(phase.cycles), ports):
                if (entry := phase.entries[port][cycle]) != IDLE:
                    cache[entry] = phase.signals[port][cycle]
        handled(instruction, core)
        for slot in polys(instruction.writes()):
            assert (cache.reshape(-1, N)[slot] == core.poly(slot)).all(), "the schedule is wrong"


# ---- Nothing else knows an instruction by its name ----

TESTS_OF_TEXT = ("startswith", "endswith", "removeprefix", "fromkeys")
MAY_KNOW_NAMES = ("isa/table.py", "core/handlers.py", "core/reference.py", "runner/services.py")
# Names such as `end` and `load` are plain words too. Those are caught by what they are tested with.
UNMISTAKABLE = {name for name in (*SPECS, *MNEMONICS) if "_" in name}


def decisions(tree):
    """Yields the operands of each comparison, the keys of each dictionary and the like."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            yield [node.left, *node.comparators]
        elif isinstance(node, ast.Dict):
            yield [key for key in node.keys if key]
        elif isinstance(node, ast.Match):
            yield [node.subject, *(case.pattern for case in node.cases)]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in TESTS_OF_TEXT:
            yield [node.func.value, *node.args]


def branches_on_names(text):
    for parts in decisions(ast.parse(text)):
        nodes = [node for part in parts for node in ast.walk(part)]
        strings = {
            n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)
        }
        code = " ".join(map(ast.unparse, parts))
        asks_for_a_name = re.search(r"spec\.(name|mnemonic)|instruction\.(kind|operation)", code)
        if strings & UNMISTAKABLE or asks_for_a_name:
            yield code


@pytest.mark.parametrize(
    "slip",
    [
        "if each.spec.name == 'end': pass",
        "x = 'load' in spec.mnemonics",
        "x = spec.name.startswith('compare')",
        "RULES = {'mult_psi': 1}",
        "x = name in ('rej_sample', 'other')",
    ],
)
def test_a_branch_on_a_name_is_noticed(slip):
    assert list(branches_on_names(slip))


def test_no_other_code_branches_on_an_instructions_name():
    paths = [*ROOT.glob("sapphire_sim/**/*.py"), *ROOT.glob("tools/*.py")]
    found = [
        f"{path.relative_to(ROOT)}: {code}"
        for path in paths
        if not path.as_posix().endswith(MAY_KNOW_NAMES)
        for code in branches_on_names(path.read_text(encoding="utf-8"))
    ]
    assert found == []
