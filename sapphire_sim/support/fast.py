"""Decides when to load the compiled twins of the extra `fast`. They change no result.

A twin is a module NAME_fast.py beside its plain one, and only such modules import numba. Loading
the first takes most of a second, so it waits until the plain code has cost, or will cost, as much.
"""

import functools
import importlib
import importlib.util
import os
from collections import defaultdict
from typing import Any

from sapphire_sim.errors import InputError, shown

VARIABLE = "SAPPHIRE_SIM_FAST"
_REPAID_SECONDS = 1.0

_plain_seconds: dict[str, float] = defaultdict(float)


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
    _plain_seconds[module] += seconds
    if setting() == "always" or (_plain_seconds[module] >= _REPAID_SECONDS and setting() == "auto"):
        return _loaded(module)
    return None


@functools.cache
def _loaded(module: str) -> Any:
    return importlib.import_module(f"{module}_fast")
