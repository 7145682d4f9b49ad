"""Every path through a program, as a graph. Registers are followed wherever they are constants, so
a counted loop is unrolled; where that would never end, they are forgotten."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sapphire_sim.core import alu
from sapphire_sim.isa import rules
from sapphire_sim.isa.architecture import COUNTER_BITS, UNITS, Ring
from sapphire_sim.isa.image import Statement
from sapphire_sim.isa.spec import Instruction

_SCALARS = ("c0", "c1", "reg", "tmp", "flag")
_GUESSED_VISITS = 8  # of one statement, by backward branches that could go either way
_LATE_VISITS = 16  # once the budget is spent, so that a short loop after a long one is unrolled
_HARD_LIMIT = 8  # times the budget; only a great many `config`s and branches reach it


class Control(NamedTuple):
    """All that steers a run. None is not known."""

    ring: Ring | None = None
    gated: frozenset[str] = frozenset()
    c0: int | None = 0
    c1: int | None = 0
    reg: int | None = 0
    tmp: int | None = 0
    flag: int | None = 0


class Block(NamedTuple):
    """Statements that run in a row, each with the state that it meets."""

    steps: list[tuple[int, Control]]
    successors: list[int]
    fault: str = ""  # of the statement after its steps


class Graph(NamedTuple):
    blocks: list[Block]
    fault_positions: dict[int, int]  # by block
    forgot_at: int | None  # where it first gave up on a counted loop
    whole: bool


def _after(control: Control, instruction: Instruction) -> Control:
    spec, values = instruction
    if spec.name == "config":
        return control._replace(ring=Ring(**values))
    if spec.name == "clock_config":
        return control._replace(gated=frozenset(u for u in UNITS if values[u] == "GATE"))
    touched = (*instruction.writes(), *instruction.clobbers())
    changes: dict[str, Any] = {str(place): None for place in touched if place in _SCALARS}
    if not changes:
        return control
    changes.update(_constants(control, instruction))
    return control._replace(**changes)


def _constants(control: Control, instruction: Instruction) -> dict[str, int | None]:
    """The values that it surely leaves."""
    spec, values = instruction
    register = values.get("counter") or values.get("register") or ""
    held = getattr(control, register, None)
    if spec.name in ("set_counter", "set_register"):
        return {register: values["value"]}
    if spec.name == "step_counter" and held is not None:
        step = values["value"] if values["sign"] == "+" else -values["value"]
        return {register: (held + step) % (1 << COUNTER_BITS)}
    if spec.name.startswith("compare") and held is not None:
        return {"flag": (held > values["value"]) - (held < values["value"])}
    if spec.name == "reg_from_tmp":
        return {"reg": control.tmp}
    if spec.name.startswith("tmp_") and None not in (control.tmp, control.reg):
        operands = values["op"], control.tmp, control.reg
        q = control.ring.q if control.ring else 0
        return {"tmp": alu.modular(*operands, q) if spec.modular else alu.bitwise(*operands)}
    return {name: values[name] for name in ("c0", "c1") if name in values}


def _ways(statement: Statement, position: int, control: Control) -> Iterator[tuple[int, Control]]:
    """Where a branch can go, with what going there shows of the flag."""
    values = statement.instruction.operands
    for equal in (True, False) if control.flag is None else (control.flag == values["value"],):
        assert statement.target is not None
        place = statement.target if equal == (values["relation"] == "==") else position + 1
        yield place, control._replace(flag=values["value"]) if equal else control


def explore(statements: Sequence[Statement], start: Control, budget: int) -> Graph:
    """`budget` is the number of statements after which only short loops are unrolled."""
    targets = {statement.target for statement in statements}
    numbers = {(0, start): 0}
    waiting = deque(numbers)
    blocks: list[Block] = []
    faults: dict[int, int] = {}
    guesses: Counter[int] = Counter()
    visits: Counter[int] = Counter()
    spent, forgot_at = 0, None

    def number_of(position: int, control: Control, guessed: bool) -> int:
        nonlocal forgot_at
        if (position, control) not in numbers:
            guesses[position] += guessed
            visits[position] += 1
            too_long = spent > budget and visits[position] > _LATE_VISITS
            if too_long and forgot_at is None:
                forgot_at = position
            if too_long or guesses[position] > _GUESSED_VISITS:
                control = Control(*control[:2], *[None] * len(_SCALARS))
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
                rules.check_in_ring(statement.instruction, control.ring)
            except rules.RuleError as error:
                block, faults[len(blocks)] = block._replace(fault=str(error)), position
                break
            block.steps.append((position, control))
            spent += 1
            if statement.target is not None:
                ways = list(_ways(statement, position, control))
                guessed = len(ways) > 1 and statement.target <= position
                block.successors.extend(number_of(*way, guessed) for way in ways)
                break
            if statement.instruction.spec.name == "end":
                break
            position, control = position + 1, _after(control, statement.instruction)
            if position in targets:
                block.successors.append(number_of(position, control, False))
                break
        blocks.append(block)
    return Graph(blocks + [Block([], []) for _ in waiting], faults, forgot_at, not waiting)
