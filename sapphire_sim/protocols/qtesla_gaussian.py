"""qTESLA's Gaussian sampler, whose table is too long and too precise for the core's.

The reference code sorts its random keys together with the table, in constant time. A search gives
the same samples, and the host is charged for the sorts.
"""

import bisect
import decimal
import functools
import itertools

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.soc.host.driver import Host

CHUNK = 512  # One call of cSHAKE gives so many samples.
_LIMB_BYTES, _LIMB_BITS = 8, 63
_HOST_WORD_BYTES = 4


@functools.cache
def table(sigma: str, largest: int, limbs: int) -> tuple[int, ...]:
    """Gives Pr(|x| < i) for each i, rounded down, for a discrete Gaussian up to `largest`."""
    with decimal.localcontext(decimal.Context(prec=80)):
        spread = 2 * decimal.Decimal(sigma) ** 2
        weights = [(-x * x / spread).exp() * (2 if x else 1) for x in range(largest + 1)]
        *sums, total = itertools.accumulate(weights, initial=decimal.Decimal(0))
        return tuple(int(part / total * 2 ** (_LIMB_BITS * limbs)) for part in sums)


@functools.cache
def exchanges(count: int) -> int:
    """Counts the comparisons in Batcher's merge exchange sort (Knuth's Algorithm 5.2.2M)."""
    top = 1 << (count - 1).bit_length() - 1
    places, total = np.arange(count), 0
    for p in (top >> shift for shift in range(top.bit_length())):
        ends = [p, *(p << shift for shift in range(1, (top // p).bit_length()))]
        total += sum(int(np.count_nonzero(places[: count - end] & p == 0)) for end in ends)
    return total


def stream_bytes(limbs: int) -> int:
    return CHUNK * limbs * _LIMB_BYTES


def samples(host: Host, stream: bytes, entries: tuple[int, ...], limbs: int) -> Poly:
    """Looks up each key of a stream. Its limbs come high first, and its top bit is the sign."""
    words = np.frombuffer(stream, "<u8").reshape(CHUNK, limbs)
    keys = [0] * CHUNK
    for limb in (words & np.uint64((1 << _LIMB_BITS) - 1)).T.tolist():
        keys = [key << _LIMB_BITS | low for key, low in zip(keys, limb, strict=True)]
    sizes = np.array([bisect.bisect(entries, key) - 1 for key in keys])
    # One sort moves each key's words and its place; a second puts the places back in order.
    moved_words = limbs * _LIMB_BYTES // _HOST_WORD_BYTES + 2
    host.charge("exchange", moved_words * exchanges(CHUNK + len(entries)))
    return np.where(words[:, 0] >> np.uint64(_LIMB_BITS), -sizes, sizes)


def largest_sum(host: Host, values: Poly, count: int) -> int:
    """Sums the `count` largest magnitudes. The reference code takes a bubble sort pass for each."""
    host.charge("exchange", sum(range(len(values) - count, len(values))))
    return int(np.sort(np.abs(values))[-count:].sum())
