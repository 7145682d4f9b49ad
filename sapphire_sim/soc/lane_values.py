"""Bytes and arrays that have a lane for each round trip of a batch, and look like one trip's.

A scheme's code runs on these unchanged. An operation either gives each lane exactly what that trip
gets alone, or raises. So they cannot be changed in place, hold no floats, and show no contents.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from sapphire_sim.core.alu import Poly
from sapphire_sim.core.lanes import NotInBatchError
from sapphire_sim.core.state import in_all_lanes

_BASIC_INDICES = (int, slice, type(None), type(...))
_MOST_ELEMENTS = 1 << 23  # of one value, in all its lanes


def check_size(elements: int) -> None:
    if elements > _MOST_ELEMENTS:
        raise NotInBatchError("the lanes would take too much memory")


class InLanes:
    """A value whose `data` has the lanes as its first axis."""

    __slots__ = ("data",)
    data: NDArray[Any]

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise NotInBatchError("this needs the value of one round trip")

    __array__ = __repr__ = __hash__ = _refuse

    def __len__(self) -> int:
        return int(self.data.shape[1])


class LaneBytes(InLanes):
    """A string of bytes in each lane. All have the same length."""

    __slots__ = ()
    __iter__ = __bytes__ = InLanes._refuse

    def __init__(self, data: NDArray[np.uint8]) -> None:
        check_size(data.size)
        self.data = data

    @staticmethod
    def of(strings: Sequence[bytes]) -> LaneBytes:
        if len(set(map(len, strings))) != 1:
            raise NotInBatchError("the lanes' strings differ in length")
        return LaneBytes(np.frombuffer(b"".join(strings), np.uint8).reshape(len(strings), -1))

    def __getitem__(self, part: slice) -> LaneBytes:
        return LaneBytes(self.data[:, part]) if isinstance(part, slice) else self._refuse()

    def __add__(self, other: bytes | LaneBytes) -> Any:
        return joined((self, other))

    def __radd__(self, other: bytes) -> Any:
        return joined((other, self))

    def __eq__(self, other: object) -> bool:
        theirs = rows_of(other, len(self.data))
        return theirs.shape == self.data.shape and in_all_lanes((self.data == theirs).all(axis=1))

    __hash__ = InLanes._refuse

    def ljust(self, width: int, fill: bytes = b" ", /) -> Any:
        return self + b"".ljust(width - len(self), fill)


def rows_of(string: object, lanes: int) -> NDArray[np.uint8]:
    """Gives each lane's bytes as a row. Plain bytes are the same in every lane."""
    if isinstance(string, LaneBytes):
        return string.data
    if type(string) is not bytes:
        raise NotInBatchError("only bytes mix with the bytes of a batch")
    return np.ndarray((lanes, len(string)), np.uint8, string, strides=(0, 1))


def each_lane(string: bytes | LaneBytes, lanes: int) -> list[bytes]:
    data, size = rows_of(string, lanes).tobytes(), len(string)
    return [data[lane * size : (lane + 1) * size] for lane in range(lanes)]


def joined(pieces: Iterable[Any]) -> bytes:
    """Does `b"".join`, which takes nothing but real bytes, in a batch too."""
    pieces = list(pieces)
    for piece in pieces:
        if isinstance(piece, LaneBytes):
            rows = [rows_of(each, len(piece.data)) for each in pieces]
            return cast(bytes, LaneBytes(np.concatenate(rows, 1)))
    return b"".join(pieces)


def octets(string: bytes | LaneBytes) -> Any:
    """Does `np.frombuffer` to bytes, in a batch too."""
    if isinstance(string, LaneBytes):
        return LaneArray(string.data)
    return np.frombuffer(string, np.uint8)


def on_last_axis(kernel: Callable[..., Poly], *arguments: Any, **options: Any) -> Poly:
    """Calls a kernel that takes shape (..., n), with one trip's vectors or with a batch's."""
    if not any(isinstance(each, LaneArray) for each in arguments):
        return kernel(*arguments, **options)
    # The vectors may differ in length, so they are not broadcast against each other.
    rows = (each.data if isinstance(each, LaneArray) else each for each in arguments)
    return cast(Poly, LaneArray(kernel(*rows, **options)))


def _reduction(name: str) -> Callable[..., LaneArray]:
    def reduce(self: LaneArray, axis: int | None = None) -> LaneArray:
        data = self.ravel().data if axis is None else self.data
        return LaneArray(getattr(data, name)(1 if axis is None else _axis(axis, self.ndim)))

    return reduce


class LaneArray(InLanes, NDArrayOperatorsMixin):
    """An array of integers in each lane. Its shape and its axes are those of one lane."""

    __slots__ = ()

    def __init__(self, data: NDArray[Any]) -> None:
        if data.dtype.kind not in "iub":
            raise NotInBatchError("a float may be rounded differently in a longer array")
        check_size(data.size)
        self.data = data

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[1:]

    @property
    def ndim(self) -> int:
        return self.data.ndim - 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def T(self) -> LaneArray:
        return LaneArray(self.data.transpose(0, *range(self.ndim, 0, -1)))

    def __bool__(self) -> bool:
        return bool(in_all_lanes(self.data != 0)) if self.size == 1 else self._refuse()

    def __iter__(self) -> Iterator[LaneArray]:
        return map(LaneArray, self.data.swapaxes(0, 1))

    __contains__ = InLanes._refuse

    def __getitem__(self, index: Any) -> LaneArray:
        parts = index if isinstance(index, tuple) else (index,)
        # Among other indices, an array may move its axis in front of the lanes.
        if type(index) is not np.ndarray and any(type(p) not in _BASIC_INDICES for p in parts):
            self._refuse()
        return LaneArray(self.data[(slice(None), *parts)])

    def reshape(self, *shape: Any) -> LaneArray:
        (sizes,) = shape if len(shape) == 1 and isinstance(shape[0], (tuple, list)) else (shape,)
        return LaneArray(self.data.reshape(len(self.data), *sizes))

    def ravel(self) -> LaneArray:
        return self.reshape(self.size)

    def astype(self, dtype: Any) -> LaneArray:
        return LaneArray(self.data.astype(dtype))

    def take(self, indices: Any, axis: int | None = None) -> LaneArray:
        if axis is None:
            return self.ravel().take(indices, 0)
        check_size(len(self.data) * np.size(indices))
        return LaneArray(self.data.take(indices, _axis(axis, self.ndim)))

    sum, min, max, any, all = map(_reduction, ("sum", "min", "max", "any", "all"))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc.signature or ufunc.nout > 1 or options.keys() - {"dtype"}:
            self._refuse()
        # An array's `**` may give another type than the ufunc, and a scalar repeats a list.
        if ufunc is np.power or any(isinstance(each, (list, tuple)) for each in inputs):
            self._refuse()
        result = LaneArray(ufunc(*_aligned(inputs), **options))
        if not result.ndim and result.dtype != bool:
            raise NotInBatchError("arithmetic on one element warns of overflow, unlike an array's")
        return result

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        return _FUNCTIONS.get(function, self._refuse)(*arguments, **options)


def _axis(axis: int, ndim: int) -> int:
    return normalize_axis_index(operator.index(axis), ndim) + 1


def _aligned(operands: Sequence[Any]) -> list[Any]:
    """Gives operands that broadcast as one trip's do, with the lanes in front."""
    ndim = max(each.ndim if isinstance(each, LaneArray) else np.ndim(each) for each in operands)
    aligned = [
        each.data[(slice(None), *[None] * (ndim - each.ndim))]
        if isinstance(each, LaneArray)
        else each
        for each in operands
    ]
    check_size(np.broadcast(*aligned).size)
    return aligned


def _combined(function: Any, new_axes: int, arrays: Sequence[Any], axis: int = 0) -> LaneArray:
    lanes = next(len(each.data) for each in arrays if isinstance(each, LaneArray))
    parts = [
        each.data
        if isinstance(each, LaneArray)
        else np.broadcast_to(each, (lanes, *np.shape(each)))
        for each in arrays
    ]
    return LaneArray(function(parts, _axis(axis, parts[0].ndim - 1 + new_axes)))


def _split(array: LaneArray, sections: Any, axis: int = 0) -> list[LaneArray]:
    return list(map(LaneArray, np.split(array.data, sections, _axis(axis, array.ndim))))


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.concatenate: functools.partial(_combined, np.concatenate, 0),
    np.stack: functools.partial(_combined, np.stack, 1),
    np.split: _split,
    np.where: lambda chosen, yes, no: LaneArray(np.where(*_aligned((chosen, yes, no)))),
    np.searchsorted: lambda table, values: LaneArray(np.asarray(table).searchsorted(values.data)),
    np.reshape: lambda array, shape: array.reshape(shape),
    np.size: lambda array: array.size,
    **{getattr(np, name): getattr(LaneArray, name) for name in ("sum", "min", "max", "any", "all")},
}
NUMPY_FUNCTIONS = tuple(_FUNCTIONS)
