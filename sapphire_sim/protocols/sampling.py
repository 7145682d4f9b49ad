"""Standard sampling: the host drives the Keccak core, and parses what it gives."""

from collections.abc import Callable

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.soc.host import bits
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.keccak import MODE_NUMBERS, MODES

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
    candidates: Callable[[Poly], Poly] = lambda fields: fields,
) -> Poly:
    """Gives the first `count` candidates below the bound, from `width`-bit fields of a SHAKE.

    Blocks are squeezed only as they are needed, and parsing stops at the last value taken.
    """
    block = shake_block(shake)
    stream = shake_bytes(host, shake, seed, -(-count * width // (8 * block)) * block)
    while True:
        values = candidates(bits.unpack(stream, width))
        (accepted,) = (values < bound).nonzero()
        if len(accepted) >= count:
            break
        stream += host.squeeze(block)
    parsed = int(accepted[count - 1]) + 1
    host.charge("unpack", parsed)
    host.charge("adjust", parsed)
    return values[accepted[:count]]


def centred_binomial(host: Host, seed: bytes, eta: int, count: int = 256) -> Poly:
    """Samples each value as the Hamming weight of η bits of SHAKE256, minus that of the next η."""
    return binomial_of(host, host.shake256(seed, count * eta // 4), eta)


def binomial_of(host: Host, stream: bytes, eta: int) -> Poly:
    pairs = host.unpack(stream, 2 * eta)
    host.charge("arithmetic", len(pairs))
    plus, minus = np.bitwise_count(pairs & (1 << eta) - 1), np.bitwise_count(pairs >> eta)
    difference: Poly = np.subtract(plus, minus, dtype=np.int64)
    return difference


def reduced(host: Host, values: Poly, q: int) -> Poly:
    """Reduces values that are below 2q, since the core defines no result for one of q or more."""
    host.charge("adjust", values.size)
    return values % q


def signed(fields: Poly, bits: int) -> Poly:
    """Reads fields as two's complement. It is not charged, as `unpack` can do it on its way."""
    sign = 1 << bits - 1
    return (fields ^ sign) - sign


def twos_complement(host: Host, residues: Poly, q: int, bits: int) -> bytes:
    """Packs small values, which the core holds modulo q, in two's complement."""
    host.charge("adjust", residues.size)
    return host.pack(np.where(residues > q // 2, residues - q, residues) % (1 << bits), bits)
