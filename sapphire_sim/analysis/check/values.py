"""What is known of each part of the core at a point of a program, over all paths to it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from sapphire_sim.analysis.check.domains import MUDDLED, UNKNOWN, Domain
from sapphire_sim.isa.chip import CACHE_ENTRIES, DIMENSIONS, REGISTERS
from sapphire_sim.isa.forms import Place

BLOCK = min(DIMENSIONS)
# In place of a position:
NEVER_WRITTEN, FROM_OUTSIDE = -1, -2

Stream = tuple[Hashable, ...]  # a seed, the generator and the two counters

NOTHING: frozenset[int] = frozenset()


class Value(NamedTuple):
    writers: frozenset[int] = NOTHING  # the positions whose result it may be
    spoilers: frozenset[int] = NOTHING  # those that may have clobbered it, or NEVER_WRITTEN
    domains: frozenset[Domain] = frozenset({UNKNOWN})
    secret: bool | None = None  # None: nothing says
    seed: Hashable = None  # equal for seeds that are surely the same; None if that is not known
    # The streams of the uniform polynomials that it is a sum of products of.
    entries: frozenset[Stream] = frozenset()


BLANK = Value(spoilers=frozenset({NEVER_WRITTEN}), domains=frozenset(), seed="zero")


def secrecy(each: Iterable[bool | None]) -> bool | None:
    """Of what is made from these."""
    found = set(each)
    return True if True in found else None if None in found else False


def joined(values: Iterable[Value]) -> Value:
    first, *others = distinct = set(values)
    if not others:
        return first
    writers, spoilers, domains, secrets, seeds, entries = zip(*distinct, strict=True)
    return Value(
        NOTHING.union(*writers),
        NOTHING.union(*spoilers),
        frozenset().union(*domains),
        secrecy(secrets),
        seeds[0] if len(set(seeds)) == 1 else None,
        frozenset.intersection(*entries),
    )


class Knowledge:
    def __init__(self) -> None:
        self.blocks = [BLANK] * (CACHE_ENTRIES // BLOCK)
        # Registers; the message being hashed; and ("file", name) for what has been saved.
        self.named: dict[Hashable, Value] = dict.fromkeys(REGISTERS, BLANK)
        # Streams drawn, each with the position, and whether it was noise.
        self.drawn: dict[Stream, tuple[int, bool]] = {}

    def copy(self) -> Knowledge:
        twin = Knowledge.__new__(Knowledge)
        twin.blocks, twin.named, twin.drawn = self.blocks[:], dict(self.named), dict(self.drawn)
        return twin

    def get(self, place: Place, n: int) -> Value:
        if isinstance(place, str):
            return self.named[place]
        parts = set(self.blocks[place * n // BLOCK : (place + 1) * n // BLOCK])
        value = joined(parts)
        # Parts that were made under a smaller n may rightly differ.
        mixed = len({part.domains for part in parts}) > 1
        return value._replace(domains=frozenset({MUDDLED})) if mixed else value

    def put(self, place: Place, n: int, value: Value) -> None:
        if isinstance(place, str):
            self.named[place] = value
        else:
            self.blocks[place * n // BLOCK : (place + 1) * n // BLOCK] = [value] * (n // BLOCK)

    def absorb(self, other: Knowledge) -> bool:
        """Take in another path's knowledge, and say whether that changed anything."""
        before = self.blocks, self.named, len(self.drawn)
        if self.blocks != other.blocks:
            merged = {
                pair: joined(pair) for pair in set(zip(self.blocks, other.blocks, strict=True))
            }
            self.blocks = [merged[pair] for pair in zip(self.blocks, other.blocks, strict=True)]
        self.named = {
            name: joined(each.get(name, Value()) for each in (self.named, other.named))
            for name in self.named.keys() | other.named.keys()
        }
        self.drawn = other.drawn | self.drawn
        return before != (self.blocks, self.named, len(self.drawn))
