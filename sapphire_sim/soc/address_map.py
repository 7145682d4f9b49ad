"""Where the devices lie on the bus, as byte offsets of 32-bit words.

The chip's own map is unpublished, and this one is ours. docs/host.md lists Sapphire's addresses.
"""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.isa.architecture import SCALARS, SEED_BYTES, SEEDS
from sapphire_sim.support import limits

WORD_BYTES = 4
CDT_LENGTH_SHIFT = 16  # The word that is written to `start` has the CDT's length from this bit up.
KECCAK_STATE_WORDS = 50
STATUS_BUSY = 1  # This bit of `status` is set while the core runs.
_PAGE = 0x100

# The processor sees its two memories and the bus at these addresses.
CODE_BASE, DATA_BASE, BUS_BASE = 0x0001_0000, 0x1000_0000, 0x2000_0000


class AddressMap(NamedTuple):
    cache: int
    program: int
    cdt: int
    seeds: Mapping[str, int]
    registers: Mapping[str, int]
    start: int
    status: int
    # Only the Python host has these three, which stand for the software that feeds the state.
    keccak_mode: int
    keccak_data: int
    keccak_customization: int
    keccak_state: int
    keccak_permute: int
    random: int
    dma_source: int
    dma_target: int
    dma_count: int


@functools.lru_cache(maxsize=16)
def address_map(chip: Chip) -> AddressMap:
    return map_for(chip.cache_entries, chip.program_words)


def map_for(cache_entries: int, program_words: int) -> AddressMap:
    """Lays the memories end to end, so that a larger one moves all that follows it.

    A smaller program memory than Sapphire's leaves a gap, so that the same firmware serves both.
    """
    program = WORD_BYTES * cache_entries
    cdt = program + WORD_BYTES * max(program_words, sapphire().program_words)
    seeds = cdt + WORD_BYTES * limits.CDT_ENTRIES
    scalars, keccak = seeds + len(SEEDS) * SEED_BYTES, seeds + 2 * _PAGE
    return AddressMap(
        cache=0,
        program=program,
        cdt=cdt,
        seeds={name: seeds + SEED_BYTES * index for index, name in enumerate(SEEDS)},
        registers={name: scalars + WORD_BYTES * index for index, name in enumerate(SCALARS)},
        start=seeds + _PAGE,
        status=seeds + _PAGE + WORD_BYTES,
        keccak_mode=keccak,
        keccak_data=keccak + WORD_BYTES,
        keccak_customization=keccak + 2 * WORD_BYTES,
        keccak_state=keccak + _PAGE,
        keccak_permute=keccak + 2 * _PAGE,
        random=keccak + 3 * _PAGE,
        dma_source=keccak + 4 * _PAGE,
        dma_target=keccak + 4 * _PAGE + WORD_BYTES,
        dma_count=keccak + 4 * _PAGE + 2 * WORD_BYTES,
    )
