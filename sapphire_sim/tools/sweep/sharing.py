"""Which chips can share a run.

A run counts the core's cycles and the host's actions. Many keys change only the price of those
counts, or only the supply and the leakage, which a point adds later. Some still decide what fits.
A run therefore stands only for chips with at least as much room as the one that it ran on: all that
fitted there fits them, even what only a run can show.
"""

import dataclasses
from collections.abc import Hashable

from sapphire_sim.chip.rivals import Accelerator, Rival
from sapphire_sim.targets.base import Target

_SIZES = ("entry_bits", "ntt_max_n", "program_words")
_MULTIPLIERS = ("fixed", "pseudo-configurable", "both", "configurable")  # by the moduli they take

# These name what a run does not see, so that a new field or key is shared only once it is listed.
_UNSEEN = {"name", "changes", "design", "parts", "supply", "compressed_constants"}
_UNSEEN |= {"butterflies", "srams_per_bank", "sram_ports", "generator"}  # It sees their timing.
_UNSEEN |= {"given_currents_ua"}
_ROOM = {*_SIZES, "multiplier", "modulus"}
_HOST = {"host_code_kb", "host_data_kb", "dma", "processor", "host_cycles"}


def is_firmware(target: Target) -> bool:
    return "firmware" in (target.KIND, getattr(target, "host", None))


def has_all_its_code(target: Target) -> bool:
    """Says whether its fingerprint covers its words. The Python host assembles as it goes."""
    return target.KIND == "program" or is_firmware(target)


def run_key(target: Target, chip: Accelerator) -> Hashable:
    """Gives all of a chip that the target's counts depend on, if it fits and has the same words."""
    if isinstance(chip, Rival):
        return tuple(chip.changes.items())
    design, unseen = chip.design, _UNSEEN | _ROOM
    also: Hashable = None
    if is_firmware(target):
        unseen -= {"program_words"}  # The program memory's size moves the bus's addresses.
        also = price_key(target, chip)  # Its clock keeps only sums, which are priced already.
    else:
        unseen |= _HOST
    if not has_all_its_code(target):
        unseen -= {"entry_bits", "modulus"}  # A routine may choose its way by `can_multiply`.
        also = design.multiplier == "pseudo-configurable"
    if getattr(target, "sampling", None) == "standard":
        unseen |= {"generators"}  # It runs no sampler.
    fields = {each.name: getattr(chip, each.name) for each in dataclasses.fields(chip)}
    return also, *(each for name, each in (fields | design._asdict()).items() if name not in unseen)


def price_key(target: Target, chip: Accelerator) -> Hashable:
    """Gives all of a chip that turns the target's counts into cycles and charge."""
    if isinstance(chip, Rival):
        return None
    core = chip.given_currents_ua, chip.design.multiplier == "configurable"
    return core if target.KIND == "program" else (core, chip.host_cycles, chip.processor.awake_pj)


def room(chip: Accelerator) -> tuple[int, ...]:
    """Sorts a chip before any that has more room."""
    if isinstance(chip, Rival):
        return ()
    design = chip.design
    return *(getattr(design, size) for size in _SIZES), _MULTIPLIERS.index(design.multiplier)


def holds_as_much(chip: Accelerator, other: Accelerator) -> bool:
    """Says whether all that fits the other chip fits this one."""
    if isinstance(chip, Rival) or isinstance(other, Rival):
        return True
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
