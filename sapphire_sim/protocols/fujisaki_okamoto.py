"""What ML-KEM, Kyber and Saber share: the Fujisaki-Okamoto transform, which re-encrypts."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Protocol

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.alu import Poly
from sapphire_sim.protocols.base import P, split
from sapphire_sim.protocols.kem import SECRET_BYTES, KemFamily, conditional_move
from sapphire_sim.protocols.noise import Noise
from sapphire_sim.soc.host.driver import Host


class Encryption(Protocol):
    public_key_bytes: int
    secret_key_bytes: int
    ciphertext_bytes: int

    def check_fit(self, chip: Chip) -> None:
        """Refuses parameters that the cache cannot hold."""

    def keygen(self, host: Host, rho: bytes, sigma: bytes, /) -> tuple[bytes, bytes]:
        """Makes a key pair from the matrix's seed and the secret's seed."""

    def encrypt(self, host: Host, pk: bytes, m: bytes, coins: bytes, /) -> bytes: ...

    def decrypt(self, host: Host, sk: bytes, c: bytes, /) -> bytes: ...

    def encrypts_the_same(self, host: Host, pk: bytes, m: bytes, coins: bytes, c: bytes, /) -> bool:
        """Says whether `encrypt` would give c, which must be the ciphertext just decrypted."""

    def margins(self, host: Host, sk: bytes, c: bytes, m: bytes, /) -> Poly:
        """Gives the margin of each bit when c is decrypted and m was sent."""

    def noise(self) -> tuple[Noise, float, int]: ...


class ModuleKem(KemFamily[P]):
    """A KEM on a module lattice. It lays out the keys, and hashes the seeds."""

    keygen_randomness = 64
    dimension = 256
    pke: Encryption

    @abstractmethod
    def _encryption(self) -> Encryption: ...

    def _prepare(self) -> None:
        self.pke = self._encryption()

    def _check_fit(self, chip: Chip) -> None:
        self.pke.check_fit(chip)

    @property
    def sizes(self) -> Mapping[str, int]:
        pke = self.pke
        return {
            "public_key": pke.public_key_bytes,
            "secret_key": pke.secret_key_bytes + pke.public_key_bytes + 64,
            "ciphertext": pke.ciphertext_bytes,
            "shared_secret": SECRET_BYTES,
        }

    def _key_pair(self, host: Host, keys: tuple[bytes, bytes], z: bytes) -> tuple[bytes, bytes]:
        pk, sk = keys
        return pk, sk + self._second_copy(host, pk) + host.sha3(256, pk) + z

    def _parts(self, sk: bytes) -> list[bytes]:
        """Splits a secret key into the encryption's secret key, the public key, its hash and z."""
        return split(sk, self.pke.secret_key_bytes, self.pke.public_key_bytes, 32)

    def margins(self, host: Host, message: bytes) -> Poly:
        rho, sigma, coins = split(host.random_bytes(96), 32, 32)
        pk, sk = self.pke.keygen(host, rho, sigma)
        return self.pke.margins(host, sk, self.pke.encrypt(host, pk, message, coins), message)

    def noise(self) -> tuple[Noise, float, int]:
        return self.pke.noise()

    def _hash_seeds(self, host: Host, width: int, data: bytes) -> bytes:
        return host.sha3(width, data, on_core=not self._papers_method)

    def _hash_g(self, host: Host, data: bytes) -> list[bytes]:
        return split(self._hash_seeds(host, 512, data), 32)


class SubmittedKem(ModuleKem[P]):
    """A KEM as submitted. Unlike ML-KEM it checks no key, and hashes message and ciphertext."""

    def encaps(self, host: Host, pk: bytes) -> tuple[bytes, bytes]:
        m = self._hash_seeds(host, 256, host.random_bytes(32))
        pre_key, coins = self._hash_g(host, m + host.sha3(256, pk))
        c = self.pke.encrypt(host, pk, m, coins)
        return c, self._derive_secret(host, pre_key + host.sha3(256, c))

    def decaps(self, host: Host, sk: bytes, c: bytes) -> bytes:
        sk_pke, pk, h, z = self._parts(sk)
        m = self.pke.decrypt(host, sk_pke, c)
        pre_key, coins = self._hash_g(host, m + h)
        genuine = self.pke.encrypts_the_same(host, pk, m, coins, c)
        key = self._chosen_key(host, genuine, pre_key, z)
        return self._derive_secret(host, key + host.sha3(256, c))

    def _chosen_key(self, host: Host, genuine: bool, pre_key: bytes, z: bytes) -> bytes:
        return conditional_move(host, genuine, pre_key, z)

    def _derive_secret(self, host: Host, data: bytes) -> bytes:
        return self._hash_seeds(host, 256, data)
