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

MAGIC = npy_format.MAGIC_PREFIX


def to_npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=True)
    return buffer.getvalue()


# Run after run may load the same file, and parsing its header costs more than a transform.
@functools.lru_cache(maxsize=16)
def from_npy(data: bytes, name: str) -> NDArray[Any]:
    """Reads the array in a .npy file's bytes. It is shared between calls, so it is read-only."""
    if not data.startswith(MAGIC):
        what = "is an .npz archive" if data.startswith(b"PK") else "is not a NumPy .npy file"
        raise InputError(f"{name} {what}: write one array with numpy.save")
    stream = io.BytesIO(data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # NumPy warns of files from Python 2, which read well.
            array = _read_array(stream, name)
    except InputError:
        raise
    except Exception:  # A header is a Python literal, whose evaluation can fail in many ways.
        raise InputError(f"{name} is damaged: its .npy header cannot be read") from None
    array.flags.writeable = False
    return array


def _read_array(stream: io.BytesIO, name: str) -> NDArray[Any]:
    """Checks the header before loading, since `numpy.load` would allocate any size it claims."""
    if npy_format.read_magic(stream) == (1, 0):
        shape, _, dtype = npy_format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = npy_format.read_array_header_2_0(stream)
    if min(shape, default=0) < 0 or not dtype.itemsize:
        raise ValueError("NumPy lets these through, but they describe no array")
    body, count = stream.read(), math.prod(shape)
    if dtype.hasobject:
        # Only seed files need this, and pickletools is slow to import.
        from sapphire_sim.storage.pickled import read_integers

        integers = read_integers(body, name)
        if len(integers) != count:
            raise InputError(f"{name} is damaged: its header and its contents disagree")
        return np.array(integers, dtype=object).reshape(shape)
    if len(body) != (size := count * dtype.itemsize):
        fault = "is cut off" if len(body) < size else "holds more than one array"
        raise InputError(f"{name} {fault}: it has {len(body)} bytes of data, not {size}")
    stream.seek(0)
    array: NDArray[Any] = np.load(stream)
    return array
