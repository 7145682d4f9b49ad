"""The testbench under Icarus Verilog, with right designs and wrong ones."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, source, write
from instruction_cases import A, B

from sapphire_sim import export_vectors

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")

EXAMPLE = ROOT / "sapphire_sim/tools/vectors/verilog/example_design.v"
CORE = Path(__file__).with_name("control_core.v")
SMALL = ["cache_entries=256"]  # The testbench reads the whole cache after each instruction.
ARITHMETIC = """\
poly_op (op = ADD, poly_dst = 2, poly_src = 0)
transform (mode = DIF_NTT, poly_dst = 3, poly_src = 1)
poly_op (op = SUB, poly_dst = 2, poly_src = 0)
poly_op (op = MUL, poly_dst = 2, poly_src = 0)"""
LOOP = "random (r0)\nagain: c1 = c1 + 1\nflag = compare (c1, 3)\nif (flag == -1) goto again"


def export(body=ARITHMETIC, chip=SMALL, name="p.s"):
    export_vectors(write(name, source(body)), "v", seed=1, chip=chip, polys={0: A, 2: B})


def compile_design(design=EXAMPLE, change=("", "")):
    text = design.read_text()
    assert change[0] in text
    write("v/mine.v", text.replace(*change))
    command = ["iverilog", "-g2005", "-o", "testbench", "sapphire_testbench.v", "mine.v"]
    assert subprocess.run(command, cwd="v", capture_output=True, text=True).stderr == ""


def verdict(*options):
    """Gives the testbench's own lines, and checks that its exit status agrees with them."""
    done = subprocess.run(
        ["vvp", "testbench", *options], cwd="v", capture_output=True, encoding="utf-8", timeout=60
    )
    text = re.sub(r"(?m)^WARNING.*\n", "", done.stdout).partition("FATAL")[0].strip()
    assert (done.returncode, text[:4]) in ((0, "PASS"), (1, "FAIL"))
    return text


@pytest.mark.slow
def test_the_printed_command_passes_on_a_bundled_program(cli):
    command = cli("vectors", "newhope_512", "-o", "v", "--seed", 1).out.splitlines()[-1]
    done = subprocess.run(command, shell=True, cwd="v", capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("PASS on Sapphire: compared 9 of 33 instructions\n", "")


@pytest.mark.filterwarnings("ignore:.*butterflies are idle")
@pytest.mark.parametrize(
    "chip", [[], ["butterflies=2"], ["butterflies=3", "sram_ports=2"], ["srams_per_bank=1"]]
)
def test_the_example_passes_on_each_chip(chip):
    export(chip=[*SMALL, *chip, "name=mine"])
    compile_design()
    assert verdict() == verdict("+quick") == "PASS on mine: compared 3 of 6 instructions"


@pytest.mark.slow
def test_the_example_takes_the_prefix_of_a_large_cache():
    body = "poly_op (op = SUB, poly_dst = 300, poly_src = 0)\n"
    export(body + "poly_op (op = MUL, poly_dst = 2, poly_src = 300)", "cache_entries=32768")
    compile_design()
    assert verdict("+quick").endswith("compared 2 of 4 instructions")


def test_the_example_passes_on_junk_that_the_host_wrote():
    export(ARITHMETIC + "\npoly_op (op = ADD, poly_dst = 2, poly_src = 1)")
    compile_design()
    assert verdict().endswith("compared 4 of 7 instructions")


AT_ADD = (
    "FAIL at instruction 2 of the run (address 1, word 42000002, from cycle 2)\n"
    "  p.s:2: poly_op (op = ADD, poly_dst = 2, poly_src = 0)\n  "
)
WRITE_TMP = "if (writing) tmp <= residue[0];"
STRAY = WRITE_TMP, "if (writing) cache[255] <= 5;"
SLOW = (
    "done <= writing && !reducing;",
    "done <= !start && !(reading | computing | reducing | writing);",
)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (  # Coefficient 1 is 120 + 7679.
            ("unreduced[lane] % q", "unreduced[lane]"),
            "polynomial 2, coefficient 1 (cache entry 129): expected 118 ('h76), got 7799 ('h1e77)",
        ),
        (
            ("unreduced[lane] % q", "24'bx"),
            "polynomial 2, coefficient 0 (cache entry 128): expected 7680 ('h1e00), "
            "got X ('hxxxxxx)",
        ),
        (SLOW, "cycles: expected 68, got 69"),
        (("writing && !reducing", "0"), "cycles: expected 68, but `done` is still 0 after 7800"),
        (
            STRAY,
            "polynomial 3, coefficient 63 (cache entry 255): expected 0 ('h0), got 5 ('h5), "
            "by a stray write",
        ),
        (
            (WRITE_TMP, "if (write_at == 63 && writing) q <= 1;"),
            "q: expected 7681 ('h1e01), got 1 ('h1), by a stray write",
        ),
        (
            ("holds <= 1;", "holds <= 0;"),
            "polynomial 2, coefficient 0 (cache entry 128): expected 7680 ('h1e00), "
            "but `holds` is 0",
        ),
    ],
    ids=["value", "unknown", "cycles", "hang", "stray", "stray register", "result not held"],
)
def test_a_wrong_design_fails_at_its_first_difference(change, message):
    export()
    compile_design(change=change)
    assert verdict() == AT_ADD + message


def test_a_later_fault_is_found_at_its_own_line():
    export()
    compile_design(change=("a[lane] * b[lane]", "a[lane] * a[lane]"))
    first, second, _ = verdict().splitlines()
    assert first.startswith("FAIL at instruction 5 of the run (address 4, word 42020002,")
    assert second == "  p.s:5: poly_op (op = MUL, poly_dst = 2, poly_src = 0)"


def test_the_options_loosen_only_what_they_name():
    export(ARITHMETIC.splitlines()[0])
    compile_design(change=SLOW)
    assert verdict("+no_cycles").endswith("compared 1 of 3 instructions, without their cycles")
    assert verdict("+quick").endswith("cycles: expected 68, got 69")
    compile_design(change=STRAY)
    assert verdict("+no_cycles").endswith("by a stray write")
    assert re.fullmatch(r"FAIL at the end.*\n.*entry 255.*stray write", verdict("+quick"))


def test_a_run_that_compares_nothing_fails():
    export("nop")
    compile_design()
    assert verdict() == "FAIL: nothing was compared. The design accepted 0 of 3 instructions"
    export("nop", name="q.s")
    write("idle.v", CORE.read_text().replace("holds = 1", "holds = 0"))
    compile_design(Path("idle.v"), ("accepts = 1", "accepts = word == 32'h01000000"))
    assert verdict().endswith("accepted 1 of 3 instructions, and holds no place")


def test_an_open_port_is_not_taken_for_a_refusal():
    export()
    compile_design(change=("assign accepts = word[31:24] == 8'h42;", ""))
    assert verdict().endswith("p.s:1: config (n = 64, q = 7681)\n  `accepts` is z")


def test_a_whole_core_follows_a_loop():
    export(LOOP)
    compile_design(CORE)
    assert verdict("+all").endswith("compared 11 of 11 instructions")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (("!= fetched[18]", "== fetched[18]"), [], "pc: expected 1 ('h1), got 4 ('h4)"),
        (("holds = 1", "holds = place != PLACE_PC"), [], "goto again\n  pc: expected 1 ('h1), but"),
        (("? 3 :", "? 2 :"), [], "flag: expected 3 ('h3), got 2 ('h2)"),
        (("holds = 1", "holds = place != 267"), ["+all"], "r1, word 3: expected 0 ('h0), but `h"),
        (("accepts = 1", "accepts = word[31:24] != 2"), ["+all"], "end\n  `accepts` is 0"),
    ],
)
def test_a_wrong_core_fails(change, options, message):
    export(LOOP)
    compile_design(CORE, change)
    assert message in verdict(*options)


@pytest.mark.parametrize("name", ["program.hex", "state.hex", "steps.hex", "changes.hex"])
def test_a_short_or_missing_file_fails(name):
    export()
    compile_design()
    path = Path("v", name)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:4]))
    assert verdict() == f"FAIL: {name} is cut off"
    path.unlink()
    assert verdict().startswith(f"FAIL: {name} is missing")


def test_new_vectors_need_a_new_compilation():
    export()
    compile_design()
    export(ARITHMETIC + "\nnop")
    assert verdict().endswith("is of another export than vectors.vh was: compile again")


def test_names_stay_text():
    name = 'a"; `x %d \\ /* é'
    export(chip={"cache_entries": 256, "name": name}, name="%s `é.s")
    compile_design()
    assert verdict() == f"PASS on {name}: compared 3 of 6 instructions"
    compile_design(change=SLOW)
    assert "\n  %s `é.s:2: poly_op" in verdict()
