"""A program and its expected state, for every row of the instruction table."""

import hashlib

import numpy as np

Q = 7681
A = np.arange(64) * 120  # in polynomial 0
B = Q - 1 - np.arange(64)  # in polynomial 64
SEED = bytes(range(32))  # in r0
STREAM = "prng = SHAKE-256, seed = r0"
WORDS = np.frombuffer(hashlib.shake_256(SEED + bytes(4)).digest(4 * 400), ">u4").astype(int)
A_BYTES = A.astype(">u4").tobytes()
SHA512 = hashlib.sha3_512(SEED + A_BYTES).digest()
DELTA = "init (poly = 1)\nreg = 1\n(poly = 1)[0] = reg\n"


def weight(values):
    return np.array([bin(value).count("1") for value in values])


def first_accepted(candidates, bound):
    at = np.flatnonzero(candidates < bound)[:64]
    return candidates[at], at[-1] + 1


def shake_256_cycles(words):
    return 53 + -(-33 * words // 34)


UNIFORM, UNIFORM_WORDS = first_accepted(WORDS % 8192, Q)
SMALL, SMALL_WORDS = first_accepted(WORDS % 8, 5)
# The program, its cycles, and the registers and polynomials that it leaves.
CASES = [
    ("nop", 2, {}),
    ("clock_config (keccak = GATE, ntt = GATE, sampler = GATE)", 2, {}),
    ("c0 = 65535\nc0 = c0 + 2\nc1 = c1 - 1", 6, {"c0": 1, "c1": 65535}),
    ("tmp = 0xFFFFFF\nreg = tmp", 4, {"reg": 0xFFFFFF}),
    ("tmp = 3\nreg = 5\ntmp = tmp - reg", 6, {"tmp": Q - 2}),
    ("tmp = 6\nreg = 3\ntmp = tmp XOR reg", 6, {"tmp": 5}),
    ("c1 = 4\nflag = compare (c1, 5)", 4, {"flag": -1}),
    ("reg = 6\nflag = compare (reg, 5)", 4, {"flag": 1}),
    ("tmp = 4\nflag = compare (tmp, 5)", 4, {"flag": -1}),
    ("if (flag == 0) goto out\nc0 = 1\nout:", 2, {"c0": 0}),
    ("if (flag != 0) goto out\nc0 = 1\nout:", 4, {"c0": 1}),
    ("reg = (poly = 0)[63]", 5, {"reg": 7560}),
    ("c1 = 66\nreg = (poly = 64)[c1]", 7, {"reg": Q - 3}),
    ("reg = 9\n(poly = 0)[0] = reg", 6, {0: [9, *A[1:]]}),
    ("c0 = 127\n(poly = 0)[c0] = reg", 6, {0: [*A[:63], 0]}),
    ("reg = max (poly = 0)", 68, {"reg": 3840}),
    ("reg = sum (poly = 64)", 68, {"reg": 2080}),
    ("reg = sum_elems (poly = 64)", 68, {"reg": Q - 2080}),
    ("flag = eq_check (poly0 = 1, poly1 = 65)", 69, {"flag": 1}),
    ("flag = eq_check (poly0 = 0, poly1 = 64)", 69, {"flag": 0}),
    ("flag = inf_norm_check (poly = 64, bound = 64)", 70, {"flag": 1, "reg": 64}),
    ("flag = inf_norm_check (poly = 64, bound = 63)", 70, {"flag": 0, "reg": 63}),
    (DELTA + "transform (mode = DIT_INTT, poly_dst = 65, poly_src = 1)", 247, {65: [1] * 64}),
    (DELTA + "mult_psi_inv (poly = 1)", 94, {1: [pow(64, -1, Q)] + [0] * 63}),
    (
        "config (n = 64, q = 7681, psi = 202)\nmult_psi (poly = 0)",
        70,
        {0: [a * pow(202, i, Q) % Q for i, a in enumerate(A)]},
    ),
    ("init (poly = 0)", 20, {0: [0] * 64}),
    ("poly_copy (poly_dst = 65, poly_src = 0)", 20, {65: A}),
    ("poly_copy (poly_dst = 1, poly_src = 0)", 196, {1: A}),
    ("poly_op (op = SUB, poly_dst = 64, poly_src = 0)", 68, {64: (A - B) % Q, 0: A}),
    (
        "poly_op (op = BITREV, poly_dst = 64, poly_src = 0)",
        20,
        {64: [120 * int(f"{i:06b}"[::-1], 2) for i in range(64)]},
    ),
    ("reg = 7\npoly_op (op = CONST_SUB, poly_dst = 64, poly_src = 0)", 70, {64: (A - 7) % Q}),
    ("reg = 0xF000\npoly_op (op = CONST_OR, poly_dst = 64, poly_src = 0)", 70, {64: A | 0xF000}),
    ("shift_poly (ring = x^N+1, poly_dst = 64, poly_src = 0)", 196, {64: [Q - 7560, *A[:63]]}),
    ("shift_poly (ring = x^N-1, poly_dst = 64, poly_src = 0)", 196, {64: [7560, *A[:63]]}),
    (
        f"rej_sample ({STREAM}, c0 = 0, c1 = 0, poly = 1)",
        shake_256_cycles(UNIFORM_WORDS) + UNIFORM_WORDS + 4,
        {1: UNIFORM},
    ),
    (
        f"bin_sample ({STREAM}, k = 3, poly = 1)",
        shake_256_cycles(64) + 64,
        {1: (weight(WORDS[:64] >> 16 & 7) - weight(WORDS[:64] & 7)) % Q},
    ),
    (
        f"`cdt [1, 2, 999]\ncdt_sample ({STREAM}, r = 3, s = 2, poly = 1)",
        shake_256_cycles(64) + 5 * 64,
        {1: np.array([0, 0, 1, 2, 0, 0, -1, -2])[WORDS[:64] % 8] % Q},
    ),
    (
        f"uni_sample ({STREAM}, eta = 2, poly = 1)",
        shake_256_cycles(SMALL_WORDS) + SMALL_WORDS + 2,
        {1: (SMALL - 2) % Q, "reg": 2},
    ),
    (
        f"tri_sample_1 ({STREAM}, m = 1, poly = 0)",
        54 + 2 + 64,
        {0: (np.arange(64) == WORDS[0] % 64) * (Q - 1 if WORDS[0] >> 31 else 1)},
    ),
    (
        f"tri_sample_2 ({STREAM}, m0 = 0, m1 = 1, poly = 0)",
        54 + 2 + 64 + 2,
        {0: (np.arange(64) == WORDS[0] % 64) * (Q - 1), "reg": 4096},
    ),
    (
        f"tri_sample_3 ({STREAM}, rho = 1/2, poly = 1)",
        shake_256_cycles(64) + 64,
        {1: np.array([1, Q - 1, 0, 0])[WORDS[:64] % 4]},
    ),
    (
        "sha3_256_absorb (r1)\nsha3_init\nsha3_256_absorb (poly = 0)\nr1 = sha3_256_digest",
        45 + 28 + 152 + 55,
        {"r1": hashlib.sha3_256(A_BYTES).digest()},
    ),
    (
        "sha3_512_absorb (r0)\nsha3_512_absorb (poly = 0)\nr0 || r1 = sha3_512_digest",
        37 + 204 + 56,
        {"r0": SHA512[:32], "r1": SHA512[32:]},
    ),
    ('save (r0, "s")\nload (r1, "s")\nrandom (r0)', 48, {"r1": SEED}),
    ('save (poly = 0, "p")\nload (poly = 1, "p")', 256, {1: A}),
    (
        'random (poly = 1, encoding = BINARY_0RED, "m")\nreg = max (poly = 1)\n'
        'encode_compare ("m", "m", encoding = BINARY_0RED)',
        196,
        {"reg": 3840},
    ),
    ("print (r0)\nprint (poly = 0)\nencode_print (poly = 0, encoding = BINARY_0RED)", 0, {0: A}),
]
