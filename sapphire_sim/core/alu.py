"""The ALU. Polynomials have shape (..., n); every result is exact for any 24-bit operands."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.isa.architecture import ENTRY_BITS, ENTRY_MASK
from sapphire_sim.support import fast

Poly = NDArray[np.int64]

# With a small array, the number of calls sets the time. With a large one, the values' width does.
_SMALL_ARRAY, _LARGE_ARRAY = 256, 4096
_VALUE_SECONDS = 2e-9  # Plain modular arithmetic takes about this long.

# These take registers and polynomials alike.
_MODULAR: dict[str, Callable[[Any, Any], Any]] = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "MUL": operator.mul,
}
_BITWISE: dict[str, Callable[[Any, Any], Any]] = {
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
    "RSHIFT": lambda a, by: a >> _at_most_width(by),
    "LSHIFT": lambda a, by: (a << _at_most_width(by)) & ENTRY_MASK,
}


def _at_most_width(shift: Any) -> Any:
    return min(shift, ENTRY_BITS) if isinstance(shift, int) else np.minimum(shift, ENTRY_BITS)


@functools.lru_cache(maxsize=256)
def scalar_array(value: int, kind: type[np.integer[Any]] = np.int64) -> NDArray[Any]:
    """Gives an integer as a cached array.

    NumPy takes longer to convert a Python integer than to work through a short polynomial.
    """
    return np.array(value, dtype=kind)


def residue(values: Any, q: int, out: NDArray[Any] | None = None) -> Any:
    if isinstance(values, int):
        return values % q
    if values.size < _SMALL_ARRAY:
        return np.remainder(values, scalar_array(q), out)
    # NumPy divides by a constant with a multiplication. It takes a remainder by dividing, and then
    # branches on the sign, which is slower still where signs are mixed.
    modulus = scalar_array(q) if values.dtype == np.int64 else q
    multiples = values // modulus
    multiples *= modulus
    return np.subtract(values, multiples, out)


def modular(op: str, a: Any, b: Any, q: int, out: Poly | None = None) -> Any:
    """Adds, subtracts or multiplies. `out` is a polynomial or a row of one for each lane."""
    if out is None:
        return residue(_MODULAR[op](a, b), q)
    size = out.size
    if size > _SMALL_ARRAY and (twin := fast.twin(__name__, size * _VALUE_SECONDS)):
        twin.modular(op, a, b, q, out)
    elif size >= _LARGE_ARRAY:
        out[...] = _modular_in_lanes(op, a, b, q)
    elif op == "SUB":
        residue(a - b, q, out)
    else:
        np.remainder(_MODULAR[op](a, b), scalar_array(q), out)
    return out


def _modular_in_lanes(op: str, a: Poly, b: Any, q: int) -> NDArray[Any]:
    """Works on packed copies, in 32 bits where they fit. NumPy is slow on rows that lie apart."""
    values, other = a.astype(np.uint32), np.asarray(b).astype(np.uint32)
    if op == "ADD":
        values += other
    elif op == "SUB":
        values += (ENTRY_MASK // q + 1) * q - other  # The multiple of q keeps it positive.
    elif int(values.max()) * int(other.max()) >> 32:
        values = np.multiply(values, other, dtype=np.uint64)
    else:
        values *= other
    reduced: NDArray[Any] = residue(values, q, values)
    return reduced


def made_positive(values: NDArray[np.int32], q: int) -> NDArray[np.uint32]:
    """Reduces values from −q to q − 1, in place. Read as unsigned, a negative one is large."""
    unsigned = values.view(np.uint32)
    np.minimum(unsigned, unsigned + np.uint32(q), out=unsigned)
    return unsigned


def bitwise(op: str, a: Any, b: Any) -> Any:
    return _BITWISE[op](a, b)


def centred(poly: Poly, q: int) -> Poly:
    """Gives each coefficient's representative in (−q/2, q/2]."""
    offset = (q - 1) // 2
    shifted: Poly = residue(poly + offset, q)
    return shifted - offset


def infinity_norm(poly: Poly, q: int) -> Any:
    return np.abs(centred(poly, q)).max(axis=-1)


def centred_sum(poly: Poly, q: int) -> Any:
    return np.abs(centred(poly, q).sum(axis=-1)) % q


def modular_sum(poly: Poly, q: int) -> Any:
    return poly.sum(axis=-1) % q


def times_x(poly: Poly, q: int, *, negacyclic: bool) -> Poly:
    wrapped = -poly[..., -1:] % q if negacyclic else poly[..., -1:]
    return np.concatenate((wrapped, poly[..., :-1]), axis=-1)
