import io
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gen_docs
import pytest
from elftools.elf.elffile import ELFFile
from helpers import source, write
from toolchains import GCC, require_compiler

from sapphire_sim import AssemblyError, Firmware, InputError
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.reading import chip_from
from sapphire_sim.kit import files, toolchain
from sapphire_sim.kit.compilers import find_compiler

MAIN = "int main(void) { return 0; }\n"


def build(*sources, **options):
    return toolchain.build(sources, **{"chip": sapphire(), **options})


def refusal(*sources, **options):
    with pytest.raises(InputError) as caught:
        build(*sources, **options)
    return str(caught.value)


def run(*sources, **options):
    return Firmware(write("built.elf", build(*sources, **options).elf)).run()


def symbols(built):
    table = ELFFile(io.BytesIO(built.elf)).get_section_by_name(".symtab")
    return {symbol.name for symbol in table.iter_symbols()}


def test_the_kits_generated_parts_are_fresh():
    for path, text in gen_docs.kit_files().items():
        assert path.read_text(encoding="utf-8") == text, "run tools/gen_docs.py"


def test_the_header_follows_the_chip_and_hides_the_python_hosts_ports():
    def addresses(chip):
        header = files.generated(chip)[files.HEADER]
        return {name: int(at, 16) for name, at in re.findall(r"SAPPHIRE_(\w+) +(0x\w+)", header)}

    built, larger = addresses(sapphire()), addresses(chip_from("cache_entries=16384"))
    assert (built["CACHE"], built["PROGRAM"]) == (0x2000_0000, 0x2000_8000)
    assert larger["PROGRAM"] == 0x2001_0000
    assert "KECCAK_STATE" in built and "KECCAK_DATA" not in built


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([], {}, "no source file"),
        (["none.c"], {}, "cannot read none.c"),
        (["main.cpp"], {}, "ends in .c, .S or .s"),
        (["main.c"], {"defines": {"A B": 1}}, "not a name in C"),
        (["main.c"], {"defines": {"A": 1.5}}, "a whole number or text"),
        (["main.c"], {"cc": "no-such-compiler"}, "cannot run the compiler no-such-compiler"),
        (["main.c"], {"cc": 5}, "a compiler's command, not 5"),
        (["main.c"], {"cc": " "}, "command is empty"),
        (["main.c"], {"cc": "'gcc"}, "no closing quotation"),
        (["main.c"], {"cc": sys.executable}, "is no GCC or clang for RISC-V"),
        (["core.s"], {}, "core.s is Sapphire assembly"),
        (["main.c", "core.s", "other/core.s"], {}, "a second core.h"),
        (["main.c", "string.s"], {}, "a second string.h"),
    ],
)
def test_bad_requests(sources, options, message):
    write("main.c", MAIN)
    for name in "core.s", "other/core.s", "string.s":
        write(name, source("nop"))
    assert message in refusal(*sources, **options)


def test_without_a_compiler_it_says_how_to_get_one(monkeypatch, folder):
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    for cc in None, "ziglang":
        with pytest.raises(InputError, match=r"pip install 'sapphire-sim\[firmware\]'"):
            find_compiler(cc)


@pytest.mark.slow
class TestWithEachCompiler:
    def test_a_build_repeats_and_leaves_no_trace_of_its_folder(self, cc, folder, monkeypatch):
        os.mkdir("scratch")
        monkeypatch.setattr(tempfile, "tempdir", str(folder / "scratch"))
        write("main.c", "#include <sapphire.h>\nint main(void) { return sapphire_busy(); }")
        write("more.s", ".globl more\nmore: ret\n")
        first, second = (build("main.c", "more.s", cc=cc) for _ in range(2))
        assert first == second
        assert b"scratch" not in first.elf
        assert (sorted(os.listdir()), os.listdir("scratch")) == (
            ["main.c", "more.s", "scratch"],
            [],
        )
        assert re.search(r"\d+\.\d+", first.compiler) and "-Os" in first.flags

    def test_the_kit_and_a_programs_header_raise_no_warning(self, cc):
        names = ("assert", "sapphire", "stdint", "stdio", "stdlib", "string", "limits", "stdbool")
        includes = "".join(f"#include <{name}.h>\n" for name in (*names, "core"))
        write("core.s", source("nop"))
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
        assert build(write("main.c", includes + MAIN), "core.s", cc=cc, cflags=flags).warnings == ""

    def test_names_and_values_stay_text(self, cc):
        write("a dir/$x #1.h", "#define HALF 21\n")
        body = "int main(void) { puts(TEXT); return HALF * TIMES * BARE; }"
        write("-o; $(x).c", f'#include <stdio.h>\n#include "$x #1.h"\n{body}')
        defines = {"TEXT": '"`a` $HOME; \'b"', "TIMES": 2, "BARE": None, "length": 5}
        options = {"cc": cc, "defines": defines, "cflags": ["-I", "a dir"]}
        assert list(map(os.path.normpath, build("-o; $(x).c", **options).files)) == [
            "-o; $(x).c",
            os.path.join("a dir", "$x #1.h"),
        ]
        done = run("-o; $(x).c", **options)
        assert (done.exit_code, done.output) == (42, b"`a` $HOME; 'b\n")

    def test_the_compilers_own_messages_are_passed_on(self, cc):
        assert "look here" in build(write("w.c", f"#warning look here\n{MAIN}"), cc=cc).warnings
        with pytest.raises(InputError) as caught:
            build(write("bad.c", "int main(void) {\n  return nothing;\n}\n"), cc=cc)
        lines = str(pickle.loads(pickle.dumps(caught.value))).splitlines()
        assert any(line.startswith("bad.c:2:10: error:") for line in lines)
        assert lines[-1].endswith("cannot compile bad.c")
        said = refusal(
            write("l.c", "int absent(void);\nint main(void) { return absent(); }"), cc=cc
        )
        assert "absent" in said and said.endswith("cannot link the firmware")

    def test_what_does_not_fit_says_by_how_much_and_what_would_do(self, cc):
        text = "const char table[40960] = {1};\nchar room[70000];\nvolatile int i;\n"
        write("big.c", text + "int main(void) { room[i] = 6; return table[i] + room[i]; }")
        said = refusal("big.c", cc=cc)
        over = [int(count.replace(",", "")) for count in re.findall(r"is ([\d,]+) bytes", said)]
        assert 8192 < over[0] < 8704 and 70000 - 65536 < over[1] <= 70016 - 65536
        enough = tuple(map(int, re.search(r"--memory-kb (\d+),(\d+)", said).groups()))
        assert Firmware("big.c", cc=cc, memory_kb=enough).run().exit_code == 7

    def test_unused_code_is_dropped_unless_there_is_no_main(self, cc):
        write("twice.c", "int twice(int x) { return 2 * x; }\n")
        write("main.c", MAIN)
        assert not {"twice", "printf"} & symbols(build("twice.c", "main.c", cc=cc))
        write("kept.c", "#include <sapphire.h>\nSAPPHIRE_KEEP int seven(void) { return 7; }")
        assert Firmware(["kept.c", "main.c"], cc=cc).call("seven").value == 7
        library = Firmware("twice.c", cc=cc)
        assert library.call("twice", 21).value == 42
        assert b"no main function" in library.run().output

    def test_assembly_may_include_the_header(self, cc):
        text = "#include <sapphire.h>\n.globl main\nmain: li a0, SAPPHIRE_KECCAK_STATE_WORDS\nret\n"
        assert run(write("main.S", text), cc=cc).exit_code == 50

    def test_start_up(self, cc):
        write(
            "main.c",
            "#include <stdio.h>\nint small = 5, zero, large[900] = {[899] = 7}, order;\n"
            "__attribute__((constructor(102))) void b(void) { order = 10 * order + 2; }\n"
            "__attribute__((constructor(101))) void a(void) { order = 10 * order + 1; }\n"
            "int main(int count, char **words) {\n"
            '  printf("%d %d %d %d %d %d", small, zero, large[899], order, count, !words[0]); }',
        )
        done = run("main.c", cc=cc)
        assert (done.exit_code, done.output) == (0, b"5 0 7 12 0 1")

    def test_a_source_may_bring_its_own_start_printf_and_memcpy(self, cc):
        write("start.s", ".globl _start\n_start: call begin\n li a7, 93\n ecall\n")
        write(
            "own.c",
            "#include <stdio.h>\n#include <string.h>\n"
            "int printf(const char *format, ...) { return puts(format + 1); }\n"
            "void *memcpy(void *to, const void *from, size_t count) {\n"
            "  for (size_t i = 0; i < count; i++) ((char *)to)[i] = ((char *)from)[i] + 1;\n"
            "  return to; }\n"
            'int begin(void) { char c[3] = {0}; memcpy(c, "HA", 2); printf("-%d"); return c[1]; }',
        )
        done = run("start.s", "own.c", cc=cc)
        assert (done.exit_code, done.output) == (ord("B"), b"%d\n")

    def test_a_program_for_the_core_becomes_a_header_and_shares_the_defines(self, cc):
        write("size.s", "`ifndef SIZE\n`define SIZE 64\n`endif\n")
        write("core.s", '`include "size.s"\nconfig (n = SIZE, q = 7681)\nend\n')
        write("main.c", '#include "core.h"\nint main(void) { return CORE_N + sizeof TEXT + MORE; }')
        options = {"cc": cc, "defines": {"SIZE": "(1 << 7)", "TEXT": '"a" "b"', "MORE": 1}}
        built = build("main.c", "core.s", **options)
        assert built.warnings == ""
        assert [Path(name).name for name in built.files] == ["main.c", "core.s", "size.s"]
        assert run("main.c", "core.s", **options).exit_code == 128 + 3 + 1


@pytest.mark.slow
def test_an_older_header_does_not_stand_in_for_its_program(cli):
    require_compiler()
    write("main.c", '#include "core.h"\nint main(void) { return CORE_N; }')
    cli("asm", write("core.s", source("nop")), "-o", "core.h")
    assert run("main.c", "core.s").exit_code == 64
    write("core.s", "config (n = 128, q = 7681)\nend\n")
    assert "core.h hides the header of core.s" in refusal("main.c", "core.s")


def test_a_mistake_in_a_program_for_the_core_is_the_assemblers_to_report():
    with pytest.raises(AssemblyError, match=r"core\.s:2:"):
        build(write("main.c", MAIN), write("core.s", source("mult_psy (poly = 0)")))


@pytest.mark.slow
def test_the_example_runs_without_make(cli, cc):
    command = cli("examples", "firmware").out.rpartition("sapphire-sim ")[2].split()
    done = cli(*command, "--cc", cc)
    assert (done.status, done.err) == (0, "")
    assert "The products agree." in done.out


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_examples_makefile(cli):
    require_compiler(GCC)
    cli("examples", "firmware")
    command = ["make", "-C", "firmware", f"SIM='{sys.executable}' -m sapphire_sim"]
    environment = os.environ | {"PYTHONPATH": str(gen_docs.ROOT)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The products agree." in done.stdout
