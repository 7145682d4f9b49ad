"""Clobbered values, operands of q or more, and mixed SHA-3 widths."""

import hashlib

import numpy as np
import pytest
from helpers import CONFIG, run, source, write
from hypothesis import given
from hypothesis import strategies as st

NTT = "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)\n"
ADD = "poly_op (op = ADD, poly_dst = 65, poly_src = 0)\n"
TOO_BIG = "reg = 8000\npoly_op (op = CONST_OR, poly_dst = 0, poly_src = 64)\nreg = 1\n"


def warned_lines(result):
    return [int(warning.split(":")[1]) for warning in result.warnings]


@pytest.mark.parametrize(
    "reader",
    [
        ADD,
        'save (poly = 0, "p")',
        "sha3_256_absorb (poly = 0)",
        "reg = (poly = 0)[5]",
        "reg = max (poly = 0)",
        "poly_op (op = MUL, poly_dst = 0, poly_src = 64)",
        "flag = eq_check (poly0 = 64, poly1 = 0)",
    ],
)
def test_reading_a_transforms_source_warns_and_names_both_lines(reader):
    (warning,) = run(NTT + reader).warnings
    assert warning.startswith("<string>:3:1: warning:")
    assert "polynomial 0 was clobbered by the transform at <string>:2," in warning


@pytest.mark.parametrize(
    ("statement", "clobbers"),
    [
        ("mult_psi (poly = 0)", True),
        ("mult_psi_inv (poly = 0)", True),
        ("poly_copy (poly_dst = 1, poly_src = 0)", True),
        ("flag = eq_check (poly0 = 0, poly1 = 64)", True),
        *((f"poly_op (op = {op}, poly_dst = 64, poly_src = 0)", True) for op in ("ADD", "MUL")),
        ("poly_op (op = CONST_MUL, poly_dst = 64, poly_src = 0)", False),
        (NTT, False),
    ],
)
def test_which_instructions_clobber_tmp(statement, clobbers):
    result = run(f"tmp = 5\n{statement}\nreg = tmp")
    assert len(result.warnings) == clobbers
    assert (result.registers["reg"] != 5) == clobbers
    assert result.registers["reg"] == result.registers["tmp"]
    assert run(f"{statement}\ntmp = 5\nreg = tmp").warnings == ()


def test_junk_is_below_q_stays_put_and_follows_the_seed():
    body = NTT + 'save (poly = 0, "a")\nsave (poly = 0, "b")'
    first, again, other = (run(body, seed=seed).saved for seed in (1, 1, 2))
    assert first["a.npy"].tolist() == first["b.npy"].tolist() == again["a.npy"].tolist()
    assert first["a.npy"].tolist() != other["a.npy"].tolist()
    assert 0 <= first["a.npy"].min() < first["a.npy"].max() < 7681


def test_a_line_warns_once_through_loops_and_iterations(cli):
    loop = f"a: {NTT}c0 = c0 + 1\nflag = compare (c0, 9)\nif (flag == -1) goto a\n{ADD}"
    assert warned_lines(run(loop)) == [2, 6]
    assert cli(write("p.s", source(loop)), "--iter", 3).err.count("warning") == 2


@pytest.mark.parametrize("q", [7681, 257])
def test_printing_changes_no_junk_and_junk_is_below_the_q_in_force(cli, q):
    body = f"""{NTT.replace("64", "16")}print (poly = 0)
        config (n = 64, q = {q})
        init (poly = 0)
        reg = sum (poly = 1)
        save (poly = 2, "junk")
        mult_psi (poly = 0)"""
    write("p.s", source(body, "config (n = 256, q = 7681)\n"))
    quiet, verbose = (cli("p.s", "--seed", 3, "--json", *flag) for flag in ([], ["--verbose"]))
    assert quiet.json == verbose.json
    assert q // 2 < np.load("junk.npy").max() < q


def test_refilling_a_polynomial_by_coefficients_cures_it():
    fill = "a: (poly = 0)[c0] = reg\nc0 = c0 + 1\nflag = compare (c0, {})\nif (flag == -1) goto a\n"
    whole = run(f"{NTT}reg = 7\n{fill.format(64)}{ADD}")
    assert whole.warnings == ()
    assert whole.poly(65).tolist() == [7] * 64
    short = run(f"{NTT}reg = 7\n{fill.format(63)}reg = (poly = 0)[62]\n{ADD}")
    assert warned_lines(short) == [9]
    assert short.poly(65).tolist()[:63] == [7] * 63


SLOTS = st.tuples(st.sampled_from([64, 128, 256]), st.integers(0, 255), st.integers(0, 3))


@pytest.mark.slow
@given(st.lists(st.tuples(st.sampled_from(["clobber", "init", "poke", "peek", "sum"]), SLOTS)))
def test_tracking_equals_a_flag_for_every_entry_across_configs(actions):
    junk = np.zeros(256, dtype=bool)
    lines, expected = [], []
    for action, (n, entry, _) in actions:
        slot, index = divmod(entry, n)
        entries = slice(slot * n, slot * n + n)
        lines.append(f"config (n = {n}, q = 7681)")
        if (
            junk[entry]
            if action == "peek"
            else action in ("clobber", "sum") and junk[entries].any()
        ):
            expected.append(len(lines) + 2)
        if action in ("clobber", "init"):
            junk[entries] = action == "clobber"
        junk[entry] &= action != "poke"
        statements = {
            "clobber": f"transform (mode = DIF_NTT, poly_dst = {4096 // n}, poly_src = {slot})",
            "init": f"init (poly = {slot})",
            "poke": f"(poly = {slot})[{index}] = reg",
            "peek": f"reg = (poly = {slot})[{index}]",
            "sum": f"reg = sum (poly = {slot})",
        }
        lines.append(statements[action])
    assert warned_lines(run("\n".join(lines))) == expected


def test_asking_for_a_clobbered_polynomial_from_python_warns():
    with pytest.warns(RuntimeWarning, match="clobbered"):
        assert run(NTT).poly(0).any()


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (ADD, [319] * 64),
        ("poly_op (op = CONST_MUL, poly_dst = 65, poly_src = 0)", [319] * 64),
        ("transform (mode = DIF_NTT, poly_dst = 65, poly_src = 0)", [319 * 64 % 7681] + [0] * 63),
        ("shift_poly (ring = x^N+1, poly_dst = 65, poly_src = 0)", [7681 - 319] + [8000] * 63),
    ],
)
def test_an_operand_of_q_or_more_gives_the_true_residue_and_warns(statement, expected):
    result = run(TOO_BIG + statement)
    assert result.poly(65).tolist() == expected
    assert warned_lines(result) == [5]
    assert "8000, which is not below q = 7681" in result.warnings[0]


@pytest.mark.parametrize(
    "body",
    [
        "reg = 7681\ntmp = tmp + reg",
        "tmp = 7681\ntmp = tmp * reg",
        "reg = 7681\npoly_op (op = CONST_ADD, poly_dst = 64, poly_src = 0)",
        "reg = 7681\n(poly = 0)[63] = reg\nreg = max (poly = 0)",
        f"{TOO_BIG}poly_copy (poly_dst = 1, poly_src = 0)\nmult_psi (poly = 1)",
        "rej_sample (prng = SHAKE-128, seed = r0, poly = 0)\nconfig (n = 64, q = 257)\n" + ADD,
    ],
)
def test_a_large_value_is_noticed_however_it_got_there(body):
    assert warned_lines(run(body)) == [(CONFIG + body).strip().count("\n") + 1]


def test_large_values_are_no_fault_in_bitwise_work():
    body = "poly_op (op = CONST_AND, poly_dst = 66, poly_src = 0)\nreg = sum (poly = 66)\n"
    assert run(f"{TOO_BIG}{body}flag = eq_check (poly0 = 0, poly1 = 64)").warnings == ()


def test_the_digest_chooses_the_hash_and_the_other_width_warns():
    result = run("sha3_512_absorb (r0)\nr1 = sha3_256_digest")
    assert result.registers["r1"] == hashlib.sha3_256(bytes(32)).digest()
    assert warned_lines(result) == [3]
    assert "<string>:2 is for SHA3-512" in result.warnings[0]
