"""The vocabulary that the instruction table is written in."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.constraints import Constraint, RingConstraint
from sapphire_sim.isa.draws import DrawRule, free_positions
from sapphire_sim.isa.traits import Effect, Flow, Schedule


class Prefix(NamedTuple):
    """A word that carries 24 more bits for the instruction after it."""

    opcode: int
    loads: str | None  # the register that the chip passes these bits through


# Only a cache of more than 256 polynomials needs this word. It takes no cycles.
SLOT_PREFIX = Prefix(0xF4, loads=None)


class Field(NamedTuple):
    """Where an operand's bits are: in the instruction's own word, or in a prefix word."""

    lsb: int
    width: int
    prefix: Prefix | None = None
    high_lsb: int | None = None  # Any bits beyond the width stand here in `SLOT_PREFIX`.

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.lsb


class Kind(enum.Enum):
    NUMBER = enum.auto()
    SLOT = enum.auto()  # It is a polynomial's number, whose range depends on n.
    KEYWORD = enum.auto()
    RECIPROCAL = enum.auto()  # It is written 1/x, and held as x.
    LABEL = enum.auto()  # It is held as an address.
    FILE = enum.auto()


class Operand(NamedTuple):
    name: str
    kind: Kind
    field: Field | None = None  # A debug instruction has no words, and so no fields.
    # A range is encoded as the value itself, a tuple as the value's position in it.
    allowed: range | tuple[Any, ...] = ()
    named: bool = True  # A named operand is written `name = value`.
    optional: bool = False  # An absent operand has no prefix word, or a field of zero.


@dataclass(frozen=True, eq=False)
class InstructionSpec:
    """One row of the instruction table.

    In `result`, `template`, `reads`, `writes` and `clobbers`, "{name}" stands for the register
    or polynomial that an operand names. Anything else there is a register's own name.
    """

    name: str
    opcode: int | None  # This is the word's top byte, or None for a debug instruction.
    summary: str
    effect: Effect
    schedule: Schedule
    operands: tuple[Operand, ...] = ()
    mnemonics: tuple[str, ...] = ()  # The disassembler writes the first.
    result: str = ""  # This stands before `= mnemonic`.
    template: str = ""  # This is the whole syntax of a spec that has no mnemonic.
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    clobbers: tuple[str, ...] = ()
    units: tuple[str, ...] = ()  # These must be present and ungated.
    modular: bool = False  # It is defined only on values below q, and gives values below q.
    multiplies: bool | str = False  # It uses the multiplier, always or with this `op`.
    opposite_banks: bool = False
    flow: Flow = Flow.NEXT
    draws: DrawRule | None = None  # Only a sampler has this.
    uses_cdt: bool = False
    constraints: tuple[Constraint, ...] = ()
    ring_constraints: tuple[RingConstraint, ...] = ()  # These depend on the `config` in force.

    @property
    def is_debug(self) -> bool:
        return self.opcode is None

    @property
    def is_print(self) -> bool:
        return self.effect in (Effect.PRINT, Effect.DECODE)

    @property
    def draws_positions(self) -> bool:
        """Whether this is a sampler whose words choose the entries that it writes."""
        return self.draws is free_positions

    @property
    def needs_ring(self) -> bool:
        return bool(self.slots or self.modular or self.ring_constraints)

    @property
    def mnemonic(self) -> str:
        """The name that messages and reports use: the first mnemonic, or else the spec's name."""
        return self.mnemonics[0] if self.mnemonics else self.name

    @cached_property
    def operand(self) -> Mapping[str, Operand]:
        return {operand.name: operand for operand in self.operands}

    @cached_property
    def slots(self) -> tuple[str, ...]:
        """The names of the operands that are polynomials."""
        return tuple(operand.name for operand in self.operands if operand.kind is Kind.SLOT)

    @cached_property
    def arguments(self) -> tuple[Operand, ...]:
        """The operands that are written inside the brackets."""
        return tuple(o for o in self.operands if f"{{{o.name}}}" != self.result)

    def spell(self, values: Mapping[str, str]) -> str:
        """Gives this spec as source text, from the text of each operand that is present."""
        if self.template:
            return self.template.format_map(values)
        inside = ", ".join(
            f"{o.name} = {values[o.name]}" if o.named else values[o.name]
            for o in self.arguments
            if o.name in values
        )
        call = f"{self.mnemonic} ({inside})" if inside else self.mnemonic
        return f"{self.result.format_map(values)} = {call}" if self.result else call

    def usage(self) -> str:
        """Gives this spec's syntax with placeholders, for messages and the manual."""
        return self.spell({operand.name: _placeholder(operand) for operand in self.operands})


def _placeholder(operand: Operand) -> str:
    if operand.kind is Kind.KEYWORD and len(operand.allowed) <= 4:
        return "|".join(map(str, operand.allowed))
    if operand.kind is Kind.RECIPROCAL:
        return f"1/{operand.allowed[0]}|...|1/{operand.allowed[-1]}"
    return '"FILE"' if operand.kind is Kind.FILE else f"<{operand.name}>"


Place = str | int  # a register's name, or a polynomial's number


class Instruction(NamedTuple):
    """A spec with values for its operands. An absent optional operand has no key."""

    spec: InstructionSpec
    operands: Mapping[str, Any]

    @property
    def ring(self) -> Ring | None:
        """The ring that this instruction selects, if it selects one."""
        return Ring(**self.operands) if self.spec.flow is Flow.SET_RING else None

    @property
    def kind(self) -> str:
        """The instruction's mnemonic, with its `op` if the mnemonic covers several operations."""
        op = self.operands.get("op") if self.spec.mnemonics else None
        return f"{self.spec.mnemonic} {op}" if op else self.spec.mnemonic

    @property
    def operation(self) -> str:
        """The word that best says what the instruction does: its mode, `op` or mnemonic."""
        return str(self.operands.get("mode") or self.kind.split()[-1])

    @property
    def multiplies(self) -> bool:
        return self.spec.multiplies in (True, self.operands.get("op"))

    def arguments(self) -> tuple[Any, ...]:
        """Gives the operands as a handler takes them: in the table's order, and None if absent."""
        return tuple(self.operands.get(operand.name) for operand in self.spec.operands)

    def files(self) -> list[str]:
        """Gives the names of the files that the instruction reads or writes."""
        return [self.operands[o.name] for o in self.spec.operands if o.kind is Kind.FILE]

    def prefixes(self) -> list[Prefix]:
        """Gives the prefix words that this instruction takes, in order."""
        prefixes = set()
        for name, value in self.operands.items():
            if (field := self.spec.operand[name].field) and field.prefix:
                prefixes.add(field.prefix)
            elif field and field.high_lsb is not None and value >> field.width > 0:
                prefixes.add(SLOT_PREFIX)
        return sorted(prefixes)

    def word_count(self) -> int:
        return 0 if self.spec.is_debug else 1 + len(self.prefixes())

    def loads(self) -> list[str]:
        """Gives the registers that the prefix words load before the instruction starts."""
        return [prefix.loads for prefix in self.prefixes() if prefix.loads]

    def reads(self) -> list[Place]:
        loaded = self.loads()
        return [place for place in self._places(self.spec.reads) if place not in loaded]

    def writes(self) -> list[Place]:
        return [*self._places(self.spec.writes), *self.loads()]

    def clobbers(self) -> list[Place]:
        return self._places(self.spec.clobbers)

    def _places(self, names: tuple[str, ...]) -> list[Place]:
        return [self.operands[name[1:-1]] if name[0] == "{" else name for name in names]

    def spell(self, label: str = "") -> str:
        """Gives source text that assembles to this instruction. `label` names a branch's target."""
        kinds = self.spec.operand
        return self.spec.spell(
            {name: _spell(kinds[name].kind, value, label) for name, value in self.operands.items()}
        )


def _spell(kind: Kind, value: object, label: str) -> str:
    if kind is Kind.FILE:
        return f"'{value}'" if '"' in str(value) else f'"{value}"'
    if kind is Kind.RECIPROCAL:
        return f"1/{value}"
    return label if kind is Kind.LABEL and label else str(value)
