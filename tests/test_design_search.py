"""The design study's search. tests/test_docs.py runs all of it."""

import design_search
import pytest
from design_search import KEM, Search, Trial, Workload, descend


def test_the_descent_returns_to_an_axis_that_another_has_opened():
    energies = {(0, 0): 5, (1, 0): 6, (0, 1): 4, (1, 1): 3}

    def choose(best, chips):
        trials = (Trial(keys, 0, energies[keys["a"], keys["b"]], None) for keys in chips)
        return min([best, *trials], key=lambda trial: trial.cost)

    axes = [lambda best: [{"a": 0}, {"a": 1}], lambda best: [{"b": 0}, {"b": 1}]]
    assert descend(Trial({"a": 0, "b": 0}, 0, 5, None), axes, choose).keys == {"a": 1, "b": 1}


def test_a_chip_that_cannot_hold_the_modulus_is_refused():
    assert Search(Workload(KEM, "python")).trial({"entry_bits": 11}) is None


def test_wrong_bytes_are_no_refusal(monkeypatch):
    right = design_search.expected_bytes
    monkeypatch.setattr(design_search, "expected_bytes", lambda name, n: right(name, n + 1))
    with pytest.raises(AssertionError, match="is wrong on"):
        Search(Workload(KEM, "python")).trial({})
