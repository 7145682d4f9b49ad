"""Decides when to load the compiled twins of the extra `fast`. They change no result.

A twin is a module NAME_fast.py beside its plain one, and only such modules import numba. Loading
the first takes most of a second, so it waits until the plain code has cost, or will cost, as much.
Each later one loads far sooner, and needs only a small share of that cost.
"""

import contextlib
import functools
import hashlib
import importlib
import importlib.util
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from sapphire_sim.errors import InputError, shown

VARIABLE = "SAPPHIRE_SIM_FAST"
_REPAID_SECONDS = 1.0  # of all modules together
_OWN_SECONDS = 0.02  # of the module itself

_Function = TypeVar("_Function", bound=Callable[..., Any])

_plain_seconds: dict[str, float] = defaultdict(float)
_repaying: set[str] = set()


@functools.cache
def setting() -> str:
    """Gives "auto", "always" or "never". Workers inherit it with the environment."""
    chosen = os.environ.get(VARIABLE) or "auto"
    if chosen not in ("auto", "always", "never"):
        raise InputError(f"{VARIABLE} is auto, always or never, not {shown(chosen)}")
    if chosen == "never" or importlib.util.find_spec("numba"):
        return chosen
    if chosen == "always":
        raise InputError(f"{VARIABLE}=always needs numba: pip install 'sapphire-sim[fast]'")
    return "never"


def twin(module: str, seconds: float) -> Any:
    """Gives the compiled twin of a module, or None while the plain one is to be used.

    `seconds` is roughly what the plain code would take for the work at hand, or for the work that
    the caller knows is coming.
    """
    chosen = setting()
    if chosen == "never":
        return None
    if chosen == "auto" and module not in _repaying:
        before = _plain_seconds[module]
        _plain_seconds[module] = before + seconds
        # Most calls are far too short to change the decision, and must not pay for making it.
        if before // _OWN_SECONDS != (before + seconds) // _OWN_SECONDS:
            _decide(_plain_seconds)
        if module not in _repaying:
            return None
    return _loaded(module)


@contextlib.contextmanager
def repeated(times: float) -> Iterator[None]:
    """Announces that work like the block's will follow so many more times."""
    before = defaultdict(float, _plain_seconds)
    yield
    _decide({name: now + times * (now - before[name]) for name, now in _plain_seconds.items()})


def _decide(seconds: Mapping[str, float]) -> None:
    if _repaying or sum(seconds.values()) >= _REPAID_SECONDS:
        _repaying.update([name for name, own in seconds.items() if own >= _OWN_SECONDS])


@functools.cache
def _loaded(module: str) -> Any:
    """Loads a twin. Under "auto", a numba that cannot serve must not stop a run that needs none.

    It may have come with another package and not suit this NumPy, or have nowhere to cache.
    """
    try:
        if importlib.import_module("numba").config.DISABLE_JIT:
            raise RuntimeError("NUMBA_DISABLE_JIT is set")
        return importlib.import_module(f"{module}_fast")
    except (ImportError, RuntimeError) as error:
        if setting() == "auto":
            return None
        raise InputError(f"{VARIABLE}=always, but numba cannot be used: {error}") from error


def made_from(*modules: str) -> Callable[[_Function], _Function]:
    """Names the other modules that a function is compiled from, which numba would not watch.

    Put it under `cached`. It adds their digest to the name under which the function is cached.
    """

    def rename(function: _Function) -> _Function:
        files = (Path(str(sys.modules[name].__file__)) for name in modules)
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in files))
        function.__qualname__ += f"_{digest.hexdigest()[:16]}"
        return function

    return rename
