"""Means and spreads over iterations, in constant memory."""

import math

from sapphire_sim.runner.result import Result

FIGURES = ("instructions", "cycles", "time_us", "power_uw", "energy_nj")


class Spread:
    """Welford's running mean and variance, with the extremes."""

    def __init__(self) -> None:
        self.count = 0
        self.total: float = 0  # stays an exact integer for counts
        self.least, self.greatest = math.inf, -math.inf
        self._mean = self._squares = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        change = value - self._mean
        self._mean += change / self.count
        self._squares += change * (value - self._mean)
        if value < self.least:
            self.least = value
        if value > self.greatest:
            self.greatest = value

    @property
    def mean(self) -> float:
        return self.least if self.least == self.greatest else self.total / self.count

    @property
    def deviation(self) -> float:
        """The sample standard deviation, or 0 for one value."""
        return math.sqrt(self._squares / max(1, self.count - 1))

    @property
    def standard_error(self) -> float:
        return self.deviation / math.sqrt(self.count)


class Summary:
    last: Result

    def __init__(self) -> None:
        self.figures = {name: Spread() for name in FIGURES}
        self.iterations = self.matches = self.mismatches = 0
        self.estimated_moduli: set[int] = set()

    def add(self, result: Result) -> None:
        self.last = result
        self.iterations += 1
        self.matches += result.matches
        self.mismatches += result.mismatches
        self.estimated_moduli.update(result.estimated_moduli)
        for name, spread in self.figures.items():
            spread.add(getattr(result, name))
