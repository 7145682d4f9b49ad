"""The face of a key-encapsulation mechanism."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sapphire_sim.core.alu import Poly
from sapphire_sim.host.driver import Host
from sapphire_sim.host.ledger import Cost
from sapphire_sim.protocols.base import P, Scheme

SECRET_BYTES = 32


@dataclass(frozen=True, kw_only=True)
class Encapsulation:
    ciphertext: bytes = field(repr=False)
    shared_secret: bytes = field(repr=False)
    cost: Cost


@dataclass(frozen=True, kw_only=True)
class Decapsulation:
    shared_secret: bytes = field(repr=False)
    cost: Cost


class NoisyMessage(NamedTuple):
    poly: Poly
    q: int
    encoding: str  # of the bits in it, as `runner.encodings` names them
    strict: bool = False  # as for its `margins`


class Kem(Scheme[P]):
    STEPS = ("keygen", "encaps", "decaps")

    def encaps(self, public_key: bytes, *, randomness: bytes | None = None) -> Encapsulation:
        host = self._host(randomness, SECRET_BYTES)
        ciphertext, secret = self._encaps(host, self._input(public_key, "public_key"))
        return Encapsulation(ciphertext=ciphertext, shared_secret=secret, cost=host.cost())

    def decaps(self, secret_key: bytes, ciphertext: bytes) -> Decapsulation:
        """A false ciphertext of the right length gives an unrelated secret, and no error."""
        host = self._host()
        inputs = self._input(secret_key, "secret_key"), self._input(ciphertext, "ciphertext")
        return Decapsulation(shared_secret=self._decaps(host, *inputs), cost=host.cost())

    @abstractmethod
    def _noisy_message(self, host: Host, message: bytes) -> NoisyMessage:
        """Encrypt it under a fresh key, and decrypt it all but for the last rounding."""

    @abstractmethod
    def _encaps(self, host: Host, public_key: bytes) -> tuple[bytes, bytes]:
        """The ciphertext, and the shared secret."""

    @abstractmethod
    def _decaps(self, host: Host, secret_key: bytes, ciphertext: bytes) -> bytes: ...


def noisy_message(kem: Kem[Any]) -> tuple[bytes, NoisyMessage]:
    """A random message, and what arrives of it. A function, so that it is not public."""
    host = kem._host()
    message = host.random_bytes(SECRET_BYTES)
    return message, kem._noisy_message(host, message)


def chosen(host: Host, condition: bool, if_true: bytes, if_false: bytes) -> bytes:
    """A conditional move, which touches every byte either way."""
    host.charge("byte", len(if_true))
    return if_true if condition else if_false
