"""A chip's area and leakage at one supply, and what each figure rests on."""

from typing import NamedTuple

from sapphire_sim.chip.area import Area, Part, area_of
from sapphire_sim.chip.as_built import constants, sapphire
from sapphire_sim.chip.description import Chip, Rule
from sapphire_sim.chip.power import operating_point

# A core with none of these changed is Sapphire's, whose published figures then hold.
_LOGIC_KEYS = {"butterflies", "multiplier", "generator", "keccak"}
_SRAM_KEYS = {"cache_entries", "entry_bits", "ntt_max_n", "compressed_constants", "program_words"}
_WIRING_KEYS = {"srams_per_bank", "sram_ports"}


class Budget(NamedTuple):
    chip: Chip
    vdd: float
    area: Area
    leakage_uw: float  # This is of the whole chip, with its host.

    @property
    def totals(self) -> dict[str, float]:
        names = "logic_kge", "sram_kb", "area_kge", "area_mm2"
        return {name: getattr(self.area, name) for name in names} | {"leakage_uw": self.leakage_uw}

    def leakage_of(self, part: Part | None) -> float:
        """Gives a part's leakage in µW. None stands for the host."""
        share = part.leakage_share if part else self.area.host_leakage_share
        return self.leakage_uw * share / self.area.leakage_factor

    @property
    def as_built(self) -> "Budget":
        """Sapphire's budget at this supply, to which its curve is extended if need be."""
        built = sapphire()
        return Budget(
            built, self.vdd, area_of(built.design), self.vdd * built.supply.leakage_ua(self.vdd)
        )


def budget_of(chip: Chip, vdd: float) -> Budget:
    vdd = operating_point(chip, vdd, None).vdd
    return Budget(chip, vdd, area_of(chip.design), vdd * chip.supply.leakage_ua(vdd))


def rules_of(budget: Budget) -> list[Rule]:
    """Gives one rule for each of the totals, in their order."""
    changed, given, built = budget.chip.changes.keys(), constants("variants"), budget.as_built.area
    layout = f"{given['core_logic_kge']:g}/{given['core_synthesis_kge']:g}"
    cache = next(part for part in built.parts if part.key == "cache")
    per_gate = f"{1000 * built.area_mm2 / built.area_kge:.3f}"
    papers = "published", "it is the paper's total"
    by_figure = {
        "logic_kge": ("derived", f"it sums the paper's parts, times {layout} if from before layout")
        if changed & _LOGIC_KEYS
        else papers,
        "sram_kb": ("derived", "it counts each memory's bits") if changed & _SRAM_KEYS else papers,
        "area_kge": (
            "assumed",
            f"a KB of SRAM counts as {cache.area_kge / cache.sram_kb:.2f} kGE, the least that the "
            "paper allows, and as twice that with two ports",
        ),
        "area_mm2": ("assumed", f"a gate takes {per_gate} um2, as then follows for Sapphire")
        if changed & (_LOGIC_KEYS | _SRAM_KEYS | _WIRING_KEYS)
        else papers,
        "leakage_uw": _leakage_rule(budget),
    }
    return [Rule(figure, *rule) for figure, rule in by_figure.items()]


def _leakage_rule(budget: Budget) -> tuple[str, str]:
    if measured := dict(budget.chip.supply.leakage_factors):
        if budget.vdd in measured:
            return "given", "the description states it for this supply"
        return "assumed", "Sapphire's curve is scaled to meet what the description states"
    if budget.area.leakage_factor == 1:
        return "derived", "it is a curve that was fitted to Sapphire's measurements"
    return "assumed", "each part's share of Sapphire's fitted curve grows with its area"


def limits_of(budget: Budget) -> list[str]:
    """Says what the figures leave out."""
    design, built = budget.chip.design, sapphire().design
    notes = [
        "The host's area is unpublished, and is in no total.",
        "More SRAMs in a bank, and more ports for the transform's constants, are not counted.",
        "A part's leakage is assumed: it is a share, from the paper's simulation. That gives none "
        "to the decoder, the CDT or Sapphire's program memory, and the samplers' to Keccak.",
    ]
    if not design.keccak:
        notes.append("The samplers and the CDT go with the Keccak core, but are still counted.")
    if design.entry_bits != built.entry_bits:
        notes.append("Narrower entries shrink only the memories, and not the logic.")
    if design.dma:
        notes.append("DMA is assumed to take no area.")
    return notes
