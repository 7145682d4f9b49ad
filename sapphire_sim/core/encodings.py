"""The seven ways that message bits stand in a polynomial, over shape (..., n)."""

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.alu import Poly, residue, scalar_array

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


def _distances(poly: Poly, copies: int, q: int) -> Poly:
    """Gives, for each message bit, the summed distance of its copies from q/2."""
    distances: Poly = np.add.reduce(
        np.abs(poly - scalar_array(q // 2)).reshape(*poly.shape[:-1], copies, -1), -2
    )
    return distances


def _ones(encoding: str, q: int) -> tuple[int, int]:
    """Gives the range of values that stand for 1, from the first to just past the last."""
    if encoding == "RECON_SIMPLE":
        return (q + 2) // 4, (3 * q + 2) // 4 + 1
    return (q + 3) // 4, (3 * q + 3) // 4


def _bits(poly: Poly, encoding: str, q: int) -> NDArray[np.bool_]:
    copies = _COPIES.get(encoding, 1)
    if copies > 1:
        return _distances(poly, copies, q) <= scalar_array(copies * q // 4)
    if encoding == "TRUNC_256_MSB":
        return np.asarray(poly & scalar_array(1 << (q.bit_length() - 2)), dtype=bool)
    first, past = _ones(encoding, q)
    if encoding == "RECON_SIMPLE":
        return np.logical_and(poly >= first, poly < past)
    offsets: Poly = residue(poly - scalar_array(first), q)
    return offsets < scalar_array(past - first)


def _message_coefficients(poly: Poly, encoding: str) -> Poly:
    return poly[..., :_TRUNCATED_BITS] if encoding.startswith("TRUNC") else poly


def decode(poly: Poly, encoding: str, q: int) -> Bytes:
    """Gives a polynomial's message. A tie in rounding, which an even q allows, goes up."""
    return np.packbits(
        _bits(_message_coefficients(poly, encoding), encoding, q), axis=-1, bitorder="little"
    )


def margins(message: Bytes, poly: Poly, encoding: str, q: int, *, strict: bool = False) -> Poly:
    """Gives, for each bit of the message, the least further noise that would make it wrong.

    So a right bit has 1 or more. A wrong one has 0 if it is only just wrong, and less beyond that.
    The noise in a bit's copies counts together; under `strict`, a sum just at the limit is a 0.
    """
    poly, copies = _message_coefficients(poly, encoding), _COPIES.get(encoding, 1)
    if copies > 1:
        excess = _distances(poly, copies, q) - copies * q // 4 + strict
        bits = excess <= 0
        to_flip = np.where(bits, 1 - excess, excess)
    else:
        bits = _bits(poly, encoding, q)
        if encoding == "TRUNC_256_MSB":
            step = 1 << (q.bit_length() - 2)
            edges = list(range(0 if (q - 1) & step else step, q, step))
        else:
            edges = list(_ones(encoding, q))
        past = [residue(poly - edge, q) for edge in edges]
        to_flip = np.minimum.reduce([np.minimum(each + 1, q - each) for each in past])
    right = bits == np.unpackbits(message, axis=-1, bitorder="little")
    return np.where(right, to_flip, 1 - to_flip)
