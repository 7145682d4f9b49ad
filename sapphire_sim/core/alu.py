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
# A batch's time goes in moving entries through memory, so its cache holds them in half the width.
# A product of two may not fit, and whatever leaves the core is a `Poly` again.
LANE_ENTRY = np.int32

_SMALL_ARRAY = 256  # Up to this size, the number of calls sets the time.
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
    modulus = scalar_array(q) if values.dtype == np.int64 else q
    if values.size < _SMALL_ARRAY:
        return np.remainder(values, modulus, out)
    # NumPy divides by a constant with a multiplication. It takes a remainder by dividing, and then
    # branches on the sign, which is slower still where signs are mixed.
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
    elif out.dtype == LANE_ENTRY:
        _modular_in_lanes(op, a, b, q, out)
    elif op == "SUB":
        residue(a - b, q, out)
    else:
        np.remainder(_MODULAR[op](a, b), scalar_array(q), out)
    return out


def _modular_in_lanes(op: str, a: Poly, b: Any, q: int, out: Poly) -> None:
    """Stays in 32 bits wherever the values fit. Without a sign they fit more, and divide sooner."""
    if not q & q - 1:  # Such a q divides 2³², so an overflow does no harm.
        np.bitwise_and(_MODULAR[op](a, np.asarray(b, LANE_ENTRY)), q - 1, out)
        return
    left, right = a.view(np.uint32), np.asarray(b, LANE_ENTRY).view(np.uint32)
    if op == "ADD":
        values = left + right
    elif op == "SUB":
        values = left + ((ENTRY_MASK // q + 1) * q - right)  # The multiple of q keeps it positive.
    else:
        is_wide = int(left.max()) * int(right.max()) >> 32
        values = np.multiply(left, right, dtype=np.uint64 if is_wide else np.uint32)
    residue(values, q, out.view(np.uint32))


def made_positive(values: NDArray[Any], q: int) -> NDArray[np.uint32]:
    """Reduces int32 values from −q to q − 1, in place. As unsigned, a negative one is large."""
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
