"""A program as a host loads it: words that fit the chip, without the debug instructions."""

import functools
from dataclasses import replace

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.fit import too_long
from sapphire_sim.errors import InputError, Location
from sapphire_sim.isa.image import Image
from sapphire_sim.runner.runner import executable_for


@functools.lru_cache(maxsize=1024)
def loadable(program: ObjectCode) -> ObjectCode:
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
