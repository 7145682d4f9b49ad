"""What consecutive iterations cost and left behind, as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.batch.job import Job, KeepKey
from sapphire_sim.chip import power
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.rivals import Accelerator, as_sapphire
from sapphire_sim.chip.timing import Log
from sapphire_sim.core import encodings
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.lanes import Lanes
from sapphire_sim.core.state import Notice
from sapphire_sim.errors import Diagnostic, InputError, Location, SapphireError, did_you_mean
from sapphire_sim.isa.architecture import REGISTERS
from sapphire_sim.runner.events import Compared
from sapphire_sim.runner.files import file_key, similar_file
from sapphire_sim.support.distribution import Distribution

FIGURES = ("instructions", "cycles", "time_us", "power_uw", "energy_nj")
NO_MARGIN = np.iinfo(np.int64).max  # This is the margin of an iteration that compares nothing.

_ARRAYS = ("instructions", "cycles", "ua_cycles", "matches", "mismatches", "worst_margins")


class Record:
    """The results of a span. In its methods, `rows` are the indices in the span of the lanes."""

    def __init__(self, chip: Accelerator, span: range, also_on: Iterable[Chip] = ()) -> None:
        self.chip, self.span = chip, span
        # These hold only the cost of the same work, at the prices of other chips.
        self.repriced: Sequence[Record] = [type(self)(other, span) for other in also_on]
        zeros = np.zeros((4, len(span)), dtype=np.int64)
        self.instructions, self.cycles, self.matches, self.mismatches = zeros
        self.ua_cycles = np.zeros(len(span))
        self.worst_margins = np.full(len(span), NO_MARGIN)
        self.bit_margins = Distribution()
        self.verdicts = [b""] * len(span)
        self.kept: dict[KeepKey, NDArray[Any]] = {}
        self.estimated_moduli: set[int] = set()
        self.warnings: dict[tuple[str, Location], Diagnostic] = {}
        self.last_registers: Mapping[str, Any] = {}
        self.error: SapphireError | None = None  # It arose in the iteration after the span.

    @staticmethod
    def joined(
        chip: Chip, span: range, records: Iterable[Record], also_on: Iterable[Chip] = ()
    ) -> Record:
        """Joins the records that make up a span. Each is copied as it comes, and can then go."""
        whole = Record(chip, span, also_on)
        for record in records:
            whole._take(record)
        return whole

    def _take(self, record: Record) -> None:
        rows = slice(record.span.start - self.span.start, record.span.stop - self.span.start)
        for name in _ARRAYS:
            getattr(self, name)[rows] = getattr(record, name)
        for what, values in record.kept.items():
            self._store(what, rows, values)
        self.verdicts[rows] = record.verdicts
        self.bit_margins.merge(record.bit_margins)
        self.estimated_moduli |= record.estimated_moduli
        self.last_registers = record.last_registers
        for whole, part in zip(self.repriced, record.repriced, strict=True):
            whole._take(part)

    @property
    def kept_bytes(self) -> int:
        """The size of what one iteration keeps."""
        return sum(values[:1].nbytes for values in self.kept.values())

    def figures(self, point: power.OperatingPoint) -> dict[str, NDArray[Any]]:
        price = power.price_of(self.chip, self.cycles, self.ua_cycles, point)
        return {"instructions": self.instructions, **price._asdict()}

    def compared(self, job: Job, rows: Lanes, event: Compared) -> None:
        match = np.broadcast_to(event.match, rows.shape)
        self.matches[rows] += match
        self.mismatches[rows] += ~match
        if job.verdicts:
            for row, agrees in zip(rows.tolist(), match.tolist(), strict=True):
                self.verdicts[row] += b"\1" if agrees else b"\0"
        if job.margins:
            margins = encodings.margins(event.messages[0], event.polys[1], event.encoding, event.q)
            margins = np.broadcast_to(margins, (len(rows), margins.shape[-1]))
            self.worst_margins[rows] = np.minimum(self.worst_margins[rows], margins.min(axis=-1))
            self.bit_margins.add_all(margins)

    def finished(
        self, rows: Lanes, instructions: Any, log: Log, order: Lanes | None = None
    ) -> None:
        """Records some lanes' cost. `LaneLogs` gives an `order` where their paths differed."""
        self.instructions[rows] = instructions
        self.cycles[rows] = sum(log.values())
        chip = as_sapphire(self.chip)
        self.ua_cycles[rows] = (
            power.ua_cycles_of(chip, log)
            if order is None
            else power.ua_cycles_in_order(chip, log, order)
        )
        self.estimated_moduli |= power.estimated_moduli(chip, log)
        for other in self.repriced:
            other.finished(rows, instructions, log, order)

    def keep(self, what: KeepKey, rows: Lanes, core: Core, saved: Mapping[str, Any]) -> None:
        value = _value_of(what, core, saved)
        if isinstance(value, (bytes, list)):
            value = np.frombuffer(value if isinstance(value, bytes) else b"".join(value), np.uint8)
            value = value.reshape(len(rows), -1)
        elif what in REGISTERS:
            value = np.broadcast_to(np.ravel(value), rows.shape).astype(np.int64)
        else:
            value = value.reshape(len(rows), -1).astype(np.int64, copy=False)
        self._store(what, rows, value)

    def _store(self, what: KeepKey, rows: Lanes | slice, value: NDArray[Any]) -> None:
        if what not in self.kept:
            self.kept[what] = np.zeros((len(self.span), *value.shape[1:]), value.dtype)
        if self.kept[what].shape[1:] != value.shape[1:]:
            raise InputError(f"cannot keep {what!r}: its size differs between iterations")
        self.kept[what][rows] = value


def _value_of(what: KeepKey, core: Core, saved: Mapping[str, Any]) -> Any:
    if isinstance(what, int):
        if not 0 <= what < core.slots:
            slots = f"has slots 0 to {core.slots - 1}" if core.slots else "is missing"
            raise InputError(f"cannot keep polynomial {what}: the last `config` {slots}")
        _warn_of_junk(what, core)
        return core.poly(what)
    if what in REGISTERS:
        _warn_of_junk(what, core)
        return core.registers[what]
    if file_key(what) not in saved:
        hint = did_you_mean(what, REGISTERS) if what.lower() in REGISTERS else ""
        hint = hint or similar_file(file_key(what), saved)
        hint = hint or (f"; it saved {', '.join(list(saved)[:8])}" if saved else "")
        raise InputError(
            f"cannot keep '{what}': it is no register, and an iteration did not save it{hint}"
        )
    return saved[file_key(what)]


def _warn_of_junk(what: KeepKey, core: Core) -> None:
    if core.reveal(what):
        message = f"{what!r} is kept, but was clobbered, so it is junk"
        core.notify(Notice(f"kept {what}", core.position - 1, message))
