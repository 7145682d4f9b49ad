"""CRYSTALS-Kyber, as submitted to NIST's rounds 1, 2 and 3."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from sapphire_sim.protocols import k_pke
from sapphire_sim.protocols.fujisaki_okamoto import SubmittedKem
from sapphire_sim.protocols.k_pke_paper import PapersKPke
from sapphire_sim.protocols.kem import SECRET_BYTES
from sapphire_sim.soc.host.driver import Host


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


class Kyber(SubmittedKem[Parameters]):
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
    has_papers_method = True

    pke: k_pke.KPke

    def _encryption(self) -> k_pke.KPke:
        if self._papers_method:
            return PapersKPke(self._p)
        return k_pke.KPke(self._p, on_chip=self._on_chip)

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        d, z = host.random_bytes(32), host.random_bytes(32)
        return self._key_pair(host, self.pke.keygen_from_seed(host, d), z)

    def _derive_secret(self, host: Host, data: bytes) -> bytes:
        if self._p.round == 1:
            return super()._derive_secret(host, data)
        return host.shake256(data, SECRET_BYTES)
