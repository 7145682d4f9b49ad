"""Supply current by power class and modulus, at the nominal operating point."""

import functools

from sapphire_sim.support import bundle

_ANY_MODULUS = 0
# Reduction modulo 2**16 + 1 is one addition and one subtraction: nearly free, and untypical.
_FOLDING_MODULUS = 65537

_MEASURED_UA: dict[str, dict[int, float]] = {}
for _row in bundle.read_table("measurements/currents.csv"):
    _by_modulus = _MEASURED_UA.setdefault(_row["class"], {})
    _by_modulus[int(_row["q"] or _ANY_MODULUS)] = float(_row["current_ua"])


def is_measured(power_class: str, q: int) -> bool:
    return _ANY_MODULUS in _MEASURED_UA[power_class] or q in _MEASURED_UA[power_class]


@functools.lru_cache(maxsize=4096)
def current_ua(power_class: str, q: int) -> float:
    """The measured current, or else our estimate from the measured moduli nearest in width."""
    measured = _MEASURED_UA[power_class]
    if is_measured(power_class, q):
        return measured.get(q) or measured[_ANY_MODULUS]
    width = (q - 1).bit_length()
    distance = {m: abs(m.bit_length() - width) for m in measured if m != _FOLDING_MODULUS}
    nearest = [measured[m] for m in distance if distance[m] == min(distance.values())]
    estimate = sum(nearest) / len(nearest)
    return min(estimate, measured[_FOLDING_MODULUS]) if q.bit_count() == 1 else estimate
