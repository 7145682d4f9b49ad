"""The means and variances of two groups, as the traces stream by, and the tests on them."""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

T_THRESHOLD = 4.5
CONFIDENCE = 0.9999  # The difference of means is tested at this level.
_LEAST_VARIANCE = 1e-9  # With this floor, constants that differ give a large but finite t.


def critical_t(degrees: int) -> float:
    """Gives Student's two-sided quantile (Cornish-Fisher series), to 0.1% from 20 degrees up."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))


class Moments:
    """The moments of two groups of integers. Their sums are exact, so batching changes nothing."""

    def __init__(self, columns: int) -> None:
        self.counts = np.zeros((2, 1))
        self._sums, self._squares = np.zeros((2, 2, columns))
        self._origin: Floats | None = None  # Subtracting the first row keeps the sums small.

    def add(self, rows: NDArray[Any], groups: NDArray[Any]) -> None:
        if self._origin is None:
            self._origin = rows[0].astype(np.float64)
        for group in 0, 1:
            own = rows[groups == group] - self._origin
            self.counts[group] += len(own)
            self._sums[group] += own.sum(axis=0)
            self._squares[group] += np.einsum("ij,ij->j", own, own)

    @property
    def means(self) -> Floats:
        assert self._origin is not None
        return self._origin + self._sums / self.counts

    @property
    def difference(self) -> Floats:
        first, second = self._sums / self.counts
        return first - second  # type: ignore[no-any-return]

    @property
    def standard_error(self) -> Floats:
        """The standard error of the difference of means."""
        variances = (self._squares - self._sums**2 / self.counts) / (self.counts - 1)
        error: Floats = np.sqrt((np.maximum(variances, _LEAST_VARIANCE) / self.counts).sum(axis=0))
        return error

    @property
    def t(self) -> Floats:
        """Welch's t statistic."""
        return self.difference / self.standard_error
