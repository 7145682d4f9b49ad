"""A program as the core gets it: words, and a side table for the debug instructions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.codec import DecodeError, decode, encode
from sapphire_sim.isa.spec import Instruction
from sapphire_sim.isa.traits import Flow


class Statement(NamedTuple):
    """An instruction in program order. Its index in that order is its *position*."""

    # This is the address of its first word, or for a debug instruction of the word after it.
    address: int
    instruction: Instruction
    target: int | None = None  # the position that a branch jumps to


class Image(NamedTuple):
    words: tuple[int, ...]
    # Each debug instruction runs just before the word at its address.
    debug: tuple[tuple[int, Instruction], ...]
    # A label may stand between debug instructions, so this maps a branch's address to the number
    # of debug instructions that it jumps over at its target.
    skips: Mapping[int, int]

    def statements(self) -> list[Statement]:
        """Decodes the words, and merges the debug instructions in."""
        waiting = defaultdict(list)
        for address, instruction in self.debug:
            waiting[address].append(Statement(address, instruction))
        woven: list[Statement] = []
        positions = {}
        for address, instruction in decode(self.words):
            first = len(woven)
            woven += waiting.pop(address, ())
            woven.append(Statement(address, instruction))
            positions[address] = range(first, len(woven))
        if waiting:
            raise DecodeError(min(waiting), "a debug instruction stands before no instruction")
        if not woven or woven[-1].instruction.spec.flow is not Flow.STOP:
            raise DecodeError(len(self.words), "the words stop without an `end`")
        return [self._resolve(statement, positions) for statement in woven]

    def _resolve(self, statement: Statement, positions: Mapping[int, range]) -> Statement:
        target = statement.instruction.operands.get("target")
        if target is None:
            return statement
        entries = positions.get(target, range(0))
        skip = self.skips.get(statement.address, 0)
        if not 0 <= skip < len(entries):
            raise DecodeError(statement.address, f"no instruction starts at its target, {target}")
        return statement._replace(target=entries[skip])


def build_image(statements: Sequence[Statement]) -> Image:
    """Inverts `Image.statements`. A branch's operand is filled in from its `target`."""
    words: list[int] = []
    debug = []
    skips = {}
    first_at: dict[int, int] = {}
    for position, statement in enumerate(statements):
        first_at.setdefault(statement.address, position)
    for address, instruction, target in statements:
        if target is not None:
            target_address = statements[target].address
            operands = {**instruction.operands, "target": target_address}
            instruction = Instruction(instruction.spec, operands)
            if skip := target - first_at[target_address]:
                skips[address] = skip
        if instruction.spec.is_debug:
            debug.append((address, instruction))
        words += encode(instruction)
    return Image(tuple(words), tuple(debug), skips)


def first_ring(statements: Sequence[Statement]) -> Ring | None:
    """Gives the ring of the first `config`, under which a caller's slots are counted."""
    return next((ring for each in statements if (ring := each.instruction.ring)), None)
