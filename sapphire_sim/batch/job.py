"""Iterations of one program, described so that any process can run a span of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.description import Chip
from sapphire_sim.runner.disks import Disk, RemoteDisk
from sapphire_sim.runner.file_use import files_loaded, files_read
from sapphire_sim.runner.files import Files, file_key
from sapphire_sim.runner.per_iteration import for_span
from sapphire_sim.runner.presets import Presets
from sapphire_sim.runner.runner import Options

KeepKey = int | str  # a slot, a register or a saved file


class Job(NamedTuple):
    program: ObjectCode
    options: Options
    iterations: int
    write: bool = False
    inputs: Mapping[Any, Any] = {}
    presets: Presets | None = None
    # The next three fields say what to record beside the cost.
    keep: tuple[KeepKey, ...] = ()
    verdicts: bool = False  # This records each `encode_compare`'s verdict, in order.
    margins: bool = False
    disk: Disk | None = None
    # This gives each iteration its own files. By default it does so if there are several.
    numbered: bool | None = None
    also_on: tuple[Chip, ...] = ()  # These chips differ only in prices, and each gets a record.
    workers: int = 1  # So many share the iterations.

    def files(self) -> Files:
        numbered = self.iterations > 1 if self.numbered is None else self.numbered
        return Files(self.program, self.inputs, write=self.write, numbered=numbered, disk=self.disk)

    def wanted_files(self) -> set[str]:
        """Gives the keys of the files that are of use after they have been saved to memory."""
        kept = (what for what in self.keep if isinstance(what, str))
        return set(map(file_key, (*files_loaded(self.program), *kept)))

    def for_span(self, span: range, *, remote: bool) -> Job:
        presets, disk = self.presets, self.disk or Disk()
        if presets:
            polys, registers = for_span(presets.polys, span), for_span(presets.registers, span)
            presets = presets._replace(polys=polys, registers=registers)
        return self._replace(
            inputs=for_span(self.inputs, span),
            presets=presets,
            disk=RemoteDisk(disk, files_read(self.program), span) if remote else disk,
        )
