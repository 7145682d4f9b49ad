"""Spellings that must assemble to the same words as the plain one."""

from pathlib import Path

import pytest
from helpers import CONFIG, run, source, words, write
from hypothesis import given
from hypothesis import strategies as st

import sapphire_sim

BIN = "bin_sample (prng = SHAKE-256, seed = r1, k = 4, poly = 1)"
TRI = "tri_sample_3 (prng = SHAKE-128, seed = r0, rho = {}, poly = 1)"
SHIFT = "shift_poly (ring = {}, poly_dst = 64, poly_src = 0)"
NTT = "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)"

SAME = [
    ("C0 = C0 + 1", "c0 = c0 + 1"),
    ("c0=c0+1;", "c0 = c0 + 1"),
    ("c0 = c0 - 5 + 2", "c0 = c0 - 3"),
    ("c1 = c1 + 2 * 3", "c1 = c1 + 6"),
    ("c1 = c1 + (1 - 4)", "c1 = c1 - 3"),
    ("reg = 0010", "reg = 10"),
    ("reg = 0XfF + 0B11 + 0o7 + 1_000", "reg = 1265"),
    ("reg = 7 / 2 + -7 // 2 + 9", "reg = 8"),
    ("reg = pow(3, -1, 7) + max(1, 2) + min(3, 4) + abs(-1)", "reg = 11"),
    ("reg = max(1, 2)", "reg = 2"),
    ("REG = TMP", "reg = tmp"),
    *(
        (f"tmp = tmp {word} reg", f"tmp = tmp {sign} reg")
        for word, sign in [
            ("ADD", "+"),
            ("sub", "-"),
            ("Mul", "*"),
            ("AND", "&"),
            ("and", "&"),
            ("or", "|"),
            ("OR", "|"),
            ("xor", "^"),
            ("RSHIFT", ">>"),
            ("LSHIFT", "<<"),
            ("−", "-"),
            ("∗", "*"),
            ("×", "*"),
            ("ˆ", "^"),
            ("∧", "^"),
            ("≫", ">>"),
        ]
    ),
    ("reg = MAX_ELEMS (POLY = 1)", "reg = max (poly = 1)"),
    ("reg = ( Poly = 1 ) [ C1 ]", "reg = (poly = 1)[c1]"),
    ("flag = eq_check (poly = 1, poly = 64)", "flag = eq_check (poly0 = 1, poly1 = 64)"),
    ("flag = eq_check (poly1 = 64, poly0 = 1)", "flag = eq_check (poly0 = 1, poly1 = 64)"),
    ("bin_sample(poly=1,k=4,seed=R1,prng=shake_256,)", BIN),
    ("bin_sample ( # why\n\n prng = SHAKE - 256,  # (so\r\n  seed = r1, k = 4, poly = 1\n);", BIN),
    ("bin_sample\u202f（prng = SHAKE\u00ad256，\u200bseed = r1,\u2009k = 4,\fpoly = 1）", BIN),
    (TRI.format("1 / 2**5"), TRI.format("1/32")),
    *(
        (SHIFT.format(ring), SHIFT.format("x^N-1"))
        for ring in (
            "X^n - 1",
            "x**N-1",
            "x^{N-1}",
            "x^{N} − 1",
            "xˆN–1",
        )
    ),
    ("a: if(flag==1)goto a", "a: if (flag == +1) goto a"),
    ("a : IF FLAG ≠ −1 GOTO a;", "a: if (flag != -1) goto a"),
    *(
        (f"{label}: if (flag == 0) goto {label}", "a: if (flag == 0) goto a")
        for label in (
            "1",
            "2nd",
            "end",
            "init",
            "if",
            "iffy",
            "goto",
            "c0",
            "schleife_ä",
        )
    ),
    ("a: b:\nc: if (flag == 0) goto b", "a: if (flag == 0) goto a"),
    ("R0||R1=SHA3_512_DIGEST", "r0 || r1 = sha3_512_digest"),
    ("r0 ‖ r1 = sha3_512_digest ()", "r0 || r1 = sha3_512_digest"),
    ("conﬁg (n = 64, q = 257)", "config (n = 64, q = 257)"),
    ('nop # it\'s "fine" (', "nop"),
    # The preprocessor
    ("`define A 2 + 3\nreg = A * `A", "reg = 25"),
    ("`define HALF Q / 2\n`define Q 9\nreg = HALF", "reg = 4"),
    ("`define I 1\n`define I I + 1\n`define J I\n`define I 9\nreg = J", "reg = 2"),
    (
        "`define TMP 5\n`define C1 6\nreg = TMP\nreg = (poly = 0)[C1]",
        "reg = 5\nreg = (poly = 0)[6]",
    ),
    (
        "`define P SHAKE-256\n`define S r1\n`define k 4\n"
        "bin_sample (prng = P, seed = `S, k = k, poly = 1)",
        BIN,
    ),
    ("`define RHO 1/32\n" + TRI.format("RHO"), TRI.format("1/32")),
    ("`define N 64\n`define R x^N+1\n" + SHIFT.format("R"), SHIFT.format("x^N+1")),
    ("`define I c1\nI = I + 1\nreg = (poly = 0)[I]", "c1 = c1 + 1\nreg = (poly = 0)[c1]"),
    ("‘deﬁne A\n‘ifdef A\nnop\n‘endif", "nop"),
    ("`DEFINE A\n`undef A\n`IFNDEF A\nnop\n`ELSE\nreg = 1\n`ENDIF", "nop"),
    (
        "`if 0\nreg = 1\n`elif 2 > 1 and not 0\nreg = 2\n`elif 1/0\n`else\nreg = 3\n`endif",
        "reg = 2",
    ),
    ('`ifdef OFF\nany (old "text\n`include "missing"\n`endif\nnop', "nop"),
    (
        "`define NEWHOPE-512\n`ifdef NEWHOPE\nreg = 1\n`endif\n`ifdef NEWHOPE-512\nnop\n`endif",
        "nop",
    ),
    ("`define B\n`ifdef A\nreg = 1\n`elsif B\nreg = 2\n`else\nreg = 3\n`endif", "reg = 2"),
    ('`define S "a"\nreg = defined(S) + 2 * defined(T) + 4 * (S == "a") + MAX(0, 8)', "reg = 13"),
    ("`define A\nreg = defined(`A)", "reg = 1"),
    ("reg = 5 # wait\x85 reg = 6", "reg = 5"),
    ("`for i in range(5, 0, -2)\nreg = i\n`endfor", "reg = 5\nreg = 3\nreg = 1"),
    ("`for r in [c0, c1]\n`for v in range(2)\nr = v\n`endfor\n`endfor", "c0=0\nc0=1\nc1=0\nc1=1"),
    (
        "`macro m (mode, a, b)\ntransform (mode = mode, poly_dst = a, poly_src = b)\n`endmacro\n"
        "`m (DIF_NTT, b = 0, a = 32 * 2)",
        NTT,
    ),
    (
        "`macro i (a, b)\nreg = a - b\n`endmacro\n"
        "`macro o (a, b)\ni (b, a)\n`endmacro\no (1, 2 + 3)",
        "reg = 4",
    ),
    (
        "`macro down (n)\n`if n\nreg = n\ndown (n - 1)\n`endif\n`endmacro\ndown (2)",
        "reg = 2\nreg = 1",
    ),
    (
        "`macro m\na: if (flag == 0) goto a\n`endmacro\nm\na: m ()",
        "a: if (flag == 0) goto a\nb: if (flag == 0) goto b",
    ),
    (
        "`macro m (to)\na: nop\nif (flag == 0) goto to\n`endmacro\na: nop\nm (a)",
        "a: nop\nnop\nif (flag == 0) goto a",
    ),
    (
        "`for i in range(2)\nif (flag == 0) goto a\nif (flag == 1) goto out\na:\n`endfor\nout:",
        "if (flag == 0) goto a\nif (flag == 1) goto z\n"
        "a: if (flag == 0) goto z\nif (flag == 1) goto z\nz:",
    ),
]


@pytest.mark.parametrize(("spelling", "plain"), SAME, ids=[ascii(pair[0][:50]) for pair in SAME])
def test_spelling(spelling, plain):
    assert words(spelling) == words(plain)


def _combine(parts):
    operators = st.sampled_from(
        ["+", "-", "*", "//", "%", "&", "|", "^", ">>", "==", "<", "!=", "and", "or"]
    )
    return st.one_of(
        st.builds("{} {} {}".format, parts, operators, parts),
        st.builds("{}{}".format, st.sampled_from(["-", "+", "~+"]), parts),
        st.builds("({})".format, parts),
        st.builds("(not {})".format, parts),
        st.builds("({} ** {})".format, parts, st.integers(0, 2)),
        st.builds("({} << {})".format, parts, st.integers(0, 2)),
    )


@pytest.mark.slow
@given(st.recursive(st.integers(0, 9).map(str), _combine, max_leaves=8))
def test_expressions_are_pythons(expression):
    try:
        assembled = words(f"reg = ({expression}) % 2**24")
    except sapphire_sim.AssemblyError as error:
        if "do not chain" not in error.message and "256 bits" not in error.message:
            with pytest.raises((ZeroDivisionError, ValueError)):
                eval(expression)
    else:
        assert assembled == words(f"reg = {eval(expression) % 2**24}")


def test_powers_bind_as_in_python():
    assert words("reg = 2 ** 3 ** 2 + -2 ** 2 * 3") == words(f"reg = {2**3**2 + -(2**2) * 3}")


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("'it is.npy'", "it is.npy"),
        ('"a#b (c.npy"', "a#b (c.npy"),
        ('"bob\'s"', "bob's.npy"),
        ("'say \"hi\"'", 'say "hi".npy'),
        ("“ ﬁnal‐1 ”", "final-1.npy"),
        ("‘pasted’", "pasted.npy"),
        ('“mixed"', "mixed.npy"),
        ('"clé–1 {x}"', "clé–1 {x}.npy"),
        (r'"keys\new.npy"', "keys/new.npy"),
        ('f"k{1 + 1}_{{}}"', "k2_{}.npy"),
    ],
)
def test_file_names(written, name):
    body = f"save (poly = 0, {written})  # note"
    assert list(run(body).saved) == [name]
    assert list(sapphire_sim.run(sapphire_sim.assemble(source(body)).disassemble()).saved) == [name]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n", "\u2028"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_encodings_and_line_ends(encoding, ending):
    text = f"# 1 µs\n{CONFIG}reg = 5 − 1\nbad\nend\n\x1a".replace("\n", ending)
    with pytest.raises(sapphire_sim.AssemblyError, match=r"^p\.s:4:1"):
        sapphire_sim.assemble(write("p.s", text.encode(encoding)))
    program = sapphire_sim.assemble(write("p.s", text.replace("bad", "").encode(encoding)))
    assert program.words == words("reg = 4")


def test_windows_1252():
    text = source("reg = 5 – 1\nsave (poly = 0, “é”)")
    result = sapphire_sim.run(write("p.s", text.encode("cp1252")))
    assert (result.registers["reg"], list(result.saved)) == (4, ["é.npy"])


def test_comments_may_be_in_another_encoding_but_code_in_a_mixed_file_must_be_ascii():
    for comment in b"\xb5s \x81", "多项式乘法 测试".encode("gbk"), "ノイズ".encode("shift_jis"):
        data = b"# " + comment + b"\n" + source("reg = 4  # 1 µs").encode()
        assert sapphire_sim.assemble(write("p.s", data)).words == words("reg = 4")
    with pytest.raises(sapphire_sim.AssemblyError, match=r"^p\.s:3:"):
        sapphire_sim.assemble(write("p.s", b"# \xb5s\n" + source("reg = 5 – 1").encode()))


@pytest.mark.parametrize("name", ["prog", "p.txt", "p.bin", "p.hex", "a=b (1).s", "end"])
def test_assembly_may_have_any_file_name(cli, name):
    assert cli(write(name, source("reg = 3")), "--json").json["registers"]["reg"] == 3


def test_includes_and_tables_are_found_beside_the_file_that_names_them():
    write("src/lib/table.txt", "1\n2\n")
    write("src/lib/inner.s", "`define V 7\n")
    write("src/lib/outer.s", '`include "inner.s"\n`cdt "table.txt"\n`macro m\nreg = V\n`endmacro')
    write("src/p.s", '`include "lib/outer.s"\n`include "lib\\outer.s"\nm\nend')
    listing = sapphire_sim.assemble(Path("src/p.s")).disassemble()
    assert listing.startswith("`cdt [1, 2]\n    reg = 7")


def test_a_given_table_overrides_the_named_one_which_need_not_exist():
    program = sapphire_sim.assemble('`cdt "missing"\nend', cdt=[3, 4])
    assert program.disassemble().startswith("`cdt [3, 4]")


def test_a_given_definition_wins_and_an_unused_one_warns(cli):
    write("p.s", "`define K 1\n`ifdef KEYGEN\n`endif\nreg = K\nR = 2\nend")
    done = cli("p.s", "-DK=3 + 4", "-D", "R=c1", "-D", "keygen", "--json")
    assert (done.json["registers"]["reg"], done.json["registers"]["c1"]) == (7, 2)
    assert "'keygen' is defined for this run, but the program never uses it" in done.err
    assert "did you mean 'KEYGEN'" in done.err


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("nop", "<string>:1:1: warning: the program does not finish with `end`"),
        ("if (flag == 0) goto out\nend\nout:", "does not finish with `end`"),
        ("nop\n" * 256 + "end", "has 257 words, and the chip holds 256"),
        ("reg = 2^13 - 1\nend", "write a power as 2**13"),
        ("#define K 3\nend", "a directive starts with a backtick"),
    ],
)
def test_warnings(text, warning):
    (found,) = sapphire_sim.run(text).warnings
    assert warning in found


def test_no_warning_for_a_program_that_just_fits_or_for_a_comment():
    assert (
        sapphire_sim.run("# define the ring\n# `define A\n" + "nop\n" * 255 + "end").warnings == ()
    )


def test_a_label_between_debug_instructions_runs_only_those_after_it():
    loop = "random (r0)\nagain: random (r1)\nc0 = c0 + 1\nflag = compare (c0, 3)\n"
    assert run(f"{loop}if (flag == -1) goto again").cycles == 4 + 16 + 3 * (16 + 6)
