"""Saber, as submitted to NIST's round 3.

The arithmetic is in programs/protocols/saber.s, whose head says why it is exact.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.alu import Poly
from sapphire_sim.errors import InputError
from sapphire_sim.protocols import sampling
from sapphire_sim.protocols.base import copied, split
from sapphire_sim.protocols.fujisaki_okamoto import SubmittedKem
from sapphire_sim.protocols.interface import ANY_SIZE
from sapphire_sim.protocols.kem import digit_margins
from sapphire_sim.protocols.noise import Noise
from sapphire_sim.protocols.routines import Routines
from sapphire_sim.soc.host.bits import signed
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.loadable import assembled
from sapphire_sim.soc.lane_values import joined

N = 256
PRIME = 16770049  # This is P in saber.s.
_Q_BITS, _P_BITS = 13, 10


@dataclass(frozen=True, kw_only=True)
class Parameters:
    l: int  # noqa: E741 - the specification's name
    mu: int
    et: int


def secret_of(fields: Poly, mu: int) -> Poly:
    s = signed(fields, _Q_BITS)
    if (largest := np.abs(s).max()) > mu // 2:
        raise InputError(
            f"the secret key is malformed: it holds a coefficient of size {largest}, "
            f"and mu/2 is {mu // 2}"
        )
    return s


class SaberPke:
    def __init__(self, parameters: Parameters, *, on_chip: bool) -> None:
        p = self._p = parameters
        self._on_chip = on_chip
        self._routines = Routines("saber.s", L=p.l, ETA=p.mu // 2, ET=p.et, CHIP=on_chip)
        self.public_key_bytes = 32 * p.l * _P_BITS + 32
        self.secret_key_bytes = 32 * p.l * _Q_BITS
        self.ciphertext_bytes = 32 * (p.l * _P_BITS + p.et)

    def check_fit(self, chip: Chip) -> None:
        assembled(self._routines["SECRET"], chip)

    def keygen(self, host: Host, seed_a: bytes, seed_s: bytes) -> tuple[bytes, bytes]:
        s = self._draw_secret(host, seed_s, "TRANSPOSED")
        if s is None:
            s = host.read_poly("ROW", count=self._p.l)
        rows = self._matrix_rows(host, seed_a, "TRANSPOSED")
        b = joined(host.pack(host.read_poly("SUM"), bits) for bits in rows)
        return b + copied(host, seed_a), sampling.twos_complement(host, s, PRIME, _Q_BITS)

    def encrypt(self, host: Host, pk: bytes, m: bytes, coins: bytes) -> bytes:
        rows = self._encrypt_rows(host, pk, m, coins, "")
        return joined(host.pack(host.read_poly("SUM"), bits) for bits in rows)

    def decrypt(self, host: Host, sk: bytes, c: bytes) -> bytes:
        return host.pack(self._decrypt(host, sk, c, "DECRYPT"), 1)

    def encrypts_the_same(self, host: Host, pk: bytes, m: bytes, coins: bytes, c: bytes) -> bool:
        """Encrypts again, and lets the core compare the ciphertexts, since it still holds c."""
        rows = self._encrypt_rows(host, pk, m, coins, "COMPARE")
        flags = [host.read_register("flag") for _ in rows]  # There is no early exit.
        return all(flags)

    def margins(self, host: Host, sk: bytes, c: bytes, m: bytes) -> Poly:
        return digit_margins(m, self._decrypt(host, sk, c, "DECRYPT UNROUNDED"), _P_BITS - 1, 1)

    def noise(self) -> tuple[Noise, float, int]:
        """Decryption leaves e'·s - e·s' and the bits that were cut from v, here in units of q."""
        p, unit = self._p, 1 << _Q_BITS - _P_BITS
        s, e = Noise.binomial(p.mu // 2), Noise.rounding(1 << _Q_BITS, _P_BITS)
        half = 1 << _Q_BITS - p.et - 1
        cut = Noise(range(unit // 2 - half, half, unit))  # The constant h2 centres them.
        return (e * s).sum(2 * p.l * N) + cut, 1 << _Q_BITS - 2, N

    def _decrypt(self, host: Host, sk: bytes, c: bytes, routine: str) -> Poly:
        p = self._p
        s = secret_of(host.unpack(sk, _Q_BITS), p.mu)
        host.charge("adjust", len(s))
        host.load(self._routines["SECRET"])
        host.write_poly("SMALL", s.reshape(-1, N))
        host.launch()
        b, v = split(c, 32 * p.l * _P_BITS)
        host.load(self._routines[routine])
        fields = np.concatenate((host.unpack(b, _P_BITS), host.unpack(v, p.et)))
        host.write_poly("CIPHERTEXT", fields.reshape(-1, N))
        host.launch()
        return host.read_poly("TERM")

    def _encrypt_rows(
        self, host: Host, pk: bytes, m: bytes, coins: bytes, flags: str
    ) -> Iterator[int]:
        """Leaves each entry of b', and then v, in SUM, and yields its bits per coefficient."""
        b, seed_a = split(pk, len(pk) - 32)
        self._draw_secret(host, coins, "")
        yield from self._matrix_rows(host, seed_a, flags)
        host.load(self._routines[f"V_ROW {flags}"])
        host.write_poly("ROW", host.unpack(b, _P_BITS).reshape(-1, N))
        host.write_poly("MESSAGE", host.unpack(m, 1) << _P_BITS - 1)
        host.launch()
        yield self._p.et

    def _draw_secret(self, host: Host, seed: bytes, flags: str) -> Poly | None:
        """Puts the secret in the cache, and gives it, or None if the core draws it."""
        p, s = self._p, None
        if self._on_chip:
            host.load(self._routines[f"SECRET MEASURE DRAW {flags}"])
            host.write_seed("r1", seed)
        else:
            host.load(self._routines["SECRET MEASURE"])
            s = sampling.binomial_of(host, host.shake128(seed, 32 * p.l * p.mu), p.mu // 2)
            host.write_poly("SMALL", s.reshape(-1, N))
        host.launch()
        return s

    def _matrix_rows(self, host: Host, seed: bytes, flags: str) -> Iterator[int]:
        """Computes each row. It must follow `_draw_secret`, whose flag says if a sum is safe."""
        rank, transposed = self._p.l, flags == "TRANSPOSED"
        caution = "" if host.read_register("flag") == -1 else "ONE_BY_ONE"
        host.load(self._routines[f"MATRIX_ROW {flags} {caution}"])
        if self._on_chip:
            host.write_seed("r0", seed)
        else:
            fields = host.unpack(host.shake128(seed, 32 * rank * rank * _Q_BITS), _Q_BITS)
            matrix = signed(fields, _Q_BITS).reshape(rank, rank, N)
        for i in range(rank):
            host.write_register("c1" if transposed else "c0", i)
            if not self._on_chip:
                host.write_poly("ROW", matrix[:, i] if transposed else matrix[i])
            host.launch()
            yield _P_BITS


class Saber(SubmittedKem[Parameters]):
    SETS: ClassVar[Mapping[str, Any]] = {
        "LightSaber": Parameters(l=2, mu=10, et=3),
        "Saber": Parameters(l=3, mu=8, et=4),
        "FireSaber": Parameters(l=4, mu=6, et=6),
    }
    # With mu of 10 at most, a sum of products with b is safe for any l that fits.
    VARIABLE: ClassVar = {"l": ANY_SIZE, "mu": (2, 4, 6, 8, 10), "et": range(1, 10)}
    keygen_randomness = 96

    def _encryption(self) -> SaberPke:
        return SaberPke(self._p, on_chip=self._on_chip)

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        seed_a = host.shake128(host.random_bytes(32), 32)
        keys = self.pke.keygen(host, seed_a, host.random_bytes(32))
        return self._key_pair(host, keys, host.random_bytes(32))
