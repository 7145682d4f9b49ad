"""`sapphire-sim firmware`, `Firmware`, and the other tools on firmware."""

import hashlib
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from firmware_builds import NOP, PERMUTE, RANDOM, T1, WFI, built, from_c, get, launch, put
from helpers import run, source, write
from matplotlib.figure import Figure
from riscv_programs import A0, A1, A2, A7, DATA, ECALL, SP, branch, compute, constant, store
from toolchains import GCC, require_compiler

from sapphire_sim import Firmware, InputError, RunError
from sapphire_sim.report.power_plot import draw_power
from sapphire_sim.report.timeline import Timeline
from sapphire_sim.support import limits
from sapphire_sim.targets.firmware import FirmwareTarget

TWIST = "mult_psi (poly = 0)"
# The host sleeps through one launch, outlasts a second, and exits during a third.
BUSY = [
    *launch(TWIST),
    *[NOP] * 20,
    WFI,
    *put(PERMUTE, 0),
    *launch(TWIST),
    *[NOP] * 99,
    *launch(TWIST),
]
ECHO = [
    *constant(A1, DATA),
    *constant(A2, 9),
    *constant(A7, 63),
    ECALL,
    compute("addi", A2, A0, 0),
    *constant(A0, 2),
    *constant(A7, 64),
    ECALL,
]


def test_the_json_keys(cli):
    """Once released, a key stays."""
    done = cli("firmware", built(BUSY, code=300), "--json", "--seed=1")
    assert list(done.json) == [
        *("schema", "chip", "seed", "vdd", "fmhz", "exit_code", "output", "host_instructions"),
        *("overlap_cycles", "cycles", "time_us", "power_uw", "energy_nj", "breakdown"),
        *("energy_breakdown_nj", "code_bytes", "data_bytes", "stack_bytes", "memory_kb"),
        *("compiler", "flags", "estimated_moduli"),
    ]
    assert (done.status, done.json["exit_code"], done.json["overlap_cycles"]) == (
        1,
        44,
        21 + 72 + 5,
    )
    assert done.json["breakdown"] == {"core": 216, "keccak": 24, "bus": 26, "host": 13 * 4 + 27}
    assert sum(done.json["energy_breakdown_nj"].values()) == pytest.approx(done.json["energy_nj"])


def test_the_text_says_what_is_an_estimate(cli):
    text = " ".join(cli("firmware", built(BUSY)).out.split())
    assert "f.elf exits with 0" in text and "45 pJ a cycle, is a floor" in text
    assert f"Code: {4 * (len(BUSY) + 5)} of 32,768 bytes" in text


@pytest.mark.parametrize(("data", "total"), [(1000, "1,032"), (65536, "65,536")])
def test_the_stack_is_added_to_the_data_unless_it_lies_among_it(cli, data, total):
    firmware = built([compute("addi", SP, SP, -32)], bytes(data))
    assert f"Data: {total} of 65,536 bytes" in " ".join(cli("firmware", firmware).out.split())


@pytest.mark.slow
def test_bytes_pass_through_the_standard_streams_as_they_are():
    command = [sys.executable, "-m", "sapphire_sim", "firmware", built(ECHO, bytes(9))]
    assert subprocess.run(command, input=b"\xff\0\r\nab", capture_output=True).stdout.startswith(
        b"\xff\0\r\nab\n\nf.elf"
    )
    assert Firmware("f.elf").run(b"0123456789").output == b"012345678"


def test_output_that_is_kept_has_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "FIRMWARE_OUTPUT_BYTES", 5)
    with pytest.raises(RunError, match="written more than"):
        Firmware(built(ECHO, bytes(9))).run(b"123456")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("firmware none.elf", "cannot read none.elf"),
        ("firmware f.elf f.elf", "already built"),
        ("firmware f.elf -D X", "already built"),
        ("firmware f.elf --memory-kb 32", "such as 32,64"),
        ("firmware f.elf --memory-kb 32,65537", "1 to 65,536"),
        ("firmware f.elf --memory-kb 0,64", "1 to 65,536"),
        ("firmware f.elf -o f.elf", "also the input"),
        ("firmware f.elf -o other.c", "the name of a source"),
        ("firmware f.elf --trace f.elf", "also the input"),
        ("firmware f.elf --gdb 0 --plot p.png", "neither"),
        ("firmware f.elf --cflags '", "no closing quotation"),
        ("f.elf", "run `sapphire-sim firmware f.elf`"),
        ("check f.elf", "is firmware"),
        ("failures f.elf", "is firmware"),
        ("sweep f.elf --free_rw", "only for a program"),
        ("profile newhope_512 --memory-kb 1,1", "only for firmware"),
    ],
)
def test_bad_command_lines(cli, line, message):
    built([])
    done = cli(*line.split())
    assert (done.status, message in done.err) == (2, True), done.err


def test_a_profile_adds_up_to_the_run(cli):
    whole = cli("firmware", built(BUSY), "--json", "--vdd=0.8").json
    profile = cli("profile", "f.elf", "--json", "--vdd=0.8", "--html=p.html").json
    for table in "functions", "lines", "kinds", "units":
        assert sum(row["cycles"] for row in profile[table]) == whole["cycles"]
        assert sum(row["energy_nj"] for row in profile[table]) == pytest.approx(whole["energy_nj"])
    units = {row["name"]: row["cycles"] for row in profile["units"]}
    assert all(
        units[f"{part} (counted)"] == whole["breakdown"][part] for part in ("host", "bus", "keccak")
    )
    (launches,) = profile["launches"]
    assert [(row["count"], row["cycles"]) for row in launches["instructions"]] == [
        (3, 6),
        (3, 204),
        (3, 6),
    ]
    assert "mult_psi (poly = 0)" in Path("p.html").read_text()


def test_a_trace_has_each_instruction_of_both_processors_at_its_cycle(cli):
    whole = cli("firmware", built(BUSY), "--json", "--trace=t.jsonl").json
    assert whole == cli("firmware", "f.elf", "--json", f"--seed={whole['seed']}").json
    lines = [json.loads(line) for line in Path("t.jsonl").read_text().splitlines()]
    taken = {name: [] for name in ("host", "core", "keccak")}
    for line in lines:
        taken[line["processor"]] += range(line["cycle"], line["cycle"] + line["cycles"])
    assert all(len(set(each)) == len(each) for each in taken.values())
    assert set().union(*taken.values()) == set(range(whole["cycles"]))
    assert len(set(taken["host"]) & set(taken["core"])) == whole["overlap_cycles"]
    assert sum(line["processor"] == "host" for line in lines) == whole["host_instructions"]
    store, first = lines[19:21]
    assert (store["text"], store["changed"], first["text"]) == (
        "sw t1, 0(t0)",
        {"0x20008600": 3},
        "config (n = 64, q = 7681)",
    )


@pytest.mark.parametrize(
    "words",
    [BUSY, [NOP], pytest.param([*BUSY, WFI] * 400, marks=pytest.mark.slow)],
    ids=["short", "host alone", "long"],
)
def test_the_area_drawn_is_the_energy(words):
    target = FirmwareTarget.create(built(words), memory_kb=(512, 64))
    timeline, cost = Timeline(target.chip), Firmware("f.elf", memory_kb=(512, 64)).run().cost
    target.observe(timeline, print)
    stairs = [patch.get_data() for patch in draw_power(Figure(), cost, timeline, "name").patches]
    area = sum(((top - bottom) * np.diff(edges)).sum() for top, edges, bottom in stairs)
    assert area == pytest.approx(cost.energy_nj)  # in mW times µs


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_sweep_prices_runs_that_each_have_their_own_randomness(cli, jobs):
    until_odd = [*get(T1, RANDOM), compute("andi", T1, T1, 7), branch("bne", T1, 0, -16)]
    built([*until_odd, *launch(TWIST), WFI])
    options = "--vdd=0.7,1.1", "--seed=3", "--json"
    for point in cli("sweep", "f.elf", *options).json["points"]:
        cost = Firmware("f.elf", seed=3, vdd=point["vdd"]).run().cost
        assert (point["cycles"], point["energy_nj"]) == pytest.approx((cost.cycles, cost.energy_nj))
    (run_,) = cli("sweep", "f.elf", *options, "--iter=20", f"--jobs={jobs}", "-o", "r").json["runs"]
    assert run_["most_cycles"] > run_["cycles"] > run(TWIST).cycles
    built([])
    assert "f.elf has changed" in cli("sweep", "f.elf", "--iter=20", "-o", "r").err


def test_tools_give_firmware_a_file_as_input_and_report_its_failure(cli):
    built(ECHO, bytes(9), code=None)  # It exits with the number of bytes that it has read.
    write("in", "abc")
    for tool in "sweep", "profile":
        assert cli(tool, "f.elf").status == 0
        done = cli(tool, "f.elf", "--stdin=in")
        assert (done.status, "the firmware exits with 3" in done.err) == (1, True)


LIBRARY = """
#include <sapphire.h>
#include <stdio.h>
int calls = 40;
int count(void) { return ++calls; }
int hash(uint8_t *digest, const uint8_t *data, int length) {
    sapphire_sha3_256(digest, data, length);
    puts("done");
    return -length;
}
"""


@pytest.mark.slow
def test_a_call_takes_bytes_and_gives_bytes_and_a_cost():
    firmware = from_c(LIBRARY)
    copy = pickle.loads(pickle.dumps(firmware))
    data = bytes(range(201))
    result = firmware.call("hash", bytes(32), data, len(data))
    assert result.buffers == (hashlib.sha3_256(data).digest(), data)
    assert (result.value, result.exit_code, result.output) == (-201, None, b"done\n")
    assert result.cost.breakdown["keccak"] == 2 * 24
    assert (
        firmware.call("hash", bytearray(32), np.frombuffer(data, np.uint8).data, np.int64(201)).cost
        == result.cost
    )
    assert [firmware.call("count").value for _ in range(2)] + [copy.call("count").value] == [
        41,
        42,
        41,
    ]
    assert pickle.loads(pickle.dumps(result)) == result
    for arguments, message in [
        (["hsah"], "did you mean 'hash'"),
        (["calls"], "is data"),
        (["hash", "text"], "argument 1, which is no integer, must be bytes"),
        (["hash", 2**32], "does not fit in 32 bits"),
        (["hash", *range(9)], "takes 8 arguments"),
        (["hash", bytes(65536)], "more than the data memory has free"),
    ]:
        with pytest.raises(InputError, match=message):
            firmware.call(*arguments)


TWO_LAUNCHES = """#include <sapphire.h>
#include "twist.h"
static void inlined(void) {
    sapphire_run();
}
__attribute__((noinline)) void tail_call(void) {
    sapphire_run();
}
int main(void) {
    sapphire_load(&twist_program);
    inlined();
    for (int i = 0; i < COUNT; i++)
        tail_call();
}
"""


@pytest.mark.slow
def test_c_is_profiled_by_function_and_line_and_swept_over_its_macros(cli):
    write("main.c", TWO_LAUNCHES), write("twist.s", source(TWIST))
    files = "main.c", "--with=twist.s", f"--cc={require_compiler(GCC)}"
    profile = cli("profile", *files, "-DCOUNT=3", "--json").json
    found = [
        (each["function"], each["line"], each["text"], each["cycles"])
        for each in profile["launches"]
    ]
    assert found == [
        ("tail_call", 7, "sapphire_run();", 3 * 72),
        ("inlined", 4, "sapphire_run();", 72),
    ]
    assert profile["launches"][0]["instructions"][1]["file"] == "twist_words"
    assert {"main", "sapphire_load"} <= {row["name"] for row in profile["functions"]}
    runs = cli("sweep", *files, "-DCOUNT=3,5", "--json").json["runs"]
    assert runs[0]["cycles"] == profile["cycles"] < runs[1]["cycles"] - 2 * 72


@pytest.mark.slow
def test_the_elf_file_is_kept_even_if_the_run_faults(cli):
    write("main.c", "int main(void) { return *(volatile int *)2; }")
    built_here = cli("firmware", "main.c", "-o", "out/a.elf", f"--cc={require_compiler(GCC)}")
    assert (built_here.status, "main.c:1: error:" in built_here.err) == (2, True)
    assert cli("firmware", "out/a.elf").err in built_here.err


def test_a_profile_counts_each_pass_of_a_loop_that_mixes_memory_and_the_bus(cli):
    body = [
        compute("div", T1, A0, A0),
        store("sw", T1, 2, -4),
        *get(T1, RANDOM),
        compute("addi", A0, A0, -1),
    ]
    built([*constant(A0, 300), *body, branch("bne", A0, 0, -4 * len(body))])
    kinds = {
        row["name"]: (row["count"], row["cycles"])
        for row in cli("profile", "f.elf", "--json").json["kinds"]
    }
    assert [kinds[f"host: {name}"] for name in ("div", "sw", "lw", "bne", "ecall")] == [
        (300, 38 * 300),
        (300, 600),
        (300, 300),
        (300, 300),
        (1, 1),
    ]
