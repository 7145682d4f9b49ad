"""Shares round trips among batches, and runs alone those that no batch can take."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from sapphire_sim.core.state import DivergenceError
from sapphire_sim.support import fast

T = TypeVar("T")

_FEWEST_LANES = 4  # Fewer trips are quicker one at a time.
_LARGE_BLOCK_BYTES = 31 << 20
_MOST_SPLITS = 6  # Each split starts its lanes again, so a batch that splinters is given up.


def in_groups(
    iterations: Sequence[int],
    lanes: int,
    together: Callable[[list[int]], T],
    alone: Callable[[int], T],
    to_come: int = 0,
) -> list[tuple[list[int], T]]:
    """Gives each group of iterations with its result, in the order of their first iterations.

    A batch that ends has had no warning and no fault, so those come from `alone`, in order.
    This process can expect `to_come` more iterations, which may repay loading compiled code.
    """
    # Once glibc has freed so large a block, it keeps twice as much for reuse (see mallopt(3)).
    # Otherwise each batch would fault all of its pages in again.
    np.empty(_LARGE_BLOCK_BYTES, np.uint8)
    # The first iteration goes alone, to meet an endless loop cheaply.
    start, size = int(bool(lanes) and 0 in iterations[:1]), lanes or 1
    groups = [([iteration], alone(iteration)) for iteration in iterations[:start]]
    for first in range(start, len(iterations), size):
        chunk = list(iterations[first : first + size])
        with fast.repeated((to_come + len(iterations) - first) / len(chunk) - 1):
            done = list(_batches(chunk, together))
            left = sorted(set(chunk).difference(*(group for group, _ in done)))
            groups += done + [([iteration], alone(iteration)) for iteration in left]
    return sorted(groups, key=lambda group: group[0][0])


def _batches(chunk: list[int], together: Callable[[list[int]], T]) -> Iterator[tuple[list[int], T]]:
    waiting, splits = [chunk], 0
    while waiting and splits <= _MOST_SPLITS:
        if len(group := waiting.pop()) < _FEWEST_LANES:
            continue
        try:
            with np.errstate(all="raise"):
                result = together(group)
        except DivergenceError as fork:
            splits += 1
            waiting += [np.take(group, lanes).tolist() for lanes in fork.parts()]
        except Exception:
            continue  # Whatever it was, the trips alone will meet it again or do without it.
        else:
            yield group, result
