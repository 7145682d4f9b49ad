"""Which chips can share a run.

A run's cycles and charge hold no supply and no leakage, so many keys leave them as they are. Some
of those still decide what fits. A run therefore stands only for chips with at least as much room as
the one that it ran on: all that fitted there fits them, even what only a run can show.
"""

import dataclasses
from collections.abc import Hashable

from sapphire_sim.chip.description import Chip
from sapphire_sim.targets.base import Target

_SIZES = ("entry_bits", "ntt_max_n", "program_words")
_MULTIPLIERS = ("fixed", "pseudo-configurable", "both", "configurable")  # by the moduli they take

# These name what a run does not see, so that a new field or key is shared only once it is listed.
_UNSEEN = {"name", "changes", "design", "parts", "supply", "compressed_constants"}
_UNSEEN |= {"butterflies", "srams_per_bank", "sram_ports", "generator"}  # It sees their timing.
_ROOM = {*_SIZES, "multiplier", "modulus"}
_HOST_MEMORIES = {"host_code_kb", "host_data_kb"}
_HOST = {"dma", "host_cycles", "processor", *_HOST_MEMORIES}


def is_firmware(target: Target) -> bool:
    return "firmware" in (target.KIND, getattr(target, "host", None))


def has_all_its_code(target: Target) -> bool:
    """Says whether its fingerprint covers its words. The Python host assembles as it goes."""
    return target.KIND == "program" or is_firmware(target)


def run_key(target: Target, chip: Chip) -> Hashable:
    """Gives all of a chip that the target's run depends on, if it fits and has the same words."""
    design, unseen = chip.design, _UNSEEN | _ROOM
    if is_firmware(target):
        unseen -= {"program_words"}  # The program memory's size moves the bus's addresses.
    else:
        unseen |= _HOST if target.KIND == "program" else _HOST_MEMORIES
    if not has_all_its_code(target):
        unseen -= {"entry_bits", "modulus"}  # A routine may choose its way by `can_multiply`.
    if getattr(target, "sampling", None) == "standard":
        unseen |= {"generators"}  # It runs no sampler.
    fields = {each.name: getattr(chip, each.name) for each in dataclasses.fields(chip)}
    seen = [value for name, value in (fields | design._asdict()).items() if name not in unseen]
    lacks_moduli = design.multiplier == "pseudo-configurable" and not has_all_its_code(target)
    return *seen, lacks_moduli, design.multiplier == "configurable"


def room(chip: Chip) -> tuple[int, ...]:
    """Sorts a chip before any that has more room."""
    design = chip.design
    return *(getattr(design, size) for size in _SIZES), _MULTIPLIERS.index(design.multiplier)


def holds_as_much(chip: Chip, other: Chip) -> bool:
    """Says whether all that fits the other chip fits this one."""
    if any(getattr(chip.design, size) < getattr(other.design, size) for size in _SIZES):
        return False
    kind, its_kind, its_prime = (
        chip.design.multiplier,
        other.design.multiplier,
        other.design.modulus,
    )
    if kind == "pseudo-configurable" and its_kind == "fixed":
        return chip.has_dedicated_reduction(its_prime)
    return kind in ("both", "configurable") or (kind, chip.design.modulus) == (its_kind, its_prime)
