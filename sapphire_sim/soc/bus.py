"""The core as a memory-mapped device. Whatever crosses this bus is charged to the ledger."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.hazards import Core, Entropy
from sapphire_sim.core.interpreter import Executable, Execution
from sapphire_sim.core.sha3 import Message
from sapphire_sim.core.state import Notice
from sapphire_sim.isa import architecture as chip
from sapphire_sim.isa.codec import DecodeError
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.image import Image
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc import address_map as at
from sapphire_sim.soc.host.ledger import Ledger
from sapphire_sim.soc.keccak import MODES, Sponge
from sapphire_sim.support import limits

_SEED_WORDS = chip.SEED_BYTES // at.WORD_BYTES
_REGISTER_AT = {address: name for name, address in at.REGISTERS.items()}
_REGISTER_BITS = {"reg": chip.ENTRY_BITS, "tmp": chip.ENTRY_BITS, "flag": 2}
_REGISTER_BITS |= dict.fromkeys(("c0", "c1"), chip.COUNTER_BITS)
_WORD_MASK = 0xFFFFFFFF

OUTSIDE = -2  # in place of a position, where the host is at fault and no program is running


class BusError(Exception):
    """An access that the device refuses, or a fault in the program that it ran."""

    def __init__(self, message: str, position: int = OUTSIDE) -> None:
        super().__init__(message)
        self.position = position


@functools.lru_cache(maxsize=512)
def _decoded(words: tuple[int, ...], cdt: tuple[int, ...]) -> Executable:
    return Executable(sapphire(), Image(words, (), {}).statements(), cdt or None)


def _index(address: int, count: int, base: int, size: int) -> int | None:
    """Where a burst of words starts in a memory, if all of it lies there."""
    index, misaligned = divmod(address - base, at.WORD_BYTES)
    return index if 0 <= index <= size - count and not misaligned else None


def _seed_bytes(address: int, count: int) -> tuple[str, slice] | None:
    for name, base in at.SEEDS.items():
        if _index(address, count, base, _SEED_WORDS) is not None:
            return name, slice(address - base, address - base + count * at.WORD_BYTES)
    return None


class Bus:
    """Words go in bursts, to or from consecutive addresses of one memory or register."""

    def __init__(
        self, entropy: Entropy, notify: Callable[[Notice], None], max_instructions: int
    ) -> None:
        self.ledger = Ledger()
        self._core = Core(sapphire(), None, entropy, notify)
        self._max_instructions = max_instructions
        self._program = [0] * sapphire().program_words
        self._cdt = [0] * limits.CDT_ENTRIES
        self._sponge: Sponge | None = None
        self.observer: Observer | None = None  # of every launch, for a profile

    def cache_entries_written(self) -> int:
        """For the report. No scheme can learn anything from it."""
        return self._core.entries_written()

    def write(self, address: int, words: Poly) -> None:
        count, counts = len(words), self.ledger.counts
        if (index := _index(address, count, at.CACHE, self._core.chip.cache_entries)) is not None:
            self._core.write_entries(index, words & chip.ENTRY_MASK)
        elif (index := _index(address, count, at.PROGRAM, len(self._program))) is not None:
            self._program[index : index + count] = words.tolist()
            self._core.change_program()
            self.ledger.largest_program = max(self.ledger.largest_program, index + count)
            counts["program_word"] += count
            return
        elif (index := _index(address, count, at.CDT, len(self._cdt))) is not None:
            self._cdt[index : index + count] = words.tolist()
        elif place := _seed_bytes(address, count):
            name, span = place
            seed = bytearray(self._core.registers[name])
            seed[span] = words.astype(">u4").tobytes()
            self._core.write_register(name, bytes(seed))
        else:
            raise BusError(f"{count} words cannot be written at {address:#06x}")
        counts["bus_word"] += count

    def read(self, address: int, count: int) -> Poly:
        core = self._core
        if (index := _index(address, count, at.CACHE, self._core.chip.cache_entries)) is not None:
            if core.reveal_entries(index, count):
                self._warn("junk", "this polynomial was clobbered by a transform, so it is junk")
            words = core.cache[index : index + count].copy()
        elif place := _seed_bytes(address, count):
            name, span = place
            words = np.frombuffer(core.registers[name][span], ">u4").astype(np.int64)
        else:
            raise BusError(f"{count} words cannot be read at {address:#06x}")
        self.ledger.counts["bus_word"] += count
        return words

    def write_word(self, address: int, word: int) -> None:
        if address == at.START:
            self._run(*divmod(word, 1 << at.CDT_LENGTH_SHIFT))
        elif address == at.KECCAK_MODE and word < len(MODES):
            self._start_sponge(word)
        elif address in _REGISTER_AT:
            name = _REGISTER_AT[address]
            value = word & (1 << _REGISTER_BITS[name]) - 1
            self._core.write_register(name, -1 if name == "flag" and value > 1 else value)
            self.ledger.counts["bus_word"] += 1
        else:
            self.write(address, np.array([word]))

    def read_word(self, address: int) -> int:
        name = _REGISTER_AT.get(address)
        if name is None:
            return int(self.read(address, 1)[0])
        if name == "tmp" and self._core.reveal(name):
            self._warn("junk tmp", "tmp was clobbered, so it is junk")
        self.ledger.counts["bus_word"] += 1
        return int(self._core.registers[name]) & _WORD_MASK

    def write_port(self, address: int, data: bytes) -> None:
        customizing = address == at.KECCAK_CUSTOMIZATION
        sponge = self._sponge_at(at.KECCAK_DATA if customizing else address)
        if sponge.squeezed:
            raise BusError("the Keccak core cannot absorb once it has given output")
        if customizing and not sponge.can_be_customized():
            raise BusError("only a SHAKE that has absorbed nothing can be customized")
        before = sponge.permutations()
        (sponge.customize if customizing else sponge.absorb)(data)
        self.ledger.counts["keccak_block"] += sponge.permutations() - before

    def read_port(self, address: int, count: int) -> bytes:
        sponge = self._sponge_at(address)
        size = sponge.mode.digest_bytes
        if size and sponge.squeezed + count > size:
            raise BusError("only SHAKE can be squeezed further, and the last hash was SHA-3")
        before = sponge.permutations()
        data = sponge.squeeze(count)
        self.ledger.counts["keccak_block"] += sponge.permutations() - before
        return data

    def _sponge_at(self, address: int) -> Sponge:
        if address != at.KECCAK_DATA:
            raise BusError(f"there is no port at {address:#06x}")
        if self._sponge is None:
            raise BusError("no hash is in progress: start one, and launch nothing until it is done")
        return self._sponge

    def _start_sponge(self, mode: int) -> None:
        # There is one Keccak state, which the programs' SHA-3 instructions use too.
        if self._core.message.absorbed_by:
            self._core.message = Message()
            self._warn("lost", "this hash destroys the message that a program had begun to absorb")
        self._sponge = Sponge(MODES[mode])

    def _warn(self, kind: str, message: str) -> None:
        self._core.notify(Notice(kind, OUTSIDE, message))

    def _run(self, cdt_length: int, length: int) -> None:
        core, words = self._core, tuple(self._program[:length])
        try:
            executable = _decoded(words, tuple(self._cdt[:cdt_length]))
        except DecodeError as error:
            raise BusError(f"the program memory holds no program: {error}") from None
        self.ledger.counts["launch"] += 1
        self._sponge = None
        core.cdt, core.position = executable.cdt, 0
        hooks: dict[str, Any] = {}
        if observer := self.observer:
            observer.started(core, 0)
            hooks = {"on_statement": observer.on_statement, "on_cycles": observer.on_cycles}
        execution = Execution(executable, core, {}, **hooks)
        execution.log = self.ledger.logs[words]
        try:
            execution.advance(self._max_instructions)
        except RuleError as error:
            raise BusError(str(error), core.position) from None
        if observer:
            observer.flush()
        if not execution.finished:
            raise BusError(
                f"still running after {self._max_instructions:,} instructions: "
                "mend the endless loop, or raise max_instructions",
                core.position,
            )
