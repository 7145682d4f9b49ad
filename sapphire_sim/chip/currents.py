"""The current that a class of instruction draws, at the nominal point.

Each includes Sapphire's leakage, which `power.power_uw` exchanges for the chip's own.
"""

from sapphire_sim.chip.as_built import constants
from sapphire_sim.chip.description import ANY_MODULUS, FOLDING_MODULUS, Chip
from sapphire_sim.chip.timing import Speedup

_MULTIPLYING = ("mul", "const_mul", "mult_psi", "transform")


def is_measured(chip: Chip, power_class: str, q: int) -> bool:
    measured = chip.currents_ua[power_class]
    return ANY_MODULUS in measured or q in measured or bool(_given_ua(chip, power_class, q))


def current_ua(chip: Chip, power_class: str, q: int, speedup: Speedup | None = None) -> float:
    if given := _given_ua(chip, power_class, q):
        return given
    current = _sapphires_ua(chip, power_class, q)
    if chip.design.multiplier == "configurable" and power_class in _MULTIPLYING:
        current += _configurable_excess_ua(chip, q)
    if speedup is None:
        return current
    # No speed-up removes the work, so what is drawn above the floor is spread over the new cycles.
    if speedup.generator_pj is None:
        floor = min(current, current_ua(chip, "control", q))
        return floor + (current - floor) * speedup.factor
    floor = chip.supply.nominal_leakage_ua
    bits_ua = switching_ua(chip, speedup.generator_pj)
    return floor + max(0.0, (current - floor) * speedup.factor + bits_ua)


def switching_ua(chip: Chip, pj_per_cycle: float) -> float:
    """Gives the current that delivers so much energy in each cycle."""
    return pj_per_cycle * chip.supply.nominal_fmhz / chip.supply.nominal_vdd


def _given_ua(chip: Chip, power_class: str, q: int) -> float | None:
    given = chip.given_currents_ua.get(power_class)
    return (given.get(q) or given.get(ANY_MODULUS)) if given else None


def _sapphires_ua(chip: Chip, power_class: str, q: int) -> float:
    """Gives the measured current, or our estimate from the moduli nearest to q in width."""
    measured = chip.currents_ua[power_class]
    if found := measured.get(q) or measured.get(ANY_MODULUS):
        return found
    width = (q - 1).bit_length()
    distance = {m: abs(m.bit_length() - width) for m in measured if m != FOLDING_MODULUS}
    nearest = [measured[m] for m in distance if distance[m] == min(distance.values())]
    estimate = sum(nearest) / len(nearest)
    return min(estimate, measured[FOLDING_MODULUS]) if q.bit_count() == 1 else estimate


def _configurable_excess_ua(chip: Chip, q: int) -> float:
    """Gives what a general reduction draws beyond the dedicated one that Sapphire uses for q."""
    if not chip.has_dedicated_reduction(q):
        return 0.0
    dedicated = _sapphires_ua(chip, "mul", q) - _sapphires_ua(chip, "add_sub", q)
    general = constants("variants")["configurable_ua_per_bit"] * (q - 1).bit_length()
    return max(0.0, general - dedicated)
