"""The JSON report. Keys may be added, but none ever changes or goes."""

import math

from sapphire_sim.support.distribution import Distribution

SCHEMA = 1
HISTOGRAM_BINS = 20


def known(figure: float) -> float | None:
    """Gives None for NaN, which stands for a figure that no paper supports."""
    return None if math.isnan(figure) else figure


def spread_json(spread: Distribution) -> dict[str, object]:
    return {key: value for key, value in spread.statistics().items() if key != "mean"}


def histogram_json(spread: Distribution) -> list[dict[str, float]]:
    return [each._asdict() for each in spread.bins(HISTOGRAM_BINS)]
