"""Follows a run, and keeps what each statement writes."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.core import ntt
from sapphire_sim.core.hazards import Core
from sapphire_sim.errors import InputError
from sapphire_sim.isa.architecture import Ring, is_prime
from sapphire_sim.isa.spec import Instruction, Place
from sapphire_sim.isa.traits import Effect, Flow
from sapphire_sim.runner.observer import Observer
from sapphire_sim.support import limits
from sapphire_sim.tools.vectors.places import first_places, register_values, state_before

_CONFIGURED = {Flow.SET_RING: ("n", "q"), Flow.SET_GATES: ("gates",)}

# So many places, from the first on, get one value, or junk if it is None. It is a plain tuple,
# because a named one would be slow to make.
Change = tuple[int, int, int | None]


class Step(NamedTuple):
    position: int
    words: int  # This is 0 for a step of the host's.
    changes: int
    cycles: int


class Recorder(Observer):
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.changes: list[Change] = []

    @property
    def instructions(self) -> int:
        return sum(step.words > 0 for step in self.steps)

    @property
    def cycles(self) -> int:
        return sum(step.cycles for step in self.steps)

    def loaded(self, program: ObjectCode) -> None:
        self.program, self._first = program, first_places(program.chip)

    def started(self, core: Core, iteration: int) -> None:
        super().started(core, iteration)
        self.state_before = state_before(core)

    def reached(self, position: int) -> None:
        """Has the host supply what a design could not know: the roots of unity, and our junk."""
        instruction = self.program.statements[position].instruction
        if instruction.spec.is_debug:
            return
        junk = [place for place in instruction.reads() if self._holds_junk(place, instruction)]
        changes = self._written(junk, instruction)
        if (ring := instruction.ring) and (roots := _roots(ring)):
            changes += [(self._first[name], 1, root) for name, root in roots.items()]
        if changes:
            self._add(position, 0, changes, 0)

    def finished(self, position: int, cycles: int) -> None:
        statements = self.program.statements
        instruction = statements[position].instruction
        flow = instruction.spec.flow
        changes = self._written([*instruction.writes(), *_CONFIGURED.get(flow, ())], instruction)
        for place in instruction.clobbers():
            entries = self._span(place, instruction)
            changes.append((entries.start, len(entries), None))
        if not instruction.spec.is_debug:
            following = None if flow is Flow.STOP else statements[self.core.position].address
            changes.append((self._first["pc"], 1, following))
        if changes or cycles:
            self._add(position, instruction.word_count(), changes, cycles)

    def _span(self, place: Place, instruction: Instruction) -> range:
        """Gives the entries of a polynomial that an instruction uses, or a register's start."""
        if isinstance(place, str):
            return range(self._first[place], self._first[place] + 1)
        n, operands = self.core.ring.n, instruction.operands
        if instruction.spec.effect is not Effect.COEFFICIENT:
            return range(place * n, (place + 1) * n)
        counter = operands.get("counter")
        entry = place * n + (self.core.registers[counter] % n if counter else operands["index"])
        return range(entry, entry + 1)

    def _holds_junk(self, place: Place, instruction: Instruction) -> bool:
        if isinstance(place, str):
            return self.core.reveal(place)
        entries = self._span(place, instruction)
        return self.core.reveal_entries(entries.start, len(entries))

    def _written(self, places: Iterable[Place], instruction: Instruction) -> list[Change]:
        """Gives the values that these places now hold, with equal neighbours as one change."""
        changes: list[Change] = []
        for place in places:
            span = self._span(place, instruction)
            first = span.start
            if isinstance(place, str):
                values = register_values(self.core, place)
            else:
                values = self.core.cache[first : span.stop].tolist()
            for value, equal in itertools.groupby(values):
                count = len(list(equal))
                changes.append((first, count, value))
                first += count
        return changes

    def _add(self, position: int, words: int, changes: Sequence[Change], cycles: int) -> None:
        self.steps.append(Step(position, words, len(changes), cycles))
        self.changes += changes
        if len(self.steps) > limits.VECTOR_STEPS:
            raise _too_long(f"{limits.VECTOR_STEPS:,} steps")
        if len(self.changes) > limits.VECTOR_CHANGES:
            raise _too_long(f"{limits.VECTOR_CHANGES:,} changes of state")


def _roots(ring: Ring) -> dict[str, int]:
    """Gives the constants of the transforms, if this ring has any."""
    if ring.q % (2 * ring.n) != 1 or not is_prime(ring.q):
        return {}
    omega, psi = ntt.roots(ring)
    return {"psi": psi, "omega": omega}


def _too_long(most: str) -> InputError:
    return InputError(f"vectors hold at most {most}, and this run has more: shorten its loops")
