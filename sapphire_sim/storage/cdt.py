"""Cumulative distribution tables: reading them, checking them, and making Gaussian ones."""

import itertools
import math
import numbers
import os
from collections.abc import Iterable, Sequence
from typing import cast

from sapphire_sim.errors import InputError, Location
from sapphire_sim.storage import npy
from sapphire_sim.support import disk, limits, text

_MAX_PRECISION = 32
_LARGEST_ENTRY = 1 << (_MAX_PRECISION - 1)


def check_cdt(entries: Iterable[object], name: str) -> tuple[int, ...]:
    """Checks a CDT that was given as values, and gives its entries as integers."""
    checked = []
    for entry in itertools.islice(entries, limits.CDT_ENTRIES + 1):
        if not isinstance(entry, numbers.Real) or entry % 1 != 0:
            raise InputError(f"{name} holds {entry!r}, which is not an integer")
        checked.append((int(cast(float, entry)), None))
    return _check(checked, name)


def _check(entries: Sequence[tuple[int, Location | None]], name: str) -> tuple[int, ...]:
    if not entries:
        raise InputError(f"{name} has no entries: a CDT lists 1 to {limits.CDT_ENTRIES} integers")
    if len(entries) > limits.CDT_ENTRIES:
        raise InputError(f"{name} has more than the {limits.CDT_ENTRIES} entries that a CDT may")
    previous = 0
    for value, location in entries:
        if not 0 <= value <= _LARGEST_ENTRY:
            raise InputError(f"an entry of {name} must be 0 to 2**31, not {value}", location)
        if value < previous:
            message = f"{name} falls from {previous} to {value}, but a CDT is cumulative"
            raise InputError(message, location)
        previous = value
    return tuple(value for value, _ in entries)


def read_cdt(path: disk.FilePath) -> tuple[int, ...]:
    name = os.fspath(path)
    data = disk.read_bytes(path, limits.CDT_FILE_BYTES)
    if data.startswith(npy.MAGIC):
        return check_cdt(npy.from_npy(data, name).ravel().tolist(), name)
    # Its patterns take a while to compile, and most programs have no table.
    from sapphire_sim.storage.number_lists import read_numbers

    return _check(read_numbers(text.decode_text(data, name), name), name)


def gaussian_cdt(sigma: float, length: int, precision: int) -> tuple[int, ...]:
    """Makes a CDT for a normal x of deviation sigma.

    Entry i is ⌊2^(precision − 1) · Pr(|x| ≤ i + ½)⌋.
    """
    if not 0 < sigma < math.inf:
        raise InputError(f"sigma must be a positive number, not {sigma}")
    if not 1 <= length <= limits.CDT_ENTRIES:
        raise InputError(f"the length must be 1 to {limits.CDT_ENTRIES}, not {length}")
    if not 1 <= precision <= _MAX_PRECISION:
        raise InputError(f"the precision must be 1 to {_MAX_PRECISION} bits, not {precision}")
    scale = 1 << (precision - 1)
    # The tail is never empty, even where a float rounds it to nothing.
    tails = (math.erfc((i + 0.5) / (sigma * math.sqrt(2))) for i in range(length))
    return tuple(scale - max(1, math.ceil(scale * tail)) for tail in tails)


def write_cdt(path: disk.FilePath, entries: Iterable[int]) -> None:
    disk.write_bytes(path, "".join(f"{entry}\n" for entry in entries).encode())
