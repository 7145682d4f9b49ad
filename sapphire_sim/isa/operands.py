"""The operands that the instruction table's rows share, with their bit fields."""

from sapphire_sim.isa.architecture import BLOCK, COUNTER_BITS, ENTRY_BITS
from sapphire_sim.isa.spec import SLOT_PREFIX, Field, Kind, Operand, Prefix
from sapphire_sim.support import limits

C0_PREFIX = Prefix(0xF0, loads="c0")
C1_PREFIX = Prefix(0xF1, loads="c1")
REG_PREFIX = Prefix(0xF2, loads="reg")
PSI_PREFIX = Prefix(0xF3, loads=None)
PREFIXES = (C0_PREFIX, C1_PREFIX, REG_PREFIX, PSI_PREFIX, SLOT_PREFIX)

PRNGS = ("SHAKE-128", "SHAKE-256")
MESSAGE_ENCODINGS = (
    "BINARY_0RED",
    "BINARY_2RED",
    "BINARY_4RED",
    "BINARY_8RED",
    "TRUNC_256",
    "TRUNC_256_MSB",
)
ENCODINGS = (*MESSAGE_ENCODINGS, "RECON_SIMPLE")


def number(
    name: str,
    field: Field,
    allowed: range | tuple[int, ...] | None = None,
    *,
    named: bool = True,
    optional: bool = False,
) -> Operand:
    return Operand(name, Kind.NUMBER, field, allowed or range(1 << field.width), named, optional)


def keyword(name: str, lsb: int | None, *choices: str, named: bool = True) -> Operand:
    field = None if lsb is None else Field(lsb, (len(choices) - 1).bit_length())
    return Operand(name, Kind.KEYWORD, field, choices, named)


def slot(name: str, lsb: int) -> Operand:
    return Operand(
        name, Kind.SLOT, Field(lsb, 8, high_lsb=lsb), range(limits.CACHE_ENTRIES // BLOCK)
    )


def file(name: str) -> Operand:
    return Operand(name, Kind.FILE, named=False)


POLY = slot("poly", 0)
DST_SRC = (slot("poly_dst", 0), slot("poly_src", 8))
COUNTER = keyword("counter", 16, "c0", "c1", named=False)
COUNTER_VALUE = number("value", Field(0, COUNTER_BITS), named=False)
REGISTER = keyword("register", 24, "reg", "tmp", named=False)
REGISTER_VALUE = number("value", Field(0, ENTRY_BITS), named=False)
INDEX = number("index", Field(8, 11))
SEED = keyword("seed", 0, "r0", "r1", named=False)
STREAM = (
    keyword("prng", 23, *PRNGS),
    keyword("seed", 22, "r0", "r1"),
    number("c0", Field(0, COUNTER_BITS, C0_PREFIX), optional=True),
    number("c1", Field(0, COUNTER_BITS, C1_PREFIX), optional=True),
)
TARGET = Operand("target", Kind.LABEL, Field(0, 16), range(1 << 16))
FILE = file("file")
ENCODING = keyword("encoding", None, *ENCODINGS)
