"""The whole chip: the processor runs firmware, and drives the core over the bus.

A program of the core is computed whole at its launch. Firmware cannot tell, since it may not touch
the core until the clock has reached the program's end.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.hazards import Entropy
from sapphire_sim.core.interpreter import Executable
from sapphire_sim.core.state import EARLIER_PROGRAM, Notice
from sapphire_sim.errors import Diagnostic, Location
from sapphire_sim.soc.address_map import BUS_BASE, DATA_BASE, WORD_BYTES
from sapphire_sim.soc.built_for import moved_devices
from sapphire_sim.soc.bus import BusError, EndlessError, Words
from sapphire_sim.soc.clock import Clock, highest_switching_ua, host_switching_ua
from sapphire_sim.soc.firmware_system import FirmwareSystem
from sapphire_sim.soc.host.ledger import FirmwareUse, Totals
from sapphire_sim.soc.riscv.debug_info import UNKNOWN
from sapphire_sim.soc.riscv.elf import Image
from sapphire_sim.soc.riscv.faults import Fault, FirmwareFault
from sapphire_sim.soc.riscv.instructions import A0, GP, RA
from sapphire_sim.soc.riscv.memory import Memory
from sapphire_sim.soc.riscv.processor import Deferral, Halt, Processor
from sapphire_sim.soc.riscv.translator import LONGEST_BLOCK
from sapphire_sim.soc.system_calls import Reader, Writer, call_system
from sapphire_sim.support import fast, limits

_BUS_BYTES = 1 << 24
_RETURN = 0xFFFFFFF0  # A function that is called from outside returns to this address.
_SLICE = 1 << 20  # instructions between two reports of progress
# The Python loop takes at least so long for an instruction, and for a word on the bus.
_INSTRUCTION_SECONDS, _BUS_WORD_SECONDS = 5e-8, 1.5e-6


class Setup(NamedTuple):
    chip: Chip
    image: Image
    memory_kb: tuple[int, int]
    max_instructions: int = limits.DEFAULT_HOST_INSTRUCTIONS


@functools.lru_cache(maxsize=512)
def _uses_keccak(executable: Executable) -> bool:
    return any("keccak" in each.instruction.spec.units for each in executable.statements)


class Machine:
    """A chip just powered up, with firmware in its memories."""

    def __init__(
        self,
        setup: Setup,
        entropy: Entropy,
        read: Reader,
        write: Writer,
        warn: Callable[[Diagnostic], None],
    ) -> None:
        self.setup, self.image, self.read, self.write = setup, setup.image, read, write
        self.system = FirmwareSystem(setup.chip, entropy, self._notice, lambda: self.core_is_busy)
        self.memory = Memory(setup.image, setup.memory_kb)
        self.processor = Processor(setup.image, self.memory, setup.chip.processor, self)
        self.clock = Clock()
        self.exit_code: int | None = None
        self.has_returned = False
        # Whoever follows a run puts its own function here, to hear of a launch or to delay it.
        self.launch: Callable[[int, int], None] = self.run_core
        self.warn, self._warned = warn, set[tuple[str, int, Location]]()
        self._endless: str | None = None
        self._lengths = 0  # This word started the core's last program.
        self._is_called = self._defers = self._is_idle = False
        self._argument_bytes = 0
        # Firmware that never uses the bus runs rightly whichever chip it was built for.
        self._misfit = moved_devices(setup.image, setup.chip)
        self._bus_bytes = 0 if self._misfit else _BUS_BYTES
        self._compiled: Any = None

    # ---- Running ----

    @property
    def cycles(self) -> int:
        return self.processor.cycles

    @property
    def core_is_busy(self) -> bool:
        if not self._is_idle:  # Each word on the bus asks, and only a launch can end the idleness.
            self._is_idle = self._endless is None and self.processor.cycles >= self.clock.core_end
        return not self._is_idle

    @property
    def bus_is_usable(self) -> bool:
        """Whether the clock alone decides if an access to the bus is allowed."""
        return not self._misfit and self._endless is None

    @property
    def has_ended(self) -> bool:
        return self.exit_code is not None or self.has_returned

    def run(self, on_progress: Callable[[int], None] = lambda instructions: None) -> None:
        """Runs to the end, and takes up the compiled loop once that will repay its loading."""
        seconds = 0.0
        while True:
            if not self._compiled and (twin := fast.twin(__name__, seconds)):
                self._compiled = twin.CompiledLoop(self)
            if self.has_ended:
                return
            before = self._python_seconds()
            self.advance(_SLICE)
            seconds = self._python_seconds() - before
            on_progress(self.processor.instructions)

    def advance(self, instructions: int, stops: frozenset[int] = frozenset()) -> None:
        """Runs at most so many instructions, to a stop or the end. The first runs at a stop too."""
        most = self.setup.max_instructions
        try:
            if self.has_ended:
                return
            if not (left := most - self.processor.instructions):
                raise Fault(
                    "limit",
                    f"still running after {most:,} instructions: "
                    "mend the endless loop, or raise --max-instructions",
                )
            if self._compiled and instructions > 1 and not stops:
                self._compiled.run(self, min(instructions, left))
            else:
                self.processor.run(min(instructions, left), stops)
        except Halt:
            self._sleep_from(self.processor.cycles)  # The core's work counts to its end.
        except Fault as fault:
            raise self.located(fault) from None

    def _python_seconds(self) -> float:
        words = self.clock.actions["bus_word"]
        return self.processor.instructions * _INSTRUCTION_SECONDS + words * _BUS_WORD_SECONDS

    def advance_straight(self) -> int:
        """Runs consecutive instructions that only the host takes part in, and gives their count.

        It runs none while the core is busy, at an access to the bus, or near the limit.
        """
        before = self.processor.instructions
        if self.core_is_busy or before + LONGEST_BLOCK > self.setup.max_instructions:
            return 0
        self._defers = True
        try:
            return self.processor.run_straight()
        except Halt:
            return self.processor.instructions - before
        except Fault as fault:
            raise self.located(fault) from None
        finally:
            self._defers = False

    def start_call(self, address: int, arguments: list[int], stack_top: int) -> None:
        """Sets the processor to run one function, with the counts at 0 and the memories kept."""
        processor = self.processor
        self.exit_code, self.has_returned, self._is_called = None, False, True
        self.clock, self._endless = Clock(), None
        self.system.launcher.logs.clear()
        self._warned.clear()
        processor.reset_counters()
        processor.pc = address
        processor.start_stack(stack_top)
        self._argument_bytes = DATA_BASE + len(self.memory.data) - stack_top
        pointers = {RA: _RETURN, GP: self.image.addresses.get("__global_pointer$", 0)}
        for number, value in (*pointers.items(), *enumerate(arguments, A0)):
            processor.set_register(number, value)

    def totals(self) -> Totals:
        chip, image, clock, stack = self.setup.chip, self.image, self.clock, self.processor.stack
        totals = clock.totals(self.system, self.cycles)
        more_ua = highest_switching_ua(chip) - host_switching_ua(chip)
        use = FirmwareUse(
            image.code_bytes,
            image.data_bytes + stack.deepest_outside_data + self._argument_bytes,
            stack.deepest,
            self.processor.instructions,
            clock.overlap,
            sum(totals.ua_cycles.values()) + (self.cycles - clock.asleep) * more_ua,
        )
        return totals._replace(firmware=use)

    def located(self, fault: Fault) -> FirmwareFault:
        return FirmwareFault(*self._placed(str(fault)), fault.kind)

    # ---- What the processor is wired to ----

    def load(self, address: int, size: int) -> int:
        offset = self._bus_offset("load from", address, size, 1)
        if offset == self.system.addresses.status:
            self._require_an_end("this waits for ever")
        try:
            return self.system.bus.read_word(offset)
        except BusError:
            raise self._nothing_there("read", address) from None

    def store(self, address: int, size: int, value: int) -> None:
        timing, at, clock = self.setup.chip.processor, self.system.addresses, self.clock
        offset = self._bus_offset("store to", address, size, timing.store_cycles)
        if offset == at.start:
            self.launch(value, self.cycles + timing.store_cycles)
            return
        if self.system.core.gated:
            self._require_a_clock(address)
        try:
            self.system.bus.write_word(offset, value)
        except BusError:
            raise self._nothing_there("written", address) from None
        if offset == at.keccak_permute:
            self.processor.wait(timing.permutation_cycles)
            clock.permuted(self.setup.chip, 1)
        elif offset == at.dma_count:
            self._transfer(value)

    def call_system(self) -> None:
        if (code := call_system(self.processor, self.read, self.write)) is not None:
            self._require_an_end("the firmware exits, but the run cannot end")
            self.exit_code = code
            raise Halt

    def sleep(self) -> None:
        self._require_an_end("nothing can wake this sleep")
        self._sleep_from(self.cycles + 1)

    def leave_the_code(self, target: int) -> None:
        if target == _RETURN and self._is_called:
            self._require_an_end("the function returns, but the run cannot end")
            self.has_returned = True
            raise Halt

    def run_core(self, lengths: int, start: int) -> None:
        """Runs the core's program, and marks the core busy for its cycles from `start` on."""
        launcher = self.system.launcher
        try:
            words, executable = launcher.executable(lengths)
            self._lengths = lengths
            launcher.write(0, (lengths,))
        except EndlessError as error:
            self._is_idle = False
            self._endless = (
                f"the core's program is still running after {limits.DEFAULT_MAX_INSTRUCTIONS:,} "
                f"instructions, at {self._core_place(error.position)}"
            )
            return
        except BusError as error:
            where = f", at {self._core_place(error.position)}" if error.position >= 0 else ""
            raise Fault("core", f"the core cannot go on{where}: {error}") from None
        self._is_idle = False
        self.clock.launched(self.setup.chip, start, len(words), launcher.logs.pop(words))
        if _uses_keccak(executable):
            self.system.keccak_state.clobber()

    def _bus_offset(self, what: str, address: int, size: int, cycles: int, words: int = 1) -> int:
        """Checks an access that misses both memories, and counts its cycles."""
        if self._defers:
            raise Deferral
        offset, at = address - BUS_BASE, self.system.addresses
        if not 0 <= offset < self._bus_bytes:
            if self._misfit and 0 <= offset < _BUS_BYTES:
                raise Fault("access", self._misfit)
            hint = ", as through a null pointer" if address < 0x1000 else ""
            raise Fault("access", f"a {what} {address:#010x} is unmapped{hint}")
        if size != WORD_BYTES:
            raise Fault(
                "access",
                f"a {size}-byte {what} {address:#010x} is on the bus, which moves only whole "
                "words: use a volatile uint32_t",
            )
        if not self.core_is_busy:
            self.clock.bus += cycles
        elif offset not in (at.status, at.random, at.dma_source, at.dma_target, at.dma_count):
            part = "cache" if offset < at.program else "memories and registers"
            raise Fault(
                "core",
                f"a {what} {address:#010x} comes while the core runs, and owns its {part}: "
                "wait for it first, with wfi",
            )
        self.clock.actions["bus_word"] += words
        return offset

    def _require_a_clock(self, address: int) -> None:
        at, gated = self.system.addresses, self.system.core.gated
        if at.keccak_state <= address - BUS_BASE <= at.keccak_permute and "keccak" in gated:
            raise Fault(
                "core",
                f"a store to {address:#010x} needs the Keccak core, whose clock a program has "
                "gated: run clock_config with keccak = UNGATE first",
            )

    def _nothing_there(self, verb: str, address: int) -> Fault:
        cause = self.system.why_absent(address - BUS_BASE)
        return Fault("access", f"nothing on the bus can be {verb} at {address:#010x}{cause}")

    def _transfer(self, count: int) -> None:
        """Moves words by DMA, while the processor waits. Each end lies within one device."""
        dma, clock = self.system.dma, self.clock
        assert dma is not None
        (source, target), booked = dma.transfer(count), clock.bus
        if count:
            self._write_burst(target.start, self._read_burst(source.start, count))
        cycles = dma.cycles(count)
        if self.core_is_busy:  # Only the cycles after the core's end are the bus's.
            end = self.cycles + self.setup.chip.processor.store_cycles + cycles
            clock.bus = booked + max(0, end - clock.core_end)
        else:
            clock.bus = booked + cycles
        self.processor.wait(cycles)

    def _read_burst(self, address: int, count: int) -> Words:
        if (view := self.memory.view(address, WORD_BYTES * count)) is not None:
            return np.frombuffer(view, "<u4").astype(np.int64)
        offset = self._bus_offset("load from", address, WORD_BYTES, 0, count)
        try:
            return self.system.bus.read(offset, count)
        except BusError:
            raise self._nothing_there("read", address) from None

    def _write_burst(self, address: int, words: Words) -> None:
        if (view := self.memory.view(address, WORD_BYTES * len(words))) is not None:
            np.frombuffer(view, "<u4")[:] = words
            return
        offset = self._bus_offset("store to", address, WORD_BYTES, 0, len(words))
        self._require_a_clock(address)
        try:
            self.system.bus.write(offset, words)
        except BusError:
            raise self._nothing_there("written", address) from None

    def _sleep_from(self, cycle: int) -> None:
        if (cycles := self.clock.core_end - cycle) > 0:
            self.processor.wait(cycles)
            self.clock.asleep += cycles

    def _require_an_end(self, otherwise: str) -> None:
        if self._endless:
            raise Fault("core", f"{otherwise}: {self._endless}")

    # ---- Messages ----

    def _placed(self, message: str) -> tuple[str, Location]:
        """Adds the pc and the function. Within the kit, the line is that of the user's call."""
        pc = self.processor.current_pc
        calls = self.image.debug_info.calls(pc, self.processor.register, self.peek)
        frames = (frame for at in itertools.chain([pc], calls) for frame in self.image.frames(at))
        inner = self.image.frames(pc)[0]
        own = next((frame for frame in frames if not frame.is_in_the_kit), inner)
        within = "" if inner.function == UNKNOWN else f", in {inner.function}"
        within += "" if own == inner else f", under {own.function}"
        return f"{message} (pc {pc:#010x}{within})", own.location

    def _core_place(self, position: int) -> str:
        statement = self.system.launcher.executable(self._lengths)[1].statements[position]
        return f"word {statement.address}, {statement.instruction.spell('...')}"

    def _notice(self, notice: Notice) -> None:
        kind, position, message, cause = notice
        if (key := (kind, position, self._placed("")[1])) not in self._warned:
            self._warned.add(key)
            if cause is not None:
                earlier = cause == EARLIER_PROGRAM
                place = "in an earlier program" if earlier else f"at {self._core_place(cause)}"
                message = message.replace("at {cause}", place)
            if position >= 0:
                message = f"in the core, at {self._core_place(position)}: {message}"
            self.warn(Diagnostic("warning", *self._placed(message)))

    # ---- For a debugger. These take no time, and leave the devices as they are. ----

    def peek(self, address: int, count: int) -> bytes | None:
        if (view := self.memory.view(address, count)) is not None:
            return bytes(view)
        system, first = self.system, address - address % WORD_BYTES
        offsets = range(first - BUS_BASE, address + count - BUS_BASE, WORD_BYTES)
        if first < BUS_BASE or system.addresses.random in offsets:
            return None
        notify, system.core.notify = system.core.notify, lambda notice: None
        try:
            words = (system.bus.read_word(each).to_bytes(WORD_BYTES, "little") for each in offsets)
            return b"".join(words)[address - first :][:count]
        except BusError:
            return None
        finally:
            system.core.notify = notify

    def poke(self, address: int, data: bytes) -> bool:
        if (view := self.memory.view(address, len(data))) is None:
            return False
        view[:] = data
        if address < DATA_BASE:
            self.processor.forget_code()
        return True
