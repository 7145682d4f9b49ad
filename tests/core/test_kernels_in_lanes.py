"""The kernels of a batch, plain and compiled, against hashlib, integers and the hardware's way."""

import hashlib
import operator
import os
import subprocess
import sys

import numpy as np
import pytest

from sapphire_sim.core import alu, keccak, ntt, reference, samplers
from sapphire_sim.core.generators import stream_of
from sapphire_sim.isa.architecture import DIMENSIONS, Ring
from sapphire_sim.support import fast

MAX_ENTRY = 2**24 - 1
MODES = ["DIF_NTT", "DIF_INTT", "DIT_NTT", "DIT_INTT"]


def in_padded_rows(values):
    """Gives a copy that is laid out as a slot of a batch's cache is."""
    return np.tile(values.astype(alu.LANE_ENTRY), 2)[:, : values.shape[1]]


@pytest.mark.parametrize(
    ("function", "name"),
    [
        ("SHA3-256", "sha3_256"),
        ("SHA3-512", "sha3_512"),
        ("SHAKE-128", "shake_128"),
        ("SHAKE-256", "shake_256"),
    ],
)
def test_lanes_hash_as_hashlib_does_around_every_edge_of_a_block(either_way, function, name):
    rate, rng = hashlib.new(name).block_size, np.random.default_rng(0)
    edges = [0, 1, 7, 8, rate - 1, rate, rate + 1, 2 * rate - 1, 3 * rate]
    for lanes, size in zip([0, 1, 4, 5, 7, 8, 9, 16, 17] * 2, edges + edges[::-1], strict=True):
        messages = rng.integers(0, 256, (size, lanes), np.uint8).T
        for length in [(each,) for each in edges] if "shake" in name else [()]:
            hashed = keccak.hash_lanes(function, messages, *length)
            expected = [hashlib.new(name, row.tobytes()).digest(*length) for row in messages]
            assert keccak.as_list(hashed) == expected


@pytest.mark.slow
def test_a_processor_without_wide_vectors_hashes_alike(folder):
    pytest.importorskip("numba")
    code = (
        "import numpy; from sapphire_sim.core.keccak import *; print(vector_bits(), "
        "hash_lanes('SHA3-256', numpy.arange(5, dtype='u1')[:, None]).tobytes().hex())"
    )
    setup = {fast.VARIABLE: "always", "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(folder)}
    shown = subprocess.check_output([sys.executable, "-c", code], env=os.environ | setup, text=True)
    digests = [hashlib.sha3_256(bytes([byte])).hexdigest() for byte in range(5)]
    assert shown.split() == ["128", "".join(digests)]


@pytest.mark.parametrize("q", [2, 3, 49, 3329, 8192, 65536, 65537, 8380417, 2**23, MAX_ENTRY])
@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL"])
def test_modular_arithmetic_is_exact_for_any_entries(either_way, op, q):
    rng, exact = np.random.default_rng(q), getattr(operator, op.lower())
    for largest in q - 1, 65535, 65536, MAX_ENTRY:
        top = largest // q * q
        edges = np.clip([0, 1, q - 1, q, top - 1, top, top + 1, largest], 0, largest)
        a, b = rng.integers(0, largest + 1, (2, 9, 256))
        a[:8, :8], b[:8, :8] = edges, edges[:, None]
        for other in b, b[0], b[:, :1], largest:
            out = in_padded_rows(a)
            alu.modular(op, out, other, q, out)
            assert np.array_equal(out, exact(a, other) % q)
        out = b.ravel()[:512].copy()
        alu.modular(op, a.ravel()[:512], out, q, out)
        assert np.array_equal(out, exact(a, b).ravel()[:512] % q)


@pytest.mark.parametrize("q", [12289, 133121, 16760833])
@pytest.mark.parametrize("n", DIMENSIONS)
def test_transforms_equal_their_definition_for_entries_of_any_size(either_way, n, q):
    ring, rng = Ring(n, q), np.random.default_rng(n)
    if q % (2 * n) != 1:
        ring = Ring(n, q := 65537)
    order, some = ntt.bit_reversal(n), [0, 1, n - 1, *rng.integers(0, n, 13)]
    for mode in MODES:
        root = pow(ntt.roots(ring)[0], -1 if "INTT" in mode else 1, q)
        rows = np.array([pow(root, i, q) for i in range(n)])[np.outer(some, np.arange(n)) % n]
        # The sizes lie on both sides of the limit below which a batch leaves out a reduction.
        for largest in 1, 1 << 8, q - 1, 1 << 17, 1 << 20, MAX_ENTRY:
            natural = rng.integers(0, largest + 1, (8, n))
            natural[0], natural[1:4] = largest, (rows[1:4] > q // 2) * largest
            given = in_padded_rows(natural if "DIF" in mode else natural[:, order])
            out = ntt.transform(given, mode, ring, in_padded_rows(given))
            assert np.array_equal(out[2], ntt.transform(given[2].astype(np.int64), mode, ring))
            spectrum = out[:, order] if "DIF" in mode else out
            assert np.array_equal(spectrum[:, some], natural @ rows.T % q)


@pytest.mark.parametrize(
    ("name", "q", "parameters"),
    [
        *(("binomial", 7681, (k,)) for k in (1, 8, 16, 17, 32)),
        *(("binomial", q, (4,)) for q in (3, 4, 5)),
        ("rejection", 12289, (5 * 12289,)),
        ("rejection", 8193, (8193,)),
        ("rejection", MAX_ENTRY, (MAX_ENTRY,)),
        ("uniform", 7681, (2, 9)),
        ("uniform", 7681, (0, None)),
        ("uniform", MAX_ENTRY, (MAX_ENTRY - 1, None)),
    ],
    ids=str,
)
def test_samplers_equal_the_hardware_in_every_lane(either_way, name, q, parameters):
    seeds = [bytes([lane]) * 32 for lane in range(9)]
    hardware = [reference.Prng("SHAKE-256", seed, 3, 4) for seed in seeds]
    expected = [getattr(reference, name)(each, 64, q, *parameters) for each in hardware]
    polys, used = getattr(samplers, name)(stream_of("SHAKE-256", seeds, 3, 4), 64, q, *parameters)
    assert polys.tolist() == expected
    assert np.broadcast_to(used, 9).tolist() == [each.words_used for each in hardware]


def test_one_unlucky_lane_makes_all_draw_on(either_way):
    words = np.tile(np.arange(9000, dtype=np.uint32) % 7000, (3, 1))
    words[1, :1000] = 8191
    polys, used = samplers.rejection(lambda count: words[:, :count].copy(), 64, 7681, 7681)
    assert polys.tolist() == [list(range(first, first + 64)) for first in (0, 1000, 0)]
    assert used.tolist() == [64, 1064, 64]
