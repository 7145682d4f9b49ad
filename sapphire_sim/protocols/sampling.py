"""Standard sampling: the host drives the Keccak core, and parses what it gives."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.core.keccak import hash_lanes
from sapphire_sim.soc.host import bits, lane_bits
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.keccak import MODE_NUMBERS, MODES
from sapphire_sim.soc.lane_values import LaneArray, LaneBytes

SHAKE128_BLOCK, SHAKE256_BLOCK = (MODES[MODE_NUMBERS[f"shake_{x}"]].rate for x in (128, 256))


def shake_block(strength: int) -> int:
    return SHAKE128_BLOCK if strength == 128 else SHAKE256_BLOCK


def shake_bytes(
    host: Host, strength: int, data: bytes, length: int, customization: bytes = b""
) -> bytes:
    """Computes SHAKE128 or SHAKE256, for a scheme whose parameters choose between them."""
    start = host.shake128 if strength == 128 else host.shake256
    return start(data, length, customization=customization)


def accept_below(
    host: Host,
    seed: bytes,
    *,
    shake: int,
    width: int,
    bound: int,
    count: int = 256,
    mask: int | None = None,
    candidates: Callable[[Poly], Poly] | None = None,
) -> Poly:
    """Gives the first `count` candidates below the bound, from `width`-bit fields of a SHAKE.

    A candidate is a field, or its bits under `mask`, or what `candidates` makes of it.
    Blocks are squeezed only as they are needed, and parsing stops at the last value taken.
    Nothing may be squeezed afterwards, since the lanes of a batch have stopped at different blocks.
    """
    block = shake_block(shake)
    stream: Any = shake_bytes(host, shake, seed, -(-count * width // (8 * block)) * block)
    if isinstance(stream, LaneBytes):
        assert not candidates
        fields = width, mask or (1 << width) - 1, bound, count
        return _accepted_in_lanes(host, shake, seed, stream, fields)
    while True:
        values: Poly = bits.unpack(stream, width)
        values = candidates(values) if candidates else values & mask if mask else values
        (accepted,) = (values < bound).nonzero()
        if len(accepted) >= count:
            break
        stream += host.squeeze(block)
    parsed = int(accepted[count - 1]) + 1
    host.charge("unpack", parsed)
    host.charge("adjust", parsed)
    return values[accepted[:count]]


def _accepted_in_lanes(
    host: Any, shake: int, seeds: Any, stream: LaneBytes, fields: tuple[int, int, int, int]
) -> Poly:
    """Ends `accept_below` in a batch, where only the lanes that lack values get another block."""
    values, parsed = lane_bits.accepted(stream.data, *fields)
    more_blocks = np.zeros_like(parsed)
    while len(short := np.flatnonzero(parsed == 0)):
        more_blocks[short] += 1
        length = len(stream) + shake_block(shake) * int(more_blocks.max())
        longer = hash_lanes(f"SHAKE-{shake}", seeds.data[short], length)
        values[short], parsed[short] = lane_bits.accepted(longer, *fields)
    for action, counts in ("keccak_block", more_blocks), ("unpack", parsed), ("adjust", parsed):
        host.charge_each(action, counts)
    return cast(Poly, LaneArray(values))


def centred_binomial(host: Host, seed: bytes, eta: int, count: int = 256) -> Poly:
    """Samples each value as the Hamming weight of η bits of SHAKE256, minus that of the next η."""
    return binomial_of(host, host.shake256(seed, count * eta // 4), eta)


def binomial_of(host: Host, stream: bytes, eta: int) -> Poly:
    pairs = host.unpack(stream, 2 * eta)
    host.charge("arithmetic", len(pairs))
    # With the subtracted bits inverted, the weight of a pair is its sample + η.
    weights = np.bitwise_count(pairs ^ ((1 << eta) - 1) << eta)
    difference: Poly = np.subtract(weights, eta, dtype=np.int64)
    return difference


def reduced(host: Host, values: Poly, q: int) -> Poly:
    """Reduces values that are below 2q, since the core defines no result for one of q or more."""
    host.charge("adjust", values.size)
    return values % q


def twos_complement(host: Host, residues: Poly, q: int, bits: int) -> bytes:
    """Packs small values, which the core holds modulo q, in two's complement."""
    host.charge("adjust", residues.size)
    return host.pack(np.where(residues > q // 2, residues - q, residues) % (1 << bits), bits)
