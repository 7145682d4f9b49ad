"""A program that runs again and again follows a route, and gives what the interpreter gives."""

import pickle
import warnings

import numpy as np
import pytest
from helpers import source
from hypothesis import given, settings
from random_programs import sound_program
from strategies import programs

import sapphire_sim
from sapphire_sim import Program, RunError, run
from sapphire_sim.core.route import Route
from sapphire_sim.support import bundle


@pytest.fixture
def followed(monkeypatch):
    """The runs that reached their route's end. Without this, equality might prove nothing."""
    runs, follow = [], Route.follow
    monkeypatch.setattr(Route, "follow", lambda *both: follow(*both) or runs.append(both))
    return runs


def outcome(program, **options):
    try:
        result = run(program, **options)
    except RunError as error:
        return str(error)
    with warnings.catch_warnings(record=True) as junk:
        warnings.simplefilter("always")
        polys = [result.poly(slot).tolist() for slot in range(result._core.slots)]
    saved = {name: list(value) for name, value in result.saved.items()}
    figures = repr(result), result.at(vdd=0.7).energy_nj, result.estimated_moduli
    return figures, result.warnings, dict(result.registers), saved, polys, len(junk)


def assert_as_first_runs(program, *changes):
    """Runs a program until it has a route, and then with each set of options."""
    for options in ({}, {}, {}, *changes):
        options = {"seed": 1, **changes[0], **options}
        unused = Program(type(program._code)(**fields_of(program._code)))
        assert outcome(program, **options) == outcome(unused, **options)


def fields_of(code):
    return {name: getattr(code, name) for name in code.__dataclass_fields__}


@pytest.mark.parametrize("name", bundle.programs())
def test_the_bundled_programs(name, followed):
    assert_as_first_runs(sapphire_sim.assemble(name), {"seed": 2}, {"seed": 3, "iteration": 7})
    assert len(followed) == 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_programs_that_branch_on_their_data(seed, followed):
    assert_as_first_runs(sound_program(seed)[0], {"seed": 2}, {"seed": 3}, {"seed": 4})
    assert followed


@pytest.mark.slow
@settings(max_examples=25)
@given(programs())
def test_any_random_program(text):
    program = sapphire_sim.assemble(text.replace(")\n", ")\nrandom (r0)\nrandom (r1)\n", 1))
    assert_as_first_runs(program, {"max_instructions": 99}, {"seed": 2})


def test_a_warning_or_a_fault_of_later_data_is_the_interpreters(followed):
    body = """load (poly = 64, 'x')
        poly_op (op = CONST_OR, poly_dst = 1, poly_src = 64)
        poly_op (op = ADD, poly_dst = 65, poly_src = 1)"""
    ones = np.ones(64, dtype=int)
    usual = {"inputs": {"x": ones}, "polys": {65: ones}, "registers": {"reg": 2}}
    for change, message in [
        ({"inputs": {"x": 8000 * ones}}, "x.npy holds 8000"),
        ({"registers": {"reg": 8192}}, "polynomial 1 holds 8193"),
        ({"polys": {65: 9000 * ones}}, "polys[65] holds 9000"),
        ({"inputs": {"x": ones[1:]}}, "63 value"),
        ({"max_instructions": 2}, "still running"),
    ]:
        program = sapphire_sim.assemble(source(body))
        assert_as_first_runs(program, usual, change)
        assert message in str(outcome(program, **usual | change))
    assert len(followed) == 5


def test_free_transfers_and_counters_have_no_share_in_anothers_route():
    body = """random (poly = 0, encoding = BINARY_0RED, 'm')
        transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)
        (poly = 1)[c0] = reg"""
    changes = {}, {"free_rw": True}, {"registers": {"c0": 5}}, {"registers": {"reg": 5}}
    assert_as_first_runs(sapphire_sim.assemble(source(body)), *changes)


def test_a_result_from_a_route_can_be_pickled(followed):
    program = sapphire_sim.assemble("newhope_512")
    *_, last = (run(program, seed=1) for _ in range(4))
    assert (len(followed), pickle.loads(pickle.dumps(last)).registers) == (1, last.registers)
