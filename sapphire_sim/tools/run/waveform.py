"""The datapath's signals as a VCD file, for a waveform viewer."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray
from vcd import VCDWriter

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.description import Chip, Design
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.timing import Account
from sapphire_sim.datapath.memory import sram_of
from sapphire_sim.datapath.schedules import waves_of
from sapphire_sim.datapath.signals import IDLE, Waves, signals_of
from sapphire_sim.datapath.switching import Switching
from sapphire_sim.errors import InputError, RunError
from sapphire_sim.report.chip import chip_notes
from sapphire_sim.runner.observer import Observer
from sapphire_sim.support import disk
from sapphire_sim.version import VERSION

_MNEMONIC_BYTES = 24
_SRAM_PINS = ("enable", "write", "address", "data")


@contextlib.contextmanager
def recording(path: str, program: ObjectCode, point: OperatingPoint) -> Iterator[Observer]:
    """Yields an observer that writes a waveform. After a fault, the file keeps what came before."""
    if not path.lower().endswith(".vcd"):
        raise InputError(f"cannot write '{path}' as a waveform: its name must end in .vcd")
    fault = None
    with disk.replacing(path) as file:
        text = io.TextIOWrapper(file, "ascii", newline="\n")
        try:
            waveform = _Waveform(program, point, text)
            try:
                yield waveform
            except RunError as error:
                fault = error
            waveform.close()
        finally:
            text.detach()
    if fault:
        raise fault


def _comment(chip: Chip) -> str:
    """Names a variant in ASCII, and without the $ that would start one of the format's keywords."""
    text = " ".join(chip_notes(chip))
    return text.encode("ascii", "backslashreplace").decode().replace("$", r"\x24")


def _port_names(design: Design) -> list[str]:
    return [
        f"{bank}_{sram}{port}"
        for bank in ("left", "right")
        for sram in range(design.srams_per_bank)
        for port in ([""] if design.sram_ports == 1 else "ab")
    ]


class _Waveform(Observer):
    def __init__(self, program: ObjectCode, point: OperatingPoint, file: TextIO) -> None:
        chip, design = program.chip, program.chip.design
        self._statements = program.statements
        self._locations = program.locations
        self._switching, self._period_ps = Switching(chip, point), 1e6 / point.fmhz
        self._writer = VCDWriter(
            file, "1 ps", date="", comment=_comment(chip), version=f"sapphire-sim {VERSION}"
        )
        self._cycle = 0
        self._phases: Iterator[tuple[Waves, NDArray[Any] | None]] = iter(())
        self._clock = self._writer.register_var("sapphire", "clock", "wire", 1, init=0)
        self._power = self._writer.register_var("sapphire", "power_uw", "real", init=0.0)
        control = {"modelled": 1, "address": 16, "line": 32, "mnemonic": 8 * _MNEMONIC_BYTES}
        self._signals, self._ports = signals_of(design), _port_names(design)
        address_bits = max(1, (chip.bank_entries // design.srams_per_bank - 1).bit_length())
        pins = dict(zip(_SRAM_PINS, (1, 1, address_bits, design.entry_bits), strict=True))
        scopes = {"": control} | dict.fromkeys((f".cache.{port}" for port in self._ports), pins)
        for name, signal in self._signals.items():
            scopes.setdefault(f".{signal.group}", {})[name] = signal.bits
        self._wires = {
            (scope.rpartition(".")[2], name): self._writer.register_var(
                f"sapphire{scope}", name, "wire", bits
            )
            for scope, wires in scopes.items()
            for name, bits in wires.items()
        }

    def close(self) -> None:
        self._writer.close(self._time(self._cycle))

    def reached(self, position: int) -> None:
        instruction = self._statements[position].instruction
        viewed = self._switching.view(instruction, self.core)
        waves = waves_of(instruction, self.core) if viewed else []
        self._phases = zip(waves, viewed, strict=True)

    def on_cycles(self, account: Account, cycles: int) -> None:
        address, instruction, _ = self._statements[account.position]
        self._set("address", address)
        self._set("line", self._locations[account.position].chain()[-1].line)
        self._set("mnemonic", int.from_bytes(instruction.operation.encode(), "big"))
        phase, powers = next(self._phases, (None, None))
        mean_uw = self._switching.mean_uw(account)
        columns = {self._power: np.full(cycles, mean_uw) if powers is None else powers[0]}
        if phase:
            columns |= {self._wires[key]: column for key, column in self._columns(phase)}
        else:
            self._set("modelled", 0)
            for key in self._wires:
                if key[0]:
                    self._writer.change(self._wires[key], self._time(self._cycle), "x")
        self._write(columns, cycles)

    def _columns(self, phase: Waves) -> Iterator[tuple[tuple[str, str], NDArray[Any]]]:
        yield ("", "modelled"), phase.modelled.astype(int)
        for name, signal in self._signals.items():
            yield (signal.group, name), phase.signals.get(name, np.zeros(phase.cycles, int))
        pins = np.zeros((len(self._ports), len(_SRAM_PINS), phase.cycles), np.uint32)
        for bus, entries in phase.entries.items():
            (cycles,) = (entries != IDLE).nonzero()
            srams, addresses = sram_of(entries[cycles], self.core.ring.n, self.core.chip)
            ports = srams * self.core.chip.design.sram_ports
            ports += pins[ports, 0, cycles]  # An access takes the second port if the first is busy.
            levels: list[Any] = [1, bus.startswith("write"), addresses, phase.signals[bus][cycles]]
            for pin, values in enumerate(levels):
                pins[ports, pin, cycles] = values
        for port, columns in zip(self._ports, pins, strict=True):
            yield from zip(((port, pin) for pin in _SRAM_PINS), columns, strict=True)

    def _write(self, columns: dict[Any, NDArray[Any]], cycles: int) -> None:
        changes: list[list[tuple[Any, Any]]] = [[] for _ in range(cycles)]
        for wire, column in columns.items():
            (moments,) = np.append(True, column[1:] != column[:-1]).nonzero()
            for moment, value in zip(moments.tolist(), column[moments].tolist(), strict=True):
                changes[moment].append((wire, round(value)))
        change = self._writer.change
        for cycle, changed in enumerate(changes, self._cycle):
            now = self._time(cycle)
            for wire, value in (self._clock, 1), *changed:
                change(wire, now, value)
            change(self._clock, self._time(cycle + 0.5), 0)
        self._cycle += cycles

    def _set(self, name: str, value: int) -> None:
        self._writer.change(self._wires["", name], self._time(self._cycle), value)

    def _time(self, cycle: float) -> int:
        return round(cycle * self._period_ps)
