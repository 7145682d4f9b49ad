"""What a program needs to be loaded: a chip that it fits, its CDT, and its words."""

from dataclasses import replace

from sapphire_sim.asm import flow
from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.fit import too_long
from sapphire_sim.errors import AssemblyError, FitError, InputError, Location
from sapphire_sim.isa import rules
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.image import Image


def for_chip(program: ObjectCode, chip: Chip) -> ObjectCode:
    """Gives assembled code as it runs on a chip, which must have the cache that it was made for."""
    if program.chip == chip:
        return program
    require_cache(program.name, program.chip.cache_entries, chip)
    moved = replace(program, chip=chip)
    check_fit(moved)
    return moved


def require_cache(name: str, cache_entries: int, chip: Chip) -> None:
    """Refuses words that were assembled for another cache, since its banks meet elsewhere."""
    if cache_entries != chip.cache_entries:
        raise InputError(
            f"{name} is assembled for a chip with cache_entries = {cache_entries}, and this one "
            f"has {chip.cache_entries}: give that chip, or assemble its source for this one"
        )


def check_fit(program: ObjectCode) -> None:
    for position, fault in flow.find_faults(program.statements, program.chip):
        raise AssemblyError(str(fault), program.locations[position])


def check_table(program: ObjectCode) -> None:
    """Refuses a program whose CDT is missing, or does not suit its instructions."""
    for statement, location in zip(program.statements, program.locations, strict=True):
        try:
            rules.check_table(statement.instruction, program.cdt)
        except RuleError as error:
            raise AssemblyError(str(error), location) from None


def without_debug(program: ObjectCode, remedy: str) -> ObjectCode:
    """Gives a program as a host loads it. `remedy` says what stands in for a debug instruction."""
    if excess := too_long(program.words, program.chip):
        raise FitError(
            f"{excess}: split it and launch the parts in turn, or raise its program_words",
            Location(program.locations[-1].file),
        )
    check_table(program)
    locations = []
    for (_, (spec, _), _), location in zip(program.statements, program.locations, strict=True):
        if not spec.is_debug:
            locations.append(location)
        elif not spec.is_print:  # Without --verbose, a print does nothing in a run either.
            raise InputError(
                f"{spec.mnemonic} is the simulator's, and no word on the chip: {remedy}", location
            )
    image = Image(program.words, (), {})
    return replace(program, image=image, locations=tuple(locations), labels={})
