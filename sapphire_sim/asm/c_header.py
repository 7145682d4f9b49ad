"""The .h file that `asm` writes for firmware. docs/kit.md describes it."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.on_chip import without_debug
from sapphire_sim.errors import InputError

_FIRST_LINE = "/* A Sapphire program, written by `sapphire-sim asm`. Edit its source instead. */"

_REMEDY = "in firmware, move the data with the functions of sapphire.h"
_RING_NAMES = ("N", "Q")


def to_header(program: ObjectCode, file_name: str) -> bytes:
    """Gives C whose names all start with the file's, as in PROG_N and prog_program for prog.h."""
    program, prefix = without_debug(program, _REMEDY), _prefix(file_name)
    # Two underscores keep the guard apart from a slot that is called H.
    guard = f"SAPPHIRE__{prefix.upper()}_H"
    words = [f"{word:#010x}," for word in program.words]
    for position, statement in enumerate(program.statements):
        words[statement.address] += f" /* {program.spell(position)} */"
    cdt, entries = program.cdt or (), program.chip.cache_entries
    lines = [
        *(_FIRST_LINE, f"#ifndef {guard}", f"#define {guard}", "", "#include <sapphire.h>", ""),
        f"#if SAPPHIRE_CACHE_ENTRIES != {entries}",
        f'#error "This program is for cache_entries = {entries}: assemble it again with --chip"',
        *("#endif", ""),
        *(f"#define {prefix.upper()}_{name} {value}" for name, value in _numbers(program).items()),
        *_array(f"{prefix}_words", words),
        *_array(f"{prefix}_cdt", [f"{entry}u," for entry in cdt]),
        "",
        f"__attribute__((__unused__)) static const sapphire_program {prefix}_program = {{",
        f"    {f'{prefix}_words' if program.words else 0}, {f'{prefix}_cdt' if cdt else 0}, "
        f"{len(program.words)}, {len(cdt)}",
        *("};", "", "#endif", ""),
    ]
    return "\n".join(lines).encode()


def _prefix(file_name: str) -> str:
    name = "_".join(re.findall(r"[a-z0-9]+", PurePath(file_name).stem.lower()))
    if name == "sapphire":
        raise InputError(f"{file_name} would take the names of the kit's own header: rename it")
    return name if name[:1].isalpha() else f"program_{name}".rstrip("_")


def _numbers(program: ObjectCode) -> dict[str, str]:
    """Gives n and q of the first `config`, unless the source has its own N or Q, and its names."""
    ring = program.first_ring
    numbers = dict(zip(_RING_NAMES, (ring.n, ring.q), strict=True)) if ring else {}
    numbers |= program.constants
    # C has no literal for a larger number, such as a seed.
    return {
        re.sub(r"[^A-Za-z0-9_]", lambda letter: f"U{ord(letter[0]):04X}", name): _literal(value)
        for name, value in numbers.items()
        if -(2**63) < value < 2**64
    }


def _literal(value: int) -> str:
    return f"({value})" if value < 0 else f"{value}u" if value >= 2**63 else str(value)


def _array(name: str, entries: list[str]) -> Iterator[str]:
    if entries:
        yield from ("", f"static const uint32_t {name}[] = {{")
        yield from (f"    {entry}" for entry in entries)
        yield "};"
