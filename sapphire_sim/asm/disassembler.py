"""Turns words back into source text that assembles to the same words."""

from collections.abc import Sequence

from sapphire_sim.asm.object_code import ObjectCode

_COMMENT_COLUMN = 60


def cdt_directive(cdt: Sequence[int]) -> str:
    return f"`cdt [{', '.join(map(str, cdt))}]"


def disassemble(code: ObjectCode) -> str:
    statements, labels = code.statements, code.label_names
    lines = [cdt_directive(code.cdt)] if code.cdt else []
    for position, statement in enumerate(statements):
        if position in labels:
            lines.append(f"{labels[position]}:")
        line = "    " + code.spell(position)
        address, count = statement.address, statement.instruction.word_count()
        if count:
            words = " ".join(f"{w:08x}" for w in code.image.words[address : address + count])
            line = f"{line:{_COMMENT_COLUMN}}  # {address}: {words}"
        lines.append(line)
    return "\n".join(lines) + "\n"
