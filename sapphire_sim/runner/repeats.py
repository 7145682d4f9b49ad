"""Speeds up a program that Python runs again and again, by following the route of an earlier run.

Like a batch, this does the common case only. After a fault, a warning or another way at a branch,
the run starts afresh in the interpreter. So it suits only a run that writes and reports nothing.
"""

import weakref

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.core.interpreter import Execution
from sapphire_sim.core.route import MOST_INSTRUCTIONS, OffRouteError, Route
from sapphire_sim.core.state import Notice
from sapphire_sim.errors import SapphireError
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.runner.observer import Observer
from sapphire_sim.runner.runner import Runner
from sapphire_sim.runner.services import Services

_SETTING_RUN = 3  # This run sets the route, so a program that runs once or twice pays nothing.
_MISS_COST = 8  # A run that leaves its route wastes what about so many others gain.


class _History:
    def __init__(self) -> None:
        self.runs = 0
        self.route: Route | None = None
        self.credit = 4 * _MISS_COST  # The route is given up when this runs out.


class _Surveyor(Observer):
    execution: Execution

    def __init__(self) -> None:
        self.route = Route()

    def reached(self, position: int) -> None:
        self.route.reach(self.execution)


_histories: weakref.WeakKeyDictionary[ObjectCode, dict[tuple[bool, bool], _History]] = (
    weakref.WeakKeyDictionary()
)


class RepeatRunner(Runner):
    _on_route = False

    def _warn(self, notice: Notice) -> None:
        if self._on_route:
            raise OffRouteError
        super()._warn(notice)

    def execute(
        self, iteration: int, observer: Observer | None = None
    ) -> tuple[Execution, Services]:
        presets = self._presets
        # The counters choose which coefficients a program touches, and so what its hazards are.
        if observer or (presets and ("c0" in presets.registers or "c1" in presets.registers)):
            return super().execute(iteration, observer)
        histories = _histories.get(self.program) or _histories.setdefault(self.program, {})
        key = bool(self.options.free_rw), presets is None
        history = histories.get(key) or histories.setdefault(key, _History())
        history.runs += 1
        route = history.route
        if route and history.credit > 0 and route.instructions <= self.options.max_instructions:
            if done := self._follow(route, iteration):
                history.credit += 1
                return done
            history.credit -= _MISS_COST
        elif history.runs == _SETTING_RUN:
            return self._survey(history, iteration)
        execution, services = super().execute(iteration)
        if execution.instructions > MOST_INSTRUCTIONS:
            history.runs = _SETTING_RUN  # Watching so long a run would only slow it.
        return execution, services

    def _follow(self, route: Route, iteration: int) -> tuple[Execution, Services] | None:
        self._on_route = True
        try:
            execution, services = self.start(iteration)
            route.follow(execution)
        except (OffRouteError, SapphireError, RuleError):
            return None
        finally:
            self._on_route = False
        return execution, services

    def _survey(self, history: _History, iteration: int) -> tuple[Execution, Services]:
        surveyor = _Surveyor()
        execution, services = self.start(iteration, surveyor)
        surveyor.execution = execution
        self.finish(execution, surveyor)
        if surveyor.route.close(execution) and not self.warned:
            history.route = surveyor.route
        return execution, services
