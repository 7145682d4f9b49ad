"""Every path through a program, as a graph.

Constants in registers are propagated, so a counted loop is unrolled. Where that would never end,
the registers become unknown.
"""

from collections import Counter, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.fit import check_in_ring
from sapphire_sim.core.handlers import HANDLERS
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.state import NO_RING
from sapphire_sim.isa.architecture import SCALARS, UNITS, Ring
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.image import Statement
from sapphire_sim.isa.spec import Instruction
from sapphire_sim.isa.traits import Effect, Flow

_GUESSED_VISITS = 8  # Undecided backward branches may reach a statement so many times.
_LATE_VISITS = 16  # So many visits remain after the budget, so a later short loop is unrolled.
_HARD_LIMIT = 8  # Only a great many `config`s and branches reach this multiple of the budget.


class ControlState(NamedTuple):
    """The state that steers a run. A register that is None is unknown."""

    ring: Ring | None = None
    gated: frozenset[str] = frozenset()
    c0: int | None = 0
    c1: int | None = 0
    reg: int | None = 0
    tmp: int | None = 0
    flag: int | None = 0


class Block(NamedTuple):
    """A basic block: statements that run in a row, each with the control state that it meets."""

    steps: list[tuple[int, ControlState]]
    successors: list[int]
    fault: str = ""  # This is the fault, if any, of the statement after the steps.


class Graph(NamedTuple):
    blocks: list[Block]
    fault_positions: dict[int, int]  # by block
    widened_at: int | None  # A counted loop was first too long to unroll at this position.
    whole: bool


class _ConstantFolder:
    """Runs an instruction's own handler on the known registers, so no meaning is stated twice."""

    def __init__(self, chip: Chip) -> None:
        self._core = Core(chip, None, lambda label, size: bytes(size), lambda notice: None)

    def after(self, control: ControlState, instruction: Instruction) -> ControlState:
        spec, values = instruction
        if spec.flow is Flow.SET_RING:
            return control._replace(ring=instruction.ring)
        if spec.flow is Flow.SET_GATES:
            return control._replace(gated=frozenset(u for u in UNITS if values[u] == "GATE"))
        touched = (*instruction.writes(), *instruction.clobbers())
        changes: dict[str, Any] = {str(place): None for place in touched if place in SCALARS}
        if not changes:
            return control
        if spec.effect is Effect.SCALAR:
            changes |= self._folded(control, instruction)
        else:  # Counters that are given among the operands stay in their registers.
            changes |= {name: values[name] for name in ("c0", "c1") if name in values}
        return control._replace(**changes)

    def _folded(self, control: ControlState, instruction: Instruction) -> dict[str, int]:
        core = self._core
        inputs = {str(name): getattr(control, str(name)) for name in instruction.reads()}
        if None in inputs.values():
            return {}
        core.registers |= inputs
        core.ring = control.ring or NO_RING
        HANDLERS[instruction.spec.name](core, *instruction.arguments())
        return {str(name): core.registers[str(name)] for name in instruction.writes()}


def _branch_outcomes(
    statement: Statement, position: int, control: ControlState
) -> Iterator[tuple[int, ControlState]]:
    """Yields each position that a branch can go to, with what going there shows of the flag."""
    values = statement.instruction.operands
    for equal in (True, False) if control.flag is None else (control.flag == values["value"],):
        assert statement.target is not None
        place = statement.target if equal == (values["relation"] == "==") else position + 1
        yield place, control._replace(flag=values["value"]) if equal else control


def explore(program: ObjectCode, start: ControlState, budget: int) -> Graph:
    """Builds the graph of paths. After `budget` statements, only short loops are unrolled."""
    statements = program.statements
    targets = {statement.target for statement in statements}
    folder = _ConstantFolder(program.chip)
    numbers = {(0, start): 0}
    waiting = deque(numbers)
    blocks: list[Block] = []
    faults: dict[int, int] = {}
    guesses: Counter[int] = Counter()
    visits: Counter[int] = Counter()
    spent, widened_at = 0, None

    def number_of(position: int, control: ControlState, guessed: bool) -> int:
        nonlocal widened_at
        if (position, control) not in numbers:
            guesses[position] += guessed
            visits[position] += 1
            too_long = spent > budget and visits[position] > _LATE_VISITS
            if too_long and widened_at is None:
                widened_at = position
            if too_long or guesses[position] > _GUESSED_VISITS:
                control = ControlState(*control[:2], *[None] * len(SCALARS))
        if (position, control) not in numbers:
            numbers[position, control] = len(numbers)
            waiting.append((position, control))
        return numbers[position, control]

    while waiting and spent <= _HARD_LIMIT * (budget + len(statements)):
        position, control = waiting.popleft()
        block = Block([], [])
        while True:
            statement = statements[position]
            try:
                check_in_ring(statement.instruction, control.ring, program.chip)
            except RuleError as error:
                block, faults[len(blocks)] = block._replace(fault=str(error)), position
                break
            block.steps.append((position, control))
            spent += 1
            if statement.target is not None:
                ways = list(_branch_outcomes(statement, position, control))
                guessed = len(ways) > 1 and statement.target <= position
                block.successors.extend(number_of(*way, guessed) for way in ways)
                break
            if statement.instruction.spec.flow is Flow.STOP:
                break
            position, control = position + 1, folder.after(control, statement.instruction)
            if position in targets:
                block.successors.append(number_of(position, control, False))
                break
        blocks.append(block)
    return Graph(blocks + [Block([], []) for _ in waiting], faults, widened_at, not waiting)
