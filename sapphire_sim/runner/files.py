"""The files that `load` reads and `save` writes, in memory or on the disk."""

from __future__ import annotations

import functools
import os
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.lanes import Lanes, NotInBatchError, joined, of_lanes
from sapphire_sim.core.sha3 import Seeds
from sapphire_sim.errors import InputError, nearest
from sapphire_sim.runner.disks import Disk, full_name, path_of
from sapphire_sim.runner.per_iteration import PerIteration, for_iteration, rows_of
from sapphire_sim.storage import values
from sapphire_sim.support.disk import refuse_overwriting


@functools.lru_cache(maxsize=1024)
def file_key(name: str) -> str:
    """Gives one key for all the spellings of a path."""
    return os.path.normpath(full_name(name.replace("\\", "/"))).replace(os.sep, "/")


@functools.lru_cache(maxsize=64)
def file_keys(names: tuple[Any, ...]) -> tuple[str, ...]:
    try:
        return tuple(file_key(os.fspath(name)) for name in names)
    except TypeError:
        message = "the keys of `inputs` are the file names that the program loads"
        raise InputError(message) from None


def _identity(path: str) -> tuple[int, int] | None:
    """Gives what changes when a file is replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


class _Written(NamedTuple):
    value: Any
    path: str
    identity: tuple[int, int] | None


class Files:
    """The files of a series of iterations, each of which has its own copies.

    An iteration loads what it has saved from memory, since another run may share the folder.
    """

    def __init__(
        self,
        program: ObjectCode,
        inputs: Mapping[Any, object],
        *,
        write: bool,
        numbered: bool,
        disk: Disk | None = None,
    ) -> None:
        self._program = program
        self.inputs: dict[str, Any] = dict(
            zip(file_keys(tuple(inputs)), inputs.values(), strict=False)
        )
        self.write = write
        self._numbered = numbered
        self.disk = disk or Disk()
        self._shared: dict[str, object] = {}
        self._shared_polys: dict[tuple[str, int, int], tuple[Poly, int]] = {}
        self._iteration = 0
        self.saved: dict[str, Any] = {}
        self._written: dict[str, _Written] = {}  # by real path, which all spellings share

    def read_afresh(self) -> None:
        self.disk, self._shared, self._shared_polys = Disk(), {}, {}

    def start_iteration(self, iteration: int) -> None:
        self._iteration = iteration
        self.saved, self._written = {}, {}

    def save(self, name: str, value: Any) -> None:
        value = value if isinstance(value, bytes) else value.copy()
        if self.write:
            path = self._own_path(name)
            refuse_overwriting(path, self._program.files)
            values.write_value(path, value)
            self._written[os.path.realpath(path)] = _Written(value, path, _identity(path))
        self.saved[file_key(name)] = value

    def replaced(self) -> list[str]:
        """Gives the files that this iteration wrote, and something else has replaced since."""
        return [path for _, path, identity in self._written.values() if _identity(path) != identity]

    def _own_path(self, name: str) -> str:
        return path_of(name, self._iteration if self._numbered else None)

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
        if self._written and (written := self._written.get(os.path.realpath(self._own_path(name)))):
            return written.value, written.path
        if key in self.saved:
            return self.saved[key], plain
        if key in self.inputs:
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
    """The files of a batch's lanes. A batch saves to memory only, and only the `wanted` keys."""

    def __init__(self, files: Files, iterations: Lanes, wanted: Container[str]) -> None:
        self._files, self._iterations, self._wanted = files, iterations, wanted
        # A value stays with the iterations that saved it, so that a split need not copy it.
        self._saved: dict[str, tuple[Lanes, Any]] = {}

    @property
    def saved(self) -> dict[str, Any]:
        return {key: self._own(key) for key in self._saved}

    def _own(self, key: str) -> Any:
        savers, value = self._saved[key]
        if len(savers) == len(self._iterations):
            return value
        return of_lanes(value, savers.searchsorted(self._iterations))

    def of_lanes(self, lanes: Lanes) -> LaneFiles:
        part = LaneFiles(self._files, self._iterations[lanes], self._wanted)
        part._saved = dict(self._saved)
        return part

    def can_join(self, other: LaneFiles) -> bool:
        """Says whether both have saved the same files, each a seed or a polynomial of one size."""
        return self._saved.keys() == other._saved.keys() and all(
            len(value[0]) == len(other._saved[key][1][0]) for key, (_, value) in self._saved.items()
        )

    @staticmethod
    def joined(parts: Sequence[LaneFiles], sizes: Sequence[int], order: Lanes) -> LaneFiles:
        iterations = np.concatenate([part._iterations for part in parts])[order]
        whole = LaneFiles(parts[0]._files, iterations, parts[0]._wanted)
        for key, saved in parts[0]._saved.items():
            if any(part._saved[key] is not saved for part in parts):
                saved = iterations, joined([part._own(key) for part in parts], sizes, order)
            whole._saved[key] = saved
        return whole

    def save(self, name: str, value: Any) -> None:
        if (key := file_key(name)) in self._wanted:
            self._saved[key] = self._iterations, value.copy()

    def load_seed(self, name: str) -> Seeds:
        key = file_key(name)
        if key not in self._saved:
            seeds = [self._files_of(i).load_seed(name) for i in self._distinct(name)]
            return seeds * (len(self._iterations) // len(seeds))  # type: ignore[return-value]
        if not isinstance(saved := self._own(key), list):
            raise NotInBatchError("a polynomial is loaded as a seed")
        return saved

    def load_poly(self, name: str, n: int, q: int) -> tuple[Poly, int]:
        key = file_key(name)
        if key in self._saved:
            return values.as_rows(self._own(key), n, q)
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


def similar_file(key: str, known: Iterable[str]) -> str:
    """Gives a clause that offers the known file whose own name, without its folder, is nearest."""

    def stem(path: str) -> str:
        return path.rpartition("/")[2].removesuffix(".npy")

    by_stem = {stem(path): path.removesuffix(".npy") for path in sorted(known)}
    found = nearest(stem(key), by_stem)
    return f"; did you mean '{by_stem[found]}'?" if found else ""
