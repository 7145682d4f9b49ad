"""`sapphire-sim chip`. The expected figures are the chip paper's, or follow from them."""

import csv
import io
import pickle
import re
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tomli
from helpers import write

import sapphire_sim
from sapphire_sim import describe_chip

LAYOUT = 106 / 76  # Section 5: the logic after layout, over the same before it
KGE_PER_KB = 124 / 24  # Section 3.3: dual ports would add 124 kGE to 24 KB
LEAKAGES = {
    "butterflies": 18.28,
    "cache": 120.28,
    "constants": 76.50,
    "keccak": 41.15,
    "host": 320.15,
}
ODD_NAME = '=$x^2$ <b>&amp; \\alpha_% 芯片 "a" “b” – #1'
EVERYTHING = {
    "butterflies": 4,
    "cache_entries": 65536,
    "srams_per_bank": 64,
    "sram_ports": 2,
    "entry_bits": 23,
    "ntt_max_n": 1024,
    "compressed_constants": False,
    "program_words": 32768,
    "multiplier": "fixed",
    "modulus": 8380417,
    "generator": "chacha20",
    "dma": True,
    "host_code_kb": 65536,
    "host_data_kb": 65536,
}


def by_part(report, figure):
    return {row["part"]: row[figure] for row in report.parts}


def test_sapphire_has_the_papers_area(cli):
    report = cli("chip", "--json").json
    assert (report["logic_kge"], report["sram_kb"], report["area_mm2"]) == (106, 40.25, 0.28)
    assert report["area_kge"] == pytest.approx(106 + 40.25 * KGE_PER_KB)
    assert {row["part"]: row["sram_kb"] for row in report["parts"] if row["sram_kb"]} == {
        "cache": 24, "constants": 15, "program": 1, "cdt": 0.25
    }  # fmt: skip
    assert set(report["difference"].values()) == {0}
    assert report["basis"] == {
        **dict.fromkeys(("logic_kge", "sram_kb", "area_mm2"), "published"),
        "area_kge": "assumed",
        "leakage_uw": "derived",
    }


def test_sapphires_leakage_is_the_measured_one_in_the_simulated_shares():
    report = describe_chip()
    assert report.leakage_uw == pytest.approx(391, rel=0.01)
    scale = report.leakage_uw / sum(LEAKAGES.values())
    assert {part: uw for part, uw in by_part(report, "leakage_uw").items() if uw} == pytest.approx(
        {part: uw * scale for part, uw in LEAKAGES.items()}
    )


@pytest.mark.parametrize(
    ("chip", "logic", "kb"),
    [
        ({"butterflies": 2}, (19 + 11 + 2.2) * LAYOUT, 0),
        ({"multiplier": "configurable"}, -19 * LAYOUT, 0),
        ({"multiplier": "pseudo-configurable"}, -11 * LAYOUT, 0),
        ({"multiplier": "fixed", "modulus": 7681}, (4 + 1.25 - 30) * LAYOUT, 0),
        ({"multiplier": "configurable", "butterflies": 2}, (2 * 11 + 2.2 - 30) * LAYOUT, 0),
        ({"generator": "aes-128"}, 15, 0),
        ({"generator": "aes-256"}, 15, 0),
        ({"generator": "chacha20"}, 21.1, 0),
        ({"generator": "trivium"}, 8.4, 0),
        ({"keccak": False}, -34.5, 0),
        ({"cache_entries": 16384}, 0, 24),
        ({"compressed_constants": False}, 0, 24 - 15),
        ({"ntt_max_n": 1024}, 0, -7.5),
        ({"program_words": 1024}, 0, 3),
        ({"dma": True, "srams_per_bank": 8, "host_data_kb": 128}, 0, 0),
    ],
    ids=str,
)
def test_what_each_choice_adds(chip, logic, kb):
    report, area = describe_chip(chip), logic + kb * KGE_PER_KB
    totals = report.logic_kge, report.sram_kb, report.area_kge
    assert totals == pytest.approx((106 + logic, 40.25 + kb, 106 + 40.25 * KGE_PER_KB + area))
    assert report.difference["area_kge"] == pytest.approx(area)
    assert report.area_mm2 == pytest.approx(0.28 + area * 0.892e-3, abs=1e-4)
    assert report.basis["logic_kge"] == ("derived" if logic else "published")
    assert report.basis["sram_kb"] == ("derived" if kb else "published")
    assert report.basis["area_mm2"] == "assumed"


def test_dual_ports_add_124_kge_and_no_bits():
    added = describe_chip("sram_ports=2").difference
    assert (added["area_kge"], added["logic_kge"], added["sram_kb"]) == (124, 0, 0)


@pytest.mark.parametrize(("bits", "cache", "constants"), [(13, 6.5, 2.03), (14, 7, 2.19)])
def test_section_5s_memories_for_newhope_512_alone(bits, cache, constants):
    kb = by_part(
        describe_chip({"cache_entries": 4096, "ntt_max_n": 512, "entry_bits": bits}), "sram_kb"
    )
    assert (kb["cache"], round(kb["constants"], 2)) == (cache, constants)


@pytest.mark.parametrize(
    ("chip", "part", "factor"),
    [
        ("sram_ports=2", "cache", 2),
        ("cache_entries=2048", "cache", 1 / 4),
        ("compressed_constants=false", "constants", 24 / 15),
        ("butterflies=2", "butterflies", 2),
        ("keccak=false", "keccak", 0),
        ("host_data_kb=16", "host", 48 / 96),
    ],
)
def test_only_the_changed_parts_leakage_follows_its_area(chip, part, factor):
    expected, report = by_part(describe_chip(vdd=0.8), "leakage_uw"), describe_chip(chip, vdd=0.8)
    expected[part] *= factor
    assert {part: 0} | by_part(report, "leakage_uw") == pytest.approx(expected)
    assert report.basis["leakage_uw"] == "assumed"


@pytest.mark.parametrize("chip", [None, EVERYTHING, ["keccak=no", "leakage_ua.1.1=200"]], ids=bool)
def test_the_parts_sum_to_the_totals(chip):
    report = describe_chip(chip)
    for figure in "logic_kge", "sram_kb", "area_kge", "area_mm2", "leakage_uw":
        assert sum(row[figure] or 0 for row in report.table) == pytest.approx(
            getattr(report, figure)
        )


@pytest.mark.parametrize("vdd", [0.68, 1.1])
def test_the_leakage_is_what_a_run_draws_with_its_clock_all_but_stopped(vdd):
    idle = sapphire_sim.run("nop\nend", chip=EVERYTHING, vdd=vdd, fmhz=1e-9)
    assert describe_chip(EVERYTHING, vdd=vdd).leakage_uw == pytest.approx(idle.power_uw)


def test_a_measured_leakage_is_given_only_at_its_own_supply():
    there, elsewhere = (describe_chip("leakage_ua.0.9=100", vdd=vdd) for vdd in (0.9, 1.1))
    assert (there.leakage_uw, there.basis["leakage_uw"]) == (pytest.approx(90), "given")
    assert elsewhere.basis["leakage_uw"] == "assumed"


def test_keys_go_over_the_file_and_python_gives_the_same(cli):
    # Alone, the file is impossible.
    items = (
        write("a.toml", 'multiplier = "fixed"\nbutterflies = 4\n'),
        "modulus=7681",
        "butterflies=2",
    )
    arguments = "chip", items[0], "--chip", items[1], "--chip", items[2], "--vdd", 0.9
    report = describe_chip(items, vdd=0.9)
    assert report.chip["changes"] == {"butterflies": 2, "multiplier": "fixed", "modulus": 7681}
    assert cli(*arguments, "--json").json == report.to_dict()
    assert cli(*arguments) == (0, f"{report}\n", "")
    assert pickle.loads(pickle.dumps(report)) == report


def test_an_empty_file_is_sapphire(cli):
    assert cli("chip", write("empty.toml", "")) == cli("chip")


def test_the_text_marks_what_differs_and_nothing_else():
    assert "*" not in str(describe_chip())
    text = str(describe_chip(["multiplier=configurable", "ntt_max_n=512"]))
    assert re.findall(r"(?:^|: |\[ *)([^\[:*\n(]+) \*", text, re.M) == [
        *("configurable multiplier", "n up to 512", "ntt_max_n", "multiplier"),
        *("Butterflies and ALU", "Transform constants"),
    ]
    assert re.search(r"^  difference +-26\.5 +-11\.25 +-84\.6 ", text, re.M)


@pytest.mark.parametrize(
    ("chip", "arrows"), [(None, ["-->"]), ("generator=trivium", ["<--"]), ("keccak=false", [])]
)
def test_only_what_feeds_the_samplers_has_an_arrow_to_them(chip, arrows):
    (line,) = (line for line in str(describe_chip(chip)).splitlines() if "[Samplers" in line)
    assert re.findall("-->|<--", line) == arrows


def test_the_widest_diagram_fits_in_100_columns():
    lines = str(describe_chip(EVERYTHING)).splitlines()
    assert max(len(line) for line in lines if "[" in line) <= 100


def test_sapphire_is_given_no_clock_at_a_supply_that_it_cannot_use():
    text = str(describe_chip(["max_fmhz.0.4=1", "max_fmhz.1.1=80"], vdd=0.4))
    assert re.findall(r"^max_fmhz\S+ \* +(\S+) +(\S+)", text, re.M) == [("1", "-"), ("80", "72")]


def uncommented(text):
    return re.sub(r"^# ", "", text, flags=re.M)


def test_the_list_of_keys_is_sapphire_with_or_without_its_comment_marks(cli):
    listed = cli("chip", "--keys").out
    assert tomli.loads(listed) == {}
    assert tomli.loads(uncommented(listed)).items() >= {
        "butterflies": 1, "cache_entries": 8192, "srams_per_bank": 4, "sram_ports": 1,
        "program_words": 256, "generator": "shake", "keccak": True, "dma": False,
    }.items()  # fmt: skip
    with pytest.warns(UserWarning, match="changes nothing"):
        stated = sapphire_sim.run(
            "newhope_512", defines=["KEYGEN"], seed=1, chip=write("all.toml", uncommented(listed))
        )
    built = sapphire_sim.run("newhope_512", defines=["KEYGEN"], seed=1)
    assert stated.cycles == built.cycles
    assert stated.energy_nj == pytest.approx(built.energy_nj, rel=1e-4)


def test_the_list_of_keys_describes_the_same_variant_again(cli):
    given = {**EVERYTHING, "name": ODD_NAME, "current_ua.mul": 300_000.5, "max_fmhz.1": 60}
    items = [f"{key}={value}" for key, value in given.items() if key != "name"]
    escaped = "".join(f"\\U{ord(character):08X}" for character in ODD_NAME)
    first = write("first.toml", f'name = "{escaped}"')
    listed = cli("chip", first, *(f"--chip={item}" for item in items), "--keys").out
    assert describe_chip(write("again.toml", listed)) == describe_chip(given)
    # Its keys stay apart from those for one modulus, and for 1.1 V.
    assert cli("chip", write("all.toml", uncommented(listed))).status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.toml"], "there is no file 'missing.toml'"),
        (["--chip", "buterflies=2"], "butterflies"),
        (["--chip", "cache_entries=5000"], "cache_entries must be a power of two"),
        (["--chip", "generator=trivium", "--chip", "keccak=false"], "has nothing to feed"),
        (["--vdd", "0.5"], "vdd must be 0.68 to 1.21 volts"),
        (["--keys", "--json"], "does not take --json"),
        (["--keys", "--plot", "chip.png"], "does not take --plot"),
        (["--plot", "chip.bmp"], "chip.bmp"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(cli, folder, arguments, message):
    done = cli("chip", *arguments)
    assert (done.status, done.out, list(folder.iterdir())) == (2, "", [])
    assert message in done.err


def test_idle_butterflies_warn_once_and_are_still_paid_for(cli):
    done = cli("chip", "--chip", "butterflies=4", "--json")
    assert (done.status, done.err.count("butterflies are idle")) == (0, 1)
    assert done.json["logic_kge"] == pytest.approx(106 + 3 * 32.2 * LAYOUT)


def test_no_output_replaces_the_description(cli):
    name = write("chip.svg", "dma = true\n")
    assert cli("chip", name, "--plot", name).status == 2
    with pytest.raises(sapphire_sim.InputError):
        describe_chip(name).to_csv(name)
    assert Path(name).read_text() == "dma = true\n"


def test_a_name_stays_text_in_a_table():
    report = describe_chip({"name": ODD_NAME, "dma": True})
    assert "$x^2$ &lt;b&gt;&amp;amp;" in report._repr_html_()
    assert "Area (kGE)" in report.to_latex()
    assert all(line.startswith("%") for line in report.to_latex().splitlines() if "$x^2$" in line)
    rows = list(csv.DictReader(io.StringIO(report.to_csv())))
    assert (rows[-1]["part"], rows[-1]["area_kge"]) == ("host", "")


def drawn_texts(chip):
    """Gives the diagram's size, and where each of its texts lies."""
    figure = describe_chip(chip).plot()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.draw_without_rendering()
        texts = [*figure.texts, *(text for axes in figure.axes for text in axes.texts)]
        return figure.bbox, [(text.get_text(), text.get_window_extent()) for text in texts]


@pytest.mark.slow
@pytest.mark.parametrize(
    "chip",
    [EVERYTHING, {"name": "W" * 80, "keccak": False}, {"name": ODD_NAME, "program_words": 1}],
    ids=["everything", "wide", "odd"],
)
def test_the_diagrams_texts_are_on_the_page_and_apart(chip):
    page, texts = drawn_texts(chip)
    for index, (text, box) in enumerate(texts):
        assert all(page.contains(*corner) for corner in box.corners()), text
        assert [other for other, place in texts[:index] if box.overlaps(place)] == [], text
    words = "".join(text.replace("\n", "") for text, _ in texts)
    assert chip.get("name", "multiplier fixed for 8380417") in words


@pytest.mark.slow
def test_the_command_draws_the_diagram(cli):
    done = cli("chip", "--chip", f"name={ODD_NAME}", "--chip", "sram_ports=2", "--plot", "chip.svg")
    assert (done.status, done.err) == (0, "")
    assert ElementTree.parse("chip.svg").getroot().tag.endswith("svg")
    assert "<!-- 4 dual-port SRAMs -->" in Path("chip.svg").read_text(encoding="utf-8")
