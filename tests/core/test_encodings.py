"""The seven encodings against their definitions, in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from helpers import run

from sapphire_sim.core import encodings
from sapphire_sim.isa.operands import ENCODINGS, MESSAGE_ENCODINGS

N = 512
MODULI = [3329, 7681, 7683, 8192, 8194, 12289]


def nearest(value):
    return math.floor(value + Fraction(1, 2))


def defined_bits(poly, encoding, q):
    if encoding == "RECON_SIMPLE":
        return [nearest(Fraction(q, 4)) <= a <= nearest(Fraction(3 * q, 4)) for a in poly]
    if encoding == "TRUNC_256_MSB":
        return [(a >> (math.floor(math.log2(q)) - 1)) % 2 for a in poly[:256]]
    if encoding in ("BINARY_0RED", "TRUNC_256"):
        return [nearest(Fraction(2 * a, q)) % 2 for a in poly][: 256 if "256" in encoding else N]
    copies = int(encoding[7])
    limit = {2: Fraction(q, 2), 4: q, 8: 2 * q}[copies]
    return [
        sum(abs(a - q // 2) for a in poly[i :: N // copies]) <= limit for i in range(N // copies)
    ]


@pytest.mark.parametrize("q", MODULI)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_decoding(encoding, q):
    rng = np.random.default_rng(q)
    near_limits = rng.choice([q // 4, 3 * q // 4], (4, N)) + rng.integers(-1, 3, (4, N))
    batch = np.concatenate((near_limits, rng.integers(0, q, (2, N))))
    for poly, decoded in zip(batch.tolist(), encodings.decode(batch, encoding, q), strict=True):
        number = sum(int(bit) << i for i, bit in enumerate(defined_bits(poly, encoding, q)))
        assert decoded.tobytes() == number.to_bytes(encodings.message_bytes(encoding, N), "little")


@pytest.mark.parametrize("q", MODULI)
@pytest.mark.parametrize("encoding", MESSAGE_ENCODINGS)
def test_random_messages_are_well_formed(encoding, q):
    result = run(f'random (poly = 1, encoding = {encoding}, "m")', f"config (n = {N}, q = {q})\n")
    poly = result.poly(1).tolist()
    bits = defined_bits(poly, encoding, q)
    if encoding == "TRUNC_256_MSB":
        expected = [(2 * bit + 1) * 2 ** (math.floor(math.log2(q)) - 2) for bit in bits]
    else:
        expected = [bit * (q // 2) for bit in bits]
    expected = expected + [0] * 256 if "256" in encoding else expected * (N // len(bits))
    assert poly == expected == result.saved["m.npy"].tolist()
    assert 0.25 < np.mean(bits) < 0.75
