"""Gives each case a run, and makes as few runs as it can."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.rivals import Accelerator, as_sapphire
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.sweep import sharing
from sapphire_sim.tools.sweep.chips import variant_for
from sapphire_sim.tools.sweep.grid import Case, Key
from sapphire_sim.tools.sweep.runs import Run, Sweeper


def filled(
    sweeper: Sweeper,
    cases: Iterable[Case],
    earlier: Mapping[Key, Run],
    workers: Workers,
    on_done: Callable[[int], None],
) -> Iterator[tuple[Case, Run]]:
    """Yields each case with its run. The earlier runs all worked.

    Cases that may share runs wait in one queue. Each round runs the first of every queue, which is
    the chip with the least room, since its run serves the most.
    """
    queues: dict[Hashable, list[tuple[Accelerator, Case]]] = defaultdict(list)
    on_chips = [(chip, case) for case in cases if (chip := case.variant.chip)]
    for chip, case in sorted(on_chips, key=lambda each: sharing.room(each[0])):
        queues[case.key[0], sweeper.run_key(chip)].append((chip, case))

    def other_prices(defines: str, chip: Accelerator) -> tuple[Chip, ...]:
        """Gives one chip for each further set of prices that a run on this chip may serve."""
        served = (other for other, _ in queues[defines, sweeper.run_key(chip)])
        by_prices = {sweeper.price_key(o): o for o in served if sharing.holds_as_much(o, chip)}
        by_prices.pop(sweeper.price_key(chip), None)
        return tuple(map(as_sapphire, by_prices.values()))

    def shared(
        defines: str, chip: Accelerator, runs: Mapping[Hashable, Run]
    ) -> Iterator[tuple[Case, Run]]:
        """Takes the waiting cases that a run on this chip serves. `runs` has it by its prices."""
        queue = queues[defines, sweeper.run_key(chip)]
        waiting, queue[:] = list(queue), []
        for other, case in waiting:
            run = runs.get(sweeper.price_key(other))
            if run and sharing.holds_as_much(other, chip) and sweeper.stands_for(run, case):
                on_done(sweeper.iterations)
                yield case, run
            else:
                queue.append((other, case))

    for (defines, key), run in earlier.items():
        if its_chip := variant_for(key).chip:
            yield from shared(defines, its_chip, {sweeper.price_key(its_chip): run})
    while first := [queue.pop(0) for queue in queues.values() if queue]:
        plan = [(case, other_prices(case.key[0], chip)) for chip, case in first]
        for index, runs in enumerate(sweeper.runs(plan, workers, on_done)):
            (chip, case), (_, others) = first[index], plan[index]
            yield case, runs[0]
            if not runs[0].error:
                prices = map(sweeper.price_key, (chip, *others))
                yield from shared(case.key[0], chip, dict(zip(prices, runs, strict=True)))
