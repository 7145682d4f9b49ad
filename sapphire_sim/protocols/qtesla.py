"""qTESLA's heuristic parameter sets, in version 2.4 of January 2019: those that the chip ran.

Their authors withdrew them later that year. The arithmetic is in programs/protocols/qtesla.s.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.errors import InputError
from sapphire_sim.protocols import qtesla_gaussian as gaussian
from sapphire_sim.protocols import sampling, signature
from sapphire_sim.protocols.base import chunks, copied, split
from sapphire_sim.protocols.routines import Routines
from sapphire_sim.protocols.sampling import SHAKE128_BLOCK
from sapphire_sim.protocols.signature import SignatureFamily, Signed
from sapphire_sim.soc.host import bits
from sapphire_sim.soc.host.bits import signed
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.storage.values import as_bytes

_SEED_BYTES, _DIGEST_BYTES = 32, 64
_FIELD_BITS = 24  # A candidate for a or y has so many bits.


@dataclass(frozen=True, kw_only=True)
class Parameters:
    n: int
    q: int
    psi: int
    d: int  # B is 2^(d−1) − 1.
    h: int
    bound_e: int
    bound_s: int
    secret_bits: int
    shake: int
    first_blocks: int  # The stream for a starts with so many blocks.
    sigma: str
    largest: int  # No Gaussian sample is larger.
    limbs: int  # An entry of the Gaussian table has so many limbs of 63 bits.


class QTesla(SignatureFamily[Parameters]):
    SETS: ClassVar[Mapping[str, Any]] = {
        "qTESLA-I": Parameters(
            n=512, q=4205569, psi=3768668, d=21, h=30, bound_e=1586, bound_s=1586, secret_bits=10,
            shake=128, first_blocks=19, sigma="22.93", largest=208, limbs=1,
        ),
        "qTESLA-III-size": Parameters(
            n=1024, q=4206593, psi=207446, d=21, h=48, bound_e=910, bound_s=910, secret_bits=8,
            shake=256, first_blocks=38, sigma="7.64", largest=100, limbs=2,
        ),
        "qTESLA-III-speed": Parameters(
            n=1024, q=8404993, psi=5216957, d=22, h=48, bound_e=1147, bound_s=1233, secret_bits=9,
            shake=256, first_blocks=38, sigma="10.2", largest=134, limbs=2,
        ),
    }  # fmt: skip
    VARIABLE: ClassVar = {}
    keygen_randomness = signing_randomness = _SEED_BYTES

    def _prepare(self) -> None:
        p = self._p
        self.dimension = p.n
        self._mask_bound = (1 << p.d - 1) - 1
        self._routines = Routines(
            "qtesla.s",
            N=p.n, Q=p.q, PSI=p.psi, B=self._mask_bound, D=p.d, H=p.h,
            BOUND_E=p.bound_e, BOUND_S=p.bound_s, CHIP=self._on_chip,
        )  # fmt: skip

    @property
    def sizes(self) -> Mapping[str, int]:
        p = self._p
        return {
            "public_key": p.n * p.q.bit_length() // 8 + _SEED_BYTES,
            "secret_key": 2 * (p.n * p.secret_bits // 8 + _SEED_BYTES),
            "signature": p.n * p.d // 8 + _SEED_BYTES,
        }

    def sign(self, host: Host, secret_key: bytes, message: bytes) -> Signed:
        p = self._p
        sk = self.checked_input(secret_key, "secret_key")
        secrets, seed_a, seed_y = split(sk, len(sk) - 2 * _SEED_BYTES, _SEED_BYTES)
        s, e = signed(host.unpack(secrets, p.secret_bits), p.secret_bits).reshape(2, -1)
        _refuse_too_large(s=(s, p.bound_s), e=(e, p.bound_e), count=p.h)
        digest = self._shake(host, as_bytes(message, "the message"), _DIGEST_BYTES)
        seed = self._shake(host, seed_y + host.random_bytes(_SEED_BYTES) + digest, _SEED_BYTES)
        self._launch_with_a(host, "PREPARE", seed_a, WORK=s, Y=e)
        if self._on_chip:
            host.write_seed("r1", digest[:_SEED_BYTES])
        for attempt in range(1, signature.MOST_ATTEMPTS + 1):
            host.load(self._routines["COMMIT"])
            if self._on_chip:
                host.write_seed("r0", seed)
                host.write_register("c1", attempt)
            else:
                host.write_poly("Y", self._sample_mask(host, seed, attempt))
            host.launch()
            challenge = self._challenge(host, digest)
            host.load(self._routines["RESPOND"])
            if not self._on_chip:
                host.write_poly("WORK", self._encode_challenge(host, challenge))
            host.launch()
            if host.read_register("flag"):
                z = sampling.twos_complement(host, host.read_poly("Y"), p.q, p.d)
                encoded = z + copied(host, challenge)
                return Signed(encoded, attempt)
        raise signature.never_accepted()

    def verify(self, host: Host, public_key: bytes, message: bytes, signature: bytes) -> bool:
        sizes = self.sizes
        pk, encoded = as_bytes(public_key, "the public key"), as_bytes(signature, "the signature")
        data = as_bytes(message, "the message")
        whole = (len(pk), len(encoded)) == (sizes["public_key"], sizes["signature"])
        return whole and self._verify(host, pk, data, encoded)

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        p = self._p
        seeds = self._shake(host, host.random_bytes(_SEED_BYTES), 4 * _SEED_BYTES)
        seed_e, seed_s, seed_a, seed_y = chunks(seeds, 4)
        nonces = itertools.count(1)
        e = self._sample_secret(host, seed_e, nonces, p.bound_e)
        s = self._sample_secret(host, seed_s, nonces, p.bound_s)
        self._launch_with_a(host, "KEY", seed_a, Y=s, PRODUCT=e)
        pk = host.pack(host.read_poly("V"), p.q.bit_length()) + copied(host, seed_a)
        secrets = host.pack(np.array([s, e]) % (1 << p.secret_bits), p.secret_bits)
        return pk, secrets + copied(host, seed_a, seed_y)

    def _verify(self, host: Host, pk: bytes, message: bytes, encoded: bytes) -> bool:
        p = self._p
        t, seed_a = split(pk, len(pk) - _SEED_BYTES)
        z, challenge = split(encoded, len(encoded) - _SEED_BYTES)
        digest = self._shake(host, message, _DIGEST_BYTES)
        inputs = {
            "Y": signed(host.unpack(z, p.d), p.d),
            "V": sampling.reduced(host, host.unpack(t, p.q.bit_length()), p.q),
        }
        if self._on_chip:
            host.write_seed("r1", challenge)
        else:
            inputs["WORK"] = self._encode_challenge(host, challenge)
        self._launch_with_a(host, "VERIFY", seed_a, **inputs)
        if not host.read_register("flag"):
            return False
        if self._on_chip:
            host.load(self._routines["HASH"])
            host.write_seed("r1", digest[:_SEED_BYTES])
            host.launch()
        return host.equal(challenge, self._challenge(host, digest))

    def _launch_with_a(self, host: Host, routine: str, seed: bytes, **polys: Poly) -> None:
        host.load(self._routines[routine])
        if self._on_chip:
            host.write_seed("r0", seed)
        else:
            polys["A_HAT"] = self._sample_a(host, seed)
        for slot, values in polys.items():
            host.write_poly(slot, values)
        host.launch()

    def _challenge(self, host: Host, digest: bytes) -> bytes:
        """Computes the hash H of the high bits that the core has just taken."""
        if self._on_chip:
            return host.read_seed("r0")
        host.charge("adjust", self._p.n)
        high = (host.read_poly("HIGH") - 1).astype(np.int8).tobytes()
        return self._shake(host, high + digest, _SEED_BYTES)

    def _shake(self, host: Host, data: bytes, length: int, customization: bytes = b"") -> bytes:
        return sampling.shake_bytes(host, self._p.shake, data, length, customization)

    def _sample_secret(self, host: Host, seed: bytes, nonces: Iterator[int], bound: int) -> Poly:
        p = self._p
        table, length = gaussian.table(p.sigma, p.largest, p.limbs), gaussian.stream_bytes(p.limbs)
        while True:
            domains = itertools.islice(_domains(next(nonces)), p.n // gaussian.CHUNK)
            streams = (self._shake(host, seed, length, domain) for domain in domains)
            values = np.concatenate([gaussian.samples(host, s, table, p.limbs) for s in streams])
            if gaussian.largest_sum(host, values, p.h) <= bound:
                return values

    def _sample_a(self, host: Host, seed: bytes) -> Poly:
        p = self._p
        lengths = itertools.chain([p.first_blocks], itertools.repeat(1))
        streams = (
            host.shake128(seed, blocks * SHAKE128_BLOCK, customization=domain)
            for blocks, domain in zip(lengths, _domains(0), strict=False)
        )
        return self._accepted(host, streams, p.q.bit_length(), p.q)

    def _sample_mask(self, host: Host, seed: bytes, nonce: int) -> Poly:
        """Samples y. Unlike the reference code, it reads past no buffer after a rejection."""
        p = self._p
        block = sampling.shake_block(p.shake)
        lengths = itertools.chain([p.n * _FIELD_BITS // 8], itertools.repeat(block))
        streams = (
            self._shake(host, seed, length, domain)
            for length, domain in zip(lengths, _domains(nonce), strict=False)
        )
        return self._accepted(host, streams, p.d, 2 * self._mask_bound + 1) - self._mask_bound

    def _accepted(self, host: Host, streams: Iterator[bytes], width: int, bound: int) -> Poly:
        """Gives the first n candidates below the bound, and begins each stream only if needed."""
        values = np.zeros(0, np.int64)
        while wanted := self._p.n - len(values):
            candidates = bits.unpack(next(streams), _FIELD_BITS) & (1 << width) - 1
            taken = np.flatnonzero(candidates < bound)[:wanted]
            parsed = int(taken[-1]) + 1 if len(taken) == wanted else len(candidates)
            host.charge("unpack", parsed)
            host.charge("adjust", parsed)
            values = np.concatenate((values, candidates[taken]))
        return values

    def _encode_challenge(self, host: Host, challenge: bytes) -> Poly:
        """Expands the challenge into c. Each three bytes give a position and a sign."""
        p, c, placed = self._p, np.zeros(self._p.n, np.int64), 0
        host.charge("adjust", p.n)
        for domain in _domains(0):
            block = host.shake128(challenge, SHAKE128_BLOCK, customization=domain)
            for high, low, sign in zip(block[::3], block[1::3], block[2::3], strict=True):
                host.charge("arithmetic", 1)
                if not c[position := (high << 8 | low) % p.n]:
                    c[position], placed = 1 - 2 * (sign & 1), placed + 1
                if placed == p.h:
                    return c
        raise AssertionError("the domains never end")


def _domains(nonce: int) -> Iterator[bytes]:
    """Yields the 16-bit customization strings of one use of cSHAKE, counting from 256 · nonce."""
    return ((number % (1 << 16)).to_bytes(2, "little") for number in itertools.count(nonce << 8))


def _refuse_too_large(*, count: int, **secrets: tuple[Poly, int]) -> None:
    """Refuses a key whose signatures would fail, or would betray it. The chip makes no check."""
    for name, (values, bound) in secrets.items():
        if (total := np.sort(np.abs(values))[-count:].sum()) > bound:
            raise InputError(
                f"the secret key is malformed: the {count} largest coefficients of {name} add up "
                f"to {total}, and may reach only {bound}"
            )
