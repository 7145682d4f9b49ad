"""Where the cycles and the energy of a run, of a scheme's step or of firmware go."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.power import OperatingPoint, currents_ua, price_of, switching_energy_nj
from sapphire_sim.chip.rivals import Accelerator, Rival, as_sapphire
from sapphire_sim.chip.timing import Account
from sapphire_sim.errors import InputError, Location
from sapphire_sim.isa.spec import InstructionSpec, Place
from sapphire_sim.runner.observer import FirmwareView, Observers, Spending
from sapphire_sim.soc.host.ledger import Cost
from sapphire_sim.targets.base import Observed, Target
from sapphire_sim.targets.observed_host import HostObserver, ObservedTrip, Site
from sapphire_sim.targets.routine_names import NamedRoutine
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.profile.call_tree import Call, CallTree
from sapphire_sim.tools.profile.history import History

HOST_FILE, _COMMANDS_FILE = "(host)", "Commands"


class CostCentre(NamedTuple):
    """A source of cost: a statement's place and kind, or one of the host's actions."""

    location: Location
    kind: str
    unit: str
    # In firmware the location is a line of C, and for the core it is the line that launched it.
    function: str = ""
    statement: Location | None = None  # This is the core's instruction, under that line.
    routine: str = ""  # Only the Python host's steps have this.


class Spent(NamedTuple):
    count: int  # type: ignore[assignment]
    cycles: int
    energy_nj: float


class Profile(NamedTuple):
    subject: str
    chip: Accelerator
    point: OperatingPoint
    seed: int
    spent: dict[CostCentre, Spent]
    sources: Mapping[str, str]  # This holds each file's text, where it is known.
    history: History | None
    mismatches: int = 0
    firmware_cost: Cost | None = None  # It has the memory, and the range of the energy.
    call_tree: Sequence[Call] = ()
    basis: str | None = None

    @property
    def total(self) -> Spent:
        total = total_of(self.spent.values())
        if not self.is_rivals:
            return total
        return total._replace(energy_nj=price_of(self.chip, total.cycles, 0, self.point).energy_nj)

    @property
    def is_rivals(self) -> bool:
        """Another accelerator has commands, and no energy but that of the whole."""
        return isinstance(self.chip, Rival)

    def by(self, key: Callable[[CostCentre], Any]) -> dict[Any, Spent]:
        """Sums the sources by group, costliest first. The groups add up to the total."""
        groups = defaultdict(list)
        for source, spent in self.spent.items():
            groups[key(source)].append(spent)
        sums = {name: total_of(each) for name, each in groups.items()}
        return dict(sorted(sums.items(), key=lambda item: -item[1].cycles))


def total_of(each: Iterable[Spent]) -> Spent:
    counts, cycles, energies = zip(*each, strict=True)
    return Spent(sum(counts), sum(cycles), math.fsum(energies))


def line_of(source: CostCentre) -> Location:
    return source.location._replace(column=0, caller=None)


def call_of(source: CostCentre) -> Location:
    """Gives the source's line outside all macros."""
    return source.location.chain()[-1]._replace(column=0)


def macro_of(source: CostCentre) -> str:
    """Names the innermost macro that the source is in."""
    call = source.location.caller
    if source.location.file == HOST_FILE:
        return HOST_FILE
    name = re.search(r"\w+", call.text[call.column - 1 :]) if call else None
    return name[0] if name else "(no macro)"


GROUPINGS: dict[str, Callable[[CostCentre], Any]] = {
    "lines": line_of,
    "calls": call_of,
    "macros": macro_of,
    "kinds": lambda source: source.kind,
    "units": lambda source: source.unit,
}
ROUTINE_GROUPINGS: dict[str, Callable[[CostCentre], Any]] = {
    "routines": lambda source: source.routine or "(no routine)",
    **GROUPINGS,
}
FIRMWARE_GROUPINGS: dict[str, Callable[[CostCentre], Any]] = {
    "functions": lambda source: source.function or "(no firmware)",
    **{name: GROUPINGS[name] for name in ("lines", "kinds", "units")},
}
RIVAL_GROUPINGS = {"commands": GROUPINGS["kinds"], "units": GROUPINGS["units"], "lines": line_of}


def groupings_of(*profiles: Profile) -> dict[str, Callable[[CostCentre], Any]]:
    if profiles[0].is_rivals:
        return RIVAL_GROUPINGS
    is_firmware = any(source.function for each in profiles for source in each.spent)
    if is_firmware:
        return FIRMWARE_GROUPINGS
    has_routines = any(source.routine for each in profiles for source in each.spent)
    return ROUTINE_GROUPINGS if has_routines else GROUPINGS


class Launches(NamedTuple):
    """What the core spent on the launches from one line of firmware."""

    function: str
    location: Location
    statements: dict[Location, Spent]  # They are in the order in which they first ran.

    @property
    def total(self) -> Spent:
        return total_of(self.statements.values())


def launches_of(profile: Profile) -> list[Launches]:
    """Gives the lines that launch the core, costliest first."""
    found: dict[tuple[str, Location], dict[Location, Spent]] = defaultdict(dict)
    for source, spent in profile.spent.items():
        if source.statement:
            found[source.function, source.location][source.statement] = spent
    each = (Launches(*site, statements) for site, statements in found.items())
    return sorted(each, key=lambda launches: -launches.total.cycles)


def _unit(spec: InstructionSpec) -> str:
    if spec.units:
        return spec.units[-1]
    return "transfers" if spec.is_debug else "alu" if spec.slots else "control"


class _Recorder(HostObserver):
    def __init__(
        self, target: Target, history: History | None, warn: Callable[[Any], None]
    ) -> None:
        self._warn, self._warnings, self._routine = warn, set[str](), ""
        self.chip, self._parts, self.history = target.accelerator, target.parts, history
        self.counts: Counter[CostCentre] = Counter()
        self.cycles: Counter[CostCentre] = Counter()
        self.ua_cycles: dict[CostCentre, float] = defaultdict(float)
        self.files: dict[str, str] = {}
        self._sources: list[CostCentre] = []
        self.firmware: FirmwareView | None = None
        self._runs: Counter[tuple[int, int]] = Counter()  # by first address and length
        self._host_sources: dict[tuple[int, str], CostCentre] = {}
        # A cycle that the host shares is the core's, so it adds current but no cycle here.
        self.shared_ua_cycles: dict[CostCentre, float] = defaultdict(float)

    def warned(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            self._warn(warning)

    def launching(self, routine: NamedRoutine, site: Site) -> None:
        self._routine = routine.name

    def host_wrote(self, place: Place, n: int, site: Site) -> None:
        if self.history and isinstance(place, int):
            self.history.host_wrote(place, n, site[0] if site else None)

    def loaded(self, program: ObjectCode) -> None:
        self.files |= program.sources
        self._host_cycle = self.history.cycles if self.history else 0  # The host goes on from here.
        self._sources = []
        site = self.firmware.launch_site() if self.firmware else None
        for (_, instruction, _), location in zip(
            program.statements, program.locations, strict=True
        ):
            unit = _unit(instruction.spec)
            source = CostCentre(location, instruction.kind, unit, routine=self._routine)
            if site:
                source = source._replace(function=site[0], location=site[1], statement=location)
            self._sources.append(source)
        if self.history:
            self.history.load(program, hears_host=bool(self._routine))

    def host_acted(self, actions: Mapping[str, Spending]) -> None:
        """Books what is new since the last launch, so that time runs in order."""
        for name, (part, count, cycles, current_ua) in actions.items():
            unit, location = self._unit_of(part), Location(HOST_FILE, text=name)
            source = CostCentre(location, f"host: {name}", unit, routine=HOST_FILE)
            if count > self.counts[source]:
                self.counts[source] = count
                self.spend(source, cycles - self.cycles[source], current_ua)

    def command_ran(self, unit: str, name: str, operands: str, cycles: int) -> None:
        location = Location(_COMMANDS_FILE, len(self.counts) + 1, text=f"{name} {operands}")
        source = CostCentre(location, name, self._unit_of(unit))
        self.counts[source] = 1
        self.spend(source, cycles, 0)

    def firmware_started(self, firmware: FirmwareView) -> None:
        self.firmware = firmware

    def host_ran(self, address: int, count: int, cycles: int) -> None:
        assert self.firmware is not None
        self._runs[address, count] += 1
        if self.history:
            self.history.spend(self._unit_of("host"), cycles, self.firmware.currents_ua["host"])

    def book_runs(self, firmware: FirmwareView) -> None:
        """Shares the straight runs out among their instructions, once they are all counted."""
        for (start, count), times in self._runs.items():
            for address in range(start, start + 4 * count, 4):
                source, cycles = (
                    self._host_source(address, "host"),
                    times * firmware.cycles(address),
                )
                self.counts[source] += times
                self.cycles[source] += cycles
                self.ua_cycles[source] += cycles * firmware.currents_ua["host"]
        self.files |= firmware.sources

    def _host_source(self, address: int, part: str) -> CostCentre:
        assert self.firmware is not None
        if (address, part) not in self._host_sources:
            function, location = self.firmware.place(address)
            kind = "permutation" if part == "keccak" else self.firmware.mnemonic(address)
            source = CostCentre(location, f"host: {kind}", self._unit_of(part), function)
            self._host_sources[address, part] = source
        return self._host_sources[address, part]

    def host_executed(self, address: int, part: str, cycles: int, shared: int) -> None:
        firmware, source = self.firmware, self._host_source(address, part)
        assert firmware is not None
        self.counts[source] += 1
        self.spend(source, cycles - shared, firmware.currents_ua[part])
        if shared:
            self.shared_ua_cycles[source] += shared * firmware.switching_ua
            if self.history:
                self.history.share(source.unit, self._host_cycle, shared, firmware.switching_ua)
                self._host_cycle += shared

    def _unit_of(self, part: str) -> str:
        return f"{part} ({self._parts[part]})"

    def on_cycles(self, account: Account, cycles: int) -> None:
        self.spend(
            self._sources[account.position], cycles, currents_ua(as_sapphire(self.chip))[account]
        )

    def finished(self, position: int, cycles: int) -> None:
        self.counts[self._sources[position]] += 1
        if self.history:
            self.history.ran(position, self.core.ring)

    def spend(self, source: CostCentre, cycles: int, current: float) -> None:
        self.cycles[source] += cycles
        self.ua_cycles[source] += cycles * current
        if self.history:
            self.history.spend(source.unit, cycles, current)

    def priced(self, point: OperatingPoint) -> dict[CostCentre, Spent]:
        def energy(source: CostCentre) -> float:
            if isinstance(self.chip, Rival):
                return math.nan
            own = price_of(self.chip, self.cycles[source], self.ua_cycles[source], point).energy_nj
            if shared := self.shared_ua_cycles.get(source):
                own += switching_energy_nj(as_sapphire(self.chip), shared, point)
            return own

        return {
            each: Spent(count, self.cycles[each], energy(each))
            for each, count in self.counts.items()
        }


def _observe(
    target: Target, recorder: _Recorder, tree: CallTree, warn: Callable[[Any], None]
) -> Observed:
    if target.basis == "counted":
        return target.observe(Observers(recorder, tree), warn)
    if not isinstance(target, SchemeTarget) or isinstance(target.accelerator, Rival):
        return target.observe(recorder, warn)
    trip = ObservedTrip(target, 0, {(step := target.chosen_step): recorder})
    return Observed(int(not trip.run().agrees), trip.hosts[step].totals())


def profile_of(
    target: Target, warn: Callable[[Any], None], *, with_history: bool, with_cache: bool = True
) -> Profile:
    history = History(target.accelerator, with_cache=with_cache) if with_history else None
    recorder, tree = _Recorder(target, history, warn), CallTree()
    mismatches, totals = _observe(target, recorder, tree, warn)
    if recorder.firmware:
        recorder.book_runs(recorder.firmware)
    if not recorder.cycles.total():
        raise InputError(f"there is nothing to profile: no cycle is spent in {target.subject}")
    return Profile(
        *(
            target.subject,
            target.accelerator,
            target.point,
            target.seed,
            recorder.priced(target.point),
        ),
        *(recorder.files, recorder.history, mismatches),
        totals.priced(target.point) if totals and totals.firmware else None,
        *(tree.calls(), target.basis),
    )
