"""Compiles a twin's function, with a disk cache whose faults only cost time."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own stops the run at a damaged file or a full disk, and never replaces the file."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):  # Saving reads the index too.
            super().save_overload(signature, result)


def cached(signature: Any = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Stands for `numba.njit(signature, cache=True)`, which has no way to name a cache."""

    def compile_(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(**options)(function)
        dispatcher._cache = _Cache(function)
        if signature is not None:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
        return dispatcher

    return compile_
