"""Bad programs: where the message points, and what it says would be right."""

import pytest
from helpers import refusal, source, words, write

import sapphire_sim
from sapphire_sim.support import limits

STREAM = "prng = SHAKE-128, seed = r0"
MACRO = "`macro m (a, b)\nreg = a\n`endmacro\n"
MISSPELT_ELSES = ["`elseif B", "`elifdef B", "`esle", "` else", "'else", "else"]

# The text after a `config` line; the line and column; what the message must hold.
REFUSED = [
    ("  mult_spi (poly = 0)", "2:3", "did you mean 'mult_psi'?"),
    ("reg = summ (poly = 0)", "2:7", "did you mean 'sum'?"),
    ("r0 = sha3_256_digst", "2:6", "did you mean 'sha3_256_digest'?"),
    ("init (3)", "2:7", "needs its name; expected init (poly = <poly>)"),
    ("init (poli = 3)", "2:7", "no operand 'poli'"),
    ("init (poly = 1, poly = 2)", "2:17", "given twice"),
    ("init", "2:1", "missing operand: poly"),
    ("init (poly = -1)", "2:14", "0 to 127"),
    ("init (poly = 1) init (poly = 2)", "2:17", "unexpected 'init'"),
    ("init (poly = 1\nnop", "2:6", "never closed"),
    ("init (poly = 1))", "2:16", "unexpected ')'"),
    ("nop; nop", "2:6", "a line holds one statement"),
    ("nop /* why */", "2:6", "comments start with '#'"),
    ("// why", "2:1", "comments start with '#'"),
    ("init (poly = 1) // why", "2:1", "comments start with '#'"),
    ("reg = 4 // half of it", "2:17", "comments start with '#'"),
    ("reg = tmp // copy", "2:7", "comments start with '#'"),
    ("reg = #5", "2:6", "without '#'"),
    ("reg = 12 289", "2:10", "unexpected '289'"),
    ("reg = 12,289", "2:9", "without commas"),
    ("reg = 1e3", "2:7", "not an integer"),
    ("reg = 10h", "2:7", "not an integer"),
    ("reg = 2¹³", "2:7", "write a power as 2**13"),
    ("reg = ٣", "2:7", "U+0663"),
    ("reg = -1", "2:7", "0 to 16777215"),
    ("reg = 1 / 0", "2:7", "division by zero"),
    ("reg = 2 ** -1", "2:7", "must not be negative"),
    ("reg = 1 < 2 < 3", "2:7", "do not chain"),
    ('reg = "5"', "2:7", "expected a number"),
    ("reg = c0", "2:7", "reg = VALUE, reg = tmp"),
    ("c0 = c1 + 1", "2:6", "c0 = c0 + VALUE"),
    ("c0 = c0 + 1 << 2", "2:6", "c0 = c0 + VALUE"),
    ("c0 += 1", "2:5", "c0 = c0 + VALUE"),
    ("c0 = c0 + 65536", "2:11", "0 to 65535"),
    ("c2 = 1", "2:1", "expected a register"),
    ("tmp = tmp + 1", "2:7", "tmp = tmp OP reg"),
    ("tmp = tmp / reg", "2:7", "tmp = tmp OP reg"),
    ("tmp = tmp MULT reg", "2:11", "did you mean 'MUL'?"),
    ("tmp = max (poly = 0)", "2:1", "reg = max (poly = <poly>)"),
    ("flag = 1", "2:8", "flag = compare"),
    ("compare (c0, 1)", "2:1", "flag = compare"),
    ("ﬂag = compare (c0, 65536)", "2:20", "0 to 65535"),
    ("flag = compare (r0, 1)", "2:17", "c0, c1, reg or tmp"),
    ("r1 || r0 = sha3_512_digest", "2:1", "r0 || r1 = sha3_512_digest"),
    ("(poly = 0)[64] = reg", "2:12", "0 to 63"),
    ("(poly = 0)[0] = tmp", "2:17", "from reg only"),
    ("reg = (poly = 0)[tmp]", "2:18", "c0 or c1"),
    ("my-loop: nop", "2:8", "a label is made of"),
    ("`define K-1 5", "2:9", "letters, digits"),
    *((f"`ifdef A\n{slip}\n`endif", "3:1", "`elsif NAME") for slip in MISSPELT_ELSES),
    ("reg = 20\u00ad2", "2:9", "U+00AD"),
    ("`define TMP 3\nflag = compare (TMP, 9)", "3:17", "c0, c1, reg or tmp"),
    ('`define OUT "a"\nsave (r0, OUTT)', "3:11", "did you mean 'OUT'?"),
    (MACRO + "m (1, c = 2)", "5:7", "no parameter 'c'"),
    (MACRO + "m (1, a = 2)", "5:7", "a is given twice"),
    ("m (1, 2)\n" + MACRO, "2:1", "above its first use"),
    ("a: goto a", "2:9", "if (flag ==|!= <value>) goto"),
    ("a: if (c0 == 1) goto a", "2:8", "after flag = compare"),
    ("a: if (flag == 2) goto a", "2:16", "-1, 0 or 1"),
    ("loop: if (flag == 0) goto Loop", "2:27", "did you mean 'loop'?"),
    ("poly_op (op = CONST_ADDD, poly_dst = 64, poly_src = 0)", "2:15", "mean 'CONST_ADD'?"),
    ("shift_poly (ring = x^N+2, poly_dst = 64, poly_src = 0)", "2:20", "x^N+1 or x^N-1"),
    ("flag = eq_check (poly0 = 64, poly1 = 65)", "2:26", "one must be 0 to 63"),
    ("rej_sample (prng = SHAKE-512,\n seed = r0, poly = 0)", "2:20", "SHAKE-128 or SHAKE-256"),
    (f"bin_sample ({STREAM},\n\n   k = 33, poly = 0)", "4:8", "1 to 32"),
    (f"rej_sample ({STREAM}, c0 = 1, poly = 0)", "2:1", "both c0 and c1"),
    (f"uni_sample ({STREAM}, eta = 7681, poly = 0)", "2:48", "0 to 7680"),
    (f"uni_sample ({STREAM}, eta = 4, bitlen = 3, poly = 0)", "2:60", "at least 4"),
    (f"uni_sample ({STREAM}, eta = 1, bitlen = 32, poly = 0)", "2:60", "at most 17"),
    (f"tri_sample_1 ({STREAM}, m = 64, poly = 0)", "2:48", "0 to 63"),
    (f"tri_sample_2 ({STREAM}, m0 = 32, m1 = 32, poly = 0)", "2:49", "at most 63"),
    (f"tri_sample_3 ({STREAM}, rho = 1/3, poly = 0)", "2:50", "1/64 or 1/128"),
    (f"tri_sample_3 ({STREAM}, rho = 4, poly = 0)", "2:50", "1/64 or 1/128"),
    ("config (n = 100, q = 7681)", "2:13", "1024 or 2048"),
    ("config (n = 64, q = 2**24)", "2:21", "2 to 16777215"),
    ("config (n = 64, q = 7681, psi = 2)", "2:33", "psi**64 = -1"),
    ("config (n = 64, q = 129)\nmult_psi (poly = 0)", "3:1", "not prime"),
    ("end\ninit (poly = 128)", "3:14", "0 to 127"),
    ('load (reg, "a")', "2:7", 'load (r0|r1, "FILE") or load (poly = <poly>, "FILE")'),
    ("load (r0, key)", "2:11", "in quotes"),
    ('load (r0, "key)', "2:6", "closing quote"),
    ('load (r0, "")', "2:11", "file's name"),
    ('load (r0, f"{KEY}")', "2:11", "'KEY' is not defined"),
    ('random (poly = 0, encoding = RECON_SIMPLE, "m")', "2:30", "TRUNC_256 or TRUNC_256_MSB"),
    ("encode_print (poly = 0, encoding = BINARY_ORED)", "2:36", "did you mean 'BINARY_0RED'?"),
    ("encode_print (poly = 0, encoding = TRUNC_256)", "2:36", "n of 256 or more"),
    ("`define SLOT 1\ninit (poly = SLOTT)", "3:14", "did you mean 'SLOT'?"),
    ("`define K\nreg = K", "3:7", "has no value"),
    ("`define A B\n`define B A + 1\nreg = A", "4:7", "in terms of itself"),
    ("`define reg 1", "2:9", "choose another name"),
    ("`define K = 3", "2:11", "`define NAME [VALUE]"),
    ("`define K 3 // rank\nreg = K", "3:7", "'rank' is not defined"),
    ("`defien K 3", "2:9", "did you mean '`define'?"),
    ("endif", "2:1", "did you mean '`endif'?"),
    ("`ifdef A B\n`endif", "2:10", "`ifdef NAME"),
    ("`ifdef A\n`endif A", "3:8", "expected `endif"),
    ("`ifdef A\n`else\n`else\n`endif", "4:1", "expected `endif"),
    ("`for i in range(2)\n`endif", "3:1", "expected `endfor"),
    ("`for i in 3\n`endfor", "2:11", "range(START, STOP)"),
    ("a: `define A", "2:4", "alone on its line"),
    ('`include "none.s"', "2:1", "cannot read none.s"),
    ('`error f"rank {2 + 3} is too large"', "2:1", "rank 5 is too large"),
    ("`cdt [2, 1]", "2:1", "falls from 2 to 1"),
    ("`cdt [1]\n`cdt [2]", "3:1", "one CDT"),
    (MACRO + "m (1)", "5:1", "missing argument: b; expected m (a, b)"),
    (MACRO + "m (1, 2, 3)", "5:10", "expected m (a, b)"),
    (MACRO + "mm (1, 2)", "5:1", "did you mean 'm'?"),
    (MACRO + MACRO, "5:8", "already defined at <string>:2"),
    ("`macro init\n`endmacro", "2:8", "is an instruction"),
    ("`macro m\na: nop\n`endmacro\nm\nif (flag == 0) goto a", "6:21", "local to it"),
]


@pytest.mark.parametrize(
    ("body", "place", "cure"), REFUSED, ids=[ascii(r[0][:50]) for r in REFUSED]
)
def test_refusal(body, place, cure):
    first_line = refusal(body).splitlines()[0]
    assert first_line.startswith(f"<string>:{place}: error: ")
    assert cure in first_line


def test_a_message_quotes_the_line_and_the_macro_calls():
    assert refusal("`macro m (p)\n\tinit (poly = p)\n`endmacro\nm (200)") == (
        "<string>:3:15: error: there is no polynomial 200: with n = 64 they are 0 to 127\n"
        "     init (poly = p)\n"
        "                  ^\n"
        "<string>:5:1: note: expanded from here\n"
        "    m (200)"
    )


def test_several_errors_are_reported_but_not_a_flood():
    assert refusal("one\nnop\ntwo").count("error:") == 2
    assert refusal("`for i in range(99)\nbad\n`endfor").count("error:") == 1
    assert refusal("bad\n" * 99).endswith("stopped after 20 errors")


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in refusal("reg = \x1b[31m")


def test_what_needs_a_config_must_follow_one():
    assert words("c0 = 1\nrandom (r0)\nsha3_init\ntmp = tmp & reg", config="")
    for body in "init (poly = 0)", "tmp = tmp + reg", 'load (poly = 0, "a")':
        assert "put `config" in refusal(body + "\nconfig (n = 64, q = 7681)", config="")


def test_a_table_that_does_not_fit_stops_the_program_before_it_starts(cli, folder):
    write(
        "p.s", source(f'`cdt [1, 2]\nsave (r0, "x")\ncdt_sample ({STREAM}, r = 4, s = 3, poly = 0)')
    )
    done = cli("p.s")
    assert done.status == 2
    assert "p.s:4:1: error: s must be at most the CDT's 2 entries" in done.err
    assert not (folder / "x.npy").exists()


DOUBLING = "`macro m0\n`endmacro\n" + "".join(
    f"`macro m{i + 1}\nm{i}\nm{i}\n`endmacro\n" for i in range(30)
)
PAST_A_LIMIT = {
    "source": ("#" * limits.SOURCE_BYTES, "4 MiB"),
    "statement": ("reg = 0" + " " * 5000 + "+ 1", "4096 characters"),
    "brackets": ("reg = " + "(" * 40 + "1" + ")" * 40, "deeper than 32"),
    "operations": ("reg = 1" + "+1" * 300, "200 operations"),
    "signs": ("reg = " + "-" * 3000 + "1", "200 operations"),
    "literal": ("reg = " + "9" * 4000, "256 bits"),
    "shift": ("reg = 1 << 10**70", "256 bits"),
    "squaring": ("`define A 2\n" + "`define A A * A\n" * 99, "256 bits"),
    "text": ('`define A "x"\n' + '`define A f"{A}{A}"\n' * 99, "4096 characters"),
    "definitions": (
        "".join(f"`define A{i} A{i + 1} + 1\n" for i in range(2000)) + "reg = A0",
        "nest too deeply",
    ),
    "blocks": ("`if 1\n" * 40, "deeper than 32"),
    "recursion": ("`macro m\nm\n`endmacro\nm", "deeper than 32"),
    "loop": ("`for i in range(10**50)\n`endfor", "200,000"),
    "loops": ("`for i in range(9999)\n`for j in range(9999)\n`endfor\n`endfor", "200,000 lines"),
    "macros": (DOUBLING + "m30", "200,000 lines"),
    "lines": ("a:\n" * 100_000, "100,000 lines"),
    "words": ("nop\n" * 70_000, "32,768 words"),
    "debug": ("`for i in range(70_000)\nprint (c0)\n`endfor", "16,384 debug"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_limits(name):
    body, limit = PAST_A_LIMIT[name]
    assert limit in refusal(body)


def test_includes_have_a_depth_and_no_cycles():
    for i in range(40):
        write(f"{i}.s", f'`include "{i + 1}.s"')
    assert "deeper than 32" in refusal('`include "0.s"')
    write("2.s", '`include "./0.s"')
    assert refusal('`include "0.s"').startswith("2.s:1:1: error: 0.s includes itself")


@pytest.mark.parametrize("defines", [{"a b": 1}, {"reg": 1}, {"K": ""}, {"K": "1 +"}, {"K": 1.5}])
def test_bad_definitions(defines):
    with pytest.raises(sapphire_sim.InputError, match="cannot define"):
        words("nop", defines=defines)
