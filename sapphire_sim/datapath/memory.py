"""Which SRAM holds each coefficient, and orders of access that no SRAM's ports are too few for.

Sapphire's layout is the chip paper's (section 3.3), and those for other counts of SRAMs are ours.
An order lists a polynomial's indices, of which each cycle takes the next few.
"""

import functools

import numpy as np

from sapphire_sim.chip.description import Chip, Design
from sapphire_sim.core.ntt import bit_reversal
from sapphire_sim.datapath.signals import Entries

Order = Entries | None  # None is the natural order, which needs no copy of the data.


def _place(index: Entries, n: int, srams: int) -> tuple[Entries, Entries]:
    """Gives an SRAM of the bank, by the index's highest bit and its lowest ones, and a row."""
    highest, rest = np.divmod(index, n // 2)
    if srams <= 2:  # One bit must part neighbours, and also coefficients that are n/2 apart.
        return (highest + index) % srams, index // srams
    row, lowest = np.divmod(rest, srams // 2)
    return highest * (srams // 2) + lowest, row


def sram_of(entries: Entries, n: int, chip: Chip) -> tuple[Entries, Entries]:
    """Gives each entry's SRAM, counted through both banks, and its address in that SRAM."""
    srams = chip.design.srams_per_bank
    bank, place = np.divmod(entries, chip.bank_entries)
    slot, index = np.divmod(place, n)
    sram, row = _place(index, n, srams)
    return srams * bank + sram, slot * (n // srams) + row


@functools.lru_cache(maxsize=64)
def copy_order(n: int, srams: int) -> Entries:
    """Takes a coefficient from each SRAM in turn."""
    return np.lexsort(_place(np.arange(n), n, srams))


@functools.lru_cache(maxsize=64)
def reversal_order(n: int, srams: int) -> Entries:
    """Takes each SRAM in turn, with coefficients whose reversed indices are in different SRAMs too.

    Reversal swaps the highest and the lowest bit. Any other bit that chooses the SRAM would land
    on one that does not, so its mirror image varies together with it.
    """
    order, mirror = copy_order(n, srams), bit_reversal(n)
    choosing = max(srams // 2 - 1, 0)
    unmatched = choosing & ~1 & ~int(mirror[choosing])
    varied: Entries = order ^ mirror[order & unmatched]
    return varied


def arithmetic_order(n: int, design: Design) -> Order:
    """Keeps a cycle's reads clear of the previous cycle's results, which it writes."""
    # The natural order uses only half of the SRAMs at a time.
    is_natural = 2 * design.butterfly_rate <= design.ports_per_bank / 2
    return None if is_natural else copy_order(n, design.srams_per_bank)


def butterfly_order(n: int, at_once: int) -> Order:
    """Orders a stage's butterflies. Half of each cycle's are n/4 away, as neighbours collide."""
    if at_once in (1, n // 2):
        return None
    order = np.arange(n // 2)
    return np.where(order & at_once // 2, order ^ n // 4, order)
