"""The model against the chip. The manual's page, with its many signatures, is in test_docs.py."""

import operator
import runpy
import statistics
from pathlib import Path

import pytest
from helpers import ROOT, table

from sapphire_sim.chip.as_built import constants
from sapphire_sim.runner.entropy import RandomStream
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.targets.scheme import SchemeTarget

MEASURED = table("measurements/chip_protocols.csv")
CALIBRATION = {"NewHope-512", "Kyber-v1-512", "Frodo-640", "Dilithium-I", "qTESLA-I"}
CAUSES = {(row["protocol"], row["kind"], row["step"]) for row in table("model/misses.csv")}


@pytest.mark.slow
def test_the_whole_report(cli):
    """One test, because the run is long. Signatures get too few seeds here to be judged."""
    done = cli("validate", "--iter", 4, "--json", "--plot", "v.png")
    report = done.json
    assert (done.status, len(report["rows"])) == (0, 69)
    assert Path("v.png").read_bytes().startswith(b"\x89PNG")
    missed = set()
    for row, measured in zip(report["rows"], MEASURED, strict=True):
        key = tuple(measured[name] for name in ("protocol", "kind", "step"))
        assert (row["protocol"], row["kind"], row["step"]) == key
        assert row["calibration"] is (row["protocol"] in CALIBRATION)
        revised = key[0].startswith("Dilithium") and key[2] == "verify"
        assert (row["revision"] is not None) is revised
        assert row["blind"] is not (revised or row["calibration"])
        assert not (revised and row["misses"])
        cycles = row["cycles"] / int(measured["cycles"]) - 1
        energy = row["energy_uj"] / float(measured["energy_uj"]) - 1
        assert (row["cycles_error"], row["energy_error"]) == pytest.approx((cycles, energy))
        assert row["cycles"] == pytest.approx(sum(row["breakdown"].values()))
        if row["step"] == "sign":
            assert row["cycles_standard_error"] > 0 and row["attempts"] >= 1
        elif row["kind"] != "sign":
            bound = 0.08 if row["kind"] == "pke" else 0.10 if "Frodo" in key[0] else 0.16
            assert (row["cycles_target"], row["energy_target"]) == (bound, 0.25)
            assert row["misses"] is (abs(cycles) > bound or abs(energy) > 0.25)
            missed |= {key} if row["misses"] else set()
    assert missed == {key for key in CAUSES if key[1] != "sign"}
    assert missed == {("Frodo-976", "kem", "encaps"), ("Frodo-976", "kem", "decaps")}
    blind = [abs(row["cycles_error"]) for row in report["rows"] if row["blind"]]
    assert (report["predicted"]["rows"], report["blind"]["rows"]) == (48, 45)
    assert report["blind"]["median_cycles"] == statistics.median(blind)

    operations = table("measurements/chip_operations.csv")
    for ours, measured in zip(report["operations"], operations, strict=True):
        bound = 0.01 if measured["operation"] == "ntt" else 0.12
        assert ours["cycles"] == pytest.approx(int(measured["cycles"]), rel=bound)
        assert ours["measured_energy_nj"] == float(measured["energy_nj"])

    sections = {(s["protocol"], s["step"], s["section"]): s["cycles"] for s in report["sections"]}
    assert len(sections) == 45
    for row in table("measurements/chip_pke_breakdown.csv")[1::2]:
        write, imem, read = (
            sections[row["protocol"], row["step"], name] for name in ("write", "imem", "read")
        )
        assert imem == pytest.approx(int(row["imem"]), rel=0.05)
        assert write + read == pytest.approx(int(row["write"]) + int(row["read"]), rel=0.16)
        (whole,) = (
            each["cycles"]
            for each in report["rows"]
            if (each["protocol"], each["kind"], each["step"])
            == (row["protocol"], "pke", row["step"])
        )
        assert write + imem + read == pytest.approx(whole, abs=8)  # each action rounds up


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", sorted({row["protocol"] for row in MEASURED if row["protocol"][0] in "NKD"})
)
def test_the_papers_method_gives_our_bytes_for_more_cycles(name):
    def trip(papers_method):
        scheme = SchemeTarget.create(name, sampling="chip", papers_method=papers_method).scheme
        random = RandomStream(1, 0)
        hosts = [Host(randombytes=random) for _ in range(4)]
        pk, sk = scheme.keygen(hosts[0])
        if "sign" in scheme.STEPS:
            signature = scheme.sign(hosts[1], sk, b"message").signature
            assert scheme.verify(hosts[2], pk, b"message", signature)
            assert not scheme.verify(hosts[3], pk, b"another", signature)
            return (pk, sk, signature), [hosts[step].cost().cycles for step in (0, 2)]
        ciphertext, secret = scheme.encaps(hosts[1], pk)
        falsely = scheme.decaps(hosts[2], sk, bytes(len(ciphertext)))
        assert scheme.decaps(hosts[3], sk, ciphertext) == secret
        return (sk, ciphertext, secret, falsely), [hosts[1].cost().cycles]

    (papers, papers_cycles), (ours, our_cycles) = trip(True), trip(False)
    assert papers == ours and all(map(operator.gt, papers_cycles, our_cycles))


@pytest.mark.slow
def test_the_constants_are_the_fits_and_it_sees_five_schemes_alone():
    tool = runpy.run_path(str(ROOT / "tools/fit_host.py"))
    results = tool["calibration_results"]()
    assert {row.study.protocol for row in results.rows} == CALIBRATION
    assert {section.protocol for section in results.sections} <= CALIBRATION
    fitted = [row["name"] for row in table("model/host.csv") if row["kind"] == "fitted"]
    assert tool["fitted"](results) == {name: constants("host")[name] for name in fitted}
    assert len(fitted) <= 12


def test_the_fit_recovers_known_constants_despite_a_wild_group():
    tool = runpy.run_path(str(ROOT / "tools/fit_host.py"))
    counts = [(1, 9), (4, 2), (7, 7), (3, 8), (9, 1), (5, 4)]
    equations = [
        tool["Equation"]({"a": a, "b": b, "c": 1}, 5, (30 * a + 2 * b + 12) * error, 100, group)
        for group, errors in (("sound", [1.0001, 0.9999] * 3), ("wild", [1.5] * 6))
        for (a, b), error in zip(counts, errors, strict=True)
    ]
    assert tool["solve"](equations, {"c": 7}) == {"a": 30, "b": 2}


@pytest.mark.slow
def test_chosen_schemes_as_text(cli):
    done = cli("validate", "kyber-v2-512", "newhope512")
    assert done.status == 0 and done.out.isascii()
    assert "134,965" in done.out and "Dilithium" not in done.out
    report = cli("validate", "NewHope-512", "--json").json
    assert report["predicted"] is report["blind"] is None


@pytest.mark.slow
def test_the_text_marks_a_revised_row_and_names_no_target(cli):
    text = cli("validate", "Dilithium-II", "--iter", 2).out
    assert [line.split()[2] for line in text.splitlines() if "not blind" in line] == ["verify"]
    assert "NOT BLIND Dilithium-II verify: " in text and "regression bound" in text
    assert "target" not in (text + cli("validate", "--help").out).lower()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Saber"], "not measured on Saber: name NewHope-512"),
        (["Kyber-v2-513"], "did you mean"),
        (["--plot", "v.txt"], "must end in .png"),
        (["--iter", "1"], "--iter"),
    ],
)
def test_bad_input(cli, arguments, message):
    done = cli("validate", *arguments)
    assert (done.status, done.out) == (2, "") and message in done.err
