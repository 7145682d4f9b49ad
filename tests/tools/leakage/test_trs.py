"""Traces as .trs, read back with the format's own package."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import trsfile
from helpers import source, write
from trsfile import Header

from sapphire_sim import Probe

BODY = """bin_sample (prng = SHAKE-256, seed = r1, k = 2, poly = 1)
poly_op (op = MUL, poly_dst = 0, poly_src = 64)"""


def parameter(traces, name):
    return np.array([trace.parameters[name].value for trace in traces])


@pytest.mark.parametrize("q", [7681, 40961, 8380417])
def test_a_trs_file_holds_what_the_folder_does(q):
    program = source(BODY, f"config (n = 64, q = {q})\n")
    probe = Probe(program, vary=0, fixed=64, random="r1", fmhz=50, seed=1)
    for save in "out", Path("new/OUT.TRS"):
        probe.test(101, save=save)
    with trsfile.open("new/OUT.TRS") as file:
        traces, headers = list(file), file.get_headers()
    assert np.array_equal([trace.samples for trace in traces], np.load("out/traces.npy"))
    assert parameter(traces, "TVLA:SET_INDEX").tolist() == [[i % 2] for i in range(101)]
    for name in "poly_0", "poly_64", "r1":
        assert (parameter(traces, name) == np.load(f"out/input_{name}.npy")).all()
    index = json.loads(Path("out/traces.json").read_text())
    names = {"64": "poly_64", "0": "poly_0", "r1": "r1"}
    assert json.loads(headers[Header.DESCRIPTION]) == index | {"inputs": names}
    assert headers[Header.SCALE_X] == pytest.approx(20e-9)
    assert headers[Header.SCALE_Y] == pytest.approx(index["uw_per_step"] / 1e6)
    assert [path.name for path in Path("new").iterdir()] == ["OUT.TRS"]


def test_the_folder_of_a_program_keeps_the_keys_of_schema_1():
    Probe(source(BODY), vary=0, seed=1).test(100, save="out")
    index = json.loads(Path("out/traces.json").read_text())
    assert " ".join(index) == "schema seed vdd fmhz uw_per_step noise_uw inputs windows chip"
    assert " ".join(index["windows"][0]) == "start stop file line text"


def test_a_missing_extra_is_named_before_any_work(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "trsfile", None)
    done = cli("leakage", "absent.s", "--vary=0", "--save=out.trs")
    assert done.status == 2 and "pip install 'sapphire-sim[trs]'" in done.err


def test_an_existing_file_is_kept(cli):
    write("p.s", source(BODY))
    write("out.trs", "a day's measurements")
    done = cli("leakage", "p.s", "--vary=0", "--save=out.trs")
    assert done.status == 2 and "out.trs exists, and is kept" in done.err
    assert Path("out.trs").read_text() == "a day's measurements"


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (
            "reg = (poly = 0)[0]\nflag = compare (reg, 8000000)\nif (flag == -1) goto a\n"
            "reg = 0\na: mult_psi (poly = 0)",
            "--vary=0",
            "take different ways",
        ),
        (
            "\n".join(f"mult_psi (poly = {slot})" for slot in range(4)),
            "--vary=0 --random=1 --random=2 --random=3 --random=r1",
            "which a .trs file cannot hold",
        ),
    ],
)
def test_a_failure_leaves_no_file(cli, body, options, message):
    noise = "bin_sample (prng = SHAKE-256, seed = r1, k = 2, poly = 0)"
    write("p.s", source(f"{body}\n{noise}", "config (n = 2048, q = 8380417)\n"))
    done = cli("leakage", "p.s", *options.split(), "--traces=400", "--seed=1", "--save=out.trs")
    assert done.status == 2 and message in done.err
    assert [path.name for path in Path().iterdir()] == ["p.s"]
