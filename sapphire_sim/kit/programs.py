"""The core's programs among a build's sources, which reach the C as headers."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from sapphire_sim.asm.c_header import to_header
from sapphire_sim.asm.loader import FileName, load
from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import InputError
from sapphire_sim.kit import files as kit
from sapphire_sim.support import disk, limits

Defines = Mapping[str, int | str | None]

# RISC-V assembly needs a directive to give the linker a name, and Sapphire's start with a backtick.
_RISCV_DIRECTIVE = re.compile(rb"^[ \t]*(\w+:[ \t]*)?\.[a-z]", re.M)


def is_for_the_core(source: str) -> bool:
    """Tells Sapphire assembly from RISC-V assembly, since both end in .s."""
    return source.endswith(".s") and not _RISCV_DIRECTIVE.search(_contents(source))


def assembled(sources: Iterable[str], defines: Defines, chip: Chip) -> dict[str, ObjectCode]:
    """Gives the programs by their headers' names."""
    programs: dict[str, ObjectCode] = {}
    for source in sources:
        name = f"{Path(source).stem}.h"
        if name in programs or (kit.FOLDER / "include" / name).exists():
            raise InputError(f"{source} would be a second {name}: rename it")
        programs[name] = _assemble(source, defines, chip)
    return programs


def _assemble(source: str, defines: Defines, chip: Chip) -> ObjectCode:
    """A program sees only the defines that it names, since the others are for the C."""

    def named_in(text: str) -> Defines:
        words = set(re.findall(r"\w+", text))
        return {name: value for name, value in defines.items() if name in words}

    # A program may follow the chip as the C does, by the names of the kit's header.
    text = _contents(source).decode("latin1")
    choices = {f"SAPPHIRE_{name.upper()}": value for name, value in kit.choices(chip).items()}
    # Its includes are known only once it is assembled, and they may need a number or a switch.
    plain = {name: v for name, v in defines.items() if not isinstance(v, str) or v.isdecimal()}
    defines = {**choices, **defines}
    guess = {**plain, **named_in(text)}
    program = load(FileName(source), guess, None, chip)
    named = named_in("\n".join(program.sources.values()))
    return program if named == guess else load(FileName(source), named, None, chip)


def refuse_stale(headers: Iterable[str], programs: Mapping[str, ObjectCode]) -> None:
    """A compiler prefers a header beside the source, which may be of an older program."""
    for header in headers:
        name = Path(header).name
        if name in programs and _contents(header) != to_header(programs[name], name):
            source = programs[name].name
            raise InputError(
                f"{header} hides the header of {source}, and differs from it: "
                f"move {header} away, or leave {source} out"
            )


def _contents(path: str) -> bytes:
    return disk.read_bytes(path, limits.WORD_FILE_BYTES)
