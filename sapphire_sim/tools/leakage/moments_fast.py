"""The compiled twin of `moments`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.support.cache_fast import cached
from sapphire_sim.tools.leakage.moments import Floats


@cached()
def sums_about(origin: Floats, rows: NDArray[Any], chosen: NDArray[np.intp]) -> Floats:
    both = np.zeros((2, len(origin)))
    sums, squares = both[0], both[1]
    for row in chosen:
        own = rows[row]
        for i in range(len(origin)):
            difference = own[i] - origin[i]
            sums[i] += difference
            squares[i] += difference * difference
    return both
