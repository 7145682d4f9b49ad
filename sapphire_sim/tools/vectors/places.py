"""The core's state as one array of 32-bit *places*: the cache, and then what this module lists.

Users' designs decode these numbers, so a change to them needs a new format version.
"""

import itertools
import struct

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.hazards import Core
from sapphire_sim.isa.architecture import SEED_BYTES, SEEDS, UNITS
from sapphire_sim.support import limits

_SEED_PLACES = SEED_BYTES // 4
_SIZES = {
    **dict.fromkeys(SEEDS, _SEED_PLACES),
    **dict.fromkeys(("reg", "tmp", "c0", "c1", "flag", "n", "q", "gates", "pc"), 1),
    # Only the host writes the rest, and the testbench never reads them back.
    **dict.fromkeys(("psi", "omega", "cdt_length"), 1),
    "cdt": limits.CDT_ENTRIES,
}


def first_places(chip: Chip) -> dict[str, int]:
    """Gives the first place of each register."""
    starts = itertools.accumulate(_SIZES.values(), initial=chip.cache_entries)
    return dict(zip(_SIZES, starts, strict=False))


def register_values(core: Core, name: str) -> list[int]:
    """Gives a register of the instruction set, or of the configuration, as its places hold it."""
    if name in ("n", "q"):
        return [getattr(core.ring, name)]
    if name == "gates":
        return [sum(1 << UNITS.index(unit) for unit in core.gated)]
    value = core.registers[name]
    if name in SEEDS:
        return list(struct.unpack(f">{_SEED_PLACES}I", value))
    return [value & 0b11 if name == "flag" else value]


def state_before(core: Core) -> list[int]:
    """Gives every place of a core that has not yet run."""
    cdt = core.cdt or ()
    held = {name: register_values(core, name) for name in core.registers}
    held |= {"cdt_length": [len(cdt)], "cdt": list(cdt)}
    state: list[int] = core.cache.tolist()
    for name, size in _SIZES.items():
        values = held.get(name, [])
        state += values + [0] * (size - len(values))
    return state
