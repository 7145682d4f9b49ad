"""Each NumPy kernel against the hardware's algorithm, and both against the mathematics."""

import random

import numpy as np
import pytest
import sympy
from helpers import table

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.core import alu, ntt, reference, samplers
from sapphire_sim.core.generators import stream_of
from sapphire_sim.isa.architecture import DIMENSIONS, Ring

MEASURED = [int(row["q"]) for row in table("measurements/barrett.csv")]
LARGEST_NTT_PRIME = 16760833  # below 2**24, and 1 modulo 4096
RINGS = [
    Ring(n, q) for q in [*MEASURED, 257, LARGEST_NTT_PRIME] for n in DIMENSIONS if q % (2 * n) == 1
]
MODES = ["DIF_NTT", "DIF_INTT", "DIT_NTT", "DIT_INTT"]
MAX_ENTRY = 2**24 - 1


def reversed_order(values):
    width = len(values).bit_length() - 1
    return [values[int(f"{i:0{width}b}"[::-1], 2)] for i in range(len(values))]


@pytest.mark.parametrize("q", [*MEASURED, 2, 3, 8192, 2**23, 1000003, MAX_ENTRY])
def test_modular_operations_equal_the_barrett_datapath(q):
    rng = random.Random(q)
    edges = [0, 1, q // 2, q - 2, q - 1]
    pairs = [(a, b) for a in edges for b in edges]
    pairs += [(rng.randrange(q), rng.randrange(q)) for _ in range(2000)]
    a, b = np.array(pairs).T
    for op, hardware in ("ADD", reference.add), ("SUB", reference.subtract):
        assert alu.modular(op, a, b, q).tolist() == [hardware(x, y, q) for x, y in pairs]
    products = [x * y % q for x, y in pairs]
    assert [reference.multiply(x, y, q) for x, y in pairs] == products
    assert alu.modular("MUL", a, b, q).tolist() == products


@pytest.mark.parametrize("shift", [0, 1, 23, 24, 25, 63, 64, 65, MAX_ENTRY])
def test_shifts_keep_24_bits(shift):
    for value in 0xABCDEF, np.array([0xABCDEF]):
        assert alu.bitwise("LSHIFT", value, shift) == 0xABCDEF * pow(2, shift, 2**24) % 2**24
        assert alu.bitwise("RSHIFT", value, shift) == 0xABCDEF >> shift


@pytest.mark.parametrize("q", [2, 7, 8, 7681, 8192])
def test_summaries_follow_their_definitions(q):
    batch = np.random.default_rng(q).integers(0, 2**24, (3, 64))
    batch[0] %= q
    batch[1] = q // 2
    centred = [[a % q if a % q <= q // 2 else a % q - q for a in row] for row in batch.tolist()]
    assert alu.infinity_norm(batch, q).tolist() == [max(map(abs, row)) for row in centred]
    assert alu.centred_sum(batch, q).tolist() == [abs(sum(row)) % q for row in centred]
    assert alu.modular_sum(batch, q).tolist() == [sum(row) % q for row in centred]


@pytest.mark.parametrize("ring", RINGS, ids=str)
def test_default_roots_are_the_smallest(ring):
    n, q, _ = ring
    primitive = [min(sympy.nthroot_mod(q - 1, k, q, all_roots=True)) for k in (n // 2, n)]
    assert list(ntt.roots(ring)) == primitive


@pytest.mark.slow
@pytest.mark.parametrize("ring", RINGS, ids=str)
def test_transforms_equal_the_constant_geometry_schedule(ring):
    n, q, _ = ring
    omega, psi = ntt.roots(ring)
    batch = np.random.default_rng(n + q).integers(0, q, (2, n))
    batch[1] = q - 1
    for mode in MODES:
        expected = [reference.transform(row, mode, omega, q) for row in batch.tolist()]
        assert ntt.transform(batch, mode, ring).tolist() == expected
        assert ntt.transform(batch[0], mode, ring).tolist() == expected[0]
    for inverse in False, True:
        expected = [reference.mult_psi(row, psi, q, inverse=inverse) for row in batch.tolist()]
        assert ntt.mult_psi(batch, ring, inverse=inverse).tolist() == expected


@pytest.mark.parametrize("mode", MODES)
def test_the_schedule_computes_the_definition(mode):
    n, q, omega = 64, 7681, pow(17, 120, 7681)
    root = pow(omega, -1, q) if "INTT" in mode else omega
    a = random.Random(mode).choices(range(q), k=n)
    spectrum = [sum(a[j] * pow(root, j * k, q) for j in range(n)) % q for k in range(n)]
    if mode.startswith("DIF"):
        assert reference.transform(a, mode, omega, q) == reversed_order(spectrum)
    else:
        assert reference.transform(reversed_order(a), mode, omega, q) == spectrum


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("n", [1024, 2048])
def test_floats_stay_exact_at_the_extremes(n, mode):
    """Full 24-bit inputs, signed to match each row of the first matrix: its largest sums."""
    ring = Ring(n, LARGEST_NTT_PRIME)
    first, twiddles, *_ = ntt._plan(ring, mode)
    assert len(first) <= 32
    grid = (first.T > 0) * MAX_ENTRY
    worst = (
        np.resize(grid.T, twiddles.T.shape).T if "DIF" in mode else np.resize(grid, twiddles.shape)
    )
    noise = np.random.default_rng(n).integers(0, 2, n) * MAX_ENTRY
    for poly in worst.reshape(n), np.full(n, MAX_ENTRY), noise:
        expected = reference.transform((poly % ring.q).tolist(), mode, ntt.roots(ring)[0], ring.q)
        assert ntt.transform(poly, mode, ring).tolist() == expected


def primes_around_the_shortcut(n, mode):
    """The last prime whose twiddled values are not reduced, and the first whose are."""
    primes = [q for q in range(2 * n + 1, 400_000, 2 * n) if sympy.isprime(q)]
    twice = [ntt._plan(Ring(n, q), mode).reduces_twice for q in primes]
    return primes[len(twice) - 1 - twice[::-1].index(False)], primes[twice.index(True)]


@pytest.mark.parametrize("mode", ["DIF_NTT", "DIT_INTT"])
@pytest.mark.parametrize("n", DIMENSIONS)
def test_floats_stay_exact_where_a_reduction_is_left_out(n, mode):
    """Inputs built to bring ±q/2 to the twiddles, signed for the second product's largest sums."""
    for q in primes_around_the_shortcut(n, mode):
        ring = Ring(n, q)
        first, twiddles, second, *_ = ntt._plan(ring, mode)
        if "DIT" in mode:
            first, twiddles, second = first.T, twiddles.T, second.T
        heaviest = second[:, np.abs(second).sum(axis=0).argmax()]
        wanted = (np.sign(twiddles) * np.sign(heaviest)).astype(np.int64) * (q // 2)
        # The first matrix is a small transform, so its inverse is its own entries' inverses.
        inverse = np.array([[pow(int(x), -1, q) for x in row] for row in first.T])
        grid = inverse @ wanted % q * pow(len(first), -1, q) % q
        assert not ((first.astype(np.int64) @ grid - wanted) % q).any()
        poly = (grid.T if "DIT" in mode else grid).reshape(n)
        expected = reference.transform(poly.tolist(), mode, ntt.roots(ring)[0], q)
        raised = poly + (MAX_ENTRY - poly) // q * q
        assert ntt.transform(np.array([poly, raised]), mode, ring).tolist() == [expected] * 2


@pytest.mark.parametrize("q", [2, 3329, 8192, 8380417, MAX_ENTRY])
def test_a_batch_is_reduced_as_one_polynomial_is(q):
    values = np.random.default_rng(q).integers(-(2**53), 2**53, 4096)
    values[:6] = 0, -1, q, -q, MAX_ENTRY**2, -(2**53)
    assert alu.residue(values, q).tolist() == [value % q for value in values.tolist()]


SAMPLERS = [
    *(
        ("rejection", q, (sapphire().rejection_bound(q),))
        for q in (2, 3329, 7681, 8192, 8193, 65537, 8404993, MAX_ENTRY)
    ),
    *(("binomial", 7681, (k,)) for k in (1, 4, 16, 17, 32)),
    ("binomial", 3, (32,)),
    ("cumulative", 12289, (10, (67, 196, 304, 387, 443, 477, 496, 505, 509, 511))),
    ("cumulative", 3, (32, tuple(range(0, 2**31 + 1, 2**27)))),
    ("cumulative", 7681, (1, (0, 1))),
    *(("uniform", 7681, parameters) for parameters in ((0, None), (1, None), (2, 9), (7680, None))),
    ("uniform", MAX_ENTRY, (MAX_ENTRY - 1, None)),
    *(("trinary_weight", 7681, (m,)) for m in (0, 1, 40, 63)),
    *(("trinary_counts", 2, counts) for counts in ((0, 0), (0, 5), (5, 0))),
    *(("trinary_counts", 7681, counts) for counts in ((10, 20), (31, 32))),
    *(("trinary_density", 7681, (rho,)) for rho in (2, 16, 128)),
]


@pytest.mark.parametrize("prng", ["SHAKE-128", "SHAKE-256"])
@pytest.mark.parametrize(("name", "q", "parameters"), SAMPLERS, ids=str)
def test_samplers_equal_the_word_at_a_time_hardware(name, q, parameters, prng):
    keys = [(prng, random.Random(i).randbytes(32), 65535 - i, i) for i in range(12)]
    hardware = [reference.Prng(*key) for key in keys]
    expected = [getattr(reference, name)(each, 64, q, *parameters) for each in hardware]
    used = [each.words_used for each in hardware]
    streams = [stream_of(*key) for key in keys]
    kernel = getattr(samplers, name)

    alone = [kernel(stream, 64, q, *parameters) for stream in streams]
    assert [(poly.tolist(), words) for poly, words in alone] == list(
        zip(expected, used, strict=True)
    )

    def together(count):
        return np.array([stream(count) for stream in streams]).reshape(3, 4, count)

    polys, words = kernel(together, 64, q, *parameters)
    assert polys.reshape(12, 64).tolist() == expected
    assert np.broadcast_to(words, (3, 4)).ravel().tolist() == used


def test_samplers_draw_on_through_any_run_of_rejections():
    def unlucky(first_words):
        return lambda count: np.concatenate((first_words, np.arange(count)))[:count].astype("u4")

    poly, used = samplers.rejection(unlucky(np.full(5000, 8191)), 64, 7681, 7681)
    assert (poly.tolist(), used) == (list(range(64)), 5064)
    poly, used = samplers.trinary_weight(unlucky(np.zeros(5000)), 64, 7681, 3)
    assert (poly.tolist(), used) == ([1, 1, 1] + [0] * 61, 5003)
