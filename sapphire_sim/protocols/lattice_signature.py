"""Key generation, signing and verification, as ML-DSA and Dilithium share them.

Algorithm numbers are those of FIPS 204. The arithmetic is in programs/protocols/dilithium.s, whose
head describes each routine. A subclass supplies the hashing, the samplers and the challenge's
encoding.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.alu import Poly
from sapphire_sim.errors import InputError
from sapphire_sim.protocols import hints, sampling, signature
from sapphire_sim.protocols.base import chunks, copied, split
from sapphire_sim.protocols.interface import ANY_SIZE
from sapphire_sim.protocols.routines import Routines
from sapphire_sim.protocols.signature import SignatureFamily, Signed
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.loadable import assembled
from sapphire_sim.storage.values import as_bytes

N, Q = 256, 8380417

MuOf = Callable[[Host, bytes], bytes]  # It computes μ from the public key.


@dataclass(frozen=True, kw_only=True)
class Parameters:
    k: int
    l: int  # noqa: E741 - the specification's name
    d: int
    eta: int
    tau: int
    gamma1: int
    gamma2: int
    omega: int
    z_offset: int  # A signature holds this minus z.
    challenge_bytes: int
    published_beta: tuple[int, int] | None = None  # This is (η, β), where β is not τη.

    @property
    def beta(self) -> int:
        eta, beta = self.published_beta or (0, 0)
        return beta if eta == self.eta else self.tau * self.eta

    @property
    def eta_bits(self) -> int:
        return (2 * self.eta).bit_length()

    @property
    def z_bits(self) -> int:
        return (self.gamma1 - 1).bit_length() + 1

    @property
    def t1_bits(self) -> int:
        return Q.bit_length() - self.d

    @property
    def high_values(self) -> int:
        return (Q - 1) // (2 * self.gamma2)

    @property
    def w1_bits(self) -> int:
        return (self.high_values - 1).bit_length()


class SecretKey(NamedTuple):
    rho: bytes
    key: bytes
    tr: bytes
    s1: bytes
    s2: bytes
    t0: bytes


class Parts(NamedTuple):
    """The parts of a signature, each still encoded."""

    challenge: bytes
    z: bytes
    hints: bytes


class LatticeSignature(SignatureFamily[Parameters]):
    VARIABLE: ClassVar = {
        **dict.fromkeys(("k", "l"), ANY_SIZE),
        "eta": range(1, 8),
        "omega": range(1, 256),
    }
    dimension = N
    _digest_bytes: ClassVar[int]  # Both tr and μ have this size.
    _layout: ClassVar[tuple[str, str, str]]  # A signature has its parts in this order.

    # ---- For each version to fill in ----

    @abstractmethod
    def _sample_secret(self, host: Host, seed: bytes) -> Poly:
        """Samples a secret s, and gives η − s, which is what a secret key holds."""

    @abstractmethod
    def _sample_mask(self, host: Host, seed: bytes) -> Poly: ...

    @abstractmethod
    def _challenge(self, host: Host, mu: bytes, w1: bytes) -> bytes:
        """Computes the challenge, encoded as a signature holds it."""

    @abstractmethod
    def _place_challenge(self, host: Host, challenge: bytes) -> bool:
        """Puts c in WORK, or gives False if the challenge's encoding is not valid."""

    def _new_challenge(self, host: Host, mu: bytes, w1: bytes) -> bytes:
        """Computes the challenge and puts c in WORK, as the signer needs both."""
        challenge = self._challenge(host, mu, w1)
        self._place_challenge(host, challenge)
        return challenge

    # ---- What they share ----

    def _prepare(self) -> None:
        p = self._p
        self._routines = Routines(
            "dilithium.s",
            K=p.k, L=p.l, D=p.d, ETA=p.eta, TAU=p.tau, BETA=p.beta,
            GAMMA1=p.gamma1, GAMMA2=p.gamma2, CHIP=self._on_chip,
        )  # fmt: skip
        self._part_bytes = {
            "challenge": p.challenge_bytes,
            "z": 32 * p.l * p.z_bits,
            "hints": p.omega + p.k,
        }

    def _check_fit(self, chip: Chip) -> None:
        assembled(self._routines["VECTOR"], chip)

    @property
    def sizes(self) -> Mapping[str, int]:
        p = self._p
        return {
            "public_key": 32 + 32 * p.k * p.t1_bits,
            "secret_key": 64 + self._digest_bytes + 32 * ((p.k + p.l) * p.eta_bits + p.k * p.d),
            "signature": sum(self._part_bytes.values()),
        }

    def _key_pair(self, host: Host, rho: bytes, seed: bytes, key: bytes) -> tuple[bytes, bytes]:
        """Follows Algorithm 6, from line 3."""
        p = self._p
        secrets: list[Poly] = []
        if self._on_chip:
            host.load(self._routines["DRAW_S1"])
            host.write_seed("r0", rho)
            host.write_seed("r1", seed[:32])
            host.launch()
            secrets += list(_subtracted_from(host, p.eta, "ROW", p.l))
            host.load(self._routines["VECTOR"])
        else:
            host.load(self._routines["VECTOR"])
            secrets += [self._sample_secret(host, seed + _two_bytes(j)) for j in range(p.l)]
            host.write_poly("ROW", p.eta - np.array(secrets))
        host.launch()
        host.load(self._routines["KEY_ROW WHOLE" if self._papers_method else "KEY_ROW"])
        t1 = t0 = b""
        for i in range(p.k):
            if not self._on_chip:
                secrets.append(self._sample_secret(host, seed + _two_bytes(p.l + i)))
                host.write_poly("ERROR", p.eta - secrets[-1])
            self._launch_row(host, i, self._expand_row(host, rho, i))
            if self._on_chip:
                secrets += list(_subtracted_from(host, p.eta, "ERROR", 1))
            high, low = self._rounded_row(host)
            t1 += host.pack(high, p.t1_bits)
            t0 += host.pack(low, p.d)
        pk = copied(host, rho) + t1
        tr = host.shake256(pk, self._digest_bytes)
        return pk, copied(host, rho, key) + tr + host.pack(secrets, p.eta_bits) + t0

    def _rounded_row(self, host: Host) -> tuple[Poly, Poly]:
        """Gives t1 and 2^(d−1) − t0 by Algorithm 35. The paper compresses keys on the host."""
        unit, words = 1 << self._p.d, host.read_poly("ROW")
        host.charge("compress" if self._papers_method else "adjust", N)
        if self._papers_method:
            words = (words + unit // 2 - 1) ^ (unit - 1)
        return np.divmod(words, unit)

    def _secret_key(self, sk: object) -> SecretKey:
        p = self._p
        sizes = 32, 32, self._digest_bytes, 32 * p.l * p.eta_bits, 32 * p.k * p.eta_bits
        return SecretKey(*split(self.checked_input(sk, "secret_key"), *sizes))

    def _sign(self, host: Host, sk: SecretKey, mu: bytes, mask_seed: bytes) -> Signed:
        """Follows Algorithm 7, from line 8. The checks come in the order that rejects soonest."""
        p = self._p
        host.load(self._routines["KEEP_S2"])
        s1 = self._decode_secret(host, sk.s1)
        host.charge("adjust", s1.size)  # The host stores s1 for all the attempts.
        host.write_poly("S2_HAT", self._decode_secret(host, sk.s2))
        host.launch()
        matrix = [self._expand_row(host, sk.rho, i) for i in range(p.k)]
        if self._on_chip:
            host.write_seed("r0", sk.rho)
        else:
            host.charge("adjust", p.k * p.l * N)  # The host stores the matrix too.
        for attempt in range(signature.MOST_ATTEMPTS):
            self._draw_mask(host, mask_seed, attempt)
            challenge = self._new_challenge(host, mu, self._commit(host, matrix))
            if not self._passes(host, "LOW_BITS"):
                continue
            host.write_poly("ROW", s1)
            if not self._passes(host, "RESPONSE") or (h := self._make_hints(host, sk.t0)) is None:
                continue
            z = host.pack(_subtracted_from(host, p.z_offset, "VECTOR_HAT", p.l), p.z_bits)
            parts = Parts(copied(host, challenge), z, hints.encode(host, h, p.omega))
            encoded = b"".join(getattr(parts, name) for name in self._layout)
            return Signed(encoded, attempt + 1)
        raise signature.never_accepted()

    def _verify(self, host: Host, pk: bytes, mu: bytes, encoded: bytes) -> bool:
        """Follows Algorithm 8, given μ and inputs of the right lengths."""
        p = self._p
        pieces = split(encoded, *(self._part_bytes[name] for name in self._layout[:-1]))
        parts = Parts(**dict(zip(self._layout, pieces, strict=True)))
        rho, t1 = split(pk, 32)
        if (h := hints.decode(host, parts.hints, p.omega)) is None:
            return False
        host.load(self._routines["OPEN"])
        host.write_poly("ROW", p.z_offset - host.unpack(parts.z, p.z_bits).reshape(-1, N))
        if not (self._place_challenge(host, parts.challenge) and self._passes(host, "OPEN")):
            return False
        host.load(self._routines["VERIFY_ROW WHOLE" if self._papers_method else "VERIFY_ROW"])
        if self._on_chip:
            host.write_seed("r0", rho)
        w1 = b""
        for i, encoded_t1 in enumerate(chunks(t1, p.k)):
            host.write_poly("T1", host.unpack(encoded_t1, p.t1_bits))
            self._launch_row(host, i, self._expand_row(host, rho, i))
            w1 += host.pack(hints.use(host, h[i], *self._decomposed_row(host), p.gamma2), p.w1_bits)
        return host.equal(parts.challenge, self._challenge(host, mu, w1))

    def _decomposed_row(self, host: Host) -> tuple[Poly, Poly]:
        """Gives HighBits and LowBits. We take the paper's verifier to compute them on the host."""
        gamma2 = self._p.gamma2
        if self._papers_method:
            return hints.decompose(host, host.read_poly("ROW"), gamma2)
        return hints.separate(host, host.read_poly("WORK"), gamma2)

    def _verify_with(self, host: Host, pk: object, encoded: object, mu_of: MuOf) -> bool:
        """Verifies a signature, and gives False for a wrong length, as section 3.6.2 requires."""
        sizes = self.sizes
        pk, encoded = as_bytes(pk, "the public key"), as_bytes(encoded, "the signature")
        whole = (len(pk), len(encoded)) == (sizes["public_key"], sizes["signature"])
        return whole and self._verify(host, pk, mu_of(host, pk), encoded)

    def _expand_row(self, host: Host, rho: bytes, i: int) -> Poly | None:
        """Expands row i of A by Algorithms 32 and 30, or gives None if the core draws it itself."""
        if self._on_chip:
            return None
        entries = [
            sampling.accept_below(
                host,
                rho + bytes((j, i)),
                shake=128,
                width=24,
                bound=Q,
                mask=0x7FFFFF,
            )
            for j in range(self._p.l)
        ]
        return np.array(entries)

    def _passes(self, host: Host, routine: str) -> bool:
        host.load(self._routines[routine])
        host.launch()
        return bool(host.read_register("flag"))

    def _launch_row(self, host: Host, i: int, row: Poly | None) -> None:
        host.write_register("c1", i)
        if row is not None:
            host.write_poly("ROW", row)
        host.launch()

    def _decode_secret(self, host: Host, encoded: bytes) -> Poly:
        eta = self._p.eta
        stored = host.unpack(encoded, self._p.eta_bits)
        host.charge("adjust", len(stored))
        if stored.max() > 2 * eta:
            found = eta - stored.max()
            raise InputError(f"the secret key is malformed: it holds {found}, and eta is {eta}")
        return eta - stored.reshape(-1, N)

    def _draw_mask(self, host: Host, seed: bytes, attempt: int) -> None:
        if self._on_chip:
            host.load(self._routines["DRAW_MASK"])
            host.write_seed("r1", seed[:32])
            host.write_register("c1", attempt)
        else:
            host.load(self._routines["VECTOR"])
            nonces = range(attempt * self._p.l, (attempt + 1) * self._p.l)
            host.write_poly("ROW", [self._sample_mask(host, seed + _two_bytes(r)) for r in nonces])
        host.launch()

    def _commit(self, host: Host, matrix: list[Poly | None]) -> bytes:
        """Computes w1Encode(HighBits(A·y))."""
        host.load(self._routines["COMMIT_ROW"])
        rows = []
        for i, row in enumerate(matrix):
            self._launch_row(host, i, row)
            rows.append(host.read_poly("WORK"))
        return host.pack(rows, self._p.w1_bits)

    def _make_hints(self, host: Host, t0: bytes) -> list[Poly] | None:
        """Gives each row's hints, or None to reject. t0, seldom used twice, stays encoded."""
        p = self._p
        host.load(self._routines["HINT_ROW"])
        positions: list[Poly] = []
        for i, encoded in enumerate(chunks(t0, p.k)):
            self._launch_row(host, i, (1 << p.d - 1) - host.unpack(encoded, p.d))
            if not host.read_register("flag"):
                return None
            positions.append(np.flatnonzero(host.read_poly("WORK")))
            host.charge("adjust", N)
            if sum(map(len, positions)) > p.omega:
                return None
        return positions

    def _draw_challenge(self, host: Host, seed: bytes) -> None:
        """Has the core's own sampler put τ coefficients of ±1 in WORK."""
        host.load(self._routines["DRAW_CHALLENGE"])
        host.write_seed("r1", seed[:32])
        host.launch()

    def _sample_in_ball(self, host: Host, seed: bytes) -> Poly:
        """Follows Algorithm 29."""
        stream = host.shake256(seed, sampling.SHAKE256_BLOCK)
        signs, used = int.from_bytes(stream[:8], "little"), 8
        c = [0] * N
        for i in range(N - self._p.tau, N):
            j = N
            while j > i:
                if used == len(stream):
                    stream += host.squeeze(sampling.SHAKE256_BLOCK)
                j, used = stream[used], used + 1
            c[i] = c[j]
            c[j] = 1 - 2 * (signs & 1)
            signs >>= 1
        host.charge("adjust", N + used)
        host.charge("arithmetic", self._p.tau)
        return np.array(c)


def _two_bytes(nonce: int) -> bytes:
    return nonce.to_bytes(2, "little")


def _subtracted_from(host: Host, offset: int, slot: str, count: int) -> Poly:
    host.charge("adjust", count * N)
    return (offset - host.read_poly(slot, count=count)) % Q
