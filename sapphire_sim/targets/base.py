"""What every tool asks of its target, whichever kind it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

from sapphire_sim.asm.loader import DefinesOption, definitions
from sapphire_sim.batch.record import Record
from sapphire_sim.batch.sharing import gathered
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import DEFAULT_VDD, OperatingPoint, operating_point
from sapphire_sim.chip.reading import ChipOption, accelerator_from
from sapphire_sim.chip.rivals import Accelerator, as_sapphire
from sapphire_sim.errors import Diagnostic, InputError
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.observer import Observer
from sapphire_sim.support.arguments import caution
from sapphire_sim.support.disk import Snapshot
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.support.sums import sum_in_lanes
from sapphire_sim.support.workers import Workers

if TYPE_CHECKING:
    from sapphire_sim.protocols.failure_rate import FailureRate
    from sapphire_sim.soc.host.ledger import Totals

_PART_DIGITS = 12

T = TypeVar("T", bound="Target")
Warn = Callable[[Diagnostic], None]


class Task(NamedTuple):
    """A span of iterations, which any process can run."""

    span: range
    run: Callable[[], Record]


class Observed(NamedTuple):
    mismatches: int
    totals: Totals | None = None  # A program alone has none.


class Fingerprint(NamedTuple):
    """Digests of what the user could edit between two runs."""

    whole: str = ""  # It changes only if results may, so not with a comment.
    parts: Mapping[str, str] = {}  # These are by file, and say where a change is.


# These are the fields that not every target has, by the description of each kind that has them.
OWN_OPTIONS: Mapping[str, tuple[str, ...]] = {
    "a program": ("cdt", "free_rw", "max_instructions"),
    "a built-in scheme": ("sampling", "step", "method", "host"),
    "a scheme of your own": ("step",),
    "firmware of your own": ("memory_kb", "cflags", "cc", "beside", "stdin", "max_instructions"),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Target(ABC):
    """Something to run, with all that its results depend on. Iteration i depends on no other."""

    KIND: ClassVar[str]  # Stored sweeps hold this word.
    DESCRIPTION: ClassVar[str]  # Messages describe the kind in these words.

    name: str
    accelerator: Accelerator
    point: OperatingPoint
    seed: int
    defines: Mapping[str, int | str | None]
    # These chips differ only in prices, and its records are priced on them too. Not for firmware.
    also_on: tuple[Chip, ...] = ()
    # `dataclasses.replace` shares this, so all the variants of a target read the same files.
    snapshot: Snapshot = field(default_factory=Snapshot)

    @classmethod
    def create(
        cls: type[T],
        name: str,
        *,
        chip: ChipOption = None,
        vdd: float = DEFAULT_VDD,
        fmhz: float | None = None,
        seed: int | None = None,
        defines: DefinesOption = None,
        **options: Any,
    ) -> T:
        """Checks a user's settings. An option that is None keeps its default."""
        chip = cls._accelerator_for(name, accelerator_from(chip))
        return cls(
            name=name,
            accelerator=chip,
            point=operating_point(chip, vdd, fmhz),
            seed=choose_seed(seed),
            defines=definitions(defines),
            **{key: value for key, value in options.items() if value is not None},
        )

    @staticmethod
    def _accelerator_for(name: str, given: Accelerator) -> Accelerator:
        return as_sapphire(given)

    @property
    def chip(self) -> Chip:
        """Sapphire, or its variant. A tool that also takes a rival asks for the `accelerator`."""
        return as_sapphire(self.accelerator)

    @staticmethod
    def normal_define(define: str) -> str:
        """Gives one spelling for all defines that mean the same to this kind of target."""
        return define

    @property
    def label(self) -> str:
        """Its name. Source text and a `Program` were not named, and go by their subject."""
        return self.name or self.subject

    @property
    def command_line(self) -> str:
        """The target's name and its defines, as a user would type them."""
        return " ".join(
            [self.label, *(f"-D {define_text(*define)}" for define in self.defines.items())]
        )

    @property
    def basis(self) -> str | None:
        """The kind of its figures, as a scheme has it. A program has no host, and so none."""
        return None

    @property
    def parts(self) -> Mapping[str, str]:
        """Says of each part of a cost if it is "exact", "assumed", "counted" or "estimated"."""
        counted = {"estimated": "counted"} if self.basis == "counted" else {}
        return {part: counted.get(each, each) for part, each in self.accelerator.parts.items()}

    @property
    @abstractmethod
    def subject(self) -> str:
        """The name that a report gives the target."""

    @abstractmethod
    def prepare(self) -> Sequence[Diagnostic]:
        """Refuses a target that cannot run, and gives the warnings that need no run."""

    def input_files(self) -> Sequence[str]:
        """Gives the user's files that it reads, which no output may replace."""
        return ()

    def fingerprint(self, iterations: int) -> Fingerprint:
        return Fingerprint()

    @abstractmethod
    def require_decryption(self, warn: Warn) -> None:
        """Refuses a target that decrypts nothing."""

    @property
    def has_margins(self) -> bool:
        """Without margins, only a record's mismatches show that a decryption has failed."""
        return True

    @property
    def sizes(self) -> Mapping[str, int]:
        """The bytes in a scheme's keys, and in what it sends."""
        return {}

    def failure_rate(self) -> FailureRate:
        raise InputError(
            f"only a KEM states its noise, so no failure rate can be computed for {self.label}, "
            f"which is {self.DESCRIPTION}"
        )

    @abstractmethod
    def tasks(self, iterations: int, workers: Workers, *, margins: bool = False) -> Iterator[Task]:
        """Shares the iterations out, in order. A fault is left in the record of its task."""

    @abstractmethod
    def observe(self, observer: Observer, warn: Warn) -> Observed:
        """Runs the first iteration under an observer."""

    def records(
        self, iterations: int, workers: Workers, warn: Warn, *, margins: bool = False
    ) -> Iterator[Record]:
        tasks = self.tasks(iterations, workers, margins=margins)
        return gathered(workers.map(run_task, ((task,) for task in tasks)), warn)


def warn_in_python(warning: object) -> None:
    caution(str(warning).removeprefix("warning: "))


def define_text(name: str, value: object) -> str:
    return name if value is None else f"{name}={str(value).strip()}"


def define_cells(defines: Mapping[str, object]) -> dict[str, object]:
    """Gives defines as the cells of a table's row, where a flag is true."""
    return {f"define_{name}": True if value is None else value for name, value in defines.items()}


def run_task(task: Task) -> Record:
    return task.run()


def short_digests(hashes: Mapping[str, Any]) -> dict[str, str]:
    return {name: each.hexdigest()[:_PART_DIGITS] for name, each in hashes.items()}


class ChipRecord(Record):
    """The record of iterations that ran on the whole chip. Only firmware fills what it adds."""

    repriced: Sequence[ChipRecord]

    def __init__(self, chip: Accelerator, span: range, also_on: Sequence[Chip] = ()) -> None:
        super().__init__(chip, span, also_on)
        self.highest_ua_cycles = Distribution()
        self.code_bytes = self.data_bytes = 0

    def book(self, row: int | list[int], steps: Sequence[Totals]) -> None:
        self.cycles[row] = sum(sum(step.cycles.values()) for step in steps)
        self.ua_cycles[row] = sum_in_lanes([sum_in_lanes(s.ua_cycles.values()) for s in steps])
        self.estimated_moduli.update(*(step.estimated_moduli for step in steps))
        if uses := [step.firmware for step in steps if step.firmware]:
            self.highest_ua_cycles.add(sum(use.highest_ua_cycles for use in uses))
            self.code_bytes = max(use.code_bytes for use in uses)
            self.data_bytes = max(self.data_bytes, *(use.data_bytes for use in uses))
