"""A run's randomness. It comes from the seed and the iteration's number alone."""

import functools
import hashlib
import itertools
import numbers
import os
from collections.abc import Callable

from sapphire_sim.core.hazards import Entropy
from sapphire_sim.errors import InputError
from sapphire_sim.storage.values import as_bytes
from sapphire_sim.support import limits

RandomBytes = Callable[[int], bytes]  # NIST's `randombytes`

_FRESH_SEED_BYTES = 6  # A fresh seed is short enough to retype, and exact in any JSON reader.


def choose_seed(seed: object) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(_FRESH_SEED_BYTES), "big")
    if (
        not isinstance(seed, (int, numbers.Integral))
        or not 0 <= int(seed) < 1 << limits.CONSTANT_BITS
    ):
        raise InputError(f"the seed must be an integer from 0 to 2**{limits.CONSTANT_BITS} - 1")
    return int(seed)


def entropy_for(seed: int, iteration: int) -> Entropy:
    return functools.partial(_draw, seed, iteration)


def entropy_for_lanes(seed: int, iterations: list[int]) -> Callable[[str, int], list[bytes]]:
    return lambda label, size: [_draw(seed, iteration, label, size) for iteration in iterations]


def random_stream(seed: int, iteration: int) -> RandomBytes:
    """Gives a host's source of random bytes, in which each call draws afresh."""
    calls = itertools.count()
    return lambda size: _draw(seed, iteration, f"host {next(calls)}", size)


def random_source(seed: object, randombytes: RandomBytes | None) -> RandomBytes:
    """Gives the caller's own source, or one made from their seed, or else the system's."""
    if randombytes is None:
        return os.urandom if seed is None else random_stream(choose_seed(seed), 0)
    if seed is not None or not callable(randombytes):
        raise InputError("`randombytes` is a function from a count to bytes, and excludes `seed`")

    def checked(size: int) -> bytes:
        data = as_bytes(randombytes(size), "what `randombytes` gives")
        if len(data) != size:
            raise InputError(f"`randombytes` was asked for {size} bytes, and gave {len(data)}")
        return data

    return checked


def _draw(seed: int, iteration: int, label: str, size: int) -> bytes:
    """Derives bytes from a seed. Users cite seeds, so the result must never change."""
    return hashlib.shake_256(f"sapphire-sim {seed} {iteration} {label}".encode()).digest(size)
