"""Turns straight runs of instructions into Python functions, each of which gives the next pc.

The registers and the counters are variables that all the functions share, as closures do. Those
are nearly as quick as locals, and the state is whole at any fault with nothing to write back.
`left` counts down the instructions that may still run, and `extra` counts the cycles beyond one
for each. Both change only where a block ends, so a helper is told how far the block has come.
"""

import enum
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from types import CodeType
from typing import NamedTuple

from sapphire_sim.chip.description import Processor as Timing
from sapphire_sim.soc.address_map import CODE_BASE, DATA_BASE
from sapphire_sim.soc.riscv.instructions import SP, WORD_MASK, Instruction, Kind

LONGEST_BLOCK = 128
SHARED = (*(f"x{i}" for i in range(1, 32)), "left", "extra", "stack_low")
VIEWS = {1: "data_bytes", 2: "data_halves", 4: "data_words"}
_LOOK_BACK, _CUT_EVERY = 256, 64  # in instructions
_SMALLEST_GROUP = 3
_BY_ITSELF = (Kind.COUNTER, Kind.CALL_SYSTEM, Kind.SLEEP)  # These need the counters up to date.


class StackWrite(enum.Enum):
    """What a write to sp means to the stack."""

    HALF = enum.auto()  # `la sp, top` is two instructions, and the first gives half an address.
    STEP = enum.auto()
    MOVE = enum.auto()


class Progress(NamedTuple):
    """An instruction's address, and what its block has done before it."""

    pc: int
    instructions: int
    extra_cycles: int

    def __str__(self) -> str:
        """Spells it as one literal, which compiles much faster than a tuple does."""
        return f"b'{self.pc} {self.instructions} {self.extra_cycles}'"


class _Group(NamedTuple):
    """Accesses of one size through one value of a register, which share a check of the bounds."""

    first: int  # This is the address of the first of them.
    lowest: int
    highest: int


def extra_cycles(timing: Timing) -> dict[Kind, int]:
    """Gives the cycles beyond one, for the kinds of instruction that take more."""
    return {Kind.STORE: timing.store_cycles - 1, Kind.DIVIDE: timing.divide_cycles - 1}


class Translator:
    def __init__(
        self,
        fetch: Callable[[int], Instruction | None],
        timing: Timing,
        code_bytes: int,
        data_bytes: int,
    ) -> None:
        self._fetch, self._code_bytes, self._data_bytes = fetch, code_bytes, data_bytes
        self._extra = extra_cycles(timing)

    def translate(self, start: int, most: int, stops: Container[int] = ()) -> CodeType:
        """Translates up to `most` instructions, and ends before any stop. The first is legal."""
        may_loop = most > 1 and start not in stops
        body = "\n        ".join(
            f"    {line}" for line in self._lines(start, most, stops, may_loop)
        )
        names = ", ".join(SHARED)
        source = (
            f"def outer({names}):\n"
            f"    def block():\n"
            f"        nonlocal {', '.join(name for name in SHARED if name in body)}\n"
            f"        while True:\n"
            f"        {body}\n"
        )
        block = _inner(_inner(compile(source, f"<firmware at {start:#x}>", "exec")))
        return block.replace(co_consts=tuple(map(_with_progress_as_tuple, block.co_consts)))

    def _run_from(self, start: int, most: int, stops: Container[int]) -> list[Instruction]:
        """Gives a block's instructions. A loop has a block of its own, to be translated once."""
        run: list[Instruction] = []
        for pc in range(start, start + 4 * most, 4):
            if (instruction := self._fetch(pc)) is None:
                break
            kind = instruction.operation.kind
            if run and (pc in stops or kind in _BY_ITSELF):
                break
            run.append(instruction)
            if kind is Kind.BRANCH and instruction.imm <= 0:
                before_the_loop = (pc + instruction.imm - start) // 4
                return run[:before_the_loop] if before_the_loop > 0 else run
            if kind in (Kind.JUMP, Kind.CALL_SYSTEM, Kind.SLEEP):
                break
        if len(run) == LONGEST_BLOCK:
            # Unrolled code may be entered at several places, whose blocks then meet at these cuts.
            del run[LONGEST_BLOCK - start // 4 % _CUT_EVERY :]
        return run

    def _lines(self, start: int, most: int, stops: Container[int], may_loop: bool) -> Iterator[str]:
        count = extra = 0
        pc = start

        def leave(target: int | str, at: Progress) -> list[str]:
            lines = [f"left -= {count}", *[f"extra += {extra}"] * bool(extra)]
            if isinstance(target, str):
                return [f"if {self._is_no_code(target)}: jump({target}, {at})", *lines]
            if target % 4 or not 0 <= target - CODE_BASE < self._code_bytes:
                return [f"jump({target}, {at})", *lines]
            if target == start and may_loop:
                lines.append(f"if left >= {LONGEST_BLOCK}: continue")
            return lines

        run = self._run_from(start, most, stops)
        groups = _groups(start, run)
        for instruction in run:
            kind = instruction.operation.kind
            at = Progress(pc, count, extra)
            count, extra, pc = count + 1, extra + self._extra.get(kind, 0), pc + 4
            if kind is Kind.BRANCH:
                target = (at.pc + instruction.imm) & WORD_MASK
                yield f"if {_meaning(instruction, at.pc)}:"
                yield from (f"    {line}" for line in (*leave(target, at), f"return {target}"))
            elif kind is Kind.JUMP:
                is_fixed = not instruction.operation.reads_rs1
                goal = (at.pc + instruction.imm) & WORD_MASK if is_fixed else "target"
                yield f"target = {_meaning(instruction, at.pc)}"
                lines = leave(goal, at)
                # The link is written after a bad target's fault, and before a loop goes on.
                checks = [line for line in lines if "jump(" in line]
                yield from checks
                yield from self._write(instruction, str(pc), at)
                yield from lines[len(checks) :]
                yield "return target"
                return
            elif instruction.operation.size:
                yield from self._access(instruction, at, groups.get(at.pc))
            else:
                yield from self._effect(instruction, at)
        yield from (f"left -= {count}", *[f"extra += {extra}"] * bool(extra), f"return {pc}")

    def _access(
        self, instruction: Instruction, at: Progress, group: _Group | None
    ) -> Iterator[str]:
        """Reaches the data memory in line, and all else through a helper."""
        kind, size = instruction.operation.kind, instruction.operation.size
        base, imm = _register(instruction.rs1), instruction.imm
        index = f"offset{f' >> {size // 2}' * (size > 1)}"
        if group is None:
            yield f"offset = {base} + {imm - DATA_BASE}"
            elsewhere, cell = self._is_no_data(size), f"{VIEWS[size]}[{index}]"
        else:
            view = f"{base}_{VIEWS[size]}"
            if group.first == at.pc:
                last = self._data_bytes - size - (group.highest - group.lowest)
                is_data = f"0 <= offset <= {last}" + f" and not offset & {size - 1}" * (size > 1)
                yield f"offset = {base} + {group.lowest - DATA_BASE}"
                yield f"{view} = {VIEWS[size]}[{index}:] if {is_data} else None"
            elsewhere, cell = f"{view} is None", f"{view}[{(imm - group.lowest) // size}]"
        address = f"{base} + {imm}, {size}"
        if kind is Kind.STORE:
            value = _meaning(instruction, at.pc)
            yield f"if {elsewhere}: store({address}, {value}, {at})"
            yield f"else: {cell} = {value}"
        else:
            loaded = f"(load({address}, {at}) if {elsewhere} else {cell})"
            yield from self._write(instruction, _meaning(instruction, at.pc, loaded), at)

    def _effect(self, instruction: Instruction, at: Progress) -> Iterator[str]:
        kind = instruction.operation.kind
        if kind is Kind.CALL_SYSTEM:
            yield f"call_system({at})"
        elif kind is Kind.SLEEP:
            yield f"sleep({at})"
        elif kind is not Kind.NOTHING:
            yield from self._write(instruction, _meaning(instruction, at.pc), at)

    def _write(self, instruction: Instruction, value: str, at: Progress) -> Iterator[str]:
        """Writes the result. A write to sp also tells the stack whether it is a step or a move."""
        rd = instruction.rd
        if rd != SP:
            yield f"x{rd} = {value}" if rd else f"_ = {value}"
        elif (write := self.stack_write(at.pc)) is StackWrite.HALF:
            yield f"x2 = {value}"
        elif write is StackWrite.STEP:
            # The usual step within a stack needs no call unless it goes deeper than before.
            usual = "if pointer < stack_low: " * (instruction.rs1 == SP)
            yield from (
                f"pointer = {value}",
                f"{usual}step_stack(pointer, {at})",
                "x2 = pointer",
            )
        else:
            yield from (f"x2 = {value}", "move_stack(x2)")

    def stack_write(self, pc: int) -> StackWrite:
        if self._sets_upper_sp(pc) and self._adds_to_sp(pc + 4):
            return StackWrite.HALF
        return StackWrite.STEP if self._is_a_step(pc) else StackWrite.MOVE

    def _is_a_step(self, pc: int) -> bool:
        """Says whether an instruction writes an offset from sp, as for a frame or for alloca.

        It looks back through the code, and not the block, so a single step gives the same answer.
        """
        if self._adds_to_sp(pc) and self._sets_upper_sp(pc - 4):
            return False
        wanted, is_offset = SP, False
        for address in range(pc, pc - 4 * _LOOK_BACK, -4):
            if (found := self._fetch(address)) is None:
                break
            if found.rd == wanted:
                if found.operation.kind is not Kind.OFFSET or not found.rs1:
                    break
                is_offset |= found.operation.format == "R" or found.imm != 0
                if (wanted := found.rs1) == SP:
                    return is_offset
        return False

    def _sets_upper_sp(self, pc: int) -> bool:
        found = self._fetch(pc)
        return found is not None and (found.operation.kind, found.rd) == (Kind.CONSTANT, SP)

    def _adds_to_sp(self, pc: int) -> bool:
        found = self._fetch(pc)
        return found is not None and (found.operation.name, found.rd, found.rs1) == ("addi", SP, SP)

    def _is_no_data(self, size: int) -> str:
        if self._data_bytes.bit_count() == 1:
            return f"offset & {~(self._data_bytes - size)}"
        return f"offset & {size - 1} or not 0 <= offset < {self._data_bytes}"

    def _is_no_code(self, target: str) -> str:
        return f"{target} & 2 or not {CODE_BASE} <= {target} < {CODE_BASE + self._code_bytes}"


def _groups(start: int, run: list[Instruction]) -> dict[int, _Group]:
    """Gives the group of each access that has one, by its address."""
    writes = [0] * 32
    found: dict[tuple[int, int, int], dict[int, int]] = defaultdict(dict)
    for number, (operation, rd, rs1, _, imm) in enumerate(run):
        if rs1 and operation.size and not imm % operation.size:
            found[rs1, writes[rs1], operation.size][start + 4 * number] = imm
        writes[rd] += 1
    groups: dict[int, _Group] = {}
    for offsets in found.values():
        if len(offsets) >= _SMALLEST_GROUP:
            group = _Group(min(offsets), min(offsets.values()), max(offsets.values()))
            groups |= dict.fromkeys(offsets, group)
    return groups


def _register(number: int) -> str:
    return f"x{number}" if number else "0"


def _meaning(instruction: Instruction, pc: int, a: str | None = None) -> str:
    operation, _, rs1, rs2, imm = instruction
    values = {"a": a or _register(rs1), "b": _register(rs2), "imm": imm, "uimm": imm & WORD_MASK}
    return operation.meaning.format(pc=pc, **values)


def _with_progress_as_tuple(constant: object) -> object:
    return tuple(map(int, constant.split())) if isinstance(constant, bytes) else constant


def _inner(code: CodeType) -> CodeType:
    return next(each for each in code.co_consts if isinstance(each, CodeType))
