"""The Kyber FPGA, against schoolbook products, Kyber's known answers and its paper's figures."""

import math

import numpy as np
import pytest
from helpers import SHARED, needs_vectors
from hypothesis import given, settings
from hypothesis import strategies as st
from ring_products import extreme_polynomials, schoolbook

import sapphire_sim
from sapphire_sim import OperatingPoint, protocols
from sapphire_sim.chip.reading import accelerator_from
from sapphire_sim.protocols.catalogue import rival_for
from sapphire_sim.rivals.kyber_fpga import Datapath
from sapphire_sim.rivals.meter import Meter

Q = 7681
POLYS = extreme_polynomials(0, Q - 1)
# These are the paper's Table 3, and its ten times in microseconds.
COMMANDS = ("PM_PWM", "PV_NTT", "PV_INTT", "PV_PWM", "PV_MADD", "POLY_MSUB", "POLY_MADD2")
TABLE_3 = [1036, 2060, 2060, 524, 524, 268, 268, 4109, 4109, 4109, 1037, 1037, 269, 269]
TIMES = [23.1, 28.3, 20.0, 16.7, 54.5, 55.5, 48.1, 31.0, 17.1, 55.7]


def datapath(k, **places):
    rival = rival_for(accelerator_from("kyber-fpga"), f"Kyber-v1-{256 * k}", {})
    fpga = Datapath(Meter(rival, OperatingPoint(chip=rival), None))
    for place, polys in places.items():
        fpga.write(place, polys)
    return fpga


@settings(max_examples=25)
@given(
    st.sampled_from([2, 4]).flatmap(
        lambda k: st.lists(st.tuples(POLYS, POLYS), min_size=k, max_size=k)
    ),
    POLYS,
    POLYS,
)
def test_an_inner_product_equals_schoolbook_products(pairs, first, second):
    b, s = zip(*pairs, strict=True)
    fpga = datapath(len(pairs), b=b, u=b, s=s, e2=first, m=second)
    product = sum(schoolbook(*pair) for pair in pairs)
    fpga.pv_ntt("s")
    fpga.masked_message()
    assert fpga.read("v", 1)[0].tolist() == ((product + first + second) % Q).tolist()
    fpga.noisy_message()
    assert fpga.read("m", 1)[0].tolist() == ((first + second) % Q).tolist()


@pytest.mark.parametrize("k", [2, 4])
def test_the_accumulator_holds_the_greatest_sum(k):
    fpga = datapath(k, A=np.full((k * k, 256), Q - 1), s=np.full((k, 256), Q - 1))
    fpga.pm_pwm("t", "A", "s")
    assert (fpga.read("t", k) == k).all()


def test_the_transform_evaluates_at_the_odd_powers_of_62_in_bit_reversed_order():
    fpga = datapath(2, s=np.eye(256, dtype=int)[[1, 2]])
    fpga.pv_ntt("s")
    roots = [pow(62, 2 * int(f"{i:08b}"[::-1], 2) + 1, Q) for i in range(256)]
    assert fpga.read("s", 2).tolist() == [roots, [root**2 % Q for root in roots]]


def test_table_3_is_exact_and_the_ten_times_are_near(cli):
    checks = cli("validate", "--chip", "kyber-fpga", "--json").json["checks"]
    cycles, times = ([c for c in checks if c["unit"] == unit] for unit in ("cycles", "us"))
    assert [c["quantity"] for c in cycles] == [*COMMANDS] * 2
    assert [c["simulated"] for c in cycles] == TABLE_3
    assert [c["simulated"] for c in times] == pytest.approx(TIMES, rel=0.005)
    assert not any(c["misses"] for c in checks)


@pytest.mark.parametrize(
    ("name", "changes", "fmhz", "cycles"),
    [
        ("Kyber-v1-512", {}, 246, [5680, 10592, 10592 + 4912]),
        ("Kyber-v1-1024", {}, 240, [13364, 20840, 20840 + 7476]),
        ("Kyber-v1-512", {"eta1": 3, "eta2": 2, "du": 10}, 246, [5680, 10592, 10592 + 4912]),
    ],
)
def test_the_steps_give_sapphires_bytes_and_no_energy(name, changes, fmhz, cycles):
    results = []
    for chip in None, "kyber-fpga":
        scheme = protocols.scheme(name, chip=chip, seed=2, **changes)
        keys = scheme.keygen()
        sent = scheme.encaps(keys.public_key)
        received = scheme.decaps(keys.secret_key, sent.ciphertext)
        junk = scheme.decaps(b"\xff" * len(keys.secret_key), sent.ciphertext[::-1])
        secrets = received.shared_secret, junk.shared_secret
        results.append((keys.public_key, keys.secret_key, sent.ciphertext, *secrets))
    assert results[0] == results[1]
    assert [each.cost.cycles for each in (keys, sent, received)] == cycles
    assert (keys.cost.point.vdd, keys.cost.time_us) == (None, cycles[0] / fmhz)
    assert math.isnan(keys.cost.energy_nj) and keys.cost.at(fmhz=100).time_us == cycles[0] / 100


@needs_vectors
@pytest.mark.slow
@pytest.mark.parametrize("size", [512, 1024])
def test_known_answers(size):
    found = sapphire_sim.kat(SHARED / f"kat/rsp/Kyber{size}-r1.rsp", chip="kyber-fpga").to_dict()
    assert (found["passed"], found["skipped"]) == (10, 0)
