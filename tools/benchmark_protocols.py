#!/usr/bin/env python3
"""Time simulated schemes beside kyber-py and dilithium-py, which simulate nothing.

usage: benchmark_protocols.py [--cases N]

Both sides get the same keys, messages and randomness, so they do the same work, and must give the
same bytes. They take turns on one core. Exits with 1 if a target is missed.
"""

import argparse
import hashlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from dilithium_py.ml_dsa import ML_DSA_65
from kyber_py.ml_kem import ML_KEM_768

from sapphire_sim import protocols

MOST_RATIO = 2
REPEATS = 3

Work = Callable[[bytes], Any]


def exchanges() -> tuple[Work, Work]:
    kem = protocols.scheme("ML-KEM-768")

    def ours(seed: bytes) -> Any:
        keys = kem.keygen(randomness=seed)
        sent = kem.encaps(keys.public_key, randomness=seed[:32])
        return sent.ciphertext, kem.decaps(keys.secret_key, sent.ciphertext).shared_secret

    def theirs(seed: bytes) -> Any:
        ek, dk = ML_KEM_768.key_derive(seed)
        _, ciphertext = ML_KEM_768._encaps_internal(ek, seed[:32])
        return ciphertext, ML_KEM_768.decaps(dk, ciphertext)

    return ours, theirs


def signatures() -> tuple[Work, Work]:
    dsa = protocols.scheme("ML-DSA-65")
    sk = dsa.keygen(randomness=bytes(32)).secret_key
    return (
        lambda message: dsa.sign(sk, message, deterministic=True).signature,
        lambda message: ML_DSA_65.sign(sk, message, deterministic=True),
    )


def mean_seconds(sides: tuple[Work, Work], cases: int) -> list[float]:
    """For each side, the mean over the cases of each case's best time."""
    totals = [0.0, 0.0]
    for case in range(cases):
        data, best, results = hashlib.sha512(bytes(case)).digest(), [float("inf")] * 2, set()
        for _ in range(REPEATS):
            for index, work in enumerate(sides):
                start = time.perf_counter()
                results.add(work(data))
                best[index] = min(best[index], time.perf_counter() - start)
        if len(results) != 1:
            sys.exit(f"the two sides disagree on case {case}")
        totals = [total + seconds for total, seconds in zip(totals, best, strict=True)]
    return [total / cases for total in totals]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=40, help="inputs to take the mean over")
    cases = parser.parse_args().cases
    if cases < 1:
        parser.error("expected at least one case")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print(f"{'':24}{'ours, ms':>10}{'theirs, ms':>12}{'ratio':>8}   target")
    missed = False
    for name, sides in ("ML-KEM-768 exchange", exchanges()), ("ML-DSA-65 signature", signatures()):
        ours, theirs = mean_seconds(sides, cases)
        verdict = f"at most {MOST_RATIO}" + "   MISSED" * (ours > MOST_RATIO * theirs)
        print(f"{name:24}{ours * 1e3:10.2f}{theirs * 1e3:12.2f}{ours / theirs:8.2f}   {verdict}")
        missed |= ours > MOST_RATIO * theirs
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
