"""Saves traces and their inputs as they come: to a folder, or to a .trs file."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from sapphire_sim.errors import InputError, shown
from sapphire_sim.report.chip import chip_json
from sapphire_sim.support import disk
from sapphire_sim.tools.leakage.oscilloscope import Oscilloscope, Traces, as_labels
from sapphire_sim.tools.leakage.roles import Key
from sapphire_sim.tools.leakage.trs_file import is_trs, saving_trs, trsfile_package

SCHEMA = 1
_INDEX = "traces.json"


def checked_destination(save: object) -> str:
    """Refuses, before any work, a place where the traces could not be saved."""
    if not (isinstance(save, (str, os.PathLike)) and (path := os.fsdecode(save))):
        raise InputError(
            f"the traces are saved to a folder's path or a .trs file's, not {shown(save)}"
        )
    if is_trs(path):
        trsfile_package()
    if os.path.lexists(path) and (not os.path.isdir(path) or os.listdir(path)):
        wanted = "a new file" if is_trs(path) else "a new or an empty folder"
        raise InputError(f"{path} exists, and is kept: name {wanted}")
    return path


def _names(keys: list[Key]) -> dict[Key, str]:
    """Gives each input a plain name, or its number where two names would clash."""

    def stem(key: Key) -> str:
        text = f"poly_{key}" if isinstance(key, int) else key.removesuffix(".npy")
        return re.sub(r"[^\w-]", "_", text.rpartition("/")[2], flags=re.A)

    short = [stem(key).lower() for key in keys]
    return {
        key: stem(key) if short.count(name) == 1 else str(number)
        for number, (key, name) in enumerate(zip(keys, short, strict=True))
    }


def _index(scope: Oscilloscope, names: dict[Key, str], indent: int | None) -> str:
    step, windows = scope.tracer.step, []
    for account, start, stop in scope.layout.windows:
        each = scope.layout.listing[account.position]
        place = {"file": each.call.file, "line": each.call.line, "text": each.instruction.spell()}
        routine = {"routine": each.routine} if step else {}
        windows.append({"start": start, "stop": stop, **place, **routine})
    document = {
        "schema": SCHEMA,
        "seed": scope.seed,
        "vdd": scope.point.vdd,
        "fmhz": scope.point.fmhz,
        "uw_per_step": scope.uw_per_step,
        "noise_uw": scope.noise_uw,
        "inputs": {str(key): name for key, name in names.items()},
        "windows": windows,
        "chip": chip_json(scope.chip),
        **({"scheme": step.scheme, "step": step.step, "sampling": step.sampling} if step else {}),
    }
    return json.dumps(document, indent=indent)


def saving(
    path: str, scope: Oscilloscope, count: int
) -> contextlib.AbstractContextManager[Callable[[Traces], None]]:
    """Gives a function that saves a batch. No file appears until all the traces are written."""
    names = _names(scope.inputs.keys)
    if is_trs(path):
        return saving_trs(path, scope, names, _index(scope, names, None))
    return _to_folder(path, scope, {key: f"input_{name}.npy" for key, name in names.items()}, count)


@contextlib.contextmanager
def _to_folder(
    folder: str, scope: Oscilloscope, names: dict[Key, str], count: int
) -> Iterator[Callable[[Traces], None]]:
    with contextlib.ExitStack() as stack:
        files: dict[str, BinaryIO] = {}

        def append(name: str, rows: NDArray[Any], total: int = count) -> None:
            if name not in files:
                files[name] = stack.enter_context(disk.replacing(os.path.join(folder, name)))
                header = npy.header_data_from_array_1_0(rows) | {"shape": (total, *rows.shape[1:])}
                npy.write_array_header_1_0(files[name], header)
            files[name].write(np.ascontiguousarray(rows).data)

        def add(batch: Traces) -> None:
            append("traces.npy", batch.samples)
            append("groups.npy", batch.groups)
            for key, rows in batch.inputs.items():
                append(names[key], rows)

        index = stack.enter_context(disk.replacing(os.path.join(folder, _INDEX)))
        index.write(_index(scope, names, 1).encode())
        for key, row in scope.inputs.constant.items():
            append(names[key], as_labels(row, scope.inputs.largest[key]), 1)
        yield add
