"""What each block of the diagram says, in the terminal and in a plot."""

from typing import NamedTuple

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip

_MULTIPLIERS = {"both": "both kinds of multiplier", "fixed": "multiplier fixed for {q}"}
_PORTS = {1: "single", 2: "dual"}


class Block(NamedTuple):
    name: str
    facts: tuple[str, ...] = ()
    is_present: bool = True


def _counted(count: float, one: str, many: str = "") -> str:
    return f"{count:,g} {one if count == 1 else many or f'{one}s'}"


def blocks_of(chip: Chip) -> dict[str, Block]:
    """Gives the blocks by key, which for a part with an area is that part's."""
    design = chip.design
    multiplier = _MULTIPLIERS.get(design.multiplier, f"{design.multiplier} multiplier")
    width, other = f"of {design.entry_bits} bits", design.generator != "shake"
    hashes = "only for hashes" if other else "SHA-3 and SHAKE"
    bank = (
        _counted(design.srams_per_bank, f"{_PORTS[design.sram_ports]}-port SRAM"),
        f"{chip.bank_entries:,} entries {width}",
    )
    return {
        "code": Block("Code memory", (f"{design.host_code_kb:,} KB",)),
        "processor": Block("RISC-V", ("RV32IM",)),
        "data": Block("Data memory", (f"{design.host_data_kb:,} KB",)),
        "bus": Block("Bus", ("with DMA" if design.dma else "no DMA",)),
        "program": Block("Program memory", (_counted(design.program_words, "word"),)),
        "control": Block("Decoder", ("counted with the samplers' logic and the rest",)),
        "keccak": Block("Keccak core", (hashes if design.keccak else "none",), design.keccak),
        "cdt": Block("Samplers", ("with a CDT" if design.keccak else "none",), design.keccak),
        "generator": Block("Other generator", (design.generator if other else "none",), other),
        "left": Block("Left bank", bank),
        "right": Block("Right bank", bank),
        "butterflies": Block(
            "Butterflies and ALU",
            (
                f"{_counted(design.butterflies, 'butterfly', 'butterflies')}, "
                f"{design.butterfly_rate:g} a cycle",
                multiplier.format(q=design.modulus),
            ),
        ),
        "constants": Block(
            "Transform constants",
            (
                f"n up to {design.ntt_max_n:,}",
                f"{'compressed' if design.compressed_constants else 'plain'} entries {width}",
            ),
        ),
    }


def changed_facts(chip: Chip) -> dict[str, set[str]]:
    """Gives, for each block, what it says that Sapphire's does not."""
    built = blocks_of(sapphire())
    return {key: {*block.facts} - {*built[key].facts} for key, block in blocks_of(chip).items()}
