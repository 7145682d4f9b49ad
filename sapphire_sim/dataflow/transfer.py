"""The transfer function: what a statement does to the abstract state, and what it shows is wrong.

Reads, writes and clobbers come from the instruction table, and the row's effect chooses the rule.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from sapphire_sim.asm.object_code import ObjectCode, Port
from sapphire_sim.chip.timing import stream_words
from sapphire_sim.dataflow import domains, scales
from sapphire_sim.dataflow.paths import ControlState
from sapphire_sim.dataflow.polynomials import PolynomialRules, all_by, settled
from sapphire_sim.dataflow.state import (
    EARLIER_LAUNCH,
    FROM_OUTSIDE,
    GIVEN,
    NOTHING,
    AbstractState,
    Stream,
    Value,
    name_of,
    secrecy,
)
from sapphire_sim.isa.spec import Instruction, Place
from sapphire_sim.isa.traits import Effect, Flow
from sapphire_sim.runner.files import file_key
from sapphire_sim.runner.runner import place_with_call

Report = Callable[[str, int, str], None]  # It takes a kind, a position and a message.

_MESSAGE = "message"
_MOST_STREAMS = 4096  # One path remembers no more streams than this.
_LONGEST_ORIGIN = 16  # The limit makes a chain of hashes end.


def _file(name: str) -> tuple[str, str]:
    return "file", file_key(name)


def declared_input(port: Port) -> Value:
    domain = domains.DECLARED[port.domain]
    return GIVEN._replace(
        domains=frozenset({domain}),
        secret=port.secret,
        terms=scales.twisted(scales.LOADED) if domain.stage == "transform" else scales.LOADED,
        origin=(("input", port.place),),
    )


def with_inputs(program: ObjectCode) -> AbstractState:
    state = AbstractState(program.chip)
    for port in program.ports:
        if not port.is_output:
            state.put(port.place, port.n, declared_input(port))
    return state


class _Step(NamedTuple):
    """What a rule is given: a statement, the state that it meets, and the values that it reads."""

    state: AbstractState
    instruction: Instruction
    control: ControlState
    read: dict[Place, Value]
    result: Value  # A rule refines this, which already has its writer and its secrecy.


def _unreported(kind: str, position: int, message: str) -> None:
    """Drops a finding. Unlike a lambda, it lets a debugger be pickled."""


class Transfer:
    def __init__(
        self,
        program: ObjectCode,
        report: Report = _unreported,
        *,
        under_host: bool = False,
    ) -> None:
        self._under_host = under_host
        self.used: set[int] = set()  # The results of these positions are read.
        # A later line works on the polynomials from these positions, so they are not results.
        self.consumed: set[int] = set()
        self.secret_controlled: set[int] = set()  # A secret decides whether these positions run.
        self._statements, self._locations = program.statements, program.locations
        self._program, self._chip, self._report = program, program.chip, report
        self._position = 0
        self._loaded_back: set[int] = set()  # The files that these positions save are read again.
        self.polynomials = PolynomialRules(program, self._find)

    def withdrawn(self) -> set[tuple[int, str]]:
        """Gives the position and kind of each finding that later statements showed to be false."""
        meant = {(at, "psi") for at, meant in self.polynomials.cyclic_is_meant.items() if meant}
        return meant | {(at, kind) for at in self._loaded_back for kind in ("scale", "leftover")}

    def apply(self, state: AbstractState, position: int, control: ControlState) -> None:
        self._position, instruction = position, self._statements[position].instruction
        spec, n = instruction.spec, control.ring.n if control.ring else 0
        for unit in filter(control.gated.__contains__, spec.units):
            self._find(
                "gated",
                f"the {unit} unit's clock is gated: run clock_config with {unit} = UNGATE first",
            )
        read = {place: self._read(state, place, n) for place in instruction.reads()}
        secret = secrecy(value.secret for value in read.values())
        if position in self.secret_controlled and "{counter}" in spec.writes:
            secret = True
        draws = NOTHING.union(*(value.draws for value in read.values()))
        result = Value(frozenset({position}), secret=secret, draws=draws)
        if self._wipes(state, instruction, n):
            self.used.add(position)
        if spec.flow is Flow.BRANCH:
            self._branch(read["flag"])
        result = self.RULES[spec.effect](self, _Step(state, instruction, control, read, result))
        for place in instruction.clobbers():
            state.put(place, n, Value(undefined_by=frozenset({position}), domains=frozenset()))
        loaded = instruction.loads()
        for part, place in enumerate(instruction.writes()):
            value = Value(secret=False) if place in loaded else result
            if part and value.origin:  # The second half of a digest has its own origin.
                value = value._replace(origin=(*value.origin, part))
            state.put(place, n, value)
            if place in ("r0", "r1") and value.origin is None:
                state.fresh_origin(str(place), position)

    def _wipes(self, state: AbstractState, instruction: Instruction, n: int) -> bool:
        """Says whether it zeroes a secret, or junk that may remain of one. That needs no reader."""
        spec, values = instruction
        clears_register = "{register}" in spec.writes and values.get("value") == 0
        if spec.effect is not Effect.ZERO and not clears_register:
            return False
        old = state.get(instruction.writes()[0], n)
        return bool(old.secret or old.clobberers)

    def _find(self, kind: str, message: str) -> None:
        self._report(kind, self._position, message)

    def _read(self, state: AbstractState, place: Place, n: int) -> Value:
        value = state.get(place, n)
        self.used |= value.writers
        spec = self._statements[self._position].instruction.spec
        if spec.effect is not Effect.PRINT and isinstance(place, int):
            self.consumed.update(at for at in value.writers if at < self._position)
        if not value.undefined_by:
            return value
        if spec.effect is Effect.COEFFICIENT and (
            all_by(self._program, value, Effect.COEFFICIENT)
            or ("counter" in spec.operand and isinstance(place, int) and state.has_part(place, n))
        ):
            return value  # The coefficient may be one of those that were written.
        name, sometimes = name_of(place), " on some paths, or in part," * bool(value.writers)
        if not value.clobberers:
            cure = "check the slot" if isinstance(place, int) else "set it"
            other = "write it from the host" if self._under_host else "declare an `input"
            self._find(
                "unwritten", f"{name} was never written,{sometimes} so it is 0: {cure}, or {other}"
            )
        else:
            cause = "in an earlier launch"
            if (clobberer := max(value.clobberers)) != EARLIER_LAUNCH:
                mnemonic = self._statements[clobberer].instruction.spec.mnemonic
                cause = f"by the {mnemonic} at {place_with_call(self._locations[clobberer])}"
            cure = (
                "read its destination, or copy it first" if name != "tmp" else "set it after that"
            )
            self._find(
                "clobbered", f"{name} was clobbered {cause},{sometimes} so this reads junk: {cure}"
            )
        # A host may have written what the program did not.
        terms = value.terms or (scales.ZERO if value.clobberers else scales.LOADED)
        return value._replace(domains=frozenset({domains.INVALID}), terms=terms)

    def _unchanged(self, step: _Step) -> Value:
        return step.result

    def _whole_polynomials(self, step: _Step) -> Value:
        return self.polynomials.apply(self._position, step.control, step.read, step.result)

    def _load(self, step: _Step) -> Value:
        """Gives an unknown value for a file, unless this program has saved that file."""
        (file,) = map(_file, step.instruction.files())
        stored = step.state.named.get(file, Value(origin=(file,), terms=scales.LOADED))
        self._loaded_back |= stored.writers
        return stored._replace(
            writers=step.result.writers, undefined_by=frozenset(), entries=frozenset()
        )

    def _save(self, step: _Step) -> Value:
        (file,), ((place, value),) = step.instruction.files(), step.read.items()
        self.polynomials.check_leaving(name_of(place), value)
        step.state.named[_file(file)] = value._replace(writers=step.result.writers)
        return step.result

    def _random(self, step: _Step) -> Value:
        coefficients = frozenset({domains.COEFFICIENTS})
        result = step.result._replace(
            secret=True, domains=coefficients, draws=step.result.writers, terms=scales.DRAWN
        )
        for name in step.instruction.files():
            step.state.named[_file(name)] = result
        return result

    def _decode(self, step: _Step) -> Value:
        for place, value in step.read.items():
            self.polynomials.check_leaving(name_of(place), value, as_message=True)
        return step.result

    def _compare(self, step: _Step) -> Value:
        files = step.instruction.files()
        names = [f'"{name}"' for name in files]
        stored = [step.state.named.get(_file(name), Value()) for name in files]
        for name, value in zip(names, stored, strict=True):
            # A missing mult_psi_inv was reported where it was saved.
            held = (settled(each, value) for each in value.domains)
            kept = frozenset(each for each in held if each.stage != "unscaled")
            self.polynomials.check_domain(name, value._replace(domains=kept), as_message=True)
        self.polynomials.check_alike(names, stored)
        return step.result

    def _sample(self, step: _Step) -> Value:
        state, instruction, control, read, result = step
        spec, values = instruction
        seed, is_noise = read[values["seed"]], spec.effect is Effect.NOISE
        constants = {name: values.get(name, getattr(control, name)) for name in ("c0", "c1")}
        c0, c1 = (
            state.origin_of(name, self._position) if value is None else value
            for name, value in constants.items()
        )
        generator = self._chip.generators[values["prng"]].name
        stream = Stream(state.origin_of(values["seed"], self._position), generator, c0, c1)
        counted = None not in constants.values()
        result = result._replace(draws=result.writers)
        if stream in state.drawn and (is_noise or state.drawn[stream][1]):
            earlier = state.drawn[stream][0]
            where = "in an earlier pass of this loop"
            where = (
                where
                if earlier == self._position
                else f"at {place_with_call(self._locations[earlier])}"
            )
            counters = f"c0 = {c0} and c1 = {c1}" if counted else "these counters"
            self._find(
                "repeated",
                f"{values['seed']} with {counters} was already sampled {where}, "
                "so this noise is not fresh: change a counter, or the seed",
            )
        elif len(state.drawn) < _MOST_STREAMS:
            state.drawn.setdefault(stream, (self._position, is_noise))
        assert control.ring is not None
        if seed.secret and stream_words(self._chip, instruction, control.ring).may_reject:
            self._find(
                "rejection",
                f"{spec.name} takes a time that depends on {values['seed']}, which may be secret. "
                "That shows only which words were rejected",
            )
        if is_noise:
            coefficients = frozenset({domains.COEFFICIENTS})
            return result._replace(
                domains=coefficients, secret=seed.secret is not False, terms=scales.DRAWN
            )
        # A uniform polynomial is the public matrix, unless its seed is declared secret.
        declared = bool(seed.secret) and FROM_OUTSIDE in seed.writers
        entries = frozenset([stream] if counted else ())
        return result._replace(
            domains=frozenset({domains.UNIFORM}),
            secret=declared,
            entries=entries,
            terms=scales.UNIFORM,
        )

    def _hash(self, step: _Step) -> Value:
        state, instruction, _, read, result = step
        absorbed = state.named.pop(_MESSAGE, Value(secret=False, origin=("hash",)))
        origin = absorbed.origin and (*absorbed.origin, instruction.spec.name)
        for place, value in read.items():
            self.polynomials.check_leaving(name_of(place), value)
            traceable = origin and value.origin and isinstance(place, str)
            longer = (*(origin or ()), *(value.origin or ()), "absorbed")
            state.named[_MESSAGE] = Value(
                secret=secrecy((absorbed.secret, value.secret)),
                origin=longer if traceable and len(longer) <= _LONGEST_ORIGIN else None,
                draws=absorbed.draws | value.draws,
            )
        return result._replace(secret=absorbed.secret, origin=origin, draws=absorbed.draws)

    def _one_coefficient(self, step: _Step) -> Value:
        state, (_, values), control, read, result = step
        assert control.ring is not None
        n = control.ring.n
        if "counter" in values and read[values["counter"]].secret:
            self._find(
                "secret-index",
                f"the index in {values['counter']} depends on a secret, so the address shows it: "
                "work on the whole polynomial instead",
            )
        if values["poly"] in read:
            return result
        old = state.get(values["poly"], n)
        kept = old.domains - {domains.CONSTANT} or frozenset({domains.UNKNOWN})
        secret = secrecy((result.secret, old.secret if old.writers else False))
        writers = old.writers | result.writers
        # A counter is taken to walk over all of the coefficients.
        filled = "counter" in values or len(writers) >= n
        junk = NOTHING if filled else old.clobberers
        if not old.terms or all_by(self._program, old, Effect.ZERO, Effect.COEFFICIENT):
            terms = old.terms or scales.LOADED
        elif "counter" in values:  # A loop may scale the coefficients one by one.
            terms = scales.times(old.terms, None, control.ring, self._position)
        else:
            terms = old.terms
        return old._replace(
            writers=writers,
            undefined_by=junk,
            domains=kept,
            secret=secret,
            origin=None,
            draws=old.draws | result.draws,
            entries=frozenset(),
            terms=terms,
        )

    def _branch(self, flag: Value) -> None:
        position, target = self._position, self._statements[self._position].target
        if not flag.secret or target is None:
            return
        if any(target <= draw < position for draw in flag.draws):
            self._find(
                "rejection",
                "this loop draws again until a secret passes a test, so its time depends on the "
                "draws. That is safe if a rejected draw is never used",
            )
            return
        self.secret_controlled.update(range(min(position, target), max(position, target)))
        self._find(
            "secret-branch",
            "this branch depends on a secret, so the running time and the power show it: "
            "do the work of both ways, and choose with arithmetic",
        )

    RULES: ClassVar[Mapping[Effect, Callable[[Any, _Step], Value]]] = {
        **dict.fromkeys(domains.RULES, _whole_polynomials),
        **dict.fromkeys((Effect.SCALAR, Effect.PRINT), _unchanged),
        **dict.fromkeys((Effect.UNIFORM, Effect.NOISE), _sample),
        **dict.fromkeys((Effect.HASH_START, Effect.ABSORB, Effect.DIGEST), _hash),
        Effect.COEFFICIENT: _one_coefficient,
        Effect.LOAD: _load,
        Effect.SAVE: _save,
        Effect.RANDOM: _random,
        Effect.DECODE: _decode,
        Effect.COMPARE: _compare,
    }
