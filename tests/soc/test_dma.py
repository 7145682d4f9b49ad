"""The DMA device of a variant, driven by firmware that needs no compiler."""

import struct

import pytest
from firmware_builds import (
    CACHE,
    CDT,
    DMA_COUNT,
    DMA_SOURCE,
    PROGRAM,
    RANDOM,
    START,
    STATE,
    T0,
    T1,
    WFI,
    built,
    get,
    launch,
    put,
    run_words,
    transfer,
)
from riscv_programs import A0, CODE, DATA, branch, constant, store

from sapphire_sim import Firmware, RunError

WORDS = struct.pack("<8I", *range(0xFF000001, 0xFF000009)) + bytes(4096)
T2 = 7


def run(words, chip=(), **options):
    return run_words(words, WORDS, chip=["dma=true", *chip], **options)


def verdict_of(words, **options):
    firmware = Firmware(built(words, WORDS), seed=1, chip="dma=true")
    return firmware.run(constant_time=True, **options).constant_time


@pytest.mark.parametrize(("via", "top"), [(DATA + 64, 0xFF), (CACHE + 40, 0), (STATE, 0xFF)])
def test_words_go_there_and_back_and_no_further(via, top):
    moves = [*transfer(DATA + 4, via, 3), *transfer(via, DATA + 128, 4)]
    for offset, expected in (128, 2), (136, 4), (131, top), (140, 0):
        byte = [*constant(T0, DATA + offset), 0x0002C503]  # lbu a0, 0(t0)
        assert run([*moves, *byte], code=None).exit_code == expected


def test_overlapping_ranges_move_as_by_memmove():
    assert run([*transfer(DATA, DATA + 4, 4), *get(A0, DATA + 16)], code=None).exit_code == 4


@pytest.mark.parametrize(
    ("chip", "count", "cycles"), [((), 0, 0), ((), 256, 256), (["cycles.host.bus_word=2.5"], 3, 8)]
)
def test_a_word_takes_one_cycle_of_the_bus(chip, count, cycles):
    parts = run(transfer(DATA, CACHE, count), chip).cost.breakdown
    assert parts == {"core": 0, "keccak": 0, "bus": 3 * 2 + cycles, "host": 3 * 4 + 5}


@pytest.mark.parametrize("count", [10, 500])
def test_memory_moves_beside_the_core_whose_cycles_do_not_change(cli, count):
    start = launch("mult_psi (poly = 0)")
    alone = run_words([*start, WFI]).cost.breakdown
    words = [*start, *transfer(DATA, DATA + 2048, count), WFI]
    cost = run(words).cost
    assert cost.breakdown["core"] == alone["core"]
    assert cost.breakdown["bus"] == alone["bus"] + max(0, 3 * 6 + count - alone["core"])
    profile = cli("profile", built(words, WORDS), "--chip=dma=true", "--json").json
    units = {row["name"].split()[0]: row["cycles"] for row in profile["units"]}
    assert units["bus"] == cost.breakdown["bus"]
    assert sum(row["energy_nj"] for row in profile["units"]) == pytest.approx(cost.energy_nj)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (transfer(DATA + 2, CACHE, 1), "1 words from 0x10000002 is misaligned"),
        (transfer(DATA, CODE, 1), "one memory that DMA can write"),
        (transfer(DATA, START, 1), "one memory that DMA can write"),
        (transfer(DATA, DMA_COUNT, 1), "one memory that DMA can write"),
        (transfer(DATA, PROGRAM - 4, 2), "one memory that DMA can write"),
        (transfer(CDT, DATA, 1), "one memory that DMA can read"),
        (transfer(RANDOM, DATA, 1), "one memory that DMA can read"),
        (transfer(DATA, DATA, 2**32 - 1), "4,294,967,295 words from"),
        ([*launch("mult_psi (poly = 0)"), *transfer(DATA, CACHE, 1)], "while the core runs"),
        ([*launch("mult_psi (poly = 0)"), *transfer(STATE, DATA, 1)], "while the core runs"),
    ],
)
@pytest.mark.parametrize("way", [run, verdict_of])
def test_a_bad_transfer_is_a_fault(way, words, message):
    with pytest.raises(RunError, match=message):
        way(words)


def test_sapphire_has_none():
    with pytest.raises(RunError, match="since the chip has dma = false"):
        run_words(put(DMA_SOURCE, DATA))


def secret_at(address):
    return [*get(T2, RANDOM), *constant(T0, address), store("sw", T2, T0, 0)]


@pytest.mark.parametrize("via", [DATA + 64, CACHE, STATE])
@pytest.mark.parametrize(("offset", "kinds"), [(128, []), (132, ["branch"]), (136, [])])
def test_a_secret_is_followed_word_by_word(via, offset, kinds):
    moves = [*secret_at(DATA + 4), *transfer(DATA, via, 3), *transfer(via, DATA + 128, 3)]
    found = verdict_of([*moves, *get(T1, DATA + offset), branch("beq", T1, 0, 4)]).findings
    assert [each.kind for each in found] == kinds


def test_public_words_replace_a_secret():
    words = [*secret_at(DATA + 4), *transfer(CODE, DATA, 3), *get(T1, DATA + 4)]
    assert verdict_of([*words, branch("beq", T1, 0, 4)]).passed


@pytest.mark.parametrize(("register", "base"), [(0, DATA), (4, DATA), (8, 0)])
def test_a_secret_address_or_count_is_found(register, base):
    andi, add = 0x0043F393, 0x006383B3  # t2 &= 4, and t2 += t1
    secret = [*get(T2, RANDOM), andi, *constant(T1, base), add]
    given = [*secret, *constant(T0, DMA_SOURCE + register), store("sw", T2, T0, 0)]
    words = [*transfer(DATA, DATA, 0), *given, *(put(DMA_COUNT, 1) if base else ())]
    assert [each.kind for each in verdict_of(words).findings] == ["address"]
