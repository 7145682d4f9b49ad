"""What a case of any scheme goes through: its random bytes, and its keys."""

import functools
import io
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sapphire_sim import protocols
from sapphire_sim.errors import FitError, InputError, SapphireError, one_of
from sapphire_sim.protocols.base import Scheme, chunks
from sapphire_sim.protocols.catalogue import CATALOGUE
from sapphire_sim.protocols.kem import KemFamily
from sapphire_sim.protocols.public import PublicKem, PublicUserSignature
from sapphire_sim.protocols.user_scheme import UserScheme
from sapphire_sim.runner.entropy import RandomBytes, random_source
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.kat import drbg
from sapphire_sim.tools.kat.cases import Comparison, Platform, Trial
from sapphire_sim.tools.kat.fields import ANSWERS, CannotRunError, Fields

_FROM_SEED = "from the seed"
IN_PART = "it is only an input, and some of its bits may not affect the answers"
_REJECTED = "a rejection is expected, which a wrong value would give too"

# Each item is one draw, and names the parts of key generation's randomness that it holds.
Draws = tuple[tuple[str, ...], ...]
S = TypeVar("S", bound="Steps")


class Version(NamedTuple):
    """A scheme, and the ways of using it that a file may leave unsaid."""

    scheme: str
    drbg: bool = True  # A seed of the right size is for NIST's generator.
    draws: Draws | None = ()  # With no items, the scheme draws. With None, the seed is not used.
    mode: str | None = None  # This is "pure", "internal" or a hash. With None, nothing is signed.
    deterministic: bool | None = False  # With None, a signature can only be verified.
    announces: bool = False  # The way of signing was found by trial, so the report names it.
    platform: Platform | None = None  # None is for a search: the Python host, on Sapphire.
    target: SchemeTarget | None = None  # Only the user can name one, and never a file.

    @property
    def declared(self) -> Scheme[Any]:
        return self.target.scheme if self.target else declared(self.scheme)

    @property
    def is_kem(self) -> bool:
        return isinstance(self.declared, KemFamily)

    @property
    def is_users(self) -> bool:
        """Whether it is a user's own scheme, which does not say how many random bytes it draws."""
        return isinstance(self.declared, UserScheme)

    def runnable(self, randombytes: RandomBytes | None = None) -> Any:
        """Gives the scheme as `protocols.scheme` does, but runs no user's file again."""
        if self.target and self.is_users:
            public: Any = PublicKem if self.is_kem else PublicUserSignature
            random = random_source(None, randombytes)
            return public(self.declared, self.target.chip, self.target.point, random)
        options: dict[str, Any] = dict(self.declared.changes)
        options |= self.platform._asdict() if self.platform else {}
        try:
            return protocols.scheme(self.declared.name, randombytes=randombytes, **options)
        except InputError as error:  # The host lacks this scheme, or the chip cannot hold it.
            raise CannotRunError(error.message) from None


@functools.cache
def declared(name: str) -> Scheme[Any]:
    """Gives a scheme for what it declares: its sizes, and how many random bytes it draws."""
    return CATALOGUE[name](name, {}, "standard")


def accepts(attempt: Callable[[], object]) -> bool:
    try:
        return bool(attempt())
    except FitError:  # This is no verdict on the input.
        raise
    except InputError:
        return False


class Steps(ABC):
    """The steps of one case. Each compares what it computes with the fields that state it."""

    def __init__(self, version: Version, fields: Fields) -> None:
        self.version, self.fields = version, fields.copy()
        self.trial = Trial(self.fields)
        self.declared: Any = version.declared
        self.draw: RandomBytes | None = None  # This gives the seed's bytes that follow the keys'.
        self._generated: dict[str, bytes] = {}

    @functools.cached_property
    def scheme(self) -> Any:
        """The scheme. Bytes that no answer depends on, such as masks, are the same in each run."""
        return self.version.runnable(drbg.Drbg(bytes(drbg.SEED_BYTES)))

    @property
    @abstractmethod
    def later_randomness(self) -> int:
        """The number of random bytes that encapsulation or signing draws."""

    @property
    def seed_parts(self) -> tuple[str, ...]:
        """The names of the equal parts of key generation's randomness, if it has such parts."""
        return ()

    @abstractmethod
    def every_step(self) -> None:
        """Runs each step whose inputs and answers the case has."""

    def run(self: S, steps: Callable[[S], None] | None = None) -> Trial:
        try:
            (steps or type(self).every_step)(self)
            sources = {comparison.source for comparison in self.trial.comparisons}
            if sources <= {_FROM_SEED} and not self.trial.answers:
                names = ", ".join(self.fields.names())[:120] or "none"
                raise CannotRunError(f"no step has both inputs and answers in its fields: {names}")
            # Bytes are left over if the seed holds those of a step that drew none.
            if self.draw and not isinstance(self.draw, drbg.Drbg) and self.draw(1):
                self.fields.leave_unchecked(IN_PART, "seed")
        except FitError as error:
            self.trial.error = CannotRunError(error.message)
        except (CannotRunError, SapphireError) as error:
            if self.version.is_users and getattr(error, "location", None):
                raise  # The fault is in the user's code, and not in this case.
            self.trial.error = error
        return self.trial

    def compare(
        self, name: str, expected: bytes | int, computed: bytes | int, source: str = "here"
    ) -> None:
        comparison = Comparison(self.fields.spelling(name), expected, computed, source)
        self.trial.comparisons.append(comparison)

    def compare_answer(self, name: str, computed: bytes, then: bytes = b"") -> None:
        """Compares a field with what was computed, and `then` the input that follows it there."""
        expected = self.fields.data(name)
        self.compare(name, expected, computed + then)
        # A damaged answer still has most of its bytes, and that of another version has few.
        self.trial.evidence.append(2 * sum(map(operator.eq, expected, computed)) > len(computed))

    def compare_verdict(self, attempt: Callable[[], object]) -> bool:
        """Compares `testPassed` with whether the attempt is accepted, and gives the latter."""
        expected = self.fields.truth("testPassed")
        self.compare("testPassed", expected, accepted := accepts(attempt))
        if not expected:
            self.fields.leave_inputs_unchecked(_REJECTED)
        return accepted

    def has_key(self, name: str) -> bool:
        return name in self._generated or name in self.fields

    def is_generated(self, name: str) -> bool:
        return name in self._generated

    def key(self, name: str) -> bytes:
        """Gives `pk` or `sk` as it was generated, or else as the case states it."""
        if name in self._generated:
            return self._generated[name]
        if name == "sk":  # For instance, a valid ciphertext does not depend on z.
            self.fields.leave_unchecked(IN_PART, name)
        return self.fields.data(name, may_be_empty="testPassed" in self.fields)

    def states_randomness(self) -> bool:
        """Says whether the case gives key generation's randomness apart from any seed."""
        parts = self.seed_parts
        return "xi" in self.fields or (bool(parts) and all(part in self.fields for part in parts))

    def key_generation(self) -> None:
        """Generates the keys if the case has their randomness, and compares those it states."""
        fields = self.fields
        # A request file has no answers, or empty ones, and need not wait for any keys.
        if not fields.any_of(*ANSWERS, "ss_n"):
            return
        self.generate_keys()

    def generate_keys(self) -> None:
        fields = self.fields
        stated_keys = [name for name in ("pk", "sk") if name in fields]
        for name in stated_keys:
            fields.copy().data(name, may_be_empty="testPassed" in fields)
        if seed := self._seed():
            randomness, keys = self._keys_from(seed)
        elif self.states_randomness():
            names = ("xi",) if "xi" in fields else self.seed_parts
            randomness = b"".join(map(fields.data, names))
            keys = self.scheme.keygen(randomness=randomness)
        else:
            return
        stated = {"xi": randomness}
        if parts := self.seed_parts:
            stated |= zip(parts, chunks(randomness, len(parts)), strict=True)
        for name, value in stated.items():
            # A value that was itself the input agrees with itself, which shows nothing.
            if name in fields and (seed or fields.data(name) != value):
                self.compare(name, fields.data(name), value, _FROM_SEED if seed else "here")
        self._generated = {"pk": keys.public_key, "sk": keys.secret_key}
        for name in stated_keys:
            self.compare_answer(name, self._generated[name])
        if not isinstance(seed, drbg.Drbg) and "sk" not in fields:
            fields.leave_unchecked(IN_PART, *stated, *["seed"] * bool(seed))

    def _seed(self) -> RandomBytes | None:
        """Gives the bytes that `seed` stands for: the generator's, or the seed's own."""
        fields = self.fields
        first = self.declared.keygen_randomness or fields.size("seed")
        if "seed" not in fields:
            return None
        sizes = [drbg.SEED_BYTES] * self.version.drbg + [first, first + self.later_randomness]
        if self.states_randomness() and (
            self.version.draws is None or fields.size("seed") not in sizes
        ):
            fields.leave_unchecked("the other values do not come from it", "seed")
            return None
        seed = fields.data("seed")
        if len(seed) not in sizes:
            wrong = f"its seed has {len(seed)} bytes, and not {one_of(dict.fromkeys(sizes))}"
            raise CannotRunError(wrong) if self.version.drbg else InputError(wrong)
        is_for_drbg = self.version.drbg and len(seed) == drbg.SEED_BYTES
        source: RandomBytes = drbg.Drbg(seed) if is_for_drbg else io.BytesIO(seed).read
        self.draw = source if is_for_drbg or len(seed) > first else None
        return source

    def _keys_from(self, seed: RandomBytes) -> tuple[bytes, Any]:
        """Gives key generation's randomness in the scheme's own order, and the keys."""
        if draws := self.version.draws:
            length = self.declared.keygen_randomness // len(self.seed_parts)
            parts: dict[str, bytes] = {}
            for names in draws:
                parts |= zip(names, chunks(seed(length * len(names)), len(names)), strict=True)
            order = ", and then ".join(" and ".join(names) for names in draws)
            self.trial.inferred.append(f"the seed gives {order}{' at once' * (len(draws) == 1)}")
            seed = io.BytesIO(b"".join(parts[name] for name in self.seed_parts)).read
        drawn = bytearray()

        def recorded(count: int) -> bytes:
            drawn.extend(data := seed(count))
            return data

        if not (isinstance(seed, drbg.Drbg) or self.declared.keygen_randomness):
            whole = self.fields.data("seed")
            return whole, self.scheme.keygen(randomness=whole)
        keys = self.version.runnable(recorded).keygen()
        return bytes(drawn), keys

    def drawing(self, name: str) -> tuple[Any, dict[str, Any]]:
        """Gives a scheme and the options with which its second step draws the case's bytes."""
        if self.version.is_users and name not in self.fields and self.draw:
            return self.version.runnable(self.draw), {}
        return self.scheme, {"randomness": self._random_bytes(name)}

    def _random_bytes(self, name: str) -> bytes:
        """Gives encapsulation's or signing's randomness: as stated, or else from the seed."""
        if name not in self.fields and self.draw:
            return self.draw(self.later_randomness)
        if self.draw and not isinstance(self.draw, drbg.Drbg):  # The seed holds them as they are.
            self.compare(name, self.fields.data(name), self.draw(self.later_randomness), _FROM_SEED)
        return self.fields.data(name)
