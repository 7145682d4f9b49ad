"""Each tool on the two other accelerators: what it reports, and what it refuses."""

import csv
import json
import math
from pathlib import Path

import pytest
from helpers import ROOT, write

import sapphire_sim
from sapphire_sim.chip.reading import accelerator_from

ASIC, FPGA = ("--chip", "saber-asic"), ("--chip", "kyber-fpga")
COMMANDS = [
    ("protocol", "{}", "--iter", 2, "--csv", "out.csv", "--latex", "out.tex"),
    ("protocol", "{}", "--step", "keygen", "--public-key", "pk", "--secret-key", "sk"),
    ("profile", "{}", "--step", "decaps", "--html", "out.html"),
    ("profile", "{}", "{}", "--step", "keygen", "--html", "out.html"),
    ("sweep", "{}", "-o", "out", "--latex", "out.tex"),
    ("kat", "one.req", "--scheme", "{}", "-o", "one.rsp"),
    ("validate", "{}"),
    ("chip",),
]


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(map(str, command[:3])))
def test_every_report_says_what_the_fpga_leaves_out_and_gives_no_energy(cli, command):
    write("one.req", f"count = 0\nseed = {'07' * 48}\n")
    arguments = [str(each).format("Kyber-v1-1024") for each in command]
    done = cli(*arguments, *FPGA)
    assert done.status == 0, done.err
    for text in done.out, *(path.read_text("utf-8") for path in Path().glob("out.*")):
        assert "are done outside, at no cost" in " ".join(text.split())
        assert not {"nJ", "uJ", "mW", "nan", "NaN"} & {*text.replace(",", " ").split()}
    report = strict(cli(*arguments, *FPGA, "--json").out)
    assert "outside" in report["chip"]["scope"] and report.get("vdd") is None


def test_the_json_of_a_round_trip(cli):
    high, low = (
        strict(cli("protocol", "Saber", *ASIC, "--vdd", v, "--json").out) for v in (1.1, 0.7)
    )
    assert (high["basis"], high["fmhz"], low["fmhz"]) == ("modelled", 160, 40)
    for step in high["steps"].values():
        assert sum(step["breakdown"].values()) == step["cycles"]
        assert (step["energy_nj"], step["power_uw"], step["energy_breakdown_nj"]) == (
            None,
            None,
            {},
        )
        assert 468 < step["memory_words"] <= 1024
    assert low["steps"]["keygen"]["energy_nj"] == pytest.approx(444.1, rel=0.009)
    assert high["chip"]["resources"]["area_mm2"] == 0.158
    assert accelerator_from(high["chip"]["changes"]) == accelerator_from("Saber_ASIC")


@pytest.mark.parametrize(
    "arguments",
    [("LightSaber",), ("Saber", "-D", "mu=6"), ("Saber", "--chip", "mac_multipliers=8")],
)
def test_another_build_is_an_extrapolation_with_no_energy_or_area(cli, arguments):
    report = cli("protocol", *arguments, *ASIC, "--vdd", 0.7, "--json").json
    assert (report["basis"], report["chip"]["resources"]) == ("extrapolated", {})
    assert report["steps"]["keygen"]["energy_nj"] is None
    swept = cli("sweep", *arguments, *ASIC, "--vdd", 0.7, "--json").json
    assert (swept["basis"], swept["chip"]["resources"]) == ("extrapolated", {})
    write("one.req", f"count = 0\nseed = {'07' * 48}\n")
    answered = cli("kat", "one.req", "-o", "one.rsp", "--scheme", *arguments, *ASIC)
    assert "the chip is an extrapolation" in answered.out
    assert "published" not in cli("protocol", *arguments, *ASIC).out


@pytest.mark.parametrize(
    ("name", "chip"), [("Saber", "saber-asic"), ("Kyber-v1-512", "kyber-fpga")]
)
def test_a_profile_adds_up_by_unit_and_by_command(cli, name, chip):
    step = cli("protocol", name, "--chip", chip, "--json").json["steps"]["decaps"]
    profile = sapphire_sim.profile(name, step="decaps", chip=chip).to_dict()
    units = {each["name"].split()[0]: each["cycles"] for each in profile["units"]}
    assert units == step["breakdown"]
    assert {each["name"]: each["count"] for each in profile["commands"]} == step["actions"]
    assert sum(each["cycles"] for each in profile["lines"]) == profile["cycles"] == step["cycles"]
    assert {each["energy_nj"] for each in profile["units"]} == {None}


@pytest.mark.slow
def test_a_sweep_of_the_multipliers_resumes_and_is_priced_again(cli):
    arguments = "sweep", "Saber", *ASIC, "--step", "keygen", "-o", "out", "--json"
    points = strict(cli(*arguments, "--chip", "mac_multipliers=4,8", "--jobs", 2).out)["points"]
    assert [(p["vdd"], p["energy_nj"] is not None, p["extrapolated"]) for p in points] == [
        (0.7, True, False), (1.1, False, False),
        (0.7, False, True), (1.1, False, True),
    ]  # fmt: skip
    assert points[0]["cycles"] - points[2]["cycles"] == 9 * (1168 - 664)
    assert [p["pareto"] for p in points] == [True, True, False, True]
    assert "2 of 3 runs are done" in cli(*arguments, "--chip", "mac_multipliers=2,4,8").err
    again = strict(cli("sweep", "out.json", "--vdd", 1.1, "--fmhz", 100, "--json").out)
    assert (again["points"][1]["time_us"], again["cheapest"]) == (points[0]["cycles"] / 100, None)
    with open("out.csv", encoding="utf-8-sig") as file:
        assert {row["chip_design"] for row in csv.DictReader(file)} == {"saber-asic"}
    assert "of another chip" in cli("sweep", "Saber", "--step", "keygen", "-o", "out").err


def test_the_fpgas_clock_follows_its_scheme():
    clocks = [
        sapphire_sim.sweep(f"Kyber-v1-{size}", chip="kyber-fpga").to_dict()["points"][0]["fmhz"]
        for size in (512, 1024)
    ]
    assert clocks == [246, 240]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "chip"), [("Saber", (*ASIC, "--vdd", 0.7)), ("Kyber-v1-512", FPGA)]
)
def test_the_plots_are_drawn(cli, name, chip):
    for command in ("protocol", name, *chip), ("sweep", name, *chip), ("validate", *chip[:2]):
        assert cli(*command, "--plot", f"{command[0]}.png").status == 0
        assert Path(f"{command[0]}.png").stat().st_size > 10_000
    figure = sapphire_sim.profile(name, step="keygen", chip=chip[1]).plot()
    assert figure.axes[0].get_ylabel() == "Units at work"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("protocol", "ML-KEM-768", *ASIC), "runs only LightSaber or Saber"),
        (("protocol", "FireSaber", *ASIC), "needs 1,068 words at once"),
        (("protocol", "Saber", "-D", "l=100", *ASIC), "has 520,000 words"),
        (("protocol", "Kyber-v1-768", *FPGA), "runs only Kyber-v1-512 or Kyber-v1-1024"),
        (("protocol", "Kyber-v3-512", *FPGA), "runs only Kyber-v1-512 or Kyber-v1-1024"),
        (("protocol", "Kyber-v1-512", "-D", "k=4", *FPGA), "k cannot be changed"),
        (("protocol", "Saber", "--vdd", 0.9, *ASIC), "0.7 V (up to 40 MHz) or 1.1 V (up to 160"),
        (("protocol", "Saber", "--vdd", 0.7, "--fmhz", 41, *ASIC), "at most 40 MHz"),
        (("protocol", "Kyber-v1-512", "--vdd", 1.1, *FPGA), "has no vdd"),
        (("protocol", "Kyber-v1-1024", "--fmhz", 246, *FPGA), "at most 240 MHz"),
        (("protocol", "Saber", "--sampling", "chip", *ASIC), "has no chip sampling"),
        (("protocol", "Kyber-v1-512", "--method", "paper", *FPGA), "has no method of the chip"),
        (("protocol", "Saber", "--host", "firmware", *ASIC), "firmware"),
        (("protocol", "Saber", "--table", *ASIC), "--table compares Sapphire's ways"),
        (("protocol", "Saber", "--per-hour", 1, *ASIC), "needs a leakage"),
        (("protocol", "Saber", "--chip", "butterflies=2", *ASIC), "it has only mac_multipliers"),
        (("protocol", "Saber", "--chip", "mac_multipliers=3", *ASIC), "a power of two"),
        (("protocol", "Saber", "--chip", "mac_multipliers=8"), "is a key of saber-asic"),
        (("protocol", "Saber", "--chip", "sabre-asic"), "did you mean 'saber-asic'"),
        (("protocol", "mine.py", *ASIC), "runs only LightSaber or Saber"),
        (("newhope_512", *ASIC), "in protocol, kat, profile, sweep and validate"),
        (("profile", "newhope_512", *FPGA), "runs only Kyber-v1-512"),
        (("sweep", "newhope_512", *FPGA), "runs only Kyber-v1-512"),
        (("sweep", "Saber", "--vdd", 0.9, *ASIC), "0.7 V (up to 40 MHz)"),
        (("sweep", "Saber", "--chip", "design=sapphire,saber-asic"), "a sweep has one design"),
        (("sweep", "Saber", *ASIC, "--chip", "dma=0,1"), "has no key dma"),
        (("leakage", "Saber", *ASIC), "in protocol, kat, profile, sweep and validate"),
        (("validate", "LightSaber", *ASIC), "paper has Saber, and not LightSaber"),
        (("validate", *ASIC, "--chip", "mac_multipliers=8"), "nothing is published"),
        (("validate", *FPGA, "--iter", 7), "--iter does nothing here"),
        (("chip", "saber-asic", "--plot", "a.png"), "only for Sapphire"),
    ],
)
def test_a_refusal_says_what_the_design_has(cli, arguments, message):
    if "mine.py" in arguments:
        assert cli("examples", "my_kem").status == 0
        Path("my_kem.py").rename("mine.py")
    done = cli(*arguments)
    assert (done.status, message in " ".join(done.err.split())) == (2, True), done.err


def test_a_description_in_toml_and_sapphire_by_its_name(cli):
    write("wide.toml", 'design = "Saber-ASIC"\nmac_multipliers = 8\n')
    cost = sapphire_sim.protocols.scheme("Saber", chip="wide.toml").keygen().cost
    assert cost.breakdown["mac"] == 9 * 664 and math.isnan(cost.energy_nj)
    arguments = "protocol", "Saber", "--seed", 1, "--json"
    assert cli(*arguments, "--chip", "sapphire") == cli(*arguments)


def test_a_stored_sweep_of_a_rival_still_opens(cli):
    """Never regenerate this file: a new format version adds its own."""
    (point,) = cli("sweep", ROOT / "tests/stored/sweep_2_rival.json", "--json").json["points"]
    assert (point["vdd"], point["time_us"], point["energy_nj"]) == (None, 13364 / 240, None)
