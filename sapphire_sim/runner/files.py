"""The files that `load` reads and `save` writes, in memory or on the disk."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.core.lanes import Lanes, NotInBatchError, of_lanes
from sapphire_sim.core.sha3 import Seeds
from sapphire_sim.errors import InputError
from sapphire_sim.runner.disks import Disk, full_name, path_of
from sapphire_sim.runner.per_iteration import PerIteration, for_iteration, rows_of
from sapphire_sim.storage import values


@functools.lru_cache(maxsize=1024)
def file_key(name: str) -> str:
    """Gives one key for all the spellings of a path."""
    return os.path.normpath(full_name(name.replace("\\", "/"))).replace(os.sep, "/")


class Files:
    """The files of a series of iterations, each of which has its own copies."""

    def __init__(
        self, inputs: Mapping[Any, object], *, write: bool, numbered: bool, disk: Disk | None = None
    ) -> None:
        try:
            self.inputs = {file_key(os.fspath(name)): value for name, value in inputs.items()}
        except TypeError:
            message = "the keys of `inputs` are the file names that the program loads"
            raise InputError(message) from None
        self.write = write
        self._numbered = numbered
        self.disk = disk or Disk()
        self._shared: dict[str, object] = {}
        self._shared_polys: dict[tuple[str, int, int], tuple[Poly, int]] = {}
        self._iteration = 0
        self.saved: dict[str, Any] = {}

    def start_iteration(self, iteration: int) -> None:
        self._iteration = iteration
        self.saved = {}

    def save(self, name: str, value: Any) -> None:
        if self.write:
            values.write_value(path_of(name, self._iteration if self._numbered else None), value)
        self.saved[file_key(name)] = value

    def load_seed(self, name: str) -> Seeds:
        return values.as_seed(*self._find(name))

    def load_poly(self, name: str, n: int, q: int) -> tuple[Poly, int]:
        """Gives a file's coefficients, and the largest value among them."""
        value, shown = self._find(name)
        if not self._shared or value is not self._shared.get(file_key(name), self):
            return values.as_polynomial(value, shown, n, q)
        if (name, n, q) not in self._shared_polys:
            self._shared_polys[name, n, q] = values.as_polynomial(value, shown, n, q)
        return self._shared_polys[name, n, q]

    def _find(self, name: str) -> tuple[object, str]:
        """Finds a file's value, not yet checked, and what to call the file in a message."""
        key, plain, disk = file_key(name), full_name(name), self.disk
        if key in self.saved and not self.write:
            return self.saved[key], plain
        if key in self.inputs and key not in self.saved:
            return for_iteration(self.inputs[key], self._iteration), plain
        if not self._numbered:
            return disk.read(name, None), plain
        own = path_of(name, self._iteration)
        if disk.exists(name, self._iteration):
            return disk.read(name, self._iteration), own
        if key not in self._shared:
            try:
                self._shared[key] = disk.read(name, None)
            except InputError as error:
                if disk.exists(name, None):
                    raise
                raise InputError(f"{error.message}, and there is no {own} either") from None
        return self._shared[key], plain


class LaneFiles:
    """The files of a batch's lanes. A batch saves to memory only."""

    def __init__(self, files: Files, iterations: Lanes) -> None:
        self._files, self._iterations = files, iterations
        self.saved: dict[str, Any] = {}

    def of_lanes(self, lanes: Lanes) -> LaneFiles:
        part = LaneFiles(self._files, self._iterations[lanes])
        part.saved = {key: of_lanes(value, lanes) for key, value in self.saved.items()}
        return part

    def save(self, name: str, value: Any) -> None:
        self.saved[file_key(name)] = value

    def load_seed(self, name: str) -> Seeds:
        saved = self.saved.get(file_key(name))
        if saved is None:
            seeds = [self._files_of(i).load_seed(name) for i in self._distinct(name)]
            return seeds * (len(self._iterations) // len(seeds))  # type: ignore[return-value]
        if not isinstance(saved, list):
            raise NotInBatchError("a polynomial is loaded as a seed")
        return saved

    def load_poly(self, name: str, n: int, q: int) -> tuple[Poly, int]:
        key = file_key(name)
        if key in self.saved:
            return values.as_rows(self.saved[key], n, q)
        if isinstance(given := self._files.inputs.get(key), PerIteration):
            return values.as_rows(rows_of(given, self._iterations), n, q)
        polys, largest = zip(
            *(self._files_of(i).load_poly(name, n, q) for i in self._distinct(name)), strict=True
        )
        return np.array(polys), max(largest)

    def _distinct(self, name: str) -> list[int]:
        """Gives the lanes' iterations, or just one if they all read the same file."""
        files, key = self._files, file_key(name)
        if key in files.inputs:
            differs = isinstance(files.inputs[key], PerIteration)
        else:
            differs = self._iterations[0] < files.disk.copies_end(name)
        iterations: list[int] = self._iterations.tolist()
        return iterations if differs else iterations[:1]

    def _files_of(self, iteration: int) -> Files:
        self._files.start_iteration(iteration)
        return self._files
