"""Checks that instructions fit a chip: its cache, its units and its program memory."""

from collections.abc import Sequence

from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import one_of
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.spec import Instruction


def check_in_ring(instruction: Instruction, ring: Ring | None, chip: Chip) -> None:
    """Checks the rules that depend on the chip, and on the `config` in force."""
    spec, values = instruction
    for unit in spec.units:
        if unit not in chip.units:
            raise RuleError(
                f"{spec.mnemonic} needs the {unit} unit, but the chip has keccak = false"
            )
    if not spec.needs_ring:
        return
    if ring is None:
        raise RuleError("this needs n and q: put `config (n = ..., q = ...)` before it")
    if chip.changes:
        _check_design(instruction, ring, chip)
    _check_slots(instruction, ring.n, chip)
    for constraint in spec.ring_constraints:
        constraint(values, ring)


def _check_design(instruction: Instruction, ring: Ring, chip: Chip) -> None:
    """Checks the rules that Sapphire as built always meets."""
    (n, q, _), design, spec = ring, chip.design, instruction.spec
    if spec.slots and n > chip.bank_entries:
        raise RuleError(
            f"a polynomial of n = {n} does not fit in a bank, which is half of cache_entries = "
            f"{design.cache_entries}"
        )
    if (instruction.multiplies or (spec.slots and spec.modular)) and q > 1 << design.entry_bits:
        raise RuleError(
            f"q = {q} needs {(q - 1).bit_length()} bits, but the chip has "
            f"entry_bits = {design.entry_bits}"
        )
    if "ntt" in spec.units and n > design.ntt_max_n:
        raise RuleError(
            f"{spec.mnemonic} needs the constants for n = {n}, but the chip has "
            f"ntt_max_n = {design.ntt_max_n}"
        )
    if instruction.multiplies and not chip.can_multiply(q):
        dedicated = [*filter(chip.has_dedicated_reduction, chip.moduli), "a power of two"]
        raise RuleError(
            f"this multiplies modulo {q}, but multiplier = {design.multiplier} takes only "
            f"{design.modulus or one_of(dedicated)}"
        )


def _check_slots(instruction: Instruction, n: int, chip: Chip) -> None:
    (spec, values), slots = instruction, chip.slots(n)
    for name in spec.slots:
        if not 0 <= values[name] < slots:
            raise RuleError(
                f"there is no polynomial {values[name]}: with n = {n} they are 0 to {slots - 1}"
                + _size_note(chip),
                name,
            )
    if spec.opposite_banks and chip.same_bank(n, *(values[name] for name in spec.slots)):
        first, second = spec.slots
        half = slots // 2
        raise RuleError(
            f"{first} = {values[first]} and {second} = {values[second]} are in the same bank: "
            f"one must be 0 to {half - 1} and the other {half} to {slots - 1}"
            + _size_note(chip, ", and `cache_entries() / 2 / n` is the second bank's first slot"),
            first,
        )


def _size_note(chip: Chip, advice: str = "") -> str:
    is_changed = "cache_entries" in chip.changes
    return f". The chip has cache_entries = {chip.cache_entries}{advice}" * is_changed


def too_long(words: Sequence[int], chip: Chip) -> str | None:
    """Says why the chip cannot hold the words, if it cannot. The caller adds the remedy."""
    if len(words) <= chip.program_words:
        return None
    return f"the program has {len(words)} words, and the chip holds {chip.program_words}"
