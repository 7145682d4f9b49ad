"""`asm` and `disasm`, and the .bin and .hex formats."""

import struct
from pathlib import Path

import pytest
from helpers import ROOT, source, write

import sapphire_sim

PROGRAM = """`cdt "table.txt"
config (n = 256, q = 7681)
random (r1)
again: random (r0)
cdt_sample (prng = SHAKE-256, seed = r1, c0 = 1, c1 = 2, r = 10, poly = 0)
transform (mode = DIF_NTT, poly_dst = 16, poly_src = 0)
save (poly = 0, "junk é")
print (poly = 16)
save (poly = 16, "out/t.npy")
flag = compare (c0, 5)
if (flag == 1) goto again
end
"""
both_formats = pytest.mark.parametrize("name", ["p.bin", "p.hex"])


@pytest.fixture
def assembled(cli):
    write("p.s", PROGRAM)
    write("table.txt", "67\n196\n511\n")
    for name in "p.bin", "p.hex":
        assert cli("asm", "p.s", "-o", name).out == f"{name}: 8 words\n"


@both_formats
@pytest.mark.parametrize("options", [["--verbose"], ["--json", "--iter", 2]])
def test_words_give_the_same_report_and_files_without_their_source(cli, assembled, name, options):
    def run_and_collect(program):
        done = cli(program, "--seed", 4, *options)
        files = {path: path.read_bytes() for path in Path().rglob("*.npy")}
        for path in files:
            path.unlink()
        return done, files

    expected = run_and_collect("p.s")
    Path("p.s").unlink()
    Path("table.txt").unlink()
    assert run_and_collect(name) == expected
    assert len(expected[1]) >= 2
    assert "p.s:7:1: warning" in expected[0].err


def test_the_words_are_where_other_tools_expect_them(cli):
    write("p.s", source("c1 = 0x1234\nflag = inf_norm_check (poly = 3, bound = 9)"))
    expected = [0x08001E01, 0x10011234, 0xF2000009, 0x28000003, 0x02000000]
    cli("asm", "p.s", "-o", "p.bin")
    cli("asm", "p.s", "-o", "p.hex")
    assert list(struct.unpack_from("<5I", Path("p.bin").read_bytes())) == expected
    lines = Path("p.hex").read_text().splitlines()
    assert [int(line, 16) for line in lines if not line.startswith("//")] == expected


def test_it_is_the_words_that_run(cli):
    cli("asm", write("p.s", source("reg = 5")), "-o", "p.hex")
    write("p.hex", Path("p.hex").read_text().replace("12000005", "12000007"))
    done = cli("p.hex", "--json")
    assert done.json["registers"]["reg"] == 7
    assert "words have changed" in done.err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.bin", struct.pack("<2I", 0x12000009, 0x02000000)),
        ("p.mem", "0x12000009 0200_0000 // end"),
    ],
)
def test_bare_words_run_with_a_warning(cli, name, content):
    done = cli(write(name, content), "--json")
    assert done.json["registers"]["reg"] == 9
    assert "words alone" in done.err


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("p.bin", struct.pack("<I", 0x12000009), "without an `end`"),
        ("p.bin", struct.pack(">2I", 0x120000FF, 0x02000000), "not a whole Sapphire program"),
        ("p.hex", "@0\n02000000", "eight hexadecimal digits"),
        ("p.hex", "2000000", "eight hexadecimal digits"),
    ],
)
def test_words_in_a_foreign_form_are_not_taken_for_text(cli, name, content, reason):
    assert reason in cli(write(name, content)).err


@pytest.mark.slow
@both_formats
def test_a_file_that_is_cut_off_is_never_half_read(assembled, name):
    whole = Path(name).read_bytes().rstrip(b"\n")
    for length in range(len(whole)):
        write("cut" + name, whole[:length])
        if (name, length) == ("p.bin", 8 * 4):
            assert "words alone" in sapphire_sim.assemble("cut" + name).warnings[0]
        else:
            with pytest.raises(sapphire_sim.SapphireError):
                sapphire_sim.assemble("cut" + name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_hex_file_survives_an_editor(assembled, encoding):
    text = Path("p.hex").read_text().replace("\n", " \r\n\r\n").replace("0a001e01", "0A001E01")
    edited = sapphire_sim.assemble(write("edited.hex", text.encode(encoding)))
    assert edited.warnings == ()
    assert edited.disassemble() == sapphire_sim.assemble("p.s").disassemble()


def test_a_later_format_is_refused_by_its_version(cli, assembled):
    write("p.hex", Path("p.hex").read_text().replace("format 1,", "format 3;"))
    write("p.bin", Path("p.bin").read_bytes().replace(b"HIR\xff\x01", b"HIR\xff\x03"))
    for name in "p.bin", "p.hex":
        assert "format version 3" in cli(name).err


@both_formats
def test_a_table_on_the_command_line_overrides_the_one_that_travels(cli, assembled, name):
    longer = cli(name, "--cdt", write("t", "1 2 3 4"), "--json").json["cycles"]
    assert longer == cli(name, "--json").json["cycles"] + 256


def test_refusals_write_nothing(cli, assembled):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, reason in [
        (("asm", "p.s", "-o", "p.out"), "must end in .bin, .hex or .h"),
        (("asm", "table.txt", "-o", "p.bin"), "table.txt:1:1"),
        (("asm", "p.bin", "-o", "p.bin"), "also the input"),
        (("disasm", "p.s", "-o", "./p.s"), "also the input"),
        (("p.bin", "-D", "A"), "already assembled"),
    ]:
        done = cli(*arguments)
        assert (done.status, reason in done.err) == (2, True), done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@both_formats
def test_disasm_assembles_back(cli, assembled, name):
    assert cli("disasm", name, "-o", "back.s").status == 0
    assert cli("disasm", name).out == Path("back.s").read_text(encoding="utf-8")
    assert cli("back.s", "--seed", 1).out == cli("p.s", "--seed", 1).out


def test_words_for_another_cache_are_refused(cli, assembled):
    assert cli("asm", "p.s", "-o", "same.bin", "--chip", "butterflies=2").status == 0
    assert Path("same.bin").read_bytes() == Path("p.bin").read_bytes()
    for path in (ROOT / "tests/stored").glob("format_*"):
        done = cli(path, "--chip", "cache_entries=16384")
        assert done.status == 2 and "assembled for a chip with cache_entries = " in done.err


def test_a_slot_above_255_has_a_prefix_that_takes_no_cycles():
    text = "config (n = 64, q = 7681)\npoly_copy (poly_dst = 0x3A5, poly_src = 0x1B6)\nend"
    program = sapphire_sim.assemble(text, chip="cache_entries=65536")
    assert list(program.words[1:3]) == [0xF400_0103, 0x4100_B6A5]
    assert sapphire_sim.run(program).cycles == 2 + (64 // 4 + 4) + 2


STORED = {
    "format_1": ("every_instruction.s", None),
    "format_2": ("large_cache.s", "cache_entries=65536"),
}


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/stored").glob("format_*")), ids=lambda p: p.name
)
def test_stored_files_of_every_format_version_still_open(path):
    """They hold every instruction, so this also pins the encoding. Never regenerate them."""
    name, chip = STORED[path.stem]
    stored = sapphire_sim.assemble(path, chip=chip)
    written = sapphire_sim.assemble(ROOT / "tests/stored" / name, chip=chip)
    assert stored.warnings == ()
    assert stored.disassemble() == written.disassemble()
    assert sapphire_sim.run(stored, seed=1).matches == 1
