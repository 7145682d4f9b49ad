import math

import pytest
from helpers import run, table

from sapphire_sim import InputError, OperatingPoint
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.currents import current_ua

MUL = "poly_op (op = MUL, poly_dst = 0, poly_src = 64)"


@pytest.mark.parametrize(("vdd", "fmhz"), [(1.1, 72), (0.68, 12), (0.9, 0.032768), (1.21, 87.5)])
def test_energy_follows_the_formula(vdd, fmhz):
    def power_uw(current):
        leak = 11.728 * math.exp(3.0933 * vdd)
        return vdd * (leak + (current - 355.7) * (fmhz / 72) * (vdd / 1.1))

    energy_nj = (4 * power_uw(1815) + 68 * power_uw(7347)) / fmhz / 1000
    for result in run(MUL, vdd=vdd, fmhz=fmhz), run(MUL).at(vdd=vdd, fmhz=fmhz):
        assert result.point == OperatingPoint(vdd=vdd, fmhz=fmhz)
        assert result.energy_nj == pytest.approx(energy_nj, rel=1e-12)
        assert result.time_us == pytest.approx(72 / fmhz)
        assert result.power_uw == pytest.approx(1000 * energy_nj * fmhz / 72)


def test_the_leakage_fit_is_within_two_percent_of_the_measurements():
    for row in table("measurements/leakage.csv"):
        assert sapphire().supply.leakage_ua(float(row["vdd_v"])) == pytest.approx(
            float(row["leakage_ua"]), rel=0.021
        )


@pytest.mark.parametrize(("vdd", "fmhz"), [(0.68, 12), (0.75, 22), (0.89, 42), (1.1, 72)])
def test_the_default_clock_is_the_highest(vdd, fmhz):
    assert OperatingPoint(vdd=vdd).fmhz == fmhz
    with pytest.raises(InputError, match=f"at most {fmhz} MHz"):
        OperatingPoint(vdd=vdd, fmhz=fmhz + 0.001)


@pytest.mark.parametrize("value", [0, -1, math.nan, math.inf, 1e-320, "1.1", 1100, 10**400])
def test_impossible_points_are_refused(value):
    with pytest.raises(InputError, match=r"0\.68 to 1\.21"):
        OperatingPoint(vdd=value)
    with pytest.raises(InputError, match="at most 72"):
        OperatingPoint(fmhz=value)


@pytest.mark.parametrize(
    ("q", "current"),
    [
        (257, 7557),  # 3329 is the narrowest
        (18433, (8075 + 9046) / 2),  # 15 bits: between 12289 and 40961
        (114689, 8900),  # 120833, and not 65537
        (8192, 7347),  # 13 bits, as 7681, which draws less than 65537
        (32768, 7464),  # held to 65537's
    ],
)
def test_an_unmeasured_modulus_is_estimated_by_the_stated_rule(q, current):
    assert current_ua(sapphire(), "mul", q) == current
    assert run(MUL, f"config (n = 64, q = {q})\n").estimated_moduli == (q,)


def test_nothing_is_called_an_estimate_where_the_currents_were_measured():
    assert run(MUL).estimated_moduli == ()
    assert run("init (poly = 0)", "config (n = 64, q = 257)\n").estimated_moduli == ()


def test_the_listing_of_appendix_k_takes_about_the_cycles_that_the_chip_took():
    """Its one shift, five transforms, three copies and six products and sums: 4,176 measured."""
    transform = "mult_psi (poly = 1)\ntransform (mode = DIF_NTT, poly_dst = 33, poly_src = 1)\n"
    body = (
        "shift_poly (ring = x^N+1, poly_dst = 0, poly_src = 32)\n"
        + transform * 5
        + "poly_copy (poly_dst = 0, poly_src = 32)\n" * 3
        + "poly_op (op = MUL, poly_dst = 0, poly_src = 32)\n" * 6
    )
    assert run(body, "config (n = 128, q = 3329)\n").cycles == pytest.approx(4176, rel=0.02)


def test_every_figure_cites_a_source_and_every_class_has_a_current():
    for name in "model/cycles", "model/constants", "measurements/currents", "measurements/barrett":
        assert all(row["source"] for row in table(f"{name}.csv"))
    classes = {row["class"] for row in table("measurements/currents.csv")}
    assert {
        formula.power_class for each in sapphire().formulas.values() for formula in each
    } == classes
