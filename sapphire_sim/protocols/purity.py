"""Decides from its bytecode whether a user's scheme may run in a batch.

A batch calls a step once for many round trips, and may give up and call it again for each. So the
step must leave no mark and read nothing that changes. It must also be unable to tell a batch's
values from plain ones, or to catch their refusal. Whatever is not known to be harmless is refused.
"""

import abc
import dis
import functools
import itertools
import math
import pathlib
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.asm.program import Program
from sapphire_sim.protocols.interface import Kem
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.lane_values import NUMPY_FUNCTIONS, LaneArray

_CONSTANTS = (type(None), bool, int, float, str, bytes, range, slice)
_CALLABLES = (
    *(abs, all, any, bool, bytes, dict, divmod, enumerate, filter, int, len, list, map, max, min),
    *(pow, range, reversed, round, slice, sorted, str, sum, super, tuple, zip),
    *(np.arange, np.array, np.full, np.ones, np.zeros, *NUMPY_FUNCTIONS),
    *filter(callable, vars(math).values()),
)
# `data` holds all the lanes, and `replace` is also the way to move a file.
_ATTRIBUTES = {
    name
    for kind in (Host, LaneArray, int, bytes, str, list, dict)
    for name in dir(kind)
    if not name.startswith("_")
} - {"data", "replace"} | {"__init__"}
_LOAD_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_STATEMENTS = {
    **dict.fromkeys(("STORE_GLOBAL", "DELETE_GLOBAL"), "global"),
    **dict.fromkeys(("PUSH_EXC_INFO", "SETUP_FINALLY", "SETUP_WITH"), "try or with"),
    **dict.fromkeys(("MATCH_CLASS", "MATCH_SEQUENCE", "MATCH_MAPPING"), "match"),
    "IMPORT_NAME": "import",
    "LOAD_BUILD_CLASS": "class",
    "DELETE_ATTR": "del",
}
_UNDEFINED = object()


class Impurity(NamedTuple):
    name: str
    file: str  # This is empty if no one line is at fault.
    line: int


def impurity(scheme: type[Kem]) -> Impurity | None:
    """Gives the first thing that keeps a scheme out of a batch, or None."""
    search = _Search(scheme)
    name = next(search.impurities(), None)
    return None if name is None else Impurity(name, *search.at)


class _Search:
    """A walk over all the code and the values that a scheme's steps can reach."""

    def __init__(self, scheme: type[Kem]) -> None:
        self._scheme = scheme
        self._members = [vars(each) for each in scheme.__mro__ if each not in Kem.__mro__]
        self._seen: set[object] = set()
        self.at = "", 0  # The walk has come to this file and line.
        self._loaded: dict[str, tuple[str, int]] = {}
        self._stored: set[str] = set()

    def impurities(self) -> Iterator[str]:
        if type(self._scheme) is not abc.ABCMeta:
            yield "a metaclass"
        special = [
            name
            for members in self._members
            for name, value in members.items()
            if name.startswith("__") and isinstance(value, (types.FunctionType, staticmethod))
        ]
        for name in *Kem.STEPS, *self._scheme.VARIABLE, *special:
            yield from self._of_attribute(name)
        for name in sorted(set(self._loaded).difference(_ATTRIBUTES, self._stored, *self._members)):
            self.at = self._loaded[name]
            yield name

    def _of_attribute(self, name: str) -> Iterator[str]:
        """Takes any attribute to be the scheme's, since an object's type is not known."""
        if name not in self._loaded:
            self._loaded[name] = self.at
            yield from self._of_values(name, (each[name] for each in self._members if name in each))

    def _of_values(self, name: str, values: Iterable[Any]) -> Iterator[str]:
        for value in values:
            if _is_harmless(value):
                continue
            if isinstance(value, types.FunctionType):
                yield from self._of_function(value)
            elif (parts := _parts(value)) is not None:
                yield from self._of_values(name, parts)
            else:
                yield name

    def _of_function(self, function: types.FunctionType) -> Iterator[str]:
        if function in self._seen:
            return
        self._seen.add(function)
        code, keywords = function.__code__, function.__kwdefaults__ or {}
        caller, self.at = self.at, (code.co_filename, code.co_firstlineno)
        defaults = *(function.__defaults__ or ()), *keywords.values()
        yield from self._of_values(f"a default of {code.co_name}", defaults)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__":  # `super()` needs this one.
                yield from self._of_values(name, [cell.cell_contents])
        yield from self._of_code(code, function)
        self.at = caller

    def _of_code(self, code: types.CodeType, function: Any) -> Iterator[str]:
        steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
        module, lines = None, dict(dis.findlinestarts(code))
        for before, step in itertools.pairwise([steps[0], *steps]):
            operation, name = step.opname, step.argval
            self.at = code.co_filename, lines.get(step.offset) or self.at[1]
            if module or operation == "LOAD_GLOBAL":
                if module:  # It is harmless only as the way to one of its names.
                    names = vars(module) if operation in _LOAD_ATTRIBUTE else {}
                    value, name = names.get(name, _UNDEFINED), f"{module.__name__}.{name}"
                else:
                    value = function.__globals__.get(name, function.__builtins__.get(name))
                module = value if isinstance(value, types.ModuleType) else None
                yield from () if module else self._of_values(name, [value])
            elif operation in _LOAD_ATTRIBUTE:
                yield from self._of_attribute(name)
            elif operation == "STORE_ATTR":
                # Each step has an instance of its own. Newer Pythons load two names at once.
                owner = before.argrepr.rpartition(" ")[-1]
                if owner != "self" or before.opname in ("LOAD_GLOBAL", *_LOAD_ATTRIBUTE):
                    yield name
                self._stored.add(name)
                yield from self._of_attribute(name)
            elif operation == "STORE_DEREF" and name in function.__code__.co_freevars:
                yield "nonlocal"
            elif operation in _STATEMENTS:
                yield _STATEMENTS[operation]
        for inner in code.co_consts:
            if isinstance(inner, types.CodeType):
                yield from self._of_code(inner, function)


def _parts(value: object) -> Iterable[Any] | None:
    """Gives what a container or a wrapper holds, if it cannot be changed itself."""
    if type(value) in (tuple, frozenset):
        return value  # type: ignore[return-value]
    if isinstance(value, types.MappingProxyType):
        return *value, *value.values()
    if isinstance(value, (staticmethod, classmethod)):
        return [value.__func__]
    if isinstance(value, property):
        return value.fget, value.fset
    return [value.func] if isinstance(value, functools.cached_property) else None


def _is_harmless(value: object) -> bool:
    if type(value) is np.ndarray:
        return not value.flags.writeable and not value.dtype.hasobject
    if isinstance(value, type) and value.__module__ in ("builtins", "numpy", "sapphire_sim.errors"):
        return issubclass(value, (Exception, np.integer)) or value in _CALLABLES
    kinds = np.ufunc, np.integer, pathlib.PurePath, Program
    return (
        type(value) in _CONSTANTS
        or isinstance(value, kinds)
        or any(value is each for each in _CALLABLES)
    )
