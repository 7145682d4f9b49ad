"""Finds a program's faults without running it, by abstract interpretation of every path."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sapphire_sim.asm.object_code import ObjectCode, Port
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.fit import too_long
from sapphire_sim.dataflow import domains
from sapphire_sim.dataflow.paths import ControlState, Graph, explore
from sapphire_sim.dataflow.polynomials import settled
from sapphire_sim.dataflow.state import NEVER_WRITTEN, AbstractState, name_of
from sapphire_sim.dataflow.transfer import Transfer, with_inputs
from sapphire_sim.isa import rules
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.spec import Place
from sapphire_sim.isa.traits import Effect, Flow
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.tools.check.bounds import Bounds, cycle_bounds
from sapphire_sim.tools.check.findings import Finding, bad_waivers, waived

# Loops are unrolled up to so many statements for the findings, and for the cycles alone.
_UNROLLING, _COUNTING = 8_000, 300_000
_MOST_STEPS = 300_000  # The search for a fixed point gives up after so many steps.


class Report(NamedTuple):
    findings: list[Finding]  # They are in the program's order, and include waived ones.
    words: int
    bounds: Bounds
    chip: Chip

    @property
    def passed(self) -> bool:
        return all(each.is_harmless for each in self.findings)


class Surroundings(NamedTuple):
    """What a run of a scheme has shown of a routine's place in it."""

    state: AbstractState  # A launch has met this state and this control state.
    control: ControlState
    read_by_host: Sequence[Port]  # Each has the place of the host's read.
    # Later launches read these places, each under its n. None means that they may read any.
    read_later: Collection[tuple[Place, int]] | None


def check(target: ProgramTarget) -> Report:
    return _Checker(target.program).report(target.free_rw)


def check_routine(program: ObjectCode, surroundings: Surroundings) -> Report:
    return _Checker(program, surroundings).report(free_rw=False)


class _Checker:
    def __init__(self, program: ObjectCode, surroundings: Surroundings | None = None) -> None:
        self._program, self._statements = program, program.statements
        self._found: dict[tuple[int, str], str] = {}
        self._transfer = Transfer(program, self._find, under_host=bool(surroundings))
        self._surroundings = surroundings
        self._outputs = [port for port in program.ports if port.is_output]
        inputs = {port.place for port in program.ports if not port.is_output}
        unknown: dict[str, Any] = {name: None for name in ControlState._fields if name in inputs}
        self._start, self._first_state = ControlState(**unknown), with_inputs(program)
        if surroundings:
            self._first_state, self._start, read_by_host, _ = surroundings
            declared = {(port.place, port.n) for port in self._outputs}
            self._outputs += [port for port in read_by_host if (port.place, port.n) not in declared]

    def _find(self, kind: str, position: int, message: str) -> None:
        self._found.setdefault((position, kind), message)

    def report(self, free_rw: bool) -> Report:
        program = self._program
        graph = explore(program, self._start, _UNROLLING)
        last, whole = self._fixed_point(graph)
        if (
            self._transfer.secret_controlled
        ):  # A second pass knows which statements the secrets steer.
            last, whole = self._fixed_point(graph)
        on_outputs = list(self._check_outputs(last)) if last else []
        if last and self._surroundings:
            self._hand_over(last, self._surroundings.read_later)
        reached = {position for block in graph.blocks for position, _ in block.steps}
        if last and whole and graph.whole:
            self._check_results(graph, last)
        for number, position in graph.fault_positions.items():
            self._find("fault", position, f"on some path, {graph.blocks[number].fault}")
        if not (whole and graph.whole):
            message = "there are too many paths, so not all were followed: check it in parts"
            self._find("unfinished", 0, message)
        elif not graph.fault_positions:
            self._check_unused(reached, last)
            self._check_unreachable(reached, last)
        self._check_size()
        if graph.widened_at is not None:
            self._find(
                "long-loop",
                graph.widened_at,
                "this loop is too long to unroll, so the registers are unknown from here on, and a "
                "finding may be missed or false: check it with a smaller count too",
            )
            graph = explore(program, self._start, _COUNTING)
        bounds = cycle_bounds(program, graph, free_rw)
        tabled = self._check_tables(reached)
        findings = [*self._findings(), *on_outputs, *bad_waivers(program.locations)]
        distinct = {(each.kind, each.location): each for each in reversed(findings)}
        return Report(
            [waived(each) for each in findings if distinct[each.kind, each.location] is each],
            len(program.words),
            bounds if tabled else Bounds(None, None),
            program.chip,
        )

    def _findings(self) -> Iterator[Finding]:
        for position, kind in sorted(self._found.keys() - self._transfer.withdrawn()):
            yield Finding(kind, self._found[position, kind], self._program.locations[position])

    def _fixed_point(self, graph: Graph) -> tuple[AbstractState | None, bool]:
        """Gives the abstract state at the program's ends, and whether it is a fixed point."""
        arriving = {0: self._first_state.copy()}
        waiting, queued, steps = [0], {0}, 0
        last: AbstractState | None = None
        while waiting and steps < _MOST_STEPS:
            queued.remove(number := heapq.heappop(waiting))
            block, known = graph.blocks[number], arriving[number].copy()
            steps += len(block.steps) + 1
            for position, control in block.steps:
                self._transfer.apply(known, position, control)
            if block.steps and not (block.successors or block.fault):
                last = last or known
                last.join(known)
            for successor in block.successors:
                if successor not in arriving:
                    arriving[successor] = known.copy()
                elif not arriving[successor].join(known) or successor in queued:
                    continue
                queued.add(successor)
                heapq.heappush(waiting, successor)
        return last, not waiting

    def _check_outputs(self, last: AbstractState) -> Iterator[Finding]:
        """Checks the declared outputs. One path suffices, as an early `end` may leave one out."""
        inputs = {port.place for port in self._program.ports if not port.is_output}
        for port in self._outputs:
            value, name = last.get(port.place, port.n), name_of(port.place)
            self._transfer.used |= value.writers
            self._transfer.consumed |= value.writers
            declared = domains.DECLARED[port.domain]
            held = (settled(each, value) for each in value.domains)
            mismatches = [domains.as_declared(name, each, declared) for each in held]
            notes = list(self._transfer.polynomials.on_result(name, value, declared))
            blank = value.undefined_by == {NEVER_WRITTEN}
            if blank and not value.writers and port.place in inputs:
                continue  # It passes through a routine whose host has had no use for it.
            if value.undefined_by and not value.writers:
                kind, state = (
                    ("unwritten", "never written") if blank else ("clobbered", "clobbered")
                )
                message = f"the output {name} is {state} at the end: check its slot"
                yield Finding(kind, message, port.location)
            elif mismatches and all(mismatches):
                yield Finding(*min(filter(None, mismatches)), port.location)
            else:
                yield from (Finding(*note, port.location) for note in notes)

    def _hand_over(self, last: AbstractState, places: Collection[tuple[Place, int]] | None) -> None:
        """Takes what a later launch reads for used. That launch's check judges its domain."""
        values = [*last.blocks, *last.named.values()]
        for value in values if places is None else (last.get(*each) for each in places):
            self._transfer.used |= value.writers
            self._transfer.consumed |= value.writers

    def _check_results(self, graph: Graph, last: AbstractState) -> None:
        """Checks the polynomials that simply stay in the cache, at the lines that write them."""
        steps = ((at, control.ring) for block in graph.blocks for at, control in block.steps)
        for position, ring in dict.fromkeys(steps):
            if ring is None or position in self._transfer.consumed:
                continue
            for slot in self._statements[position].instruction.writes():
                value = last.get(slot, ring.n)
                if isinstance(slot, int) and position in value.writers:
                    for kind, message in self._transfer.polynomials.on_result(name_of(slot), value):
                        self._find(kind, position, message)

    def _check_unused(self, reached: set[int], last: AbstractState | None) -> None:
        instructions = {at: self._statements[at].instruction for at in sorted(reached)}
        results = [at for at, each in instructions.items() if each.spec.writes]
        # A program that hands nothing over is taken to leave its last result for the caller.
        hands_over = bool(self._outputs or self._surroundings) or any(
            each.spec.is_debug and each.spec.reads for each in instructions.values()
        )
        for position in results if hands_over or not last else results[:-1]:
            instruction = instructions[position]
            saves = instruction.spec.effect is Effect.RANDOM and instruction.files()
            if position not in self._transfer.used and not saves:
                name = name_of(instruction.writes()[0])
                keep = "read it from the host," if self._surroundings else "save"
                cure = f"drop it, check the slot, or {keep} or declare it as an `output"
                self._find("unused", position, f"what this leaves in {name} is never used: {cure}")

    def _check_unreachable(self, reached: set[int], last: AbstractState | None) -> None:
        if last is None:
            self._find("fault", max(reached), "no path reaches an `end`: mend the endless loop")
        for position, statement in enumerate(self._statements):
            first_of_a_stretch = position not in reached and position - 1 in reached
            if first_of_a_stretch and statement.instruction.spec.flow is not Flow.STOP:
                message = "no path reaches this: drop it, or mend the branch or the `end` above"
                self._find("unreachable", position, message)

    def _check_size(self) -> None:
        if excess := too_long(self._program.words, self._program.chip):
            last = len(self._statements) - 1
            self._find("too-long", last, f"{excess}: roll up a loop, or split it")

    def _check_tables(self, reached: set[int]) -> bool:
        """Checks that every `cdt_sample` has a table that suits it, and says whether all do."""
        cdt, suits = self._program.cdt, True
        for position in reached:
            try:
                rules.check_table(self._statements[position].instruction, cdt)
            except RuleError as error:
                self._find("fault" if cdt else "no-cdt", position, str(error))
                suits = False
        return suits
