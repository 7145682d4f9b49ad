"""`assemble` and `Program`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from sapphire_sim.asm import word_files
from sapphire_sim.asm.contents import Contents
from sapphire_sim.asm.disassembler import disassemble
from sapphire_sim.errors import Diagnostic, InputError, Location, did_you_mean
from sapphire_sim.isa import rules
from sapphire_sim.storage.cdt import check_cdt, read_cdt
from sapphire_sim.support import bundle, disk, limits, text

Source = str | os.PathLike[str]
DefinesOption = Mapping[str, int | str | None] | Iterable[str] | None
CdtOption = str | os.PathLike[str] | Iterable[int] | None

_WRITERS = {".bin": word_files.to_bin, ".hex": word_files.to_hex}
# One line that holds `=`, a bracket after a word, or a comment, or is a whole instruction.
_LOOKS_LIKE_CODE = re.compile(
    r"[\r\n]|^\s*[#`]|=|^\s*\w+\s*[(:]\s*[^\\/]*$|^\s*(nop|end|)\W*$", re.I
)


class FileName(os.PathLike[str]):
    """A path exactly as it was typed: never source text, and never normalised."""

    def __init__(self, typed: str) -> None:
        self._typed = typed

    def __fspath__(self) -> str:
        return self._typed


class Program:
    """An assembled program. Get one from `assemble`."""

    def __init__(self, name: str, contents: Contents, warnings: Iterable[Diagnostic]) -> None:
        self._name = name
        self._contents = contents
        self._warnings = tuple(warnings)

    def __repr__(self) -> str:
        return f"<Program {self._name}: {len(self.words)} words>"

    @property
    def words(self) -> tuple[int, ...]:
        """The 32-bit words that the core runs."""
        return self._contents.image.words

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the assembler warned of."""
        return tuple(map(str, self._warnings))

    def disassemble(self) -> str:
        """Source text that assembles to the same words, debug instructions and CDT."""
        return disassemble(self._contents)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .bin or .hex file, which runs without the source."""
        if not isinstance(path, (str, os.PathLike)):
            raise InputError(f"expected a path, not {type(path).__name__}")
        writer = _WRITERS.get(Path(path).suffix.lower())
        if writer is None:
            raise InputError(f"cannot write {os.fspath(path)}: its name must end in .bin or .hex")
        disk.write_bytes(path, writer(self._contents))


def contents_of(program: Program) -> Contents:
    """For the other packages: a function, so that it is no part of `Program`'s public face."""
    return program._contents


def name_of(program: Program) -> str:
    return program._name


def assemble(source: Source, *, defines: DefinesOption = None, cdt: CdtOption = None) -> Program:
    """Assemble source text, a source file or a bundled program, or read a .bin or .hex file.

    `defines` maps names to values, or lists NAME and NAME=VALUE. `cdt` is a file or a table's
    entries, and overrides the program's own.
    """
    if not isinstance(source, (str, os.PathLike)):
        raise InputError(f"a program is source text or a path, not {type(source).__name__}")
    definitions, table = _definitions(defines), _table(cdt)
    warnings: list[Diagnostic] = []
    if isinstance(source, str) and _is_text(source):
        name = "<string>"
        contents = _from_text(source, name, None, definitions, table, warnings)
    else:
        name, path = _find(os.fspath(source))
        contents = _from_file(name, path, definitions, table, warnings)
    if excess := rules.too_long(contents.image.words):
        message = f"{excess}: it runs here, but would have to be split there"
        warnings.append(Diagnostic("warning", message, Location(name)))
    return Program(name, contents, warnings)


def step_of(source: Source, name: str, defines: DefinesOption, cdt: CdtOption) -> Program | None:
    """The source with this name defined in place of the other bare names; None if it is no step."""
    if not (name.isascii() and name.isidentifier()):
        return None
    valued = {key: value for key, value in _definitions(defines).items() if value is not None}
    step = assemble(source, defines={**valued, name: None}, cdt=cdt)
    unused = any(warning.message.startswith(f"'{name}' is") for warning in step._warnings)
    return None if unused else step


def _definitions(defines: DefinesOption) -> Mapping[str, int | str | None]:
    if isinstance(defines, Mapping):
        return defines
    if defines is None:
        return {}
    if isinstance(defines, str) or not isinstance(defines, Iterable):
        defines = [defines]
    values = {}
    for define in defines:
        if not isinstance(define, str):
            raise InputError("`defines` must be a dictionary or a list of NAME or NAME=VALUE")
        name, equals, value = define.partition("=")
        values[name.strip()] = value if equals else None
    return values


def _table(cdt: CdtOption) -> tuple[int, ...] | None:
    if cdt is None:
        return None
    if isinstance(cdt, (str, os.PathLike)):
        return read_cdt(cdt)
    if not isinstance(cdt, Iterable) or getattr(cdt, "ndim", 1) != 1:
        raise InputError("`cdt` must be a path or a list of entries")
    return check_cdt(cdt, "the CDT")


def _is_file(name: str) -> bool:
    return os.path.exists(name) and not os.path.isdir(name)


def _is_text(source: str) -> bool:
    is_path = re.fullmatch(r"[^\s#]+\.(s|asm|bin|hex)", source, re.I) or _is_file(source)
    return not is_path and bool(_LOOKS_LIKE_CODE.search(source))


def _find(name: str) -> tuple[str, Path]:
    """A file comes before the bundled program of its name. A folder does not."""
    if not _is_file(name):
        if bundled := bundle.find_program(name):
            return bundled.name, bundled
        if not os.path.exists(name):
            nearest = did_you_mean(name, [*bundle.programs(), *_neighbours(name)])
            raise InputError(f"there is no file or bundled program '{name[:200]}'{nearest}")
    return name, Path(name)


def _neighbours(name: str) -> list[str]:
    folder = os.path.dirname(name)
    try:
        return [os.path.join(folder, entry) for entry in os.listdir(folder or ".")[:1000]]
    except (OSError, ValueError):
        return []


def _from_text(
    source: str,
    name: str,
    path: Path | None,
    defines: Mapping[str, int | str | None],
    cdt: tuple[int, ...] | None,
    warnings: list[Diagnostic],
) -> Contents:
    # Imported here, so that running words never waits for the parser.
    from sapphire_sim.asm.assembler import assemble_text
    from sapphire_sim.asm.preprocessor import SourceFile

    return assemble_text(source, SourceFile(name, path), defines, cdt, warnings)


def _from_file(
    name: str,
    path: Path,
    defines: Mapping[str, int | str | None],
    cdt: tuple[int, ...] | None,
    warnings: list[Diagnostic],
) -> Contents:
    data = disk.read_bytes(path, limits.WORD_FILE_BYTES)
    if word_files.looks_like_bin(data, name):
        contents = word_files.from_bin(data, name, warnings)
    elif word_files.looks_like_hex(source := text.decode_text(data, name), name):
        contents = word_files.from_hex(source, name, warnings)
    else:
        return _from_text(source, name, path, defines, cdt, warnings)
    if defines:
        raise InputError(f"{name} is already assembled: give the definitions with its source")
    return contents._replace(cdt=cdt or contents.cdt)
