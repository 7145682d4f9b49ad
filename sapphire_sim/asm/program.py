"""The assembler's public interface: `assemble` and `Program`."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from pathlib import Path

from sapphire_sim.asm import c_header, word_files
from sapphire_sim.asm.disassembler import disassemble
from sapphire_sim.asm.loader import CdtOption, DefinesOption, Source, load
from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.on_chip import for_chip
from sapphire_sim.chip.reading import ChipOption, chip_from
from sapphire_sim.errors import InputError, one_of
from sapphire_sim.support import disk

_WRITERS: dict[str, Callable[[ObjectCode, str], bytes]] = {
    ".bin": lambda code, _: word_files.to_bin(code),
    ".hex": lambda code, _: word_files.to_hex(code),
    ".h": c_header.to_header,
}


class Program:
    """An assembled program. Get one from `assemble`."""

    def __init__(self, code: ObjectCode) -> None:
        self._code = code

    def __repr__(self) -> str:
        return f"<Program {self._code.name}: {len(self.words)} words>"

    @property
    def words(self) -> tuple[int, ...]:
        """The 32-bit words that the core runs."""
        return self._code.words

    @property
    def warnings(self) -> tuple[str, ...]:
        """The assembler's warnings, as the command line prints them."""
        return tuple(map(str, self._code.warnings))

    def disassemble(self) -> str:
        """Gives source text that assembles to the same words, debug instructions and CDT."""
        return disassemble(self._code)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .bin or .hex file, which runs without the source, or a .h file for firmware."""
        if not isinstance(path, (str, os.PathLike)):
            raise InputError(f"expected a path, not {type(path).__name__}")
        writer = _WRITERS.get(Path(path).suffix.lower())
        if writer is None:
            raise InputError(
                f"cannot write {os.fspath(path)}: its name must end in {one_of(_WRITERS)}"
            )
        # A word file may be saved over itself, since it is written whole.
        disk.refuse_overwriting(path, self._code.files[0 if self._code.sources else 1 :])
        disk.write_bytes(path, writer(self._code, Path(path).name))


def assemble(
    source: Source, *, defines: DefinesOption = None, cdt: CdtOption = None, chip: ChipOption = None
) -> Program:
    """Assembles source text, a source file or a bundled program, or reads a .bin or .hex file.

    `defines` maps names to values, or lists NAME and NAME=VALUE. `cdt` is a file or a table's
    entries, and overrides the program's own. With `chip`, the program is for that variant.
    """
    return Program(load(source, defines, cdt, chip_from(chip)))


def object_code(
    program: Program | Source,
    defines: DefinesOption = None,
    cdt: CdtOption = None,
    chip: ChipOption = None,
    snapshot: disk.Snapshot | None = None,
) -> ObjectCode:
    """Resolves a `program` argument. Without `chip`, a `Program` keeps the chip that it has."""
    if not isinstance(program, Program):
        return load(program, defines, cdt, chip_from(chip), snapshot)
    if defines is not None or cdt is not None:
        raise InputError(
            "this program is already assembled: give `defines` and `cdt` to assemble()"
        )
    return program._code if chip is None else _for_chip(program._code, chip_from(chip))


# A host loads the same program again and again, and what it prepares belongs to one object.
_for_chip = functools.lru_cache(maxsize=64)(for_chip)
