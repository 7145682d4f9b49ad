"""The face of a key-encapsulation mechanism."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.protocols.base import P, Scheme, copied
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.ledger import Cost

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


class Kem(Scheme[P]):
    STEPS = ("keygen", "encaps", "decaps")
    _message_bytes = SECRET_BYTES  # which is also what encapsulation draws

    def encaps(self, public_key: bytes, *, randomness: bytes | None = None) -> Encapsulation:
        host = self._host(randomness, self._message_bytes)
        ciphertext, secret = self._encaps(host, self._input(public_key, "public_key"))
        return Encapsulation(ciphertext=ciphertext, shared_secret=secret, cost=host.cost())

    def decaps(self, secret_key: bytes, ciphertext: bytes) -> Decapsulation:
        """A false ciphertext of the right length gives an unrelated secret, and no error."""
        host = self._host()
        inputs = self._input(secret_key, "secret_key"), self._input(ciphertext, "ciphertext")
        return Decapsulation(shared_secret=self._decaps(host, *inputs), cost=host.cost())

    @abstractmethod
    def _margins(self, host: Host, message: bytes) -> Poly:
        """Encrypt it under a fresh key, and decrypt it. A bit's margin is as in `encodings`."""

    @abstractmethod
    def _encaps(self, host: Host, public_key: bytes) -> tuple[bytes, bytes]:
        """The ciphertext, and the shared secret."""

    @abstractmethod
    def _decaps(self, host: Host, secret_key: bytes, ciphertext: bytes) -> bytes: ...

    def _second_copy(self, host: Host, public_key: bytes) -> bytes:
        """For the secret key. Ours is stored as it is packed, and the paper's copied after."""
        if self._papers_method:
            return copied(host, public_key)
        host.charge("adjust", len(public_key))
        return public_key


def margins_of(kem: Kem[Any]) -> Poly:
    """Of each bit of a random message. A function, so that it is not public."""
    host = kem._host()
    return kem._margins(host, host.random_bytes(kem._message_bytes))


def digit_margins(message: bytes, values: Poly, low_bits: int, bits: int) -> Poly:
    """For a message that is `bits` bits of each value, from above its `low_bits`."""
    periods = 1 << low_bits + np.arange(bits)
    digits, places = np.divmod(values.reshape(-1, 1), periods)
    to_flip = np.minimum(places + 1, periods - places).ravel()
    sent = np.unpackbits(np.frombuffer(message, np.uint8), bitorder="little")
    margins: Poly = np.where(digits.ravel() & 1 == sent, to_flip, 1 - to_flip)
    return margins


def conditional_move(host: Host, condition: bool, if_true: bytes, if_false: bytes) -> bytes:
    """A conditional move, which touches every byte either way."""
    host.charge("byte", len(if_true))
    return if_true if condition else if_false


def encryption_of(kem: Kem[Any]) -> Any:
    """What is inside NewHope or Kyber, whose steps the chip paper measures alone too."""
    return vars(kem)["_pke"]
