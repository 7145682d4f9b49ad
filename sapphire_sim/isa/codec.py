"""Our encoding of instructions as 32-bit words. The chip's own encoding is unpublished."""

from collections.abc import Iterator, Sequence

from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.operands import PREFIXES
from sapphire_sim.isa.rules import check_operands
from sapphire_sim.isa.spec import SLOT_PREFIX, Instruction, InstructionSpec, Prefix
from sapphire_sim.isa.table import SPECS

_OPCODE_SHIFT = 24


class DecodeError(Exception):
    """A fault in words that do not decode to a program."""

    def __init__(self, address: int, reason: str) -> None:
        super().__init__(f"word {address}: {reason}")


def top_bytes(spec: InstructionSpec) -> range:
    """Gives the top bytes of a spec's words. There are several if a field reaches that byte."""
    if spec.opcode is None:
        return range(0)
    spill = max((o.field.mask for o in spec.operands if o.field), default=0) >> _OPCODE_SHIFT
    return range(spec.opcode, spec.opcode + spill + 1)


_SPEC_BY_TOP_BYTE = {byte: spec for spec in SPECS.values() for byte in top_bytes(spec)}
_PREFIX_BY_TOP_BYTE = {prefix.opcode: prefix for prefix in PREFIXES}


def encode(instruction: Instruction) -> list[int]:
    """Gives a checked instruction's words, its prefixes first. A debug instruction has none."""
    spec, values = instruction
    if spec.opcode is None:
        return []
    words: dict[Prefix | None, int] = {p: p.opcode << _OPCODE_SHIFT for p in instruction.prefixes()}
    words[None] = spec.opcode << _OPCODE_SHIFT
    for name, value in values.items():
        operand = spec.operand[name]
        assert operand.field is not None
        code = value if isinstance(operand.allowed, range) else operand.allowed.index(value)
        high, low = divmod(code, 1 << operand.field.width)
        words[operand.field.prefix] |= low << operand.field.lsb
        if high and operand.field.high_lsb is not None:
            words[SLOT_PREFIX] |= high << operand.field.high_lsb
    return list(words.values())


def decode(words: Sequence[int]) -> Iterator[tuple[int, Instruction]]:
    """Yields each instruction, after the address of its first word."""
    start = 0
    for address, word in enumerate(words):
        if word >> _OPCODE_SHIFT in _PREFIX_BY_TOP_BYTE:
            continue
        try:
            yield start, _decode_one(list(words[start : address + 1]))
        except RuleError as error:
            raise DecodeError(address, f"0x{word:08x} is no instruction: {error}") from None
        start = address + 1
    if start < len(words):
        raise DecodeError(start, "a prefix word has no instruction after it")


def _decode_one(words: list[int]) -> Instruction:
    spec = _SPEC_BY_TOP_BYTE.get(words[-1] >> _OPCODE_SHIFT)
    if spec is None:
        raise RuleError("its opcode is unknown")
    carriers = {_PREFIX_BY_TOP_BYTE.get(word >> _OPCODE_SHIFT): word for word in words}
    values = {}
    for operand in spec.operands:
        field = operand.field
        assert field is not None
        code = (carriers.get(field.prefix, 0) & field.mask) >> field.lsb
        if field.high_lsb is not None:
            high = carriers.get(SLOT_PREFIX, 0) >> field.high_lsb & (1 << field.width) - 1
            code |= high << field.width
        present = field.prefix in carriers if field.prefix else code or not operand.optional
        if not present:
            if not operand.optional:
                raise RuleError(f"it lacks the prefix word for {operand.name}")
        elif isinstance(operand.allowed, range):
            values[operand.name] = code
        elif code < len(operand.allowed):
            values[operand.name] = operand.allowed[code]
        else:
            raise RuleError(f"its {operand.name} field is out of range")
    instruction = Instruction(spec, values)
    check_operands(instruction)
    # Every instruction has one encoding, so that nothing in a word goes unread.
    if encode(instruction) != words:
        raise RuleError("it has stray bits or stray prefix words")
    return instruction
