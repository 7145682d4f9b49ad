"""A user's firmware on variants of the chip."""

import hashlib
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from firmware_builds import CACHE, PERMUTE, PROGRAM, STATE, WFI, built, get, launch, put, run_words
from helpers import ROOT, write
from riscv_programs import A0, DATA, compute
from toolchains import GCC, require_compiler

import sapphire_sim
from sapphire_sim import Firmware, InputError, RunError

TRANSFORM = "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)"
EXAMPLE = [ROOT / "firmware/example" / name for name in ("main.c", "multiply.s")]
LIBRARY = """
#include <sapphire.h>
#include "multiply.h"
void shake(void *out, int n, void *in, int length) { sapphire_shake128(out, n, in, length); }
void sha3(void *out, void *in, int length) { sapphire_sha3_512(out, in, length); }
void permute(void) { sapphire_permute(); }
void multiply(uint32_t *a, uint32_t *b) {
    sapphire_load(&multiply_program);
    sapphire_write_poly(MULTIPLY_A, a, 256);
    sapphire_write_poly(MULTIPLY_B, b, 256);
    sapphire_run();
    sapphire_read_poly(MULTIPLY_PRODUCT, a, 256);
}
"""
LIBRARY_CHIP = {"cache_entries": 16384, "keccak": False, "dma": True}


def test_the_core_of_a_variant_takes_its_own_cycles():
    words, chip = [*launch(TRANSFORM), WFI], {"butterflies": 2}
    cores = [run_words(words, chip=each).cost.breakdown["core"] for each in (None, chip)]
    # Each of 6 stages loses 16 cycles. Their number is even, so a copy of 4 a cycle follows both.
    assert cores[0] - cores[1] == 6 * 16


def test_reports_name_the_chip_and_its_basis(cli):
    command = "firmware", built([]), "--chip", write("c.toml", 'name = "Mine"\ndma = true')
    assert "Chip: Mine, which is Sapphire with dma = true." in cli(*command).out
    chip = cli(*command, "--json").json["chip"]
    assert (chip["changes"], chip["basis"]["cycles"]) == ({"dma": True}, "assumed")
    assert "Chip:" not in cli(*command[:2]).out
    assert cli(*command, "-o", "c.toml").status == 2
    assert "Mine" in Path("c.toml").read_text()


def test_the_chips_memories_leak_and_memory_kb_only_makes_room(cli):
    command = "firmware", built([]), "--json", "--seed=1"
    usual, roomy = cli(*command).json, cli(*command, "--memory-kb=64,128").json
    larger = cli(*command, "--chip=host_code_kb=64", "--chip=host_data_kb=128").json
    assert larger["memory_kb"] == roomy["memory_kb"] == {"code": 64, "data": 128}
    assert roomy | {"memory_kb": usual["memory_kb"]} == usual
    # The host has 320.15 of the paper's 576.36 uW of leakage, and its memories have doubled.
    leakage = sapphire_sim.describe_chip().to_dict()["leakage_uw"]
    assert larger["power_uw"] - usual["power_uw"] == pytest.approx(leakage * 320.15 / 576.36)
    both = cli(*command, "--chip=dma=true", "--memory-kb=32,64")
    assert both.status == 2
    assert "as host_code_kb and host_data_kb" in both.err


def test_an_experts_figures_for_the_processor(cli):
    words = [*put(DATA, 1), compute("div", A0, A0, A0), *put(PERMUTE, 0)]
    usual = run_words(words).cost
    for key, value, more in ("store", 5, 2 * 3), ("divide", 8, -30), ("permutation", 100, 76):
        cost = run_words(words, chip={f"cycles.processor.{key}": value}).cost
        assert cost.cycles - usual.cycles == more
    dearer = run_words(words, chip="host_awake_pj=145").cost
    assert dearer.energy_nj - usual.energy_nj == pytest.approx(0.1 * usual.cycles)
    said = " ".join(cli("firmware", built(words), "--chip=host_awake_pj=145").out.split())
    assert "at 145 pJ a cycle, is as given" in said


@pytest.mark.parametrize(
    ("words", "chip"),
    [
        (put(PERMUTE, 0), "keccak = false"),
        (put(STATE, 0), "keccak = false"),
        (get(A0, STATE + 196), "keccak = false"),
        (launch("sha3_init"), "keccak = false"),
        (put(CACHE, 0xFF001000), "entry_bits = 12"),
        (put(PROGRAM + 4 * 100, 0), "program_words = 100"),
        (put(CACHE, 0), "cache_entries = 16384"),
        (put(CACHE, 0), "cache_entries = 4096"),
        (put(CACHE, 0), "program_words = 257"),
    ],
)
def test_a_fault_names_the_key(words, chip):
    with pytest.raises(RunError, match=f"the chip has {chip}"):
        run_words(words, chip=chip)


def test_a_file_for_sapphire_runs_where_it_finds_its_devices():
    assert run_words(put(DATA, 0), code=7, chip="cache_entries=16384").exit_code == 7
    words = [*put(CACHE, 9), *launch("poly_copy (poly_dst = 64, poly_src = 0)"), WFI]
    done = run_words([*words, *get(A0, CACHE + 4 * 4096)], code=None, chip="program_words=3")
    assert done.exit_code == 9


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """An ELF file that is built for a chip with a larger cache, DMA and no Keccak core."""
    folder = tmp_path_factory.mktemp("library")
    sources = [write(folder / "library.c", LIBRARY), EXAMPLE[1]]
    Firmware(sources, chip=LIBRARY_CHIP, cc=require_compiler(GCC)).save(folder / "library.elf")
    return folder / "library.elf"


@pytest.mark.slow
def test_hashes_in_software_give_the_same_bytes(library):
    firmware, data = Firmware(library, chip=LIBRARY_CHIP), bytes(range(200))
    done = firmware.call("shake", bytes(341), 341, data, len(data), secret="argument 3")
    assert done.buffers[0] == hashlib.shake_128(data).digest(341)
    assert done.constant_time.passed
    assert done.cost.breakdown["keccak"] == 0
    assert firmware.call("sha3", bytes(64), data, 72).buffers[0] == (
        hashlib.sha3_512(data[:72]).digest()
    )
    assert firmware.call("permute").cost.cycles == pytest.approx(13_866, rel=0.15)


@pytest.mark.slow
def test_the_kit_builds_for_the_chips_cache_and_dma(library):
    a, b = np.random.default_rng(1).integers(0, 7681, (2, 256), dtype=np.uint32)
    done = Firmware(library, chip=LIBRARY_CHIP).call("multiply", a.tobytes(), b.tobytes())
    full = np.append(np.convolve(a.astype(int), b.astype(int)), 0)
    assert np.array_equal(np.frombuffer(done.buffers[0], "<u4"), (full[:256] - full[256:]) % 7681)
    assert done.cost.breakdown["core"] == sapphire_sim.run(EXAMPLE[1]).cycles
    # Each of four transfers writes three registers, and one more store starts the core.
    assert done.cost.breakdown["bus"] == 10 + 3 * 256 + 2 * (4 * 3 + 1)


@pytest.mark.slow
def test_a_file_knows_its_chip_even_when_stripped(library):
    subprocess.run([GCC.replace("gcc", "strip"), "-g", library, "-o", "bare.elf"], check=True)
    message = "bare.elf was built for cache_entries = 16384, but the chip has cache_entries = 8192"
    with pytest.raises(RunError, match=re.escape(message)):
        Firmware("bare.elf", chip="dma=true").call("multiply", bytes(1024), bytes(1024))
    firmware = Firmware("bare.elf", chip={**LIBRARY_CHIP, "keccak": True})
    done = firmware.call("sha3", bytes(64), b"", 0)
    assert done.buffers[0] == hashlib.sha3_512().digest()
    assert ["built for keccak = false" in each for each in done.warnings] == [True]


def test_a_chip_that_is_no_chip_is_refused():
    with pytest.raises(InputError, match="did you mean 'dma'"):
        Firmware(built([]), chip="dmaa=true")
