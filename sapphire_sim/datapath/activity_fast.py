"""The compiled twin of `activity`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.extending import intrinsic

from sapphire_sim.datapath.activity import Counts, Cycles
from sapphire_sim.datapath.signals import Values
from sapphire_sim.support.cache_fast import cached


def _emit_bit_count(context: Any, value: Any) -> Any:
    return value(value), lambda context, builder, signature, values: builder.ctpop(*values)


_bit_count: Any = intrinsic(_emit_bit_count)


def add_distances(counts: Counts, cycles: Cycles, signals: Sequence[Values]) -> None:
    for values in signals:
        # Bytes are too few to be worth a compilation of their own.
        kind = np.uint16 if values.itemsize == 1 else values.dtype
        _add(counts, cycles.copy(), np.ascontiguousarray(values, kind).reshape(-1, len(cycles)))


@cached()
def _add(counts: Counts, cycles: Cycles, values: Values) -> None:
    start, length = 0, len(cycles)
    while start < length:
        stop = length if cycles[-1] - cycles[start] < length - start else start + 1
        while stop < length and cycles[stop] == cycles[stop - 1] + 1:
            stop += 1
        for lane in range(len(counts)):
            own, into = values[lane % len(values), start:stop], counts[lane, cycles[start] :]
            into[0] += _bit_count(own[0])
            for i in range(len(own) - 1):
                into[i + 1] += _bit_count(own[i + 1] ^ own[i])
            into[len(own)] += _bit_count(own[-1])
        start = stop
