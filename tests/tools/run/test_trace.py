"""`--trace`."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from helpers import source, write

import sapphire_sim

PROGRAM = source("nop")


def traced(name="t.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_a_trace_line_by_line(cli):
    body = "reg = 5\nreg = 5\npoly_op (op = CONST_ADD, poly_dst = 64, poly_src = 0)\nprint (reg)"
    write(
        "p.s", source(body + "\nflag = inf_norm_check (poly = 64, bound = 9)\nmult_psi (poly = 0)")
    )
    cli("p.s", "--trace", "t.jsonl")
    digest = hashlib.sha256((5).to_bytes(4, "big") * 64).hexdigest()[:16]
    changes = [
        {"n": 64, "q": 7681},
        {"reg": 5},
        {},
        {"poly[64]": digest},
        {"flag": 1, "reg": 9},
        {},
        {},
    ]
    lines = traced()
    assert [line["changed"] for line in lines] == changes
    assert [(line["address"], line["line"], line["cycles"]) for line in lines] == [
        *((0, 1, 2), (1, 2, 2), (2, 3, 2), (3, 4, 68), (4, 6, 70), (6, 7, 68), (7, 8, 2))
    ]
    words = [int(word, 16) for line in lines for word in (*line["prefixes"], line["word"])]
    assert (words, lines[5]["clobbered"]) == (list(sapphire_sim.assemble("p.s").words), ["tmp"])


def test_traces_add_up_repeat_and_differ_only_where_the_runs_do(cli):
    common = "lima_2p_1024", "--no-files", "--json", "--iter=2"
    plain = cli(*common, "--seed=1")
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        done = cli(*common, "--seed", seed, "--trace", f"out/{name}")
        assert (done == plain) == (seed == 1)
    a, b, c = (traced(f"out/{name}") for name in "abc")
    assert a == b != c and a[0] == c[0]
    assert sum(line["cycles"] for line in a) == 2 * plain.json["cycles"]
    assert sum(line["word"] is not None for line in a) == 2 * plain.json["instructions"]


@pytest.mark.parametrize(
    ("fault", "options"),
    [
        ("load (r0, 'none')", []),
        ("mult_psi (poly = 0)", []),
        ("nop", ["--max-instructions=3"]),
    ],
)
def test_a_trace_keeps_all_that_ran_before_a_fault(cli, fault, options):
    write("p.s", source(f"nop\nclock_config (keccak = GATE, ntt = GATE, sampler = GATE)\n{fault}"))
    assert cli("p.s", "--trace", "t.jsonl", *options).status == 2
    assert [line["line"] for line in traced()] == [1, 2, 3]


def test_a_trace_never_replaces_the_program(cli):
    write("p.s", PROGRAM)
    for options in ["--trace", "p.s"], ["--trace", "."], ["--trace", "t", "--jobs", 2]:
        assert cli("p.s", *options).status == 2
    assert Path("p.s").read_text() == PROGRAM


def test_a_trace_replaces_only_a_trace(cli):
    write("p.s", source('`include "part.s"'))
    write("part.s", "nop\n")
    for name in "part.s", "out.npy", "-":
        assert cli("p.s", "--trace", name).status == 2
    assert (Path("part.s").read_text(), sorted(os.listdir())) == ("nop\n", ["p.s", "part.s"])
    assert [cli("p.s", "--trace", "t.jsonl").status for _ in range(2)] == [0, 0]
    assert len(traced()) == 3
