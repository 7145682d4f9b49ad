"""Keccak-f[1600] of FIPS 202 on as many states as a vector register holds, and its sponge.

The rounds are written in LLVM's own vectors. Its loop vectorizer would need far longer to compile
them, and prefers half the width on some processors that have AVX-512.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy.typing import NDArray

_WORDS, _ROUNDS = 25, 24
_WORD = ir.IntType(64)


def _vector_bits() -> int:
    """Reads the features that numba compiles for, which are also in the key of its cache."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return 512 if "+avx512f" in features else 256 if "+avx2" in features else 128


VECTOR_BITS = _vector_bits()
_WIDTH = VECTOR_BITS // 64  # states in a vector


def _round_constants() -> Iterator[int]:
    """Follows Algorithms 5 and 6."""
    register = 1
    for _ in range(_ROUNDS):
        constant = 0
        for bit in range(7):
            constant |= (register & 1) << (1 << bit) - 1
            register = register << 1 ^ (register >> 7) * 0x171
        yield constant


_CONSTANTS = np.array(list(_round_constants()), np.uint64)


def _round(build: Any, a: list[Any], constant: Any) -> list[Any]:
    """Emits one round. Word (x, y) of the states is the vector a[x + 5y]."""

    def rotated(word: Any, by: int) -> Any:
        return build.or_(build.shl(word, word.type(by)), build.lshr(word, word.type(64 - by)))

    # θ
    c = [reduce(build.xor, a[x::5]) for x in range(5)]
    d = [build.xor(c[x - 1], rotated(c[(x + 1) % 5], 1)) for x in range(5)]
    a = [build.xor(word, d[index % 5]) for index, word in enumerate(a)]
    # ρ and π
    b, x, y = list(a), 1, 0
    for step in range(_WORDS - 1):
        word, x, y = a[x + 5 * y], y, (2 * x + 3 * y) % 5
        b[x + 5 * y] = rotated(word, (step + 1) * (step + 2) // 2 % 64)
    # χ and ι
    a = [
        build.xor(b[x + y], build.and_(build.not_(b[(x + 1) % 5 + y]), b[(x + 2) % 5 + y]))
        for y in range(0, _WORDS, 5)
        for x in range(5)
    ]
    return [build.xor(a[0], constant), *a[1:]]


@intrinsic
def _permute(_: Any, states: Any, constants: Any) -> Any:
    """Permutes an array of shape (25, _WIDTH) in place. It has a state in each column."""

    def emit(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(_WORD, _WIDTH)
        words, table = (
            context.make_array(kind)(context, build, array).data
            for kind, array in zip(signature.args, arguments, strict=True)
        )
        words = build.bitcast(words, vector.as_pointer())
        places = [build.gep(words, [_WORD(index)]) for index in range(_WORDS)]
        # LLVM keeps these local variables in registers from round to round.
        held = [cgutils.alloca_once_value(build, build.load(each, align=8)) for each in places]
        with cgutils.for_range(build, _WORD(_ROUNDS)) as loop:
            scalar, constant = build.load(build.gep(table, [loop.index])), vector(0)
            for column in range(_WIDTH):
                constant = build.insert_element(constant, scalar, _WORD(column))
            after = _round(build, [build.load(each) for each in held], constant)
            for word, each in zip(after, held, strict=True):
                build.store(word, each)
        for each, place in zip(held, places, strict=True):
            build.store(build.load(each), place, align=8)

    return types.void(states, constants), emit


@njit("void(uint64[:, ::1], int64, uint64[:, ::1])", cache=True)
def _sponge(padded: NDArray[np.uint64], rate: int, output: NDArray[np.uint64]) -> None:
    """Absorbs each row of `padded`, and fills that row of `output`. The rate is in words."""
    states = np.empty((_WORDS, _WIDTH), np.uint64)
    absorbed, squeezed = padded.shape[1], output.shape[1]
    for first in range(0, len(padded), _WIDTH):
        columns = min(_WIDTH, len(padded) - first)
        states.fill(0)
        # Output starts with the permutation of the last block, which is where `start` is 0.
        for start in range(rate - absorbed, squeezed, rate):
            if start <= 0:
                for column in range(columns):
                    block = padded[first + column, start + absorbed - rate :]
                    for word in range(rate):
                        states[word, column] ^= block[word]
            _permute(states, _CONSTANTS)
            if start >= 0:
                for column in range(columns):
                    block = output[first + column, start:]
                    for word in range(min(rate, squeezed - start)):
                        block[word] = states[word, column]


def hash_lanes(messages: NDArray[np.uint8], rate: int, suffix: int, length: int) -> NDArray[Any]:
    lanes, size = messages.shape
    padded = np.zeros((lanes, (size // rate + 1) * rate), np.uint8)
    padded[:, -1] = 0x80
    padded[:, :size] = messages
    padded[:, size] |= suffix
    output = np.empty((lanes, -(-length // 8)), np.uint64)
    _sponge(padded.view(np.uint64), rate // 8, output)
    return np.ascontiguousarray(output.view(np.uint8)[:, :length])
