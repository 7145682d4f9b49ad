"""The .npy container, read without NumPy's unpickling."""

import functools
import io
import math
import warnings
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from sapphire_sim.errors import InputError

MAGIC = b"\x93NUMPY"


def to_npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=True)
    return buffer.getvalue()


def from_npy(data: bytes, name: str) -> NDArray[Any]:
    if not data.startswith(MAGIC):
        what = "is an .npz archive" if data.startswith(b"PK") else "is not a NumPy .npy file"
        raise InputError(f"{name} {what}: write one array with numpy.save")
    length_end = 10 if data[6:7] == b"\x01" else 12
    header_end = length_end + int.from_bytes(data[8:length_end], "little")
    header = _parse_header(data[:header_end])
    if header is None:
        raise InputError(f"{name} is damaged: its .npy header cannot be read")
    shape, order, dtype = header
    body, count = data[header_end:], math.prod(shape)
    if dtype.hasobject:
        integers = _unpickled(body, name)
        if len(integers) != count:
            raise InputError(f"{name} is damaged: its header and its contents disagree")
        return np.array(integers, dtype=object).reshape(shape)
    if len(body) != count * dtype.itemsize:
        fault = "is cut off" if len(body) < count * dtype.itemsize else "holds more than one array"
        raise InputError(
            f"{name} {fault}: it has {len(body)} bytes of data, not {count * dtype.itemsize}"
        )
    array = np.frombuffer(body, dtype)
    return array.reshape(shape[::-1]).T if order else array.reshape(shape)


# Run after run may load the same seed, and walking its pickle costs as much as five transforms.
@functools.lru_cache(maxsize=8)
def _unpickled(body: bytes, name: str) -> tuple[int, ...]:
    # Only seed files need this, and pickletools is slow to import.
    from sapphire_sim.storage.pickled import read_integers

    return tuple(read_integers(body, name))


# NumPy's header parser costs more than a whole transform, and headers repeat.
@functools.lru_cache(maxsize=32)
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]] | None:
    stream = io.BytesIO(header)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about files from Python 2, which read well
            major, _ = npy_format.read_magic(stream)
            if major == 1:
                shape, order, dtype = npy_format.read_array_header_1_0(stream)
            else:
                shape, order, dtype = npy_format.read_array_header_2_0(stream)
    except Exception:  # it evaluates a Python literal, which fails in many ways
        return None
    sane = major <= 3 and len(shape) <= 8 and all(0 <= size < 1 << 31 for size in shape)
    if not sane or dtype.itemsize == 0 or dtype.subdtype or math.prod(filter(None, shape)) >> 31:
        return None
    return tuple(map(int, shape)), order, dtype
