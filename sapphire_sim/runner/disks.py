"""Where the files that a program loads are read from: this disk, or a copy sent to a worker."""

import functools
import math
import os
import re
from collections.abc import Iterable

from sapphire_sim.errors import InputError
from sapphire_sim.storage import values

_COPY = re.compile(r"iter_([0-9]+)_", re.I)


@functools.lru_cache(maxsize=1024)
def full_name(name: str) -> str:
    name = os.path.expanduser(name) if name.startswith("~/") else name
    return name if name.endswith(".npy") else name + ".npy"


@functools.lru_cache(maxsize=1024)
def _split(name: str) -> tuple[str, str]:
    folder, slash, base = full_name(name).rpartition("/")
    return folder + slash, base


def path_of(name: str, iteration: int | None) -> str:
    """Gives the path of an iteration's own copy of a file, or for None of the plain file."""
    folder, base = _split(name)
    return folder + base if iteration is None else f"{folder}iter_{iteration}_{base}"


class Disk:
    def __init__(self) -> None:
        self._ends: dict[str, float] = {}

    def exists(self, name: str, iteration: int | None) -> bool:
        return os.access(path_of(name, iteration), os.F_OK)

    def read(self, name: str, iteration: int | None) -> object:
        return values.read_value(path_of(name, iteration))

    def copies_end(self, name: str) -> float:
        """Gives the iteration from which none has its own copy, so a batch need not try each."""
        folder = _split(name)[0]
        if folder not in self._ends:
            try:
                with os.scandir(folder or ".") as entries:
                    matches = (_COPY.match(entry.name) for entry in entries)
                    self._ends[folder] = max((int(m[1]) + 1 for m in matches if m), default=0)
            except FileNotFoundError:
                self._ends[folder] = 0
            except (OSError, ValueError):
                self._ends[folder] = math.inf
        return self._ends[folder]


class DiskSnapshot(Disk):
    """All of this disk that a span of iterations could read, for a worker on another machine."""

    def __init__(self, disk: Disk, names: Iterable[str], span: range) -> None:
        self._contents: dict[tuple[str, int | None], object] = {}
        for name in names:
            end = disk.copies_end(name)
            copies = [i for i in span if i < end and disk.exists(name, i)]
            for iteration in None, *copies:
                try:
                    self._contents[name, iteration] = disk.read(name, iteration)
                except InputError as error:
                    # It is a fault only if the file is loaded.
                    self._contents[name, iteration] = error
        self._ends = {name: 0 if i is None else i + 1 for name, i in self._contents}
        self._plain = {name for name, _ in self._contents if disk.exists(name, None)}

    def exists(self, name: str, iteration: int | None) -> bool:
        return name in self._plain if iteration is None else (name, iteration) in self._contents

    def read(self, name: str, iteration: int | None) -> object:
        content = self._contents[name, iteration]
        if isinstance(content, InputError):
            raise content
        return content

    def copies_end(self, name: str) -> float:
        return self._ends[name]
