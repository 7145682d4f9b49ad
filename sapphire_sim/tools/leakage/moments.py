"""The moments of two groups, as the traces stream by, and the tests on them."""

from abc import ABC, abstractmethod
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.support import fast

Floats = NDArray[np.float64]
Pairs = NDArray[np.intp]  # The shape is (2, pairs), and each column names two samples.

T_THRESHOLD = 4.5
CONFIDENCE = 0.9999  # The difference of means is tested at this level.
_LEAST_VARIANCE = 1e-9  # With this floor, constants that differ give a large but finite t.
_CHUNK_VALUES = 1 << 15  # So many products at a time stay in the CPU's cache.
_SECONDS_A_SAMPLE = 1e-9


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


def sums_about(origin: Floats, rows: NDArray[Any], chosen: NDArray[np.intp]) -> Floats:
    """Sums the chosen rows' differences from an origin, and the squares of those."""
    both = np.empty((2, len(origin)))
    size = 2 * _CHUNK_VALUES // (len(chosen) + 1) + 1
    for start in range(0, len(origin), size):
        part = slice(start, start + size)
        own = rows[chosen, part].astype(np.float64)
        own -= origin[part]
        both[:, part] = own.sum(axis=0), np.einsum("ij,ij->j", own, own)
    return both


class Welch(ABC):
    """Welch's t-test on each column of a figure. It keeps sums, so that batches merge by adding."""

    def __init__(self) -> None:
        self.counts = np.zeros((2, 1))

    @abstractmethod
    def add(self, rows: NDArray[Any], groups: NDArray[Any]) -> None: ...

    @abstractmethod
    def _means_and_variances(self) -> tuple[Floats, Floats]:
        """Gives a row of each for each group. The means may lack a term that the groups share."""

    @property
    def difference(self) -> Floats:
        first, second = self._means_and_variances()[0]
        return first - second  # type: ignore[no-any-return]

    @property
    def standard_error(self) -> Floats:
        """The standard error of the difference of means."""
        variances = self._means_and_variances()[1]
        error: Floats = np.sqrt((np.maximum(variances, _LEAST_VARIANCE) / self.counts).sum(axis=0))
        return error

    @property
    def t(self) -> Floats:
        return self.difference / self.standard_error


class Moments(Welch):
    """The first-order test, on integers. Their sums are exact, so batching changes nothing."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self._sums, self._squares = np.zeros((2, 2, columns))
        self._origin: Floats | None = None  # Subtracting the first row keeps the sums small.

    def add(self, rows: NDArray[Any], groups: NDArray[Any]) -> None:
        if self._origin is None:
            self._origin = rows[0].astype(np.float64)
        # Only samples are many enough to compile for.
        twin = rows.dtype == np.int16 and fast.twin(__name__, _SECONDS_A_SAMPLE * rows.size)
        for group in 0, 1:
            (own,) = (groups == group).nonzero()
            sums, squares = (twin.sums_about if twin else sums_about)(self._origin, rows, own)
            self.counts[group] += len(own)
            self._sums[group] += sums
            self._squares[group] += squares

    def _means_and_variances(self) -> tuple[Floats, Floats]:
        variances = (self._squares - self._sums**2 / self.counts) / (self.counts - 1)
        return self._sums / self.counts, variances


class ProductMoments(Welch):
    """The second-order test, on the product of two samples, each less the mean of its group.

    A sample that is paired with itself gives the univariate test, on centred squares. As in
    Schneider and Moradi's "Leakage Assessment Methodology", the mean and the variance of the
    product come from central moments, so one pass is enough and they are divided by n.
    """

    def __init__(self, samples: int, pairs: Pairs) -> None:
        super().__init__()
        self._pairs = pairs
        # The sums are taken about a trace of the same group. That is within a few deviations of the
        # mean, so little cancels when they are centred.
        self._origins, self._sums, self._squares = np.zeros((3, 2, samples))
        self._products = np.zeros((4, 2, pairs.shape[1]))  # of xy, x²y, xy² and x²y²

    def add(self, rows: NDArray[Any], groups: NDArray[Any]) -> None:
        for group in np.unique(groups):
            own = rows[groups == group]
            if not self.counts[group]:
                self._origins[group] = own[0]
            self.counts[group] += len(own)
            own = own - self._origins[group]
            self._sums[group] += own.sum(axis=0)
            self._squares[group] += np.einsum("ij,ij->j", own, own)
            size = _CHUNK_VALUES // len(own) + 1
            for start in range(0, self._pairs.shape[1], size):
                x, y = (own.take(each, axis=1) for each in self._pairs[:, start : start + size])
                xy, sums = x * y, self._products[:, group, start : start + size]
                sums[0] += xy.sum(axis=0)
                for total, factor in zip(sums[1:], (x, y, xy), strict=True):
                    total += np.einsum("ij,ij->j", xy, factor)

    def _means_and_variances(self) -> tuple[Floats, Floats]:
        (x, y), (xx, yy) = (
            (sums / self.counts)[:, self._pairs].swapaxes(0, 1)
            for sums in (self._sums, self._squares)
        )
        xy, xxy, xyy, xxyy = self._products / self.counts
        covariance = xy - x * y
        fourth = (
            xxyy - 2 * (y * xxy + x * xyy) + y**2 * xx + x**2 * yy + x * y * (4 * xy - 3 * x * y)
        )
        return covariance, fourth - covariance**2
