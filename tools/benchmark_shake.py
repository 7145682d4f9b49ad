#!/usr/bin/env python3
"""Measure each SHAKE at hand, in nanoseconds of CPU time for a permutation of one state.

usage: benchmark_shake.py

The work is a sampler's: 4 KiB of SHAKE-128 from each of 128 messages of 36 bytes.
"""

import hashlib
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from Crypto.Hash import SHAKE128

from sapphire_sim.core import keccak

LANES, BLOCKS, TURNS = 128, 25, 30


def nanoseconds() -> dict[str, float]:
    """Gives each one's best time. They take turns, and must give the same bytes."""
    rows = np.random.default_rng(0).integers(0, 256, (LANES, 36), np.uint8)
    messages, length = keccak.as_list(rows), BLOCKS * keccak.SPONGES["SHAKE-128"].rate
    shakes: dict[str, Callable[[], Any]] = {
        "hashlib": lambda: [hashlib.shake_128(each).digest(length) for each in messages],
        "pycryptodome": lambda: [SHAKE128.new(each).read(length) for each in messages],
    }
    if bits := keccak.vector_bits():
        shakes[f"ours, in {bits}-bit vectors"] = lambda: keccak.hash_lanes(
            "SHAKE-128", rows, length
        )
    if len({b"".join(shake()) for shake in shakes.values()}) > 1:
        sys.exit("the SHAKEs disagree")
    best = dict.fromkeys(shakes, float("inf"))
    for _ in range(TURNS):
        for name, shake in shakes.items():
            start = time.process_time()
            shake()
            best[name] = min(best[name], time.process_time() - start)
    return {name: seconds * 1e9 / (LANES * BLOCKS) for name, seconds in best.items()}


if __name__ == "__main__":
    for name, figure in nanoseconds().items():
        print(f"{name:30}{figure:6.0f} ns")
