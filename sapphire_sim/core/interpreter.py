"""The interpreter, which prepares each statement once and then runs the prepared steps."""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sapphire_sim.chip import timing
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.fit import check_in_ring
from sapphire_sim.chip.timing import Account, Log
from sapphire_sim.core.handlers import HANDLERS, Handler
from sapphire_sim.core.hazards import Core, footprint_of
from sapphire_sim.core.state import DivergenceError
from sapphire_sim.isa import rules
from sapphire_sim.isa.architecture import ENTRY_BITS, Ring
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.image import Statement
from sapphire_sim.isa.traits import Flow

# The flows are plain integers, because an enum is slow in the innermost loop. A sampler has one of
# its own, since its cycles depend on the number of words that its handler draws.
_NEXT, _SAMPLE, _BRANCH, _CHANGE_MODE, _STOP = range(5)
NO_POSITION = (1 << 30) - 1  # This lies beyond any program, and is quick to compare.
_FLOWS = {
    Flow.NEXT: _NEXT,
    Flow.BRANCH: _BRANCH,
    Flow.SET_RING: _CHANGE_MODE,
    Flow.SET_GATES: _CHANGE_MODE,
    Flow.STOP: _STOP,
}


class Step(NamedTuple):
    """A statement, checked and prepared for one ring and one setting of the clock gates."""

    name: str
    handler: Handler | None  # A debug instruction has no handler.
    arguments: tuple[Any, ...]
    footprint: tuple[Any, ...] | None  # the fields of `Footprint`
    phases: tuple[tuple[Account, int], ...]
    flow: int
    detail: Any  # a branch's target, or a sampler's stream cost

    @property
    def is_branch(self) -> bool:
        return self.flow == _BRANCH


def _on_narrow_entries(handler: Handler, core: Core, *arguments: Any) -> Any:
    """Faults where an entry would lose bits, so that no value differs from Sapphire's."""
    outcome, bits = handler(core, *arguments), core.chip.design.entry_bits
    if (largest := core.largest_entry()) >> bits:
        raise RuleError(
            f"the cache would hold {largest}, which needs {largest.bit_length()} bits, "
            f"but the chip has entry_bits = {bits}"
        )
    return outcome


class _Steps(dict[int, tuple[Any, ...]]):
    """The steps for one ring and gate setting by position, each prepared when first reached.

    They and their footprint are kept as plain tuples, which unpack several times faster.
    """

    def __init__(self, executable: "Executable", ring: Ring, gated: frozenset[str]) -> None:
        self._chip, self._statements = executable.chip, executable.statements
        self._cdt, self._ring, self._gated = executable.cdt, ring, gated

    def __missing__(self, position: int) -> tuple[Any, ...]:
        _, instruction, target = self._statements[position]
        spec, ring = instruction.spec, self._ring if self._ring.n else None
        check_in_ring(instruction, ring, self._chip)
        rules.check_table(instruction, self._cdt)
        for unit in spec.units:
            if unit in self._gated:
                raise RuleError(
                    f"{spec.mnemonic} needs the {unit} unit, whose clock is gated: "
                    f"run clock_config with {unit} = UNGATE first"
                )
        stream_cost = timing.stream_cost(self._chip, instruction, ring)
        footprint = footprint_of(instruction, self._ring.n, self._chip)
        accounts = timing.accounts(self._chip, position, instruction, ring, self._cdt)
        cycles = timing.fixed_cycles(self._chip, instruction, ring, self._cdt)
        handler = None if spec.is_debug else HANDLERS[spec.name]
        if handler and self._chip.design.entry_bits < ENTRY_BITS:
            handler = functools.partial(_on_narrow_entries, handler)
        step = Step(
            spec.name,
            handler,
            instruction.arguments(),
            tuple(footprint) if footprint else None,
            tuple(phase for phase in zip(accounts, cycles, strict=True) if phase[1]),
            _SAMPLE if stream_cost else _FLOWS[spec.flow],
            stream_cost or target,
        )
        return self.setdefault(position, tuple(step))


class Executable:
    """A decoded program. It holds nothing of any run, so that runs can share it."""

    def __init__(
        self, chip: Chip, statements: list[Statement], cdt: tuple[int, ...] | None
    ) -> None:
        self.chip, self.statements, self.cdt = chip, statements, cdt
        self._modes: dict[tuple[Ring, frozenset[str]], _Steps] = {}

    def steps(self, core: Core) -> _Steps:
        mode = core.ring, core.gated
        if mode not in self._modes:
            self._modes[mode] = _Steps(self, *mode)
        return self._modes[mode]


class Execution:
    """One run, which goes forward a slice at a time.

    `services` carry out the debug instructions, as handlers do the others; one that has no
    service is passed over. A broken rule raises `RuleError`, with `core.position` at fault.
    In a batch, the cycles of a sampler's account in the log may be an array, by lane.
    """

    def __init__(
        self,
        executable: Executable,
        core: Core,
        services: Mapping[str, Handler],
        *,
        free_transfers: bool = False,
        on_statement: Callable[[int], None] | None = None,
        on_cycles: Callable[[Account, int], None] | None = None,
    ) -> None:
        self.core = core
        self.log: Log = defaultdict(int)
        self.instructions = 0
        self.finished = False
        self._executable = executable
        self.services = services
        self._free_transfers = free_transfers
        self._on_statement = on_statement
        self._on_cycles = on_cycles

    def next_step(self) -> Step:
        return Step(*self._executable.steps(self.core)[self.core.position])

    def advance(self, instructions: int, until: int = NO_POSITION) -> None:
        """Runs until `end`, for so many instructions, or until it is at or past a position.

        Debug instructions do not count.
        """
        core, log, services = self.core, self.log, self.services
        on_statement, on_cycles = self._on_statement, self._on_cycles
        steps = self._executable.steps(core)
        remaining = instructions
        while remaining and (position := core.position) < until:
            name, handler, arguments, footprint, phases, flow, detail = steps[position]
            if on_statement:
                on_statement(position)
            if handler is not None:
                remaining -= 1
            elif (handler := services.get(name)) is None:
                core.position = position + 1
                continue
            elif self._free_transfers:
                phases = ()
            if footprint:
                core.track(footprint)
            try:
                outcome = handler(core, *arguments)
            except DivergenceError:
                self.instructions += instructions - remaining - (name not in services)
                raise
            core.position = position + 1
            if flow == _NEXT:
                pass
            elif flow == _BRANCH:
                if outcome:
                    core.position = detail
            elif flow == _SAMPLE:
                ((account, cycles),) = phases
                phases = ((account, cycles + detail.cycles(outcome)),)
            elif flow == _CHANGE_MODE:
                steps = self._executable.steps(core)
            else:
                self.finished = True
                instructions, remaining = instructions - remaining, 0
            for account, cycles in phases:
                log[account] += cycles
                if on_cycles:
                    on_cycles(account, cycles)
        self.instructions += instructions - remaining
