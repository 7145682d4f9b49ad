"""The core of a batch: many runs in step, one in each lane."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.core.hazards import Core

Lanes = NDArray[np.intp]


class NotInBatchError(Exception):
    """An event that only a run alone simulates. The catcher must run each lane again alone."""


class LaneCore(Core):
    def _fill(self, region: int) -> set[int]:
        raise NotInBatchError("junk is read")


def no_junk(label: str, size: int) -> bytes:
    """This is the entropy of a batch's core."""
    raise NotInBatchError("junk is read")


def of_lanes(value: Any, lanes: Lanes) -> Any:
    """Selects lanes from a list or an array. Any other value is the same in every lane."""
    if isinstance(value, list):
        return [value[lane] for lane in lanes.tolist()]
    return value[lanes] if isinstance(value, np.ndarray) else value


def joined(values: Sequence[Any], sizes: Sequence[int], order: Lanes) -> Any:
    """Undoes `of_lanes`: it lays some groups' values end to end, and takes the lanes in order."""
    first = values[0]
    if isinstance(first, list):
        return of_lanes(list(itertools.chain.from_iterable(values)), order)
    if isinstance(first, int) and all(isinstance(each, int) and each == first for each in values):
        return first
    parts = [
        np.full((size, 1), value) if isinstance(value, int) else value
        for value, size in zip(values, sizes, strict=True)
    ]
    return np.concatenate(parts)[order]
