"""Errors and warnings, and the places in a program that they point to."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

_QUOTE_WIDTH = 160
_CALLERS_SHOWN = 4


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    text: str = ""
    caller: Location | None = None  # This is the macro call that the line was expanded for.

    def chain(self) -> list[Location]:
        """Gives this place, and then each macro call that it was expanded for."""
        return [self, *self.caller.chain()] if self.caller else [self]

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


class Diagnostic(NamedTuple):
    """One error or warning. `str()` gives the message as the command line prints it."""

    severity: Literal["error", "warning", "note"]
    message: str
    location: Location | None = None

    def __str__(self) -> str:
        place = self.location
        if place is None:
            return printable(f"{self.severity}: {self.message}")
        lines = [f"{place}: {self.severity}: {self.message}", *_quote(place)]
        caller = place.caller
        for _ in range(_CALLERS_SHOWN):
            if caller is not None:
                lines += [f"{caller}: note: expanded from here", *_quote(caller)[:1]]
                caller = caller.caller
        return "\n".join(map(printable, lines))


def _quote(place: Location) -> list[str]:
    if not place.text.strip():
        return []
    start = max(0, place.column - _QUOTE_WIDTH + 20)
    quoted = "    " + place.text[start : start + _QUOTE_WIDTH].rstrip()
    return [quoted, " " * (3 + place.column - start) + "^"] if place.column else [quoted]


def printable(line: str) -> str:
    """Replaces the control characters in users' text, to keep them from the terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in line)


class SapphireError(Exception):
    """The base of every error that this package raises on purpose."""

    def __init__(
        self, message: str, location: Location | None = None, more: Sequence[Diagnostic] = ()
    ) -> None:
        super().__init__(message, location, more)
        self.message = message
        self.location = location
        self.diagnostics = (Diagnostic("error", message, location), *more)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class AssemblyError(SapphireError):
    """A program that cannot be assembled."""


class InputError(SapphireError):
    """A file, an array or an option that cannot be used."""


class FitError(InputError):
    """Something that is sound, but that this chip has no room or no unit for."""


class RunError(SapphireError):
    """A fault while a program runs."""


def nearest(name: str, known: Iterable[str]) -> str | None:
    """Finds the known name that a misspelt one most likely stands for, if any is near."""
    import difflib  # A run without errors need not wait for this import.

    by_normal_form = {_normalised(candidate): candidate for candidate in known}
    found = difflib.get_close_matches(_normalised(name), by_normal_form, n=1)
    return by_normal_form[found[0]] if found else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Gives a clause that offers the nearest known name, or "" if none is near."""
    found = nearest(name, known)
    return "" if found is None else f"; did you mean '{found}'?"


def _normalised(name: str) -> str:
    return name[:80].lower().replace("0", "o")


def shown(value: object) -> str:
    """Describes a wrong argument for a message.

    Only a number or a string is quoted, since anything else may be a key, or huge.
    """
    if isinstance(value, int) and value.bit_length() > 256:
        return "so large a number"
    plain = value is None or isinstance(value, (str, numbers.Number))
    return repr(value)[:80] if plain else type(value).__name__


def one_of(choices: Iterable[object]) -> str:
    """Joins the choices as 'a, b or c'."""
    *others, last = map(str, choices)
    return f"{', '.join(others)} or {last}" if others else last
