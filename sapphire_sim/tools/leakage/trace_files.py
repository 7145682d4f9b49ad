"""A folder of traces and their inputs, written as they come."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.errors import InputError
from sapphire_sim.support import disk
from sapphire_sim.tools.leakage.inputs import Key
from sapphire_sim.tools.leakage.oscilloscope import Oscilloscope, Traces, as_labels

SCHEMA = 1
_INDEX = "traces.json"


def _file_names(keys: list[Key]) -> dict[Key, str]:
    """Names each input's file after the input, or by its number where two names would clash."""

    def stem(key: Key) -> str:
        text = f"poly_{key}" if isinstance(key, int) else key.removesuffix(".npy")
        return re.sub(r"[^\w-]", "_", text.rpartition("/")[2], flags=re.A)

    short = [stem(key).lower() for key in keys]
    return {
        key: f"input_{stem(key) if short.count(name) == 1 else number}.npy"
        for number, (key, name) in enumerate(zip(keys, short, strict=True))
    }


def _index(scope: Oscilloscope, program: ObjectCode, names: dict[Key, str]) -> bytes:
    locations, statements = program.locations, program.statements
    document = {
        "schema": SCHEMA,
        "seed": scope.seed,
        "vdd": scope.point.vdd,
        "fmhz": scope.point.fmhz,
        "uw_per_step": scope.uw_per_step,
        "noise_uw": scope.noise_uw,
        "inputs": {str(key): name for key, name in names.items()},
        "windows": [
            {"start": start, "stop": stop, "file": place.file, "line": place.line, "text": text}
            for account, start, stop in scope.layout.windows
            for text in [statements[account.position].instruction.spell()]
            for place in [locations[account.position].chain()[-1]]
        ],
    }
    return json.dumps(document, indent=1).encode()


@contextlib.contextmanager
def saving(
    folder: str, scope: Oscilloscope, program: ObjectCode, count: int
) -> Iterator[Callable[[Traces], None]]:
    """Yields a function that saves a batch. No file appears until all the traces are written."""
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise InputError(f"{folder} exists, and is kept: name a new or an empty folder")
    names = _file_names(list(scope.inputs.largest))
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
        index.write(_index(scope, program, names))
        for key, row in scope.inputs.constant.items():
            append(names[key], as_labels(row, scope.inputs.largest[key]), 1)
        yield add
