"""A run's randomness. It comes from the seed and the iteration's number alone."""

import functools
import hashlib
import numbers
import os

from sapphire_sim import limits
from sapphire_sim.core.hazards import Entropy
from sapphire_sim.errors import InputError

_FRESH_SEED_BYTES = 6  # short enough to retype, and exact in any JSON reader


def choose_seed(seed: object) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(_FRESH_SEED_BYTES), "big")
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 1 << limits.CONSTANT_BITS:
        raise InputError(f"the seed must be an integer from 0 to 2**{limits.CONSTANT_BITS} - 1")
    return int(seed)


def entropy_for(seed: int, iteration: int) -> Entropy:
    return functools.partial(_draw, seed, iteration)


def _draw(seed: int, iteration: int, label: str, size: int) -> bytes:
    """Users cite seeds, so what this gives for one must never change."""
    return hashlib.shake_256(f"sapphire-sim {seed} {iteration} {label}".encode()).digest(size)
