"""Where `load` looks and `save` writes."""

import functools
import os
from collections.abc import Mapping
from typing import Any

from sapphire_sim.core.alu import Poly
from sapphire_sim.errors import InputError
from sapphire_sim.storage import values


@functools.lru_cache(maxsize=1024)
def full_name(name: str) -> str:
    name = os.path.expanduser(name) if name.startswith("~/") else name
    return name if name.endswith(".npy") else name + ".npy"


@functools.lru_cache(maxsize=1024)
def _key(name: str) -> str:
    """One key for all the spellings of a path."""
    return os.path.normpath(full_name(name.replace("\\", "/"))).replace(os.sep, "/")


@functools.lru_cache(maxsize=1024)
def _split(name: str) -> tuple[str, str]:
    folder, slash, base = full_name(name).rpartition("/")
    return folder + slash, base


class Files:
    """The files of a series of iterations, each of which has its own copies."""

    def __init__(self, inputs: Mapping[Any, object], *, write: bool, numbered: bool) -> None:
        if not all(isinstance(name, (str, os.PathLike)) for name in inputs):
            raise InputError("the keys of `inputs` are the file names that the program loads")
        self._inputs = {_key(os.fspath(name)): value for name, value in inputs.items()}
        self._write = write
        self._numbered = numbered
        self._shared: dict[str, object] = {}
        self._shared_polys: dict[tuple[str, int, int], tuple[Poly, int]] = {}
        self._prefix = ""
        self.saved: dict[str, Poly | bytes] = {}

    def start_iteration(self, iteration: int) -> None:
        self._prefix = f"iter_{iteration}_" if self._numbered else ""
        self.saved = {}

    def _own_path(self, name: str) -> str:
        folder, base = _split(name)
        return folder + self._prefix + base

    def save(self, name: str, value: Poly | bytes) -> None:
        if self._write:
            values.write_value(self._own_path(name), value)
        self.saved[_key(name)] = value

    def load_seed(self, name: str) -> bytes:
        return values.as_seed(*self._find(name))

    def load_poly(self, name: str, n: int, q: int) -> tuple[Poly, int]:
        """The coefficients, and the largest value among them."""
        value, shown = self._find(name)
        if _key(name) not in self._shared or value is not self._shared[_key(name)]:
            return values.as_polynomial(value, shown, n, q)
        if (name, n, q) not in self._shared_polys:
            self._shared_polys[name, n, q] = values.as_polynomial(value, shown, n, q)
        return self._shared_polys[name, n, q]

    def _find(self, name: str) -> tuple[object, str]:
        """The value, not yet checked, and what to call it in a message."""
        key, plain = _key(name), full_name(name)
        if key in self.saved and not self._write:
            return self.saved[key], plain
        if key in self._inputs and key not in self.saved:
            return self._inputs[key], plain
        own = self._own_path(name)
        if not self._numbered or os.access(own, os.F_OK):
            return values.read_value(own), own
        if key not in self._shared:
            try:
                self._shared[key] = values.read_value(plain)
            except InputError as error:
                if os.path.exists(plain):
                    raise
                raise InputError(f"{error.message}, and there is no {own} either") from None
        return self._shared[key], plain
