"""What `protocols.scheme` gives: a scheme's steps as calls that each power up a fresh chip.

The members of these classes are public, and stay. Tools run the schemes on hosts of their own.
"""

import contextlib
import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.rivals import Accelerator
from sapphire_sim.errors import InputError
from sapphire_sim.protocols.base import Scheme
from sapphire_sim.protocols.kem import KemFamily
from sapphire_sim.protocols.signature import Signed
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.soc.host.ledger import Cost
from sapphire_sim.soc.taint.verdict import Verdict
from sapphire_sim.storage.values import as_bytes
from sapphire_sim.support.arguments import caution

S = TypeVar("S", bound=Scheme[Any])


@dataclass(frozen=True, kw_only=True)
class _SecretStep:
    constant_time: Verdict | None = field(default=None, repr=False)  # Only a check gives this.


@dataclass(frozen=True, kw_only=True)
class KeyPair(_SecretStep):
    public_key: bytes = field(repr=False)
    secret_key: bytes = field(repr=False)
    cost: Cost


@dataclass(frozen=True, kw_only=True)
class Encapsulation(_SecretStep):
    ciphertext: bytes = field(repr=False)
    shared_secret: bytes = field(repr=False)
    cost: Cost


@dataclass(frozen=True, kw_only=True)
class Decapsulation(_SecretStep):
    shared_secret: bytes = field(repr=False)
    cost: Cost


@dataclass(frozen=True, kw_only=True)
class Signing(_SecretStep):
    signature: bytes = field(repr=False)
    attempts: int  # This counts the rejected attempts and the accepted one.
    cost: Cost


@dataclass(frozen=True, kw_only=True)
class Verification:
    """A verdict that is true when `valid` is, so that `if scheme.verify(...)` does what it says."""

    valid: bool
    cost: Cost
    reason: str = ""  # This is set where a key or a signature has the wrong length.

    def __bool__(self) -> bool:
        return self.valid


class PublicScheme(Generic[S]):
    def __init__(
        self, scheme: S, chip: Accelerator, point: OperatingPoint, random: RandomBytes
    ) -> None:
        self._scheme, self._chip, self._point, self._random = scheme, chip, point, random
        self.name, self.sampling = scheme.name, scheme.sampling
        self.host, self.method, self.basis = scheme.host, scheme.method, scheme.basis_on(chip)
        self.STEPS, self.SETS, self.VARIABLE = scheme.STEPS, scheme.SETS, scheme.VARIABLE

    def __repr__(self) -> str:
        return f"<{self._scheme.title}, {self._scheme.way}>"

    @property
    def compiler(self) -> str | None:
        """The compiler that built the firmware, or None for the Python host."""
        return firmware.compiler if (firmware := self._scheme.firmware) else None

    @property
    def flags(self) -> str | None:
        return firmware.flags if (firmware := self._scheme.firmware) else None

    @property
    def parameters(self) -> Mapping[str, int]:
        """The parameters that a variant may change."""
        return self._scheme.parameters

    @property
    def sizes(self) -> Mapping[str, int]:
        """The size in bytes of each key, and of what is sent."""
        return self._scheme.sizes

    def keygen(self, *, randomness: bytes | None = None) -> KeyPair:
        """Makes a key pair. `randomness` replaces all the random bytes that the step would draw."""
        with self._drawing(randomness, self._scheme.keygen_randomness) as host:
            public_key, secret_key = self._scheme.keygen(host)
        return KeyPair(public_key=public_key, secret_key=secret_key, **self._measured(host))

    def _host(self, random: RandomBytes | None = None) -> Any:
        return self._scheme.power_up(self._chip, self._point, random or self._random)

    @contextlib.contextmanager
    def _drawing(self, randomness: object, size: int) -> Iterator[Any]:
        """Gives a host that draws just these bytes. A user's scheme states no size beforehand."""
        if randomness is None:
            yield self._host()
            return
        given = as_bytes(randomness, "the randomness")
        stream = io.BytesIO(self._scheme.sized(given, "randomness", size or len(given)))
        fault = f"the randomness has {len(given):,} bytes, but this step of {self.name} draws"

        def draw(count: int) -> bytes:
            if len(data := stream.read(count)) < count:
                raise InputError(f"{fault} more")
            return data

        yield self._host(draw)
        if not size and stream.tell() < len(given):
            raise InputError(f"{fault} {stream.tell():,}")

    def _measured(self, host: Any) -> dict[str, Any]:
        return {"cost": host.cost(), "constant_time": self._scheme.verdict(host)}


class PublicKem(PublicScheme[KemFamily[Any]]):
    def encaps(self, public_key: bytes, *, randomness: bytes | None = None) -> Encapsulation:
        kem = self._scheme
        with self._drawing(randomness, kem.message_bytes) as host:
            ciphertext, secret = kem.encaps(host, kem.checked_input(public_key, "public_key"))
        return Encapsulation(ciphertext=ciphertext, shared_secret=secret, **self._measured(host))

    def decaps(self, secret_key: bytes, ciphertext: bytes) -> Decapsulation:
        """Gives the shared secret, or for a false ciphertext of the right size an unrelated one."""
        kem, host = self._scheme, self._host()
        sk = kem.checked_input(secret_key, "secret_key")
        secret = kem.decaps(host, sk, kem.checked_input(ciphertext, "ciphertext"))
        return Decapsulation(shared_secret=secret, **self._measured(host))


class PublicSignatureScheme(PublicScheme[Any]):
    def sign(
        self, secret_key: bytes, message: bytes, *, randomness: bytes | None = None
    ) -> Signing:
        return self._signing(self._scheme.sign, randomness, secret_key, message)

    def verify(self, public_key: bytes, message: bytes, signature: bytes) -> Verification:
        return self._verification(self._scheme.verify, public_key, message, signature)

    def _signing(
        self, sign: Callable[..., Signed], randomness: object, *inputs: object, **options: object
    ) -> Signing:
        if options.get("deterministic") and randomness is not None:
            raise InputError(
                "a deterministic signature takes no randomness: pass deterministic=False"
            )
        with self._drawing(randomness, self._scheme.signing_randomness) as host:
            signature, attempts = sign(host, *inputs, **options)
        return Signing(signature=signature, attempts=attempts, **self._measured(host))

    def _verification(
        self,
        verify: Callable[..., bool],
        key: bytes,
        message: bytes,
        signature: bytes,
        **options: object,
    ) -> Verification:
        host, scheme, sizes = self._host(), self._scheme, self.sizes
        valid = verify(host, key, message, signature, **options)
        # Anyone may send a bad signature, but a key of the wrong length is the caller's mistake.
        if reason := scheme.wrong_size(bytes(key), "public key", sizes["public_key"]):
            caution(f"no signature can verify: {reason}")
        reason = reason or scheme.wrong_size(bytes(signature), "signature", sizes["signature"])
        return Verification(valid=valid, cost=host.cost(), reason=reason)


class PublicUserSignature(PublicSignatureScheme):
    """Any further keyword, such as `context`, is passed on to the user's own step."""

    def sign(
        self, secret_key: bytes, message: bytes, *, randomness: bytes | None = None, **options: Any
    ) -> Signing:
        return self._signing(self._scheme.sign, randomness, secret_key, message, **options)

    def verify(
        self, public_key: bytes, message: bytes, signature: bytes, **options: Any
    ) -> Verification:
        return self._verification(self._scheme.verify, public_key, message, signature, **options)


class PublicDilithium(PublicSignatureScheme):
    def sign(
        self,
        secret_key: bytes,
        message: bytes,
        *,
        deterministic: bool = True,
        randomness: bytes | None = None,
    ) -> Signing:
        sign = self._scheme.sign
        return self._signing(sign, randomness, secret_key, message, deterministic=deterministic)


class PublicMlDsa(PublicSignatureScheme):
    def sign(
        self,
        secret_key: bytes,
        message: bytes,
        *,
        context: bytes = b"",
        prehash: str | None = None,
        deterministic: bool = False,
        randomness: bytes | None = None,
    ) -> Signing:
        """Signs by ML-DSA, or with `prehash` by HashML-DSA. It is hedged unless `deterministic`."""
        options = {"context": context, "prehash": prehash, "deterministic": deterministic}
        return self._signing(self._scheme.sign, randomness, secret_key, message, **options)

    def verify(
        self,
        public_key: bytes,
        message: bytes,
        signature: bytes,
        *,
        context: bytes = b"",
        prehash: str | None = None,
    ) -> Verification:
        inputs = public_key, message, signature
        return self._verification(self._scheme.verify, *inputs, context=context, prehash=prehash)

    def sign_internal(
        self,
        secret_key: bytes,
        message: bytes,
        *,
        external_mu: bool = False,
        deterministic: bool = False,
        randomness: bytes | None = None,
    ) -> Signing:
        """Signs the formatted message M′, or with `external_mu` μ itself."""
        options = {"external_mu": external_mu, "deterministic": deterministic}
        return self._signing(self._scheme.sign_internal, randomness, secret_key, message, **options)

    def verify_internal(
        self, public_key: bytes, message: bytes, signature: bytes, *, external_mu: bool = False
    ) -> Verification:
        """Verifies the formatted message M′, or with `external_mu` μ itself."""
        inputs = public_key, message, signature
        return self._verification(self._scheme.verify_internal, *inputs, external_mu=external_mu)
