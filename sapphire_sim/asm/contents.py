"""All that an assembled program is made of."""

from collections.abc import Mapping
from typing import NamedTuple

from sapphire_sim.errors import Location
from sapphire_sim.isa.image import Image


class Contents(NamedTuple):
    image: Image
    cdt: tuple[int, ...] | None
    locations: tuple[Location, ...]  # by position
    labels: Mapping[int, str]  # by position; a macro's local names repeat
    # The numbers that the source defines. Word files do not keep them.
    constants: Mapping[str, int] = {}
