"""The Python host of a batch, which runs one step of many round trips at once.

It does the common case only. It raises `DivergenceError` where its lanes must part, and any other
exception means that each trip must run alone, which then gives the warning or the fault.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.lanes import NotInBatchError
from sapphire_sim.isa.architecture import ENTRY_MASK, SEED_BYTES
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.soc.host import lane_bits
from sapphire_sim.soc.host.driver import MeteredHost
from sapphire_sim.soc.lane_system import LaneSystem
from sapphire_sim.soc.lane_values import LaneArray, LaneBytes, check_size
from sapphire_sim.soc.system import System


class LaneRandom:
    """A source of random bytes that has a source for each lane."""

    def __init__(self, sources: Sequence[RandomBytes]) -> None:
        self._sources, self.lanes = sources, len(sources)

    def __call__(self, size: int) -> Any:
        check_size(self.lanes * size)
        return LaneBytes.of([source(size) for source in self._sources]) if size else b""


class LaneHost(MeteredHost):
    """A host whose source of random bytes is a `LaneRandom`. Its data may be in lanes, or plain."""

    _random: LaneRandom

    @property
    def lanes(self) -> int:
        return self._random.lanes

    def charge_each(self, action: str, counts: NDArray[Any]) -> None:
        """Counts an action for each lane. Either all lanes have taken it in the end, or none."""
        self._ledger.counts[action] += counts

    def cost(self, *, reset: bool = False) -> Any:
        raise NotInBatchError("each lane has a cost of its own")

    def _new_system(self, chip: Chip, seed: int, most: int) -> System:
        return LaneSystem(self.lanes, chip, _run_alone, _run_alone, most)

    def _warn_of_source(self, text: str) -> None:
        _run_alone()

    def _as_bytes(self, data: Any, name: str) -> Any:
        return data if isinstance(data, LaneBytes) else super()._as_bytes(data, name)

    def _as_seed(self, seed: Any, name: str) -> Any:
        if isinstance(seed, LaneBytes) and len(seed) == SEED_BYTES:
            return seed
        return super()._as_seed(seed, name)

    def _as_polynomials(self, values: Any, name: str, n: int, q: int) -> Any:
        if not isinstance(values := _stacked(values), LaneArray):
            return super()._as_polynomials(values, name, n, q)
        if values.ndim not in (1, 2) or values.shape[-1] != n:
            _run_alone()
        return LaneArray(lane_bits.entries(_integers(values), q, ENTRY_MASK))

    def _as_fields(self, values: Any, bound: int) -> Any:
        if not isinstance(values := _stacked(values), LaneArray):
            return super()._as_fields(values, bound)
        # Seen as unsigned, a negative value is the largest.
        if (fields := _integers(values)).view(np.uint64).max() >= bound:
            _run_alone()
        return LaneArray(fields)


def _run_alone(*_: object) -> Any:
    raise NotInBatchError("a warning or a fault")


def _stacked(values: Any) -> Any:
    is_list = isinstance(values, (list, tuple))
    return np.stack(values) if is_list and values and isinstance(values[0], LaneArray) else values


def _integers(values: LaneArray) -> NDArray[np.int64]:
    return np.ascontiguousarray(values.ravel().data.astype(np.int64, casting="safe", copy=False))
