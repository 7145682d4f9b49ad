"""The instruction table as the compiled loop has it: one function made of all the meanings.

That function works on 64-bit integers, where Python's have no limit. Only the product in `mulhu`
can overflow one, and the bits that it loses are above those of the result.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from sapphire_sim.soc.address_map import CODE_BASE, WORD_BYTES
from sapphire_sim.soc.riscv.instructions import OPERATIONS, SP, WORD_MASK, Kind, quotient, signed
from sapphire_sim.soc.riscv.processor import Processor
from sapphire_sim.soc.riscv.translator import StackWrite

# These say what the loop does with a meaning's value. It leaves the first two to Python.
UNDECODED, UNUSUAL, COMPUTE, DIVIDE, STEP_STACK, LOAD, STORE, BRANCH, JUMP = range(9)
DISCARDED = 32  # A write to x0 goes to this register, which nothing reads.

_ACTIONS = {
    **dict.fromkeys((Kind.COMPUTE, Kind.OFFSET, Kind.CONSTANT, Kind.COUNTER), COMPUTE),
    Kind.NOTHING: COMPUTE,
    Kind.DIVIDE: DIVIDE,
    Kind.LOAD: LOAD,
    Kind.STORE: STORE,
    Kind.BRANCH: BRANCH,
    Kind.JUMP: JUMP,
}
_NUMBERS = {operation: number for number, operation in enumerate(OPERATIONS)}
_DECODED = np.dtype(
    [*((name, "u1") for name in ("action", "number", "size", "rd", "rs1", "rs2")), ("imm", "i4")],
    align=True,
)
_PAGE = 64  # So many instructions are decoded at a time.

register_jitable(signed)
register_jitable(quotient)


def _compiled_meanings() -> Any:
    """Joins the meanings into a chain of tests, of which the compiler makes a table of jumps."""
    lines = ["def meaning(number, a, b, imm, pc, cycles, instructions):"]
    for operation, number in _NUMBERS.items():
        value = operation.meaning.format(a="a", b="b", imm="imm", uimm="(imm & MASK)", pc="pc")
        if value:  # The counters are calls in Python, and plain values here.
            lines.append(f"    if number == {number}: return ({value.replace('()', '')}) & MASK")
    names: dict[str, Any] = {"__name__": __name__, "MASK": WORD_MASK, "quotient": quotient}
    exec("\n".join([*lines, "    return 0"]), names)
    return numba.njit(forceinline=True, error_model="numpy")(names["meaning"])


meaning = _compiled_meanings()


def decoded_code(processor: Processor) -> NDArray[Any]:
    """Gives a row for each word of code, and one for the word after, as far as they are decoded."""
    if (rows := processor.translations.get(__name__)) is None:
        count = len(processor.memory.code) // WORD_BYTES + 1
        rows = processor.translations[__name__] = np.zeros(count, _DECODED)
    return rows


def decode_near(processor: Processor, pc: int) -> None:
    rows, first = decoded_code(processor), (pc - CODE_BASE) // WORD_BYTES // _PAGE * _PAGE
    page = range(len(rows))[first : first + _PAGE]
    rows[first : page.stop] = [_row(processor, CODE_BASE + WORD_BYTES * index) for index in page]


def _row(processor: Processor, pc: int) -> tuple[int, ...]:
    if (instruction := processor.fetch(pc)) is None:
        return UNUSUAL, 0, 0, 0, 0, 0, 0
    operation, rd, rs1, rs2, imm = instruction
    action = _ACTIONS.get(operation.kind, UNUSUAL)
    if rd == SP and (write := processor.translator.stack_write(pc)) is not StackWrite.HALF:
        action = STEP_STACK if write is StackWrite.STEP and rs1 == SP else UNUSUAL
    return action, _NUMBERS[operation], operation.size, rd or DISCARDED, rs1, rs2, imm
