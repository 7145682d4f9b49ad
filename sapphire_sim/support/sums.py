"""Sums of floats that come out the same alone and in a batch."""

from collections.abc import Collection
from typing import Any

import numpy as np


def sum_in_lanes(terms: Collection[Any]) -> Any:
    """Does `sum` in each lane. From Python 3.12 it rounds floats differently from arrays."""
    if np.ndarray not in map(type, terms):
        return sum(terms)
    return np.array(list(map(sum, np.transpose(np.broadcast_arrays(*terms)).tolist())))
