"""The processor's loop in compiled code, with those accesses to the bus that cannot go wrong.

The loop stops before any other instruction, and the Python loop runs that one. So faults, warnings,
system calls, launches and the stack's guard each have one implementation.

Stores to the core's memories and registers are *posted*: they wait in a buffer until the loop
stops, and then reach their devices as bursts. Nothing that runs before that can tell.
"""

import bisect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from sapphire_sim.isa.architecture import BLOCK, ENTRY_MASK, SEED_BYTES
from sapphire_sim.soc.address_map import (
    BUS_BASE,
    CODE_BASE,
    DATA_BASE,
    KECCAK_STATE_WORDS,
    STATUS_BUSY,
    WORD_BYTES,
)
from sapphire_sim.soc.keccak_f_fast import permute
from sapphire_sim.soc.machine import Machine
from sapphire_sim.soc.riscv.instructions import WORD_MASK
from sapphire_sim.soc.riscv.instructions_fast import (
    BRANCH,
    COMPUTE,
    DISCARDED,
    DIVIDE,
    JUMP,
    LOAD,
    STEP_STACK,
    STORE,
    UNDECODED,
    decode_near,
    decoded_code,
    meaning,
)
from sapphire_sim.support import fast
from sapphire_sim.support.cache_fast import cached

# The loop is made of what these modules say, and numba would notice a change to this file alone.
_SOURCES = (
    *("isa.architecture", "soc.address_map", "soc.keccak_f_fast"),
    *("core.keccak_tables", "core.keccak_fast"),
    *("soc.riscv.instructions", "soc.riscv.instructions_fast"),
)
_CLOSED, _OPEN, _POSTED = range(3)  # A word on the bus takes no posted store, may, or has one.

# Each of these takes about as long as Python does for so many instructions. Firmware whose stops
# cost more than the loop saves uses up its credit, and then has a turn on the Python loop.
_STOP_COST, _BUS_WORD_COST, _PERMUTATION_COST = 300, 30, 2000
_MOST_CREDIT, _PYTHON_TURN = 30_000, 1 << 19


def _cached(function: Callable[..., Any]) -> Any:
    """Compiles a function. Its name on disk has the digest of the other sources that it holds."""
    function = fast.made_from(*(f"sapphire_sim.{name}" for name in _SOURCES))(function)
    return cached(error_model="numpy")(function)


@numba.njit(forceinline=True)
def _read(memory: Any, offset: int, size: int) -> Any:
    at = np.uint64(offset)
    value = np.int64(memory[at])
    if size > 1:
        value |= np.int64(memory[at + np.uint64(1)]) << 8
    if size > 2:
        value |= np.int64(memory[at + np.uint64(2)]) << 16
        value |= np.int64(memory[at + np.uint64(3)]) << 24
    return value


@numba.njit(forceinline=True)
def _write(memory: Any, offset: int, size: int, value: int) -> None:
    at = np.uint64(offset)
    memory[at] = value
    if size > 1:
        memory[at + np.uint64(1)] = value >> 8
    if size > 2:
        memory[at + np.uint64(2)] = value >> 16
        memory[at + np.uint64(3)] = value >> 24


@_cached
def _run(
    rows: Any, x: Any, code: Any, data: Any, cache: Any, is_junk: Any, posted: Any, marks: Any,
    keccak: Any, is_stale: Any, design: Any, pc: int, instructions: int, cycles: int, most: int,
    stack_low: int, core_end: int, has_bus: bool, has_keccak: bool,
) -> tuple[int, int, int, int, int, int, bool]:  # fmt: skip
    """Runs until `most` instructions have run in all, or to one that it leaves to Python."""
    store_cycles, divide_cycles, permutation_cycles = design[0], design[1], design[2]
    entry_bits, status, state, permutation = design[3], design[4], design[5], design[6]
    bus_words = bus_cycles = permutations = 0
    is_undecoded = False
    while instructions < most and not pc & 3 and 0 <= pc - CODE_BASE <= len(code):
        row = rows[np.uint64(pc - CODE_BASE >> 2)]
        action, size, imm = row.action, row.size, row.imm
        a, following = x[row.rs1], pc + 4
        address = a + imm & WORD_MASK
        index = address - BUS_BASE >> 2
        if action == LOAD:
            if address & size - 1:
                break
            if 0 <= address - DATA_BASE < len(data):
                a = _read(data, address - DATA_BASE, size)
            elif 0 <= address - CODE_BASE < len(code):
                a = _read(code, address - CODE_BASE, size)
            else:
                is_busy, word = cycles < core_end, index - state
                if not has_bus or size != WORD_BYTES or (is_busy and index != status):
                    break
                if 0 <= index < len(cache) and not is_junk[index // BLOCK]:
                    a = posted[index] if marks[index] == _POSTED else cache[index]
                elif 0 <= word < KECCAK_STATE_WORDS and has_keccak and not is_stale[word]:
                    a = _read(keccak, WORD_BYTES * word, WORD_BYTES)
                elif index == status:
                    a = STATUS_BUSY * is_busy
                else:
                    break
                bus_words += 1
                bus_cycles += not is_busy
        value = meaning(row.number, a, x[row.rs2], imm, pc, cycles, instructions)
        if action in (COMPUTE, LOAD):
            x[row.rd] = value
        elif action == STORE:
            if address & size - 1:
                break
            if 0 <= address - DATA_BASE < len(data):
                _write(data, address - DATA_BASE, size, value)
            else:
                word = index - state
                if not has_bus or size != WORD_BYTES or cycles < core_end:
                    break
                if 0 <= index < len(marks) and marks[index] != _CLOSED:
                    if index < len(cache):
                        value &= ENTRY_MASK
                        if value >> entry_bits:
                            break
                    posted[index], marks[index] = value, _POSTED
                elif 0 <= word < KECCAK_STATE_WORDS and has_keccak:
                    _write(keccak, WORD_BYTES * word, WORD_BYTES, value)
                    is_stale[word] = 0
                elif index == permutation and has_keccak and not is_stale.any():
                    permute(keccak.view(np.uint64))
                    permutations += 1
                    cycles += permutation_cycles
                else:
                    break
                bus_words += 1
                bus_cycles += store_cycles
            cycles += store_cycles - 1
        elif action == BRANCH:
            if value:
                following = pc + imm
                if following & 3 or not 0 <= following - CODE_BASE < len(code):
                    break
        elif action == JUMP:
            if value & 3 or not 0 <= value - CODE_BASE < len(code):
                break
            x[row.rd], following = following, value
        elif action == DIVIDE:
            x[row.rd] = value
            cycles += divide_cycles - 1
        elif action == STEP_STACK and value >= stack_low:
            x[row.rd] = value
        else:
            is_undecoded = action == UNDECODED
            break
        pc, instructions, cycles = following, instructions + 1, cycles + 1
    return pc, instructions, cycles, bus_words, bus_cycles, permutations, is_undecoded


class CompiledLoop:
    """Runs a machine's processor. Between calls the machine has all of its state itself."""

    def __init__(self, machine: Machine) -> None:
        system, chip, memory = machine.system, machine.setup.chip, machine.memory
        at, timing, state = system.addresses, chip.processor, system.keccak_state
        sizes = {
            at.cache: chip.cache_entries,
            at.program: system.launcher.program.size,
            at.cdt: system.launcher.cdt.size,
            **dict.fromkeys(at.seeds.values(), SEED_BYTES // WORD_BYTES),
            **dict.fromkeys(at.registers.values(), 1),
            **({at.dma_source: 2} if system.dma else {}),
        }
        ends = {base // WORD_BYTES: base // WORD_BYTES + size for base, size in sizes.items()}
        self._ends = sorted(ends.values())  # A burst lies within one device.
        self._marks = bytearray(self._ends[-1])
        for first, end in ends.items():
            self._marks[first:end] = bytes([_OPEN]) * (end - first)
        self._posted = np.empty(len(self._marks), np.int64)
        self._x = np.zeros(DISCARDED + 1, np.int64)
        self._junk_blocks, self._is_junk = 0, np.zeros(chip.cache_entries // BLOCK, np.uint8)
        places = (each // WORD_BYTES for each in (at.status, at.keccak_state, at.keccak_permute))
        cycles = timing.store_cycles, timing.divide_cycles, timing.permutation_cycles
        self._arrays = (
            self._x, _bytes(memory.code), _bytes(memory.data), system.core.cache, self._is_junk,
            self._posted, _bytes(self._marks), _bytes(state.contents), _bytes(state.is_stale),
            np.array([*cycles, chip.design.entry_bits, *places]),
        )  # fmt: skip
        self._has_keccak = "keccak" in chip.units
        self._credit = _MOST_CREDIT

    def run(self, machine: Machine, count: int) -> None:
        """Runs from one to `count` instructions, as `Processor.run` does."""
        processor = machine.processor
        most = processor.instructions + count
        while self._credit > 0:
            is_undecoded = self._run_compiled(machine, most)
            if processor.instructions == most:
                return
            if is_undecoded:
                decode_near(processor, processor.pc)
            else:
                self._credit -= _STOP_COST
                processor.run(1)
        self._credit = _MOST_CREDIT
        if left := most - processor.instructions:
            processor.run(min(left, _PYTHON_TURN))

    def _run_compiled(self, machine: Machine, most: int) -> bool:
        processor, clock, core = machine.processor, machine.clock, machine.system.core
        if (junk := core.clobbered_blocks()) != self._junk_blocks:
            bits = _bytes(junk.to_bytes(len(self._is_junk), "little"))
            self._is_junk[:] = np.unpackbits(bits, count=len(self._is_junk), bitorder="little")
            self._junk_blocks = junk
        # A use of the state warns while a program has left a message in it, and faults if gated.
        has_keccak = self._has_keccak and not (core.message.absorbed_by or "keccak" in core.gated)
        before = processor.instructions
        self._x[:DISCARDED] = processor.registers
        try:
            pc, instructions, cycles, words, bus_cycles, permutations, is_undecoded = _run(
                decoded_code(processor), *self._arrays, processor.pc, before, processor.cycles,
                most, processor.stack_low, clock.core_end, machine.bus_is_usable, has_keccak,
            )  # fmt: skip
        finally:
            # Calls share the memories, so even one that Ctrl-C has ended must deliver its stores.
            self._deliver(machine)
        processor.resume(pc, self._x.tolist(), instructions, cycles)
        if words:
            clock.bus += bus_cycles
            clock.actions["bus_word"] += words
        if permutations:
            clock.permuted(machine.setup.chip, permutations)
        gained = instructions - before + _BUS_WORD_COST * words + _PERMUTATION_COST * permutations
        self._credit = min(self._credit + gained, _MOST_CREDIT)
        return bool(is_undecoded)

    def _deliver(self, machine: Machine) -> None:
        marks, first = self._marks, 0
        while (first := marks.find(_POSTED, first)) >= 0:
            end = self._ends[bisect.bisect(self._ends, first)]
            if (gap := marks.find(_OPEN, first, end)) >= 0:
                end = gap
            machine.system.bus.write(WORD_BYTES * first, self._posted[first:end])
            marks[first:end] = bytes([_OPEN]) * (end - first)


def _bytes(buffer: bytes | bytearray) -> Any:
    return np.frombuffer(buffer, np.uint8)
