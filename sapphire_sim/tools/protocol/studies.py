"""The schemes that a command line names, each set up in the ways that apply to it."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from sapphire_sim.asm.loader import definitions
from sapphire_sim.chip.reading import accelerator_from
from sapphire_sim.chip.rivals import Rival, as_sapphire
from sapphire_sim.errors import InputError
from sapphire_sim.protocols import catalogue
from sapphire_sim.targets.round_trips import RoundTrips
from sapphire_sim.targets.scheme import SchemeTarget

Way = Mapping[str, Any]


def ways_of(given: Way, *, table: bool) -> list[Way]:
    if not table:
        return [given]
    return [
        {"sampling": "standard"},
        {"sampling": "chip"},
        *[given] * (given["host"] == "firmware"),
    ]


def set_up(
    names: Sequence[str], given: Way, changes: Sequence[str], *, table: bool, **settings: Any
) -> list[RoundTrips | None]:
    """Gives a study for each name and way. A user's scheme has one, and None for the other ways.

    The given way and each parameter go to the schemes that have them, and are refused if none does.
    """
    ways = ways_of(given, table=table)
    # A table leaves the columns of chip sampling empty where there are no samplers.
    chip = accelerator_from(settings.get("chip"))
    if table and isinstance(chip, Rival):
        raise InputError(
            f"--table compares Sapphire's ways of running, and the {chip.TITLE} has one"
        )
    lacking = "chip" if table and "sampler" not in as_sapphire(chip).units else ""
    users_way = {} if any(map(catalogue.is_name, names)) else given
    targets: list[SchemeTarget | None] = []
    for name in names:
        if catalogue.is_name(name):
            targets += [
                None
                if way.get("sampling") == lacking
                else SchemeTarget.create(name, **way, **settings)
                for way in ways
            ]
        else:
            targets.append(SchemeTarget.create(name, **users_way, **settings))
            targets += [None] * (len(ways) - 1)
    defines = definitions(changes)
    known = {name for target in targets if target for name in _parameters(target)}

    def study(target: SchemeTarget) -> RoundTrips:
        others = known - _parameters(target)
        own = {name: value for name, value in defines.items() if name.lower() not in others}
        return RoundTrips(dataclasses.replace(target, defines=own))

    return [study(target) if target else None for target in targets]


def _parameters(target: SchemeTarget) -> set[str]:
    return {name.lower() for name in target.scheme.VARIABLE}
