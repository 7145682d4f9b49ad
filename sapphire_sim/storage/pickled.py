"""The integers in a pickled NumPy array. Nothing that the pickle names is imported or called."""

import io
import pickle
import pickletools
from typing import Any

from sapphire_sim.errors import InputError

# NumPy 1 and 2 use these for an array of integers, under Python 2 and 3.
_OPCODES = frozenset(
    {
        *("PROTO", "FRAME", "STOP", "MARK", "GLOBAL", "STACK_GLOBAL", "REDUCE", "BUILD"),
        *("MEMOIZE", "BINPUT", "LONG_BINPUT", "BINGET", "LONG_BINGET"),
        *("NONE", "NEWTRUE", "NEWFALSE", "INT", "BININT", "BININT1", "BININT2", "LONG1"),
        *("SHORT_BINSTRING", "SHORT_BINBYTES", "SHORT_BINUNICODE", "BINUNICODE"),
        *("EMPTY_TUPLE", "TUPLE", "TUPLE1", "TUPLE2", "TUPLE3", "EMPTY_LIST", "APPEND", "APPENDS"),
    }
)
_NAMES = frozenset(
    {
        ("numpy.core.multiarray", "_reconstruct"),
        ("numpy._core.multiarray", "_reconstruct"),
        ("numpy.core.multiarray", "scalar"),
        ("numpy._core.multiarray", "scalar"),
        ("numpy", "ndarray"),
        ("numpy", "dtype"),
        ("_codecs", "encode"),
    }
)


class _Record:
    """Stands in for a call that the pickle asks for, and only notes its arguments."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _NAMES:
            raise pickle.UnpicklingError(name)
        # The class is new each time, so that a pickle that alters it alters nothing else.
        return type(name, (_Record,), {})


def read_integers(body: bytes, name: str) -> list[int]:
    try:
        _check_opcodes(body)
        array = _InertUnpickler(io.BytesIO(body), encoding="latin1").load()
        *_, items = array.state
        if not isinstance(items, list):
            raise TypeError(items)
        return [_integer(item) for item in items]
    except Exception:  # A damaged pickle can raise nearly anything.
        raise InputError(
            f"{name} is damaged, or holds pickled objects other than integers: "
            "save integers with numpy.save"
        ) from None


def _check_opcodes(body: bytes) -> None:
    stream = io.BytesIO(body)
    for opcode, argument, _ in pickletools.genops(stream):
        # The unpickler allocates its memo up to any index that it is given.
        oversized = opcode.name == "LONG_BINPUT" and int(argument or 0) > len(body)
        if opcode.name not in _OPCODES or oversized:
            raise pickle.UnpicklingError(opcode.name)
    if stream.read(1):
        raise pickle.UnpicklingError("data after the array")


def _integer(item: Any) -> int:
    if isinstance(item, int):
        return int(item)
    dtype, raw = item.arguments  # Any other item must be a NumPy scalar.
    if isinstance(raw, _Record):
        raw = raw.arguments[0]
    if isinstance(raw, str):
        raw = raw.encode("latin1")
    kind, big_endian = dtype.arguments[0][0], dtype.state[1] == ">"
    if type(item).__name__ != "scalar" or kind not in "iu":
        raise TypeError(item)
    return int.from_bytes(raw, "big" if big_endian else "little", signed=kind == "i")
