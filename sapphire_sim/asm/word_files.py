"""The .bin and .hex files that `asm` writes. docs/files.md describes both formats."""

import re
import struct
import zlib
from dataclasses import replace
from typing import NamedTuple

from sapphire_sim.asm import side_table
from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.on_chip import check_fit
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import Diagnostic, InputError, Location
from sapphire_sim.isa.codec import DecodeError
from sapphire_sim.isa.image import Image
from sapphire_sim.support import limits
from sapphire_sim.support.text import split_lines

# Version 2 names its cache. Sapphire's own cache keeps version 1, which every release reads.
FORMAT_VERSIONS = (1, 2)

# Neither half is an instruction, so a file that is cut off within it does not pass for words.
_MARK = b"SAP\xffHIR\xff"
_TRAILER = struct.Struct("<4I")  # version, words, the table's length, the table's CRC-32
_HEX_HEADER = re.compile(r"// sapphire-sim format ([0-9]{1,9})(.*)", re.I)
_HEX_COUNTS = re.compile(r", ([0-9]{1,9}) words, table crc32 ([0-9a-f]{8})", re.I)
_HEX_WORD = re.compile(r"(?:0x)?([0-9a-f]{4}_?[0-9a-f]{4})", re.I)
_ANY_HEX_FIELD = re.compile(r"(@|0x)?[0-9a-f_]+", re.I)
_TABLE_MARK = "//:"
_TABLE_WIDTH = 96


class _Table(NamedTuple):
    word_count: int
    checksum: int
    data: bytes


def format_version(program: ObjectCode) -> int:
    return 2 if "cache_entries" in program.chip.changes else 1


def to_bin(program: ObjectCode) -> bytes:
    words = program.image.words
    table = side_table.dump(program).encode()
    table += b" " * (-len(table) % 4)
    trailer = _TRAILER.pack(format_version(program), len(words), len(table), zlib.crc32(table))
    return struct.pack(f"<{len(words)}I", *words) + _MARK + trailer + table


def to_hex(program: ObjectCode) -> bytes:
    words = program.image.words
    # Spaces are escaped, so that an editor that trims lines changes nothing.
    table = side_table.dump(program).replace(" ", "\\u0020")
    lines = [
        f"// sapphire-sim format {format_version(program)}, {len(words)} words, "
        f"table crc32 {zlib.crc32(table.encode()):08x}",
        *(f"{word:08x}" for word in words),
        *(_TABLE_MARK + table[i : i + _TABLE_WIDTH] for i in range(0, len(table), _TABLE_WIDTH)),
    ]
    return "\n".join([*lines, ""]).encode()


def looks_like_bin(data: bytes, name: str) -> bool:
    """Says whether a file is a .bin. Source may have any name, so the name only settles doubt."""
    if _MARK in data:
        return True
    wide_text = data.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff"))
    return name.lower().endswith(".bin") and b"\0" in data and not wide_text


def looks_like_hex(text: str, name: str) -> bool:
    word = _ANY_HEX_FIELD if name.lower().endswith(".hex") else _HEX_WORD
    rows = (row.strip() for row in split_lines(text[:8192]))
    for row in filter(None, rows):
        if _HEX_HEADER.match(row):
            return True
        if not row.startswith("//"):
            return all(map(word.fullmatch, row.partition("//")[0].split()))
    return False


def _check_version(version: int, name: str) -> None:
    if version not in FORMAT_VERSIONS:
        raise InputError(
            f"{name} has format version {version}, and this sapphire-sim reads versions "
            f"up to {FORMAT_VERSIONS[-1]}: upgrade it, or assemble the source again"
        )


def _damaged(name: str, how: str) -> InputError:
    return InputError(f"{name} is cut off or damaged ({how}): assemble its source again")


def from_bin(data: bytes, name: str, chip: Chip) -> ObjectCode:
    code, mark, rest = data.partition(_MARK)
    if len(code) % 4:
        raise _damaged(name, "it does not hold whole 32-bit words")
    table = None
    if mark:
        if len(rest) < _TRAILER.size:
            raise _damaged(name, "its side table is missing")
        version, word_count, length, checksum = _TRAILER.unpack_from(rest)
        _check_version(version, name)
        table = _Table(word_count, checksum, rest[_TRAILER.size :])
        if len(table.data) != length:
            raise _damaged(name, "its side table has the wrong length")
    _check_size(len(code) // 4, name)
    return _object_code(struct.unpack(f"<{len(code) // 4}I", code), table, name, chip)


def from_hex(text: str, name: str, chip: Chip) -> ObjectCode:
    words = []
    pieces = []
    counts = None
    for number, row in enumerate(map(str.strip, split_lines(text)), 1):
        if header := _HEX_HEADER.match(row):
            _check_version(int(header[1]), name)
            if counts or not (counts := _HEX_COUNTS.fullmatch(header[2])):
                raise _damaged(name, f"line {number} is not its one header")
        elif row.startswith(_TABLE_MARK):
            pieces.append(row.removeprefix(_TABLE_MARK))
        for field in row.partition("//")[0].split():
            if not (word := _HEX_WORD.fullmatch(field)):
                message = f"expected a word of eight hexadecimal digits, not '{field[:40]}'"
                raise InputError(message, Location(name, number, text=row))
            words.append(int(word[1], 16))
            _check_size(len(words), name)
    if pieces and not counts:
        raise _damaged(name, "its first line is missing")
    table = _Table(int(counts[1]), int(counts[2], 16), "".join(pieces).encode()) if counts else None
    return _object_code(tuple(words), table, name, chip)


def _check_size(words: int, name: str) -> None:
    if words > limits.PROGRAM_WORDS:
        raise InputError(
            f"{name} has more than the {limits.PROGRAM_WORDS:,} words that a program may"
        )


def _object_code(words: tuple[int, ...], table: _Table | None, name: str, chip: Chip) -> ObjectCode:
    if table is None:
        program, as_assembled = ObjectCode(name=name, chip=chip, image=Image(words, (), {})), False
        message = "the file holds words alone, so it has no debug instructions and no CDT"
    else:
        if table.word_count != len(words):
            raise _damaged(name, f"it has {len(words)} words, not {table.word_count}")
        if zlib.crc32(table.data) != table.checksum:
            raise _damaged(name, "its side table fails its checksum")
        program, as_assembled = side_table.load(table.data.decode("latin1"), words, name, chip)
        message = "the words have changed since they were assembled; they run as they are now"
    try:
        statements = program.statements
    except DecodeError as error:
        raise InputError(f"{name} is not a whole Sapphire program: {error}") from None
    if as_assembled:
        labelled = all(0 <= position < len(statements) for position in program.labels)
        if len(program.locations) != len(statements) or not labelled:
            raise _damaged(name, "its side table does not fit its words")
    else:
        warning = Diagnostic("warning", message, Location(name))
        # The source map, if there is one, no longer describes these words.
        locations = (
            Location(f"{name}, word {s.address}", text=s.instruction.spell()) for s in statements
        )
        program = replace(program, locations=tuple(locations), labels={}, warnings=(warning,))
    check_fit(program)
    return program
