"""Observers follow a run a statement at a time, for a trace, a profile or the debugger."""

from collections.abc import Mapping

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.timing import Account
from sapphire_sim.core.hazards import Core


class Observer:
    """The hooks into a run, for a subclass to override. A faulting statement is not `finished`."""

    core: Core
    _position: int | None = None
    _cycles = 0

    def loaded(self, program: ObjectCode) -> None:
        """Hears which program the positions that follow are in. A host loads several in turn."""

    def host_acted(self, actions: Mapping[str, int]) -> None:
        """Hears of a host's actions so far, before each launch and at the host's end."""

    def started(self, core: Core, iteration: int) -> None:
        self.core, self._position = core, None

    def reached(self, position: int) -> None:
        """Hears that a statement is about to run. If this raises, the run can resume from there."""

    def finished(self, position: int, cycles: int) -> None:
        """Hears that a statement has run, and how many cycles it took."""

    def on_statement(self, position: int) -> None:
        self.flush()
        self.reached(position)
        self._position, self._cycles = position, 0

    def on_cycles(self, account: Account, cycles: int) -> None:
        self._cycles += cycles

    def flush(self) -> None:
        position, self._position = self._position, None
        if position is not None:
            self.finished(position, self._cycles)


class Observers(Observer):
    """Passes every call on to several observers."""

    def __init__(self, *each: Observer | None) -> None:
        self._each = [observer for observer in each if observer]

    def __bool__(self) -> bool:
        return bool(self._each)

    def loaded(self, program: ObjectCode) -> None:
        for observer in self._each:
            observer.loaded(program)

    def host_acted(self, actions: Mapping[str, int]) -> None:
        for observer in self._each:
            observer.host_acted(actions)

    def started(self, core: Core, iteration: int) -> None:
        for observer in self._each:
            observer.started(core, iteration)

    def on_statement(self, position: int) -> None:
        for observer in self._each:
            observer.on_statement(position)

    def on_cycles(self, account: Account, cycles: int) -> None:
        for observer in self._each:
            observer.on_cycles(account, cycles)

    def flush(self) -> None:
        for observer in self._each:
            observer.flush()
