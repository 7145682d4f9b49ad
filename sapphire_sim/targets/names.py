"""What a study is of: a program, or a whole scheme."""

import os
from collections.abc import Iterable

from sapphire_sim.errors import InputError, did_you_mean
from sapphire_sim.protocols import catalogue
from sapphire_sim.support import bundle


def scheme_named(target: str) -> str | None:
    """None for a program. A file comes first. `newhope_512` is a program, unlike `NewHope-512`."""
    if os.path.isfile(target) or ("-" not in target and bundle.find_program(target)):
        return None
    if catalogue.is_name(target):
        return catalogue.find_name(target)
    if not os.path.exists(target) and not bundle.find_program(target):
        nearest = did_you_mean(target, [*bundle.programs(), *catalogue.names()])
        raise InputError(f"there is no file, bundled program or scheme '{target[:200]}'{nearest}")
    return None


def parameters(changes: Iterable[str]) -> dict[str, int]:
    """A scheme's, from PARAMETER=VALUE."""
    values = {}
    for change in changes:
        name, _, value = change.partition("=")
        try:
            values[name.strip().lower()] = int(value)
        except ValueError:
            message = f"-D takes a parameter and an integer, such as k=5; not '{change[:80]}'"
            raise InputError(message) from None
    return values
