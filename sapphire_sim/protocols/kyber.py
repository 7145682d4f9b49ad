"""CRYSTALS-Kyber, as submitted to NIST's rounds 1, 2 and 3.

Unlike ML-KEM it checks no key, hashes the random message, and hashes the ciphertext into the
shared secret.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from sapphire_sim.host.driver import Host
from sapphire_sim.protocols import k_pke
from sapphire_sim.protocols.kem import SECRET_BYTES, chosen
from sapphire_sim.protocols.ml_kem import KPkeKem, hash_g
from sapphire_sim.protocols.routines import sha3_of_seeds


@dataclass(frozen=True, kw_only=True)
class Parameters(k_pke.Parameters):
    round: int


def _round_1(k: int, eta: int) -> Parameters:
    return Parameters(
        round=1, k=k, eta1=eta, eta2=eta, du=11, dv=3, dt=11, q=7681, psi=62,
        field_bits=16, field_mask=0x1FFF, field_bound=7681,
    )  # fmt: skip


def _round_2(k: int, du: int, dv: int) -> Parameters:
    return Parameters(
        round=2, k=k, eta1=2, eta2=2, du=du, dv=dv,
        field_bits=16, field_mask=0xFFFF, field_bound=19 * 3329,
    )  # fmt: skip


class Kyber(KPkeKem[Parameters]):
    SETS: ClassVar[Mapping[str, Any]] = {
        "Kyber-v1-512": _round_1(k=2, eta=5),
        "Kyber-v1-768": _round_1(k=3, eta=4),
        "Kyber-v1-1024": _round_1(k=4, eta=3),
        "Kyber-v2-512": _round_2(k=2, du=10, dv=3),
        "Kyber-v2-768": _round_2(k=3, du=10, dv=4),
        "Kyber-v2-1024": _round_2(k=4, du=11, dv=5),
        "Kyber-v3-512": Parameters(round=3, k=2, eta1=3, eta2=2, du=10, dv=4),
        "Kyber-v3-768": Parameters(round=3, k=3, eta1=2, eta2=2, du=10, dv=4),
        "Kyber-v3-1024": Parameters(round=3, k=4, eta1=2, eta2=2, du=11, dv=5),
    }
    VARIABLE = k_pke.VARIABLE

    def _keygen(self, host: Host) -> tuple[bytes, bytes]:
        d, z = host.random_bytes(32), host.random_bytes(32)
        return self._key_pair(host, sha3_of_seeds(host, 512, d), z)

    def _encaps(self, host: Host, pk: bytes) -> tuple[bytes, bytes]:
        m = sha3_of_seeds(host, 256, host.random_bytes(32))
        pre_key, r = hash_g(host, m + host.sha3(256, pk))
        c = self._pke.encrypt(host, pk, m, r)
        return c, self._kdf(host, pre_key, c)

    def _decaps(self, host: Host, sk: bytes, c: bytes) -> bytes:
        sk_pke, pk, h, z = self._parts(sk)
        m = self._pke.decrypt(host, sk_pke, c)
        pre_key, r = hash_g(host, m + h)
        genuine = self._pke.encrypts_the_same(host, pk, m, r)
        return self._kdf(host, chosen(host, genuine, pre_key, z), c)

    def _kdf(self, host: Host, pre_key: bytes, c: bytes) -> bytes:
        data = pre_key + host.sha3(256, c)
        if self._p.round == 1:
            return sha3_of_seeds(host, 256, data)
        return host.shake256(data, SECRET_BYTES)
