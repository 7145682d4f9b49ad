"""NewHope, as submitted to NIST's round 2: its encryption, and the CPA and CCA KEMs on that.

The arithmetic is in programs/protocols/newhope.s.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sapphire_sim.core import encodings
from sapphire_sim.core.alu import Poly
from sapphire_sim.protocols import sampling
from sapphire_sim.protocols.base import copied, split
from sapphire_sim.protocols.kem import SECRET_BYTES, KemFamily, conditional_move
from sapphire_sim.protocols.newhope_noise import signed_sum
from sapphire_sim.protocols.noise import Noise
from sapphire_sim.protocols.routines import Routines
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.lane_values import octets, on_last_axis

Q = 12289
_COEFFICIENT_BITS, _V_BITS = 14, 3
_RUN = 64  # Both samplers start SHAKE afresh after so many coefficients.


@dataclass(frozen=True, kw_only=True)
class Parameters:
    n: int
    psi: int
    eta: int = 8


_512, _1024 = Parameters(n=512, psi=10968), Parameters(n=1024, psi=7)


class NewHopePke:
    def __init__(self, parameters: Parameters, *, on_chip: bool, host_rounds: bool = False) -> None:
        p = self._p = parameters
        self._on_chip, self._host_rounds = on_chip, host_rounds
        self._routines = Routines(
            "newhope.s", N=p.n, PSI=p.psi, ETA=p.eta, CHIP=on_chip, HOST_ROUNDS=host_rounds
        )
        self.secret_key_bytes = p.n * _COEFFICIENT_BITS // 8
        self.public_key_bytes = self.secret_key_bytes + 32
        self.ciphertext_bytes = self.secret_key_bytes + p.n * _V_BITS // 8

    def keygen_from_seed(self, host: Host, seed: bytes) -> tuple[bytes, bytes]:
        host.load(self._routines["KEYGEN"])
        if self._on_chip:
            host.write_seed("r0", seed)
            host.launch()
            public_seed = host.read_seed("r0")
        else:
            public_seed, noise_seed = split(host.shake256(seed, 64), 32)
            self._draw(host, public_seed, noise_seed, "SECRET", "ERROR")
            host.launch()
        return self._encode(host, "A") + copied(host, public_seed), self._encode(host, "SECRET_HAT")

    def encrypt(self, host: Host, pk: bytes, message: bytes, coin: bytes) -> bytes:
        b_hat, public_seed = split(pk, self.secret_key_bytes)
        host.load(self._routines["ENCRYPT"])
        self._decode(host, "B", b_hat)
        host.write_poly("MESSAGE", host.unpack(message, 1) * (Q // 2), n=256)
        self._draw(host, public_seed, coin, "SECRET", "ERROR", "LAST_ERROR")
        host.launch()
        v = host.read_poly("V" if self._host_rounds else "RESULT")
        return self._encode(host, "A") + host.pack(v, _V_BITS, compress=self._host_rounds)

    def decrypt(self, host: Host, sk: bytes, c: bytes) -> bytes:
        # Each bit was sent n/256 times. It is 1 if its copies lie near q/2 on average.
        copies = self.undecoded(host, sk, c).reshape(-1, 256)
        host.charge("arithmetic", copies.size)
        return host.pack(np.abs(copies - Q // 2).sum(axis=0) < len(copies) * Q // 4, 1)

    def undecoded(self, host: Host, sk: bytes, c: bytes) -> Poly:
        u_hat, h = split(c, self.secret_key_bytes)
        host.load(self._routines["DECRYPT"])
        self._decode(host, "SECRET_HAT", sk)
        self._decode(host, "A", u_hat)
        host.write_poly("V", host.unpack(h, _V_BITS, decompress=True))
        host.launch()
        return host.read_poly("RESULT")

    def _draw(self, host: Host, public_seed: bytes, noise_seed: bytes, *noise_slots: str) -> None:
        if self._on_chip:
            host.write_seed("r0", public_seed)
            host.write_seed("r1", noise_seed)
            return
        host.write_poly("A", self._gen_a(host, public_seed))
        for nonce, slot in enumerate(noise_slots):
            host.write_poly(slot, self._sample(host, noise_seed, nonce))

    def _gen_a(self, host: Host, seed: bytes) -> Poly:
        runs = [
            sampling.accept_below(
                host, seed + bytes((i,)), shake=128, width=16, bound=5 * Q, count=_RUN
            )
            for i in range(self._p.n // _RUN)
        ]
        host.charge("arithmetic", self._p.n)
        return np.concatenate(runs) % Q

    def _sample(self, host: Host, seed: bytes, nonce: int) -> Poly:
        seeds = (seed + bytes((nonce, i)) for i in range(self._p.n // _RUN))
        return np.concatenate(
            [sampling.centred_binomial(host, s, self._p.eta, _RUN) for s in seeds]
        )

    def _encode(self, host: Host, slot: str) -> bytes:
        return host.pack(host.read_poly(slot), _COEFFICIENT_BITS)

    def _decode(self, host: Host, slot: str, data: bytes) -> None:
        values = host.unpack(data, _COEFFICIENT_BITS)
        # The range test is our own: the paper's software is not said to make one.
        host.write_poly(slot, values if self._host_rounds else sampling.reduced(host, values, Q))


class _NewHope(KemFamily[Parameters]):
    VARIABLE: ClassVar = {"eta": range(1, 13)}
    has_papers_method = True
    noise_note = (
        "A coefficient here stands for the sum of a bit's copies, under one choice of signs. The "
        "copies share their factors, and that dependence is computed exactly."
    )

    def _prepare(self) -> None:
        self.pke = NewHopePke(self._p, on_chip=self._on_chip, host_rounds=self._papers_method)
        self.dimension = self._p.n

    def margins(self, host: Host, message: bytes) -> Poly:
        pk, sk = self.pke.keygen_from_seed(host, host.random_bytes(32))
        c = self.pke.encrypt(host, pk, message, host.random_bytes(32))
        sent, encoding = octets(message), f"BINARY_{self._p.n // 256}RED"
        received = self.pke.undecoded(host, sk, c)
        return on_last_axis(encodings.margins, sent, received, encoding, Q, strict=True)

    def noise(self) -> tuple[Noise, float, int]:
        """A bit is wrong if the sizes of its copies' noise add up to too much.

        That total is the largest of their sums with any signs. Each choice of signs has the same
        distribution, and counts together with its opposite as one coefficient.
        """
        p, copies = self._p, self._p.n // 256
        last = Noise.binomial(p.eta) + Noise.rounding(Q, _V_BITS)
        products = signed_sum(p.eta, copies).sum(2 * 256)
        return products + last.sum(copies), copies * Q / 4, 256 << copies - 1

    @property
    def sizes(self) -> Mapping[str, int]:
        return {
            "public_key": self.pke.public_key_bytes,
            "secret_key": self.pke.secret_key_bytes,
            "ciphertext": self.pke.ciphertext_bytes,
            "shared_secret": SECRET_BYTES,
        }


class NewHopeCpa(_NewHope):
    SETS: ClassVar[Mapping[str, Any]] = {"NewHope-512-CPA": _512, "NewHope-1024-CPA": _1024}
    keygen_randomness = 32

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        return self.pke.keygen_from_seed(host, host.random_bytes(32))

    def encaps(self, host: Host, pk: bytes) -> tuple[bytes, bytes]:
        key, coin = split(host.shake256(host.random_bytes(32), 64), 32)
        return self.pke.encrypt(host, pk, key, coin), host.shake256(key, SECRET_BYTES)

    def decaps(self, host: Host, sk: bytes, c: bytes) -> bytes:
        return host.shake256(self.pke.decrypt(host, sk, c), SECRET_BYTES)


class NewHopeCca(_NewHope):
    SETS: ClassVar[Mapping[str, Any]] = {"NewHope-512": _512, "NewHope-1024": _1024}
    keygen_randomness = 64

    @property
    def sizes(self) -> Mapping[str, int]:
        sizes = dict(super().sizes)
        sizes["secret_key"] += sizes["public_key"] + 64
        sizes["ciphertext"] += 32
        return sizes

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        pk, sk = self.pke.keygen_from_seed(host, host.random_bytes(32))
        return pk, sk + self._second_copy(host, pk) + host.shake256(pk, 32) + host.random_bytes(32)

    def encaps(self, host: Host, pk: bytes) -> tuple[bytes, bytes]:
        mu = host.shake256(host.random_bytes(32), 32)
        key, c = self._encrypt(host, pk, host.shake256(pk, 32), mu)
        return c, self._shared_secret(host, key, c)

    def decaps(self, host: Host, sk: bytes, c: bytes) -> bytes:
        pke = self.pke
        sk_pke, pk, h, s = split(sk, pke.secret_key_bytes, pke.public_key_bytes, 32)
        key, again = self._encrypt(host, pk, h, pke.decrypt(host, sk_pke, c[:-32]))
        return self._shared_secret(host, conditional_move(host, host.equal(c, again), key, s), c)

    def _encrypt(self, host: Host, pk: bytes, h: bytes, mu: bytes) -> tuple[bytes, bytes]:
        key, coin, d = split(host.shake256(mu + h, 96), 32, 32)
        return key, self.pke.encrypt(host, pk, mu, coin) + copied(host, d)

    def _shared_secret(self, host: Host, key: bytes, c: bytes) -> bytes:
        return host.shake256(key + host.shake256(c, 32), SECRET_BYTES)
