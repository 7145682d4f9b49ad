"""Words back to source text that assembles to the same words."""

from collections.abc import Mapping, Sequence

from sapphire_sim.asm.contents import Contents
from sapphire_sim.isa.image import Statement

_COMMENT_COLUMN = 60


def label_names(statements: Sequence[Statement], known: Mapping[int, str]) -> dict[int, str]:
    """A distinct name for each position that has a label or is a branch's target."""
    targets = {statement.target for statement in statements if statement.target is not None}
    names: dict[int, str] = {}
    taken = set()
    for position in sorted(targets | known.keys()):
        name = known.get(position, f"L{position}")
        while name in taken:
            name += f"_{position}"
        taken.add(name)
        names[position] = name
    return names


def spell(statement: Statement, labels: Mapping[int, str]) -> str:
    return statement.instruction.spell("" if statement.target is None else labels[statement.target])


def cdt_directive(cdt: Sequence[int]) -> str:
    return f"`cdt [{', '.join(map(str, cdt))}]"


def disassemble(contents: Contents) -> str:
    statements = contents.image.statements()
    labels = label_names(statements, contents.labels)
    lines = [cdt_directive(contents.cdt)] if contents.cdt else []
    for position, statement in enumerate(statements):
        if position in labels:
            lines.append(f"{labels[position]}:")
        line = "    " + spell(statement, labels)
        address, count = statement.address, statement.instruction.word_count()
        if count:
            words = " ".join(f"{w:08x}" for w in contents.image.words[address : address + count])
            line = f"{line:{_COMMENT_COLUMN}}  # {address}: {words}"
        lines.append(line)
    return "\n".join(lines) + "\n"
