"""Schemes on variants of the chip give the bytes that they give on Sapphire, or are refused."""

import csv

import numpy as np
import pytest
from helpers import refusal, run, write
from toolchains import require_compiler

import sapphire_sim
from sapphire_sim import Host, InputError, protocols
from sapphire_sim.protocols.routines import Routines

LARGE = {"cache_entries": 16384}


def fixed(q, bits=24):
    return {"multiplier": "fixed", "modulus": q, "entry_bits": bits}


def bytes_of(name, chip, **options):
    scheme = protocols.scheme(name, chip=chip, seed=5, **options)
    keys = scheme.keygen()
    if hasattr(scheme, "sign"):
        made = scheme.sign(keys.secret_key, b"message").signature
        assert scheme.verify(keys.public_key, b"message", made)
        assert not scheme.verify(keys.public_key, b"another", made)
        return keys.public_key, keys.secret_key, made
    sent = scheme.encaps(keys.public_key)
    assert scheme.decaps(keys.secret_key, sent.ciphertext).shared_secret == sent.shared_secret
    false = scheme.decaps(keys.secret_key, sent.ciphertext[::-1]).shared_secret
    return keys.public_key, keys.secret_key, sent.ciphertext, false


FAMILIES = ["ML-KEM-1024", "Kyber-v1-512", "NewHope-1024", "Saber", "ML-DSA-44", "qTESLA-I"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "chip"),
    [
        *((name, {"cache_entries": 32768, "keccak": False}) for name in FAMILIES),
        ("Frodo-640", LARGE),
        ("ML-KEM-512", {"cache_entries": 4096}),
        ("ML-KEM-1024", fixed(3329, 12) | {"ntt_max_n": 128}),
        ("Kyber-v1-768", fixed(7681, 13)),
        ("Kyber-v1-512", {"multiplier": "pseudo-configurable"}),
        ("NewHope-512", fixed(12289, 14)),
        ("ML-DSA-65", fixed(8380417)),
    ],
)
def test_the_bytes_are_sapphires(name, chip):
    assert bytes_of(name, chip) == bytes_of(name, None)


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["aes-256", "trivium"])
def test_another_generator_changes_only_chip_sampling(generator):
    chip = {"generator": generator}
    assert bytes_of("ML-KEM-512", chip) == bytes_of("ML-KEM-512", None)
    assert bytes_of("ML-KEM-512", chip, sampling="chip") != bytes_of(
        "ML-KEM-512", None, sampling="chip"
    )


@pytest.mark.slow
@pytest.mark.parametrize("bits", range(1, 12))
def test_decompression_without_a_second_modulus_on_every_value(bits):
    host = Host(chip=fixed(3329, 12))
    host.load(Routines("kyber.s", K=2, DV=bits)["U_VECTOR"])
    for values in np.resize(np.arange(1 << bits), (max(1, (1 << bits) // 256), 256)):
        host.write_poly("CIPHERTEXT", np.stack([0 * values, 0 * values, values]), n=256)
        host.launch()
        expected = (values * 3329 + (1 << (bits - 1))) >> bits
        assert host.read_poly("MESSAGE", n=256).tolist() == expected.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("du", [8, 9, 10, 11])
def test_compression_without_a_second_modulus_on_every_value(du):
    host, zeros = Host(chip=fixed(3329, 12)), np.zeros((2, 256), int)
    for values in np.resize(np.arange(3329), (14, 256)):
        host.load(Routines("kyber.s", K=2)["SECRET"])
        host.write_poly("ROW", zeros, n=256)
        host.launch()
        host.load(Routines("kyber.s", K=2, DU=du)["U_ROW"])
        host.write_poly("ROW", zeros, n=256)
        host.write_poly("NOISE", values, n=256)
        host.launch()
        expected = ((values << du) + 1664) // 3329 % (1 << du)
        assert host.read_poly("SUM", n=256).tolist() == expected.tolist()


@pytest.mark.slow
def test_a_larger_cache_holds_ml_kem_with_k_7():
    with pytest.raises(InputError, match=r"k = 7 needs 4352 entries in one bank.*holds 4096"):
        protocols.scheme("ML-KEM-768", k=7)
    assert len(bytes_of("ML-KEM-768", LARGE, k=7)[0]) == 384 * 7 + 32


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ML-KEM-768", {"chip": "cache_entries=4096"}, "needs 2304 entries.*holds 2048"),
        ("ML-KEM-768", {"chip": fixed(7681)}, "modulo 3329, but multiplier = fixed.*only 7681"),
        ("ML-KEM-768", {"chip": "ntt_max_n=64"}, "ntt_max_n = 64"),
        ("ML-KEM-768", {"chip": "program_words=16"}, "raise its program_words"),
        ("ML-KEM-768", {"chip": "keccak=false", "sampling": "chip"}, "only standard sampling"),
    ],
)
def test_a_scheme_that_does_not_fit_is_refused_by_the_key(name, options, message):
    with pytest.raises(InputError, match=message):
        bytes_of(name, **options)


def test_a_fixed_multiplier_refuses_another_modulus_but_the_adders_take_any():
    chip, pair = fixed(12289), "poly_dst = 64, poly_src = 0"
    for body in f"poly_op (op = MUL, {pair})", "mult_psi (poly = 0)", "tmp = tmp * reg":
        assert "modulo 7681, but multiplier = fixed takes only 12289" in refusal(body, chip=chip)
    assert run(f"poly_op (op = ADD, {pair})", chip=chip).cycles == 4 + 64 + 4


@pytest.mark.parametrize(
    ("chip", "answers"),
    [(None, 0b111), (fixed(3329), 0b001), ("multiplier=pseudo-configurable", 0b110),
     ("entry_bits=13", 0b011)],
)  # fmt: skip
def test_a_program_can_ask_what_the_multiplier_takes(chip, answers):
    body = "reg = can_multiply(3329) + 2 * can_multiply(7681) + 4 * can_multiply(1 << 14)"
    assert run(body, chip=chip).registers["reg"] == answers


@pytest.mark.slow
def test_known_answers_run_on_the_chip_and_a_case_without_room_is_skipped(cli):
    write("one.req", f"count = 0\nseed = {'07' * 48}\n")
    assert cli("kat", "one.req", "--scheme", "ML-KEM-1024", "-o", "large.rsp").status == 0
    assert cli("kat", "one.req", "--scheme", "ML-KEM-512", "-o", "small.rsp").status == 0
    report = sapphire_sim.kat("large.rsp", chip=fixed(3329, 12) | {"name": "Lean"})
    assert (report.to_dict()["passed"], report.to_dict()["chip"]["name"]) == (1, "Lean")
    assert "Chip: Lean" in str(report)
    assert cli("kat", "small.rsp", "--chip", "program_words=60").status == 0
    done = cli("kat", "large.rsp", "--chip", "program_words=60")
    assert done.status == 2 and "could be run" in done.err and "program_words" in done.err


@pytest.mark.slow
def test_every_report_of_a_scheme_names_the_chip_and_calls_no_assumption_exact(cli):
    chip = "--chip", "butterflies=2", "--chip", "name=Twin", "--chip", "keccak=false"
    commands = [
        ["protocol", "ML-KEM-512"],
        ["protocol", "ML-KEM-512", "--table"],
        ["protocol", "ML-KEM-512", "NewHope-512", "--csv", "out.csv"],
        ["protocol", "ML-KEM-512", "--step", "keygen", "--public-key", "p", "--secret-key", "s"],
        ["failures", "ML-KEM-512", "--iter", 2],
    ]
    for command in commands:
        done = cli(*command, *chip)
        assert "Chip: Twin, which is Sapphire with butterflies = 2" in done.out, done.err
        assert "exact" not in done.out
    with open("out.csv", encoding="utf-8-sig") as file:
        assert {row["chip"] for row in csv.DictReader(file)} == {"Twin"}
    assert (
        sapphire_sim.failures("ML-KEM-512", iterations=2, chip=LARGE).to_dict()["chip"]["changes"]
        == LARGE
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["my_kem", "my_signature"])
def test_the_templates_for_a_scheme_suit_a_larger_cache(cli, name):
    assert cli("examples", name).status == 0
    assert cli("protocol", f"{name}.py", "--chip", "cache_entries=16384").status == 0


@pytest.mark.slow
def test_a_c_header_for_another_cache_does_not_compile(cli):
    require_compiler()
    assert cli("asm", write("p.s", "nop\nend"), "-o", "q.h").status == 0
    write("m.c", '#include "q.h"\nint main(void) { return 0; }')
    assert cli("firmware", "m.c").status == 0
    assert "for cache_entries = 8192" in cli("firmware", "m.c", "--chip", "cache_entries=4096").err
