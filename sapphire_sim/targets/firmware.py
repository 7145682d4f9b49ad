"""Firmware as a target: an ELF file, or the sources that it is built from."""

from __future__ import annotations

import functools
import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sapphire_sim.batch.record import Record
from sapphire_sim.errors import Diagnostic, InputError, Location, SapphireError, shown
from sapphire_sim.runner.entropy import entropy_for
from sapphire_sim.runner.events import ignore
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.built_for import idle_devices
from sapphire_sim.soc.call_paths import CallStepper
from sapphire_sim.soc.machine import Machine, Setup
from sapphire_sim.soc.riscv.elf import MAGIC, Image, read_elf
from sapphire_sim.soc.riscv.memory import Memory
from sapphire_sim.soc.system_calls import Reader, Writer
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import instruction_limit, whole_number
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.base import (
    ChipRecord,
    Fingerprint,
    Observed,
    Target,
    Task,
    Warn,
    short_digests,
)

_SPAN_RUNS = 8


class Built(NamedTuple):
    image: Image
    files: tuple[str, ...]
    compiler: str
    flags: tuple[str, ...] | None = None  # An ELF file's are not known.
    messages: str = ""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FirmwareTarget(Target):
    KIND, DESCRIPTION = "firmware", "firmware of your own"

    beside: Sequence[str] = ()  # These sources are built together with the one in `name`.
    memory_kb: tuple[int, int] | None = None  # These sizes are not priced, as a chip's are.
    cflags: Sequence[str] = ()
    cc: str | None = None
    stdin: str | None = None  # A tool that runs it gives it this file's bytes as its input.
    max_instructions: int = limits.DEFAULT_HOST_INSTRUCTIONS

    @cached_property
    def sizes_kb(self) -> tuple[int, int]:
        if self.memory_kb and self.chip.changes:
            raise InputError(
                "with a chip, give the host's memories as host_code_kb and host_data_kb, and not "
                "with --memory-kb"
            )
        sizes = self.memory_kb or self.chip.memory_kb
        if not isinstance(sizes, Sequence) or len(sizes) != 2:
            raise InputError(f"memory_kb is a pair, such as (32, 64); not {shown(sizes)}")
        code, data = (whole_number("a memory's KB", kb, 1, limits.HOST_MEMORY_KB) for kb in sizes)
        return code, data

    @cached_property
    def built(self) -> Built:
        file = self.snapshot.read(self.name, limits.ELF_FILE_BYTES)
        if not file.startswith(MAGIC) and (built := self._compiled()):
            return built
        image = read_elf(file, self.name)
        if self.beside or self.defines or self.cflags or self.cc:
            raise InputError(
                f"{self.name} is already built: give other sources, definitions and the "
                "compiler's options with its source"
            )
        return Built(image, (self.name,), image.compiler)

    def _compiled(self) -> Built | None:
        from sapphire_sim.kit.toolchain import SOURCE_SUFFIXES, build

        if not self.name.endswith(SOURCE_SUFFIXES):
            return None
        made = build(
            (self.name, *self.beside), chip=self.chip, memory_kb=self.sizes_kb,
            defines=self.defines, cflags=self.cflags, cc=self.cc,
        )  # fmt: skip
        # The compiler reads the disk itself, so a later build must find the files as they were.
        for name in made.files:
            self.snapshot.read(name, limits.ELF_FILE_BYTES)
        for name in set(made.files).intersection(self.snapshot.changed()):
            raise InputError(f"{name} has changed since this command first built it")
        return Built(
            read_elf(made.elf, self.name), made.files, made.compiler, made.flags, made.warnings
        )

    @property
    def setup(self) -> Setup:
        most = instruction_limit(self.max_instructions)
        return Setup(self.chip, self.built.image, self.sizes_kb, most)

    @property
    def subject(self) -> str:
        return self.name

    @property
    def basis(self) -> str:
        return "counted"

    def machine(self, read: Reader, write: Writer, warn: Warn) -> Machine:
        return Machine(self.setup, entropy_for(self.seed, 0), read, write, warn)

    def prepare(self) -> Sequence[Diagnostic]:
        Memory(self.built.image, self.sizes_kb)  # What does not fit is refused here.
        said = self.built.messages
        first = next((line for line in said.splitlines() if "warning" in line), said)
        message = f"the compiler warns, as `sapphire-sim firmware` shows in full: {first}"
        return [*[Diagnostic("warning", message)] * bool(said), *self.cautions]

    @property
    def cautions(self) -> list[Diagnostic]:
        """The warnings about a file that was built for another chip."""
        idle = idle_devices(self.built.image, self.chip)
        return [Diagnostic("warning", message, Location(self.name)) for message in idle]

    def input_files(self) -> Sequence[str]:
        return (*self.built.files, *filter(None, [self.stdin]))

    def fingerprint(self, iterations: int) -> Fingerprint:
        image, given = self.built.image, self._input()
        loaded = repr((image.entry, image.segments, self.sizes_kb, given)).encode()
        files = ((name, self.snapshot.contents[name]) for name in self.input_files())
        parts = {name: hashlib.sha256(data) for name, data in files}
        return Fingerprint(hashlib.sha256(loaded).hexdigest(), short_digests(parts))

    def require_decryption(self, warn: Warn) -> None:
        raise InputError(
            f"{self.name} is firmware, whose noise margins cannot be seen from outside"
        )

    def tasks(self, iterations: int, workers: Workers, *, margins: bool = False) -> Iterator[Task]:
        run: Callable[[range], Record] = functools.partial(
            _record, self.setup, self.seed, self._input()
        )
        return (
            Task(span, functools.partial(run, span))
            for span in workers.spans(iterations, _SPAN_RUNS)
        )

    def observe(self, observer: Observer, warn: Warn) -> Observed:
        machine = self.machine(io.BytesIO(self._input()).read, ignore, warn)
        CallStepper(machine, observer).run()
        if machine.exit_code:
            warn(_exit_warning(machine))
        return Observed(int(bool(machine.exit_code)), machine.totals())

    def _input(self) -> bytes:
        return self.snapshot.read(self.stdin, limits.ELF_FILE_BYTES) if self.stdin else b""


def _exit_warning(machine: Machine) -> Diagnostic:
    message = f"the firmware exits with {machine.exit_code}, which counts as NO MATCH"
    return Diagnostic("warning", message, Location(machine.image.name))


def _record(setup: Setup, seed: int, given: bytes, span: range) -> Record:
    record = ChipRecord(setup.chip, span)

    def warn(warning: Diagnostic) -> None:
        record.warnings.setdefault((warning.message, warning.location or Location("")), warning)

    try:
        for row, iteration in enumerate(span):
            machine = Machine(
                setup, entropy_for(seed, iteration), io.BytesIO(given).read, ignore, warn
            )
            machine.run()
            record.book(row, [machine.totals()])
            if machine.exit_code:
                record.mismatches[row] = 1
                warn(_exit_warning(machine))
    except SapphireError as error:
        record = ChipRecord(setup.chip, span[:0])
        record.error = error
    return record
