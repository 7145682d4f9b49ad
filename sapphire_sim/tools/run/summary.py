"""The figures of all the iterations of a run."""

from collections.abc import Mapping
from typing import Any

from sapphire_sim.batch.record import FIGURES, Record
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.runner.result import Result
from sapphire_sim.support.distribution import Distribution


class Summary:
    def __init__(self, chip: Chip, point: OperatingPoint, seed: int) -> None:
        self.chip, self.point, self.seed = chip, point, seed
        self.figures = {name: Distribution() for name in FIGURES}
        self.iterations = self.matches = self.mismatches = 0
        self.estimated_moduli: set[int] = set()
        self.registers: Mapping[str, Any] = {}  # These are from the end of the last iteration.

    def add(self, result: Result) -> None:
        self.registers = result.registers
        self.iterations += 1
        self.matches += result.matches
        self.mismatches += result.mismatches
        self.estimated_moduli.update(result.estimated_moduli)
        for name, spread in self.figures.items():
            spread.add(getattr(result, name))

    def add_record(self, record: Record) -> None:
        self.registers = record.last_registers
        self.iterations += len(record.span)
        self.matches += int(record.matches.sum())
        self.mismatches += int(record.mismatches.sum())
        self.estimated_moduli |= record.estimated_moduli
        for name, values in record.figures(self.point).items():
            self.figures[name].add_all(values)
