"""How many cycles an instruction takes, and of which power class."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from sapphire_sim.chip.constants import CONSTANTS
from sapphire_sim.chip.moduli import rejection_bound
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.draws import Draws
from sapphire_sim.isa.spec import Instruction
from sapphire_sim.support import bundle


class Account(NamedTuple):
    """What cycles are booked to."""

    position: int  # of the statement
    power_class: str
    q: int  # the modulus in force, or 0


# The record of a run: cycles by account. It knows no voltage, so it can be priced at any.
Log = dict[Account, int]


class Formula(NamedTuple):
    """A row of data/model/cycles.csv: cycles as a sum of terms."""

    when: str  # It applies always, or under one of `CONDITIONS`, or where OPERAND=KEYWORD.
    power_class: str
    fixed: float
    per_coefficient: float
    per_stage: float
    per_butterfly: float
    per_block: float
    block_words: float
    per_word: float
    per_table_entry: float

    def cycles(self, n: int, table_entries: int) -> int:
        """All terms but those that depend on how many words a sampler draws."""
        stages = n.bit_length() - 1
        blocks = math.ceil(n / self.block_words) if self.per_block else 0
        return int(
            self.fixed
            + (self.per_coefficient + self.per_table_entry * table_entries) * n
            + (self.per_stage + self.per_butterfly * n / 2) * stages
            + self.per_block * blocks
        )


FORMULAS: dict[str, list[Formula]] = {}
for _row in bundle.read_table("model/cycles.csv"):
    _terms = (float(_row[key] or 0) for key in Formula._fields[2:])
    FORMULAS.setdefault(_row["operation"], []).append(Formula(_row["when"], _row["class"], *_terms))
ACTIVITIES = {row["class"]: row["activity"] for row in bundle.read_table("model/power_classes.csv")}
PREFIX_LOAD_CYCLES = int(CONSTANTS["prefix_load_cycles"])


class StreamCost(NamedTuple):
    """The cycles that a sampler spends on the words that it draws."""

    per_word: int
    block_cycles: int
    block_words: int

    def cycles(self, words: Any) -> Any:
        """Of a count, or of an array of them."""
        return self.per_word * words - (-self.block_cycles * words // self.block_words)


def _applies(formula: Formula, instruction: Instruction, ring: Ring | None) -> bool:
    spec, values = instruction
    if ring and formula.when == "even_stages":
        # Each stage changes bank, so an even number of them ends in the source's bank.
        return ring.stages % 2 == 0
    if ring and formula.when in ("same_bank", "other_bank"):
        return ring.same_bank(*(values[s] for s in spec.slots)) == (formula.when == "same_bank")
    operand, _, keyword = formula.when.partition("=")
    return not formula.when or str(values[operand]) == keyword


def formulas(instruction: Instruction, ring: Ring | None) -> list[Formula]:
    """Each formula that applies is a phase of the instruction, in order."""
    return [each for each in FORMULAS[instruction.spec.name] if _applies(each, instruction, ring)]


def fixed_cycles(
    instruction: Instruction, ring: Ring | None, cdt: Sequence[int] | None
) -> list[tuple[str, int]]:
    """The (power class, cycles) phases of an instruction. A sampler adds its `stream_cost`."""
    entries = instruction.operands.get("s", len(cdt or ()))
    loading = PREFIX_LOAD_CYCLES * len(instruction.loads())
    return [
        (formula.power_class, formula.cycles(ring.n if ring else 0, entries) + loading)
        for formula in formulas(instruction, ring)
    ]


def stream_cost(instruction: Instruction) -> StreamCost | None:
    prng = instruction.operands.get("prng")
    if prng is None:
        return None
    return StreamCost(
        int(formulas(instruction, None)[0].per_word),
        int(CONSTANTS[f"{prng}_block_cycles"]),
        int(CONSTANTS[f"{prng}_block_words"]),
    )


def stream_words(instruction: Instruction, ring: Ring) -> Draws:
    """The fewest words that an instruction draws, and whether rejection can make it more."""
    rule = instruction.spec.draws
    return rule(instruction.operands, ring.n, rejection_bound(ring.q)) if rule else Draws(0, False)
