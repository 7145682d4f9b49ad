"""What a variant's cycles and energy rest on. The area's basis is with each of its parts."""

import operator
from collections.abc import Iterator

from sapphire_sim.chip.area import area_of
from sapphire_sim.chip.as_built import constants, sapphire
from sapphire_sim.chip.description import Chip, Rule
from sapphire_sim.chip.rivals import Accelerator, Rival

FIGURES = ("cycles", "energy")
# A figure is only as sure as the weakest rule behind it. "given" is the user's own measurement,
# and "unchanged" says only that no rule differs from Sapphire's.
BASES = (
    "unchanged",
    "published",
    "given",
    "derived",
    "calibrated",
    "assumed",
    "extrapolated",
    "unknown",
)
_SCOPES = {
    "cycles.processor.": ", for firmware only",
    "cycles.host.": ", for the Python host only",
    "host_awake_pj": ", for firmware and for Keccak in software only",
    "current_ua.": ", which is drawn as it stands, however quick the instruction",
}


def rules_of(chip: Accelerator) -> list[Rule]:
    """Gives the rules by which this chip's figures differ from Sapphire's."""
    if isinstance(chip, Rival):
        return list(chip.rules())
    rules = [*_rates(chip), *_units(chip), *_leakage(chip), *_given(chip)]
    return sorted(rules, key=lambda rule: FIGURES.index(rule.figure))


def weakest(rules: list[Rule], figure: str) -> str:
    return max((BASES[0], *(r.basis for r in rules if r.figure == figure)), key=BASES.index)


def _rates(chip: Chip) -> Iterator[Rule]:
    design, built = chip.design, sapphire().design
    rate, copies = design.butterfly_rate, design.copy_rate
    if rate != built.butterfly_rate:
        yield Rule("cycles", "derived", f"a transform does {rate:g} butterflies a cycle")
        yield Rule("cycles", "assumed", f"other arithmetic does {rate:g} coefficients a cycle")
    if copies != built.copy_rate:
        yield Rule("cycles", "assumed", f"a copy across banks moves {copies} entries a cycle")
    if any(row.terms != row.as_built for rows in chip.formulas.values() for row in rows):
        text = "an instruction's work is Sapphire's, and only its idle current follows its cycles"
        yield Rule(
            "energy", "assumed", text + ", unless it is given" * bool(chip.given_currents_ua)
        )


def _units(chip: Chip) -> Iterator[Rule]:
    design, prices = chip.design, chip.host_cycles
    if design.multiplier == "configurable":
        per_bit = constants("variants")["configurable_ua_per_bit"]
        yield Rule("energy", "assumed", f"the multiplier draws {per_bit:g} uA for each bit of q")
    if design.multiplier == "fixed":
        yield Rule("energy", "assumed", "the fixed multiplier draws what Sapphire's does")
    if design.generator != "shake":
        name, cycles, words, pj, _ = chip.generators["SHAKE-128"]
        text = f"{name} gives {words} words in {cycles} cycle{'s' * (cycles > 1)}"
        yield Rule("cycles", "assumed", f"{text}, while the sampler waits")
        yield Rule("energy", "assumed", f"a sampler's bits cost the paper's {pj:.2f} pJ each")
    if not design.keccak:
        cycles_each = f"{prices['software_permutation']:,.0f} more cycles"
        yield Rule("cycles", "derived", f"on the Python host, a permutation takes {cycles_each}")
        yield Rule("energy", "assumed", "permutations in software draw the processor's own power")
    if design.dma:
        text = f"DMA moves a word in {prices['bus_word']:g} cycle(s), at no area"
        yield Rule("cycles", "assumed", f"{text}, which for the Python host is a best case")
        yield Rule("energy", "assumed", "DMA draws the power of the software that it replaces")


def _leakage(chip: Chip) -> Iterator[Rule]:
    area, built = area_of(chip.design), sapphire().design
    # Dual ports on half the cache have Sapphire's area, but only by our assumption.
    if area != area_of(built) and not chip.supply.leakage_factors:
        text = (
            f"leakage follows each part's area, and is {area.leakage_factor:.3f} times Sapphire's"
        )
        yield Rule("energy", "assumed", text)
    if any(map(operator.lt, chip.memory_kb, sapphire().memory_kb)):
        yield Rule("energy", "assumed", "only firmware is checked to fit the host's memories")


def _given(chip: Chip) -> Iterator[Rule]:
    groups: dict[tuple[str, str], list[str]] = {}
    for key in (key for key in chip.changes if key not in chip.design._fields):
        scope = next((text for start, text in _SCOPES.items() if key.startswith(start)), "")
        groups.setdefault((FIGURES[not key.startswith("cycles.")], scope), []).append(key)
    for (figure, scope), keys in groups.items():
        more = f", and {len(keys) - 3} more" * (len(keys) > 3)
        yield Rule(figure, "given", f"the description states {', '.join(keys[:3])}{more}{scope}")
