"""What every scheme shares: its parameters, and a fresh chip for each step."""

import dataclasses
import io
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.errors import InputError, one_of, shown
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.ledger import Cost
from sapphire_sim.storage.values import as_bytes

SAMPLINGS = ("standard", "chip")

ANY_SIZE = range(1, 1 << 16)  # for a rank or a shape, which only the cache limits

P = TypeVar("P")


class Setting(NamedTuple):
    sampling: str
    point: OperatingPoint
    randombytes: RandomBytes
    on_host: Callable[[Host], None] = lambda host: None  # told of each step's chip
    # With chip sampling: the same bytes, by the chip paper's method wherever ours is cheaper.
    papers_method: bool = False


@dataclass(frozen=True, kw_only=True)
class KeyPair:
    public_key: bytes = field(repr=False)
    secret_key: bytes = field(repr=False)
    cost: Cost


class Scheme(ABC, Generic[P]):
    """A family's class holds its parameter sets, and the range in which each may be varied."""

    SETS: ClassVar[Mapping[str, Any]]
    STEPS: ClassVar[tuple[str, str, str]]
    VARIABLE: ClassVar[Mapping[str, Sequence[int]]]
    _has_papers_method: ClassVar[bool] = False  # that differs from ours

    def __init__(
        self, name: str, parameters: P, changes: Mapping[str, object], setting: Setting
    ) -> None:
        if not isinstance(setting.sampling, str) or setting.sampling not in SAMPLINGS:
            raise InputError(f"sampling is {one_of(SAMPLINGS)}, not {shown(setting.sampling)}")
        self.name, self.sampling = name, setting.sampling
        self._setting = setting
        self._on_chip = setting.sampling == "chip"
        self._papers_method = setting.papers_method
        checked = dict(self._checked(key, value) for key, value in changes.items())
        self._changes = {k: v for k, v in checked.items() if getattr(parameters, k) != v}
        self._p: P = dataclasses.replace(parameters, **self._changes)  # type: ignore[type-var]
        self._prepare()

    def __repr__(self) -> str:
        return f"<{title(self)}, {self.sampling} sampling>"

    @property
    def parameters(self) -> Mapping[str, int]:
        """Those that a variant may change."""
        return {name: getattr(self._p, name) for name in self.VARIABLE}

    @property
    @abstractmethod
    def sizes(self) -> Mapping[str, int]:
        """In bytes."""

    def keygen(self, *, randomness: bytes | None = None) -> KeyPair:
        """`randomness` stands for all the random bytes that the step would draw."""
        host = self._host(randomness, self._keygen_randomness)
        public_key, secret_key = self._keygen(host)
        return KeyPair(public_key=public_key, secret_key=secret_key, cost=host.cost())

    # ---- For each family to fill in ----

    _keygen_randomness: int
    _dimension: int  # of the scheme's polynomials, for counting slots

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def _keygen(self, host: Host) -> tuple[bytes, bytes]: ...

    # ---- For each family to use ----

    def _checked(self, key: str, value: object) -> tuple[str, int]:
        allowed = self.VARIABLE.get(key.lower())
        if allowed is None:
            others = ", ".join(self.VARIABLE) or "none that may be changed"
            raise InputError(f"{self.name} has no parameter '{key[:80]}': it has {others}")
        if not isinstance(value, numbers.Integral) or int(value) not in allowed:
            span = (
                f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else one_of(allowed)
            )
            span = "1 or more, and fit the cache," if allowed is ANY_SIZE else span
            raise InputError(f"{key} must be {span} for {self.name}, not {shown(value)}")
        return key.lower(), int(value)

    def _host(self, randomness: object = None, size: int = 0) -> Host:
        _, point, source, on_host, _ = self._setting
        if randomness is not None:
            source = io.BytesIO(self._sized(randomness, "randomness", size)).read
        host = Host(vdd=point.vdd, fmhz=point.fmhz, randombytes=source)
        on_host(host)
        return host

    def _sized(self, value: object, what: str, size: int) -> bytes:
        data = as_bytes(value, f"the {what}")
        if len(data) != size:
            raise InputError(f"the {what} has {len(data):,} bytes, but {self.name} takes {size:,}")
        return data

    def _input(self, value: object, kind: str) -> bytes:
        return self._sized(value, kind.replace("_", " "), self.sizes[kind])


# For the other packages: functions, so that they are no part of a scheme's public face.


def changes_of(scheme: Scheme[Any]) -> Mapping[str, int]:
    return scheme._changes


def has_papers_method(scheme: Scheme[Any]) -> bool:
    return scheme._has_papers_method


def dimension_of(scheme: Scheme[Any]) -> int:
    return scheme._dimension


def title(scheme: Scheme[Any]) -> str:
    changes = ", ".join(f"{name} = {value}" for name, value in changes_of(scheme).items())
    return f"{scheme.name} with {changes}" if changes else scheme.name


def split(data: bytes, *sizes: int) -> list[bytes]:
    """Pieces of these sizes, and then the rest."""
    stream = io.BytesIO(data)
    return [*map(stream.read, sizes), stream.read()]


def chunks(data: bytes, count: int) -> list[bytes]:
    return split(data, *[len(data) // count] * (count - 1))


def copied(host: Host, *pieces: bytes) -> bytes:
    """Bytes that the host must copy to their place. What it computes, it writes in place."""
    data = b"".join(pieces)
    host.charge("byte", len(data))
    return data
