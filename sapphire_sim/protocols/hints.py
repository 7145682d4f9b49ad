"""The hints in a signature of ML-DSA or Dilithium. A row's hints are a list of positions."""

import itertools
from collections.abc import Sequence

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.soc.host.driver import Host

_Q = 8380417


def encode(host: Host, rows: Sequence[Poly], omega: int) -> bytes:
    """Encodes the hints by Algorithm 20 of FIPS 204."""
    host.charge("byte", omega + len(rows))
    positions = bytes(np.concatenate(rows).tolist())
    return positions.ljust(omega, b"\0") + bytes(itertools.accumulate(map(len, rows)))


def decode(host: Host, data: bytes, omega: int) -> list[list[int]] | None:
    """Follows Algorithm 21 of FIPS 204. Gives None unless the encoding is the canonical one."""
    host.charge("byte", len(data))
    rows, start = [], 0
    for end in data[omega:]:
        row = list(data[start:end])
        if not start <= end <= omega or row != sorted(set(row)):
            return None
        rows.append(row)
        start = end
    return None if any(data[start:omega]) else rows


def use(host: Host, positions: list[int], words: Poly, gamma2: int) -> Poly:
    """Follows Algorithm 40 of FIPS 204. The core's words hold HighBits above γ₂ − LowBits."""
    high, complement = np.divmod(words, 1 << (2 * gamma2).bit_length())
    host.charge("adjust", len(words))
    host.charge("arithmetic", len(positions))
    step = np.where(complement[positions] < gamma2, 1, -1)
    high[positions] = (high[positions] + step) % ((_Q - 1) // (2 * gamma2))
    return high
