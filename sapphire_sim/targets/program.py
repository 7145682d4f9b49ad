"""A program as a target."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sapphire_sim.asm.loader import CdtOption, FileName, Source
from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.program import Program, object_code
from sapphire_sim.batch.job import Job
from sapphire_sim.batch.sharing import tasks_of
from sapphire_sim.batch.spans import run_span
from sapphire_sim.errors import Diagnostic, InputError
from sapphire_sim.isa.traits import Effect
from sapphire_sim.runner.disks import Disk, full_name
from sapphire_sim.runner.events import Event
from sapphire_sim.runner.file_use import files_read
from sapphire_sim.runner.observer import Observer
from sapphire_sim.runner.runner import Options, Runner, executable_for
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import instruction_limit
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.base import Fingerprint, Observed, Target, Task, Warn, short_digests


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProgramTarget(Target):
    KIND, DESCRIPTION = "program", "a program"

    source: Program | Source | None = None  # By default, `name` is a file or a bundled program.
    cdt: CdtOption = None
    free_rw: bool = False
    max_instructions: int = limits.DEFAULT_MAX_INSTRUCTIONS

    @staticmethod
    def from_python(program: Program | Source, **settings: Any) -> ProgramTarget:
        """Makes a target from the arguments that `run` takes. A `Program` brings its own chip."""
        if not isinstance(program, (str, os.PathLike)):
            given = (settings.get(name) for name in ("defines", "cdt", "chip"))
            settings["chip"] = object_code(program, *given).chip
        return ProgramTarget.create("", source=program, **settings)

    @cached_property
    def program(self) -> ObjectCode:
        source = FileName(self.name) if self.source is None else self.source
        return object_code(source, self.defines or None, self.cdt, self.chip, self.snapshot)

    @property
    def options(self) -> Options:
        most = instruction_limit(self.max_instructions)
        return Options(self.point, self.seed, self.free_rw, max_instructions=most)

    @property
    def subject(self) -> str:
        return self.program.name

    def job(self, iterations: int) -> Job:
        disk = Disk(self.snapshot).holding(files_read(self.program))
        return Job(self.program, self.options, iterations, disk=disk, also_on=self.also_on)

    def prepare(self) -> Sequence[Diagnostic]:
        executable_for(self.program)  # A missing CDT is refused here, and not in a worker.
        return self.program.warnings

    def input_files(self) -> Sequence[str]:
        return (*self.program.files, *map(full_name, files_read(self.program)))

    def fingerprint(self, iterations: int) -> Fingerprint:
        """Hashes the words, the debug instructions, the CDT and every file that may be loaded."""
        (words, debug, skips), cdt = self.program.image, self.program.cdt
        statements = [(address, spec.name, dict(operands)) for address, (spec, operands) in debug]
        whole = hashlib.sha256(
            json.dumps([words, statements, dict(skips), cdt], sort_keys=True).encode()
        )
        texts = {**self.program.sources, **({"the CDT": str(cdt)} if cdt else {})}
        parts = {name: hashlib.sha256(ascii(text).encode()) for name, text in texts.items()}
        disk = Disk(self.snapshot)
        for name in sorted(files_read(self.program)):
            copies = range(int(min(iterations, disk.copies_end(name))) if iterations > 1 else 0)
            for iteration in itertools.chain([None], copies):
                with contextlib.suppress(InputError):
                    data = f"{name} {iteration}".encode() + disk.read_bytes(name, iteration)
                    part = ("" if iteration is None else "a copy of ") + full_name(name)
                    whole.update(data)
                    parts.setdefault(part, hashlib.sha256()).update(data)
        return Fingerprint(whole.hexdigest(), short_digests(parts))

    def require_decryption(self, warn: Warn) -> None:
        effects = {spec.effect for _, (spec, _) in self.program.image.debug}
        if Effect.COMPARE not in effects:
            raise InputError(
                f"{self.command_line} has no encode_compare, so nothing says if it decrypts. "
                "It must compare the message sent with the polynomial received, in that order"
            )
        if Effect.RANDOM not in effects:
            message = "it runs no `random`: unless each iteration has its own files, all are alike"
            warn(Diagnostic("warning", message))

    def tasks(self, iterations: int, workers: Workers, *, margins: bool = False) -> Iterator[Task]:
        for job, span in tasks_of(self.job(iterations)._replace(margins=margins), workers):
            yield Task(span, functools.partial(run_span, job, span))

    def observe(self, observer: Observer, warn: Warn) -> Observed:
        def on_event(event: Event) -> None:
            if isinstance(event, Diagnostic):
                warn(event)

        runner = Runner(self.program, self.options, self.job(1).files(), on_event)
        return Observed(runner.run(observer=observer).mismatches)
