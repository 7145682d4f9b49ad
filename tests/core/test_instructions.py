"""What each instruction does, and what it costs."""

import hashlib

import numpy as np
import pytest
from helpers import run
from instruction_cases import A_BYTES, CASES, SEED, STREAM, A, B

import sapphire_sim


@pytest.mark.parametrize(("body", "cycles", "state"), CASES, ids=[case[0][:60] for case in CASES])
def test_instruction(body, cycles, state):
    result = run(body, polys={0: A, 64: B}, registers={"r0": SEED})
    assert result.cycles == cycles + 4  # with `config` and `end`
    assert result.warnings == ()
    for place, value in state.items():
        if isinstance(place, str):
            assert result.registers[place] == value
        else:
            assert result.poly(place).tolist() == list(value)


@pytest.mark.parametrize(
    "config", ["n = 64, q = 7681", "n = 128, q = 3329, psi = 17", "n = 2048, q = 8380417"]
)
def test_the_transforms_multiply_polynomials(config):
    n, q = (int(part.split("=")[1]) for part in config.split(",")[:2])
    a, b = np.random.default_rng(n).integers(0, q, (2, n))
    result = run(
        """
        mult_psi (poly = 0)
        transform (mode = DIF_NTT, poly_dst = RIGHT, poly_src = 0)
        mult_psi (poly = RIGHT + 1)
        transform (mode = DIF_NTT, poly_dst = 1, poly_src = RIGHT + 1)
        poly_op (op = MUL, poly_dst = 1, poly_src = RIGHT)
        transform (mode = DIT_INTT, poly_dst = RIGHT, poly_src = 1)
        mult_psi_inv (poly = RIGHT)
        """,
        f"config ({config})\n",
        defines={"RIGHT": 4096 // n},
        polys={0: a, 4096 // n + 1: b},
    )
    full = np.append(np.convolve(a, b), 0)
    assert result.poly(4096 // n).tolist() == ((full[:n] - full[n:]) % q).tolist()


def test_a_config_without_psi_goes_back_to_the_default_roots():
    body = "mult_psi (poly = 0)"
    plain = run(body, "config (n = 256, q = 7681)\n", polys={0: [1] * 256})
    configs = "config (n = 256, q = 7681, psi = 7146)\nconfig (n = 256, q = 7681)\n"
    assert plain.poly(0)[1] == run(body, configs, polys={0: [1] * 256}).poly(0)[1] == 62


def test_a_long_message_is_hashed_whole():
    loop = "again: sha3_512_absorb (poly = 0)\nc0 = c0 + 1\nflag = compare (c0, 700)\n"
    result = run(f"{loop}if (flag == -1) goto again\nr0 || r1 = sha3_512_digest", polys={0: A})
    digest = result.registers["r0"] + result.registers["r1"]
    assert digest == hashlib.sha3_512(A_BYTES * 700).digest()


@pytest.mark.parametrize(
    ("unit", "statement"),
    [
        ("keccak", "sha3_init"),
        ("keccak", "r0 = sha3_256_digest"),
        ("keccak", f"rej_sample ({STREAM}, poly = 0)"),
        ("sampler", f"rej_sample ({STREAM}, poly = 0)"),
        ("ntt", "mult_psi_inv (poly = 0)"),
    ],
)
def test_a_gated_unit_is_a_fault_until_it_is_ungated(unit, statement):
    ungate = "clock_config (keccak = UNGATE, ntt = UNGATE, sampler = UNGATE)\n"
    gate = ungate.replace(f"{unit} = UNGATE", f"{unit} = GATE")
    with pytest.raises(sapphire_sim.RunError, match=f"(?s):3:1: error: .*{unit} = UNGATE"):
        run(gate + statement)
    assert run(gate + ungate + statement).instructions == 5


def test_an_operand_that_fits_only_some_paths_is_checked_on_the_path_taken():
    body = "if (flag == 0) goto use\nconfig (n = 2048, q = 12289)\nuse: init (poly = 100)"
    assert run(body).instructions == 4
    with pytest.raises(sapphire_sim.RunError, match=r":4:6: error: .* 0 to 3"):
        run(body, registers={"flag": 1})


def test_the_instruction_limit_is_exact():
    assert run("nop", max_instructions=3).instructions == 3
    with pytest.raises(sapphire_sim.RunError, match="after 2 instructions"):
        run("nop", max_instructions=2)
