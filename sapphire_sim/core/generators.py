"""The streams that feed the samplers, from a seed of 32 bytes and the counters c0 and c1.

The chip's SHAKE takes the seed and then the counters. How the other generators take them is our
choice, and docs/variants.md states it.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.keccak import SPONGES, as_rows, hash_lanes
from sapphire_sim.core.sha3 import Seeds

Words = NDArray[np.uint32]
Stream = Callable[[int], Words]  # It gives the first `count` words, with shape (..., count).

SHAKES = {name: SPONGES[name].new for name in ("SHAKE-128", "SHAKE-256")}

_WORD = np.dtype(">u4")
_TRIVIUM_BYTES = 10  # of its key, and of its IV
_TRIVIUM_WARM_UP = 4 * 288 // 64  # steps
_LOW_64 = (1 << 64) - 1


def _xor(data: bytes, start: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(data, start.ljust(len(data), b"\0"), strict=True))


def _aes_ctr(key: bytes, first_block: bytes, length: int) -> bytes:
    from Crypto.Cipher import AES

    return AES.new(key, AES.MODE_CTR, nonce=b"", initial_value=first_block).encrypt(bytes(length))


def _aes_128(seed: bytes, counters: bytes, length: int) -> bytes:
    return _aes_ctr(seed[:16], _xor(seed[16:], counters), length)


def _aes_256(seed: bytes, counters: bytes, length: int) -> bytes:
    return _aes_ctr(seed, counters.ljust(16, b"\0"), length)


def _chacha20(seed: bytes, counters: bytes, length: int) -> bytes:
    from Crypto.Cipher import ChaCha20

    return ChaCha20.new(key=seed, nonce=counters.rjust(12, b"\0")).encrypt(bytes(length))


def _trivium(seed: bytes, counters: bytes, length: int) -> bytes:
    """Takes 64 rounds a step, as the chip does, with eSTREAM's order of bits.

    A register holds its oldest bit lowest, so the tap at its i-th bit is a shift by its length - i.
    """
    key, iv = seed[:_TRIVIUM_BYTES], _xor(seed[_TRIVIUM_BYTES : 2 * _TRIVIUM_BYTES], counters)
    a, b, c = int.from_bytes(key, "little") << 13, int.from_bytes(iv, "little") << 4, 0b111
    output = []
    for _ in range(_TRIVIUM_WARM_UP + -(-length // 8)):
        from_a, from_b, from_c = a ^ a >> 27, b ^ b >> 15, c ^ c >> 45
        output.append((from_a ^ from_b ^ from_c) & _LOW_64)
        a, b, c = (
            a >> 64 | ((from_c ^ (c >> 1 & c >> 2) ^ a >> 24) & _LOW_64) << 29,
            b >> 64 | ((from_a ^ (a >> 1 & a >> 2) ^ b >> 6) & _LOW_64) << 20,
            c >> 64 | ((from_b ^ (b >> 1 & b >> 2) ^ c >> 24) & _LOW_64) << 47,
        )
    return np.array(output[_TRIVIUM_WARM_UP:], "<u8").tobytes()[:length]


_CIPHERS = {"aes-128": _aes_128, "aes-256": _aes_256, "chacha20": _chacha20, "trivium": _trivium}


def stream_of(generator: str, seeds: Seeds, c0: int, c1: int) -> Stream:
    counters = (c0 << 16 | c1).to_bytes(4, "big")
    shake = SHAKES.get(generator)

    def words(count: int) -> Words:
        length = 4 * count
        if not isinstance(seeds, bytes):
            if shake:
                rows = hash_lanes(generator, as_rows(seeds, counters), length)
            else:
                rows = as_rows([_CIPHERS[generator](seed, counters, length) for seed in seeds])
            return rows.view(_WORD).astype(np.uint32)
        if shake:
            return np.frombuffer(shake(seeds + counters).digest(length), _WORD).astype(np.uint32)
        return np.frombuffer(_CIPHERS[generator](seeds, counters, length), _WORD).astype(np.uint32)

    return words
