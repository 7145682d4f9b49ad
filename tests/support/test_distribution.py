"""Statistics from tallies."""

import numpy as np
import pytest

from sapphire_sim.support.distribution import Distribution


@pytest.mark.parametrize("kind", [int, float])
def test_statistics_equal_numpys_however_the_values_come(kind):
    values = (np.random.default_rng(1).normal(0, 2e4, 150_001) // 3 * 3).astype(kind)
    whole, pieces = Distribution(), Distribution()
    whole.add_all(values)
    for piece in np.array_split(values[:5:-1], 9):
        pieces.add_all(piece)
    for value in values[:6].tolist():
        pieces.add(value)
    found = whole.statistics()
    assert found == pieces.statistics()
    assert (found["min"], found["max"]) == (values.min(), values.max())
    assert (found["mean"], found["std"]) == pytest.approx((values.mean(), values.std(ddof=1)))
    for percent, value in found["percentiles"].items():
        assert value == np.percentile(values, int(percent), method="inverted_cdf")
    bins = whole.bins(20)
    edges = [each.low for each in bins] + [bins[-1].high + 1e-6]
    assert [each.count for each in bins] == np.histogram(values, edges)[0].tolist()
