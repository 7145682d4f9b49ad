"""The permutation Keccak-f[1600] of FIPS 202, on the whole state as one integer.

Lane (x, y) is the 64 bits from bit 64(x + 5y). A step is a few shifts and masks of all the lanes.
"""

import functools
import operator
import struct
from collections.abc import Iterable

from sapphire_sim.core.keccak_tables import round_constants, turns_and_sources

_LANE, _PLANE, _STATE_BYTES = 64, 320, 200
_LANES = struct.Struct("8s" * 25)


def _in_lanes(lanes: Iterable[int], bits: int = (1 << _LANE) - 1) -> int:
    return sum(bits << _LANE * lane for lane in lanes)


def _columns(*xs: int) -> int:
    return _in_lanes(lane for lane in range(25) if lane % 5 in xs)


_WHOLE, _FIRST_PLANE = _in_lanes(range(25)), _in_lanes(range(5))
_LOWEST_BITS = _in_lanes(range(5), 1)
_OTHER_BITS = _FIRST_PLANE ^ _LOWEST_BITS
_EACH_PLANE = sum(1 << _PLANE * y for y in range(5))
_FIRST_FOUR, _LAST_ONE = _columns(0, 1, 2, 3), _columns(4)
_FIRST_THREE, _LAST_TWO = _columns(0, 1, 2), _columns(3, 4)


@functools.cache
def _rho_and_pi() -> tuple[list[tuple[int, int, int, int]], list[int]]:
    """Gives ρ as rotations of some lanes by each power of two, and each lane's source in π."""
    turns, sources = turns_and_sources()
    rotations = []
    for by in 1, 2, 4, 8, 16, 32:
        lanes = [lane for lane in range(25) if turns[lane] & by]
        whole, wrapped = _in_lanes(lanes), _in_lanes(lanes, (1 << by) - 1)
        rotations.append((by, _WHOLE ^ whole, whole ^ wrapped, wrapped))
    return rotations, sources


def permuted(state: bytes) -> bytes:
    rotations, sources = _rho_and_pi()
    pi, a = operator.itemgetter(*sources), int.from_bytes(state, "little")
    for constant in round_constants():
        # θ
        c = a ^ a >> 2 * _PLANE
        c = (c ^ c >> _PLANE ^ a >> 4 * _PLANE) & _FIRST_PLANE
        turned = c << 1 & _OTHER_BITS | c >> 63 & _LOWEST_BITS
        d = (c << _LANE | c >> 4 * _LANE) ^ (turned >> _LANE | turned << 4 * _LANE)
        a ^= (d & _FIRST_PLANE) * _EACH_PLANE
        # ρ and π
        for by, kept, shifted, wrapped in rotations:
            a = a & kept | a << by & shifted | a >> _LANE - by & wrapped
        lanes = pi(_LANES.unpack(a.to_bytes(_STATE_BYTES, "little")))
        a = int.from_bytes(b"".join(lanes), "little")
        # χ and ι
        following = a >> _LANE & _FIRST_FOUR | a << 4 * _LANE & _LAST_ONE
        after = a >> 2 * _LANE & _FIRST_THREE | a << 3 * _LANE & _LAST_TWO
        a ^= (following ^ _WHOLE) & after ^ constant
    return a.to_bytes(_STATE_BYTES, "little")
