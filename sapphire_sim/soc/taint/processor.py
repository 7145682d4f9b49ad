"""Follows secrets through the processor's instructions, each just before it runs."""

from collections.abc import Callable
from typing import Protocol

from sapphire_sim.soc.address_map import BUS_BASE, WORD_BYTES
from sapphire_sim.soc.riscv.instructions import (
    REGISTER_NAMES,
    WORD_MASK,
    Hint,
    Instruction,
    Kind,
    as_function,
)
from sapphire_sim.soc.riscv.processor import Processor
from sapphire_sim.soc.taint import verdict
from sapphire_sim.soc.taint.arithmetic import CANCELLING, rule_for
from sapphire_sim.soc.taint.devices import Devices
from sapphire_sim.soc.taint.shadow import SOURCES, ShadowMemory, Sources, restricted, smeared

Step = Callable[[], None]

DISCARDED = len(REGISTER_NAMES)  # A write to x0 goes to this shadow, which nothing reads.
_TIMED: dict[Kind, verdict.Kind] = {Kind.BRANCH: "branch", Kind.DIVIDE: "division"}


class Check(Protocol):
    """What the steps work on, and tell."""

    registers: list[int]
    memory: ShadowMemory
    variables: ShadowMemory  # Whatever is stored in these bytes is secret.
    sources: Sources
    devices: Devices

    def found(self, kind: verdict.Kind, shadow: int) -> None: ...
    def hinted(self, hint: Hint, rs1: int, rs2: int) -> None: ...
    def calling_system(self) -> None: ...
    def transferring(self, count: int) -> None: ...


class Steps(dict[int, Step]):
    """For each address, the function that does to the shadows what its instruction does."""

    def __init__(self, processor: Processor, check: Check) -> None:
        self._processor, self._check = processor, check

    def __missing__(self, pc: int) -> Step:
        instruction = self._processor.fetch(pc)
        # An illegal instruction is about to be a fault.
        return self.setdefault(pc, self._step(instruction) if instruction else lambda: None)

    def _step(self, instruction: Instruction) -> Step:
        kind, check = instruction.operation.kind, self._check
        if hint := instruction.hint:
            return lambda: check.hinted(hint, instruction.rs1, instruction.rs2)
        if kind is Kind.CALL_SYSTEM:
            return check.calling_system
        if kind is Kind.LOAD:
            return self._load(instruction)
        if kind is Kind.STORE:
            return self._store(instruction)
        if kind in (Kind.COMPUTE, Kind.OFFSET, Kind.DIVIDE, Kind.BRANCH):
            return self._compute(instruction)
        return self._constant(instruction)

    def _constant(self, instruction: Instruction) -> Step:
        """Follows an instruction whose result is public. Only a jump among them has an operand."""
        shadows, found = self._check.registers, self._check.found
        rd, rs1 = instruction.rd or DISCARDED, instruction.rs1

        def step() -> None:
            if shadows[rs1]:
                found("jump", shadows[rs1])
            shadows[rd] = 0

        return step

    def _compute(self, instruction: Instruction) -> Step:
        (operation, rd, rs1, rs2, _), constant = instruction, instruction.constant
        shadows, found, value = self._check.registers, self._check.found, self._processor.register
        rule, timed, rd = rule_for(operation), _TIMED.get(operation.kind), rd or DISCARDED
        if rs1 == rs2 and operation.spread in CANCELLING:
            rs1 = rs2 = 0

        def step() -> None:
            a, b = shadows[rs1], shadows[rs2]
            if (a or b) and (
                bits := rule(value(rs1), constant or value(rs2), a & WORD_MASK, b & WORD_MASK)
            ):
                shadows[rd] = (a | b) & SOURCES | bits
                if timed:
                    found(timed, a | b)
            else:
                shadows[rd] = 0

        return step

    def _load(self, instruction: Instruction) -> Step:
        operation, rd, rs1, _, imm = instruction
        check, value, extended = self._check, self._processor.register, as_function(operation)
        shadows, memory, sources = check.registers, check.memory, check.sources
        rd, width = rd or DISCARDED, (1 << 8 * operation.size) - 1

        def step() -> None:
            address = value(rs1) + imm & WORD_MASK
            byte = address % WORD_BYTES
            shadow = memory[address - byte] if address < BUS_BASE else check.devices.load(address)
            if shadow and width != WORD_MASK:
                bits = shadow >> 8 * byte & width
                shadow = bits and shadow & SOURCES | extended(bits, 0)
            sources.read |= shadow
            if pointer := shadows[rs1]:
                check.found("address", pointer)
                shadow = smeared(shadow | pointer, extended(width, 0))
            shadows[rd] = shadow

        return step

    def _store(self, instruction: Instruction) -> Step:
        operation, _, rs1, rs2, imm = instruction
        check, value, width = self._check, self._processor.register, (1 << 8 * operation.size) - 1
        shadows, memory, variables = check.registers, check.memory, check.variables

        def step() -> None:
            address, shadow = value(rs1) + imm & WORD_MASK, shadows[rs2]
            if pointer := shadows[rs1]:
                check.found("address", pointer)
                shadow = smeared(shadow | pointer, WORD_MASK)
            if address >= BUS_BASE:
                check.devices.store(address, value(rs2), shadow)
                if address == check.devices.dma_registers[-1]:
                    check.transferring(value(rs2))
                return
            byte = address % WORD_BYTES
            word, written = address - byte, width << 8 * byte & WORD_MASK
            if width != WORD_MASK:
                bits = (shadow & width) << 8 * byte & WORD_MASK
                shadow = bits and shadow & SOURCES | bits
                shadow |= restricted(memory[word], WORD_MASK ^ written)
            if word in variables:
                shadow |= restricted(variables[word], written)
            memory[word] = shadow

        return step
