"""Checks that instructions fit a chip: its cache, its units and its program memory."""

from collections.abc import Sequence

from sapphire_sim.chip.description import Chip
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.spec import Instruction


def check_in_ring(instruction: Instruction, ring: Ring | None, chip: Chip) -> None:
    """Checks the rules that depend on the chip, and on the `config` in force."""
    spec, values = instruction
    for unit in spec.units:
        if unit not in chip.units:
            raise RuleError(f"{spec.mnemonic} needs the {unit} unit, and {chip.name} has none")
    if not spec.needs_ring:
        return
    if ring is None:
        raise RuleError("this needs n and q: put `config (n = ..., q = ...)` before it")
    _check_slots(instruction, ring.n, chip)
    for constraint in spec.ring_constraints:
        constraint(values, ring)


def _check_slots(instruction: Instruction, n: int, chip: Chip) -> None:
    (spec, values), slots = instruction, chip.slots(n)
    for name in spec.slots:
        if not 0 <= values[name] < slots:
            raise RuleError(
                f"there is no polynomial {values[name]}: with n = {n} they are 0 to {slots - 1}",
                name,
            )
    if spec.opposite_banks and chip.same_bank(n, *(values[name] for name in spec.slots)):
        first, second = spec.slots
        half = slots // 2
        raise RuleError(
            f"{first} = {values[first]} and {second} = {values[second]} are in the same bank: "
            f"one must be 0 to {half - 1} and the other {half} to {slots - 1}",
            first,
        )


def too_long(words: Sequence[int], chip: Chip) -> str | None:
    """Says why the chip cannot hold the words, if it cannot. The caller adds the remedy."""
    if len(words) <= chip.program_words:
        return None
    return f"the program has {len(words)} words, and the chip holds {chip.program_words}"
