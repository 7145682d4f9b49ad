import dataclasses
import hashlib
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import run, source, write

import sapphire_sim
from sapphire_sim import InputError


def test_the_public_names():
    """Once released, a name stays. Add to this list; never take from it."""
    names = "AssemblyError BatchResult Debugger Firmware Host InputError OperatingPoint Probe"
    names += " Program Report Result RunError SapphireError"
    functions = "assemble check describe_chip export_vectors failures kat profile protocols run"
    functions += " run_batch sweep"
    assert sapphire_sim.__all__ == [*names.split(), *functions.split()]
    assert all(
        callable(getattr(sapphire_sim, name)) for name in [*names.split(), "assemble", "run"]
    )
    assert sapphire_sim.protocols.__all__ == ["Kem", "Noise", "SignatureScheme", "names", "scheme"]


def test_text_paths_names_and_programs_all_run():
    text = source("reg = 3")
    write("p.s", text)
    write("odd = (name).s", text)
    for program in (
        text,
        "p.s",
        Path("p.s"),
        "odd = (name).s",
        sapphire_sim.assemble(text),
        "reg = 3",
    ):
        assert sapphire_sim.run(program).registers["reg"] == 3
    assert sapphire_sim.run("NewHope-512").matches == 1
    with pytest.raises(InputError, match=r"no file or bundled program 'q\.s'; did you mean 'p\.s'"):
        sapphire_sim.run("q.s")


def test_values_go_in_and_out_with_no_files():
    poly = np.arange(64) - 1
    body = 'load (poly = 0, "a")\nload (r0, "s.npy")\nsave (poly = 0, "d/b")\nsave (r0, "t")'
    result = run(body, inputs={"a.npy": poly, Path("s"): b"\x07" * 32})
    assert result.saved["d/b.npy"].tolist() == [7680, *range(63)]
    assert result.saved["t.npy"] == b"\x07" * 32
    assert poly[0] == -1
    assert not list(Path().iterdir())


def test_other_forms_of_the_options():
    options = {"defines": ["K=3"], "registers": {"r0": "0a" * 32}, "polys": {True: [7681] * 64}}
    result = run("reg = K", **options)
    assert (result.registers["reg"], result.registers["r0"]) == (3, b"\n" * 32)
    assert [result.poly(slot)[0] for slot in range(3)] == [0, 7681, 0]
    assert "holds 7681, which is not below q" in result.warnings[0]
    with pytest.raises(InputError, match="no file"):
        sapphire_sim.run("runs/vdd=1.1/p.s")


def test_programs_and_results_can_cross_to_another_process():
    result = sapphire_sim.run(pickle.loads(pickle.dumps(sapphire_sim.assemble("newhope_512"))))
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.matches, copy.registers) == (1, result.registers)
    assert copy.at(vdd=0.7).energy_nj == result.at(vdd=0.7).energy_nj


def test_a_result_cannot_be_changed():
    result = run('save (poly = 0, "a")')
    result.poly(0)[0] = result.saved["a.npy"][0] = 5
    assert result.poly(0)[0] == result.saved["a.npy"][0] == 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.cycles = 0
    with pytest.raises(TypeError):
        result.registers["reg"] = 1


def test_runs_of_one_program_share_nothing():
    program = sapphire_sim.assemble(source("c0 = c0 + 1\nreg = sum (poly = 0)"))
    first = sapphire_sim.run(program, polys={0: [1] * 64}, registers={"c0": np.int64(4)})
    second = sapphire_sim.run(program)
    assert [(r.registers["c0"], r.registers["reg"]) for r in (first, second)] == [(5, 64), (1, 0)]


def test_randomness_is_the_documented_function_of_the_seed():
    registers = run("random (r0)\nrandom (r1)", seed=42).registers
    assert registers["r0"] == hashlib.shake_256(b"sapphire-sim 42 0 r0 1").digest(32)
    assert registers["r1"] == hashlib.shake_256(b"sapphire-sim 42 0 r1 2").digest(32)


def test_a_fresh_seed_is_reported_and_repeats_the_run():
    first, second = (run("random (r0)", seed=None) for _ in range(2))
    assert first.registers["r0"] != second.registers["r0"]
    assert run("random (r0)", seed=first.seed).registers == first.registers


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"polys": {128: [0] * 64}}, "0 to 127"),
        ({"polys": {0: [0] * 63}}, "n = 64"),
        ({"polys": {0: [[1], [1, 2]]}}, "not an array"),
        ({"polys": {0: [None] * 64}}, "not an integer"),
        ({"polys": [[0] * 64]}, "must be a dictionary"),
        ({"registers": {"r2": 0}}, "r0, r1, reg"),
        ({"registers": {"r0": b"short"}}, "a seed has 32"),
        ({"registers": {"r0": "00" * 31}}, "64 hexadecimal digits"),
        ({"registers": {"c0": 65536}}, "0 to 65535"),
        ({"inputs": {0: [0] * 64}}, "file names"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 1.5}, "seed must be"),
        ({"max_instructions": 0}, "positive integer"),
        ({"cdt": [1.5]}, "not an integer"),
        ({"cdt": []}, "no entries"),
        ({"cdt": np.array(5)}, "a path or a list"),
        ({"defines": [["a"]]}, "a dictionary or a list"),
        ({"defines": {"K": np.array([1, 2])}}, "no integer"),
        ({"cdt": 5}, "a path or a list"),
        ({"defines": 5}, "a dictionary or a list"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        run("nop", **options)


def test_definitions_belong_to_assembly():
    with pytest.raises(InputError, match="already assembled"):
        sapphire_sim.run(sapphire_sim.assemble("end"), defines=["A"])


@pytest.mark.slow
def test_memory_does_not_grow_with_the_length_of_a_run():
    body = """again: config (n = 64, q = 7681)
        sha3_256_absorb (poly = 0)
        transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)
        save (poly = 64, "p")
        c0 = c0 + 1
        flag = compare (c0, PASSES)
        if (flag == -1) goto again"""

    def peak(passes):
        program = sapphire_sim.assemble(source(body), defines={"PASSES": passes})
        tracemalloc.start()
        sapphire_sim.run(program)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    short = peak(400)
    assert peak(4000) < short + 20_000
