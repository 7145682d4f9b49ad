"""Traces a scheme's step, in lanes where its host can run them.

Any other trace runs alone and is recorded. The datapath then views those as lanes too.
"""

import contextlib
import itertools
import warnings
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.timing import Account
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.lanes import LaneCore, Lanes
from sapphire_sim.datapath.switching import Switching
from sapphire_sim.errors import InputError, SapphireError
from sapphire_sim.isa.architecture import SEEDS, Ring
from sapphire_sim.isa.spec import Place
from sapphire_sim.runner.events import ignore
from sapphire_sim.runner.observer import Observer, Observers
from sapphire_sim.soc.host.lane_host import LaneRandom
from sapphire_sim.support import limits
from sapphire_sim.targets.observed_host import HostObserver, ObservedHost, Site
from sapphire_sim.targets.routine_names import NamedRoutine, RoutineNames
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.targets.trips_in_lanes import in_groups
from sapphire_sim.tools.leakage.findings import StepSetup
from sapphire_sim.tools.leakage.layout import Layout, Listing, StopTracing
from sapphire_sim.tools.leakage.roles import VARY, Named, Rows
from sapphire_sim.tools.leakage.step_inputs import RANDOMNESS, Randomness, StepInputs, Values
from sapphire_sim.tools.leakage.taint import Secrecy
from sapphire_sim.tools.leakage.tracing import Sampled, Sampler, Tracer

# A path is taken for the shortest once it has come so often with none shorter. One attempt is
# likelier than two, so the chance of a mistake is below 2⁻¹⁰.
_REPEATS = 10
_MOST_TRIALS = 2000
_RECORDED_LANES = 32  # Traces that run alone are viewed together, but each keeps its operands.
_COUNTERS = ("c0", "c1")


class _Ran(NamedTuple):
    """One statement of one trace."""

    position: int
    ring: Ring
    operands: dict[Place, Any] | None  # These are kept only if the statement is to be viewed.
    spent: list[tuple[Account, int]]


class _Lister(HostObserver):
    def __init__(self, listing: Listing) -> None:
        self._listing = listing

    def launching(self, routine: NamedRoutine, site: Site) -> None:
        self._listing.add_routine(routine)


class _Recorder(Observer):
    def __init__(self, layout: Layout, reads: Mapping[int, list[Place]]) -> None:
        self.statements: list[_Ran] = []
        self._listing, self._stops, self._reads = layout.listing, layout.stops, reads

    def loaded(self, program: ObjectCode) -> None:
        self._first = self._listing.add(program)

    def on_statement(self, position: int) -> None:
        position += self._first
        if position in self._stops:
            raise StopTracing
        core, operands = self.core, None
        if (places := self._reads.get(position)) is not None:
            operands = {
                place: core.registers[place]
                if isinstance(place, str)
                else core.poly(place).astype(np.uint32).tobytes()
                for place in places
            }
        self.statements.append(_Ran(position, core.ring, operands, []))

    def on_cycles(self, account: Account, cycles: int) -> None:
        self.statements[-1].spent.append((account, cycles))


def _shared(one: list[int], other: list[int]) -> int:
    """Counts the entries with which two paths both start."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


class StepTracer(Tracer):
    """The layout is the step's shortest path. A longer run loses one stretch, so that it fits.

    Where a step tries again until it succeeds, that stretch holds the attempts that it rejected.
    """

    inputs: StepInputs

    def __init__(
        self, target: SchemeTarget, roles: Mapping[str, object], until: object, switching: Switching
    ) -> None:
        super().__init__(switching)
        self._target, self.lanes = target, target.lanes or _RECORDED_LANES
        self._warn(*target.prepare())
        with self._collecting_warnings():
            self.inputs = StepInputs(target, roles)
            self._warn(*self.inputs.doubts())
            listing, host_share = self._survey()
            layout = self.layout = Layout(listing, listing.stops(until))
            secrecy = Secrecy(listing)
            self._run(self._shortest(), Observers(layout, secrecy))
            layout.finish()
            # Verification has no secret, although it may share its routines with signing.
            layout.mark_public(set() if target.step == "verify" else secrecy.positions)
            self._reads = {
                at: listing[at].instruction.reads() for at in layout.path if listing[at].is_modelled
            }
            self._require_effect()
        names, starts = zip(*layout.launches, strict=True)
        spans = map(slice, starts, (*starts[1:], layout.samples))
        self.step = StepSetup(
            target.scheme.name,
            target.chosen_step,
            target.sampling,
            target.subject,
            host_share,
            list(zip(names, spans, strict=True)),
        )

    @contextlib.contextmanager
    def _collecting_warnings(self) -> Iterator[None]:
        """Keeps the host's first warning for each place, since every trace would repeat it."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RuntimeWarning)
            yield
        for each in caught:
            place, is_ours, _ = (text := str(each.message)).partition("warning: ")
            if not is_ours:
                text = f"{(place := f'{each.filename}:{each.lineno}: ')}warning: {text}"
            self.warnings.setdefault(place or text, text)

    def _values(self, trace: int) -> dict[Any, bytes]:
        return self.inputs.values(self.inputs.rows(range(trace, trace + 1)), 0)

    def _run(self, values: Values, observer: Observer) -> None:
        target = self._target
        host = target.scheme.power_up(target.chip, target.point, Randomness(values), observer)
        with contextlib.suppress(StopTracing):
            self.inputs.run(host, values)

    def _recorded(self, values: Values, reads: Mapping[int, list[Place]]) -> list[_Ran]:
        recorder = _Recorder(self.layout, reads)
        self._run(values, recorder)
        return recorder.statements

    def _survey(self) -> tuple[Listing, float]:
        """Runs the whole step once, and gives its routines and the host's share of its cycles."""
        target, values, listing = self._target, self._values(0), Listing()
        random = Randomness(values)
        host = ObservedHost(target, random, RoutineNames(), _Lister(listing), limited=True)
        self.inputs.run(host, values)
        self._draws = random.draws
        if not listing.routines:
            raise InputError(f"{target.step} launches nothing on the core, so there is no trace")
        cycles = host.totals().cycles
        return listing, 1 - cycles["core"] / sum(cycles.values())

    def _shortest(self) -> Values:
        """Gives the inputs of a shortest run. The fixed group may have only one path to try."""
        best: tuple[list[int], Values] | None = None
        repeats = 0
        for trace in itertools.chain([0], range(1, 2 * _MOST_TRIALS, 2)):
            values = self._values(trace)
            run = self._recorded(values, {})
            path = [each.position for each in run]
            if best is None or len(path) < len(best[0]):
                best, repeats = (path, values), 0
            if path == best[0]:
                repeats += 1
                is_long = sum(c for each in run for _, c in each.spent) > 2 * limits.TRACE_SAMPLES
                if repeats >= (2 if is_long else _REPEATS):  # A long one is about to be refused.
                    break
        assert best is not None
        return best[1]

    def _require_effect(self) -> None:
        """Refuses an input that changes nothing in a trace, since its test would seem a pass."""
        step, varied = self._target.step, [each.name for each in self.with_role(VARY)]
        for each, role in self.inputs.named:
            number = each.name.removeprefix("draw_")
            if number.isdigit() and int(number) > self._draws:
                raise InputError(f"there is no {each}: {step} makes {self._draws} draw(s)")
            follows = each.name == "message" and "signature" in varied  # It keeps that valid.
            if role == VARY and not follows and not self._has_effect(each):
                raise InputError(
                    f"{step} draws no random bytes, so there is no {each} to vary"
                    if each.name == RANDOMNESS and not self._draws
                    else f"the {each} reaches no traced instruction that is modelled or whose "
                    "time varies, so a test could find nothing"
                )

    def _has_effect(self, each: Named) -> bool:
        fixed, fresh = self._values(0), self._values(1)
        changed = fixed | {key: fresh[key] for key in each.keys}
        try:
            return self._recorded(fixed, self._reads) != self._recorded(changed, self._reads)
        except SapphireError:
            return True  # The step has refused an input that no longer goes with the others.

    def with_role(self, role: str) -> list[Named]:
        return [each for each in super().with_role(role) if self._draws or each.name != RANDOMNESS]

    def sample(self, span: range, rows: Rows, only: Container[int] | None) -> Sampled:
        sampled = Sampled.blank(len(span), self.layout)
        reads = {at: places for at, places in self._reads.items() if only is None or at in only}
        runs: dict[int, list[_Ran]] = {}

        def together(traces: list[int]) -> None:
            own = np.subtract(traces, span.start)
            if len(own) == len(span):
                self._sample_in_lanes(rows, own, only, sampled)
            else:
                part = Sampled.blank(len(own), self.layout)
                self._sample_in_lanes(rows, own, only, part)
                sampled.powers_uw[own], sampled.cycles[own] = part.powers_uw, part.cycles
                sampled.modelled[part.modelled] = True

        def alone(trace: int) -> None:
            row = trace - span.start
            with self._collecting_warnings():
                run = self._recorded(self.inputs.values(rows, row), reads)
            runs[row], left_out = self._aligned(run)
            sampled.cycles[row, :-1] = [cycles for each in runs[row] for _, cycles in each.spent]
            for account, cycles in itertools.chain(*(each.spent for each in left_out)):
                sampled.cycles[row, -1] += cycles
                sampled.left_out_uw[row] += cycles * self.switching.mean_uw(account)

        in_groups(span, self._target.lanes, together, alone)
        if runs:
            self._view_recorded(runs, sampled)
        return sampled

    def _sample_in_lanes(
        self, rows: Rows, own: Lanes, only: Container[int] | None, into: Sampled
    ) -> None:
        sampler = Sampler(self.layout, self.switching, only, into)
        random = LaneRandom([Randomness(self.inputs.values(rows, row)) for row in own])
        with contextlib.suppress(StopTracing):
            host = self._target.lane_host(random, sampler)
            self.inputs.run(host, self.inputs.values_in_lanes(rows, own))
        sampler.require_whole_path()

    def _view_recorded(self, runs: Mapping[int, list[_Ran]], into: Sampled) -> None:
        """Gives their power to the rows that have run alone, by viewing them as lanes."""
        layout, rows = self.layout, list(runs)
        means_uw = np.empty(layout.samples, np.float32)
        for account, start, stop in layout.windows:
            means_uw[start:stop] = self.switching.mean_uw(account)
        into.powers_uw[rows] = means_uw
        cores: dict[int, Core] = {}
        statements = zip(*runs.values(), strict=True)
        for first_window, lanes in zip(layout.first_windows, statements, strict=True):
            if lanes[0].operands is not None:
                self._view(dict(zip(rows, lanes, strict=True)), first_window, into, cores)

    def _aligned(self, run: list[_Ran]) -> tuple[list[_Ran], list[_Ran]]:
        """Gives the statements that fit the layout, with the last attempt, and then the rest."""
        path, wanted = [each.position for each in run], self.layout.path
        if path == wanted:
            return run, []
        head, tail = _shared(path, wanted), _shared(path[::-1], wanted[::-1])
        if len(path) < len(wanted) or head + tail < len(wanted):
            raise self.layout.unaligned(head)
        start, stop = len(wanted) - tail, len(path) - tail
        return run[:start] + run[stop:], run[start:stop]

    def _view(
        self, by_row: Mapping[int, _Ran], first_window: int, into: Sampled, cores: dict[int, Core]
    ) -> None:
        """Gives one statement of all the traces its power, from the operands that were recorded."""
        first, *_ = by_row.values()
        statement = self.layout.listing[first.position]
        operands = {row: each.operands or {} for row, each in by_row.items()}
        # The lanes of a core share their counters, but traces differ in the number of an attempt.
        by_counters = defaultdict(list)
        for row, each in operands.items():
            by_counters[tuple(map(each.get, _COUNTERS))].append(row)
        for rows in by_counters.values():
            if len(rows) not in cores:
                cores[len(rows)] = LaneCore(self._target.chip, None, ignore, len(rows))
            core = cores[len(rows)]
            core.cdt = statement.program.cdt
            core.configure(first.ring)
            for place in operands[rows[0]]:
                _put(core, place, [operands[row][place] for row in rows])
            phases = self.switching.view(statement.instruction, core)
            for index, powers in enumerate(phases, first_window):
                if powers is not None:
                    _, start, stop = self.layout.windows[index]
                    into.powers_uw[rows, start:stop], into.modelled[index] = powers, True


def _put(core: Core, place: Place, values: list[Any]) -> None:
    if isinstance(place, int):
        core.poly(place)[...] = np.frombuffer(b"".join(values), np.uint32).reshape(len(values), -1)
    elif place in SEEDS:
        core.registers[place] = values
    else:
        core.registers[place] = values[0] if place in _COUNTERS else np.array(values)[:, None]
