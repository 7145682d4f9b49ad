"""The compiled twin of `oscilloscope`. It steps NumPy's PCG64 itself, among the look-ups."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from sapphire_sim.datapath.switching import Powers
from sapphire_sim.support.cache_fast import cached

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645  # This is PCG64's, for its state of 128 bits.
_HIGH, _LOW = map(np.uint64, divmod(_MULTIPLIER, 1 << 64))
_BLOCK = 1024  # So many samples stay in the CPU's nearest cache.


def _emit_high_product(context: Any, x: Any, y: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, factors: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(each, wide) for each in factors))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return numba.uint64(numba.uint64, numba.uint64), generate


_high_product: Any = intrinsic(_emit_high_product)


def digitise(
    powers: Powers,
    noise: Powers,
    source: np.random.PCG64,
    steps_per_uw: np.float32,
    into: NDArray[np.int16],
) -> None:
    own = source.state["state"]
    halves = np.array([*divmod(own["state"], 1 << 64), *divmod(own["inc"], 1 << 64)], np.uint64)
    _digitise(powers, noise, halves, steps_per_uw, into)


@cached()
def _digitise(
    powers: Powers,
    noise: Powers,
    halves: NDArray[np.uint64],
    steps_per_uw: np.float32,
    into: NDArray[np.int16],
) -> None:
    high, low, added_high, added_low = halves[0], halves[1], halves[2], halves[3]
    drawn = np.empty(_BLOCK, np.float32)
    for start in range(0, len(powers), _BLOCK):
        own, rounded = powers[start : start + _BLOCK], into[start:]
        for i in range((len(own) + 3) // 4):
            high = high * _LOW + (_high_product(low, _LOW) + low * _HIGH + added_high)
            low = low * _LOW + added_low
            high += np.uint64(low < added_low)
            folded, turn = high ^ low, high >> np.uint64(58)
            word = folded >> turn | folded << (-turn & np.uint64(63))
            for part in range(4):
                drawn[4 * i + part] = noise[np.uint16(word >> np.uint64(16 * part))]
        for i in range(len(own)):
            steps = np.rint((drawn[i] + own[i]) * steps_per_uw)
            steps = steps if steps < np.float32(32767) else np.float32(32767)
            rounded[i] = np.int32(steps if steps > np.float32(-32768) else np.float32(-32768))
