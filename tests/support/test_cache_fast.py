"""A damaged or full cache of compiled code changes no result."""

import importlib
import sys

import pytest

pytest.importorskip("numba")
pytestmark = pytest.mark.slow

TWIN = """from sapphire_sim.support.cache_fast import cached
@cached()
def double(x):
    return 2 * x
"""


@pytest.fixture
def load(folder, monkeypatch):
    """Imports the twin afresh, and gives its result and whether the cache had it."""
    (folder / "doubling.py").write_text(TWIN)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(folder / "cache"))

    def call():
        double = importlib.import_module("doubling").double
        found = double(21), any(double.stats.cache_hits.values())
        del sys.modules["doubling"]
        return found

    return call


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_file_is_replaced(load, folder, ending):
    assert [load(), load()] == [(42, False), (42, True)]
    (path,) = folder.rglob(f"*.{ending}")
    path.write_bytes(path.read_bytes()[:40])
    assert [load(), load()] == [(42, False), (42, True)]


def test_a_full_disk_only_costs_the_compilation(load, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", full)
    assert [load(), load()] == [(42, False)] * 2
