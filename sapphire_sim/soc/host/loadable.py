"""A program as a host sees it: words that fit the chip, and the source's names and lines."""

import weakref
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sapphire_sim.asm.contents import Port
from sapphire_sim.asm.program import Program, contents_of
from sapphire_sim.core.alu import Poly
from sapphire_sim.errors import InputError, Location
from sapphire_sim.isa import rules
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.runner.arguments import first_ring
from sapphire_sim.runner.runner import executable_for


class Loadable(NamedTuple):
    words: Poly
    cdt: Poly
    ring: Ring | None  # of the first `config`
    constants: Mapping[str, int]
    locations: tuple[Location, ...]  # by position among the words' instructions
    ports: tuple[Port, ...]
    sources: Mapping[str, str]


_loadables: weakref.WeakKeyDictionary[Program, Loadable] = weakref.WeakKeyDictionary()


def loadable(program: Program) -> Loadable:
    if program not in _loadables:
        _loadables[program] = _prepare(program)
    return _loadables[program]


def _prepare(program: Program) -> Loadable:
    contents = contents_of(program)
    if excess := rules.too_long(program.words):
        raise InputError(
            f"{excess}: split it, and launch the parts in turn",
            Location(contents.locations[-1].file),
        )
    locations = []
    statements = executable_for(program).statements
    for (_, (spec, _), _), location in zip(statements, contents.locations, strict=True):
        if not spec.is_debug:
            locations.append(location)
        elif not spec.is_print:  # without --verbose, a print does nothing in a run either
            raise InputError(
                f"{spec.mnemonic} is the simulator's, and no word on the chip: "
                "under a Host, move the data with its read and write methods",
                location,
            )
    return Loadable(
        np.array(program.words, dtype=np.int64),
        np.array(contents.cdt or (), dtype=np.int64),
        first_ring(program),
        contents.constants,
        tuple(locations),
        contents.ports,
        contents.sources,
    )
