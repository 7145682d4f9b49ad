"""Saber's products are exact for every input. Its known answers are in test_known_answers.py."""

import hashlib
import math

import numpy as np
import pytest

from sapphire_sim import Host, InputError, protocols
from sapphire_sim.protocols import saber

SETS = {"LightSaber": (2, 5), "Saber": (3, 4), "FireSaber": (4, 3)}  # the rank, and mu/2
HALF = 1023 << 13


def product(a, b):
    whole = np.append(np.convolve(a, b), 0)
    return whole[:256] - whole[256:]


def fields(data, bits):
    number = int.from_bytes(data, "little")
    values = [number >> i & 2**bits - 1 for i in range(0, 8 * len(data), bits)]
    return np.array(values).reshape(-1, 256)


def public_key(matrix, s):
    rank = len(s)
    return [
        (sum(product(matrix[j, i], s[j]) for j in range(rank)) + 4) % 8192 >> 3 for i in range(rank)
    ]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("secret", ["largest", "just safe", "just unsafe"])
@pytest.mark.parametrize("name", SETS)
def test_the_worst_matrix_and_secret(name, secret, sign, monkeypatch):
    rank, eta = SETS[name]
    s, safe = np.full(256 * rank, eta), 2046**2 // (256 * rank)
    if secret != "largest":
        # As even as can be, which is the worst for its sum of squares.
        wanted = safe - (secret == "just safe")
        s[:] = low = math.isqrt(wanted // len(s))
        s[: (wanted - s @ s + 2 * low * (secret == "just unsafe")) // (2 * low + 1)] += 1
    assert (s @ s < safe) == (secret == "just safe")
    matrix = np.full((rank, rank, 256), -4096)
    monkeypatch.setattr(saber.sampling, "binomial_of", lambda *_: sign * s)
    monkeypatch.setattr(saber, "signed", lambda *_: matrix)
    host = Host()
    pk, _ = saber.Saber(name, {}, "standard").pke.keygen(host, bytes(32), bytes(32))
    assert (fields(pk[:-32], 10) == public_key(matrix, sign * s.reshape(rank, 256))).all()
    transforms = rank + rank * rank + (rank if secret == "just safe" else rank * rank)
    assert host.cost().breakdown["core"] > transforms * 1363


@pytest.mark.parametrize("name", SETS)
def test_a_secret_that_needs_the_slow_way_is_rarer_than_2_to_the_minus_500(name):
    """By Chernoff's bound. The slow way would show in the time."""
    rank, eta = SETS[name]
    chances = {x: math.comb(2 * eta, eta + x) / 4**eta for x in range(-eta, eta + 1)}
    bounds = [
        256 * rank * math.log2(sum(p * 2 ** (t * x * x) for x, p in chances.items()))
        - t * (2046**2 // (256 * rank))
        for t in np.linspace(0.01, 1, 100)
    ]
    assert min(bounds) < -500


def test_the_other_sums_are_safe_for_any_variant():
    assert HALF >= 256 * 4096 * 5 and HALF >= 1023 * 256 * 6 * 5 + 1024
    assert 2 * HALF + 4 < saber.PRIME < 2**24
    scheme = saber.Saber("Saber", {"l": 6, "mu": 10, "et": 9}, "standard")
    pke, s = scheme.pke, np.full((6, 256), -5)
    sk = sum(int(x) % 8192 << 13 * i for i, x in enumerate(s.ravel())).to_bytes(6 * 416, "little")
    v = 6 * product(np.full(256, 1023), s[0]) + 256 - 1 + 4 - (511 << 1)
    decrypted = pke.decrypt(Host(), sk, b"\xff" * scheme.sizes["ciphertext"])
    assert (fields(decrypted, 1) == v % 1024 >> 9).all()


def test_the_chips_form_is_saber_on_the_cores_streams():
    def words(seed, c0, c1):
        return np.frombuffer(hashlib.shake_128(seed + bytes((0, c0, 0, c1))).digest(1024), ">u4")

    keys = protocols.scheme("Saber", sampling="chip").keygen(randomness=bytes(range(96)))
    noise = np.array([words(bytes(range(32, 64)), j, 0) for j in range(3)])
    s = np.bitwise_count(noise >> 16 & 15).astype(int) - np.bitwise_count(noise & 15)
    matrix = np.array([[words(keys.public_key[-32:], i, j) for j in range(3)] for i in range(3)])
    assert (fields(keys.public_key[:-32], 10) == public_key(matrix.astype(int) + 4096, s)).all()
    assert (fields(keys.secret_key[:1248], 13) == s % 8192).all()


def test_bad_input():
    scheme = protocols.scheme("Saber", seed=1)
    keys = scheme.keygen()
    with pytest.raises(InputError, match="malformed: it holds a coefficient of size 5"):
        scheme.decaps(b"\5\0" + keys.secret_key[2:], bytes(1088))
    for changes, message in [({"l": 7}, "4608 entries"), ({"mu": 7}, "2, 4, 6, 8 or 10")]:
        with pytest.raises(InputError, match=message):
            protocols.scheme("Saber", **changes)


def test_too_few_bits_for_v_fail_to_decrypt(cli):
    def report(*options):
        return cli("failures", "Saber", *options, "--iter=20", "--seed=1", "--json").json

    assert (report()["failures"], report("-Det=1", "-Dmu=10", "-Dl=6")["failures"]) == (0, 20)
