"""The kit's files, with the parts that follow from a chip's address map and memory sizes."""

import re

from sapphire_sim.chip.description import Chip
from sapphire_sim.isa.architecture import SEED_BYTES
from sapphire_sim.soc import address_map as layout
from sapphire_sim.support import bundle, limits

FOLDER = bundle.ROOT / "firmware" / "kit"
HEADER, LINKER_SCRIPT = "include/sapphire.h", "sapphire.ld"

_GENERATED = re.compile(r"(?<=/\* BEGIN GENERATED \*/\n).*(?=/\* END GENERATED \*/)", re.S)
_PYTHON_HOST_ONLY = ("keccak_mode", "keccak_data", "keccak_customization")


def generated(chip: Chip, memory_kb: tuple[int, int] | None = None) -> dict[str, str]:
    """Gives the files that depend on the chip, by their paths in the kit."""
    code_kb, data_kb = memory_kb or chip.memory_kb
    regions = [
        f"    code (rx) : ORIGIN = {layout.CODE_BASE:#010x}, LENGTH = {code_kb}K",
        f"    data (rw) : ORIGIN = {layout.DATA_BASE:#010x}, LENGTH = {data_kb}K",
    ]
    defines = [f"#define SAPPHIRE_{name.upper():<20} {value}" for name, value in _map(chip).items()]
    return {
        name: _GENERATED.sub("\n".join([*lines, ""]), (FOLDER / name).read_text(encoding="utf-8"))
        for name, lines in ((HEADER, defines), (LINKER_SCRIPT, regions))
    }


def choices(chip: Chip) -> dict[str, int]:
    """Gives the choices that firmware may depend on, by the ends of the header's names."""
    design = chip.design
    return {
        "cache_entries": design.cache_entries,
        "entry_bits": design.entry_bits,
        "program_words": design.program_words,
        "has_keccak": int(design.keccak),
        "has_dma": int(design.dma),
    }


def _map(chip: Chip) -> dict[str, str | int]:
    addresses = {"code_base": layout.CODE_BASE, "data_base": layout.DATA_BASE}
    for device, place in layout.address_map(chip)._asdict().items():
        if device not in _PYTHON_HOST_ONLY:
            offsets = {device: place} if isinstance(place, int) else place
            addresses |= {name: layout.BUS_BASE + offset for name, offset in offsets.items()}
    return {
        **{name: f"{address:#010x}" for name, address in addresses.items()},
        **choices(chip),
        "cdt_entries": limits.CDT_ENTRIES,
        "seed_bytes": SEED_BYTES,
        "keccak_state_words": layout.KECCAK_STATE_WORDS,
        "cdt_length_shift": layout.CDT_LENGTH_SHIFT,
        "status_busy": layout.STATUS_BUSY,
    }
