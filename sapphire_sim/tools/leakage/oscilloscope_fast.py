"""The compiled twin of `oscilloscope`."""

import numba
import numpy as np
from numpy.typing import NDArray

from sapphire_sim.datapath.switching import Powers


@numba.njit(cache=True)
def digitise(
    powers: Powers,
    noise: Powers,
    picks: NDArray[np.uint16],
    steps_per_uw: np.float32,
    into: NDArray[np.int16],
) -> None:
    # The look-ups have a loop of their own, so that the arithmetic can use vector instructions.
    drawn = np.empty_like(powers)
    for i in range(len(drawn)):
        drawn[i] = noise[picks[i]]
    for i in range(len(drawn)):
        steps = np.rint((drawn[i] + powers[i]) * steps_per_uw)
        into[i] = np.int32(min(max(steps, np.float32(-32768)), np.float32(32767)))
