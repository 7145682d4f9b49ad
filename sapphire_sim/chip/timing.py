"""How many cycles an instruction takes, and of which power class."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sapphire_sim.chip.description import Chip, Formula
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.draws import Draws
from sapphire_sim.isa.spec import Instruction


class Account(NamedTuple):
    """The key that cycles are booked to in a run's log."""

    position: int  # of the statement
    power_class: str
    q: int  # the modulus in force, or 0


# A log holds a run's cycles by account. It knows no voltage, so it can be priced at any.
Log = dict[Account, int]


class StreamCost(NamedTuple):
    """The cycles that a sampler spends on the words that it draws."""

    per_word: int
    block_cycles: int
    block_words: int

    def cycles(self, words: Any) -> Any:
        """Gives the cycles for a count of words, or for an array of counts."""
        return self.per_word * words - (-self.block_cycles * words // self.block_words)


def _applies(formula: Formula, chip: Chip, instruction: Instruction, ring: Ring | None) -> bool:
    spec, values = instruction
    if ring and formula.when == "even_stages":
        # Each stage changes bank, so an even number of them ends in the source's bank.
        return ring.stages % 2 == 0
    if ring and formula.when in ("same_bank", "other_bank"):
        same = chip.same_bank(ring.n, *(values[name] for name in spec.slots))
        return same == (formula.when == "same_bank")
    operand, _, keyword = formula.when.partition("=")
    if formula.when and operand not in spec.operand:
        raise RuleError(
            f"a cycle formula of {spec.name} has an unknown condition, '{formula.when}'"
        )
    return not formula.when or str(values[operand]) == keyword


def formulas(chip: Chip, instruction: Instruction, ring: Ring | None) -> list[Formula]:
    """Gives the formulas that apply, in order. Each is a phase of the instruction."""
    rows = chip.formulas.get(instruction.spec.name, ())
    if found := [each for each in rows if _applies(each, chip, instruction, ring)]:
        return found
    raise RuleError(f"{chip.name} has no cycle formula for this {instruction.kind}")


def fixed_cycles(
    chip: Chip, instruction: Instruction, ring: Ring | None, cdt: Sequence[int] | None
) -> list[tuple[str, int]]:
    """Gives each phase's power class and cycles. A sampler adds its `stream_cost` to these."""
    entries = instruction.operands.get("s", len(cdt or ()))
    loading = chip.prefix_load_cycles * len(instruction.loads())
    return [
        (each.power_class, each.cycles(ring.n if ring else 0, entries) + (0 if phase else loading))
        for phase, each in enumerate(formulas(chip, instruction, ring))
    ]


def stream_cost(chip: Chip, instruction: Instruction, ring: Ring | None) -> StreamCost | None:
    if instruction.spec.draws is None:
        return None
    (formula,) = formulas(chip, instruction, ring)
    return StreamCost(int(formula.per_word), *chip.generators[instruction.operands["prng"]])


def stream_words(chip: Chip, instruction: Instruction, ring: Ring) -> Draws:
    """Gives the fewest words that an instruction draws, and whether rejection can add more."""
    rule = instruction.spec.draws
    if rule is None:
        return Draws(0, False)
    return rule(instruction.operands, ring.n, chip.rejection_bound(ring.q))


def fewest_cycles(
    chip: Chip, instruction: Instruction, ring: Ring | None, cdt: Sequence[int] | None
) -> list[int]:
    """Gives the cycles of each phase, with a sampler that rejects none of its words."""
    cycles = [spent for _, spent in fixed_cycles(chip, instruction, ring, cdt)]
    if ring and (stream := stream_cost(chip, instruction, ring)):
        cycles[0] += stream.cycles(stream_words(chip, instruction, ring).fewest)
    return cycles
