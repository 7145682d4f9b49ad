"""Finds the class of a user's scheme: in a file that they name, or in an installed package."""

import inspect
import os
import sys
import types
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sapphire_sim.errors import InputError, did_you_mean, one_of
from sapphire_sim.protocols import user_modules
from sapphire_sim.protocols.interface import Kem, SignatureScheme, name_of
from sapphire_sim.protocols.user_code import user_code
from sapphire_sim.protocols.user_modules import Contents
from sapphire_sim.support import limits
from sapphire_sim.support.class_files import FILE_AND_CLASS
from sapphire_sim.support.disk import Snapshot
from sapphire_sim.support.text import decode_text, split_lines

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINTS = "sapphire_sim.schemes"

_BASES = (Kem, SignatureScheme)


@dataclass(frozen=True)
class Definition:
    """A user's class, and the file that has it. A class in a notebook has none."""

    name: str
    cls: Any
    path: str = ""
    # A file that was named cannot be imported, so another process runs this text again.
    text: str | None = field(default=None, repr=False)
    member: str = ""
    imported: Contents = field(default=(), repr=False)  # It imported these modules from beside it.

    def __reduce__(self) -> tuple[Any, ...]:
        if self.text is None:
            return Definition, (self.name, self.cls, self.path)
        return _from_text, (self.path, self.text, self.member)

    def files(self) -> list[str]:
        """Gives its own file, and those of the modules that have been imported from beside it."""
        if not self.path:
            return []
        path, own = os.path.abspath(self.path), self.cls.__module__.partition(".")[0]
        modules = user_modules.module_files().items()
        package = (file for name, file in modules if name.partition(".")[0] == own)
        found = {path, *package, *user_modules.imported_beside(path), *dict(self.imported)}
        return sorted(filter(os.path.isfile, found))

    def is_as_on_disk(self) -> bool:
        """Says whether the code that runs is surely that in its files."""
        if not self.path:
            return False
        fresh = {self.path, *dict(self.imported)} if self.text is not None else set()
        return not any(map(user_modules.may_be_stale, set(self.files()) - fresh))


def from_entry_point(entry_point: "EntryPoint") -> Definition:
    with user_code(f"importing {entry_point.value} for {entry_point.name}"):
        cls = entry_point.load()
    return from_class(cls, entry_point.name)


def from_class(cls: object, name: str | None = None) -> Definition:
    if not (isinstance(cls, type) and issubclass(cls, _BASES)):
        what = getattr(cls, "__name__", name or type(cls).__name__)
        raise InputError(f"{what} is not a subclass of protocols.Kem or protocols.SignatureScheme")
    path = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Definition(name or name_of(cls), cls, path or "")


def from_file(name: str, snapshot: Snapshot) -> Definition:
    """Runs FILE.py, of a name such as FILE.py or FILE.py:Name, and finds its scheme."""
    match = FILE_AND_CLASS.fullmatch(name)
    assert match
    path, member = match[1], match[2] or ""
    text = decode_text(snapshot.read(os.path.abspath(path), limits.SOURCE_BYTES), path)
    return _from_text(os.path.abspath(path), "\n".join(split_lines(text)), member)


def _from_text(path: str, text: str, member: str) -> Definition:
    module, imported = user_modules.module_of(path, text)
    cls = _named(module, path, member) if member else _only_scheme(module, path)
    return Definition(from_class(cls, None).name, cls, path, text, member, imported)


def _schemes_in(module: types.ModuleType) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, _BASES) and value not in _BASES
    }


def _named(module: types.ModuleType, path: str, member: str) -> object:
    schemes = _schemes_in(module)
    known = {name_of(cls): cls for cls in schemes.values()} | vars(module)
    if member not in known:
        nearest = did_you_mean(member, schemes) or f": it has {', '.join(schemes) or 'none'}"
        raise InputError(f"{os.path.basename(path)} has no scheme '{member[:80]}'{nearest}")
    return known[member]


def _only_scheme(module: types.ModuleType, path: str) -> object:
    file, schemes = os.path.basename(path), _schemes_in(module)
    own = {name: cls for name, cls in schemes.items() if cls.__module__ == module.__name__}
    # An unfinished class counts only if there is no other, so that its fault is then named.
    whole = {name: cls for name, cls in own.items() if not inspect.isabstract(cls)}
    if not (candidates := whole or own or schemes):
        raise InputError(
            f"{file} has no subclass of protocols.Kem or protocols.SignatureScheme: "
            "`sapphire-sim examples my_kem` writes one to start from"
        )
    if len(set(candidates.values())) > 1:
        choices = one_of(f"{file}:{name}" for name in candidates)
        raise InputError(f"{file} has several schemes: name one, as {choices}")
    return next(iter(candidates.values()))
