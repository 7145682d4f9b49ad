"""Seeded programs that run to their end."""

import random

import sapphire_sim


def sound_program(seed):
    """A random program that reads no junk, and branches on its data. Gives its slots too."""
    chance = random.Random(seed)
    pick = chance.choice
    n, q = pick([(64, 257), (128, 3329), (256, 8380417), (1024, 12289), (2048, 16760833)])
    left, right = [0, 1], [4096 // n, 4096 // n + 1]

    def draw(slot):
        sampler = pick(
            [
                *(
                    "rej_sample (",
                    "bin_sample (k = 3,",
                    "bin_sample (k = 19,",
                    "cdt_sample (r = 9,",
                ),
                *("cdt_sample (r = 20,", "uni_sample (eta = 2,", "tri_sample_1 (m = 30,"),
                *("tri_sample_2 (m0 = 9, m1 = 5,", "tri_sample_3 (rho = 1/4,"),
            ]
        )
        prng, counters = pick(["SHAKE-128", "SHAKE-256"]), pick(["", f"c0 = {slot}, c1 = 9,"])
        return f"{sampler} prng = {prng}, seed = {pick(['r0', 'r1'])}, {counters} poly = {slot})"

    def block(depth):
        a, b = chance.sample([pick(left), pick(right)], 2)
        pair, label = f"poly_dst = {a}, poly_src = {b})", f"at_{chance.getrandbits(40)}"
        mode = pick(["DIF_NTT", "DIT_INTT", "DIT_NTT", "DIF_INTT"])
        choices = [
            draw(a),
            f"random ({pick(['r0', 'r1'])})",
            f"transform (mode = {mode}, {pair}\n{draw(b)}",
            f"mult_psi{pick(['', '_inv'])} (poly = {a})",
            f"poly_op (op = {pick(['ADD', 'SUB', 'MUL', 'BITREV'])}, {pair}",
            f"shift_poly (ring = x^N+1, {pair}",
            f"poly_copy ({pair}",
            f"reg = {pick(['sum', 'max', 'sum_elems'])} (poly = {b})\n"
            f"poly_op (op = CONST_{pick(['MUL', 'SUB', 'AND', 'RSHIFT'])}, {pair}",
            f"reg = (poly = {a})[c0]\nc0 = c0 + 5\n(poly = {b})[c0] = reg",
            f"tmp = 3\nreg = (poly = {a})[7]\ntmp = tmp {pick(['*', '-', '&', '>>'])} reg",
            f"sha3_512_absorb (poly = {a})\nsha3_512_absorb (r1)",
            "r0 || r1 = sha3_512_digest",
            f"save (poly = {a}, 'kept')\nsave (r1, 'seed')",
            f"load (poly = {a}, 'kept')\nload (r0, 'seed')",
            f"random (poly = {a}, encoding = BINARY_2RED, 'sent')",
            f"encode_compare ('{pick(['sent', 'kept'])}', 'kept', encoding = BINARY_2RED)",
            f"flag = eq_check (poly0 = {a}, poly1 = {b})",
            f"flag = inf_norm_check (poly = {a}, bound = 2)",
        ]
        if depth and chance.random() < 0.3:
            coin = (
                f"random (r1)\nrej_sample (prng = SHAKE-128, seed = r1, poly = {a})\n"
                f"reg = (poly = {a})[0]\nflag = compare (reg, {q // 2})\n"
                f"if (flag == 1) goto {label}"
            )
            body = "\n".join(block(depth - 1) for _ in range(2))
            return pick([f"{coin}\n{body}\n{label}: nop", f"{label}: nop\n{body}\n{coin}"])
        return pick(choices)

    lines = ["`cdt [100, 200, 255]", f"config (n = {n}, q = {q})", "random (r0)", "random (r1)"]
    lines += [*map(draw, left + right), "save (r0, 'seed')", "save (poly = 0, 'kept')"]
    lines += ["save (poly = 1, 'sent')", *(block(2) for _ in range(14)), "tmp = 1", "end"]
    return sapphire_sim.assemble("\n".join(lines)), left + right
