"""FrodoKEM-SHAKE, as submitted to NIST's rounds 2 and 3: without the later salt.

The matrix products are in frodo_products.py.
"""

import itertools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.protocols import sampling
from sapphire_sim.protocols.base import copied, split
from sapphire_sim.protocols.frodo_products import NBAR, Blocks, Parameters, Tiles
from sapphire_sim.protocols.kem import KemFamily, conditional_move, digit_margins
from sapphire_sim.protocols.noise import Noise
from sapphire_sim.soc.host.driver import Host

_SEED_A_BYTES = 16
_S_BITS = 16


def _table(*weights: int) -> tuple[int, ...]:
    """Makes a CDT from the specification's chances of 0, ±1, ±2 and so on, out of 2^16."""
    return tuple(itertools.accumulate(weights[1:], initial=weights[0] // 2 - 1))


class Frodo(KemFamily[Parameters]):
    SETS: ClassVar[Mapping[str, Any]] = {
        "Frodo-640": Parameters(
            n=640, d=15, b=2, shake=128, tiles=(512, 128), width=2,
            table=_table(9288, 8720, 7216, 5264, 3384, 1918, 958, 422, 164, 56, 17, 4, 1),
        ),
        "Frodo-976": Parameters(
            n=976, d=16, b=3, shake=256, tiles=(1024, 0), width=2,
            table=_table(11278, 10277, 7774, 4882, 2545, 1101, 396, 118, 29, 6, 1),
        ),
        "Frodo-1344": Parameters(
            n=1344, d=16, b=4, shake=256, tiles=(1024, 512), width=1,
            table=_table(18286, 14320, 6876, 2023, 364, 40, 2),
        ),
    }  # fmt: skip
    VARIABLE: ClassVar = {}
    lanes = 64  # A lane's matrices take about a megabyte.

    def _prepare(self) -> None:
        p = self._p
        self._products = Tiles(p) if self._on_chip else Blocks(p)
        self.dimension = p.tiles[0]
        self.message_bytes = p.b * NBAR  # Every secret and digest has this size too.
        self.keygen_randomness = 2 * self.message_bytes + _SEED_A_BYTES

    @property
    def sizes(self) -> Mapping[str, int]:
        p, size = self._p, self.message_bytes
        public_key = _SEED_A_BYTES + p.d * p.n
        return {
            "public_key": public_key,
            "secret_key": 2 * size + public_key + _S_BITS * p.n,
            "ciphertext": p.d * (p.n + NBAR),
            "shared_secret": size,
        }

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        p, size = self._p, self.message_bytes
        s, seed_se, z = split(host.random_bytes(self.keygen_randomness), size, size)
        seed_a = p.hash(host, z, _SEED_A_BYTES)
        secret, public = self._products.keygen(host, seed_a, seed_se)
        pk = seed_a + self._pack(host, public.T)
        encoded = sampling.twos_complement(host, secret, p.q, _S_BITS)
        return pk, copied(host, s, pk) + encoded + p.hash(host, pk, size)

    def encaps(self, host: Host, pk: bytes) -> tuple[bytes, bytes]:
        size = self.message_bytes
        key, c = self._encrypt(host, pk, self._p.hash(host, pk, size), host.random_bytes(size))
        return c, self._shared_secret(host, c, key)

    def decaps(self, host: Host, sk: bytes, c: bytes) -> bytes:
        s, pk, secret, pkh = self._parts(sk)
        mu = host.pack(self._undecoded(host, secret, c), self._p.b, compress=True)
        key, again = self._encrypt(host, pk, pkh, mu)
        return self._shared_secret(host, c, conditional_move(host, host.equal(c, again), key, s))

    def margins(self, host: Host, message: bytes) -> Poly:
        p = self._p
        _, pk, secret, pkh = self._parts(self.keygen(host)[1])
        received = self._undecoded(host, secret, self._encrypt(host, pk, pkh, message)[1])
        return digit_margins(message, received + (p.q >> p.b + 1), p.d - p.b, p.b)

    def noise(self) -> tuple[Noise, float, int]:
        """Decryption leaves S'E - E'S + E''."""
        p = self._p
        sizes = Noise(dict(enumerate(np.diff(p.table, prepend=-1).tolist())))
        chi = sizes * Noise([-1, 1])
        return (chi * chi).sum(2 * p.n) + chi, p.q >> p.b + 1, NBAR * NBAR

    def _parts(self, sk: bytes) -> list[bytes]:
        """Splits a secret key into s, the public key, S and the public key's hash."""
        return split(sk, self.message_bytes, self.sizes["public_key"], _S_BITS * self._p.n)

    def _encrypt(self, host: Host, pk: bytes, pkh: bytes, mu: bytes) -> tuple[bytes, bytes]:
        p, size = self._p, self.message_bytes
        seed_se, key = split(p.hash(host, pkh + mu, 2 * size), size)
        seed_a, b = split(pk, _SEED_A_BYTES)
        columns = self._unpack(host, b).reshape(p.n, NBAR).T
        message = host.unpack(mu, p.b) << p.d - p.b
        first, second = self._products.encrypt(host, seed_a, seed_se, columns, message)
        return key, self._pack(host, first) + self._pack(host, second)

    def _undecoded(self, host: Host, secret: bytes, c: bytes) -> Poly:
        p = self._p
        first, second = np.split(self._unpack(host, c), [NBAR * p.n])
        negated = -host.unpack(secret, _S_BITS).reshape(NBAR, p.n) % p.q
        return self._products.add_products(host, second, first.reshape(NBAR, p.n), negated)

    def _shared_secret(self, host: Host, c: bytes, key: bytes) -> bytes:
        return self._p.hash(host, c + key, self.message_bytes)

    def _pack(self, host: Host, matrix: Poly) -> bytes:
        return host.pack(matrix.ravel(), self._p.d, msb_first=True)

    def _unpack(self, host: Host, data: bytes) -> Poly:
        return host.unpack(data, self._p.d, msb_first=True)
