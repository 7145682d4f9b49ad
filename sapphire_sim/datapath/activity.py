"""Counts the bits that switch as signals are driven, so that no signal needs to be kept."""

from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.datapath.signals import Phase, Values, When
from sapphire_sim.support import fast

Counts = NDArray[np.uint16]  # of shape (lanes, cycles)
Cycles = NDArray[np.intp]

_SECONDS_A_VALUE = 1e-9


class Activity(Phase):
    """A phase that keeps only the sum of some signals' Hamming distances, or of their weights."""

    def __init__(
        self, chosen: Container[str], distance: bool, lanes: int, power_class: str, cycles: int
    ) -> None:
        super().__init__(power_class, cycles)
        self._chosen, self._distance, self._cycles = chosen, distance, np.arange(cycles)
        # A signal that is driven in the last cycle falls back to 0 in a spare one.
        self._counts: Counts = np.zeros((lanes, cycles + 1), np.uint16)

    @property
    def counts(self) -> Counts:
        if self._distance:
            self._counts[:, 0] = 0  # There is no cycle before it to differ from.
        return self._counts[:, :-1]

    def drive(self, when: When, **signals: Values) -> None:
        self.modelled[when] = True
        chosen = [values for name, values in signals.items() if name in self._chosen]
        if not self._distance:
            for values in chosen:
                self._counts[:, :-1][:, when] += np.bitwise_count(values)
        elif chosen:
            twin = fast.twin(__name__, _SECONDS_A_VALUE * len(chosen) * chosen[-1].size)
            add = twin.add_distances if twin else add_distances
            add(self._counts, self._cycles[when], chosen)


def add_distances(counts: Counts, cycles: Cycles, signals: Sequence[Values]) -> None:
    """Adds the Hamming distances of signals that are 0 in all but these cycles."""
    first, last = cycles[0], cycles[-1]
    driven: When = cycles
    if last - first < len(cycles):
        driven, rises, falls = slice(first, last + 1), 0, -1
    else:
        (rises,) = (np.diff(cycles, prepend=first) != 1).nonzero()
        falls = rises - 1
    total = np.zeros((len(counts), len(cycles)), np.uint16)
    fallen = total[:, falls].copy()
    for values in signals:
        # NumPy is much quicker on one long row than on a row for each lane.
        flat, changes = values.ravel(), np.empty(values.shape, values.dtype)
        np.bitwise_xor(flat[1:], flat[:-1], changes.ravel()[1:])
        changes[..., rises] = values[..., rises]
        if values.dtype == np.uint16:  # NumPy counts bytes with vector instructions, and no more.
            total += np.bitwise_count(changes.view(np.uint8)).view(np.uint16)
        else:
            total += np.bitwise_count(changes)
        fallen += np.bitwise_count(values[..., falls])
    # This sums each total's two bytes. The signals of one drive have fewer than 256 bits.
    total *= 0x101
    total >>= 8
    counts[:, driven] += total
    counts[:, cycles[falls] + 1] += fallen
