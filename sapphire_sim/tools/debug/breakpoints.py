"""Finds the statements at which a breakpoint stops."""

import os

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.errors import InputError, Location, did_you_mean, shown


def enters(program: ObjectCode, position: int, call: Location) -> bool:
    """Says whether this statement is the first that a line or a macro's call expands to."""
    before = program.locations[position - 1].chain() if position else []
    return not any(each is call for each in before)


def find_breakpoint(program: ObjectCode, where: str) -> tuple[str, set[int]]:
    """Gives the name and the positions of a line, a FILE:LINE or a label."""
    locations, labels = program.locations, program.labels
    file, _, number = where.rpartition(":")
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        if positions := {at for at, label in labels.items() if label == where}:
            return where, positions
        nearest = did_you_mean(where, labels.values())
        raise InputError(f"{shown(where)} is no line, FILE:LINE or label{nearest}")
    places = [(at, each) for at, location in enumerate(locations) for each in location.chain()]
    main = next(iter(program.sources), locations[-1].chain()[-1].file)
    files = {each.file for _, each in places}
    named = [f for f in sorted(files) if (file or main) in (f, os.path.basename(f))]
    if not named:
        raise InputError(
            f"{shown(file or main)} has no code: the files are {', '.join(sorted(files))}"
        )
    # As in gdb, a line without code stands for the next that has some.
    lines = [each.line for _, each in places if each.file == named[0] and each.line >= int(number)]
    if not lines:
        raise InputError(f"{named[0]} has no code from line {number} on")
    found = named[0], min(lines)
    positions = {at for at, each in places if each[:2] == found and enters(program, at, each)}
    return f"{found[0]}:{found[1]}", positions
