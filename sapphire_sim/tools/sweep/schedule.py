"""Gives each case a run, and makes as few runs as it can."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from sapphire_sim.chip.description import Chip
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.sweep import sharing
from sapphire_sim.tools.sweep.chips import variant_of
from sapphire_sim.tools.sweep.grid import Case, Key
from sapphire_sim.tools.sweep.runs import Run, Sweeper


def filled(
    sweeper: Sweeper,
    cases: Iterable[Case],
    earlier: Mapping[Key, Run],
    workers: Workers,
    on_done: Callable[[int], None],
) -> Iterator[tuple[Case, Run]]:
    """Yields each case with its run.

    Cases that may share runs wait in one queue. Each round runs the first of every queue, which is
    the chip with the least room, since its run serves the most.
    """
    queues: dict[Hashable, list[tuple[Chip, Case]]] = defaultdict(list)
    on_chips = [(chip, case) for case in cases if (chip := case.variant.chip)]
    for chip, case in sorted(on_chips, key=lambda each: sharing.room(each[0])):
        queues[case.key[0], sweeper.run_key(chip)].append((chip, case))

    def shared(defines: str, chip: Chip | None, run: Run) -> Iterator[tuple[Case, Run]]:
        if not chip or run.error:
            return
        queue = queues[defines, sweeper.run_key(chip)]
        waiting, queue[:] = list(queue), []
        for other, case in waiting:
            if sharing.holds_as_much(other, chip) and sweeper.stands_for(run, case):
                on_done(sweeper.iterations)
                yield case, run
            else:
                queue.append((other, case))

    chip_of = functools.cache(lambda key: variant_of(json.loads(key)).chip)
    for (defines, key), run in earlier.items():
        yield from shared(defines, chip_of(key), run)
    while first := [queue.pop(0)[1] for queue in queues.values() if queue]:
        for case, run in sweeper.runs(first, workers, on_done):
            yield case, run
            yield from shared(case.key[0], case.variant.chip, run)
