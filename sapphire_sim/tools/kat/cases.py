"""What the cases of either format share: their fields, and their outcomes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from sapphire_sim.errors import SapphireError

Status = Literal["passed", "failed", "skipped"]


class CannotRunError(Exception):
    """The error of a case that lacks something, or is for a scheme that is not here."""


class Comparison(NamedTuple):
    field: str
    expected: bytes | int
    computed: bytes | int

    @property
    def agrees(self) -> bool:
        return self.expected == self.computed

    def __str__(self) -> str:
        field, expected, computed = self
        if not (isinstance(expected, bytes) and isinstance(computed, bytes)):
            return f"{field} is {expected!r} in the file, and {computed!r} here"
        if len(expected) != len(computed):
            return f"{field} has {len(expected):,} bytes in the file, and {len(computed):,} here"
        at = next(i for i, byte in enumerate(expected) if byte != computed[i])
        theirs, ours = (data[at : at + 4].hex().upper() for data in (expected, computed))
        return f"{field} differs from byte {at}: {theirs} in the file, and {ours} here"


class Outcome(NamedTuple):
    scheme: str
    case: str
    status: Status
    reason: str = ""
    field: str | None = None  # This is the first field that differs.


class Case(NamedTuple):
    scheme: str
    name: str
    # This reads every field that it needs before it yields, so that no case passes in part.
    comparisons: Callable[[], Iterator[Comparison]]

    def run(self) -> Outcome:
        compared = False
        try:
            for comparison in self.comparisons():
                if not comparison.agrees:
                    return Outcome(
                        self.scheme, self.name, "failed", str(comparison), comparison.field
                    )
                compared = True
        except CannotRunError as error:
            return Outcome(self.scheme, self.name, "skipped", str(error))
        except SapphireError as error:
            return Outcome(self.scheme, self.name, "failed", error.message)
        assert compared
        return Outcome(self.scheme, self.name, "passed")


def skipped(scheme: str, name: str, reason: str) -> Case:
    def refuse() -> Iterator[Comparison]:
        raise CannotRunError(reason)

    return Case(scheme, name, refuse)


class Fields:
    """A case's values by name. One that is missing or malformed stops the case."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = {name: value for name, value in values.items() if value is not None}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def text(self, name: str, default: str | None = None) -> str:
        if name not in self and default is None:
            raise CannotRunError(f"it has no {name}")
        return str(self._values.get(name, default))

    def data(self, name: str, *, may_be_empty: bool = False) -> bytes:
        text = self.text(name)
        if not (text or may_be_empty):
            raise CannotRunError(f"its {name} is empty")
        try:
            if isinstance(self._values[name], str):
                return bytes.fromhex(text)
        except ValueError:
            pass
        raise CannotRunError(f"its {name} is not whole bytes in hexadecimal")

    def number(self, name: str) -> int:
        text = self.text(name)
        if not (text.isascii() and text.isdigit() and len(text) < 20):
            raise CannotRunError(f"its {name} is not a number" if text else f"its {name} is empty")
        return int(text)

    def truth(self, name: str, default: bool | None = None) -> bool:
        text = self.text(name, None if default is None else str(default)).lower()
        if text not in ("true", "false"):
            raise CannotRunError(f"its {name} is neither true nor false")
        return text == "true"
