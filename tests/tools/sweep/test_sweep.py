"""`sapphire-sim sweep`."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, source, write
from matplotlib.image import imread

import sapphire_sim
from sapphire_sim.report.tables import csv_text
from sapphire_sim.soc.standards import shipped
from sapphire_sim.targets import program as program_target
from sapphire_sim.tools.sweep import axes, stored
from sapphire_sim.tools.sweep.plot import sweep_figure

PROGRAM = source("""`define COUNT 1
    random (r0)
    `for i in range(COUNT)
        rej_sample (prng = SHAKE-128, seed = r0, c0 = i, c1 = 0, poly = 0)
    `endfor""")


@pytest.fixture(autouse=True)
def program(folder):
    write("p.s", PROGRAM)


@pytest.fixture
def spans_run(monkeypatch):
    """The word count of the program of each span that is run."""
    sizes, run_span = [], program_target.run_span
    monkeypatch.setattr(
        program_target,
        "run_span",
        lambda job, span: sizes.append(len(job.program.words)) or run_span(job, span),
    )
    return sizes


def csv_rows(name):
    with open(name, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_each_point_is_what_a_run_there_gives_from_one_run_a_define(cli, spans_run):
    options = "-DCOUNT=1,3 --vdd 0.7:1.1:0.2 --fmhz 10,max --iter 6 --seed 2 --json"
    points = cli("sweep", "p.s", *options.split()).json["points"]
    assert (len(points), spans_run) == (12, [6 - 1, 12 - 1])
    for point in points:
        place = {"vdd": point["vdd"], "fmhz": point["fmhz"], "defines": point["defines"]}
        batch = sapphire_sim.run_batch("p.s", 6, seed=2, **place)
        expected = batch.cycles.mean(), batch.time_us.mean(), batch.energy_nj.mean()
        assert (point["cycles"], point["time_us"], point["energy_nj"]) == pytest.approx(expected)
        assert point["worst_time_us"] == batch.time_us.max()


@pytest.mark.parametrize("step", [None, "encaps"])
def test_a_scheme_by_step_or_whole(cli, step):
    common = "ml-kem-512", "-Dk=1", "--sampling=chip", "--vdd=0.9", "--iter=2", "--seed=1", "--json"
    (point,) = cli("sweep", *common, *["--step", step] * bool(step)).json["points"]
    steps = cli("protocol", *common).json["steps"]
    for figure in "cycles", "energy_nj":
        expected = sum(each[figure] for name, each in steps.items() if step in (None, name))
        assert point[figure] == pytest.approx(expected)


def test_an_underscore_names_the_program_and_a_hyphen_the_scheme(cli):
    kinds = [cli("sweep", name, "--json").json["kind"] for name in ("newhope_512", "NewHope-512")]
    assert kinds == ["program", "protocol"]


def test_the_pareto_front_and_the_deadline_by_brute_force(cli):
    options = "-DCOUNT=2:4 --vdd 0.6:1.3:0.05 --fmhz 5:80:15,max --iter 9 --deadline 9us --json"
    report = cli("sweep", "p.s", *options.split()).json
    working = [point for point in report["points"] if point["status"] == "ok"]
    for point in working:
        beaten = any(
            other["time_us"] <= point["time_us"] and other["energy_nj"] < point["energy_nj"]
            for other in working
        )
        assert (point["pareto"], point["meets_deadline"]) == (
            not beaten,
            point["worst_time_us"] <= 9,
        )
    in_time = [point for point in working if point["meets_deadline"]]
    assert report["cheapest"] == min(in_time, key=lambda point: point["energy_nj"])
    assert 0 < len(in_time) < len(working)


def test_unreachable_points_are_marked_and_kept(cli):
    done = cli("sweep", "p.s", "--vdd", "0.5,0.68,1.3", "--fmhz", "12,12.1,max", "-o", "r")
    marks = [
        (row["vdd"], row["fmhz"], row["status"], bool(row["energy_nj"]))
        for row in csv_rows("r.csv")
    ]
    assert (done.status, len(marks), done.out.count("unreachable")) == (0, 8, 7 + 1)
    assert marks[3:5] == [("0.68", "12.0", "ok", True), ("0.68", "12.1", "unreachable", False)]


def test_a_missed_deadline_exits_with_1_and_names_the_quickest(cli):
    done = cli("sweep", "p.s", "--deadline", "1ns")
    assert (done.status, "The quickest is 1.1 V and 72 MHz" in done.out) == (1, True)


def test_a_point_that_fails_to_decrypt_or_to_assemble_is_never_chosen(cli):
    common = "sweep", "kyber_v1_1024", "--vdd=1.1", "--iter=5", "--seed=1", "--json"
    done = cli(*common, "-DRANK=4", "-DQ=7681", "-DNOISE_K=3,32")
    assert (done.status, [p["status"] for p in done.json["points"]]) == (1, ["ok", "mismatch"])
    assert cli(*common, "-DNOISE_K=32").json["cheapest"] is None
    done = cli(*common, "-DNOISE_K=33,3")
    assert (done.status, [p["status"] for p in done.json["points"]]) == (2, ["error", "ok"])
    assert "k must be 1 to 32" in done.json["points"][0]["reason"]


def interrupt_after(monkeypatch, count):
    def run_span(job, span):
        if not next(left, None):
            # By now the finished runs must be on the disk, or a kill would lose them.
            shutil.copy("r.json", "at_the_kill.json")
            raise KeyboardInterrupt
        return real(job, span)

    left, real = iter(range(1, count + 1)), program_target.run_span
    monkeypatch.setattr(program_target, "run_span", run_span)


def test_an_interrupted_sweep_keeps_its_points_and_resumes(cli, monkeypatch, spans_run):
    command = "sweep", "p.s", "-DCOUNT=1:4", "--vdd=1,1.1", "--iter=5"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(patch, 2)
        cli(*command, "-o", "r.csv")
    partial = json.loads(Path("at_the_kill.json").read_text())
    assert (partial["complete"], len(partial["runs"])) == (False, 2)
    assert [row["status"] for row in csv_rows("r.csv")] == ["ok"] * 4 + ["pending"] * 4
    done = cli(*command, "-o", "r")
    assert (done.status, done.err) == (0, "Resuming r.json: 2 of 4 runs are done\n")
    assert spans_run == [5, 8, 11, 14]
    cli(*command, "-o", "whole", "--seed", partial["seed"])
    for suffix in ".json", ".csv":
        assert Path("r" + suffix).read_bytes() == Path("whole" + suffix).read_bytes()


def test_another_grid_reuses_the_runs_and_loses_none(cli, spans_run):
    for counts, vdd in ("1,2", 1.1), ("2,3", 0.8), ("1:3", 0.9):
        assert cli("sweep", "p.s", f"-DCOUNT={counts}", "--vdd", vdd, "-o", "r").status == 0
    assert (spans_run, len(csv_rows("r.csv"))) == ([5, 8, 11], 3)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda: None, "--iter 2", "its iterations is 1, not 2"),
        (lambda: None, "--seed 2", "its seed is 1, not 2"),
        (lambda: write("p.s", source("nop")), "", "has changed"),
        (lambda: write("p.s", source("nop")), "-DCOUNT=9", "has changed"),
        (lambda: np.save("key", np.ones(64)), "", "has changed"),
        (lambda: write("r.json", '{"my": "notes"}'), "", "not the JSON file of a sweep"),
        (lambda: Path("r.json").unlink(), "", "r.csv exists"),
    ],
)
def test_other_results_are_never_replaced_unasked(cli, spoil, options, message):
    np.save("key", np.zeros(64))
    write("p.s", PROGRAM.replace("random (r0)", "load (poly = 1, 'key')"))
    command = "sweep", "p.s", "-o", "r", "--seed", 1
    cli(*command)
    spoil()
    before = {path: path.read_bytes() for path in Path().glob("r.*")}
    done = cli(*command, *options.split())
    assert (done.status, message in done.err, "--overwrite" in done.err) == (2, True, True)
    assert {path: path.read_bytes() for path in Path().glob("r.*")} == before
    assert cli(*command, *options.split(), "--overwrite").status == 0


@pytest.mark.parametrize("changed", ["key", "iter_2_key"])
def test_any_file_that_an_iteration_may_load_is_watched(cli, changed):
    np.save("key", np.zeros(64))
    body = "random (r0)\nsave (r0, 'own')\nload (r1, 'own')\nload (poly = 0, 'key')"
    write("p.s", source(body + "\nsave (poly = 0, 'key')"))
    command = "sweep", "p.s", "-o", "r", "--iter", 3
    cli(*command)
    np.save("own", 1)
    assert cli(*command).status == 0
    np.save(changed, np.ones(64))
    assert "has changed" in cli(*command).err


def test_resuming_keeps_the_deadline_and_ignores_a_parameters_case(cli):
    assert cli("sweep", "ML-KEM-512", "-Dk=1", "-DK=2", "-o", "r", "--deadline=1").status == 1
    done = cli("sweep", "ML-KEM-512", "-DK=1,2", "-o", "r")
    assert (done.status, "2 of 2 runs are done" in done.err) == (1, True)


def test_the_cheapest_clock_can_be_typed_back(cli):
    fmhz = cli("sweep", "p.s", "--vdd=0.9").out.split(" V and ")[1].split()[0]
    assert cli("p.s", "--vdd=0.9", "--fmhz", fmhz).status == 0


def test_a_sweep_in_which_nothing_runs_replaces_nothing(cli):
    cli("sweep", "p.s", "-o", "r")
    before = Path("r.json").read_bytes()
    done = cli("sweep", "p.s", "-DCOUNT=x", "-o", "r", "--overwrite")
    assert (done.status, "no point can be run" in done.err) == (2, True)
    assert Path("r.json").read_bytes() == before


def test_text_never_becomes_a_formula(cli):
    write("=1+1;@é.s", source("reg = abs(X)"))
    cli("sweep", "=1+1;@é.s", "-DX=-3,-(1+2),+pow(2,3),@A", "--vdd=1.1", "-o", "r")
    rows = csv_rows("r.csv")
    assert [row["define_X"] for row in rows] == ["-3", "'-(1+2)", "'+pow(2,3)", "'@A"]
    assert {(row["target"], row["format_version"]) for row in rows} == {("'=1+1;'@é.s", "1")}
    assert json.loads(Path("r.json").read_text())["points"][1]["defines"] == {"X": "-(1+2)"}


@pytest.mark.parametrize("text", ["=A1", " =A1", "\t+1", "\r-1", "a\n@b", 'a;"=b', "＝A1"])
def test_every_start_of_a_formula_is_disarmed(text):
    ((cell,),) = csv.reader(io.StringIO(csv_text([[text]]), newline=""))
    assert "'" in cell and cell.replace("'", "") == text


def test_a_schemes_sweep_from_before_hosts_and_methods_resumes(cli):
    """Release 0.1.0 wrote these files."""
    for suffix in "json", "csv":
        shutil.copy(ROOT / f"tests/stored/sweep_1_scheme.{suffix}", f"r.{suffix}")
    kept, columns = json.loads(Path("r.json").read_text()), list(csv_rows("r.csv")[0])
    command = "sweep", "ML-KEM-512", "--step=keygen", "-Deta1=2,3", "-o", "r", "--json"
    assert "its host is python, not firmware" in cli(*command, "--host=firmware").err
    done = cli(*command)
    assert (done.status, "1 of 2 runs are done" in done.err) == (0, True)
    assert kept["runs"][0].items() <= done.json["runs"][0].items()
    assert [done.json[key] for key in ("host", "method", "basis")] == [
        "python",
        "ours",
        "estimated",
    ]
    assert list(csv_rows("r.csv")[0]) == columns


@pytest.mark.slow
def test_firmware_as_the_host_has_memory_and_a_range_of_energy(cli):
    options = "ML-KEM-512", "--host=firmware", "--seed=1", "--iter=2", "--vdd=0.8"
    steps = cli("protocol", *options, "--json").json["steps"].values()
    ends = np.sum([step["energy_range_nj"] for step in steps], axis=0)
    assert "Counted on firmware" in cli("sweep", *options, "-o", "r").out
    again = cli("sweep", "r.json", "--json").json
    (point,), (row,) = again["points"], csv_rows("r.csv")
    assert (again["basis"], row["host"]) == ("counted", "firmware")
    assert point["cycles"] == sum(step["cycles"] for step in steps)
    assert [point["energy_nj"], float(row["highest_energy_nj"])] == pytest.approx(ends)
    for key in "code_bytes", "data_bytes":
        assert point[key] == int(row[key]) == max(step[key] for step in steps)
    sweep = stored.load("r.json")
    lines = sweep_figure(sweep, sweep.points()).axes[0].get_lines()
    (bar,) = (line for line in lines if "highest" in line.get_label())
    assert bar.get_ydata() == pytest.approx(ends / 1000)


@pytest.mark.slow
def test_a_sweep_of_another_image_is_not_resumed(cli, monkeypatch):
    command = "sweep", "ML-KEM-512", "--host=firmware", "-o", "r"
    assert cli(*command).status == 0
    assert "1 of 1 runs are done" in cli(*command).err
    monkeypatch.setattr("sapphire_sim.protocols.firmware.shipped", lambda _: shipped("ML-KEM-768"))
    assert "the firmware has changed" in cli(*command).err


def test_the_papers_method_is_validated_only_without_defines(cli):
    command = "sweep", "Kyber-v1-512", "--method=paper", "--step=encaps", "--seed=1", "--json"
    report = cli(*command, "-o", "r").json
    step = cli("protocol", *command[1:3], *command[4:]).json["steps"]["encaps"]
    assert (report["basis"], report["runs"][0]["cycles"]) == ("validated", step["cycles"])
    assert csv_rows("r.csv")[0]["method"] == "paper"
    assert cli(*command, "-Dk=3").json["basis"] == "estimated"


def test_format_1_still_opens_and_is_priced_again(cli):
    """Never regenerate these files: a new format version adds its own."""
    folder = ROOT / "tests/stored"
    kept = json.loads((folder / "sweep_1.json").read_text())
    again = cli("sweep", folder / "sweep_1.json", "--json", "-o", "r").json
    for old, new in zip(kept["points"], again["points"], strict=True):
        assert {key: new[key] for key in old if key != "defines"} == pytest.approx(
            {key: value for key, value in old.items() if key != "defines"}
        )
    assert list(csv_rows(folder / "sweep_1.csv")[0]) == list(csv_rows("r.csv")[0])
    faster = cli("sweep", folder / "sweep_1.json", "--vdd", 1.2, "--fmhz", 80, "--json").json
    assert faster["points"][0]["time_us"] == kept["runs"][0]["cycles"] / 80


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(schema=3), "upgrade sapphire-sim"),
        (lambda d: d.pop("runs"), "damaged"),
        (lambda d: d.update(seed="1"), "damaged"),
        (lambda d: d["runs"][0].update(cycles=0), "damaged"),
        (lambda d: d["runs"][0].update(cycles=float("nan")), "damaged"),
        (lambda d: d["grid"].update(vdd=[]), "damaged"),
        (lambda d: d["grid"].update(defines=[1]), "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_whole_is_refused(cli, change, message):
    document = cli("sweep", "p.s", "--json").json
    change(document)
    done = cli("sweep", write("r.json", json.dumps(document).encode("utf-16")))
    assert (done.status, message in done.err) == (2, True)


def test_lists_and_ranges_as_people_type_them():
    assert axes.voltages(["0.7:1.0:0.1", " 1.1V, .7"]) == [0.7, 0.8, 0.9, 1.0, 1.1]
    assert axes.frequencies(["72:40:12", "MAX,1e1 MHz"]) == [72, 60, 48, None, 10]
    assert axes.define_axes(["A=1:3", "B=pow(2,3), 'x,y',0x10", "F", "A=9:5:2,010"]) == {
        "A": [1, 2, 3, 9, 7, 5, 10],
        "B": ["pow(2,3)", "'x,y'", "0x10"],
        "F": [None],
    }
    times = "250", "250us", "250 µs", "0.25ms", "2.5e-4 S", "250000ns"
    assert set(map(axes.microseconds, times)) == {250}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("p.s --vdd 0.7:1.1", "such as 0.7,0.9 or"),
        ("p.s --vdd max", "--vdd takes"),
        ("p.s --vdd nan", "--vdd takes"),
        ("p.s --fmhz 1:9:0", "the step of '1:9:0' is 0"),
        ("r.csv", "give its .json file"),
        ("ML-KEM-512 -Dk", "not 'k'"),
        ("p.s -DA=1:99999999999", "too many values"),
        ("p.s -DA=1:999 -DB=1:999", "14,970,015 points"),
        ("p.s -DA=1,,2", "empty value"),
        ("p.s --deadline 5kg", "a deadline is a time"),
        ("p.s --deadline 0", "a deadline is a time"),
        ("p.s --step keygen", "--step is only for a built-in scheme"),
        ("p.s -o out/", "-o takes a name"),
        ("p.s --plot x.csv", ".png"),
        ("ML-KEM-512 --step sign", "keygen, encaps or decaps"),
        ("ML-KEM-512 --free_rw", "only for a program"),
        ("ML-KEM-512 -Drank=2,3", "no parameter 'rank'"),
        ("nothing.s", "there is no file, bundled program or scheme"),
        ("none.json", "cannot read none.json"),
        ("none.json --iter 3", "--iter cannot apply"),
    ],
)
def test_bad_input(cli, arguments, message):
    done = cli("sweep", *arguments.split())
    assert (done.status, done.out, message in done.err) == (2, "", True)


def test_the_plot_draws_the_front_and_keeps_text_as_text(cli, folder):
    write("$x^$.s", PROGRAM.replace("COUNT", "_N"))
    cli(
        "sweep",
        "$x^$.s",
        "-D_N=1,2",
        "--vdd=0.5:1.1:0.1",
        "--deadline=5",
        "-o",
        "r",
        "--plot",
        "r.svg",
    )
    assert (folder / "r.svg").stat().st_size
    sweep = stored.load("r.json")
    figure = sweep_figure(sweep, sweep.points())
    lines = {line.get_label(): line for line in figure.axes[0].get_lines()}
    front = sorted((p.time_us, p.energy_nj) for p in sweep.points() if p.pareto)
    assert lines["Pareto front"].get_xydata() == pytest.approx(np.array(front))
    assert [text.get_text() for text in figure.legends[0].get_texts()][:2] == ["_N=1", "_N=2"]
    assert cli("sweep", "p.s", "--vdd=2", "--plot", "empty.png").status == 1


@pytest.mark.slow
@pytest.mark.parametrize("length", [40, 120])
def test_long_names_stay_on_the_page_and_apart(cli, length):
    name = "W" * length
    write("p.s", source(f"reg = {name}"))
    cli("sweep", "p.s", f"-D{name}=1:4", "--vdd=0.8,1.1", "-o", "r", "--plot", "r.png")
    sweep = stored.load("r.json")
    assert len(sweep_figure(sweep, sweep.points()).axes[0].get_lines()) == 4 + 2
    pixels = imread("r.png")[..., :3]
    assert (pixels[:, [0, -1]] == 1).all() and (pixels[[0, -1]] == 1).all()
