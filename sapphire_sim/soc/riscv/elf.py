"""An ELF file as the machine needs it: its segments, its symbols, and where its data lies."""

from __future__ import annotations

import bisect
import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sapphire_sim.errors import InputError, Location
from sapphire_sim.soc.address_map import BUS_BASE, DATA_BASE
from sapphire_sim.soc.riscv.debug_info import UNKNOWN, DebugInfo, Frame

MAGIC = b"\x7fELF"
_FLAGS = "build with -march=rv32im -mabi=ilp32"
_COMPRESSED, _FLOAT_ABI = 0x1, 0x6  # These are bits of e_flags.
_ALLOCATED, _THREAD_LOCAL = 0x2, 0x400  # These are bits of sh_flags.


class Segment(NamedTuple):
    address: int
    load_address: int  # Start-up code copies the bytes from here, if it differs.
    data: bytes
    size: int  # What lies beyond the data is zero.


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


class BuiltFor(NamedTuple):
    """The words of the section .sapphire_chip, which are values of the chip's keys."""

    cache_entries: int
    program_words: int
    keccak: int
    dma: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Image:
    name: str
    file: bytes
    entry: int
    segments: tuple[Segment, ...]
    data_extents: tuple[tuple[int, int], ...]  # They are in order, and leave out stack and heap.
    addresses: dict[str, int]  # by symbol
    functions: tuple[Symbol, ...]  # in order
    objects: tuple[Symbol, ...]  # in order
    compiler: str
    built_for: BuiltFor | None = None
    source_root: str = ""  # The names of its sources start from here, if they are relative.

    def extents_from(self, base: int) -> Iterator[tuple[int, int]]:
        """Yields the start and the end of all that is loaded at or above an address."""
        for address, load_address, data, size in self.segments:
            pieces = {load_address: len(data), address: size}
            yield from ((at, at + length) for at, length in pieces.items() if at >= base)

    @property
    def code_bytes(self) -> int:
        return sum(end - start for start, end in self.extents_from(0) if start < DATA_BASE)

    @property
    def data_bytes(self) -> int:
        return sum(end - start for start, end in self.data_extents)

    def object_at(self, address: int) -> Symbol | None:
        return _symbol_at(self.objects, address)

    @cached_property
    def debug_info(self) -> DebugInfo:
        return DebugInfo(self.file, self.source_root)

    def frames(self, address: int) -> list[Frame]:
        """Gives the function and the line of an address, and then of each call that is inlined."""
        symbol = _symbol_at(self.functions, address)
        function = symbol.name if symbol else UNKNOWN
        return self.debug_info.frames(address, function) or [Frame(function, Location(self.name))]


def _symbol_at(symbols: tuple[Symbol, ...], address: int) -> Symbol | None:
    """Finds the symbol that holds an address. A label has no size, and reaches to the next."""
    index = bisect.bisect_left(symbols, (address + 1,)) - 1
    found = symbols[index] if index >= 0 else None
    return found if found and (not found.size or address < found.address + found.size) else None


def read_elf(file: bytes, name: str, source_root: str = "") -> Image:
    from elftools.elf.elffile import ELFFile  # It is slow to import, and only firmware needs it.

    if not file.startswith(MAGIC):
        raise InputError("this is no ELF file, nor a source that ends in .c or .S", Location(name))
    try:
        opener: Any = ELFFile
        elf = opener(io.BytesIO(file))
        if cause := _unfit(elf):
            raise InputError(cause, Location(name))
        return _image(elf, file, name, source_root)
    except InputError:
        raise
    except Exception:  # The library fails in many ways on a damaged file.
        message = "this ELF file is cut off or damaged: build it again"
        raise InputError(message, Location(name)) from None


def _unfit(elf: Any) -> str | None:
    if elf["e_machine"] != "EM_RISCV":
        return (
            f"this ELF file is for {elf.get_machine_arch()}, and not for 32-bit RISC-V: use a "
            f"cross-compiler such as riscv64-unknown-elf-gcc, and {_FLAGS}"
        )
    if elf.elfclass != 32 or not elf.little_endian:
        kind = f"{elf.elfclass}-bit" if elf.elfclass != 32 else "big-endian"
        return f"this ELF file is {kind}, and the processor is 32-bit and little-endian: {_FLAGS}"
    if elf["e_type"] != "ET_EXEC" or any(elf.iter_segments("PT_INTERP")):
        return (
            "this ELF file is not a whole executable: link it with -static, and without -c or -pie"
        )
    extensions = set(re.findall(r"_([a-z])\d", _architecture(elf)))
    if elf["e_flags"] & _COMPRESSED or "c" in extensions:
        return f"this ELF file has compressed instructions, which the processor lacks: {_FLAGS}"
    if elf["e_flags"] & _FLOAT_ABI or extensions & set("fdq"):
        return f"this ELF file has floating-point instructions, which the processor lacks: {_FLAGS}"
    return None


def _architecture(elf: Any) -> str:
    """Gives a text such as rv32i2p1_m2p0, which the linker merges from all the objects."""
    section = elf.get_section_by_name(".riscv.attributes")
    match = re.search(rb"rv32\w+", section.data()) if section else None
    return match[0].decode() if match else ""


def _image(elf: Any, file: bytes, name: str, source_root: str) -> Image:
    segments = []
    for header in elf.iter_segments("PT_LOAD"):
        data = file[header["p_offset"] : header["p_offset"] + header["p_filesz"]]
        if len(data) < header["p_filesz"] or len(data) > header["p_memsz"]:
            raise ValueError("a segment is not whole")
        if header["p_memsz"]:
            segments.append(Segment(header["p_vaddr"], header["p_paddr"], data, header["p_memsz"]))
    if not segments:
        raise InputError("this ELF file has nothing to load: link it with its code", Location(name))
    sections = [each for each in elf.iter_sections() if each["sh_flags"] & _ALLOCATED]
    extents = [
        (each["sh_addr"], each["sh_addr"] + each["sh_size"])
        for each in sections
        if not re.search("stack|heap", each.name)
        # Thread-local zeros share their addresses with the section after them.
        and not (each["sh_flags"] & _THREAD_LOCAL and each["sh_type"] == "SHT_NOBITS")
    ]
    if not sections:
        extents = [(each.address, each.address + each.size) for each in segments]
    addresses, functions, objects = _symbols(elf)
    comment = elf.get_section_by_name(".comment")
    notes = comment.data().decode("ascii", "replace").split("\0") if comment else []
    chip = elf.get_section_by_name(".sapphire_chip")
    return Image(
        name=name,
        file=file,
        entry=elf["e_entry"],
        segments=tuple(segments),
        data_extents=tuple(sorted((a, b) for a, b in extents if DATA_BASE <= a < b <= BUS_BASE)),
        addresses=addresses,
        functions=functions,
        objects=objects,
        compiler="; ".join(filter(None, notes))[:200],
        built_for=BuiltFor(*struct.unpack_from("<4I", chip.data())) if chip else None,
        source_root=source_root,
    )


def _symbols(elf: Any) -> tuple[dict[str, int], tuple[Symbol, ...], tuple[Symbol, ...]]:
    addresses: dict[str, int] = {}
    kinds: dict[str, list[Symbol]] = {"STT_FUNC": [], "STT_OBJECT": [], "STT_NOTYPE": []}
    for table in elf.iter_sections("SHT_SYMTAB"):
        for each in table.iter_symbols():  # The global ones come last, and so win a name.
            kind, is_absolute = each["st_info"]["type"], each["st_shndx"] == "SHN_ABS"
            if kind in kinds and each["st_shndx"] != "SHN_UNDEF" and each.name[:1] not in "$.":
                addresses[each.name] = each["st_value"]
                if not is_absolute:
                    kinds[kind].append(Symbol(each["st_value"], each["st_size"], each.name))
    functions = tuple(sorted(kinds["STT_FUNC"]))
    # Assembly often has only labels, which stand in where no function is declared.
    labels = [each for each in kinds["STT_NOTYPE"] if not _symbol_at(functions, each.address)]
    objects = tuple(sorted(each for each in kinds["STT_OBJECT"] if each.size))
    return addresses, tuple(sorted((*functions, *labels))), objects
