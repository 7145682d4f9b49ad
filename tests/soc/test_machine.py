"""The whole chip: the processor with the core and the other devices, on one clock."""

import hashlib
import random
import struct

import pytest
from firmware_builds import (
    BUS,
    CACHE,
    FLAG,
    NOP,
    PERMUTE,
    PROGRAM,
    RANDOM,
    REG,
    START,
    STATE,
    STATUS,
    T0,
    T1,
    WFI,
    built,
    from_c,
    get,
    launch,
    put,
    run_words,
)
from helpers import run, source, write
from riscv_programs import (
    A0,
    A1,
    A2,
    A7,
    CODE,
    DATA,
    ECALL,
    SP,
    branch,
    compute,
    constant,
    jal,
    jalr,
    load,
    store,
    write_and_exit,
)
from toolchains import GCC, require_compiler

from sapphire_sim import Firmware, RunError, assemble
from sapphire_sim.support import limits

TWIST = "mult_psi (poly = 0)"
HOST_PJ = 45 + 1.1 * 11.728 * 2.718281828 ** (3.0933 * 1.1) / 72  # switching, and the leakage


def copied_out(addresses):
    words = [
        w
        for i, at in enumerate(addresses)
        for w in (*get(T1, at), *constant(T0, DATA + 4 * i), store("sw", T1, T0, 0))
    ]
    return [*words, *write_and_exit(4 * len(addresses))]


def unpacked(result):
    return list(struct.unpack(f"<{len(result.output) // 4}I", result.output))


def fault(words, **options):
    with pytest.raises(RunError) as caught:
        run_words(words, **options)
    return caught.value.message


def test_the_core_gives_firmware_what_it_gives_a_plain_run():
    body = f"""{TWIST}
        cdt_sample (prng = SHAKE-128, seed = r0, r = 4, poly = 1)
        reg = sum_elems (poly = 0)
        flag = compare (reg, 9000)"""
    words = [*put(CACHE + 4, 7), *launch(body, cdt=(3, 6)), WFI]
    result = run_words([*words, *copied_out([REG, FLAG, *range(CACHE, CACHE + 512, 4)])])
    plain = run(body, polys={0: [0, 7] + [0] * 62}, cdt=(3, 6))
    assert unpacked(result) == [plain.registers["reg"], 2**32 - 1, *plain.poly(0), *plain.poly(1)]
    assert result.cost.breakdown["core"] == plain.cycles
    assert result.cost.energy_breakdown_nj["core"] == pytest.approx(plain.energy_nj)


@pytest.mark.parametrize("work", [0, 30, 70, 71, 72, 200])
def test_the_two_processors_share_one_clock(work):
    core = run(TWIST)
    assert core.cycles == 72
    result = run_words([*launch(TWIST), *[NOP] * work, WFI])
    before, after = 4 * 6, 5  # Three words are loaded and one starts. The exit takes five.
    assert result.cost.cycles == before + max(core.cycles, work + 1) + after
    assert result.overlap_cycles == min(core.cycles, work + 1)
    assert (
        result.cost.breakdown["bus"] == 8
        and sum(result.cost.breakdown.values()) == result.cost.cycles
    )
    # Each cycle that the host is awake costs 45 pJ, and the chip leaks once in every cycle.
    alone = result.cost.cycles - core.cycles
    expected = core.energy_nj + (alone * HOST_PJ + result.overlap_cycles * 45) / 1000
    assert result.cost.energy_nj == pytest.approx(expected, rel=1e-4)


def test_a_run_can_be_priced_again():
    words = [*launch(TWIST), *[NOP] * 20, WFI]
    assert run_words(words).cost.at(vdd=0.68) == run_words(words, vdd=0.68).cost
    slow = run_words([NOP] * 1000, vdd=0.68).cost
    leakage_pj = 0.68 * 11.728 * 2.718281828 ** (3.0933 * 0.68) / 12
    assert 1000 * slow.energy_nj / slow.cycles == pytest.approx(45 * (0.68 / 1.1) ** 2 + leakage_pj)


def test_polling_sees_the_core_busy_for_exactly_its_cycles():
    poll = [
        *constant(T0, STATUS),
        compute("addi", A0, A0, 1),
        load("lw", T1, T0, 0),
        branch("bne", T1, 0, -8),
    ]
    # Poll i reads in cycle 3i after the launch, and the core is busy in cycles 0 to 71.
    assert run_words([*launch(TWIST), *poll], code=None).exit_code == 24


def test_the_counter_runs_on_in_sleep_and_an_idle_core_wakes_at_once():
    rdcycle = 0xC0002073 | A0 << 7
    assert run_words([*launch(TWIST), WFI, rdcycle], code=None).exit_code == 24 + 72
    assert run_words([WFI, WFI, rdcycle], code=None).exit_code == 2


def test_an_exit_waits_for_the_core():
    result = run_words(launch(TWIST))
    assert (result.cost.cycles, result.overlap_cycles) == (24 + 72, 5)


@pytest.mark.parametrize("size", [0, 5, 134])
def test_the_bare_state_and_its_permutation_make_shake(size):
    message = bytes(range(size))
    block = (message + b"\x1f").ljust(135, b"\0") + b"\x80"
    fill = [
        w for i, word in enumerate(struct.unpack("<34I", block)) for w in put(STATE + 4 * i, word)
    ]
    result = run_words(
        [*fill, *put(PERMUTE, 0), *put(PERMUTE, 1), *copied_out(range(STATE, STATE + 136, 4))]
    )
    assert result.output == hashlib.shake_256(message).digest(272)[136:]
    assert (result.cost.breakdown["keccak"], result.warnings) == (48, ())


def test_a_program_that_samples_leaves_junk_in_the_state_and_one_that_does_not_keeps_it():
    def after(body):
        return run_words([*put(STATE, 5), *launch(body), WFI, *copied_out([STATE])])

    kept, lost = after(TWIST), after("bin_sample (prng = SHAKE-128, seed = r0, k = 2, poly = 0)")
    assert (unpacked(kept), kept.warnings) == ([5], ())
    assert unpacked(lost) != [5] and "has used the Keccak state" in lost.warnings[0]


def test_random_words_follow_from_the_seed_alone():
    def drawn(seed):
        return unpacked(run_words(copied_out([RANDOM] * 70), seed=seed))

    assert drawn(1) == drawn(1) != drawn(2) and len(set(drawn(1))) == 70
    first = hashlib.shake_256(b"sapphire-sim 1 0 firmware 0").digest(4)
    assert drawn(1)[0] == int.from_bytes(first, "little")


def test_the_cores_warnings_name_both_places():
    body = f"transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)\n{TWIST}"
    (warning,) = run_words([*launch(body), WFI]).warnings
    assert "in the core, at word 2, mult_psi" in warning and "(pc 0x000100" in warning


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([NOP, 0xFFFFFFFF], "illegal instruction 0xffffffff (pc 0x00010004"),
        ([0x00100073], "ebreak"),
        ([0x30002573], "the only CSRs"),
        ([0xC0102573], "the only CSRs"),
        ([0x00052007], "floating point: build with -march=rv32im"),
        ([0x00004501], "compressed"),
        ([jal(0, 0x1000)], "no code here (pc 0x00011000"),
        ([NOP, jal(0, 6)], "a jump to 0x0001000a is misaligned (pc 0x00010004"),
        ([branch("beq", 0, 0, -8)], "a jump to 0x0000fff8 leaves the instruction memory"),
        (
            [*constant(T0, DATA), jalr(1, T0, 0)],
            "a jump to 0x10000000 leaves the instruction memory (pc 0x00010008",
        ),
        ([jalr(0, 0, -16)], "a jump to 0xfffffff0 leaves"),
        ([load("lw", 0, 0, 0)], "a load from 0x00000000 is unmapped, as through a null pointer"),
        (get(T1, DATA + 0x10000), "a load from 0x10010000 is unmapped (pc 0x00010008"),
        (get(T1, DATA + 2), "a 4-byte load from 0x10000002 is misaligned"),
        (get(T1, CODE + 1), "misaligned"),
        (put(DATA - 4, 0), "a store to 0x0ffffffc is unmapped"),
        (put(CODE, 0), "would write the instruction memory"),
        ([*constant(T0, CACHE), store("sh", 0, T0, 0)], "moves only whole words"),
        (get(T1, PROGRAM), "nothing on the bus can be read at 0x20008000"),
        (put(STATUS, 0), "nothing on the bus can be written"),
        (put(BUS + 0x8700, 0), "nothing on the bus can be written"),
        (put(START, 0), "started with 0 words"),
        (put(START, 65 << 16 | 1), "65 CDT entries"),
        (put(START, 3), "holds no program"),
        (
            launch("cdt_sample (prng = SHAKE-128, seed = r0, r = 4, poly = 0)"),
            "at word 1, cdt_sample",
        ),
        (launch(TWIST, cdt=(5, 3)), "a table that falls"),
        (
            [*launch(TWIST), *get(T1, CACHE)],
            "a load from 0x20000000 comes while the core runs, and owns its cache",
        ),
        ([*launch(TWIST), *put(STATE, 0)], "while the core runs"),
        ([*launch(TWIST), *put(START, 3)], "while the core runs"),
        (
            [
                *constant(A0, 1),
                *constant(A1, DATA),
                *constant(A2, 1 << 20),
                *constant(A7, 64),
                ECALL,
            ],
            "1,048,576 bytes at 0x10000000",
        ),
        ([*constant(A1, CODE), *constant(A2, 1), *constant(A7, 63), ECALL], "a read into"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_fault_names_its_cause_and_its_place(words, message):
    assert message in fault(words)


@pytest.mark.parametrize(
    ("then", "message"),
    [
        ([WFI], "nothing can wake this sleep"),
        (get(T1, STATUS), "waits for ever"),
        ([], "cannot end"),
    ],
)
def test_a_core_that_never_ends(monkeypatch, then, message):
    monkeypatch.setattr(limits, "DEFAULT_MAX_INSTRUCTIONS", 1000)
    assert message in fault([*launch("a: if (flag == 0) goto a"), *then])


@pytest.mark.parametrize("limit", [1, 2, 127, 128, 129, 1000, 1001])
def test_the_limit_on_instructions_is_exact(limit):
    assert f"after {limit:,} instructions" in fault([NOP, jal(0, -4)], max_instructions=limit)
    assert f"(pc {CODE + 4 * (limit % 2):#010x}" in fault([NOP, jal(0, -4)], max_instructions=limit)
    assert run_words([NOP] * limit, max_instructions=limit + 5).host_instructions == limit + 5


@pytest.mark.parametrize("kb", [3, 64, 100])
def test_the_last_word_of_a_memory_of_any_size_is_there_and_the_next_is_not(kb):
    last = DATA + 1024 * kb - 4
    assert run_words([*put(last, 9), *get(A0, last)], code=None, memory_kb=(32, kb)).exit_code == 9
    assert "unmapped" in fault(put(last + 4, 0), memory_kb=(32, kb))


def test_any_words_in_the_core_run_or_fault_clearly(monkeypatch):
    monkeypatch.setattr(limits, "DEFAULT_MAX_INSTRUCTIONS", 200)
    pick, outcomes = random.Random(1), set()
    body = f"""{TWIST}
        uni_sample (prng = SHAKE-128, seed = r0, eta = 2, bitlen = 3, poly = 1)
        reg = (poly = 1)[5]
        transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)"""
    good = assemble(source(body)).words
    for _ in range(60):
        words = list(good)
        words[pick.randrange(len(words))] ^= 1 << pick.randrange(32) | 1 << pick.randrange(32)
        loads = [w for i, word in enumerate(words) for w in put(PROGRAM + 4 * i, word)]
        try:
            outcomes.add(run_words([*loads, *put(START, len(words)), WFI]).exit_code)
        except RunError as error:
            outcomes.add(error.kind)
    assert outcomes == {0, "core"}


def test_the_deepest_stack_is_measured_and_may_reach_the_data_but_not_enter_it():
    def grown(size):
        return [
            *constant(T0, size),
            compute("sub", SP, SP, T0),
            compute("add", SP, SP, T0),
            compute("addi", SP, SP, -16),
        ]

    result = run_words(grown(65536 - 1000), data=bytes(1000))
    assert (result.stack_bytes, result.data_bytes, result.code_bytes) == (64536, 1000, 40)
    assert "needs 64,540 bytes and has 64,536" in fault(grown(64540), data=bytes(1000))
    assert "the stack runs into the data" in fault(grown(1 << 20))
    through = [*constant(T0, 65000), compute("sub", T1, SP, T0), compute("addi", SP, T1, 0)]
    assert "runs into the data" in fault(through, data=bytes(1000))


def test_a_stack_that_firmware_places_itself_is_measured_from_its_own_top():
    words = [*constant(SP, DATA + 0x8800), compute("addi", SP, SP, -48)]
    assert run_words(words).stack_bytes == 48


@pytest.mark.parametrize("pointer", [DATA, DATA + 0x44, DATA + 0x779])
def test_sp_may_be_a_plain_pointer(pointer):
    assert (
        run_words([*constant(SP, pointer), compute("addi", SP, SP, -2000)], bytes(256)).exit_code
        == 0
    )


def test_sp_may_hold_any_number():
    words = [*constant(SP, 5), compute("addi", SP, SP, -2000), compute("andi", SP, SP, 3)]
    assert run_words(words).stack_bytes == 0


@pytest.mark.slow
def test_a_fault_in_c_names_the_function_and_quotes_the_line():
    firmware = from_c("""
        char table[60000];
        static int inner(volatile int *p) { return *p; }
        int deep(int n) { volatile char a[100]; *a = table[n]; return n ? deep(n - 1) + *a : 0; }
        int wild(int *p) {
            return inner(p) + 1;
        }""")
    with pytest.raises(
        RunError, match=r"main\.c:3: error: a load from 0x00000004 .* in inner\)\n.*return \*p"
    ):
        firmware.call("wild", 4)
    assert firmware.call("deep", 10).stack_bytes >= 1000
    with pytest.raises(
        RunError, match=r"main\.c:4: error: the stack runs into the data of table.* in deep"
    ):
        firmware.call("deep", 100)


@pytest.mark.slow
def test_a_stack_in_an_array_ends_where_the_array_does():
    firmware = from_c(r"""
        char before[64] = {1}, own[512] __attribute__((aligned(16))) = {1}, after[64] = {1};
        void use(int n) { volatile char *p = __builtin_alloca(n); p[0] = 1; }
        void on_own(int n) {
            __asm__ volatile("mv s1, sp\n mv sp, %1\n mv a0, %0\n call use\n mv sp, s1"
                             : : "r"(n), "r"(own + sizeof own)
                             : "s1", "ra", "a0", "a4", "a5", "memory");
        }""")
    assert 400 <= firmware.call("on_own", 400).stack_bytes <= 512
    with pytest.raises(RunError, match="and has 512"):
        firmware.call("on_own", 600)


def test_an_alloca_is_followed_however_far_apart_its_instructions_are(cli):
    for gap in 0, 126, 200:
        words = [
            *constant(T0, 65000),
            compute("sub", T1, SP, T0),
            *[NOP] * gap,
            compute("addi", SP, T1, 0),
        ]
        for options in [], ["--trace=t.jsonl"]:
            assert "runs into the data" in cli("firmware", built(words, bytes(1000)), *options).err


def test_a_stack_that_is_set_from_another_register_is_measured_from_there():
    words = [
        *constant(3, DATA + 0x800),
        compute("addi", SP, 3, -1024),
        compute("addi", SP, SP, -32),
    ]
    assert run_words(words).stack_bytes == 32


def test_a_stack_that_a_segment_reserves_may_end_at_the_top():
    assert run_words([compute("addi", SP, SP, -32)], bytes(65536)).stack_bytes == 32


def test_a_gated_keccak_core_is_a_fault():
    gate = "clock_config (keccak = GATE, ntt = UNGATE, sampler = UNGATE)"
    assert "whose clock a program has gated" in fault([*launch(gate), WFI, *put(PERMUTE, 0)])


@pytest.mark.slow
def test_a_stack_that_assembly_reserves_ends_at_the_variable_below():
    write(
        "own.S",
        """
        .bss
        .type keys, @object
        keys: .space 64
        .size keys, 64
        .space 512
        top:
        .text
        .globl on_own
        on_own: mv t0, sp; la sp, top; sub sp, sp, a0; mv sp, t0; ret
    """,
    )
    firmware = Firmware("own.S", cc=require_compiler(GCC))
    assert [firmware.call("on_own", size, bytes(999)).stack_bytes for size in (512, 0)] == [512, 0]
    with pytest.raises(
        RunError, match="runs into the data of keys: it needs 528 bytes and has 512"
    ):
        firmware.call("on_own", 528)


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["-O0", "-Os"])
def test_what_goes_wrong_in_the_kit_is_said_once_at_the_users_line(flags):
    write("ntt.s", source("transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)"))
    write(
        "main.c",
        """#include <sapphire.h>
        #include "ntt.h"
        uint32_t out[64];
        int main(void) {
            sapphire_load(&ntt_program);
            sapphire_run();
            sapphire_read_poly(0, out, 64);
            if (HASH) sapphire_start(), sapphire_sha3_256((uint8_t *)out, "", 0);
            return 0;
        }""",
    )
    options = {"cc": require_compiler(GCC), "cflags": flags}
    (warning,) = Firmware(["main.c", "ntt.s"], defines={"HASH": 0}, **options).run().warnings
    assert warning.startswith("main.c:7: warning: this polynomial was clobbered")
    with pytest.raises(RunError, match=r"main\.c:8: error: .* while the core runs.* under main"):
        Firmware(["main.c", "ntt.s"], defines={"HASH": 1}, **options).run()


@pytest.mark.parametrize(("name", "size"), [("b", 1), ("h", 2), ("w", 4)])
def test_accesses_through_one_pointer_are_each_made_until_one_leaves_the_memory(name, size):
    base, offsets = DATA + 1024 - 2 * size, (-size, 0, size)
    stores = [store(f"s{name}", T1, T0, offset) for offset in offsets]
    loads = [load(f"l{name}", A0 + i, T0, offset) for i, offset in enumerate(offsets)]
    total = [compute("add", A0, A0, A1), compute("add", A0, A0, A2)]
    words = [*constant(T0, base), *constant(T1, 7), *stores, *loads, *total]
    skipped = [branch("beq", 0, 0, 8), load(f"l{name}", 0, T0, 2 * size)]
    skipped_store = [branch("beq", 0, 0, 8), store(f"s{name}", 0, T0, 2 * size)]
    for tail in [], skipped, skipped_store:
        assert run_words([*words, *tail], code=None, memory_kb=(1, 1)).exit_code == 21
    message = fault([*words, skipped[1]], memory_kb=(1, 1))
    assert f"{DATA + 1024:#010x} is unmapped (pc {CODE + 4 * len(words):#010x}" in str(message)
