"""Observers follow a run a statement at a time, for a trace, a profile or the debugger."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.timing import Account
from sapphire_sim.core.hazards import Core
from sapphire_sim.errors import Location


class Spending(NamedTuple):
    """What a host has spent on one kind of action."""

    part: str
    times: int
    cycles: int
    current_ua: float


class FirmwareView(Protocol):
    """What an observer may ask about the firmware that it follows."""

    chip: Chip
    currents_ua: Mapping[str, float]  # The chip draws this in a cycle of each of the host's parts.
    switching_ua: float  # The host adds this in a cycle that it shares with the core.

    @property
    def sources(self) -> Mapping[str, str]: ...

    def place(self, address: int) -> tuple[str, Location]:
        """Gives an instruction's function and line."""

    def launch_site(self) -> tuple[str, Location]:
        """Gives the function and the line at work, outside the kit and the compiler's library."""

    def mnemonic(self, address: int) -> str: ...

    def cycles(self, address: int) -> int: ...

    def described(self, address: int) -> dict[str, Any]:
        """Gives the word, the text and the effect of the instruction that has just run."""


class Observer:
    """The hooks into a run, for a subclass to override. A faulting statement is not `finished`."""

    core: Core
    needs_each_instruction = False  # If so, it hears `host_executed` in place of `host_ran`.
    _position: int | None = None
    _cycles = 0

    def loaded(self, program: ObjectCode) -> None:
        """Hears which program the positions that follow are in. A host loads several in turn."""

    def host_acted(self, actions: Mapping[str, Spending]) -> None:
        """Hears of a host's actions so far, before each launch and at the host's end."""

    def command_ran(self, unit: str, name: str, operands: str, cycles: int) -> None:
        """Hears of a command of another accelerator, which has no other hook."""

    def firmware_started(self, firmware: FirmwareView) -> None:
        """Hears that the host is the processor, whose instructions the next three hooks report."""

    def host_reached(self, address: int) -> None:
        """Hears that an instruction is about to run, if `host_executed` is to report it."""

    def host_ran(self, address: int, count: int, cycles: int) -> None:
        """Hears of consecutive instructions that have used neither the bus nor the core's time."""

    def host_executed(self, address: int, part: str, cycles: int, shared: int) -> None:
        """Hears of an instruction's cycles, of which `shared` are also the core's.

        A wait for a permutation is reported after its store, as the part "keccak".
        """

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
        self.needs_each_instruction = any(each.needs_each_instruction for each in self._each)

    def __bool__(self) -> bool:
        return bool(self._each)

    def loaded(self, program: ObjectCode) -> None:
        for observer in self._each:
            observer.loaded(program)

    def host_acted(self, actions: Mapping[str, Spending]) -> None:
        for observer in self._each:
            observer.host_acted(actions)

    def command_ran(self, unit: str, name: str, operands: str, cycles: int) -> None:
        for observer in self._each:
            observer.command_ran(unit, name, operands, cycles)

    def firmware_started(self, firmware: FirmwareView) -> None:
        for observer in self._each:
            observer.firmware_started(firmware)

    def host_reached(self, address: int) -> None:
        for observer in self._each:
            observer.host_reached(address)

    def host_ran(self, address: int, count: int, cycles: int) -> None:
        for observer in self._each:
            observer.host_ran(address, count, cycles)

    def host_executed(self, address: int, part: str, cycles: int, shared: int) -> None:
        for observer in self._each:
            observer.host_executed(address, part, cycles, shared)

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
