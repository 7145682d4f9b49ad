"""The check itself: what is secret, what the firmware declares, and where a secret is used."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.errors import Location
from sapphire_sim.runner.observer import FirmwareView, Observer
from sapphire_sim.soc.address_map import BUS_BASE
from sapphire_sim.soc.machine import Machine
from sapphire_sim.soc.riscv.faults import Fault
from sapphire_sim.soc.riscv.instructions import A0, A7, WORD_MASK, Hint, signed
from sapphire_sim.soc.stepping import Stepper
from sapphire_sim.soc.system_calls import READ, WRITE
from sapphire_sim.soc.taint.devices import Devices
from sapphire_sim.soc.taint.processor import DISCARDED, Steps
from sapphire_sim.soc.taint.shadow import (
    ShadowMemory,
    Sources,
    joined,
    restricted,
    smeared,
    words_of,
)
from sapphire_sim.soc.taint.verdict import Finding, Kind, Verdict


@dataclass
class _Tally:
    first: Finding
    count: int = 0
    shadow: int = 0


class ConstantTimeCheck(Observer):
    """Follows a machine that is about to run: name the secrets, `run`, and take the `verdict`.

    Secrets stay in the memories, so it must follow the machine's later calls too.
    """

    needs_each_instruction = True

    def __init__(self, machine: Machine) -> None:
        self.registers = [0] * (DISCARDED + 1)
        self.memory, self.variables, self.sources = ShadowMemory(), ShadowMemory(), Sources()
        self.devices = Devices(machine.system.core, self.memory, self.sources, self.found)
        self.machine, self._processor = machine, machine.processor
        self._steps = Steps(machine.processor, self)
        self._tallies: dict[tuple[object, ...], _Tally] = {}
        self._named = 0  # The caller has named these secrets, and so expects them to be read.
        self._secret_input: list[tuple[range, int]] = []
        self._input_bytes = 0
        self._reading_to: int | None = None  # A system call is reading to this address.
        self._statement: Location | None = None  # The core is at this statement.

    # ---- What the caller says ----

    def start_call(self, buffers: Iterable[range]) -> None:
        """Takes the registers and a later call's buffers as public, and forgets what was found."""
        self.registers[:] = [0] * len(self.registers)
        for buffer in buffers:
            self.memory.remove(buffer.start, len(buffer))
        self._tallies.clear()
        self.variables.clear()
        self._named = self.sources.read = 0

    def secret_bytes(self, name: str, address: int, size: int) -> None:
        """Makes what these bytes now hold secret."""
        self.memory.add(address, size, self._name(name))

    def secret_variable(self, name: str, address: int, size: int) -> None:
        """Makes these bytes secret, and all that is stored there, as by the start-up code."""
        self.secret_bytes(name, address, size)
        self.variables.add(address, size, self._name(name))

    def secret_register(self, name: str, number: int) -> None:
        self.registers[number] |= self._name(name) | WORD_MASK
        self.sources.read |= self._name(name)

    def secret_input(self, name: str, positions: range) -> None:
        self._secret_input.append((positions, self._name(name)))

    def run(self, on_progress: Callable[[int], None] = lambda instructions: None) -> None:
        Stepper(self.machine, self).run(on_progress)

    def verdict(self) -> Verdict:
        names = self.sources.names
        lines = sorted(
            (
                replace(each.first, count=each.count, secrets=names(each.shadow))
                for each in self._tallies.values()
            ),
            key=lambda each: (each.file, each.line),
        )
        findings = tuple(each for each in lines if each.kind != "public")
        read, unread = names(self.sources.read), names(self._named & ~self.sources.read)
        return Verdict(
            passed=bool(read) and not findings and not unread,
            findings=findings,
            declared_public=tuple(each for each in lines if each.kind == "public"),
            secrets=read,
            unread=unread,
        )

    def _name(self, name: str) -> int:
        self._named |= (bit := self.sources.bit(name))
        return bit

    # ---- The run ----

    def firmware_started(self, firmware: FirmwareView) -> None:
        self._firmware = firmware

    def host_reached(self, address: int) -> None:
        self._statement = None
        if self._reading_to is not None:
            self._has_read(self._reading_to)
        self._steps[address]()

    def loaded(self, program: ObjectCode) -> None:
        self._program = program

    def reached(self, position: int) -> None:
        self._statement = self._program.locations[position]
        self.devices.apply(self._program.statements[position].instruction)

    def calling_system(self) -> None:
        number, address, size = map(self._processor.register, (A7, A0 + 1, A0 + 2))
        moves_bytes = number in (READ, WRITE)
        steering = (A7, A0, A0 + 1, A0 + 2) if moves_bytes else (A7,)
        if shadow := joined(self.registers[each] for each in steering):
            self.found("system_call", shadow)
        self.registers[A0] = smeared(shadow, WORD_MASK)
        if number == READ:
            self._reading_to = address
        elif number == WRITE and self.machine.memory.view(address, size) is not None:
            self.sources.read |= self.memory.of(address, size)

    def transferring(self, count: int) -> None:
        """Follows DMA. Its addresses and its count choose which words move, and for how long."""
        memory, dma = self.memory, self.machine.system.dma
        try:
            source, target = dma.transfer(count) if dma else ((), ())
        except Fault:
            return  # The store is about to raise it.
        if steering := joined(memory[register] for register in self.devices.dma_registers):
            self.found("address", steering)
        shadows = [memory[word] | smeared(steering, WORD_MASK) for word in source]
        self.sources.read |= joined(shadows)
        for word, shadow in zip(target, shadows, strict=True):
            if word >= BUS_BASE:
                self.devices.store(word, 0, shadow)
            else:
                memory[word] = shadow | self.variables[word]

    def _has_read(self, address: int) -> None:
        count, start = max(0, signed(self._processor.register(A0))), self._input_bytes
        self._reading_to, self._input_bytes = None, start + count
        self.memory.remove(address, count)
        for word, bits in words_of(address, count):
            self.memory[word] |= restricted(self.variables[word], bits)
        for positions, source in self._secret_input:
            first, end = max(positions.start, start), min(positions.stop, start + count)
            self.memory.add(address + first - start, max(0, end - first), source)

    def hinted(self, hint: Hint, rs1: int, rs2: int) -> None:
        if hint is Hint.PUBLIC_REGISTER:
            self.found("public", self.registers[rs1])
            self.registers[rs1] = 0
            return
        address, size = map(self._processor.register, (rs1, rs2))
        is_on_the_bus = 0 <= address - BUS_BASE <= self.devices.size - size
        if size and not is_on_the_bus and self.machine.memory.view(address, size) is None:
            message = f"the {size:,} bytes that are marked at {address:#010x} lie in no memory"
            raise self.machine.located(Fault("access", message))
        if hint is Hint.PUBLIC_BYTES:
            self.found("public", self.memory.of(address, size))
            self.memory.remove(address, size)
        else:
            function, place = self._firmware.launch_site()
            name = f"the bytes marked {f'at {place}' if place.line else f'in {function}'}"
            self.memory.add(address, size, self.sources.bit(name))

    # ---- Findings ----

    def found(self, kind: Kind, shadow: int) -> None:
        pc, site = self._processor.pc, self._firmware.launch_site()
        inner = site if kind == "public" else self._firmware.place(pc)
        # Without lines, only its address tells an instruction from the rest of its function.
        key = kind, site, self._statement or inner[0], 0 if site[1].line else pc
        if (tally := self._tallies.get(key)) is None:
            (function, place), inside = site, None
            if at := self._statement:
                inside = f"the core, at word {at.line} of {at.file}: {at.text}"
            elif inner != site:
                inside = f"{inner[0]}, at {inner[1]}" if inner[1].line else inner[0]
            first = Finding(
                kind=kind, file=place.file, line=place.line, function=function, text=place.text,
                inside=inside, pc=pc, count=0, secrets=(),
            )  # fmt: skip
            tally = self._tallies[key] = _Tally(first)
        tally.count += 1
        tally.shadow |= shadow
