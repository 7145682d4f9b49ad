"""A program as a host loads it: words that fit the chip, without the debug instructions."""

import dataclasses
import functools
import os
import weakref
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sapphire_sim.asm.loader import (
    CdtOption,
    DefinesOption,
    Embedded,
    FileName,
    Source,
    definitions,
    is_source_text,
)
from sapphire_sim.asm.object_code import ObjectCode, SharedDefines
from sapphire_sim.asm.on_chip import without_debug
from sapphire_sim.asm.program import Program, object_code
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import AssemblyError, FitError
from sapphire_sim.soc.bus import Words
from sapphire_sim.support import bundle
from sapphire_sim.support.disk import Snapshot

ROUTINES = bundle.ROOT / "programs" / "protocols"

_MOST_KEPT = 256
_REMEDY = "under a Host, move the data with its read and write methods"


class Loadable(NamedTuple):
    program: ObjectCode  # Its positions count only the instructions that have words.
    words: Words
    cdt: Words


class Routine(NamedTuple):
    """Source that a host assembles for its own chip, once for all hosts of that chip."""

    folder: Path
    source: str
    defines: tuple[tuple[str, int | None], ...]
    cdt: tuple[int, ...] | None


@functools.lru_cache(maxsize=1024)
def assembled(routine: Routine, chip: Chip) -> ObjectCode:
    folder, source, defines, cdt = routine
    try:
        return object_code(folder / source, dict(defines), cdt, chip)
    except AssemblyError as error:
        # A routine's source is sound, so it is the parameters or the chip that do not fit.
        where = f"the routines of {source} do not fit this chip: " * bool(chip.changes)
        raise FitError(where + error.message) from None


class Sources:
    """Assembles each of a user's programs once, and again only if one of its files changes.

    With a snapshot, the files are read through that, and so never change. A copy takes the object
    code along, and needs no files. With the path and text of a scheme's file, a relative path is
    looked for beside it first, and source text that stands in it is reported at its lines.
    """

    def __init__(self, snapshot: Snapshot | None = None, path: str = "", text: str = "") -> None:
        self._snapshot, self._path, self._text = snapshot, path, text
        self._kept: dict[object, tuple[ObjectCode, Snapshot]] = {}

    @property
    def programs(self) -> list[ObjectCode]:
        return [code for code, _ in self._kept.values()]

    def code(
        self, program: Program | Source, defines: DefinesOption, cdt: CdtOption, chip: Chip
    ) -> ObjectCode:
        if not isinstance(program, (str, os.PathLike)):
            return object_code(program, defines, cdt, chip)
        if not (cdt is None or isinstance(cdt, (str, os.PathLike, list, tuple, np.ndarray))):
            return self._assembled(program, defines, cdt, chip)[0]  # It has no value to go by.
        defines = SharedDefines(definitions(defines))
        table = os.fspath(cdt) if isinstance(cdt, os.PathLike) else repr(cdt)
        key: object = isinstance(program, str), os.fspath(program), repr(defines), table, chip
        if self._snapshot is None:  # A name may have come to mean another file.
            key = key, os.path.abspath(os.curdir), os.path.isfile(program)
        kept = self._kept.get(key)
        if kept is None or (self._snapshot is None and _is_stale(kept[1])):
            if len(self._kept) >= _MOST_KEPT:
                self._kept = {}
            kept = self._kept[key] = self._assembled(program, defines, cdt, chip)
        return kept[0]

    def _assembled(
        self, program: Source, defines: DefinesOption, cdt: CdtOption, chip: Chip
    ) -> tuple[ObjectCode, Snapshot]:
        snapshot = self._snapshot or Snapshot()
        table = self._found(cdt) if isinstance(cdt, (str, os.PathLike)) else cdt
        if not (self._snapshot and isinstance(program, str) and is_source_text(program)):
            return object_code(self._found(program), defines, table, chip, snapshot), snapshot
        before, found, _ = self._text.partition(program)
        source = Embedded("\n" * before.count("\n") * bool(found) + program)
        # Each text that is in no file has a name of its own, so that no tool mixes their lines.
        source.name = self._path if found else f"<string {zlib.crc32(ascii(program).encode()):x}>"
        source.path = Path(self._path) if found else None
        code = object_code(source, defines, table, chip, snapshot)
        whole = {source.name: self._text} if found else {}
        return dataclasses.replace(code, sources={**code.sources, **whole}), snapshot

    def _found(self, name: Source) -> Source:
        beside = os.path.join(os.path.dirname(self._path), name)
        return FileName(beside) if self._path and os.path.isfile(beside) else name


def _is_stale(read: Snapshot) -> bool:
    return any(read.changed()) or not all(map(os.path.exists, read.contents))


_loadables: weakref.WeakKeyDictionary[ObjectCode, Loadable] = weakref.WeakKeyDictionary()


def loadable(program: ObjectCode) -> Loadable:
    if (found := _loadables.get(program)) is None:
        words, cdt = (np.array(each, np.int64) for each in (program.words, program.cdt or ()))
        found = _loadables[program] = Loadable(without_debug(program, _REMEDY), words, cdt)
    return found
