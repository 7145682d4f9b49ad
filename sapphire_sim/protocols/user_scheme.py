"""A user's scheme as the tools run it. Each call is held to what its base class promises."""

import functools
import inspect
import linecache
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.rivals import Accelerator, as_sapphire
from sapphire_sim.errors import InputError, Location, RunError, one_of, shown
from sapphire_sim.protocols.base import STEP_INPUTS, Scheme
from sapphire_sim.protocols.definitions import Definition
from sapphire_sim.protocols.interface import Kem, checked_changes
from sapphire_sim.protocols.kem import KemFamily
from sapphire_sim.protocols.noise import Noise
from sapphire_sim.protocols.signature import SignatureFamily, Signed
from sapphire_sim.protocols.user_code import place, short_path, user_code
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.host.driver import Host, MeteredHost
from sapphire_sim.soc.host.loadable import Sources
from sapphire_sim.soc.lane_values import LaneBytes
from sapphire_sim.storage.values import as_bytes
from sapphire_sim.support.disk import Snapshot

OWN_SAMPLING = "own"

_USUAL_DIMENSION = 256
_MOST_STATED = 1 << 53
_ARGUMENTS = {"noise": (), **{step: ("host", *inputs) for step, inputs in STEP_INPUTS.items()}}
# The tools choose these, and `protocols.scheme` takes them beside a variant's parameters.
_RESERVED = ("name", "sampling", "method", "host", "vdd", "fmhz", "seed", "randombytes")


class UserScheme(Scheme[None]):
    SETS: ClassVar[Mapping[str, Any]] = {}
    KINDS: ClassVar[tuple[str, ...]]  # `sizes` has these keys.

    def __init__(
        self, definition: Definition, changes: Mapping[str, object], sources: Sources
    ) -> None:
        self.definition, self.sources = definition, sources
        self.name, self.sampling = definition.name, OWN_SAMPLING
        self._check_class()
        vars(self)["VARIABLE"] = definition.cls.VARIABLE
        checked = checked_changes(self.name, self.VARIABLE, changes)
        self.changes = {k: v for k, v in checked.items() if getattr(definition.cls, k) != v}
        try:
            inspect.signature(definition.cls).bind(**self.changes)
        except TypeError:
            raise self._bad_constructor("must take the parameters as `**changes`") from None
        own = self._instance()
        with self.guard("setting up the scheme"):
            sizes = own.sizes
        self._sizes = self._checked_sizes(sizes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.definition, self.changes, self.sources)

    @property
    def way(self) -> str:
        return "with the Python host"

    @property
    def is_as_published(self) -> bool:
        return False  # It may have taken a built-in scheme's name.

    @property
    def parameters(self) -> Mapping[str, int]:
        defaults = {name: int(getattr(self.definition.cls, name)) for name in self.VARIABLE}
        return defaults | self.changes

    @property
    def sizes(self) -> Mapping[str, int]:
        return dict(self._sizes)

    @property
    def dimension(self) -> int:  # type: ignore[override]
        rings = filter(None, (code.first_ring for code in self.sources.programs))
        return max((ring.n for ring in rings), default=_USUAL_DIMENSION)

    def power_up(
        self,
        chip: Accelerator,
        point: OperatingPoint,
        random: RandomBytes,
        observer: Observer | None = None,
    ) -> MeteredHost:
        return MeteredHost(as_sapphire(chip), point, random, observer, self.sources)

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        return self._pair("keygen", self._call("keygen", host), "public_key", "secret_key")

    def guard(self, doing: str) -> Any:
        return user_code(doing, self.definition.path, self.definition.text)

    def place_of(self, member: str) -> Location | None:
        """Gives the line that defines a method, or else the file."""
        cls, path, text = self.definition.cls, self.definition.path, self.definition.text
        found = inspect.getattr_static(cls, member, None)
        function = inspect.unwrap(getattr(found, "fget", found))
        if hasattr(function, "__code__") and member not in cls.__abstractmethods__:
            file, line = function.__code__.co_filename, function.__code__.co_firstlineno
            return place(file, line, path, text)
        return place(path, 0) if path else None

    def _prepare(self) -> None:
        """Does nothing, since the user's class prepares itself."""

    def _instance(self) -> Any:
        """Each step gets its own, so that no result or cost can depend on an earlier step."""
        cls = self.definition.cls
        with self.guard("setting up the scheme"):
            own = cls(**self.changes)
            held = {name: getattr(own, name) for name in self.VARIABLE}
        for name, value in self.parameters.items():
            if held[name] != value:
                raise self._bad_constructor(
                    f"leaves {name} at {shown(held[name])}, and not {value}: set its default in "
                    "the class, and call `super().__init__(**changes)`"
                )
        return own

    def _bad_constructor(self, fault: str) -> InputError:
        return InputError(f"__init__ of {self.name} {fault}", self.place_of("__init__"))

    def _check_class(self) -> None:
        cls = self.definition.cls
        if missing := sorted(cls.__abstractmethods__):
            wanted = (
                f"def {name}(self, {', '.join(_ARGUMENTS[name])})"
                if name in _ARGUMENTS
                else name + f", with the bytes of {', '.join(self.KINDS)}" * (name == "sizes")
                for name in missing
            )
            raise InputError(f"{self.name} lacks {' and '.join(wanted)}", self.place_of(""))
        if fault := _variable_fault(cls):
            raise InputError(f"{self.name}: {fault}", self.place_of(""))

    def _checked_sizes(self, sizes: object) -> dict[str, int]:
        if not isinstance(sizes, Mapping):
            fault = "is a method, and needs @property" if callable(sizes) else f"is {shown(sizes)}"
        elif missing := [kind for kind in self.KINDS if kind not in sizes]:
            fault = f"lacks {', '.join(missing)}"
        elif wrong := [kind for kind in self.KINDS if not _is_whole(sizes[kind], 1)]:
            fault = f"has {shown(sizes[wrong[0]])} for {wrong[0]}"
        else:
            return {kind: int(sizes[kind]) for kind in self.KINDS}
        raise InputError(
            f"`sizes` must be a dictionary with the whole number of bytes in each of "
            f"{', '.join(self.KINDS)}; that of {self.name} {fault}",
            self.place_of("sizes"),
        )

    def _call(self, step: str, *arguments: object, **options: object) -> object:
        own = self._instance()
        with self.guard(f"running {step}"):
            method = getattr(own, step)  # It runs here if it was made a property.
        try:
            inspect.signature(method).bind(*arguments, **options)
        except TypeError:
            wanted = ", ".join(["self", *_ARGUMENTS[step], *(f"{name}=…" for name in options)])
            message = f"{step} of {self.name} is called as {step}({wanted}), and must "
            message += "take those arguments" if callable(method) else "be a method"
            raise InputError(message, self.place_of(step)) from None
        with self.guard(f"running {step}"):
            return method(*arguments, **options)

    def _wrong_type(self, step: str, wanted: str, value: object) -> RunError:
        given = "None" if value is None else type(value).__name__
        if isinstance(value, (tuple, list)):
            given = f"({', '.join(type(each).__name__ for each in value[:8])})"
        return RunError(f"{step} must return {wanted}, and not {given}", self.place_of(step))

    def _pair(self, step: str, value: object, *kinds: str) -> tuple[bytes, bytes]:
        if not (isinstance(value, (tuple, list)) and len(value) == 2 and all(map(_is_data, value))):
            raise self._wrong_type(step, f"({', '.join(kinds)}), both as bytes", value)
        return self._output(step, value[0], kinds[0]), self._output(step, value[1], kinds[1])

    def _output(self, step: str, value: Any, kind: str) -> bytes:
        if not _is_data(value):
            raise self._wrong_type(step, f"the {kind} as bytes", value)
        data = cast(bytes, value) if isinstance(value, LaneBytes) else bytes(value)
        if len(data) != self._sizes[kind]:
            raise RunError(
                f"{step} returns a {kind} of {len(data):,} bytes, but `sizes` says "
                f"{self._sizes[kind]:,}",
                self.place_of(step),
            )
        return data


class UserKem(UserScheme, KemFamily[None]):
    KINDS = ("public_key", "secret_key", "ciphertext", "shared_secret")
    message_bytes = 0
    has_margins = False

    @functools.cached_property
    def lanes(self) -> int:  # type: ignore[override]
        from sapphire_sim.protocols.purity import impurity

        return 0 if impurity(cast(type[Kem], self.definition.cls)) else KemFamily.lanes

    def encaps(self, host: Host, public_key: bytes, /) -> tuple[bytes, bytes]:
        made = self._call("encaps", host, public_key)
        return self._pair("encaps", made, "ciphertext", "shared_secret")

    def decaps(self, host: Host, secret_key: bytes, ciphertext: bytes, /) -> bytes:
        secret = self._call("decaps", host, secret_key, ciphertext)
        return self._output("decaps", secret, "shared_secret")

    def noise(self) -> tuple[Noise, float, int] | None:
        stated = self._call("noise")
        if stated is None and self.definition.cls.noise is Kem.noise:
            return None
        kinds = Noise, numbers.Real, numbers.Integral
        if not isinstance(stated, (tuple, list)) or len(stated) != len(kinds):
            raise self._wrong_type("noise", "(noise, bound, count)", stated)
        if not all(map(isinstance, stated, kinds)):
            raise self._wrong_type("noise", "(a Noise, a number, an integer)", stated)
        noise, bound, count = stated
        for name, value in ("bound", bound), ("count", count):
            if not 0 < value <= _MOST_STATED:
                message = f"noise must return a {name} above 0 and up to 2^53, not {shown(value)}"
                raise RunError(message, self.place_of("noise"))
        return noise, float(bound), int(count)


class UserSignature(UserScheme, SignatureFamily[None]):
    KINDS = ("public_key", "secret_key", "signature")

    def sign(self, host: Host, secret_key: bytes, message: bytes, **options: object) -> Signed:
        inputs = self.checked_input(secret_key, "secret_key"), as_bytes(message, "the message")
        made = self._call("sign", host, *inputs, **options)
        pair = made if isinstance(made, tuple) and len(made) == 2 else (made, 1)
        if not (_is_data(pair[0]) and _is_whole(pair[1], 1)):
            raise self._wrong_type("sign", "the signature as bytes, or (signature, attempts)", made)
        return Signed(self._output("sign", pair[0], "signature"), int(pair[1]))

    def verify(
        self, host: Host, public_key: bytes, message: bytes, signature: bytes, **options: object
    ) -> bool:
        names = "the public key", "the message", "the signature"
        key, message, signature = map(as_bytes, (public_key, message, signature), names)
        if (len(key), len(signature)) != (self._sizes["public_key"], self._sizes["signature"]):
            return False
        valid = self._call("verify", host, key, message, signature, **options)
        if not isinstance(valid, (bool, np.bool_)):
            raise self._wrong_type("verify", "True or False", valid)
        return bool(valid)


def user_scheme(
    definition: Definition, changes: Mapping[str, object], snapshot: Snapshot
) -> UserScheme:
    kind = UserKem if issubclass(definition.cls, Kem) else UserSignature
    path = definition.path
    text = "".join(linecache.getlines(path)) if definition.text is None else definition.text
    return kind(definition, changes, Sources(snapshot, path and short_path(path), text))


def _is_data(value: object) -> bool:
    return isinstance(value, (bytes, bytearray, memoryview, LaneBytes))


def _is_whole(value: object, least: int) -> bool:
    return isinstance(value, numbers.Integral) and int(value) >= least


def _variable_fault(cls: Any) -> str:
    example = 'such as {"eta": range(1, 9)}'
    if not isinstance(cls.VARIABLE, Mapping):
        return f"VARIABLE must be a dictionary, {example}"
    for name, allowed in cls.VARIABLE.items():
        if not isinstance(name, str) or not isinstance(getattr(cls, name, None), numbers.Integral):
            return f"VARIABLE names {shown(name)}, so the class must set that to an integer"
        if not isinstance(allowed, Sequence) or not allowed or isinstance(allowed, str):
            return f"VARIABLE must give a range or a list of the values of {name}, {example}"
        if name in _RESERVED:
            return f"a parameter cannot be called {one_of(_RESERVED)}"
    if len({name.lower() for name in cls.VARIABLE}) < len(cls.VARIABLE):
        return "two names in VARIABLE differ only in letter case, which -D ignores"
    return ""
