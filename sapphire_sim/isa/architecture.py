"""What the instruction set fixes for every chip, and the ring that `config` selects."""

import functools
import math
from typing import NamedTuple

ENTRY_BITS = 24
ENTRY_MASK = (1 << ENTRY_BITS) - 1
COUNTER_BITS = 16
SEED_BYTES = 32
DIMENSIONS = (64, 128, 256, 512, 1024, 2048)
BLOCK = min(DIMENSIONS)  # Every polynomial is a whole number of blocks of so many entries.
SEEDS = ("r0", "r1")
SCALARS = ("reg", "tmp", "c0", "c1", "flag")
REGISTERS = (*SEEDS, *SCALARS)
UNITS = ("keccak", "ntt", "sampler")


class Ring(NamedTuple):
    """The operands of a `config`. Without `psi` the default roots of unity apply."""

    n: int
    q: int
    psi: int | None = None

    @property
    def stages(self) -> int:
        return self.n.bit_length() - 1


@functools.lru_cache(maxsize=256)
def is_prime(q: int) -> bool:
    return q > 1 and all(q % divisor for divisor in range(2, math.isqrt(q) + 1))
