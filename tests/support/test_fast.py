"""When a compiled twin is loaded. The twins here are empty modules, and numba is a stand-in."""

import functools
import sys
from collections import defaultdict
from types import SimpleNamespace

import pytest

from sapphire_sim.errors import InputError
from sapphire_sim.support import fast


@pytest.fixture(autouse=True)
def new_process(monkeypatch, folder):
    monkeypatch.delenv(fast.VARIABLE, raising=False)
    monkeypatch.setattr(fast, "_plain_seconds", defaultdict(float))
    monkeypatch.setattr(fast, "_repaying", set())
    for name in "setting", "_loaded":
        monkeypatch.setattr(fast, name, functools.cache(getattr(fast, name).__wrapped__))
    numba = SimpleNamespace(__spec__=object(), config=SimpleNamespace(DISABLE_JIT=False))
    for name, module in ("numba", numba), ("one_fast", "one"), ("two_fast", "two"):
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.syspath_prepend(folder)


def test_twins_load_once_all_the_plain_code_together_has_cost_a_second():
    assert not any(fast.twin(name, 0.001) for name in ["one", "two"] * 490)
    assert [fast.twin(name, 0.001) for name in ["one", "two"] * 30][-2:] == ["one", "two"]


def test_a_twin_that_has_little_to_do_stays_unloaded():
    assert fast.twin("one", 5) == "one"
    assert fast.twin("two", 0.001) is None
    assert fast.twin("two", 0.1) == "two"


def test_announced_work_counts_before_it_is_done_but_not_twice():
    for _ in range(5):
        with fast.repeated(50):
            assert fast.twin("one", 0.01) is None
    with fast.repeated(200):
        assert fast.twin("one", 0.01) is None
    assert fast.twin("one", 0) == "one"


@pytest.mark.parametrize(("chosen", "seconds", "twin"), [("never", 99, None), ("always", 0, "one")])
def test_the_variable_overrules_the_cost(monkeypatch, chosen, seconds, twin):
    monkeypatch.setenv(fast.VARIABLE, chosen)
    assert fast.twin("one", seconds) == twin


def test_an_unknown_setting_is_refused(monkeypatch):
    monkeypatch.setenv(fast.VARIABLE, "yes")
    with pytest.raises(InputError, match="auto, always or never"):
        fast.twin("one", 0)


@pytest.mark.parametrize("cause", ["needs numba", "NUMBA_DISABLE_JIT", "cannot cache", "NumPy"])
@pytest.mark.parametrize("chosen", ["auto", "always"])
def test_a_useless_numba_is_an_error_only_if_demanded(monkeypatch, folder, chosen, cause):
    monkeypatch.setenv(fast.VARIABLE, chosen)
    error = "ImportError" if cause == "NumPy" else "RuntimeError"
    (folder / "broken_fast.py").write_text(f"raise {error}('cannot cache, or needs another NumPy')")
    sys.modules["numba"].config.DISABLE_JIT = cause == "NUMBA_DISABLE_JIT"
    if cause == "needs numba":
        monkeypatch.setitem(sys.modules, "numba", None)
    if chosen == "auto":
        assert fast.twin("broken", 99) is None
    else:
        with pytest.raises(InputError, match=cause):
            fast.twin("broken", 99)


def test_a_cached_name_follows_the_sources_that_it_is_made_from(monkeypatch, folder):
    monkeypatch.setitem(sys.modules, "table", SimpleNamespace(__file__=folder / "table.py"))
    names = []
    for text in "A = 1", "A = 2", "A = 1":
        (folder / "table.py").write_text(text)
        names.append(fast.made_from("table")(lambda: None).__qualname__)
    assert names[0] == names[2] != names[1]
