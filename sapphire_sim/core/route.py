"""The route of one run through a program, which later runs can follow without its bookkeeping.

Hazards and fixed cycles depend only on which statements run. So a run that takes the same branches
needs only the handlers, the samplers' cycles, and the checks that look at data.
"""

from typing import Any

from sapphire_sim.chip.timing import Account, Log, StreamCost
from sapphire_sim.core.handlers import Handler
from sapphire_sim.core.hazards import Core, Hazards
from sapphire_sim.core.interpreter import Execution

MOST_INSTRUCTIONS = 5000  # A longer run sets no route, which would grow with it.


class OffRouteError(Exception):
    """A run does something that its route does not cover. The catcher must run it afresh."""


class Route:
    """Call `reach` before each statement of the run that sets the route, and then `close`."""

    def __init__(
        self,
    ) -> None:
        # A call is a handler or a service's name, its arguments, and what becomes of its outcome.
        # That is None for nothing, the way that a branch must go, or how a sampler is charged.
        self._calls: list[tuple[Handler | None, str, tuple[Any, ...], Any]] = []
        self._log: Log = {}
        self._hazards: Hazards | None = None
        self.instructions = 0

    def reach(self, execution: Execution) -> None:
        if execution.instructions > MOST_INSTRUCTIONS:
            return
        core, step = execution.core, execution.next_step()
        if not (step.handler or step.name in execution.services):
            return
        for place in core.doubtful_operands(step.footprint) if step.footprint else ():
            self._calls.append((Core.check_reduced, "", (place,), None))
        use: bool | tuple[Account, int, StreamCost] | None = None
        if step.is_branch and step.handler:
            use = step.handler(core, *step.arguments)
        elif isinstance(step.detail, StreamCost):
            use = *step.phases[0], step.detail
            self._log[use[0]] = 0
        self._calls.append((step.handler, step.name, step.arguments, use))

    def close(self, execution: Execution) -> bool:
        """Takes the run's final bookkeeping, and says whether the route can be followed."""
        self._log = {**execution.log, **self._log}
        self._hazards, self.instructions = execution.core.hazards(), execution.instructions
        return self.instructions <= MOST_INSTRUCTIONS and not execution.core.has_made_junk

    def follow(self, execution: Execution) -> None:
        """Does all of a run that has not begun. Its core's `notify` must raise `OffRouteError`."""
        core, services, log = execution.core, execution.services, self._log.copy()
        for handler, name, arguments, use in self._calls:
            outcome = (handler or services[name])(core, *arguments)
            if use is None:
                continue
            if isinstance(use, tuple):
                account, cycles, stream = use
                log[account] += cycles + stream.cycles(outcome)
            elif outcome is not use:
                raise OffRouteError
        assert self._hazards
        core.restore(self._hazards)
        execution.log, execution.instructions, execution.finished = log, self.instructions, True
