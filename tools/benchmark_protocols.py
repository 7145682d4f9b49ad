#!/usr/bin/env python3
"""Time simulated schemes beside kyber-py and dilithium-py, which simulate nothing.

Both sides get the same keys, messages and randomness, so they do the same work, and must give the
same bytes. They take turns. benchmark.py includes this, which alone needs no other checkout.
"""

import hashlib
import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from dilithium_py.ml_dsa import ML_DSA_65
from kyber_py.ml_kem import ML_KEM_768

from sapphire_sim import protocols
from sapphire_sim.runner.entropy import RandomStream
from sapphire_sim.soc.host.lane_host import LaneRandom
from sapphire_sim.soc.lane_values import each_lane
from sapphire_sim.support import fast
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.round_trips import RoundTrips
from sapphire_sim.targets.scheme import SchemeTarget

CASES, REPEATS = 40, 3
BATCH_TRIPS, THEIR_TRIPS, TURNS = 1024, 20, 5
BATCH_TARGETS = {"never": 10, "always": 25}  # by the setting of the extra `fast`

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


def batch_speedup() -> float:
    """Times kyber-py's speed that `protocol --iter` reaches, with its pricing and its tallies."""
    target = SchemeTarget.create("ML-KEM-768", seed=1)

    def theirs() -> list[tuple[bytes, bytes]]:
        made = []
        for random in (RandomStream(1, trip) for trip in range(THEIR_TRIPS)):
            ek, dk = ML_KEM_768.key_derive(random(64))
            _, ciphertext = ML_KEM_768._encaps_internal(ek, random(32))
            made.append((ciphertext, ML_KEM_768.decaps(dk, ciphertext)))
        return made

    def ours() -> None:
        RoundTrips(target).run(BATCH_TRIPS, Workers(), lambda done: None)

    random = LaneRandom([RandomStream(1, trip) for trip in range(THEIR_TRIPS)])
    ek, dk = target.kem.keygen(target.lane_host(random))
    ciphertext, _ = target.kem.encaps(target.lane_host(random), ek)
    made = ciphertext, target.kem.decaps(target.lane_host(random), dk, ciphertext)
    if list(zip(*(each_lane(each, THEIR_TRIPS) for each in made), strict=True)) != theirs():
        sys.exit("the two sides disagree on a batch")
    best = {ours: float("inf"), theirs: float("inf")}
    for work in [ours, theirs] * TURNS:
        start = time.process_time()
        work()
        best[work] = min(best[work], time.process_time() - start)
    return best[theirs] / THEIR_TRIPS / (best[ours] / BATCH_TRIPS)


def batch_speedups() -> dict[str, float]:
    """The same for each setting of the extra that can be had. Each needs a process of its own."""
    command = [sys.executable, __file__, "batch"]
    return {
        setting: float(subprocess.check_output(command, env=os.environ | {fast.VARIABLE: setting}))
        for setting in BATCH_TARGETS
        if setting == "never" or importlib.util.find_spec("numba")
    }


def slowest_frodo_step() -> float:
    """Cycles a second with chip sampling, each step's best of a few."""
    best: dict[tuple[int, str], float] = {}
    for n in (640, 976, 1344) * REPEATS:
        kem = protocols.scheme(f"Frodo-{n}", sampling="chip")
        times = [time.perf_counter()]
        keys = kem.keygen()
        times.append(time.perf_counter())
        sent = kem.encaps(keys.public_key)
        times.append(time.perf_counter())
        received = kem.decaps(keys.secret_key, sent.ciphertext)
        times.append(time.perf_counter())
        for i, (step, done) in enumerate(zip(kem.STEPS, (keys, sent, received), strict=True)):
            speed = done.cost.cycles / (times[i + 1] - times[i])
            best[n, step] = max(best.get((n, step), 0), speed)
    return min(best.values())


def ratios() -> dict[str, float]:
    """Our time over theirs."""
    found = {}
    for name, sides in ("ML-KEM-768 exchange", exchanges()), ("ML-DSA-65 signature", signatures()):
        ours, theirs = mean_seconds(sides, CASES)
        print(f"{name}: simulated {ours * 1e3:.1f} ms, the library's {theirs * 1e3:.1f} ms")
        found[name] = ours / theirs
    return found


def main() -> None:
    for work, ratio in ratios().items():
        print(f"{work}: our time over theirs {ratio:.2f}")
    for setting, speedup in batch_speedups().items():
        way = "in pure Python" if setting == "never" else "with `fast`"
        print(
            f"ML-KEM-768 exchanges in a batch, {way}: {speedup:.1f} times kyber-py's speed "
            f"(target {BATCH_TARGETS[setting]})"
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["batch"]:
        print(batch_speedup())
    else:
        main()
