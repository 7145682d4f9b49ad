"""All that an assembled program is made of."""

from collections.abc import Mapping
from typing import NamedTuple

from sapphire_sim.errors import Location
from sapphire_sim.isa.image import Image

DOMAINS = ("any", "coefficients", "reversed", "ntt", "ntt_natural")


class Port(NamedTuple):
    """A declared input or output."""

    is_output: bool
    secret: bool
    place: int | str  # a slot or a register
    location: Location
    domain: str = "any"
    n: int = 0  # what the slot is counted under


class Contents(NamedTuple):
    image: Image
    cdt: tuple[int, ...] | None
    locations: tuple[Location, ...]  # by position
    labels: Mapping[int, str]  # by position; a macro's local names repeat
    # Word files keep none of these.
    constants: Mapping[str, int] = {}  # the numbers that the source defines
    ports: tuple[Port, ...] = ()
    sources: Mapping[str, str] = {}  # by file name
