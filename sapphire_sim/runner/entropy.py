"""A run's randomness. It comes from the seed and the iteration's number alone."""

import functools
import hashlib
import itertools
import numbers
import os
from collections.abc import Callable

from sapphire_sim.core.hazards import Entropy
from sapphire_sim.core.keccak import as_list, as_rows, hash_lanes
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
    def draw(label: str, size: int) -> list[bytes]:
        messages = [_message(seed, iteration, label) for iteration in iterations]
        # Only messages of one length are hashed together, and a further digit makes one longer.
        alike = (as_rows(list(each)) for _, each in itertools.groupby(messages, len))
        return [drawn for rows in alike for drawn in as_list(hash_lanes("SHAKE-256", rows, size))]

    return draw


class RandomStream:
    """A host's source of random bytes, in which each call draws afresh. A copy draws alike."""

    def __init__(self, seed: int, iteration: int) -> None:
        self._seed, self._iteration, self._calls = seed, iteration, 0

    def __call__(self, size: int) -> bytes:
        call, self._calls = self._calls, self._calls + 1
        return _draw(self._seed, self._iteration, f"host {call}", size)


def random_source(seed: object, randombytes: RandomBytes | None) -> RandomBytes:
    """Gives the caller's own source, or one made from their seed, or else the system's."""
    if randombytes is None:
        return os.urandom if seed is None else RandomStream(choose_seed(seed), 0)
    if seed is not None or not callable(randombytes):
        raise InputError("`randombytes` is a function from a count to bytes, and excludes `seed`")
    return functools.partial(_checked_bytes, randombytes)


def _checked_bytes(randombytes: RandomBytes, size: int) -> bytes:
    data = as_bytes(randombytes(size), "what `randombytes` gives")
    if len(data) != size:
        raise InputError(f"`randombytes` was asked for {size} bytes, and gave {len(data)}")
    return data


def _message(seed: int, iteration: int, label: str) -> bytes:
    """Gives what a draw is the SHAKE-256 of. Users cite seeds, so it must never change."""
    return f"sapphire-sim {seed} {iteration} {label}".encode()


def _draw(seed: int, iteration: int, label: str, size: int) -> bytes:
    return hashlib.shake_256(_message(seed, iteration, label)).digest(size)
