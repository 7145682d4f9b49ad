#!/usr/bin/env python3
"""Measure batches whose seeds branch apart, beside the same runs one at a time."""

import functools
import time
from collections.abc import Callable

import sapphire_sim

ALONE_ITERATIONS, BATCH_ITERATIONS = 40, 1000

# This masks a secret until the sum is short, as a signature does, and then multiplies it.
REJECTION_LOOP = """config (n = 256, q = 8380417)
       random (r0)
       uni_sample (prng = SHAKE-256, seed = r0, c0 = 0, c1 = 1, eta = 2, poly = 16)
       c1 = 0
again: c0 = c0 + 1
       uni_sample (prng = SHAKE-256, seed = r0, eta = 131071, poly = 0)
       poly_op (op = ADD, poly_dst = 0, poly_src = 16)
       flag = inf_norm_check (poly = 0, bound = 130400)
       if (flag == 0) goto again
       mult_psi (poly = 0)
       transform (mode = DIF_NTT, poly_dst = 17, poly_src = 0)
`for i in range(4)
       rej_sample (prng = SHAKE-128, seed = r0, c0 = i, c1 = 2, poly = 1)
       poly_op (op = MUL, poly_dst = 1, poly_src = 17)
       transform (mode = DIT_INTT, poly_dst = 18 + i, poly_src = 1)
       mult_psi_inv (poly = 18 + i)
`endfor
end
"""
# This raises a polynomial to a secret power of 16 bits, by square and multiply.
BRANCH_ON_POLYNOMIALS = """config (n = 256, q = 7681)
       random (r0)
       rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = 16)
       rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 1, poly = 1)
       poly_copy (poly_dst = 0, poly_src = 16)
again: poly_copy (poly_dst = 17, poly_src = 0)
       poly_op (op = MUL, poly_dst = 0, poly_src = 17)
       reg = (poly = 1)[c0]
       flag = compare (reg, 3840)
       if (flag == 1) goto skip
       poly_op (op = MUL, poly_dst = 0, poly_src = 16)
skip:  c0 = c0 + 1
       flag = compare (c0, 16)
       if (flag == -1) goto again
end
"""
# This packs the small coefficients of a polynomial into the start of another.
BRANCH_ON_COEFFICIENTS = """config (n = 256, q = 7681)
       random (r0)
       rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = 0)
again: reg = (poly = 0)[c0]
       flag = compare (reg, 3840)
       if (flag == 1) goto skip
       (poly = 1)[c1] = reg
       c1 = c1 + 1
skip:  c0 = c0 + 1
       flag = compare (c0, 256)
       if (flag == -1) goto again
end
"""
PROGRAMS = {
    "A rejection loop": REJECTION_LOOP,
    "A branch in a loop over a secret's bits": BRANCH_ON_POLYNOMIALS,
    "A branch in a loop over coefficients": BRANCH_ON_COEFFICIENTS,
}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def alone(program: sapphire_sim.Program) -> None:
    for iteration in range(ALONE_ITERATIONS):
        sapphire_sim.run(program, seed=1, iteration=iteration)


def gains(repeats: int = 3) -> dict[str, float]:
    """Each program's speed in a batch, over its speed one run at a time. The two take turns."""
    found = {}
    for name, text in PROGRAMS.items():
        program = sapphire_sim.assemble(text)
        batch = functools.partial(sapphire_sim.run_batch, program, BATCH_ITERATIONS, seed=1)
        turns = [
            (seconds(functools.partial(alone, program)), seconds(batch)) for _ in range(repeats)
        ]
        singly, together = map(min, zip(*turns, strict=True))
        found[name] = (singly / ALONE_ITERATIONS) / (together / BATCH_ITERATIONS)
    return found


if __name__ == "__main__":
    for name, gain in gains().items():
        print(f"{name}: a batch has {gain:.1f} times the speed of runs alone")
