"""The exported files, read as docs/rtl.md describes them."""

import hashlib
import json
import os
import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from helpers import source, write
from hypothesis import given, settings
from instruction_cases import CASES, SEED, A, B, Q
from strategies import programs

import sapphire_sim
from sapphire_sim import InputError, RunError, export_vectors
from sapphire_sim.support import disk, limits

# These are counted from the end of the cache.
R0, R1, REG, TMP, C0, C1, FLAG, N, MODULUS, GATES, PC, PSI, OMEGA, CDT_LENGTH, CDT = (
    0, 8, *range(16, 29),
)  # fmt: skip
SCALARS = {"reg": REG, "tmp": TMP, "c0": C0, "c1": C1, "flag": FLAG}
JUNK = -1


class Step(NamedTuple):
    text: str
    address: int
    words: int
    cycles: int
    total: int
    written: int
    cache: np.ndarray
    registers: np.ndarray

    def value(self, place):
        if place in SCALARS:
            value = self.registers[SCALARS[place]]
            return {0: 0, 1: 1, 3: -1}[value] if place == "flag" else value
        if place in ("r0", "r1"):
            return self.registers[R1 * (place == "r1") :][:8].astype(">u4").tobytes()
        return self.cache.reshape(-1, self.registers[N])[place].tolist()


def rows(name, folder="v"):
    lines = Path(folder, name).read_text().splitlines()
    return [
        [JUNK if field == "xxxxxxxx" else int(field, 16) for field in line.split("_")]
        for line in lines
        if not line.startswith("//")
    ]


def parameters():
    return dict(re.findall(r"^localparam (\w+) = (.*);$", Path("v/vectors.vh").read_text(), re.M))


def replay():
    """Gives each step, with the whole state after it."""
    state, changes = np.array(rows("state.hex")).ravel(), iter(rows("changes.hex"))
    texts = Path("v/source.txt").read_text(encoding="utf-8").splitlines()[1:]
    entries, steps = int(parameters()["CACHE_ENTRIES"]), []
    for position, address, words, count, cycles, total in rows("steps.hex"):
        state, written = state.copy(), 0
        for first, length, value in [next(changes) for _ in range(count)]:
            state[first : first + length] = value
            written += length
        parts = np.split(state, [entries])
        steps.append(Step(texts[position], address, words, cycles, total, written, *parts))
    assert next(changes, None) is None
    return steps


def exported(body, config="config (n = 64, q = 7681)\n", **options):
    export_vectors(source(body, config), "v", **{"seed": 1, **options})
    return replay()


def contents(folder="v"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(("body", "cycles", "state"), CASES, ids=[case[0][:60] for case in CASES])
def test_each_instruction_leaves_its_known_state(body, cycles, state):
    steps = exported(body, polys={0: A, 64: B}, registers={"r0": SEED})
    assert steps[-1].total == sum(step.cycles for step in steps) == cycles + 4
    for place, value in state.items():
        assert steps[-1].value(place) == (value if isinstance(place, str) else list(value))


def test_format_1_stays_as_it_is():
    write("p.s", source("c0 = 5\npoly_copy (poly_dst = 1, poly_src = 0)", "config (n=64, q=257)\n"))
    export_vectors("p.s", "v", seed=1, chip="cache_entries=128")
    bodies = {name: data.decode().splitlines()[1:] for name, data in contents().items()}
    assert bodies["program.hex"][1:5] == ["08000101", "10000005", "41000001", "02000000"]
    assert bodies["state.hex"] == ["00000000"] * (128 + 92)
    assert bodies["steps.hex"][1:] == [
        "0000_0000_0_002_000000000000_0000000000000000",
        "0000_0000_1_003_000000000002_0000000000000002",
        "0001_0001_1_002_000000000002_0000000000000004",
        "0002_0002_1_003_000000000014_0000000000000018",
        "0003_0003_1_001_000000000002_000000000000001a",
    ]
    assert bodies["changes.hex"][1:] == [
        *("00099_001_00000009", "0009a_001_0000000b"),  # These have orders 128 and 64.
        *("00095_001_00000040", "00096_001_00000101", "00098_001_00000001"),
        *("00092_001_00000005", "00098_001_00000002"),
        *("00040_040_00000000", "00091_001_xxxxxxxx", "00098_001_00000003"),
        "00098_001_xxxxxxxx",
    ]
    assert bodies["source.txt"][1] == "p.s:2: c0 = 5"


def test_a_loop_has_a_step_for_each_pass():
    body = "again: c0 = c0 + 1\nreg = 7\n(poly = 2)[c0] = reg\nflag = compare (c0, 3)\n"
    steps = exported(body + "if (flag == -1) goto again")[1:]
    assert [step.address for step in steps] == [0, *[1, 2, 3, 4, 5] * 3, 6]
    assert [step.registers[PC] for step in steps] == [*(s.address for s in steps[1:]), JUNK]
    assert [step.total for step in steps[5::5]] == [14, 26, 38]
    assert [step.value(2)[:5] for step in steps[3::5]] == [
        [0, 7, 0, 0, 0],
        [0, 7, 7, 0, 0],
        [0, 7, 7, 7, 0],
    ]
    assert steps[3].written == 2  # The coefficient, and pc


@pytest.mark.parametrize(("free_rw", "cycles"), [(False, [16, 128, 128]), (True, [0, 0])])
def test_debug_instructions_are_steps_of_the_host(free_rw, cycles):
    body = 'random (r1)\nload (poly = 3, "a")\nprint (r1)\nsave (poly = 3, "b")'
    steps = exported(body, inputs={"a": A}, free_rw=free_rw)[2:-1]
    assert [(step.words, step.cycles) for step in steps] == [(0, each) for each in cycles]
    assert steps[0].value("r1") == hashlib.shake_256(b"sapphire-sim 1 0 r1 1").digest(32)
    assert steps[1].value(3) == A.tolist()
    assert os.listdir() == ["v"]


def test_the_configuration_and_the_hosts_constants():
    body = "`cdt [1, 2, 999]\nclock_config (keccak = UNGATE, ntt = GATE, sampler = GATE)\n"
    steps = exported(body + "config (n = 256, q = 8192)", "config (n = 128, q = 3329, psi = 17)\n")
    assert [step.words for step in steps] == [0, 2, 1, 1, 1]
    assert steps[0].registers[PSI : CDT + 4].tolist() == [17, 289, 3, 1, 2, 999, 0]
    assert steps[1].registers[N : PC + 1].tolist() == [128, 3329, 0, 2]
    assert steps[3].registers[N : PC + 1].tolist() == [256, 8192, 0b110, 4]


def test_the_hosts_roots_are_those_of_the_results():
    body = "mult_psi (poly = 0)\ntransform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)"
    last = exported(body, polys={0: A})[-1]
    psi, omega = last.registers[PSI : OMEGA + 1].tolist()
    twisted = [a * pow(psi, j, Q) for j, a in enumerate(A.tolist())]
    spectrum = [sum(a * pow(omega, j * k, Q) for j, a in enumerate(twisted)) % Q for k in range(64)]
    assert last.value(64) == [spectrum[int(f"{k:06b}"[::-1], 2)] for k in range(64)]


CLOBBER = "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)\nmult_psi (poly = 64)\n"


def test_junk_is_x_until_it_is_written():
    last = exported(CLOBBER + "reg = 9\n(poly = 0)[5] = reg")[-1]
    assert last.value(0) == [JUNK] * 5 + [9] + [JUNK] * 58
    assert (last.value("tmp"), last.value(1), last.value(64)) == (JUNK, [0] * 64, [0] * 64)


@pytest.mark.parametrize(
    ("body", "written", "read", "result"),
    [
        ("poly_copy (poly_dst = 1, poly_src = 0)", 64, lambda step: step.value(0), 1),
        ("reg = (poly = 0)[7]", 1, lambda step: step.value(0)[7], "reg"),
        ("reg = tmp", 1, lambda step: step.value("tmp"), "reg"),
    ],
)
def test_the_host_writes_our_junk_before_an_instruction_reads_it(body, written, read, result):
    *_, host, instruction, _ = exported(CLOBBER + body)
    assert (host.words, host.cycles, host.written) == (0, 0, written)
    assert instruction.value(result) == read(host)
    assert np.min(read(host)) >= 0 < np.max(read(host))


@pytest.mark.slow
@settings(max_examples=40)
@given(programs())
def test_random_programs_end_in_the_state_of_a_plain_run(program):
    options = {"seed": 1, "max_instructions": 60, "registers": {"r0": SEED}}
    try:
        plain = sapphire_sim.run(program, **options)
    except sapphire_sim.SapphireError as error:
        with pytest.raises(type(error), match=re.escape(error.message)):
            export_vectors(program, "v", **options)
        return
    export_vectors(program, "v", **options)
    steps = replay()
    last = steps[-1]
    assert (sum(step.words > 0 for step in steps), last.total) == (plain.instructions, plain.cycles)
    for name, value in plain.registers.items():
        assert last.value(name) in (value, JUNK if name == "tmp" else value)
    for slot, values in enumerate(last.cache.reshape(-1, last.registers[N])):
        with warnings.catch_warnings(record=True) as clobbered:
            warnings.simplefilter("always")
            assert ((values == plain.poly(slot)) | (values == JUNK)).all()
        assert clobbered or JUNK not in values


def test_the_files_follow_the_chip_and_name_it(cli):
    write("p.s", source("reg = 5\npoly_op (op = CONST_ADD, poly_dst = 300, poly_src = 0)"))
    chip = ["--chip", "cache_entries=32768", "--chip", "butterflies=2", "--chip", "name=Big"]
    done = cli("vectors", "p.s", "-o", "v", *chip)
    assert (done.status, "Chip: Big, which is Sapphire with" in done.out) == (0, True)
    step = replay()[-2]
    assert (step.words, step.cycles, len(step.cache)) == (2, 64 // 2 + 4, 32768)
    assert step.value(300) == [5] * 64
    wanted = {"CHIP": '"Big"', "WORD_FORMAT": "2", "BUTTERFLIES": "2", "PLACE_R0": "32768"}
    assert wanted.items() <= parameters().items()
    assert "Cycles, assumed" in Path("v/vectors.vh").read_text()
    for name, data in contents().items():
        assert name.endswith(".v") or data.splitlines()[0].endswith(b', chip "Big"')


def test_the_command_and_the_function_agree_with_run(cli):
    options = "newhope_512", "-D", "KEYGEN", "--seed", 7, "--json"
    report, plain = cli("vectors", *options, "-o", "v").json, cli(*options, "--no-files").json
    result = export_vectors("newhope_512", Path("w"), defines=["KEYGEN"], seed=7)
    assert contents() == contents("w")
    assert report["cycles"] == plain["cycles"] == result.cycles == replay()[-1].total
    assert (report["instructions"], report["chip"]) == (plain["instructions"], plain["chip"])
    assert [word for (word,) in rows("program.hex")] == list(
        sapphire_sim.assemble("newhope_512", defines=["KEYGEN"]).words
    )
    assert sapphire_sim.run("v/program.hex", seed=7).cycles == result.cycles


def test_no_match_is_exported_with_status_1(cli):
    draw = 'random (poly = 0, encoding = BINARY_0RED, "{}")\n'.format
    write(
        "p.s", source(draw("a") + draw("b") + 'encode_compare ("a", "b", encoding = BINARY_0RED)')
    )
    done = cli("vectors", "p.s", "-o", "v", "--seed", 1)
    assert (done.status, "NO MATCH" in done.out, len(contents())) == (1, True, 8)


def test_a_second_export_replaces_the_vectors_and_keeps_edits(cli):
    cli("vectors", write("p.s", source("nop")), "-o", "v")
    write("v/example_design.v", "mine")
    write("v/notes.txt", "mine")
    done = cli("vectors", write("p.s", source(f"reg = {Q}")), "-o", "v")
    assert (done.status, replay()[-1].value("reg")) == (0, Q)
    assert re.fullmatch(r"v/example_design.v: note: this differs .* kept.*\n", done.err)
    assert contents()["example_design.v"] == contents()["notes.txt"] == b"mine"


@pytest.mark.parametrize(
    ("existing", "output", "message"),
    [
        ("v/state.hex", "v", "v/state.hex holds no vectors, so it is kept"),
        ("v/steps.hex/a", "v", "v/steps.hex holds no vectors"),
        ("v", "v", "v is no folder, and is kept"),
        ("v", "v/w", "a folder on its path is a file"),
        ("v", "", "a folder's path"),
        ("v", "a\0", "a folder's path"),
    ],
)
def test_a_users_file_is_never_replaced(cli, existing, output, message):
    write(existing, "mine")
    before = sorted(Path().rglob("*"))
    done = cli("vectors", "newhope_512", "-o", output)
    assert (done.status, message in done.err) == (2, True)
    assert (sorted(Path().rglob("*")), Path(existing).read_text()) == (before, "mine")


def test_the_program_is_never_replaced(cli):
    exported("nop")
    assert "is also the input" in cli("vectors", "v/program.hex", "-o", "v").err
    with pytest.raises(InputError, match="is also the input"):
        export_vectors("v/program.hex", "v")
    with pytest.raises(InputError, match="a folder's path, not None"):
        export_vectors("nop", None)


def test_a_failed_run_leaves_all_as_it_was(cli):
    exported("nop")
    before = contents()
    write("p.s", source('reg = 1\nload (poly = 0, "missing")'))
    assert [cli("vectors", "p.s", "-o", folder).status for folder in "vw"] == [2, 2]
    assert (contents(), sorted(os.listdir())) == (before, ["p.s", "v"])


def test_a_full_disk_leaves_all_as_it_was(monkeypatch):
    exported("nop")
    before, replacing = contents(), disk.replacing

    def full(path, **options):
        if path.endswith("state.hex"):
            raise InputError("no space left on device")
        return replacing(path, **options)

    monkeypatch.setattr(disk, "replacing", full)
    for folder in "vw":
        with pytest.raises(InputError, match="no space"):
            export_vectors(source("reg = 1"), folder)
    assert (contents(), os.listdir()) == (before, ["v"])


@pytest.mark.parametrize(
    ("limit", "message"), [("VECTOR_STEPS", "50 steps"), ("VECTOR_CHANGES", "50 changes")]
)
def test_an_endless_loop_stops_at_a_limit(monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 50)
    with pytest.raises(RunError, match=f"at most {message}"):
        export_vectors(source("again: if (flag == 0) goto again"), "v")
    assert os.listdir() == []


def test_the_json_keys(cli):
    report = json.loads(cli("vectors", write("p.s", source("nop")), "-o", "v", "--json").out)
    wanted = {"schema": 1, "format": 1, "output": "v", "instructions": 3, "cycles": 6}
    assert (wanted | {"steps": 4, "changes": 7, "mismatches": 0}).items() <= report.items()
