"""ML-KEM (FIPS 203, sections 6 and 7)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from sapphire_sim.errors import InputError
from sapphire_sim.protocols import k_pke
from sapphire_sim.protocols.base import split
from sapphire_sim.protocols.fujisaki_okamoto import ModuleKem
from sapphire_sim.protocols.kem import SECRET_BYTES, conditional_move
from sapphire_sim.soc.host.driver import Host


@dataclass(frozen=True, kw_only=True)
class Parameters(k_pke.Parameters):
    check_keys: int = 1  # Section 7 lets a key be checked once, and not at each use.


class MlKem(ModuleKem[Parameters]):
    SETS: ClassVar[Mapping[str, Any]] = {
        "ML-KEM-512": Parameters(k=2, eta1=3, eta2=2, du=10, dv=4),
        "ML-KEM-768": Parameters(k=3, eta1=2, eta2=2, du=10, dv=4),
        "ML-KEM-1024": Parameters(k=4, eta1=2, eta2=2, du=11, dv=5),
    }
    VARIABLE: ClassVar = {**k_pke.VARIABLE, "check_keys": (0, 1)}

    pke: k_pke.KPke

    def _encryption(self) -> k_pke.KPke:
        return k_pke.KPke(self._p, on_chip=self._on_chip)

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        """Follows Algorithms 19 and 16 of FIPS 203."""
        d, z = split(host.random_bytes(64), 32)
        seeds = host.sha3(512, d + bytes((self._p.k,)))
        return self._key_pair(host, self.pke.keygen(host, *split(seeds, 32)), z)

    def encaps(self, host: Host, ek: bytes) -> tuple[bytes, bytes]:
        """Follows Algorithms 20 and 17 of FIPS 203."""
        m = host.random_bytes(32)
        shared_secret, r = self._hash_g(host, m + host.sha3(256, ek))
        return self.pke.encrypt(host, ek, m, r, check_key=bool(self._p.check_keys)), shared_secret

    def decaps(self, host: Host, dk: bytes, c: bytes) -> bytes:
        """Follows Algorithms 21 and 18 of FIPS 203."""
        dk_pke, ek, h, z = self._parts(dk)
        if self._p.check_keys and not host.equal(host.sha3(256, ek), h):
            raise InputError(
                "the secret key fails the hash check: its H(ek) is not that of the ek inside it"
            )
        m = self.pke.decrypt(host, dk_pke, c)
        shared_secret, r = self._hash_g(host, m + h)
        rejection = host.shake256(z + c, SECRET_BYTES)
        genuine = self.pke.encrypts_the_same(host, ek, m, r, c)
        return conditional_move(host, genuine, shared_secret, rejection)
