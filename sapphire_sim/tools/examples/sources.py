"""The bundled programs, as something to read and to copy."""

import re
from pathlib import Path

from sapphire_sim.asm.disassembler import cdt_directive
from sapphire_sim.storage.cdt import read_cdt

_NAMES_A_FILE = re.compile(r'^`(include|cdt) "([^"]+)"$', re.M)


def description(path: Path) -> str:
    """Gives the comment on a program's first line."""
    return path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def self_contained(path: Path) -> str:
    """Gives a program's source with its includes and its CDT written in place."""

    def in_place(match: re.Match[str]) -> str:
        named = path.parent / match[2]
        return (
            cdt_directive(read_cdt(named)) if match[1] == "cdt" else self_contained(named).rstrip()
        )

    return _NAMES_A_FILE.sub(in_place, path.read_text(encoding="utf-8"))
