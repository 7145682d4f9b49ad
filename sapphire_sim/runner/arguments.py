"""Checks the data that Python passes to a run: `polys`, `registers` and `inputs`."""

import functools
import numbers
import operator
import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.errors import InputError
from sapphire_sim.isa.architecture import SEED_BYTES, SEEDS
from sapphire_sim.runner.file_use import keys_read
from sapphire_sim.runner.files import file_key, file_keys, similar_file
from sapphire_sim.runner.per_iteration import PerIteration, marked
from sapphire_sim.runner.presets import Presets
from sapphire_sim.support.arguments import caution


class RunData(NamedTuple):
    presets: Presets | None
    inputs: Mapping[Any, Any]
    cautions: tuple[str, ...]  # These have been issued as Python warnings too.


def run_data(
    program: ObjectCode,
    polys: object,
    registers: object,
    inputs: object,
    iterations: int | None = None,
) -> RunData:
    """Checks the three dictionaries. In a batch, a value may have a row for each iteration."""
    data = {
        "polys": _as_mapping("polys", polys),
        "registers": _as_mapping("registers", registers),
        "inputs": _as_mapping("inputs", inputs),
    }
    names = tuple(data["inputs"])
    doubts = list(_doubts_about_names(keys_read(program), names)) if names else []
    if iterations is not None:
        read = keys_read(program)
        for name, values in data.items():
            data[name] = {key: marked(value, iterations) for key, value in values.items()}
            for key, value in data[name].items():
                if name != "inputs" or file_key(os.fspath(key)) in read:
                    doubts += _check_rows(f"{name}[{key!r}]", value, iterations)
    presets = None
    if data["polys"] or data["registers"]:
        presets = Presets(program.first_ring, data["polys"], data["registers"])
        doubts += _declared_otherwise(program, data["polys"])
    return RunData(presets, data["inputs"], tuple(map(caution, doubts)))


def _as_mapping(name: str, given: object) -> Mapping[Any, Any]:
    if given is not None and not isinstance(given, (dict, Mapping)):
        raise InputError(f"`{name}` must be a dictionary, not {type(given).__name__}")
    return given or {}


@functools.lru_cache(maxsize=64)  # Run after run comes with the same names.
def _doubts_about_names(read: frozenset[str], inputs: tuple[Any, ...]) -> tuple[str, ...]:
    return tuple(_unused_inputs(read, inputs))


def _unused_inputs(read: frozenset[str], inputs: tuple[Any, ...]) -> Iterator[str]:
    """Describes the keys that nothing loads, unless they seem handed on from `Result.saved`."""
    if read <= set(inputs) and all(type(name) is str and name[-4:] == ".npy" for name in inputs):
        return
    given = file_keys(inputs)
    from_disk = sorted(read.difference(given))
    for name in map(os.fspath, inputs):
        key = file_key(name)
        if key in read or (name == key and not from_disk):
            continue
        nearest = similar_file(key, from_disk or read)
        if name == key and read.intersection(given) and not nearest:
            continue
        if from_disk:
            yield (
                f"`inputs` has '{name}', which the program does not load, and it looks for "
                f"{from_disk[0]} on the disk{nearest}"
            )
        elif nearest or not read:
            yield f"`inputs` has '{name}', which the program does not load from outside{nearest}"


def _check_rows(name: str, value: Any, iterations: int) -> Iterator[str]:
    """Refuses rows that are too few or too many, and describes a value that may be either."""
    is_one = isinstance(value, (PerIteration, str, bytes, bytearray, Mapping))
    if is_one or not isinstance(value, Collection) or operator.length_hint(value) < 2:
        return
    value = np.asarray(value) if hasattr(value, "__array__") else value
    if (width := operator.length_hint(next(iter(value)))) > 1:
        if width >= SEED_BYTES:
            raise InputError(
                f"{name} has {len(value):,} rows, and the batch has {iterations:,} iterations: "
                "give one row for each, or one value for all"
            )
    elif len(value) == iterations == SEED_BYTES and getattr(value, "itemsize", 0) != 1:
        yield (
            f"{name} is read as the {SEED_BYTES} bytes of one seed for all iterations: write "
            'bytes(...) for that, or [i.to_bytes(32, "big") for i in ...] for a seed each'
        )
    elif len(value) == iterations != SEED_BYTES and name in (
        f"registers[{seed!r}]" for seed in SEEDS
    ):
        raise InputError(
            f"{name} takes a seed for each iteration as bytes or hexadecimal, and not as integers: "
            'write [i.to_bytes(32, "big") for i in ...]'
        )


def _declared_otherwise(program: ObjectCode, polys: Mapping[Any, Any]) -> Iterator[str]:
    ring = program.first_ring
    for slot in polys if program.ports and ring else ():
        n = program.declared_sizes.get(int(slot)) if isinstance(slot, numbers.Integral) else None
        if ring and n and n != ring.n:
            yield (
                f"polys[{slot}] is counted under the first `config`, with n = {ring.n}, but the "
                f"program declares polynomial {slot} with n = {n}, which is another place"
            )
