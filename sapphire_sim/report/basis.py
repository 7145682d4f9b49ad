"""The kinds of figure that a scheme's report may have, in words."""

from collections.abc import Iterable

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.rivals import Accelerator, Rival
from sapphire_sim.soc.clock import awake_range_pj
from sapphire_sim.soc.host.actions import ACTIONS, CALIBRATION

_CYCLES = {
    "validated": "Validated against silicon: `validate` compares runs by this method with the "
    "chip's measurements at 1.1 V. The host's prices were fitted to "
    f"{', '.join(CALIBRATION[:-1])} and {CALIBRATION[-1]}, so only the others test them.",
    "counted": "Counted on firmware, and so a prediction: the processor's timing is inferred, and "
    "the bus is a guess, with {keccak}.",
    "estimated": "Estimated: the host's work has prices that were fitted to the paper's software.",
    "modelled": "Modelled: the bytes and the cycles come from our model of the datapath that its "
    "paper describes, which `validate` compares with that paper.",
    "extrapolated": "Extrapolated: our model runs here in a build that its paper does not have.",
}


def basis_text(basis: str, chip: Accelerator) -> str:
    if isinstance(chip, Rival):
        return _CYCLES[basis]
    core = f"the bare Keccak state and a permutation of {chip.processor.permutation_cycles} cycles"
    text = _CYCLES[basis].format(keccak=core if chip.design.keccak else "Keccak in the kit's C")
    return f"{text} {_energy_range_note(chip)}" if basis == "counted" else text


def own_prices_notes(actions: Iterable[str]) -> list[str]:
    own = ", ".join(f"'{name}'" for name in dict.fromkeys(actions) if name not in ACTIONS)
    return [f"The scheme itself states the cycles of {own}."] * bool(own)


def _energy_range_note(chip: Chip) -> str:
    least, most = awake_range_pj(chip)
    source = "given" if "host_awake_pj" in chip.changes else "paper's"
    return (
        f"The processor's energy is weakly known: from the {source} {least:.0f} pJ a cycle to "
        f"{most:.0f} pJ, which is the highest host power that was fitted."
    )
