"""A scheme as a target. An iteration is a round trip, with a fresh chip for each step."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.batch.record import Record
from sapphire_sim.chip.rivals import Accelerator, Rival, as_sapphire
from sapphire_sim.errors import Diagnostic, InputError, SapphireError, one_of
from sapphire_sim.protocols import catalogue
from sapphire_sim.protocols.base import Outcome, Scheme
from sapphire_sim.protocols.failure_rate import FailureRate, failure_rate
from sapphire_sim.protocols.kem import KemFamily
from sapphire_sim.runner.entropy import RandomStream, entropy_for
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.host.driver import MeteredHost
from sapphire_sim.soc.host.lane_host import LaneHost, LaneRandom
from sapphire_sim.soc.host.ledger import Totals
from sapphire_sim.soc.taint.verdict import Verdict, combined
from sapphire_sim.support.disk import Snapshot
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.base import (
    ChipRecord,
    Fingerprint,
    Observed,
    Target,
    Task,
    Warn,
    define_text,
    short_digests,
)
from sapphire_sim.targets.trips_in_lanes import in_groups

MESSAGE_BYTES = 32  # A round trip signs a message of this size.
_SPAN_TRIPS = 32
_SPAN_BATCHES = 8  # This process takes an eighth of a span at a time, which is then one batch.
_BATCH_ENTRIES = 1 << 21  # This bounds the memory of a variant's larger cache, in all lanes.


class Trip(NamedTuple):
    """A round trip, or a batch of them with one outcome, whose totals may be arrays by lane."""

    totals: dict[str, Totals]  # by step
    outcome: Outcome
    constant_time: Verdict | None
    trips: int = 1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SchemeTarget(Target):
    KIND, DESCRIPTION = "protocol", "a built-in scheme"

    sampling: str = "standard"
    step: str | None = None  # None stands for a whole round trip.
    papers_method: bool = False
    host: str = "python"
    constant_time: bool = False

    @classmethod
    def create(cls, name: catalogue.SchemeName, **settings: Any) -> SchemeTarget:
        """Also takes a user's `method`, and checks that it goes with the sampling and the host."""
        snapshot = settings.setdefault("snapshot", Snapshot())
        if own := catalogue.find_own(name, snapshot):
            from sapphire_sim.targets.user_scheme import UserSchemeTarget  # It is a subclass.

            ways = "sampling", "method", "host", "constant_time"
            catalogue.refuse_ways(own, **{way: settings.pop(way, None) for way in ways})
            typed = own.name if own.text is None or isinstance(name, type) else os.fspath(name)
            return super(SchemeTarget, UserSchemeTarget).create(typed, definition=own, **settings)
        name = catalogue.find_name(name)
        method, host = settings.pop("method", None) or "ours", settings.get("host") or "python"
        settings["sampling"] = catalogue.checked_sampling(
            name, settings.get("sampling"), method, host
        )
        settings.setdefault("papers_method", method == "paper")
        return super().create(name, **settings)

    @staticmethod
    def _accelerator_for(name: str, given: Accelerator) -> Accelerator:
        return (
            catalogue.built_for(given, name, {})
            if name in catalogue.CATALOGUE
            else as_sapphire(given)
        )

    def __post_init__(self) -> None:
        # A rival's build follows the parameters too. If they are wrong, `scheme` says so.
        if isinstance(self.accelerator, Rival):
            with contextlib.suppress(InputError):
                built = catalogue.rival_for(self.accelerator, self.name, self.changes)
                object.__setattr__(self, "accelerator", built)
        object.__setattr__(self, "step", self.step and str(self.step).lower())
        if self.step not in (None, *self.steps):
            raise InputError(f"a step of {self.name} is {one_of(self.steps)}, not '{self.step}'")

    @property
    def steps(self) -> Sequence[str]:
        return catalogue.CATALOGUE[self.name].STEPS

    @property
    def chosen_step(self) -> str:
        if self.step is None:
            raise InputError(f"choose a step of {self.name} with --step: {one_of(self.steps)}")
        return self.step

    @property
    def changes(self) -> dict[str, int]:
        return {name: _integer(name, value) for name, value in self.defines.items()}

    @staticmethod
    def normal_define(define: str) -> str:
        return define.lower()

    @cached_property
    def scheme(self) -> Scheme[Any]:
        way = self.sampling, self.papers_method, self.host, self.constant_time
        return catalogue.built(self.name, self.changes, *way, self.accelerator)

    @property
    def method(self) -> str:
        return "paper" if self.papers_method else "ours"

    @property
    def subject(self) -> str:
        return f"{self.scheme.title}{f' {self.step}' * bool(self.step)}, {self.scheme.way}"

    @property
    def basis(self) -> str:
        return self.scheme.basis_on(self.accelerator)

    def prepare(self) -> Sequence[Diagnostic]:
        self.scheme.check_fit(self.accelerator)
        return ()

    def fingerprint(self, iterations: int) -> Fingerprint:
        if self.host == "firmware":
            self.prepare()  # This chooses the image for the chip.
        if (firmware := self.scheme.firmware) is None:
            return Fingerprint()
        loaded = hashlib.sha256(repr(firmware.image.segments).encode())
        return Fingerprint(loaded.hexdigest(), short_digests({"the firmware": loaded}))

    @property
    def kem(self) -> KemFamily[Any]:
        if not isinstance(self.scheme, KemFamily):
            raise InputError(f"{self.name} is a signature scheme, and decrypts nothing")
        return self.scheme

    def require_decryption(self, warn: Warn) -> None:
        _ = self.kem

    @property
    def has_margins(self) -> bool:
        return self.kem.has_margins

    @property
    def sizes(self) -> Mapping[str, int]:
        return self.scheme.sizes

    def failure_rate(self) -> FailureRate:
        return failure_rate(self.kem)

    @property
    def lanes(self) -> int:
        """The most round trips that share a batch. It is 0 if each must run alone."""
        if self.host != "python" or isinstance(self.accelerator, Rival):
            return 0
        return min(self.scheme.lanes, _BATCH_ENTRIES // self.chip.cache_entries)

    def lane_host(self, random: LaneRandom, observer: Observer | None = None) -> LaneHost:
        return LaneHost(self.chip, self.point, random, observer)

    def spans(self, iterations: int, workers: Workers) -> Iterator[tuple[range, int]]:
        """Gives each span, with the number of later iterations that its worker can expect."""
        for span in workers.spans(iterations, self.lanes * _SPAN_BATCHES or _SPAN_TRIPS):
            yield span, (iterations - span.stop) // workers.count

    def tasks(self, iterations: int, workers: Workers, *, margins: bool = False) -> Iterator[Task]:
        fill = self._record_margins if margins else self._record_costs
        for span, to_come in self.spans(iterations, workers):
            yield Task(span, functools.partial(self._record, fill, span, to_come))

    def observe(self, observer: Observer, warn: Warn) -> Observed:
        step = self.chosen_step
        totals, outcome, *_ = self.round_trip(0, observer)
        return Observed(int(not outcome.agrees), totals[step])

    def message(self, iteration: int) -> bytes:
        return entropy_for(self.seed, iteration)("message", MESSAGE_BYTES)

    def round_trip(self, iteration: int, observer: Observer | None = None) -> Trip:
        """Runs one iteration's three steps. The observer sees only the chosen step."""
        return self._trip(*self._hosts_after(iteration, observer))

    def _trip(self, hosts: dict[str, Any], outcome: Outcome, trips: int = 1) -> Trip:
        verdict = combined(map(self.scheme.verdict, hosts.values()))
        return Trip({step: host.totals() for step, host in hosts.items()}, outcome, verdict, trips)

    def _hosts_after(
        self, iteration: int, observer: Observer | None = None
    ) -> tuple[dict[str, Any], Outcome]:
        random = RandomStream(self.seed, iteration)
        hosts = {
            step: self.scheme.power_up(
                self.accelerator, self.point, random, observer if step == self.step else None
            )
            for step in self.scheme.STEPS
        }
        return hosts, self.scheme.round_trip(list(hosts.values()), self.message(iteration))

    def _lane_random(self, iterations: list[int]) -> LaneRandom:
        return LaneRandom([RandomStream(self.seed, iteration) for iteration in iterations])

    def _lane_hosts_after(self, iterations: list[int]) -> tuple[dict[str, Any], Outcome]:
        random = self._lane_random(iterations)
        hosts = {step: self.lane_host(random) for step in self.scheme.STEPS}
        return hosts, self.scheme.round_trip(list(hosts.values()), b"")

    def batch_of_trips(self, iterations: list[int]) -> Trip:
        return self._trip(*self._lane_hosts_after(iterations), len(iterations))

    def round_trips(self, span: range, to_come: int = 0) -> list[Trip]:
        groups = in_groups(span, self.lanes, self.batch_of_trips, self.round_trip, to_come)
        return [trip for _, trip in groups]

    def _record(self, fill: Callable[[ChipRecord, int], None], span: range, to_come: int) -> Record:
        record = ChipRecord(self.accelerator, span, self.also_on)
        try:
            fill(record, to_come)
        except SapphireError as error:
            record = ChipRecord(self.accelerator, span[:0])
            record.error = error
        return record

    def _record_costs(self, record: ChipRecord, to_come: int) -> None:
        def book(iterations: Any, hosts: dict[str, Any], outcome: Outcome) -> None:
            rows = np.subtract(iterations, record.span.start).tolist()
            chosen = [hosts[self.step]] if self.step else hosts.values()
            record.book(rows, [host.totals() for host in chosen])
            for other in record.repriced:
                other.book(rows, [host.ledger.totals(as_sapphire(other.chip)) for host in chosen])
            record.mismatches[rows] = not outcome.agrees

        in_groups(
            record.span,
            self.lanes,
            lambda iterations: book(iterations, *self._lane_hosts_after(iterations)),
            lambda iteration: book(iteration, *self._hosts_after(iteration)),
            to_come,
        )

    def _record_margins(self, record: Record, to_come: int) -> None:
        kem = self.kem

        def margins_on(host: MeteredHost) -> Any:
            return kem.margins(host, host.random_bytes(kem.message_bytes))

        for iterations, margins in in_groups(
            record.span,
            self.lanes,
            lambda iterations: margins_on(self.lane_host(self._lane_random(iterations))).data,
            lambda i: margins_on(MeteredHost(self.chip, self.point, RandomStream(self.seed, i))),
            to_come,
        ):
            record.worst_margins[np.subtract(iterations, record.span.start)] = margins.min(axis=-1)
            record.bit_margins.add_all(margins)


def _integer(name: str, value: int | str | None) -> int:
    try:
        return int("" if value is None else value)
    except ValueError:
        typed = define_text(name, value)[:80]
        message = f"-D takes a parameter and an integer, such as k=5; not '{typed}'"
        raise InputError(message) from None
