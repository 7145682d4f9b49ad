"""check, debug, profile, leakage and validate on variants. The cycles are the formulas'."""

import html
import io
from pathlib import Path

import pytest
from helpers import source, write

import sapphire_sim
from sapphire_sim import Debugger, InputError, Probe

NAME = "<b>$x^$ & µ"
CHIP = {"name": NAME, "butterflies": 2, "cache_entries": 32768}
CHANGES = {"butterflies": 2, "cache_entries": 32768}
# With n = 64 this cache has 512 slots, and the banks meet at 256.
PROGRAM = source("""random (r1)
bin_sample (prng = SHAKE-256, seed = r1, k = 4, poly = 200)
mult_psi (poly = 200)
transform (mode = DIF_NTT, poly_dst = 511, poly_src = 200)""")
CYCLES = 4 + 16 + (53 + 63 + 64) + (32 + 4) + (3 + 17 * 6) + (16 + 4)
TOOLS = {"check": [], "profile": [], "leakage": ["--random=r1", "--traces=100", "--seed=1"]}


@pytest.fixture(autouse=True)
def files(folder):
    write("p.s", PROGRAM)
    write("c.toml", f'name = "{NAME}"\nbutterflies = 2\ncache_entries = 32768\n')


def kinds(text, chip=None):
    return [each["kind"] for each in sapphire_sim.check(text, chip=chip).findings]


@pytest.mark.parametrize("tool", TOOLS)
def test_each_report_names_its_chip_and_its_basis(cli, tool):
    write("p.s", PROGRAM.replace("random (r1)", "random (r0)" if tool == "leakage" else "nop"))
    command = tool, "p.s", "--chip=c.toml", *TOOLS[tool]
    text, chip = cli(*command).out, cli(*command, "--json").json["chip"]
    assert f"Chip: {NAME}, which is Sapphire with butterflies = 2" in text
    assert "Cycles, assumed" in text and "exact" not in text
    assert (chip["name"], chip["changes"], chip["basis"]["cycles"]) == (NAME, CHANGES, "assumed")


@pytest.mark.parametrize("tool", TOOLS)
def test_an_empty_file_changes_nothing(cli, tool):
    write("empty.toml", "")
    write("p.s", source("bin_sample (prng = SHAKE-256, seed = r1, k = 4, poly = 0)"))
    command = tool, "p.s", *TOOLS[tool], *["--seed=1"] * (tool == "profile")
    assert cli(*command) == cli(*command, "--chip=empty.toml")
    assert "Chip" not in cli(*command).out
    assert cli(*command, "--json").json["chip"]["name"] == "Sapphire"


def test_the_tools_agree_on_the_variants_cycles_and_slots():
    checked, debugger = sapphire_sim.check("p.s", chip=CHIP), Debugger("p.s", chip=CHIP)
    debugger.resume()
    profiled = sapphire_sim.profile("p.s", chip=CHIP, html="p.html")
    assert checked.least_cycles == checked.greatest_cycles == CYCLES
    assert debugger.cycles == profiled.cycles == CYCLES
    assert debugger.slots() == {200: "junk", 511: "NTT, bit-reversed"}
    with pytest.raises(InputError, match="0 to 511"):
        debugger.poly(512)
    assert {row["chip"] for row in profiled.table} == {NAME}
    page = Path("p.html").read_text("utf-8")
    assert "<b>" not in page and f"on {NAME}</title>" in html.unescape(page)
    # The chart is 384 high, so each of the 512 slots has 0.75, and its bar must have some height.
    assert f" {511 * 0.75}h" in page and "v0.5625H" in page and "slot 448" in page


@pytest.mark.parametrize("call", [sapphire_sim.check, sapphire_sim.profile, Debugger, Probe])
def test_an_assembled_program_is_refused_on_another_cache(call):
    with pytest.raises(InputError, match="cache_entries = 32768, and this one has 8192"):
        call(sapphire_sim.assemble("p.s", chip=CHIP), chip="butterflies=2")


def test_an_assembled_program_keeps_its_chip_unless_it_is_given_another():
    program, one = sapphire_sim.assemble("p.s", chip=CHIP), {"cache_entries": 32768}
    slower = CYCLES + 32 + 16 * 6
    assert sapphire_sim.check(program).least_cycles == CYCLES
    assert sapphire_sim.check(program, chip=one).least_cycles == slower
    both = sapphire_sim.profile(program, sapphire_sim.assemble("p.s", chip=one))
    assert (both.cycles, both.compared_with["cycles"]) == (CYCLES, slower)
    assert (both.chip["changes"], both.compared_with["chip"]["changes"]) == (CHANGES, one)
    assert f"Chip: {NAME}" in repr(both) and "Chip: Sapphire with cache_entries" in repr(both)


def test_findings_follow_the_generator_and_the_program_memory():
    twice = source("""random (r1)
        bin_sample (prng = SHAKE-128, seed = r1, c0 = 0, c1 = 0, k = 4, poly = 0)
        bin_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = 0, k = 4, poly = 64)
        poly_op (op = ADD, poly_dst = 0, poly_src = 64)""")
    assert (kinds(twice), kinds(twice, "generator=chacha20")) == ([], ["repeated"])
    assert kinds(twice, "program_words=4") == ["too-long"]
    assert kinds(source("nop\n" * 300), "program_words=512") == []


def test_the_debugger_names_its_chip_and_refuses_a_value_too_wide_for_it(cli, monkeypatch):
    script = b"s\nset 0[0] = 8192\nset 0[0] = -1\nset c0 = cache_entries()\nc\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(script)))
    done = cli("debug", "p.s", "--chip=c.toml", "--chip=entry_bits=13")
    assert f"Chip: {NAME}" in done.out and "Cycles, assumed" in done.out
    assert "c0 = 32768" in done.out
    assert "8192 does not fit, since the chip has entry_bits = 13" in done.out
    assert f"{CYCLES} cycles" in done.out and done.out.endswith(f", on {NAME}\n")


@pytest.mark.slow
def test_every_plot_names_its_chip_as_text(cli):
    write("p.s", PROGRAM.replace("random (r1)", "nop"))
    caption = f"On {NAME} (cycles assumed, energy assumed)"
    for command in ["p.s"], ["leakage", "p.s", *TOOLS["leakage"]]:
        cli(*command, "--chip=c.toml", "--plot=a.svg", "--histogram=b.svg")
        for path in Path("a.svg"), Path("b.svg"):
            assert caption in html.unescape(path.read_text("utf-8"))
            path.unlink()
    checked, profiled = (
        call("p.s", chip=CHIP).plot() for call in (sapphire_sim.check, sapphire_sim.profile)
    )
    assert caption in checked.get_suptitle()
    assert caption in profiled.subfigs[0].subfigs[0].get_suptitle()


@pytest.mark.slow
def test_a_schemes_step_costs_the_same_in_every_tool(cli):
    options = {"step": "keygen", "seed": 1, "chip": CHIP}
    profiled, debugger = (
        sapphire_sim.profile("ML-KEM-512", **options),
        Debugger("ML-KEM-512", **options),
    )
    debugger.resume()
    step = cli("protocol", "ML-KEM-512", "--chip=c.toml", "--seed=1", "--json").json["steps"][
        "keygen"
    ]
    assert profiled.cycles == debugger.cycles == step["cycles"]
    checked = sapphire_sim.check("ML-KEM-512", **options)
    on_core = sum(each["launches"] * each["least_cycles"] for each in checked.routines)
    traces = next(Probe("ML-KEM-512", **options).traces(2))
    assert checked.ok and on_core == traces.samples.shape[1] == step["breakdown"]["core"]


@pytest.mark.slow
def test_validate_sets_a_variant_beside_the_model_and_finds_no_errors(cli):
    names, chip = ("Kyber-v1-512", "Dilithium-I"), ("--chip=butterflies=2", "--chip=entry_bits=13")
    report = cli("validate", *names, *chip, "--json", "--plot=v.svg").json
    built = cli("validate", names[0], "--json").json
    assert (report["predicted"], report["groups"], built["not_run"]) == (None, {}, [])
    assert report["chip"]["changes"] == {"butterflies": 2, "entry_bits": 13}
    for key in "rows", "sections":
        for own, model in zip(report[key], built[key], strict=True):
            assert own["sapphire_cycles"] == model["cycles"] >= own["cycles"]
            assert own["measured_cycles"] == model["measured_cycles"]
            assert own["cycles_change"] == own["cycles"] / model["cycles"] - 1
            assert own["cycles_error"] is None and not own.get("misses")
    transform = report["operations"][0]
    assert (transform["cycles"], transform["cycles_target"]) == (3 + 65 * 8 + 128 + 4, None)
    steps = [each for each in report["not_run"] if "protocol" in each]
    assert [each["step"] for each in steps] == ["keygen", "sign", "verify"]
    assert all("entry_bits = 13" in each["reason"] for each in report["not_run"])
    assert len(report["operations"]) + len(report["not_run"]) == len(built["operations"]) + 3
    assert "not errors of the model" in Path("v.svg").read_text("utf-8")


@pytest.mark.slow
def test_validate_lists_what_a_variant_cannot_run(cli):
    done = cli("validate", "NewHope-512", "--chip=keccak=false")
    text = " ".join(done.out.split())
    assert done.status == 0 and "NOT RUN NewHope-512: chip sampling needs the samplers" in text
    assert "This validates nothing" in text and "MISS" not in text and "Error" not in text
    slow = cli("validate", "--chip=max_fmhz.1.1=50")
    assert slow.status == 2 and "measured at 72 MHz" in slow.err
