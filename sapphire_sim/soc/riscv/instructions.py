"""RV32IM: each instruction's encoding and meaning, stated once.

A meaning is a Python expression on unsigned 32-bit values. `{a}` and `{b}` are the source
registers, `{imm}` is the immediate with its sign, and `{uimm}` is the same as an unsigned word.
For a load, `{a}` is what the memory gave. instructions_fast.py compiles the same expressions.
"""

import enum
import functools
from collections.abc import Callable
from typing import NamedTuple

WORD_MASK = 0xFFFFFFFF
REGISTER_NAMES = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{i}" for i in range(8)),
    *(f"s{i}" for i in range(2, 12)),
    *(f"t{i}" for i in range(3, 7)),
)
RA, SP, GP, A0, A7 = 1, 2, 3, 10, 17


class Kind(enum.Enum):
    COMPUTE = enum.auto()
    OFFSET = enum.auto()  # It computes too, and from a pointer it gives one nearby.
    CONSTANT = enum.auto()
    DIVIDE = enum.auto()
    LOAD = enum.auto()
    STORE = enum.auto()
    BRANCH = enum.auto()
    JUMP = enum.auto()  # Its meaning is its target.
    NOTHING = enum.auto()
    COUNTER = enum.auto()  # Its meaning is in terms of `cycles` and `instructions`.
    CALL_SYSTEM = enum.auto()
    SLEEP = enum.auto()


class Spread(enum.Enum):
    """Which bits of a result a change in some bits of the operands can reach."""

    EVERYWHERE = enum.auto()
    XOR = enum.auto()
    MASK = enum.auto()  # It works bit by bit, and one operand's bit may settle the result's.
    SHIFT = enum.auto()
    SUM = enum.auto()
    DIFFERENCE = enum.auto()
    PRODUCT = enum.auto()
    HIGH_PRODUCT = enum.auto()
    EQUALITY = enum.auto()
    ORDER = enum.auto()
    SIGNED_ORDER = enum.auto()


class Hint(enum.Enum):
    """What an instruction that writes x0 tells the constant-time check. sapphire.h has each."""

    SECRET_BYTES = enum.auto()  # The address is in rs1, and the length in rs2.
    PUBLIC_BYTES = enum.auto()
    PUBLIC_REGISTER = enum.auto()


class Operation(NamedTuple):
    name: str
    format: str  # This is a key of `_FORMATS`.
    bits: int  # The word has these bits under its format's mask.
    kind: Kind
    meaning: str = ""
    size: int = 0  # This is the size of a load or a store, in bytes.

    @property
    def reads_rs1(self) -> bool:
        return "{a}" in self.meaning

    @property
    def spread(self) -> Spread:
        return _SPREADS.get(self.name, Spread.EVERYWHERE)

    @property
    def calls_system(self) -> bool:
        return self.kind is Kind.CALL_SYSTEM


def signed(word: int) -> int:
    return (word ^ 0x80000000) - 0x80000000


def quotient(a: int, b: int) -> int:
    """Divides two words as signed numbers. It rounds toward zero, where Python rounds down."""
    if a | b < 0x80000000:
        return a // b
    a, b = signed(a), signed(b)
    return abs(a) // abs(b) if (a < 0) == (b < 0) else -(abs(a) // abs(b))


# Each format has the mask of its fixed bits, and the way in which its operands are written.
_FORMATS = {
    "R": (0xFE00707F, "{rd}, {rs1}, {rs2}"),
    "shift": (0xFE00707F, "{rd}, {rs1}, {imm}"),
    "I": (0x707F, "{rd}, {rs1}, {imm}"),
    "address": (0x707F, "{rd}, {imm}({rs1})"),
    "S": (0x707F, "{rs2}, {imm}({rs1})"),
    "B": (0x707F, "{rs1}, {rs2}, {target:#x}"),
    "U": (0x7F, "{rd}, {upper:#x}"),
    "J": (0x7F, "{rd}, {target:#x}"),
    "fence": (0x607F, ""),  # It covers `fence.i` too.
    # Any of the four instructions that set or clear no bit of a counter will read it.
    "counter": (0xFFFFA07F, "{rd}"),
    "whole": (WORD_MASK, ""),
}
_M = " & 0xFFFFFFFF"
_SA, _SB = "(({a} ^ 0x80000000) - 0x80000000)", "(({b} ^ 0x80000000) - 0x80000000)"
_LESS = "({a} < {b}) == ({a} ^ {b} < 0x80000000)"  # Unlike signs reverse the order of words.
_REGISTERS, _IMMEDIATE, _LOAD, _STORE, _BRANCH, _SYSTEM = 0x33, 0x13, 0x03, 0x23, 0x63, 0x73


def _bits(opcode: int, funct3: int = 0, funct7: int = 0) -> int:
    return opcode | funct3 << 12 | funct7 << 25


def _counter(name: str, number: int, meaning: str) -> Operation:
    return Operation(name, "counter", _bits(_SYSTEM, 2) | number << 20, Kind.COUNTER, meaning + _M)


_K = Kind
# fmt: off
OPERATIONS = (
    Operation("lui", "U", 0x37, _K.CONSTANT, "{uimm}"),
    Operation("auipc", "U", 0x17, _K.CONSTANT, "({pc} + {imm})" + _M),
    Operation("jal", "J", 0x6F, _K.JUMP, "({pc} + {imm})" + _M),
    Operation("jalr", "address", 0x67, _K.JUMP, "({a} + {imm}) & 0xFFFFFFFE"),

    Operation("beq", "B", _bits(_BRANCH, 0), _K.BRANCH, "{a} == {b}"),
    Operation("bne", "B", _bits(_BRANCH, 1), _K.BRANCH, "{a} != {b}"),
    Operation("blt", "B", _bits(_BRANCH, 4), _K.BRANCH, _LESS),
    Operation("bge", "B", _bits(_BRANCH, 5), _K.BRANCH, "not " + _LESS),
    Operation("bltu", "B", _bits(_BRANCH, 6), _K.BRANCH, "{a} < {b}"),
    Operation("bgeu", "B", _bits(_BRANCH, 7), _K.BRANCH, "{a} >= {b}"),

    Operation("lb", "address", _bits(_LOAD, 0), _K.LOAD, "(({a} ^ 0x80) - 0x80)" + _M, 1),
    Operation("lh", "address", _bits(_LOAD, 1), _K.LOAD, "(({a} ^ 0x8000) - 0x8000)" + _M, 2),
    Operation("lw", "address", _bits(_LOAD, 2), _K.LOAD, "{a}", 4),
    Operation("lbu", "address", _bits(_LOAD, 4), _K.LOAD, "{a}", 1),
    Operation("lhu", "address", _bits(_LOAD, 5), _K.LOAD, "{a}", 2),
    Operation("sb", "S", _bits(_STORE, 0), _K.STORE, "{b} & 0xFF", 1),
    Operation("sh", "S", _bits(_STORE, 1), _K.STORE, "{b} & 0xFFFF", 2),
    Operation("sw", "S", _bits(_STORE, 2), _K.STORE, "{b}", 4),

    Operation("addi", "I", _bits(_IMMEDIATE, 0), _K.OFFSET, "({a} + {imm})" + _M),
    Operation("slti", "I", _bits(_IMMEDIATE, 2), _K.COMPUTE, f"1 if {_SA} < {{imm}} else 0"),
    Operation("sltiu", "I", _bits(_IMMEDIATE, 3), _K.COMPUTE, "1 if {a} < {uimm} else 0"),
    Operation("xori", "I", _bits(_IMMEDIATE, 4), _K.COMPUTE, "{a} ^ {uimm}"),
    Operation("ori", "I", _bits(_IMMEDIATE, 6), _K.COMPUTE, "{a} | {uimm}"),
    Operation("andi", "I", _bits(_IMMEDIATE, 7), _K.OFFSET, "{a} & {uimm}"),
    Operation("slli", "shift", _bits(_IMMEDIATE, 1), _K.COMPUTE, "{a} << {imm}" + _M),
    Operation("srli", "shift", _bits(_IMMEDIATE, 5), _K.COMPUTE, "{a} >> {imm}"),
    Operation("srai", "shift", _bits(_IMMEDIATE, 5, 32), _K.COMPUTE, _SA + " >> {imm}" + _M),

    Operation("add", "R", _bits(_REGISTERS, 0), _K.OFFSET, "({a} + {b})" + _M),
    Operation("sub", "R", _bits(_REGISTERS, 0, 32), _K.OFFSET, "({a} - {b})" + _M),
    Operation("sll", "R", _bits(_REGISTERS, 1), _K.COMPUTE, "{a} << ({b} & 31)" + _M),
    Operation("slt", "R", _bits(_REGISTERS, 2), _K.COMPUTE, f"1 if {_LESS} else 0"),
    Operation("sltu", "R", _bits(_REGISTERS, 3), _K.COMPUTE, "1 if {a} < {b} else 0"),
    Operation("xor", "R", _bits(_REGISTERS, 4), _K.COMPUTE, "{a} ^ {b}"),
    Operation("srl", "R", _bits(_REGISTERS, 5), _K.COMPUTE, "{a} >> ({b} & 31)"),
    Operation("sra", "R", _bits(_REGISTERS, 5, 32), _K.COMPUTE, _SA + " >> ({b} & 31)" + _M),
    Operation("or", "R", _bits(_REGISTERS, 6), _K.COMPUTE, "{a} | {b}"),
    Operation("and", "R", _bits(_REGISTERS, 7), _K.COMPUTE, "{a} & {b}"),

    Operation("mul", "R", _bits(_REGISTERS, 0, 1), _K.COMPUTE, "{a} * {b}" + _M),
    Operation("mulh", "R", _bits(_REGISTERS, 1, 1), _K.COMPUTE, f"{_SA} * {_SB} >> 32" + _M),
    Operation("mulhsu", "R", _bits(_REGISTERS, 2, 1), _K.COMPUTE, _SA + " * {b} >> 32" + _M),
    Operation("mulhu", "R", _bits(_REGISTERS, 3, 1), _K.COMPUTE, "{a} * {b} >> 32"),
    Operation("div", "R", _bits(_REGISTERS, 4, 1), _K.DIVIDE,
              "(quotient({a}, {b}) if {b} else -1)" + _M),
    Operation("divu", "R", _bits(_REGISTERS, 5, 1), _K.DIVIDE, "({a} // {b} if {b} else -1)" + _M),
    Operation("rem", "R", _bits(_REGISTERS, 6, 1), _K.DIVIDE,
              "({a} - {b} * quotient({a}, {b}) if {b} else {a})" + _M),
    Operation("remu", "R", _bits(_REGISTERS, 7, 1), _K.DIVIDE, "{a} % {b} if {b} else {a}"),

    Operation("fence", "fence", 0x0F, _K.NOTHING),
    Operation("ecall", "whole", _SYSTEM, _K.CALL_SYSTEM),
    Operation("wfi", "whole", _SYSTEM | 0x105 << 20, _K.SLEEP),
    _counter("rdcycle", 0xC00, "cycles()"),
    _counter("rdcycleh", 0xC80, "cycles() >> 32"),
    _counter("rdinstret", 0xC02, "instructions()"),
    _counter("rdinstreth", 0xC82, "instructions() >> 32"),
)
_SPREADS = {
    name: spread
    for spread, names in {
        Spread.XOR: "xor xori",
        Spread.MASK: "and andi or ori",
        Spread.SHIFT: "sll slli srl srli sra srai",
        Spread.SUM: "add addi",
        Spread.DIFFERENCE: "sub",
        Spread.PRODUCT: "mul",
        Spread.HIGH_PRODUCT: "mulhu",
        Spread.EQUALITY: "beq bne",
        Spread.ORDER: "sltu sltiu bltu bgeu",
        Spread.SIGNED_ORDER: "slt slti blt bge",
    }.items()
    for name in names.split()
}
# fmt: on
_HINTS = {"sltu": Hint.SECRET_BYTES, "slt": Hint.PUBLIC_BYTES, "slti": Hint.PUBLIC_REGISTER}
_BY_BITS = {(_FORMATS[each.format][0], each.bits): each for each in OPERATIONS}
_MASKS = tuple(dict.fromkeys(mask for mask, _ in _BY_BITS))


class Instruction(NamedTuple):
    operation: Operation
    rd: int  # This is 0 if it writes no register.
    rs1: int
    rs2: int
    imm: int

    @property
    def constant(self) -> int:
        """The immediate as a word, or 0 if the second operand is a register."""
        return 0 if "{b}" in self.operation.meaning else self.imm & WORD_MASK

    @property
    def hint(self) -> Hint | None:
        return None if self.rd or self.constant else _HINTS.get(self.operation.name)

    def spell(self, pc: int) -> str:
        rd, rs1, rs2 = (REGISTER_NAMES[each] for each in (self.rd, self.rs1, self.rs2))
        operands = _FORMATS[self.operation.format][1].format(
            rd=rd, rs1=rs1, rs2=rs2, imm=self.imm,
            upper=self.imm >> 12 & 0xFFFFF, target=(pc + self.imm) & WORD_MASK,
        )  # fmt: skip
        return f"{self.operation.name} {operands}".rstrip()


@functools.cache
def as_function(operation: Operation) -> Callable[[int, int], int]:
    """Gives a meaning as a function of two words. The second is rs2, or else the immediate."""
    body = operation.meaning.format(a="a", b="b", imm="signed(b)", uimm="b")
    function: Callable[[int, int], int] = eval(f"lambda a, b: {body}")
    return function


def _immediate(word: int, format: str) -> int:
    value = signed(word)
    if format == "U":
        return value & ~0xFFF
    if format == "S":
        return value >> 25 << 5 | word >> 7 & 31
    if format == "B":
        return value >> 31 << 12 | word << 4 & 0x800 | word >> 20 & 0x7E0 | word >> 7 & 0x1E
    if format == "J":
        return value >> 31 << 20 | word & 0xFF000 | word >> 9 & 0x800 | word >> 20 & 0x7FE
    return word >> 20 & 31 if format == "shift" else value >> 20


@functools.lru_cache(maxsize=1 << 15)
def decode(word: int) -> Instruction | None:
    """Decodes a word, or gives None if it is illegal."""
    for mask in _MASKS:
        if operation := _BY_BITS.get((mask, word & mask)):
            operands = _FORMATS[operation.format][1]
            rd, rs1, rs2 = (
                word >> shift & 31 if field in operands else 0
                for field, shift in (("{rd}", 7), ("{rs1}", 15), ("{rs2}", 20))
            )
            return Instruction(operation, rd, rs1, rs2, _immediate(word, operation.format))
    return None


def why_illegal(word: int) -> str:
    """Gives the likely origin of an illegal word, as a clause for a message."""
    opcode, flags = word & 0x7F, ": build with -march=rv32im -mabi=ilp32"
    if word == 0:
        return ": there is no code here"
    if word & 3 != 3:
        return f", which is a compressed one or data{flags}"
    if opcode in (0x07, 0x27, 0x43, 0x47, 0x4B, 0x4F, 0x53):
        return f", which is for floating point{flags}"
    if opcode == 0x2F:
        return f", which is atomic{flags}"
    if word == _SYSTEM | 1 << 20:
        return ", which is ebreak, as compilers emit for __builtin_trap or undefined behaviour"
    if opcode == _SYSTEM:
        return ": there are no traps, and the only CSRs are the cycle and instruction counters"
    return ""
