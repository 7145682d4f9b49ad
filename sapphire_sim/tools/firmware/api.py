"""`Firmware`: the whole chip, from Python."""

import io
import numbers
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sapphire_sim.asm.loader import DefinesOption
from sapphire_sim.chip.power import DEFAULT_VDD, OperatingPoint
from sapphire_sim.chip.reading import ChipOption
from sapphire_sim.errors import InputError, did_you_mean, shown
from sapphire_sim.soc.address_map import DATA_BASE
from sapphire_sim.soc.arguments import placed
from sapphire_sim.soc.host.ledger import Cost
from sapphire_sim.soc.machine import Machine
from sapphire_sim.soc.riscv.faults import Fault
from sapphire_sim.soc.riscv.instructions import A0, signed
from sapphire_sim.soc.taint.check import ConstantTimeCheck
from sapphire_sim.soc.taint.verdict import Verdict
from sapphire_sim.storage.values import as_bytes
from sapphire_sim.support import disk, limits
from sapphire_sim.support.arguments import compiler_flags, texts
from sapphire_sim.targets.firmware import FirmwareTarget
from sapphire_sim.tools.firmware.secrets import name_secrets

_ARGUMENT_REGISTERS = 8


@dataclass(frozen=True, kw_only=True)
class FirmwareResult:
    """What a run or a call gave, and what it cost."""

    exit_code: int | None  # A function that returns has none.
    value: int | None  # A run has none.
    buffers: tuple[bytes, ...] = field(repr=False)
    output: bytes = field(repr=False)
    host_instructions: int
    overlap_cycles: int
    cost: Cost
    code_bytes: int
    data_bytes: int
    stack_bytes: int
    seed: int
    warnings: tuple[str, ...] = field(repr=False)
    constant_time: Verdict | None = field(repr=False)  # Only a check gives this.
    _occupied_bytes: int = field(repr=False)  # A stack that lies among the data counts once.


class Output(bytearray):
    """The firmware's output, where it is kept."""

    def write(self, data: bytes) -> None:
        if len(self) + len(data) > limits.FIRMWARE_OUTPUT_BYTES:
            most = limits.FIRMWARE_OUTPUT_BYTES >> 20
            raise Fault("limit", f"the firmware has written more than the {most} MiB that are kept")
        self += data


def result_of(
    machine: Machine,
    point: OperatingPoint,
    seed: int,
    output: bytes,
    warnings: Iterable[object],
    check: ConstantTimeCheck | None,
    buffers: tuple[bytes, ...] = (),
) -> FirmwareResult:
    processor = machine.processor
    return FirmwareResult(
        exit_code=machine.exit_code,
        value=signed(processor.register(A0)) if machine.has_returned else None,
        buffers=buffers,
        output=output,
        host_instructions=processor.instructions,
        overlap_cycles=machine.clock.overlap,
        cost=machine.totals().priced(point),
        code_bytes=machine.image.code_bytes,
        data_bytes=machine.image.data_bytes,
        stack_bytes=processor.stack.deepest,
        seed=seed,
        warnings=tuple(map(str, warnings)),
        constant_time=check.verdict() if check else None,
        _occupied_bytes=machine.image.data_bytes + processor.stack.deepest_outside_data,
    )


class Firmware:
    """An ELF file, or sources in C and assembly that are built at once, on a whole chip."""

    def __init__(
        self,
        files: disk.FilePath | Iterable[disk.FilePath],
        *,
        vdd: float = DEFAULT_VDD,
        fmhz: float | None = None,
        seed: int | None = None,
        memory_kb: tuple[int, int] | None = None,
        max_instructions: int = limits.DEFAULT_HOST_INSTRUCTIONS,
        defines: DefinesOption = None,
        cflags: str | Iterable[str] = (),
        cc: str | None = None,
        chip: ChipOption = None,
    ) -> None:
        first, *beside = texts("`files`", files)
        self._target = FirmwareTarget.create(
            first, beside=beside, vdd=vdd, fmhz=fmhz, seed=seed, memory_kb=memory_kb,
            max_instructions=max_instructions, defines=defines, cc=cc,
            cflags=compiler_flags(cflags), chip=chip,
        )  # fmt: skip
        self._target.prepare()
        self._messages = [*self._target.built.messages.splitlines(), *self._target.cautions]
        self._machine: Machine | None = None  # Calls share this one.
        self._check: ConstantTimeCheck | None = None  # It follows them from the first check on.

    def __repr__(self) -> str:
        return f"<Firmware {self._target.name}>"

    def __getstate__(self) -> dict[str, Any]:
        if self._machine is not None:
            raise InputError("firmware that has been called cannot be copied: copy it beforehand")
        return vars(self)

    def save(self, path: disk.FilePath) -> None:
        """Writes the ELF file."""
        disk.refuse_overwriting(path, self._target.input_files())
        disk.write_bytes(path, self._target.built.image.file)

    def run(
        self, stdin: bytes = b"", *, constant_time: bool = False, secret: str | Iterable[str] = ()
    ) -> FirmwareResult:
        """Runs from the entry to the exit, on a chip just powered up."""
        output, warnings = Output(), list[object](self._messages)
        given = io.BytesIO(as_bytes(stdin, "`stdin`"))
        machine = self._target.machine(given.read, output.write, warnings.append)
        names = _listed(secret)
        if check := ConstantTimeCheck(machine) if constant_time or names else None:
            name_secrets(check, names)
        (check or machine).run()
        target = self._target
        return result_of(machine, target.point, target.seed, bytes(output), warnings, check)

    def call(
        self,
        symbol: str,
        *arguments: Any,
        constant_time: bool = False,
        secret: str | Iterable[str] = (),
    ) -> FirmwareResult:
        """Runs one function. An integer goes in a register, and bytes go as a pointer to a copy.

        The result's `buffers` are those copies afterwards. Memories are kept between calls.
        """
        addresses = self._target.built.image.addresses
        if not isinstance(symbol, str) or symbol not in addresses:
            hint = (
                did_you_mean(str(symbol), addresses)
                or "; if main does not use it, mark it SAPPHIRE_KEEP"
            )
            raise InputError(f"{self._target.name} has no function {shown(symbol)}{hint}")
        if addresses[symbol] >= DATA_BASE or self._target.built.image.object_at(addresses[symbol]):
            raise InputError(f"{symbol} is data, and not a function")
        if len(arguments) > _ARGUMENT_REGISTERS:
            raise InputError(
                f"a call takes {_ARGUMENT_REGISTERS} arguments: pass more in a structure"
            )
        output, warnings = Output(), list[object](self._messages)
        wires = io.BytesIO().read, output.write, warnings.append
        machine = self._machine = self._machine or self._target.machine(*wires)
        machine.read, machine.write, machine.warn = wires
        values, views, stack_top = placed(machine, arguments)
        machine.start_call(addresses[symbol], values, stack_top)
        names = _listed(secret)
        if is_checked := constant_time or names:
            self._check = self._check or ConstantTimeCheck(machine)
        if self._check:
            sizes = map(len, views)
            extents = [
                None if isinstance(given, numbers.Integral) else range(at, at + next(sizes))
                for given, at in zip(arguments, values, strict=True)
            ]
            self._check.start_call(filter(None, extents))
            name_secrets(self._check, names, extents)
        (self._check or machine).run()
        target, buffers = self._target, tuple(map(bytes, views))
        check = self._check if is_checked else None
        return result_of(
            machine, target.point, target.seed, bytes(output), warnings, check, buffers
        )


def _listed(secret: Any) -> list[Any]:
    """Takes one name or several. What is neither is refused later, as a name."""
    is_one = isinstance(secret, (str, bytes)) or not isinstance(secret, Iterable)
    return [] if secret is None else [secret] if is_one else list(secret)
