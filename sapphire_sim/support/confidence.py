"""Clopper and Pearson's exact interval for a probability, from a count of events in trials."""

import math

import numpy as np

_DEVIATIONS = 40  # Further than this from the mean, the binomial's terms are lost in rounding.


def interval(events: int, trials: int, confidence: float) -> tuple[float, float]:
    """Gives the two-sided interval, or a one-sided bound if no trial or every trial is an event."""
    tail = (1 - confidence) / (2 if 0 < events < trials else 1)
    low = _solve(events - 1, trials, 1 - tail) if events else 0.0
    return low, _solve(events, trials, tail) if events < trials else 1.0


def _solve(most: int, trials: int, chance: float) -> float:
    """Finds the probability at which `chance` is the chance of at most `most` events."""
    low, high = 0.0, 1.0
    while high - low > 1e-12 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if _at_most(most, trials, middle) > chance else (low, middle)
    return high


def _at_most(most: int, trials: int, probability: float) -> float:
    """Gives the binomial distribution function at `most`.

    It works from the ratios of neighbouring terms, which lose no digits however many the trials.
    """
    mean = trials * probability
    half_width = _DEVIATIONS * (math.sqrt(mean * (1 - probability)) + 1)
    first, last = max(0, int(mean - half_width)), min(trials, int(mean + half_width))
    if not first <= most < last:
        return float(most >= last)
    counts = np.arange(first, last)
    ratios = (trials - counts) / (counts + 1) * (probability / (1 - probability))
    logarithms = np.concatenate(([0], np.log(ratios).cumsum()))
    terms = np.exp(logarithms - logarithms.max())
    return float(terms[: most - first + 1].sum() / terms.sum())
