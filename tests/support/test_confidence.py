"""Clopper and Pearson's interval."""

import math

import pytest
from scipy import stats

from sapphire_sim.support.confidence import interval


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999999])
@pytest.mark.parametrize(
    ("events", "trials"), [(1, 2), (1, 10), (9, 10), (500, 1000), (3, 10**12), (10**6, 10**9)]
)
def test_the_interval_equals_scipys(events, trials, confidence):
    tail = (1 - confidence) / 2
    expected = (
        stats.beta.ppf(tail, events, trials - events + 1),
        stats.beta.isf(tail, events + 1, trials - events),
    )
    assert interval(events, trials, confidence) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("trials", [1, 1000, 10**9])
def test_with_no_failures_or_no_successes_the_bound_is_one_sided(trials):
    bound = -math.expm1(math.log(0.05) / trials)
    assert interval(0, trials, 0.95) == pytest.approx((0, bound), rel=1e-9)
    assert interval(trials, trials, 0.95) == pytest.approx((1 - bound, 1), rel=1e-9)
