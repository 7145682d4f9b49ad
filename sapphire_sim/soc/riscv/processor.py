"""The processor: its registers, its clock, and the loop that runs translated blocks."""

import functools
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any, NamedTuple, Protocol

from sapphire_sim.chip.description import Processor as Timing
from sapphire_sim.soc.address_map import BUS_BASE, CODE_BASE, DATA_BASE
from sapphire_sim.soc.riscv.elf import Image
from sapphire_sim.soc.riscv.faults import Fault
from sapphire_sim.soc.riscv.instructions import (
    SP,
    WORD_MASK,
    Instruction,
    Kind,
    decode,
    quotient,
    why_illegal,
)
from sapphire_sim.soc.riscv.memory import Memory
from sapphire_sim.soc.riscv.stack import Stack
from sapphire_sim.soc.riscv.translator import LONGEST_BLOCK, SHARED, VIEWS, Translator

Block = Callable[[], int]
At = tuple[int, int, int]  # These are the fields of the translator's `Progress`.

_FORMATS: dict[int, Any] = {1: "B", 2: "H", 4: "I"}
_MOST_BLOCKS = 1 << 15
# A straight run starts anew after each access to the bus, so long ones would mostly overlap.
_LONGEST_STRAIGHT = 16


class Environment(Protocol):
    """What the processor is wired to. A call may raise `Fault`, `Halt` or `Deferral`."""

    def load(self, address: int, size: int) -> int: ...
    def store(self, address: int, size: int, value: int) -> None: ...
    def call_system(self) -> None: ...
    def sleep(self) -> None: ...
    def leave_the_code(self, target: int) -> None: ...


class Halt(Exception):
    """The instruction that is running is the last."""


class Deferral(Exception):
    """The access is not made now. Its instruction is to run again, by itself."""


class Access(NamedTuple):
    address: int
    size: int
    is_store: bool


class _Blocks(dict[int, Block]):
    def __init__(self, make: Callable[[int], Block]) -> None:
        self._make = make

    def __missing__(self, pc: int) -> Block:
        if len(self) > _MOST_BLOCKS:
            self.clear()
        return self.setdefault(pc, self._make(pc))


@functools.lru_cache(maxsize=8)
def _translations(image: Image, timing: Timing, sizes: tuple[int, int]) -> dict[Any, Any]:
    """Gives the store that all chips with this firmware share, as code holds no chip's state."""
    return {}


class Processor:
    def __init__(
        self, image: Image, memory: Memory, timing: Timing, environment: Environment
    ) -> None:
        self.pc, self.memory, self._environment = image.entry, memory, environment
        self._cells = {name: CellType(0) for name in SHARED}
        self._registers = [CellType(0), *(self._cells[f"x{i}"] for i in range(1, 32))]
        self._left, self._extra = self._cells["left"], self._cells["extra"]
        self._granted = 0  # So many instructions will have run when `left` is 0.
        self._at: At | None = None  # A helper is at work for this instruction.
        self._code = {size: memoryview(memory.code).cast(code) for size, code in _FORMATS.items()}
        self._data = {size: memoryview(memory.data).cast(code) for size, code in _FORMATS.items()}
        self.stack = Stack(image, DATA_BASE + len(memory.data), self._set_stack_low)
        sizes = len(memory.code), len(memory.data)
        self.translator = Translator(self.fetch, timing, *sizes)
        self.translations = _translations(image, timing, sizes)
        self._helpers = {
            **{VIEWS[size]: view for size, view in self._data.items()},
            "load": self._load,
            "store": self._store,
            "jump": lambda target, at: self._within(at, self._jump, target),
            "call_system": lambda at: self._within(at, environment.call_system),
            "sleep": lambda at: self._within(at, environment.sleep),
            "step_stack": lambda pointer, at: self._within(at, self.stack.step, pointer),
            "move_stack": self.stack.move,
            "cycles": lambda: self.cycles,
            "instructions": lambda: self.instructions,
            "quotient": quotient,
        }
        self._stops: frozenset[int] = frozenset()
        self._blocks = _Blocks(lambda pc: self._block(pc, LONGEST_BLOCK))
        self._straights = _Blocks(lambda pc: self._block(pc, _LONGEST_STRAIGHT))
        self._steps = _Blocks(lambda pc: self._block(pc, 1))
        self.start_stack(DATA_BASE + len(memory.data))

    # ---- State ----

    def register(self, number: int) -> int:
        value: int = self._registers[number].cell_contents
        return value

    @property
    def registers(self) -> list[int]:
        return [cell.cell_contents for cell in self._registers]

    @property
    def stack_low(self) -> int:
        """The lowest that sp may step to without a word to the stack."""
        pointer: int = self._cells["stack_low"].cell_contents
        return pointer

    def resume(self, pc: int, registers: list[int], instructions: int, cycles: int) -> None:
        """Takes over the state in which the compiled loop has stopped."""
        for cell, value in zip(self._registers, registers, strict=False):
            cell.cell_contents = value
        self.pc, self._granted, self._left.cell_contents = pc, instructions, 0
        self._extra.cell_contents = cycles - instructions

    def set_register(self, number: int, value: int) -> None:
        if number:
            self._registers[number].cell_contents = value & WORD_MASK
        if number == SP:
            self.stack.move(value & WORD_MASK)

    def start_stack(self, top: int) -> None:
        self._registers[SP].cell_contents = top
        self.stack.start(top)

    @property
    def instructions(self) -> int:
        """The instructions that have finished."""
        done: int = self._granted - self._left.cell_contents
        return done + self._at[1] if self._at else done

    @property
    def cycles(self) -> int:
        """The cycles so far, asleep or awake, without those of an instruction that is running."""
        done: int = self._granted - self._left.cell_contents + self._extra.cell_contents
        return done + self._at[1] + self._at[2] if self._at else done

    @property
    def current_pc(self) -> int:
        """The address of the instruction that is running, which may be inside a block."""
        return self._at[0] if self._at else self.pc

    def wait(self, cycles: int) -> None:
        self._extra.cell_contents += cycles

    def reset_counters(self) -> None:
        self._granted = self._left.cell_contents = self._extra.cell_contents = 0

    def fetch(self, pc: int) -> Instruction | None:
        is_code = 0 <= pc - CODE_BASE < len(self.memory.code) and not pc % 4
        return decode(self._code[4][(pc - CODE_BASE) // 4]) if is_code else None

    def next_access(self) -> Access | None:
        """Gives the load or the store that the instruction at the pc will make."""
        found = self.fetch(self.pc)
        if found is None or not found.operation.size:
            return None
        address = (self.register(found.rs1) + found.imm) & WORD_MASK
        return Access(address, found.operation.size, found.operation.kind is Kind.STORE)

    def forget_code(self) -> None:
        """Drops the translations, after a debugger has changed the instruction memory."""
        self._blocks.clear()
        self._straights.clear()
        self._steps.clear()
        self.translations = {}

    # ---- Running ----

    def run(self, count: int, stops: frozenset[int] = frozenset()) -> None:
        """Runs from one to `count` instructions. After the first, it ends before any stop."""
        if count > 1 and stops != self._stops:
            self._stops = stops
            self._blocks.clear()
        left, blocks, steps, pc = self._left, self._blocks, self._steps, self.pc
        self._granted, left.cell_contents = self._granted - left.cell_contents + count, count
        try:
            if stops:
                pc = steps[pc]()
                while left.cell_contents >= LONGEST_BLOCK and pc not in stops:
                    pc = blocks[pc]()
            else:
                while left.cell_contents >= LONGEST_BLOCK:
                    pc = blocks[pc]()
            # A long run ends between blocks: going on from inside one would translate it anew.
            while count < LONGEST_BLOCK and left.cell_contents and pc not in stops:
                pc = steps[pc]()
        except (Fault, Halt) as stop:
            pc = self._stopped(pc, stop)
            raise
        finally:
            self.pc, self._at = pc, None

    def run_straight(self) -> int:
        """Runs one block once, or as far as an access that is deferred, and gives the count."""
        left = self._left
        # A block loops only while a whole block's worth is left, so this much is one pass.
        self._granted += LONGEST_BLOCK - left.cell_contents
        left.cell_contents = LONGEST_BLOCK
        try:
            self.pc = self._straights[self.pc]()
        except (Fault, Halt, Deferral) as stop:
            self.pc = self._stopped(self.pc, stop)
            if not isinstance(stop, Deferral):
                raise
        count: int = LONGEST_BLOCK - left.cell_contents
        return count

    def _stopped(self, pc: int, stop: Exception) -> int:
        """Counts what a block had done when a helper raised, and gives the pc there."""
        if self._at:
            (pc, done, extra), self._at = self._at, None
            self._left.cell_contents -= done + isinstance(stop, Halt)
            self.wait(extra)
        return pc

    def _block(self, pc: int, most: int) -> Block:
        if self.fetch(pc) is None:
            word = self.memory.view(pc, 4) if pc < DATA_BASE and not pc % 4 else None
            if word is None:
                raise Fault("access", "there is no instruction memory to fetch from")
            value = int.from_bytes(word, "little")
            raise Fault("instruction", f"illegal instruction {value:#010x}{why_illegal(value)}")
        if (code := self.translations.get(key := (pc, most, self._stops))) is None:
            if len(self.translations) > _MOST_BLOCKS:
                self.translations.clear()
            code = self.translations[key] = self.translator.translate(*key)
        closure = tuple(self._cells[name] for name in code.co_freevars)
        return FunctionType(code, self._helpers, closure=closure)

    def _within(self, at: At, helper: Callable[..., Any], *arguments: int) -> Any:
        """Calls out of a block. If the call raises, `run` finds here how far the block came."""
        self._at = at
        result = helper(*arguments)
        self._at = None
        return result

    def _set_stack_low(self, pointer: int) -> None:
        self._cells["stack_low"].cell_contents = pointer

    def _load(self, address: int, size: int, at: At) -> int:
        # The bus is used so often that this and `_store` do what `_within` does themselves.
        self._at, address = at, address & WORD_MASK
        if address % size:
            raise _misaligned("load from", address, size)
        if address >= BUS_BASE:
            value = self._environment.load(address, size)
        elif 0 <= (offset := address - CODE_BASE) < len(self.memory.code):
            value = self._code[size][offset // size]
        elif 0 <= (offset := address - DATA_BASE) < len(self.memory.data):
            value = self._data[size][offset // size]  # Others of its group lie outside.
        else:
            value = self._environment.load(address, size)
        self._at = None
        return value

    def _store(self, address: int, size: int, value: int, at: At) -> None:
        self._at, address = at, address & WORD_MASK
        if address % size:
            raise _misaligned("store to", address, size)
        if address >= BUS_BASE or self.memory.view(address, size) is None:
            self._environment.store(address, size, value)
        elif address >= DATA_BASE:
            self._data[size][(address - DATA_BASE) // size] = value
        else:
            raise Fault("access", f"a store to {address:#010x} would write the instruction memory")
        self._at = None

    def _jump(self, target: int) -> None:
        if target % 4:
            raise Fault("alignment", f"a jump to {target:#010x} is misaligned")
        self._environment.leave_the_code(target)
        raise Fault("access", f"a jump to {target:#010x} leaves the instruction memory")


def _misaligned(what: str, address: int, size: int) -> Fault:
    return Fault("alignment", f"a {size}-byte {what} {address:#010x} is misaligned")
