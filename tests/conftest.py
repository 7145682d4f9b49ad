import contextlib
import io
import json
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from sapphire_sim.cli.dispatch import execute
from sapphire_sim.soc.host.loadable import assembled
from sapphire_sim.support import fast

# Seeded, so that a failure repeats. `--hypothesis-profile thorough` explores afresh.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=150, **_COMMON)
settings.register_profile("thorough", max_examples=5000, **_COMMON)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every test that is not marked slow is selected by `-m quick`."""
    for item in items:
        if not item.get_closest_marker("slow"):
            item.add_marker("quick")
        if "either_way" in item.fixturenames or item.path.stem.endswith("_fast"):
            item.add_marker("compiled")


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test has an empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["never", pytest.param("always", marks=pytest.mark.slow)])
def either_way(request, monkeypatch):
    """Runs a test with the plain code, and then with its compiled twins."""
    if request.param == "always":
        pytest.importorskip("numba")
    monkeypatch.setattr(fast, "setting", lambda: request.param)


@pytest.fixture
def cli():
    """The command line, in this process and below the net that hides tracebacks."""

    def call(*arguments):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = execute([str(argument) for argument in arguments])
        return Done(status, out.getvalue(), err.getvalue())

    return call


@pytest.fixture
def routines_loaded(monkeypatch):
    """Collects the object code of each routine that a host loads."""
    loaded = {}
    monkeypatch.setattr(
        "sapphire_sim.soc.host.driver.assembled",
        lambda routine, chip: loaded.setdefault(routine, assembled(routine, chip)),
    )
    return loaded.values()
