"""`sweep --chip`: its axes, its shared runs, its front and its files."""

import csv
import itertools
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, source, write
from hypothesis import given
from hypothesis import strategies as st
from toolchains import require_compiler

from sapphire_sim import InputError, SapphireError, assemble, describe_chip, run_batch, sweep
from sapphire_sim.chip.keys import DESIGN_KEYS
from sapphire_sim.targets import firmware as firmware_target
from sapphire_sim.targets import program as program_target
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.sweep.chips import chips_from
from sapphire_sim.tools.sweep.points import unbeaten

pytestmark = pytest.mark.filterwarnings("ignore:.*(butterflies are idle|changes nothing)")

PROGRAM = """\
config (n = 256, q = 7681)
random (r0)
rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = 0)
mult_psi (poly = 0)
transform (mode = DIF_NTT, poly_dst = cache_entries() / 512, poly_src = 0)
end
"""
SHIFT = "reg = 3\npoly_op (op = CONST_LSHIFT, poly_dst = 17, poly_src = 0)"
ASKING = PROGRAM.replace("end", "`if can_multiply(5001)\nnop\n`endif\nend")
# Each key of a design, and each kind of measurement, has two values here.
PAIRS = {
    "butterflies": (1, 2),
    "cache_entries": (8192, 16384),
    "srams_per_bank": (4, 1),
    "sram_ports": (1, 2),
    "entry_bits": (24, 23),
    "ntt_max_n": (2048, 512),
    "compressed_constants": (True, False),
    "program_words": (256, 300),
    "multiplier": ("both", "configurable"),
    "generator": ("shake", "trivium"),
    "keccak": (True, False),
    "dma": (False, True),
    "host_code_kb": (32, 64),
    "host_data_kb": (64, 32),
    "cycles.transform.fixed": (3, 9),
    "cycles.shake-128.block_cycles": (29, 50),
    "cycles.prefix.load": (1, 5),
    "cycles.host.pack": (3, 4.5),
    "cycles.processor.store": (2, 5),
    "host_awake_pj": (10, 20),
    "current_ua.transform": (5000, 6000),
    "leakage_ua.1.1": (500, 900),
    "max_fmhz.1.1": (72, 75),
}


@pytest.fixture(autouse=True)
def program(folder):
    write("p.s", PROGRAM)


@pytest.fixture
def ran(monkeypatch):
    """The changes of the chip of each run that is really made."""
    chips = []

    def count(owner, name, chip_of):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner,
            name,
            lambda *given: chips.append(dict(chip_of(given[0]).changes)) or real(*given),
        )

    count(program_target, "run_span", lambda job: job.program.chip)
    count(SchemeTarget, "_record_costs", lambda target: target.chip)
    count(firmware_target, "_record", lambda setup: setup.chip)
    return chips


def csv_rows(name):
    with open(name, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def figures(point):
    return {key: value for key, value in point.items() if key not in ("pareto", "chip")}


def assert_each_is_as_alone(found, target, **options):
    """A sweep of one chip has no run to share."""
    for point in found.points:
        if point["status"] == "unfit":
            with pytest.raises(InputError) as caught:
                sweep(target, chip=point["chip"], **options)
            assert point["reason"] in str(caught.value)
        else:
            (alone,) = sweep(target, chip=point["chip"], **options).points
            assert figures(point) == figures(alone)


def test_each_point_is_what_a_run_on_its_chip_gives(ran):
    chip = {"butterflies": [1, 2, 4], "sram_ports": "1:2", "ntt_max_n": (2048, 256)}
    found = sweep("p.s", chip=chip, vdd=[0.7, 1.1], seed=3)
    # Four SRAMs of one port feed only two butterflies, and one butterfly gains nothing from two.
    assert (len(found.points), len(ran), len(found.runs)) == (24, 4, 4)
    for point in found.points:
        batch = run_batch("p.s", 1, seed=3, vdd=point["vdd"], chip=point["chip"])
        for figure in "cycles", "time_us", "power_uw", "energy_nj":
            assert point[figure] == getattr(batch, figure)[0]
        described = describe_chip(point["chip"])
        for figure in "logic_kge", "sram_kb", "area_kge":
            assert point[figure] == getattr(described, figure)


def test_dual_ports_add_the_papers_area_and_no_run(ran):
    one, two = sweep("p.s", chip="sram_ports=1,2", vdd=1.1).points
    assert (one["logic_kge"], one["sram_kb"]) == (106, 40.25)
    assert (two["area_kge"] - one["area_kge"], len(ran)) == (pytest.approx(124), 1)
    assert two["cycles"] == one["cycles"] and two["energy_nj"] > one["energy_nj"]
    assert (one["pareto"], two["pareto"]) == (True, False)


def test_every_key_has_its_pair():
    assert DESIGN_KEYS.keys() - PAIRS.keys() == {"modulus"}  # It goes with a fixed multiplier.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "options"),
    [("p.s", {"iterations": 3}), ("NewHope-512", {"sampling": "chip", "step": "keygen"})],
)
def test_no_key_shares_a_run_that_it_would_change(ran, target, options):
    options, sharing = {"vdd": 0.9, "seed": 1, **options}, set()
    for key, values in PAIRS.items():
        ran.clear()
        found = sweep(target, chip={key: values}, **options)
        if len(set(map(str, ran))) == 1 and all(point["status"] == "ok" for point in found.points):
            sharing.add(key)
            assert_each_is_as_alone(found, target, **options)
    timing = {key for key in PAIRS if key.startswith(("cycles.t", "cycles.s", "cycles.pre"))}
    own = {"butterflies", "cache_entries", "srams_per_bank", "generator", "keccak", *timing}
    assert PAIRS.keys() - sharing == (own if target == "p.s" else own | {"entry_bits"})


def test_other_prices_reuse_a_batch_with_all_its_iterations(ran):
    chip = {"multiplier": ["both", "configurable"], "current_ua.rej_sample": [5000, 6000]}
    found = sweep("p.s", chip=chip, vdd=0.8, seed=2, iterations=40)
    assert len({json.dumps(chip) for chip in ran}) == 1
    assert len({point["energy_nj"] for point in found.points}) == 4
    assert_each_is_as_alone(found, "p.s", vdd=0.8, seed=2, iterations=40)


def test_what_only_a_run_shows_is_checked_for_each_chip(ran):
    write("p.s", PROGRAM.replace("mult_psi (poly = 0)", SHIFT))
    chip = {"entry_bits": [24, 13, 16, 15, 12], "ntt_max_n": [128, 256]}
    found = sweep("p.s", chip=chip, vdd=1.1, seed=1)
    fitting = [point["chip"] for point in found.points if point["status"] == "ok"]
    assert fitting == [{"entry_bits": bits, "ntt_max_n": 256} for bits in (24, 16)]
    assert [chip["entry_bits"] for chip in ran] == [13, 15, 16]
    assert "needs 16 bits" in found.points[7]["reason"] and found.ok
    assert_each_is_as_alone(found, "p.s", vdd=1.1, seed=1)


def test_source_that_asks_about_its_chip_shares_only_equal_words(ran):
    chip = {"multiplier": "both,pseudo-configurable,fixed", "modulus": 7681}
    found = sweep(write("p.s", ASKING), chip=chip, vdd=1.1, seed=1, output="r")
    both, pseudo, fixed = (point["cycles"] for point in found.points)
    assert (both > pseudo == fixed, len(ran)) == (True, 2)
    # This edit changes no word of the two chips that ran.
    write("p.s", ASKING.replace("5001", "12289"))
    with pytest.raises(InputError, match=r"p\.s has changed since"):
        sweep("p.s", chip=chip, output="r")


def test_a_fixed_multiplier_does_not_vouch_for_one_that_lacks_its_prime():
    write("p.s", PROGRAM.replace("7681", "10753"))
    chip = {"multiplier": ["fixed", "pseudo-configurable", "both"], "modulus": 10753}
    assert [p["status"] for p in sweep("p.s", chip=chip, vdd=1).points] == ["ok", "unfit", "ok"]


@pytest.mark.slow
def test_a_schemes_routines_follow_the_multiplier_and_no_generator(ran):
    options = {"vdd": 1.1, "seed": 1, "defines": {"k": 1}}
    chip = {"multiplier": "both,fixed", "modulus": 3329, "generator": "shake,aes-128"}
    found = sweep("ML-KEM-512", chip=chip | {"program_words": [16, 256, 512]}, **options)
    assert [point["status"] for point in found.points] == ["unfit", "ok", "ok"] * 4
    assert len([chip for chip in ran if chip.get("program_words") != 16]) == 2
    assert found.points[1]["cycles"] < found.points[7]["cycles"]
    assert_each_is_as_alone(found, "ML-KEM-512", **options)


@pytest.mark.slow
def test_firmware_runs_again_when_the_cores_timing_changes(cli, ran):
    options = {"host": "firmware", "vdd": 0.9, "seed": 1}
    found = sweep("ML-KEM-512", chip={"butterflies": [1, 2], "ntt_max_n": [256, 2048]}, **options)
    assert ran == [{"ntt_max_n": 256}, {"butterflies": 2, "ntt_max_n": 256}]
    line = "protocol ML-KEM-512 --host=firmware --vdd=0.9 --seed=1 --chip=butterflies=2 --json"
    steps, shared = cli(*line.split()).json["steps"].values(), found.points[3]
    assert shared["cycles"] == sum(step["cycles"] for step in steps) < found.points[1]["cycles"]
    assert shared["energy_nj"] == pytest.approx(sum(step["energy_nj"] for step in steps), rel=1e-12)


@pytest.mark.slow
def test_firmware_of_your_own_is_fitted_to_each_chip(cli, ran):
    write("f.c", "static volatile char big[9000];\nint main(void) { return big[0]; }\n")
    chip = {"host_data_kb": [8, 16], "sram_ports": [1, 2]}
    require_compiler()
    found = sweep("f.c", chip=chip, vdd=1, seed=1)
    assert [point["status"] for point in found.points] == ["unfit", "unfit", "ok", "ok"]
    assert ran == [{"host_data_kb": 16}]
    assert_each_is_as_alone(found, "f.c", vdd=1, seed=1)
    assert "as host_code_kb" in cli("sweep", "f.c", "--chip=dma=true", "--memory-kb=8,16").err


def test_points_that_cannot_be_have_their_reasons_and_stop_no_other(cli):
    keys = "cache_entries=256,3000,1024", "max_fmhz.1.1=72,76,1", "program_words=4,8"
    done = cli(
        "sweep", "p.s", *(f"--chip={key}" for key in keys), "--vdd=1.1", "--fmhz=75", "--json"
    )
    points = {tuple(point["chip"].values()): point for point in done.json["points"]}
    for chip, status, reason in [
        ((1024, 76, 8), "ok", ""),
        ((1024, 72, 8), "unreachable", "at most 72 MHz"),
        ((1024, 76, 4), "unfit", "words, and the chip holds 4"),
        ((256, 76, 8), "unfit", "cache_entries = 256"),
        ((3000, 76, 8), "impossible", "a power of two"),
        ((1024, 1, 8), "impossible", "cannot fall as the supply rises"),
    ]:
        assert (points[chip]["status"], reason in points[chip]["reason"]) == (status, True)
    assert (done.status, done.json["complete"]) == (0, True)
    assert done.json["cheapest"] == done.json["smallest"] == points[1024, 76, 8]


def test_defines_that_run_on_no_chip_are_still_an_error(cli):
    write("p.s", source("reg = 8 / X"))
    done = cli("sweep", "p.s", "-DX=0,1", "--chip=sram_ports=1,2", "--vdd=1.1", "--json")
    assert (done.status, [p["status"] for p in done.json["points"]]) == (
        2,
        2 * ["error"] + 2 * ["ok"],
    )


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), max_size=30))
def test_the_front_by_brute_force(costs):
    beaten = {b for a, b in itertools.product(costs, costs) if a != b and all(np.less_equal(a, b))}
    assert unbeaten(costs) == set(costs) - beaten


@pytest.mark.slow
def test_area_keeps_a_slower_chip_on_the_front_and_the_deadline_chooses_the_smallest():
    chip = {"butterflies": [1, 2, 4], "srams_per_bank": 8}
    slow, middle, quick = sweep("p.s", chip=chip, vdd=1.1, seed=1).points
    assert slow["energy_nj"] > quick["energy_nj"] and slow["pareto"] and quick["pareto"]
    found = sweep("p.s", chip=chip, vdd=1.1, seed=1, deadline=middle["time_us"] + 0.01)
    assert (found.smallest["chip"], found.cheapest["chip"]) == (middle["chip"], quick["chip"])
    text = str(found)
    assert "butterflies=2 at 1.1 V" in text.split("Smallest within")[1]
    assert text.count(f"{middle['area_kge']:.1f} kGE") == 3 and "Area, assumed" in text
    assert [row["cycles_basis"] for row in found.table] == ["unchanged", "assumed", "assumed"]
    figure = pickle.loads(pickle.dumps(found)).plot()
    lines = {line.get_label(): line.get_xydata().tolist() for line in figure.axes[1].get_lines()}
    places = [[point["area_kge"], point["energy_nj"]] for point in (slow, middle, quick)]
    assert lines["Misses the deadline"] + lines["Least energy for the area"] == places
    assert "by assumed rules" in figure.axes[0].get_ylabel()


@pytest.mark.parametrize(
    ("items", "values"),
    [
        (["Butterflies = 1:4"], {"butterflies": [1, 2, 3, 4]}),
        (["dma=off, ON", "keccak=true"], {"dma": [False, True]}),
        (["butterflies=4,2", "butterflies=8", "butterflies=1:2"], {"butterflies": [4, 2, 8, 1]}),
        (["butterflies=4", "butterflies=2"], {"butterflies": [2]}),
        (["cache_entries=16,384"], {"cache_entries": [16384]}),
        (["program_words=1,024"], {"program_words": [1024]}),
        (["program_words=16,384"], {"program_words": [16, 384]}),
        (["host_awake_pj=0.1:0.3:0.1"], {"host_awake_pj": [0.1, 0.2, 0.3]}),
        (["name=a,b: c"], {"name": ["a,b: c"]}),
        ({"max_fmhz": {1.1: np.array([73, 74])}}, {"max_fmhz.1.1": [73, 74]}),
        ({"dma": np.array([False, True]), "sram_ports": [2]}, {"sram_ports": [2], "dma": [0, 1]}),
    ],
)
def test_lists_and_ranges_as_people_type_them(items, values):
    assert chips_from(items).values == values


def test_a_chip_that_changes_nothing_changes_nothing(cli):
    line = "sweep", "p.s", "--seed=1", "--vdd=1"
    nothing = "--chip", write("empty.toml", ""), "--chip", "butterflies=1"
    assert cli(*line, "-o", "a").out == cli(*line, *nothing, "-o", "b").out
    for suffix in "json", "csv":
        assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()
    stored = json.loads(Path("a.json").read_text())
    assert (stored["schema"], stored["chip"]["name"]) == (1, "Sapphire")


def test_a_program_brings_its_chip_and_python_equals_the_command(cli):
    own = sweep(assemble("p.s", chip="butterflies=2"), vdd=1, seed=1)
    assert own.points == sweep("p.s", chip={"butterflies": 2}, vdd=1, seed=1).points
    assert own.chip["changes"] == {"butterflies": 2}
    found = sweep("p.s", chip=[Path(write("c.toml", "dma = true")), {"butterflies": range(1, 3)}])
    line = f"sweep p.s --chip c.toml --chip butterflies=1,2 --seed {found.seed} --json"
    assert found.to_dict() == cli(*line.split()).json
    assert "is also the input" in cli(*line.split(), "--latex=c.toml").err
    with pytest.raises(SapphireError, match="is also the input"):
        found.to_csv("c.toml")


BASE = 'name = "=1+1;@$é^$"\ndma = true\n[current_ua]\ntransform = 9000.5\n'


def test_each_stored_point_makes_its_chip_again_and_the_name_stays_text(cli):
    chip = "--chip", write("c.toml", BASE), "--chip=generator=shake,trivium"
    cli("sweep", "p.s", *chip, "--vdd=1.1", "--seed=1", "-o", "r")
    Path("c.toml").unlink()
    found = sweep("r.json")
    assert found.to_dict() == json.loads(Path("r.json").read_text())
    for row, point in zip(csv_rows("r.csv"), found.points, strict=True):
        keys = {key[5:]: cell for key, cell in row.items() if key.startswith("chip_")}
        assert (row["format_version"], keys["name"]) == ("2", "'=1+1;'@$é^$")
        for settings in keys, point["chip"]:
            assert run_batch("p.s", 1, seed=1, chip=settings).energy_nj == float(row["energy_nj"])
    title = found.plot().axes[0]._left_title
    assert "=1+1;@$é^$" in title.get_text() and not title.get_parse_math()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE.replace("true", "false"), "its dma is true, not false"),
        (BASE.replace("9000.5", "9000"), "its current_ua.transform is 9000.5, not 9000"),
        (BASE + "mul = 8000", "its current_ua.mul is unstated, not 8000"),
        ("sram_ports = 2\n" + BASE, "its sram_ports is 1, not 2"),
        ("", "not unstated; its dma is true, not false; its current_ua"),
    ],
)
def test_a_sweep_does_not_resume_on_another_chip(cli, text, message):
    line = "sweep", "p.s", "--chip", write("c.toml", BASE), "--chip=butterflies=1,2", "-o", "r"
    cli(*line, "--vdd=1")
    write("c.toml", f"# A comment\n{BASE}")
    assert "2 of 2 runs are done" in cli(*line, "--vdd=1").err
    write("c.toml", text)
    before, done = Path("r.json").read_bytes(), cli(*line)
    assert (done.status, "r.json is of another chip" in done.err) == (2, True)
    assert message in done.err and Path("r.json").read_bytes() == before


def test_another_grid_of_chips_reuses_the_runs_and_loses_none(ran):
    for chip in None, "butterflies=1,2", "sram_ports=1,2", None, "butterflies=2,3":
        sweep("p.s", chip=chip, vdd=1, output="r")
        # A reader of version 1 would take the other chips' runs for Sapphire's.
        assert json.loads(Path("r.json").read_text())["schema"] == (1 if len(ran) == 1 else 2)
    assert ran == [{}, {"butterflies": 2}]


def test_format_1_is_of_sapphire_and_gains_chips(cli, ran):
    for suffix in "json", "csv":
        shutil.copy(ROOT / f"tests/stored/sweep_1_scheme.{suffix}", f"r.{suffix}")
    line = "sweep", "ML-KEM-512", "--step=keygen", "-Deta1=2", "--vdd=1.1", "-o", "r", "--json"
    assert "its sram_ports is 1, not 2" in cli(*line, "--chip=sram_ports=2").err
    points = cli(*line, "--chip=sram_ports=1,2").json["points"]
    assert ([point["cycles"] for point in points], ran) == ([151757] * 2, [])


def test_format_2_still_opens_and_resumes(cli, ran):
    """Never regenerate these files: a new format version adds its own."""
    for suffix in "json", "csv":
        shutil.copy(ROOT / f"tests/stored/sweep_2.{suffix}", f"r.{suffix}")
    kept = json.loads(Path("r.json").read_text())
    again = cli("sweep", "r.json", "--json", "-o", "s").json
    for old, new in zip(kept["points"], again["points"], strict=True):
        assert [old.pop(key) for key in ("defines", "chip")] == [new["defines"], new["chip"]]
        assert {key: new[key] for key in old} == pytest.approx(old)
    assert list(csv_rows("r.csv")[0]) == list(csv_rows("s.csv")[0])
    options = {"step": "keygen", "sampling": "chip", "output": "r"}
    resumed = sweep("NewHope-512", chip=kept["grid"]["chip"], vdd=[0.8, 1.1], **options)
    assert resumed.points == again["points"]
    assert all(chip["ntt_max_n"] == 256 for chip in ran)  # Only those that failed are tried again.


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d["grid"].update(chip=[1]),
        lambda d: d["grid"]["chip"].update(dma=[]),
        lambda d: d["grid"]["chip"].update(dma=[[1]]),
        lambda d: d["grid"]["chip"].update(wings=[1]),
        lambda d: d["grid"]["chip"].update(dma=["maybe"]),
        lambda d: d["runs"][0].update(chips={}),
        lambda d: d["runs"][0].update(chip=None),
    ],
)
def test_damaged_chips_are_refused(cli, change):
    document = json.loads((ROOT / "tests/stored/sweep_2.json").read_text())
    change(document)
    done = cli("sweep", write("r.json", json.dumps(document)))
    assert (done.status, "damaged" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("chip", "message"),
    [
        ("buterflies=1,2", "did you mean 'butterflies'"),
        ("butterflies=1,,2", "has an empty value"),
        ("butterflies=1:x", "takes a list or a range"),
        ("butterflies=1:4:0", "the step of '1:4:0' is 0"),
        ("butterflies=1,dma=true", "has several keys"),
        ("butterflies=0,99", "no chip of the grid is possible: butterflies must be"),
        ("multiplier=fixed", "needs its prime"),
        ("ntt_max_n=64,128", "no point can be run"),
        ("program_words=1:1e9", "too many values: a grid may have 1,000"),
        (["butterflies=1:64", "entry_bits=2:24"], "1,472 chips, and may have 1,000"),
        ({"program_words": itertools.count()}, "must have from 1 to"),
        ({"butterflies": []}, "must have from 1 to"),
        ({"butterflies": [[1]]}, "takes numbers or text"),
    ],
)
def test_bad_input(chip, message):
    with pytest.raises(InputError, match=message):
        sweep("p.s", chip=chip)


def test_a_grid_past_a_limit_is_refused_before_any_chip_is_made(cli, monkeypatch):
    monkeypatch.delattr("sapphire_sim.tools.sweep.chips.variant_of")
    line = "sweep", "p.s", "--chip=program_words=1:1000", "--vdd=1"
    assert "101,000 points" in cli(*line, "-DA=0:100").err
    given = [f"--chip=current_ua.mul.{q}=9000" for q in range(2, 21)]
    assert "with 20 keys of a chip it may have 50,000" in cli(*line, "-DA=0:50", *given).err
    assert "--chip cannot apply" in cli("sweep", "r.json", "--chip=dma=true").err


def test_an_axis_gains_a_later_value_and_a_stated_supply_is_swept():
    chip = ["butterflies=1,2", "butterflies=3", "srams_per_bank=8", "max_fmhz.0.5=2"]
    grid = sweep("nop\nend", chip=chip).to_dict()["grid"]
    assert (grid["chip"]["butterflies"], grid["vdd"][:2]) == ([1, 2, 3], [0.5, 0.68])
