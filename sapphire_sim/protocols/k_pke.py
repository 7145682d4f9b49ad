"""K-PKE (FIPS 203, section 5): the encryption inside ML-KEM and every round of Kyber.

The arithmetic is in programs/protocols/kyber.s, whose head describes each routine.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.core import encodings
from sapphire_sim.core.alu import Poly
from sapphire_sim.errors import InputError
from sapphire_sim.protocols import sampling
from sapphire_sim.protocols.base import copied, split
from sapphire_sim.protocols.interface import ANY_SIZE
from sapphire_sim.protocols.noise import Noise
from sapphire_sim.protocols.routines import Routines
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.loadable import assembled
from sapphire_sim.soc.lane_values import joined, octets, on_last_axis

N = 256
VARIABLE = {
    "k": ANY_SIZE,
    **dict.fromkeys(("eta1", "eta2"), range(1, 13)),
    **dict.fromkeys(("du", "dv"), range(1, 12)),
}


@dataclass(frozen=True, kw_only=True)
class Parameters:
    k: int
    eta1: int
    eta2: int
    du: int
    dv: int
    q: int = 3329
    psi: int = 17
    dt: int = 0  # Round 1 compresses t to so many bits, outside the NTT domain.
    # A candidate for the matrix is a field of this width, masked, and taken if below the bound.
    field_bits: int = 12
    field_mask: int = 0xFFF
    field_bound: int = 3329


class KPke:
    _SOURCE = "kyber.s"

    def __init__(self, parameters: Parameters, *, on_chip: bool) -> None:
        p = self._p = parameters
        self._on_chip = on_chip
        self._routines = Routines(
            self._SOURCE,
            K=p.k, Q=p.q, PSI=p.psi, ETA1=p.eta1, ETA2=p.eta2, DU=p.du, DV=p.dv, DT=p.dt,
            CHIP=on_chip,
        )  # fmt: skip
        self._bits = p.q.bit_length()
        # Without a 512th root of unity, the cache holds the even coefficients and then the odd.
        places = np.arange(N)
        self._cache_order = places if p.q % 512 == 1 else places.reshape(-1, 2).T.reshape(-1)
        self._natural_order = self._cache_order.argsort()
        self.public_key_bytes = 32 * p.k * (p.dt or self._bits) + 32
        self.secret_key_bytes = 32 * p.k * self._bits
        self.ciphertext_bytes = 32 * (p.k * p.du + p.dv)

    def check_fit(self, chip: Chip) -> None:
        assembled(self._routines["SECRET"], chip)

    def keygen_from_seed(self, host: Host, d: bytes) -> tuple[bytes, bytes]:
        """Makes a key pair as Kyber does, from the hash of d alone."""
        return self.keygen(host, *split(host.sha3(512, d, on_core=True), 32))

    def keygen(self, host: Host, rho: bytes, sigma: bytes) -> tuple[bytes, bytes]:
        """Follows Algorithm 13 of FIPS 203, from line 2."""
        p = self._p
        self._draw_secret(host, rho, sigma)
        first = self._read(host, "VECTOR_FIRST")
        s_hat = np.concatenate((first, self._read(host, "VECTOR_REST", p.k - 1)))
        host.load(self._routines["KEY_ROW"])
        t = b""
        for i in range(p.k):
            if self._on_chip:
                host.write_register("c1", i)
            else:
                self._write(host, "ROW", [self._sample_ntt(host, rho, j, i) for j in range(p.k)])
                self._write(host, "NOISE", self._noise(host, sigma, p.k + i, p.eta1))
            host.launch()
            t += host.pack(self._read(host, "SUM"), p.dt or self._bits)
        return t + copied(host, rho), host.pack(s_hat, self._bits)

    def encrypt(
        self, host: Host, ek: bytes, m: bytes, r: bytes, *, check_key: bool = False
    ) -> bytes:
        """Follows Algorithm 14 of FIPS 203. `check_key` adds the modulus check of section 7.2."""
        rows = self._encrypt_rows(host, ek, m, r, check_key, "")
        return joined(host.pack(self._read(host, "SUM"), bits) for bits in rows)

    def decrypt(self, host: Host, dk: bytes, c: bytes) -> bytes:
        """Follows Algorithm 15 of FIPS 203. It leaves c in the cache for `encrypts_the_same`."""
        self._decrypt(host, dk, c, "DECRYPT")
        return host.pack(self._read(host, "SUM"), 1)

    def margins(self, host: Host, dk: bytes, c: bytes, m: bytes) -> Poly:
        self._decrypt(host, dk, c, "DECRYPT UNROUNDED")
        w = self._read(host, "SCRATCH").reshape(N)
        return on_last_axis(encodings.margins, octets(m), w, "BINARY_0RED", self._p.q)

    def noise(self) -> tuple[Noise, float, int]:
        """Decryption leaves e·y - s·e1 + e2, and compression adds to each of the three errors."""
        p = self._p
        s = y = Noise.binomial(p.eta1)
        e = Noise.binomial(p.eta1) + Noise.rounding(p.q, p.dt or self._bits)
        e1, e2 = (Noise.binomial(p.eta2) + Noise.rounding(p.q, bits) for bits in (p.du, p.dv))
        return (e * y - s * e1).sum(p.k * N) + e2, p.q / 4, N

    def _decrypt(self, host: Host, dk: bytes, c: bytes, routine: str) -> None:
        p = self._p
        u, v = split(c, 32 * p.k * p.du)
        host.load(self._routines["U_VECTOR"])
        compressed = np.concatenate((host.unpack(u, p.du), host.unpack(v, p.dv)))
        self._write(host, "CIPHERTEXT", compressed)
        host.launch()
        host.load(self._routines[routine])
        self._write(host, "ROW", sampling.reduced(host, host.unpack(dk, self._bits), p.q))
        host.launch()

    def encrypts_the_same(self, host: Host, ek: bytes, m: bytes, r: bytes, c: bytes) -> bool:
        """Encrypts again, and lets the core compare the ciphertexts, since it still holds c."""
        rows = self._encrypt_rows(host, ek, m, r, False, "COMPARE")
        flags = [host.read_register("flag") for _ in rows]  # There is no early exit.
        return all(flags)

    def _encrypt_rows(
        self, host: Host, ek: bytes, m: bytes, r: bytes, check_key: bool, flags: str
    ) -> Iterator[int]:
        """Leaves each entry of u, and then v, in SUM, and yields its bits per coefficient."""
        p = self._p
        encoded_t, rho = split(ek, len(ek) - 32)
        self._draw_secret(host, rho, r)
        t = self._decode_t(host, encoded_t, check_key)
        host.load(self._routines[f"U_ROW {flags}"])
        for i in range(p.k):
            if self._on_chip or flags:
                host.write_register("c0", i)
            if not self._on_chip:
                self._write(host, "ROW", [self._sample_ntt(host, rho, i, j) for j in range(p.k)])
                self._write(host, "NOISE", self._noise(host, r, p.k + i, p.eta2))
            host.launch()
            yield p.du
        host.load(self._routines[f"V_ROW {flags}"])
        self._write(host, "ROW", t)
        self._write(host, "MESSAGE", host.unpack(m, 1, decompress=True))
        if not self._on_chip:
            self._write(host, "NOISE", self._noise(host, r, 2 * p.k, p.eta2))
        host.launch()
        yield p.dv

    def _decode_t(self, host: Host, encoded: bytes, check: bool) -> Poly:
        p = self._p
        if p.dt:
            return host.unpack(encoded, p.dt, decompress=True)
        t = host.unpack(encoded, self._bits)
        if check and t.max() >= p.q:
            raise InputError(
                f"the public key fails the modulus check: its coefficient {t.argmax()} "
                f"is {t.max()}, which is not below q = {p.q}"
            )
        return sampling.reduced(host, t, p.q)  # One range test serves both to check and to reduce.

    def _draw_secret(self, host: Host, rho: bytes, seed: bytes) -> None:
        p = self._p
        host.load(self._routines["SECRET"])
        if self._on_chip:
            host.write_seed("r0", rho)
            host.write_seed("r1", seed)
        else:
            self._write(host, "ROW", [self._noise(host, seed, j, p.eta1) for j in range(p.k)])
        host.launch()

    def _sample_ntt(self, host: Host, rho: bytes, first: int, second: int) -> Poly:
        """Follows Algorithm 7 of FIPS 203."""
        p = self._p
        values = sampling.accept_below(
            host,
            rho + bytes((first, second)),
            shake=128,
            width=p.field_bits,
            bound=p.field_bound,
            mask=p.field_mask,
        )
        if p.field_bound > p.q:
            host.charge("arithmetic", N)
            return values % p.q
        return values

    def _noise(self, host: Host, seed: bytes, nonce: int, eta: int) -> Poly:
        """Follows Algorithm 8 of FIPS 203, on PRF(seed, nonce)."""
        return sampling.centred_binomial(host, seed + bytes((nonce,)), eta)

    def _write(self, host: Host, slot: str, polys: Poly | list[Poly]) -> None:
        rows = (np.concatenate(polys) if isinstance(polys, list) else polys).reshape(-1, N)
        host.write_poly(slot, rows.take(self._cache_order, axis=1), n=N)

    def _read(self, host: Host, slot: str, count: int = 1) -> Poly:
        return host.read_poly(slot, count=count, n=N).take(self._natural_order, axis=1)
