"""The constants of Keccak-f[1600], worked out as FIPS 202 does. Lane (x, y) has index x + 5y."""

import functools

_ROUNDS = 24


@functools.cache
def round_constants() -> list[int]:
    """Follows Algorithms 5 and 6."""
    constants, register = [], 1
    for _ in range(_ROUNDS):
        constant = 0
        for bit in range(7):
            constant |= (register & 1) << (1 << bit) - 1
            register = register << 1 ^ (register >> 7) * 0x171
        constants.append(constant)
    return constants


def turns_and_sources() -> tuple[list[int], list[int]]:
    """Gives each lane's rotation in ρ, and each lane's source in π."""
    turns, sources, (x, y) = [0] * 25, [0] * 25, (1, 0)
    for step in range(24):
        lane, (x, y) = x + 5 * y, (y, (2 * x + 3 * y) % 5)
        turns[lane], sources[x + 5 * y] = (step + 1) * (step + 2) // 2, lane
    return turns, sources
