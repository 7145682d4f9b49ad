import contextlib
import os
import re
import signal
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, source, write

COMMAND = [sys.executable, "-m", "sapphire_sim"]
ENDLESS = "a: if (flag == 0) goto a\nend\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and signals")


def test_the_summary_has_the_originals_lines(cli):
    write(
        "p.s",
        source(
            "c0 = 0\na: mult_psi (poly = 0)\nc0 = c0 + 1\n"
            "flag = compare (c0, 100)\nif (flag == -1) goto a"
        ),
    )
    # 7,406 cycles: 406 of control, 200 of the register ALU and 6,800 of mult_psi.
    assert cli("--prog", "p.s", "--vdd", 1.1, "--fmhz", 72, "--seed", 9).out.splitlines() == [
        "",
        "-" * 54,
        "Program Execution Summary (at 1.10 V and 72 MHz)",
        "-" * 54,
        "* Instructions:  403",
        "* Total Cycles:  7,406",
        "* Total Time:    102.86 us",
        "* Average Power: 7.61 mW",
        "* Total Energy:  782.90 nJ",
        "-" * 54,
        "Seed: 9",
    ]


def test_iterations_are_summarised_each_and_together(cli):
    arguments = "newhope_512", "--iter", 5, "--seed", 1, "--no-files"
    text, report = cli(*arguments).out, cli(*arguments, "--json").json
    cycles = [int(found.replace(",", "")) for found in re.findall(r"Total Cycles: +(\S+)", text)]
    assert re.findall(r"\[iter = (\d)\]", text) == list("12345")
    assert f"Over 5 Iterations:\n    Average Cycles: {-(-sum(cycles) // 5):,}\n" in text
    assert re.search(r"Average Power:  \d\.\d\d mW\n    Average Energy: \d\.\d\d uJ\n", text)
    assert report["cycles"] == sum(cycles) / 5
    spread = {"std": statistics.stdev(cycles), "min": min(cycles), "max": max(cycles)}
    assert report["spread"]["cycles"].pop("percentiles")["99"] == spread["max"]
    assert report["spread"]["cycles"] == pytest.approx(spread)
    assert (report["iterations"], report["matches"], spread["std"] > 0) == (5, 5, True)
    alone = cli("newhope_512", "--seed", 1, "--no-files", "--json").json
    assert alone["cycles"] == cycles[0]


def test_the_json_keys(cli):
    """Once released, a key stays."""
    report = cli(write("p.s", source("nop")), "--json").json
    assert list(report) == [
        *("schema", "chip", "seed", "vdd", "fmhz", "iterations"),
        *("instructions", "cycles", "time_us", "power_uw", "energy_nj", "spread"),
        *("registers", "matches", "mismatches", "estimated_moduli"),
    ]
    assert list(report["registers"]) == ["r0", "r1", "reg", "tmp", "c0", "c1", "flag"]
    assert (report["vdd"], report["fmhz"], type(report["cycles"])) == (1.1, 72, int)


def test_verbose_prints_as_the_original_does_and_stays_out_of_json(cli):
    body = """reg = 3840
        top: (poly = 0)[1] = reg
        print (reg)
        print (r0)
        print (poly = 0)
        encode_print (poly = 0, encoding = BINARY_0RED)"""
    write("p.s", source(body))
    assert "reg =" not in cli("p.s").out
    as_json = cli("p.s", "--verbose", "--json")
    assert as_json.json["instructions"] == 4
    for printed in cli("p.s", "--verbose").out, as_json.err:
        assert "[  2] top : (poly = 0)[1] = reg\n" in printed
        assert "\n\nreg = 3840\n" in printed
        assert f"\nr0 = 0x{'0' * 64}\n" in printed
        assert f"\npoly[0] = {[0, 3840] + [0] * 62}\n" in printed
        assert "\nbyte_array = [2, 0, 0, 0, 0, 0, 0, 0]\n" in printed


def test_a_mismatch_says_so_and_exits_with_1(cli):
    draws = "".join(f'random (poly = 0, encoding = BINARY_0RED, "{name}")\n' for name in "ab")
    done = cli(write("p.s", source(draws + 'encode_compare ("a", "b", encoding = BINARY_0RED)')))
    assert (done.status, "--- NO MATCH ---" in done.out) == (1, True)


def test_an_estimate_is_called_one(cli):
    write("p.s", source("mult_psi (poly = 0)", "config (n = 64, q = 257)\n"))
    assert "estimates: the chip was not measured at q = 257" in cli("p.s").out
    assert cli("p.s", "--json").json["estimated_moduli"] == [257]


def test_options_in_other_spellings(cli):
    plain = cli("run", "newhope_512", "--free_rw", "--no-files", "--vdd", 0.9, "--seed", 1)
    assert plain.status == 0
    assert cli("--seed=1", "–vdd", 0.9, "—free-rw", "--no_files", "newhope_512.s") == plain


def test_a_file_comes_before_a_bundled_program_and_a_folder_does_not(cli):
    write("newhope_512", "end")
    Path("newhope_1024").mkdir()
    assert cli("newhope_512", "--json").json["instructions"] == 1
    assert cli("newhope_1024", "--json").json["matches"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vdd", 1], "name one program"),
        (["a.s", "--prog", "b.s"], "name one program"),
        (["newhope1024"], "did you mean 'newhope_1024'"),
        (["exampels"], "did you mean 'examples'"),
        (["."], "it is a folder"),
        (["reg = 1"], "no file"),
        (["newhope_512", "--vdd", "1,1"], "1,1"),
        (["newhope_512", "--fmhz", "nan"], "at most 72"),
        (["newhope_512", "--seed", -1], "seed must be"),
        (["newhope_512", "--max-instructions", 5], "raise --max-instructions"),
        (["newhope_512", "--plot", "p.jpg"], ".png, .svg or .pdf"),
        (["newhope_512", "--cdt", "none"], "cannot read none"),
        (["newhope_512", "--itr", 2], "--iter"),
        (["newhope_512", "-D", "=1"], "cannot define"),
        (["newhope_512", "-D", "DECRYPT", "--iter", 2], "no data/newhope_512/iter_0_ct_1.npy"),
        (["examples", "kyber_512"], "did you mean 'kyber_v1_512'"),
        (["cdt", -3, 10, 10, "t"], "positive"),
        (["cdt", "nan", 10, 10, "t"], "positive"),
        (["cdt", 3, 65, 10, "t"], "1 to 64"),
        (["cdt", 3, 10, 33, "t"], "1 to 32"),
    ],
)
def test_bad_command_lines(cli, arguments, message):
    done = cli(*arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert not list(Path().iterdir())


def test_examples_lists_them_and_never_overwrites(cli):
    listed = [line.split()[0] for line in cli("examples").out.splitlines()]
    programs = sorted(path.stem for path in (ROOT / "programs").glob("*.s"))
    assert listed == [*programs, "my_kem", "my_signature", "ntru", "firmware", "standards"]
    write("newhope_512.s", "mine")
    assert cli("examples", "newhope_512").status == 2
    assert Path("newhope_512.s").read_text() == "mine"


def test_examples_copies_the_firmware_project_once(cli):
    assert cli("examples", "firmware").status == 0
    for name in "Makefile", "main.c", "multiply.s", "kit/sapphire.ld", "kit/include/sapphire.h":
        assert Path("firmware", name).is_file()
    write("firmware/main.c", "mine")
    done = cli("examples", "firmware")
    assert (done.status, "firmware is already here" in done.err) == (2, True)
    assert Path("firmware/main.c").read_text() == "mine"


def test_the_cdt_command_and_the_script_write_the_published_table(cli):
    assert cli("cdt", 3, 10, 10, "new/a").status == 0
    script = [sys.executable, ROOT / "tools/gen_gaussian_cdt.py", "3.0", "10", "10", "b"]
    subprocess.run(script, check=True, capture_output=True)
    expected = "67\n196\n304\n387\n443\n477\n496\n505\n509\n511\n"
    assert Path("new/a").read_text() == Path("b").read_text() == expected


@pytest.mark.slow
@pytest.mark.parametrize("command", [["run", "--no-files"], ["check"]])
def test_a_program_loads_nothing_slow(command, monkeypatch):
    monkeypatch.delenv("SAPPHIRE_SIM_FAST", raising=False)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *command, "newhope_512"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = set(re.findall(r"\| +([\w.]+)", done.stderr))
    assert "numpy" in loaded
    slow = {"matplotlib", "rich", "Crypto", "numba", "charset_normalizer", "sapphire_sim.protocols"}
    assert not loaded & slow


@pytest.mark.slow
def test_the_parsers_kept_tables_change_nothing_even_if_they_are_damaged(cli, folder):
    arguments = "asm", write("p.s", "config (n = 2**6, q = 7681)\nc0 = = 1\nend"), "-o", "p.bin"
    # The bytecode moves to the test's folder only after the libraries, which are slow to compile.
    code = "import sys, sapphire_sim.asm.syntax, sapphire_sim.tools.asm.command, sapphire_sim.cli"
    code += "; sys.dont_write_bytecode, sys.pycache_prefix = False, 'kept'; sapphire_sim.cli.main()"

    def message():
        command = [sys.executable, "-B", "-c", code, *arguments]
        return subprocess.run(command, capture_output=True, text=True).stderr

    expected = cli(*arguments).err
    assert "p.s:2:6: error: unexpected '='" in expected
    assert message() == expected
    (tables,) = folder.rglob("*.lark")
    made = tables.stat().st_mtime_ns
    assert (message(), tables.stat().st_mtime_ns) == (expected, made)
    tables.write_bytes(tables.read_bytes()[:999])
    assert (message(), tables.stat().st_size > 999) == (expected, True)


def test_a_terminal_that_knows_only_ascii_gets_the_message():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, write("p.s", "é")], capture_output=True, env=environment)
    assert done.returncode == 2
    assert b"no instruction or macro '\\xe9'" in done.stderr


@posix_only
def test_a_closed_pipe_is_no_error_to_report():
    command = [*COMMAND, write("p.s", ENDLESS), "--verbose"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.slow
@posix_only
def test_a_long_run_shows_progress_on_a_terminal_and_stops_at_ctrl_c():
    terminal, attached = os.openpty()
    command = [*COMMAND, write("p.s", ENDLESS), "--max-instructions", "100000000"]
    with subprocess.Popen(
        command,
        stderr=attached,
        env=os.environ | {"TERM": "xterm"},
        # A background job inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(attached)
        shown = b""
        while len(set(re.findall(rb" ([\d,]{5,}) instructions", shown))) < 2:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # how Linux ends a terminal's output
            while more := os.read(terminal, 4096):
                shown += more
        assert process.wait() == 130, shown[-500:]
    os.close(terminal)
    assert shown.endswith(b"interrupted\r\n")
    assert b"Traceback" not in shown


def test_ctrl_c_is_ctrl_c_even_where_the_clean_up_after_it_fails():
    script = """
from sapphire_sim import cli
from sapphire_sim.cli import dispatch
def interrupted(arguments):
    try:
        raise KeyboardInterrupt
    finally:
        [].pop()
dispatch.execute = interrupted
cli.main()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "interrupted")
