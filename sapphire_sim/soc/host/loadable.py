"""A program as a host loads it: words that fit the chip, without the debug instructions."""

import functools
import weakref
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.program import object_code
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.fit import too_long
from sapphire_sim.errors import AssemblyError, InputError, Location
from sapphire_sim.isa.image import Image
from sapphire_sim.runner.runner import executable_for
from sapphire_sim.soc.bus import Words


class Loadable(NamedTuple):
    program: ObjectCode  # Its positions count only the instructions that have words.
    words: Words
    cdt: Words


class Routine(NamedTuple):
    """Source that a host assembles for its own chip, once for all hosts of that chip."""

    folder: Path
    source: str
    defines: tuple[tuple[str, int | None], ...]
    cdt: tuple[int, ...] | None


@functools.lru_cache(maxsize=1024)
def assembled(routine: Routine, chip: Chip) -> ObjectCode:
    folder, source, defines, cdt = routine
    try:
        return object_code(folder / source, dict(defines), cdt, chip)
    except AssemblyError as error:
        # A routine's source is sound, so it is the caller's parameters that do not fit.
        raise InputError(error.message) from None


_loadables: weakref.WeakKeyDictionary[ObjectCode, Loadable] = weakref.WeakKeyDictionary()


def loadable(program: ObjectCode) -> Loadable:
    if (found := _loadables.get(program)) is None:
        words, cdt = (np.array(each, np.int64) for each in (program.words, program.cdt or ()))
        found = _loadables[program] = Loadable(_without_debug(program), words, cdt)
    return found


def _without_debug(program: ObjectCode) -> ObjectCode:
    if excess := too_long(program.words, program.chip):
        raise InputError(
            f"{excess}: split it, and launch the parts in turn",
            Location(program.locations[-1].file),
        )
    executable_for(program)  # This refuses a program whose CDT is missing.
    locations = []
    for (_, (spec, _), _), location in zip(program.statements, program.locations, strict=True):
        if not spec.is_debug:
            locations.append(location)
        elif not spec.is_print:  # Without --verbose, a print does nothing in a run either.
            raise InputError(
                f"{spec.mnemonic} is the simulator's, and no word on the chip: "
                "under a Host, move the data with its read and write methods",
                location,
            )
    image = Image(program.words, (), {})
    return replace(program, image=image, locations=tuple(locations), labels={})
