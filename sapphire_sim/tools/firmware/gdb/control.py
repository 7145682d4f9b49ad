"""Runs a machine until a breakpoint, a watchpoint, an interrupt or its exit."""

import enum
from collections.abc import Callable
from typing import NamedTuple

from sapphire_sim.soc.address_map import BUS_BASE, KECCAK_STATE_WORDS, WORD_BYTES
from sapphire_sim.soc.machine import Machine
from sapphire_sim.soc.riscv.faults import FirmwareFault
from sapphire_sim.soc.riscv.instructions import A0, A7, WORD_MASK
from sapphire_sim.soc.system_calls import READ, WRITE

# So many instructions run between two looks for Ctrl-C.
_SLICE, _WATCHED_SLICE = 50_000, 1_000


class Kind(enum.Enum):
    """The kinds of stop that GDB can ask for, by their names and numbers in the protocol."""

    swbreak, hwbreak, watch, rwatch, awatch = range(5)


_SEE_LOADS, _SEE_STORES = (Kind.rwatch, Kind.awatch), (Kind.watch, Kind.awatch)


class Point(NamedTuple):
    """A breakpoint or a watchpoint."""

    kind: Kind
    address: int
    size: int

    @property
    def is_breakpoint(self) -> bool:
        return self.kind in (Kind.swbreak, Kind.hwbreak)


class _Touch(NamedTuple):
    seen_by: tuple[Kind, ...]
    address: int
    size: int


class InterruptError(Exception):
    """Ctrl-C has stopped the run."""


class Control:
    """Stops come before the instruction, as GDB expects of RISC-V's triggers.

    GDB itself takes a breakpoint or a watchpoint away to step past it.
    """

    def __init__(self, machine: Machine, is_interrupted: Callable[[], bool]) -> None:
        self.points: set[Point] = set()
        self._machine, self._is_interrupted = machine, is_interrupted

    def step(self) -> Point | None:
        """Runs one instruction, or gives the watchpoint that holds it back."""
        hit = self._watch_hit(self._watchpoints())
        if not hit:
            self._advance(1, frozenset(self._breakpoints()))
        return hit

    def run(self) -> Point | None:
        """Runs to a point and gives it, or to the exit."""
        machine, processor = self._machine, self._machine.processor
        breakpoints = self._breakpoints()
        stops, watchpoints = frozenset(breakpoints), self._watchpoints()
        while not self._is_interrupted():
            for _ in range(_WATCHED_SLICE if watchpoints else 1):
                if hit := breakpoints.get(processor.pc) or self._watch_hit(watchpoints):
                    return hit
                self._advance(1 if watchpoints else _SLICE, stops)
                if machine.exit_code is not None:
                    return None
        raise InterruptError

    def _advance(self, instructions: int, stops: frozenset[int]) -> None:
        """Advances, and lets a return reach a breakpoint outside the instruction memory.

        GDB has a function that it calls return to a breakpoint on the stack.
        """
        processor = self._machine.processor
        try:
            self._machine.advance(instructions, stops)
        except FirmwareFault as fault:
            jump = processor.fetch(processor.pc)
            if fault.kind != "access" or not jump or (jump.operation.name, jump.rd) != ("jalr", 0):
                raise
            target = (processor.register(jump.rs1) + jump.imm) & WORD_MASK
            if target not in stops:
                raise
            processor.pc = target

    def _breakpoints(self) -> dict[int, Point]:
        return {point.address: point for point in self.points if point.is_breakpoint}

    def _watchpoints(self) -> list[Point]:
        return [point for point in self.points if not point.is_breakpoint]

    def _watch_hit(self, watchpoints: list[Point]) -> Point | None:
        """Gives the part of a watchpoint that the next instruction touches."""
        for touch in self._touches() if watchpoints else ():
            for point in watchpoints:
                first = max(point.address, touch.address)
                past = min(point.address + point.size, touch.address + touch.size)
                if first < past and point.kind in touch.seen_by:
                    return Point(point.kind, first, past - first)
        return None

    def _touches(self) -> list[_Touch]:
        machine, processor = self._machine, self._machine.processor
        access = processor.next_access()
        if access is None:
            instruction = processor.fetch(processor.pc)
            if not instruction or not instruction.operation.calls_system:
                return []
            seen_by = {READ: _SEE_STORES, WRITE: _SEE_LOADS}.get(processor.register(A7), ())
            return [_Touch(seen_by, processor.register(A0 + 1), processor.register(A0 + 2))]
        if not access.is_store:
            return [_Touch(_SEE_LOADS, access.address, access.size)]
        touches = [_Touch(_SEE_STORES, access.address, access.size)]
        # These three stores set a device to work. All that it may write is reported, since GDB goes
        # on in silence from a `watch` whose value has not changed.
        at, offset = machine.system.addresses, access.address - BUS_BASE
        if offset == at.start:
            touches.append(_Touch((Kind.watch,), BUS_BASE, at.start))
        if offset in (at.start, at.keccak_permute):
            state_bytes = WORD_BYTES * KECCAK_STATE_WORDS
            touches.append(_Touch((Kind.watch,), BUS_BASE + at.keccak_state, state_bytes))
        if offset == at.dma_count and (dma := machine.system.dma):
            store = processor.fetch(processor.pc)
            assert store is not None
            size, (source, target, _) = WORD_BYTES * processor.register(store.rs2), dma.words
            touches += [_Touch(_SEE_STORES, target, size), _Touch(_SEE_LOADS, source, size)]
        return touches
