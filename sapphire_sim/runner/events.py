"""What a run tells whoever is watching it."""

from typing import NamedTuple

from sapphire_sim.core.alu import Poly
from sapphire_sim.errors import Diagnostic


class Traced(NamedTuple):
    """A statement is about to run."""

    position: int
    label: str | None
    text: str


class Printed(NamedTuple):
    """A `print` or an `encode_print`."""

    name: str
    value: int | bytes | list[int]


class Compared(NamedTuple):
    """An `encode_compare`."""

    match: bool
    polys: tuple[Poly, Poly]
    messages: tuple[bytes, bytes]


class Progressed(NamedTuple):
    """A long run is still going."""

    instructions: int


Event = Traced | Printed | Compared | Progressed | Diagnostic
