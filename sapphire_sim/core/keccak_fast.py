"""Keccak-f[1600] of FIPS 202 on as many states as a vector register holds, and its sponge.

The rounds are written in LLVM's own vectors. Its loop vectorizer would need far longer to compile
them, and prefers half the width on some processors that have AVX-512.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy.typing import NDArray

from sapphire_sim.core.keccak_tables import round_constants, turns_and_sources
from sapphire_sim.support import fast
from sapphire_sim.support.cache_fast import cached

_WORDS = 25
_WORD = ir.IntType(64)


def _vector_bits() -> int:
    """Reads the features that numba compiles for, which are also in the key of its cache."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return 512 if "+avx512f" in features else 256 if "+avx2" in features else 128


VECTOR_BITS = _vector_bits()
_WIDTH = VECTOR_BITS // 64  # states in a vector


def _round(build: Any, a: list[Any], constant: Any) -> list[Any]:
    """Emits one round. Word (x, y) of the states is the vector a[x + 5y]."""

    def rotated(word: Any, by: int) -> Any:
        return build.or_(build.shl(word, word.type(by)), build.lshr(word, word.type(-by % 64)))

    # θ
    c = [reduce(build.xor, a[x::5]) for x in range(5)]
    d = [build.xor(c[x - 1], rotated(c[(x + 1) % 5], 1)) for x in range(5)]
    a = [build.xor(word, d[index % 5]) for index, word in enumerate(a)]
    # ρ and π
    turns, sources = turns_and_sources()
    b = [rotated(a[source], turns[source] % 64) for source in sources]
    # χ and ι
    a = [
        build.xor(b[x + y], build.and_(build.not_(b[(x + 1) % 5 + y]), b[(x + 2) % 5 + y]))
        for y in range(0, _WORDS, 5)
        for x in range(5)
    ]
    return [build.xor(a[0], constant), *a[1:]]


def _permute_columns(_: Any, states: Any, width: Any) -> Any:
    """Permutes a contiguous array of 25 rows in place. Each of its `width` columns is a state."""

    def emit(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(_WORD, width.literal_value)
        words = context.make_array(states)(context, build, arguments[0]).data
        words = build.bitcast(words, vector.as_pointer())
        table_type = ir.ArrayType(_WORD, len(round_constants()))
        table = context.insert_unique_const(build.module, "rounds", table_type(round_constants()))
        places = [build.gep(words, [_WORD(index)]) for index in range(_WORDS)]
        # LLVM keeps these local variables in registers from round to round.
        with build.goto_entry_block():
            held = [build.alloca(vector) for _ in places]
        for each, place in zip(held, places, strict=True):
            build.store(build.load(place, align=8), each)
        with cgutils.for_range(build, _WORD(table_type.count)) as loop:
            scalar, constant = build.load(build.gep(table, [_WORD(0), loop.index])), vector(0)
            for column in range(vector.count):
                constant = build.insert_element(constant, scalar, _WORD(column))
            after = _round(build, [build.load(each) for each in held], constant)
            for word, each in zip(after, held, strict=True):
                build.store(word, each)
        for each, place in zip(held, places, strict=True):
            build.store(build.load(each), place, align=8)

    return types.void(states, width), emit


permute_columns: Any = intrinsic(prefer_literal=True)(_permute_columns)


@cached()
@fast.made_from(round_constants.__module__)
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
            permute_columns(states, _WIDTH)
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
