"""Keccak-f[1600] on one state, for compiled code to call."""

import numba
import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.keccak_fast import permute_columns


@numba.njit
def permute(lanes: NDArray[np.uint64]) -> None:
    """Permutes 25 contiguous lanes in place."""
    permute_columns(lanes, 1)
