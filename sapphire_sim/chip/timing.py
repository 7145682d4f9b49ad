"""How many cycles an instruction takes, and of which power class."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip, Formula, Generator, Terms
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.draws import Draws
from sapphire_sim.isa.spec import Instruction

_WORD_BITS = 32


class Speedup(NamedTuple):
    """How a variant's phase differs from the one whose current was measured on Sapphire."""

    factor: float  # Sapphire's cycles over the variant's
    generator_pj: float | None = None  # what another generator's bits add to a cycle, or save


class Account(NamedTuple):
    """The key that cycles are booked to in a run's log."""

    position: int  # of the statement
    power_class: str
    q: int  # the modulus in force, or 0
    speedup: Speedup | None = None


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
) -> list[int]:
    """Gives each phase's cycles. A sampler adds its `stream_cost` to these."""
    terms = (formula.terms for formula in formulas(chip, instruction, ring))
    return _phase_cycles(terms, chip.prefix_load_cycles, instruction, ring, cdt)


def _phase_cycles(
    phases: Iterable[Terms],
    load_cycles: int,
    instruction: Instruction,
    ring: Ring | None,
    cdt: Sequence[int] | None,
) -> list[int]:
    entries = instruction.operands.get("s", len(cdt or ()))
    cycles = [terms.cycles(ring.n if ring else 0, entries) for terms in phases]
    cycles[0] += load_cycles * len(instruction.loads())
    return cycles


def stream_cost(chip: Chip, instruction: Instruction, ring: Ring | None) -> StreamCost | None:
    if instruction.spec.draws is None:
        return None
    (formula,) = formulas(chip, instruction, ring)
    return _stream_cost(formula.terms, chip.generators[instruction.operands["prng"]])


def _stream_cost(terms: Terms, generator: Generator) -> StreamCost:
    return StreamCost(int(terms.per_word), generator.block_cycles, generator.block_words)


def accounts(
    chip: Chip,
    position: int,
    instruction: Instruction,
    ring: Ring | None,
    cdt: Sequence[int] | None,
) -> list[Account]:
    """Gives the account of each phase of a statement."""
    rows = formulas(chip, instruction, ring)
    speedups = _speedups(chip, rows, instruction, ring, cdt) if chip.changes else repeat(None)
    return [
        Account(position, row.power_class, ring.q if ring else 0, speedup)
        for row, speedup in zip(rows, speedups, strict=False)
    ]


def _speedups(
    chip: Chip,
    rows: Sequence[Formula],
    instruction: Instruction,
    ring: Ring | None,
    cdt: Sequence[int] | None,
) -> Iterator[Speedup | None]:
    """Compares each phase with Sapphire's. A sampler that rejects is compared at its mean words."""
    built, added_pj = sapphire(), None
    terms = (row.as_built for row in rows)
    before = _phase_cycles(terms, built.prefix_load_cycles, instruction, ring, cdt)
    after = fixed_cycles(chip, instruction, ring, cdt)
    if ring and instruction.spec.draws:
        words = round(stream_words(chip, instruction, ring).mean)
        shake, own = (each.generators[instruction.operands["prng"]] for each in (built, chip))
        before[0] += _stream_cost(rows[0].as_built, shake).cycles(words)
        after[0] += _stream_cost(rows[0].terms, own).cycles(words)
        if own.name != shake.name:
            added_pj = _WORD_BITS * words * (own.pj_per_bit - shake.pj_per_bit) / after[0]
    for old, new in zip(before, after, strict=True):
        differs = new and (old != new or added_pj is not None)
        yield Speedup(old / new, added_pj) if differs else None


def stream_words(chip: Chip, instruction: Instruction, ring: Ring) -> Draws:
    """Gives the fewest words that an instruction draws, and whether rejection can add more."""
    rule = instruction.spec.draws
    if rule is None:
        return Draws(0, 0)
    return rule(instruction.operands, ring.n, chip.rejection_bound(ring.q))


def fewest_cycles(
    chip: Chip, instruction: Instruction, ring: Ring | None, cdt: Sequence[int] | None
) -> list[int]:
    """Gives the cycles of each phase, with a sampler that rejects none of its words."""
    cycles = fixed_cycles(chip, instruction, ring, cdt)
    if ring and (stream := stream_cost(chip, instruction, ring)):
        cycles[0] += stream.cycles(stream_words(chip, instruction, ring).fewest)
    return cycles
