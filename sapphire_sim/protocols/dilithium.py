"""CRYSTALS-Dilithium, as submitted to NIST's round 2: the version that the chip ran.

Unlike ML-DSA's, its signature holds the challenge itself, and not a seed for it.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.protocols import sampling
from sapphire_sim.protocols.base import split
from sapphire_sim.protocols.lattice_signature import LatticeSignature, Parameters, Q
from sapphire_sim.protocols.signature import Signed
from sapphire_sim.soc.host import bits
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.storage.values import as_bytes

_GAMMA1 = (Q - 1) // 16
_TAU = 60
_CRH_BYTES = 48


def _set(*, k: int, eta: int, beta: int, omega: int) -> Parameters:
    return Parameters(
        k=k, l=k - 1, eta=eta, published_beta=(eta, beta), omega=omega, d=14, tau=_TAU,
        gamma1=_GAMMA1, gamma2=_GAMMA1 // 2, z_offset=_GAMMA1 - 1, challenge_bytes=40,
    )  # fmt: skip


class Dilithium(LatticeSignature):
    SETS: ClassVar[Mapping[str, Any]] = {
        "Dilithium-I": _set(k=3, eta=7, beta=375, omega=64),
        "Dilithium-II": _set(k=4, eta=6, beta=325, omega=80),
        "Dilithium-III": _set(k=5, eta=5, beta=275, omega=96),
        "Dilithium-IV": _set(k=6, eta=3, beta=175, omega=120),
    }
    has_papers_method = True
    keygen_randomness = 96
    signing_randomness = _digest_bytes = _CRH_BYTES
    _layout = ("z", "hints", "challenge")

    def sign(
        self, host: Host, secret_key: bytes, message: bytes, *, deterministic: bool = True
    ) -> Signed:
        sk = self._secret_key(secret_key)
        mu = _crh(host, sk.tr + as_bytes(message, "the message"))
        seed = _crh(host, sk.key + mu) if deterministic else host.random_bytes(_CRH_BYTES)
        return self._sign(host, sk, mu, seed)

    def verify(self, host: Host, public_key: bytes, message: bytes, signature: bytes) -> bool:
        data = as_bytes(message, "the message")
        return self._verify_with(
            host, public_key, signature, lambda host, pk: _crh(host, _crh(host, pk) + data)
        )

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        return self._key_pair(host, *split(host.random_bytes(96), 32, 32))

    def _sample_secret(self, host: Host, seed: bytes) -> Poly:
        eta = self._p.eta
        candidates = _outer_bits if eta <= 3 else lambda nibbles: nibbles
        return sampling.accept_below(
            host, seed, shake=128, width=4, bound=2 * eta + 1, candidates=candidates
        )

    def _sample_mask(self, host: Host, seed: bytes) -> Poly:
        stored = sampling.accept_below(host, seed, shake=256, width=20, bound=2 * _GAMMA1 - 1)
        return _GAMMA1 - 1 - stored

    def _challenge(self, host: Host, mu: bytes, w1: bytes) -> bytes:
        return _encoded(host, self._hash_to_ball(host, mu + w1))

    def _new_challenge(self, host: Host, mu: bytes, w1: bytes) -> bytes:
        c = self._hash_to_ball(host, mu + w1)
        if not self._on_chip:
            host.write_poly("WORK", c)
        return _encoded(host, c)

    def _hash_to_ball(self, host: Host, data: bytes) -> Poly:
        if not self._on_chip:
            return self._sample_in_ball(host, data)
        self._draw_challenge(host, host.shake256(data, 32))
        return host.read_poly("WORK")

    def _place_challenge(self, host: Host, challenge: bytes) -> bool:
        c, signs = host.unpack(challenge[:32], 1), bits.unpack(challenge[32:], 1)
        if c.sum() != _TAU or signs[_TAU:].any():
            return False
        host.charge("arithmetic", _TAU)
        c[c != 0] = 1 - 2 * signs[:_TAU]
        host.write_poly("WORK", c)
        return True


def _encoded(host: Host, c: Poly) -> bytes:
    """Encodes a challenge as a bitmap of its nonzero coefficients, and then their signs."""
    return host.pack(c != 0, 1) + host.pack(c[c != 0] != 1, 1)


def _crh(host: Host, data: bytes) -> bytes:
    return host.shake256(data, _CRH_BYTES)


def _outer_bits(nibbles: Poly) -> Poly:
    """Gives the lowest and the highest three bits of each byte, from its two nibbles."""
    return np.where(np.arange(len(nibbles)) % 2, nibbles >> 1, nibbles & 7)
