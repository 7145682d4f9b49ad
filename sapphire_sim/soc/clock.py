"""One clock for both processors: who has each cycle, and the current that it draws."""

from collections import Counter

from sapphire_sim.chip import power
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.currents import current_ua, switching_ua
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.timing import Log
from sapphire_sim.soc.firmware_system import FirmwareSystem
from sapphire_sim.soc.host.actions import ACTIONS
from sapphire_sim.soc.host.ledger import Totals


def host_switching_ua(chip: Chip) -> float:
    """Gives the nominal current that the processor adds while it is awake."""
    return switching_ua(chip, chip.processor.awake_pj)


def highest_switching_ua(chip: Chip) -> float:
    """Gives the most that it may add: the highest host power that was fitted, less the leakage."""
    fitted = max(action.current_ua(chip) for action in ACTIONS.values())
    return max(fitted - chip.supply.nominal_leakage_ua, host_switching_ua(chip))


def awake_range_pj(chip: Chip) -> tuple[float, float]:
    """Gives the least and the most that the processor's cycle may take, at the nominal supply."""
    least = chip.processor.awake_pj
    return least, least * highest_switching_ua(chip) / host_switching_ua(chip)


def part_currents_ua(chip: Chip) -> dict[str, float]:
    """Gives the chip's nominal current in a cycle of each part but the core, with its leakage."""
    awake = host_switching_ua(chip) + chip.supply.nominal_leakage_ua
    permuting = host_switching_ua(chip) + current_ua(chip, "sha3", 0)
    return {"host": awake, "bus": awake, "keccak": permuting}


class Clock:
    """The counts of a run. A cycle in which the core runs is the core's, whatever the host does."""

    def __init__(self) -> None:
        self.core_end = 0  # The core is busy before this cycle.
        self.core = self.keccak = self.bus = self.asleep = 0
        self.actions: Counter[str] = Counter()
        self.largest_program = 0
        self._core_ua_cycles = 0.0
        self._estimated_moduli: set[int] = set()

    def launched(self, chip: Chip, start: int, words: int, log: Log) -> None:
        """Books a program's run. Only sums are kept, as firmware may make countless programs."""
        cycles = sum(log.values())
        self.core, self.core_end = self.core + cycles, start + cycles
        self._core_ua_cycles += power.ua_cycles_of(chip, log)
        self._estimated_moduli |= power.estimated_moduli(chip, log)
        self.largest_program = max(self.largest_program, words)
        self.actions["launch"] += 1

    def permuted(self, chip: Chip, times: int) -> None:
        self.keccak += times * chip.processor.permutation_cycles
        self.actions["keccak_block"] += times

    @property
    def overlap(self) -> int:
        """The cycles in which both processors worked, once the core has ended."""
        return self.core - self.asleep

    def totals(self, system: FirmwareSystem, cycles: int) -> Totals:
        chip = system.chip
        parts = {"core": self.core, "keccak": self.keccak, "bus": self.bus}
        parts["host"] = cycles - sum(parts.values())
        ua_cycles = {"core": self._core_ua_cycles}
        ua_cycles |= {part: parts[part] * each for part, each in part_currents_ua(chip).items()}
        # The core's currents include the leakage, so the host beside it adds only its switching.
        ua_cycles["host"] += self.overlap * host_switching_ua(chip)
        return Totals(
            None if chip is sapphire() else chip,
            parts,
            {part: ua_cycles[part] for part in parts},
            dict(self.actions),
            self.largest_program,
            system.core.entries_written(),
            tuple(sorted(self._estimated_moduli)),
        )
