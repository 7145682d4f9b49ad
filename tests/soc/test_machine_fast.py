"""The compiled loop against the Python one. All that a run leaves behind must be the same."""

import importlib
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import riscv_programs as programs
from firmware_builds import (
    CACHE,
    CDT,
    DMA_SOURCE,
    FLAG,
    NOP,
    PERMUTE,
    PROGRAM,
    R0,
    RANDOM,
    REG,
    STATE,
    STATUS,
    T0,
    T1,
    WFI,
    get,
    launch,
    put,
    transfer,
)
from riscv_programs import (
    A0,
    A7,
    CODE,
    DATA,
    ECALL,
    EXIT,
    SP,
    branch,
    compute,
    constant,
    elf,
    jal,
    jalr,
    load,
    store,
)

import sapphire_sim
from sapphire_sim import Firmware, RunError, protocols
from sapphire_sim.soc import machine
from sapphire_sim.soc.riscv.instructions import OPERATIONS, Kind, as_function
from sapphire_sim.soc.riscv.processor import Processor

pytest.importorskip("numba")
machine_fast = importlib.import_module("sapphire_sim.soc.machine_fast")

T2, TOTAL, COUNT = 7, 8, 9
RDCYCLE, RDINSTRET = (number << 20 | 0x2073 | T1 << 7 for number in (0xC00, 0xC02))
ENDING = [*constant(A7, EXIT), ECALL]


@pytest.fixture
def both(monkeypatch):
    """Does some work on each loop, holds the results equal, and gives them."""

    def twice(work):
        results = []
        for twin in None, machine_fast:
            chooser = type("Chooser", (), {"twin": lambda module, seconds, twin=twin: twin})
            monkeypatch.setattr(machine, "fast", chooser)
            results.append(work())
        assert results[0] == results[1]
        return results[0]

    return twice


@pytest.fixture
def in_python(monkeypatch):
    """Lists how many instructions the Python loop is asked for at each call."""
    counts, run = [], Processor.run
    monkeypatch.setattr(Processor, "run", lambda self, n, *a: counts.append(n) or run(self, n, *a))
    return counts


def powered_up(file, output, warnings, **options):
    Path("f.elf").write_bytes(file)
    target = Firmware("f.elf", **{"seed": 1, "max_instructions": 100_000, **options})._target
    return target.machine(bytes, output.append, warnings.append)


def outcome(file, **options):
    output, warnings, fault = [], [], None
    chip = powered_up(file, output, warnings, **options)
    try:
        chip.run()
    except RunError as error:
        fault = f"{error.kind}: {error}"
    processor, system, totals = chip.processor, chip.system, chip.totals()
    junk = system.core.clobbered_blocks()
    system.core.reveal_entries(0, len(system.core.cache))
    return {
        "fault": fault,
        "warnings": list(map(str, warnings)),
        "output": output,
        "pc": processor.pc,
        "registers": processor.registers,
        "counts": (processor.instructions, processor.cycles, totals),
        "actions": list(chip.clock.actions.items()),
        "memory": bytes(chip.memory.data),
        "cache": (system.core.cache.tobytes(), junk),
        "core": (system.core.registers, system.launcher.program.words, system.launcher.cdt.words),
        "keccak": (system.keccak_state.contents, system.keccak_state.is_stale),
    }


def of_words(words, **options):
    return outcome(elf([*words, *ENDING], bytes(64)), **options)


@pytest.mark.parametrize(
    "name", [*programs.REGISTER_OPS, *programs.IMMEDIATE_OPS, *programs.SHIFTS, *programs.BRANCHES]
)
def test_every_pair_of_edge_operands(both, in_python, name):
    assert both(lambda: outcome(programs.edge_program(name)))["fault"] is None
    assert in_python[1:] == [1, 1]  # The compiled loop leaves it only the two system calls.


def test_each_compiled_meaning_is_the_tables():
    pick = random.Random(1)
    pairs = [(a, b) for a in programs.EDGES for b in programs.EDGES]
    pairs += [(pick.getrandbits(32), pick.getrandbits(32)) for _ in range(200)]
    for number, operation in enumerate(OPERATIONS):
        if operation.format in ("R", "B", "S") or operation.kind is Kind.LOAD:
            compiled = [machine_fast.meaning(number, a, b, 0, 0, 0, 0) for a, b in pairs]
            assert compiled == [as_function(operation)(a, b) for a, b in pairs], operation.name


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program(both, seed):
    chip = ["cycles.processor.store=3", "cycles.processor.divide=7"] * (seed % 2)
    both(lambda: outcome(programs.random_program(seed), chip=chip))


def repeated(times, body):
    back = branch("bne", COUNT, 0, -4 * len(body) - 4)
    return [*constant(COUNT, times), *body, compute("addi", COUNT, COUNT, -1), back]


def noted(words):
    """Mixes T1 into a total, so that no value that was read is lost."""
    mixed = compute("slli", T2, TOTAL, 5), compute("add", T2, T2, T1)
    return [*words, *mixed, compute("add", TOTAL, TOTAL, T2)]


def bus_program(seed, has_dma):
    """Uses every device, mostly by the rules, on places that programs of the core use too."""
    pick = random.Random(seed)
    routines = (
        "mult_psi (poly = 0)",
        "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)",
        "poly_op (op = ADD, poly_dst = 64, poly_src = 0)",
        "bin_sample (prng = SHAKE-256, seed = r0, c0 = 0, c1 = 0, k = 2, poly = 1)",
        "sha3_init\nsha3_256_absorb (r0)",
    )

    def place():
        entry = pick.choice((0, 0, 0, 64, 4096, pick.randrange(128)))
        return pick.choice(((CACHE + 4 * entry, pick.choice((1, 3, 32, 64, 100))), (STATE, 50)))

    def writes():
        (address, count), step = place(), compute("addi", T1, T1, pick.choice((1, 3, -77)))
        body = [store("sw", T1, T0, 0), compute("addi", T0, T0, 4), step]
        return [*constant(T0, address), *constant(T1, pick.randrange(5000)), *repeated(count, body)]

    def reads():
        address, count = place()
        body = noted([load("lw", T1, T0, 0), compute("addi", T0, T0, 4)])
        return [*constant(T0, address), *repeated(min(count, pick.choice((2, 70))), body)]

    def runs():
        polls = [*constant(T0, STATUS), load("lw", T1, T0, 0), branch("bne", T1, 0, -4)]
        waits = pick.choices(([WFI], polls, [*repeated(9, [NOP]), WFI], []), (9, 9, 9, 1))[0]
        return [*launch(pick.choice(routines)), *waits]

    def register():
        address = pick.choice((R0, R0 + 28, R0 + 32, REG, FLAG))
        return noted(
            [*put(address, pick.getrandbits(32)), *get(T1, address)[: pick.choice((2, 3))]]
        )

    def moves():
        (address, count), memory = place(), DATA + 4 * pick.randrange(8)
        return transfer(*pick.sample((address, memory), 2), count)

    def other():
        uses = put(PERMUTE, 0), put(PERMUTE, 0), get(T1, RANDOM), put(CDT + 4, 9)
        return noted(pick.choice((*uses, [RDCYCLE], [RDINSTRET])))

    makers = [writes, writes, reads, runs, register, other, *[moves] * has_dma]
    return [word for _ in range(25) for word in pick.choice(makers)()]


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.slow] * (n >= 4)) for n in range(16)]
)
def test_a_random_use_of_the_bus(both, seed):
    chip = (["dma=true"], [], ["cycles.processor.store=4"], [])[seed % 4]
    words = bus_program(seed, "dma=true" in chip)
    assert both(lambda: of_words(words, chip=chip))["actions"]


GATE = "clock_config (keccak = GATE, ntt = UNGATE, sampler = UNGATE)"
RECURSION = [compute("addi", SP, SP, -2032), store("sw", 0, SP, 0), jal(0, -8)]


@pytest.mark.parametrize(
    ("words", "chip", "message"),
    [
        (get(T1, DATA + 2), (), "misaligned"),
        (put(CACHE + 2, 1), (), "misaligned"),
        (get(T1, DATA + 65536), (), "unmapped"),
        (put(0, 1), (), "null pointer"),
        (put(CODE, NOP), (), "would write the instruction memory"),
        ([*constant(T0, CACHE), load("lh", T1, T0, 0)], (), "only whole words"),
        ([*constant(T0, STATE), store("sb", T1, T0, 0)], (), "only whole words"),
        (get(T1, PROGRAM), (), "can be read"),
        (get(T1, STATE + 200), (), "can be read"),
        (put(STATUS, 0), (), "can be written"),
        (put(DMA_SOURCE, 0), (), "dma = false"),
        (put(STATE, 0), ["keccak=false"], "keccak = false"),
        (put(PERMUTE, 0), ["keccak=false"], "keccak = false"),
        (put(PROGRAM + 512, 0), ["program_words=128"], "program_words = 128"),
        ([*put(CACHE, 5), *put(CACHE + 4, 1 << 16)], ["entry_bits=16"], "needs 17 bits"),
        ([*launch("mult_psi (poly = 0)"), *get(T1, CACHE)], (), "while the core runs"),
        ([*launch("mult_psi (poly = 0)"), *put(PROGRAM, 0)], (), "while the core runs"),
        ([*launch(GATE), WFI, *put(STATE, 0)], (), "gated"),
        ([*launch(GATE), WFI, *put(PERMUTE, 0)], (), "gated"),
        ([branch("beq", 0, 0, 6)], (), "misaligned"),
        ([branch("beq", 0, 0, -64)], (), "leaves the instruction memory"),
        ([jalr(1, 0, 0)], (), "leaves the instruction memory"),
        ([0xFFFFFFFF], (), "illegal instruction"),
        (RECURSION, (), "the stack runs into"),
    ],
)
def test_a_fault_has_the_same_words_and_leaves_the_same_state(both, words, chip, message):
    fault = both(lambda: of_words([*put(CACHE + 8, 7), *words], chip=chip))["fault"]
    assert message in fault


def test_running_off_the_end_of_the_code(both):
    file = elf([NOP] * 256, bytes(4))
    assert "no instruction memory" in both(lambda: outcome(file, memory_kb=(1, 1)))["fault"]


def test_a_core_that_never_ends(both, monkeypatch):
    monkeypatch.setattr("sapphire_sim.support.limits.DEFAULT_MAX_INSTRUCTIONS", 100)
    words = [*launch("a: if (flag == 0) goto a"), *get(T1, STATUS)]
    assert "waits for ever" in both(lambda: of_words(words))["fault"]


@pytest.mark.parametrize("limit", [1, 2, 127, 1000, 1001])
def test_the_limit_on_instructions(both, limit):
    words = [*put(CACHE, 1), jal(0, -20)]
    assert both(lambda: of_words(words, max_instructions=limit))["counts"][0] == limit


def test_firmware_that_stops_the_loop_often_goes_back_to_python(both, in_python):
    assert both(lambda: of_words(repeated(3000, get(T1, RANDOM))))["fault"] is None
    assert in_python.count(1) < 500


def test_code_that_a_debugger_changes_is_decoded_again(both):
    def work():
        file = elf([*constant(A0, 1), *ENDING], bytes(4))
        codes = []
        for value in None, 2, None:
            chip = powered_up(file, [], [])
            chip.run()
            if value:
                chip.poke(CODE, programs.packed(constant(A0, value)))
                chip.start_call(CODE, [], DATA + 1024)
                chip.run()
            codes.append(chip.exit_code)
        return codes

    assert both(work) == [1, 2, 1]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
def test_ctrl_c_ends_an_endless_loop_with_its_stores_delivered(both):
    def work():
        file = elf([*put(CACHE, 5), jal(0, 0)], bytes(4))
        chip = powered_up(file, [], [], max_instructions=10**15)

        def arm(instructions):
            if not signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)

        before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):
                chip.run(arm)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, before)
        return chip.system.core.cache[0], chip.processor.pc

    assert both(work) == (5, CODE + 20)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ML-KEM-512", "ML-KEM-768", "ML-KEM-1024", "ML-DSA-65"])
def test_the_standards(both, in_python, name):
    def round_trip():
        in_python.clear()
        scheme = protocols.scheme(name, host="firmware", seed=1)
        keys = scheme.keygen()
        if "KEM" in name:
            sent = scheme.encaps(keys.public_key)
            return keys, sent, scheme.decaps(keys.secret_key, sent.ciphertext)
        signed = scheme.sign(keys.secret_key, b"text")
        return keys, signed, scheme.verify(keys.public_key, b"text", signed.signature)

    keys, second, third = both(round_trip)
    assert set(in_python) == {1}
    assert (
        len(in_python) < sum(each.cost.actions["bus_word"] for each in (keys, second, third)) / 50
    )


@pytest.mark.slow
def test_the_name_in_the_cache_follows_a_meaning(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sapphire_sim.__file__).parent, "sapphire_sim", ignore=ignored)
    table = folder / "sapphire_sim/soc/riscv/instructions.py"
    table.write_text(table.read_text("utf-8").replace('"{a} ^ {b}"', '"{a} | {b}"'), "utf-8")
    ask = "from sapphire_sim.soc.machine_fast import _run; print(_run.py_func.__qualname__)"
    name = subprocess.check_output([sys.executable, "-c", ask], text=True).strip()
    assert name.startswith("_run_")
    assert name != machine_fast._run.py_func.__qualname__
