"""How many cycles an instruction takes, and of which power class."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from sapphire_sim.chip.constants import CONSTANTS
from sapphire_sim.chip.moduli import rejection_bound
from sapphire_sim.isa.architecture import Ring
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


FORMULAS = {
    row["operation"]: Formula(row["class"], *(float(row[key] or 0) for key in Formula._fields[1:]))
    for row in bundle.read_table("model/cycles.csv")
}
PREFIX_LOAD_CYCLES = int(CONSTANTS["prefix_load_cycles"])


class StreamCost(NamedTuple):
    """The cycles that a sampler spends on the words that it draws."""

    per_word: int
    block_cycles: int
    block_words: int

    def cycles(self, words: Any) -> Any:
        """Of a count, or of an array of them."""
        return self.per_word * words - (-self.block_cycles * words // self.block_words)


def _formulas(instruction: Instruction, ring: Ring | None) -> list[Formula]:
    spec, values = instruction
    names = [spec.name]
    if "poly_op" in spec.mnemonics:
        names = [f"poly_op.{values['op']}"]
    elif ring and spec.name == "poly_copy":
        if ring.same_bank(values["poly_dst"], values["poly_src"]):
            names = ["poly_copy.same_bank"]
    elif ring and spec.name == "transform" and ring.stages % 2 == 0:
        # Each stage changes bank, so an even number of them ends in the source's bank.
        names.append("transform.even_stages")
    return [FORMULAS[name] for name in names]


def fixed_cycles(
    instruction: Instruction, ring: Ring | None, cdt: Sequence[int] | None
) -> list[tuple[str, int]]:
    """The (power class, cycles) phases of an instruction. A sampler adds its `stream_cost`."""
    entries = instruction.operands.get("s", len(cdt or ()))
    loading = PREFIX_LOAD_CYCLES * len(instruction.loads())
    return [
        (formula.power_class, formula.cycles(ring.n if ring else 0, entries) + loading)
        for formula in _formulas(instruction, ring)
    ]


def stream_cost(instruction: Instruction) -> StreamCost | None:
    prng = instruction.operands.get("prng")
    if prng is None:
        return None
    return StreamCost(
        int(FORMULAS[instruction.spec.name].per_word),
        int(CONSTANTS[f"{prng}_block_cycles"]),
        int(CONSTANTS[f"{prng}_block_words"]),
    )


def stream_words(instruction: Instruction, ring: Ring) -> tuple[int, bool]:
    """The fewest words that a sampler draws, and whether rejection can make it more."""
    spec, values = instruction
    if spec.name == "rej_sample":
        return ring.n, rejection_bound(ring.q).bit_count() > 1
    if spec.name == "uni_sample":
        return ring.n, bool(values["eta"] or values.get("bitlen"))
    if spec.name in ("tri_sample_1", "tri_sample_2"):
        weight = sum(values.get(name, 0) for name in ("m", "m0", "m1"))
        return weight, weight > 1
    return ring.n * (2 if values.get("k", 0) > 16 else 1), False
