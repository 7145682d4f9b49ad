"""ML-KEM (FIPS 203, sections 6 and 7)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from sapphire_sim.errors import InputError
from sapphire_sim.host.driver import Host
from sapphire_sim.protocols import k_pke
from sapphire_sim.protocols.base import split, stored_twice
from sapphire_sim.protocols.kem import SECRET_BYTES, Kem, NoisyMessage, chosen
from sapphire_sim.protocols.routines import sha3_of_seeds

P = TypeVar("P", bound=k_pke.Parameters)


class KPkeKem(Kem[P]):
    """What ML-KEM shares with the Kyber that it came from: K-PKE, and the keys' layout."""

    _keygen_randomness = 64
    _dimension = k_pke.N

    def _prepare(self) -> None:
        self._pke = k_pke.KPke(self._p, on_chip=self._on_chip)
        if self._changes:
            self._pke.check_fit()

    @property
    def sizes(self) -> Mapping[str, int]:
        pke = self._pke
        return {
            "public_key": pke.public_key_bytes,
            "secret_key": pke.secret_key_bytes + pke.public_key_bytes + 64,
            "ciphertext": pke.ciphertext_bytes,
            "shared_secret": SECRET_BYTES,
        }

    def _key_pair(self, host: Host, seeds: bytes, z: bytes) -> tuple[bytes, bytes]:
        ek, dk_pke = self._pke.keygen(host, *split(seeds, 32))
        return ek, dk_pke + stored_twice(host, ek) + host.sha3(256, ek) + z

    def _noisy_message(self, host: Host, message: bytes) -> NoisyMessage:
        rho, sigma, r = split(host.random_bytes(96), 32, 32)
        ek, dk = self._pke.keygen(host, rho, sigma)
        w = self._pke.unrounded(host, dk, self._pke.encrypt(host, ek, message, r))
        return NoisyMessage(w, self._p.q, "BINARY_0RED")

    def _parts(self, dk: bytes) -> list[bytes]:
        """dk_PKE, ek, H(ek) and z."""
        return split(dk, self._pke.secret_key_bytes, self._pke.public_key_bytes, 32)


def hash_g(host: Host, data: bytes) -> list[bytes]:
    return split(sha3_of_seeds(host, 512, data), 32)


@dataclass(frozen=True, kw_only=True)
class Parameters(k_pke.Parameters):
    check_keys: int = 1  # section 7 lets a key be checked once, and not at each use


class MlKem(KPkeKem[Parameters]):
    SETS: ClassVar[Mapping[str, Any]] = {
        "ML-KEM-512": Parameters(k=2, eta1=3, eta2=2, du=10, dv=4),
        "ML-KEM-768": Parameters(k=3, eta1=2, eta2=2, du=10, dv=4),
        "ML-KEM-1024": Parameters(k=4, eta1=2, eta2=2, du=11, dv=5),
    }
    VARIABLE: ClassVar = {**k_pke.VARIABLE, "check_keys": (0, 1)}

    def _keygen(self, host: Host) -> tuple[bytes, bytes]:
        """Algorithms 19 and 16."""
        d, z = split(host.random_bytes(64), 32)
        return self._key_pair(host, host.sha3(512, d + bytes((self._p.k,))), z)

    def _encaps(self, host: Host, ek: bytes) -> tuple[bytes, bytes]:
        """Algorithms 20 and 17."""
        m = host.random_bytes(32)
        shared_secret, r = hash_g(host, m + host.sha3(256, ek))
        return self._pke.encrypt(host, ek, m, r, check_key=bool(self._p.check_keys)), shared_secret

    def _decaps(self, host: Host, dk: bytes, c: bytes) -> bytes:
        """Algorithms 21 and 18."""
        dk_pke, ek, h, z = self._parts(dk)
        if self._p.check_keys and not host.equal(host.sha3(256, ek), h):
            raise InputError(
                "the secret key fails the hash check: its H(ek) is not that of the ek inside it"
            )
        m = self._pke.decrypt(host, dk_pke, c)
        shared_secret, r = hash_g(host, m + h)
        rejection = host.shake256(z + c, SECRET_BYTES)
        return chosen(host, self._pke.encrypts_the_same(host, ek, m, r), shared_secret, rejection)
