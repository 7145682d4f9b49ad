"""Finds each `config` that can be in force at a statement, to check its operands before a run."""

from collections.abc import Iterator, Sequence

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.fit import check_in_ring
from sapphire_sim.isa import rules
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.image import Statement
from sapphire_sim.isa.traits import Flow

# With more possible rings than this, the core's own check at run time is left to decide.
_MOST_RINGS = 8

Rings = tuple[Ring | None, ...]


def _rings_in_force(statements: Sequence[Statement]) -> Iterator[Rings]:
    reaching: list[Rings] = [() for _ in statements]
    pending: list[tuple[int, Ring | None]] = [(0, None)]
    while pending:
        position, ring = pending.pop()
        if ring in reaching[position] or len(reaching[position]) > _MOST_RINGS:
            continue
        reaching[position] += (ring,)
        _, instruction, target = statements[position]
        ring = instruction.ring or ring
        if instruction.spec.flow is not Flow.STOP:
            pending.append((position + 1, ring))
        if target is not None:
            pending.append((target, ring))
    above = None  # Code that nothing reaches is held to the `config` written above it.
    for statement, rings in zip(statements, reaching, strict=True):
        yield rings or (above,)
        above = statement.instruction.ring or above


def find_faults(statements: Sequence[Statement], chip: Chip) -> Iterator[tuple[int, RuleError]]:
    """Yields the position and fault of each statement that is invalid however a run reaches it."""
    for position, rings in enumerate(_rings_in_force(statements)):
        instruction = statements[position].instruction
        faults = []
        for ring in sorted(rings, key=lambda ring: ring is None):
            try:
                check_in_ring(instruction, ring, chip)
            except RuleError as error:
                faults.append(error)
        try:
            if len(faults) == len(rings) <= _MOST_RINGS:
                raise faults[0]
            rules.check_operands(instruction)
        except RuleError as error:
            yield position, error
