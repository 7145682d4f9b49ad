"""The Saber ASIC, against schoolbook products, Saber's known answers and its paper's figures."""

import math

import numpy as np
import pytest
from helpers import SHARED, needs_vectors
from hypothesis import given, settings
from hypothesis import strategies as st
from ring_products import extreme_polynomials, schoolbook

import sapphire_sim
from sapphire_sim import InputError, protocols
from sapphire_sim.protocols.saber_asic import commands_of
from sapphire_sim.rivals.saber_asic.commands import Recorder
from sapphire_sim.rivals.saber_asic.multiplier import Multiplier

STEPS = ("keygen", "encaps", "decaps")


def round_trip(name="Saber", chip="saber-asic", **options):
    scheme = protocols.scheme(name, chip=chip, seed=4, **options)
    keys = scheme.keygen()
    sent = scheme.encaps(keys.public_key)
    received = scheme.decaps(keys.secret_key, sent.ciphertext)
    false = scheme.decaps(keys.secret_key, sent.ciphertext[::-1])
    assert sent.shared_secret == received.shared_secret != false.shared_secret
    data = keys.public_key, keys.secret_key, sent.ciphertext, sent.shared_secret
    return (*data, false.shared_secret), [each.cost for each in (keys, sent, received, false)]


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(extreme_polynomials(0, 8191), extreme_polynomials(-8, 7)), min_size=1, max_size=4
    ),
    st.sampled_from([1, 2, 4, 16, 64]),
)
def test_a_rows_lazy_sum_equals_schoolbook_products_in_its_low_13_bits(pairs, multipliers):
    multiplier = Multiplier(multipliers)
    for _ in range(2):  # Interpolation leaves the product cache empty.
        for public, secret in pairs:
            multiplier.evaluate(public, secret)
            multiplier.accumulate()
        row, cycles = multiplier.interpolate()
        expected = sum(schoolbook(public, secret) for public, secret in pairs)
        assert ((row % 8192).tolist(), cycles) == ((expected % 8192).tolist(), 70)


@pytest.mark.parametrize(("multipliers", "cycles"), [(2, 2176), (4, 1168), (8, 664), (64, 223)])
def test_the_macs_loop_follows_the_papers_formula(multipliers, cycles):
    assert Multiplier(multipliers).accumulate() == cycles


def test_the_steps_are_near_the_papers_and_a_false_ciphertext_takes_as_long():
    _, costs = round_trip()
    assert [cost.cycles for cost in costs[:3]] == pytest.approx([14642, 18984, 23388], rel=0.015)
    assert [cost.breakdown["mac"] for cost in costs[:3]] == [9 * 1168, 12 * 1168, 15 * 1168]
    # These are the words in and out, and 24 for each of 37, 48 and 39 permutations.
    assert [cost.breakdown["keccak"] for cost in costs[:3]] == [1596, 2028, 1676]
    assert (costs[3].cycles, costs[3].actions) == (costs[2].cycles, costs[2].actions)


@pytest.mark.parametrize(
    ("name", "keys", "changes"),
    [
        ("Saber", {}, {}),
        ("Saber", {"mac_multipliers": 16}, {}),
        ("LightSaber", {}, {}),
        ("Saber", {}, {"mu": 4, "et": 7}),
        ("FireSaber", {}, {"l": 1}),
    ],
)
def test_the_bytes_are_those_on_sapphire(name, keys, changes):
    chip = {"design": "saber-asic", **keys}
    assert round_trip(name, chip, **changes)[0] == round_trip(name, None, **changes)[0]


@needs_vectors
@pytest.mark.slow
@pytest.mark.parametrize("name", ["Saber", "LightSaber"])
def test_known_answers(name):
    found = sapphire_sim.kat(SHARED / f"kat/rsp/{name}-r3.rsp", chip="saber-asic").to_dict()
    assert (found["passed"], found["skipped"]) == (10, 0)
    assert found.get("extrapolated") == (None if name == "Saber" else [name])


def test_energy_is_known_only_where_it_was_measured():
    _, costs = round_trip(vdd=0.7)
    assert [c.energy_nj for c in costs[:3]] == pytest.approx([444.1, 579.4, 724.5], rel=0.009)
    assert costs[0].energy_breakdown_nj == {}
    assert (costs[0] + costs[1]).energy_nj == pytest.approx(costs[0].energy_nj + costs[1].energy_nj)
    elsewhere = [
        costs[0].at(vdd=1.1),
        costs[0].at(vdd=0.7, fmhz=20),
        round_trip("LightSaber", vdd=0.7)[1][0],
        round_trip(chip=["saber-asic", "mac_multipliers=8"], vdd=0.7)[1][0],
    ]
    assert all(math.isnan(cost.energy_nj) and math.isnan(cost.power_uw) for cost in elsewhere)
    assert elsewhere[0].time_us == costs[0].cycles / 160


@pytest.mark.parametrize("step", STEPS)
def test_every_operand_is_in_the_memory_and_a_result_is_consecutive(step):
    for _, reads, writes in commands_of("Saber", step).commands:
        assert all(0 <= address < 1024 for each in (*reads, writes) for address in each)
        assert (np.diff(writes) == 1).all()
        assert not any(np.isin(each, writes).any() for each in reads)


def test_the_memory_holds_1024_live_words_and_no_more():
    def listed(words):
        recorder = Recorder()
        recorder.issue("SEND", recorder.random_bytes(8 * 1000))  # These are dead by the next.
        first, second = recorder.random_bytes(8 * 1000), recorder.random_bytes(8 * (words - 1000))
        recorder.issue("SEND", first + second)
        return recorder.placed("it")

    assert listed(1024).memory_words == 1024
    with pytest.raises(InputError, match="it needs 1,025 words at once"):
        listed(1025)


def test_a_malformed_secret_key_is_refused_as_on_sapphire():
    (_, secret_key, ciphertext, *_), _ = round_trip()
    with pytest.raises(InputError, match="holds a coefficient of size 16"):
        protocols.scheme("Saber", chip="saber-asic").decaps(b"\x10\0" + secret_key[2:], ciphertext)
