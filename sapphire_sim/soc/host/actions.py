"""What the Python host's actions cost. data/model/host.csv gives each constant's source."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.chip.as_built import constants, sapphire
from sapphire_sim.chip.currents import switching_ua
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import InputError, shown
from sapphire_sim.support import limits

# The constants are fitted to these alone. Every other scheme's cost is a prediction.
CALIBRATION = ("NewHope-512", "Kyber-v1-512", "Frodo-640", "Dilithium-I", "qTESLA-I")
AWAKE = "awake"  # This is the processor's published power.


class Action(NamedTuple):
    part: str
    priced_as: str  # This is the action's own name, or that of the constant which it borrows.
    power: str  # This names a fitted power, or is AWAKE.
    meaning: str

    @property
    def cycles(self) -> float:
        """The price on Sapphire as built."""
        return sapphire().host_cycles[self.priced_as]

    def cycles_for(self, chip: Chip, count: Any) -> Any:
        """Prices a count, or a batch's array of counts."""
        cycles = count * chip.host_cycles[self.priced_as]
        if isinstance(cycles, np.ndarray):
            return np.ceil(cycles).astype(np.int64) if cycles.any() else 0
        return math.ceil(cycles)

    def current_ua(self, chip: Chip) -> float:
        """Gives the current at the nominal operating point, where the powers were fitted."""
        if self.power == AWAKE:
            return chip.supply.nominal_leakage_ua + switching_ua(chip, chip.processor.awake_pj)
        return constants("host")[self.power] * 1000 / chip.supply.nominal_vdd


_TRANSFER, _HASHING, _SORTING = "transfer_power", "hashing_power", "sorting_power"

# The measurements cannot tell the last three actions apart from others, so they borrow constants.
ACTIONS = {
    "keccak_block": Action(
        "keccak", "keccak_block", _HASHING, "A permutation, with the software that feeds it"
    ),
    "software_permutation": Action(
        "keccak", "software_permutation", AWAKE, "What a permutation adds without the Keccak core"
    ),
    "bus_word": Action("bus", "bus_word", _TRANSFER, "A coefficient or a register's word, moved"),
    "program_word": Action("bus", "program_word", _TRANSFER, "A program's word, loaded"),
    "launch": Action("bus", "launch", _TRANSFER, "Starting the core, and waking when it ends"),
    "pack": Action("host", "pack", _TRANSFER, "A value put into a string of bits, beyond its read"),
    "unpack": Action(
        "host", "unpack", _TRANSFER, "A value taken from one, and scaled or offset on the way"
    ),
    "compress": Action("host", "compress", _TRANSFER, "A coefficient rounded"),
    "byte": Action("host", "byte", _HASHING, "A byte copied or compared"),
    "exchange": Action(
        "host", "exchange", _SORTING, "Two words compared and exchanged, in constant time"
    ),
    "adjust": Action(
        "host", "adjust", _TRANSFER, "A range test, an offset or a store of one value"
    ),
    "arithmetic": Action(
        "host", "unpack", _TRANSFER, "A few operations on one value: a bit count, a reduction"
    ),
    "random_byte": Action("host", "byte", _HASHING, "A byte from the random number generator"),
    "sha2_block": Action("host", "keccak_block", _HASHING, "64 bytes of SHA-2, in software"),
}

OWN = ACTIONS["arithmetic"]  # An action that a user names has this one's part and power.


def own_action(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError(f"an action's name is a line of text, not {shown(name)}")
    if name in ACTIONS:
        raise InputError(f"'{name}' has a price already: give `cycles` to an action that you name")
    return name


def own_cycles(cycles: object) -> float:
    if not isinstance(cycles, numbers.Real) or cycles < 0 or not cycles <= limits.CHARGED_ACTIONS:
        raise InputError(
            f"cycles must be from 0 to {limits.CHARGED_ACTIONS:,}, not {shown(cycles)}"
        )
    return float(cycles)
