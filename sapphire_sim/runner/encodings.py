"""The seven ways that message bits stand in a polynomial, over shape (..., n)."""

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.alu import Poly

Bytes = NDArray[np.uint8]

_COPIES = {"BINARY_0RED": 1, "BINARY_2RED": 2, "BINARY_4RED": 4, "BINARY_8RED": 8}
_TRUNCATED_BITS = 256


def message_bytes(encoding: str, n: int) -> int:
    bits = _TRUNCATED_BITS if encoding.startswith("TRUNC") else n // _COPIES.get(encoding, 1)
    return bits // 8


def encode(message: Bytes, encoding: str, n: int, q: int) -> Poly:
    bits = np.unpackbits(message, axis=-1, bitorder="little").astype(np.int64)
    if encoding in _COPIES:
        return np.concatenate([bits * (q // 2)] * _COPIES[encoding], axis=-1)
    poly = np.zeros((*bits.shape[:-1], n), dtype=np.int64)
    is_msb = encoding == "TRUNC_256_MSB"
    poly[..., :_TRUNCATED_BITS] = (
        (2 * bits + 1) << (q.bit_length() - 3) if is_msb else bits * (q // 2)
    )
    return poly


def decode(poly: Poly, encoding: str, q: int) -> Bytes:
    """A rounding that falls on a half, as it can for an even q, goes up."""
    if encoding.startswith("TRUNC"):
        poly = poly[..., :_TRUNCATED_BITS]
    copies = _COPIES.get(encoding, 1)
    if copies > 1:
        distances = np.abs(poly - q // 2).reshape(*poly.shape[:-1], copies, -1).sum(axis=-2)
        bits = distances <= copies * q // 4
    elif encoding == "TRUNC_256_MSB":
        bits = poly & (1 << (q.bit_length() - 2)) != 0
    elif encoding == "RECON_SIMPLE":
        bits = (poly >= (q + 2) // 4) & (poly <= (3 * q + 2) // 4)
    else:
        bits = (4 * poly + q) // (2 * q) & 1 != 0
    return np.packbits(bits, axis=-1, bitorder="little")
