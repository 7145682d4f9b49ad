"""Power in each cycle: a model of switching, scaled so that its mean is the measured power."""

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapphire_sim.chip import power, timing
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.keys import formula_key, value_text
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.timing import Account
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.lanes import LaneCore
from sapphire_sim.core.state import State
from sapphire_sim.datapath.activity import Activity
from sapphire_sim.datapath.scaling_data import ScalingData
from sapphire_sim.datapath.schedules import SCHEDULES
from sapphire_sim.datapath.signals import GROUPS, Phase, Values, Waves, signals_of
from sapphire_sim.errors import InputError, did_you_mean, one_of, shown
from sapphire_sim.isa.architecture import SEED_BYTES
from sapphire_sim.isa.spec import Instruction
from sapphire_sim.isa.traits import Schedule

Model = str | Callable[[Mapping[str, Values]], Any]
Powers = NDArray[np.float32]

MODELS = ("distance", "weight")
_SCALING_COEFFICIENTS = 1 << 16  # Each kind of instruction is scaled on this much random data.
_SCALING_LANES = 16
# Instructions that differ only in these operands, or in their slots, switch alike on random data.
_STREAM_OPERANDS = ("seed", "c0", "c1")


def _stem(name: str) -> str:
    return re.sub(r"_[0-9]+$", "", name)


def selected_signals(names: Iterable[str] | str | None, chip: Chip) -> frozenset[str]:
    """Gives the signals that are named: singly, without their number, or by group, or else all."""
    signals = signals_of(chip.design)
    if names is None:
        return frozenset(signals)
    lone = isinstance(names, str) or not isinstance(names, Iterable)
    given: list[Any] = [names] if lone else list(names)
    if not given:
        raise InputError(f"name at least one signal, or a group of them: {one_of(GROUPS)}")
    spellings = {name: {name, _stem(name), signal.group} for name, signal in signals.items()}
    known = sorted(set().union(*spellings.values()))
    for name in given:
        if not isinstance(name, str) or name.lower() not in known:
            groups = ", ".join(group for group in GROUPS if group in known)
            nearest = did_you_mean(str(name), known) or f": the groups are {groups}"
            where = f" on {chip.name}" * bool(chip.changes)
            raise InputError(f"there is no signal {shown(name)}{where}{nearest}")
    wanted = {name.lower() for name in given}
    return frozenset(name for name in signals if wanted & spellings[name])


class _AllSignals(Mapping[str, Values]):
    """Every signal of a phase, broadcast to one shape for a user's model."""

    def __init__(self, phase: Waves, shape: tuple[int, ...], names: Collection[str]) -> None:
        self._phase, self._shape, self._names = phase, shape, names

    def __getitem__(self, name: str) -> Values:
        if name not in self._names:
            several = ", ".join(each for each in self._names if _stem(each) == name)
            raise KeyError(f"{name}: this chip has {several}" if several else name)
        values = self._phase.signals.get(name, np.zeros(1, np.uint32))
        return np.broadcast_to(values, self._shape)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Switching:
    def __init__(
        self,
        chip: Chip,
        point: OperatingPoint,
        model: Model = "distance",
        signals: Iterable[str] | str | None = None,
    ) -> None:
        if not callable(model) and (not isinstance(model, str) or model not in MODELS):
            raise InputError(f"a model is {one_of(MODELS)} or a function, not {shown(model)}")
        if callable(model) and signals is not None:
            raise InputError("a function of your own chooses its signals: leave `signals` out")
        self._point, self._model, self.signals = point, model, selected_signals(signals, chip)
        self._idle_uw = point.vdd * chip.supply.leakage_ua(point.vdd)
        self._chip = chip
        self._means: dict[tuple[Any, ...], list[float]] = {}

    def mean_uw(self, account: Account) -> float:
        return power.power_uw(self._chip, power.currents_ua(self._chip)[account], self._point)

    def view(self, instruction: Instruction, core: Core) -> list[Powers | None]:
        """Gives the powers in each phase of a modelled instruction, of shape (lanes, cycles).

        Call it before the instruction runs. A phase that drives no chosen signal has no powers.
        """
        if instruction.spec.schedule is Schedule.UNMODELLED:
            return []
        for place in instruction.reads():
            core.reveal(place)
        means = self._mean_activities(instruction, core)
        accounts = timing.accounts(self._chip, 0, instruction, core.ring, core.cdt)
        phases = zip(self._phases(instruction, core), means, accounts, strict=True)
        return [self._powers(phase, mean, own, core) for phase, mean, own in phases]

    def _phases(self, instruction: Instruction, core: State) -> list[Phase]:
        """Keeps the signals only for a user's model. Ours need only the count of their bits."""
        counted = functools.partial(
            Activity, self.signals, self._model == "distance", core.lanes or 1
        )
        schedule = SCHEDULES[instruction.spec.schedule]
        return schedule(instruction, core, Waves if callable(self._model) else counted)

    def _powers(
        self, phase: Phase, mean_activity: float, account: Account, core: State
    ) -> Powers | None:
        activity = self._activity(phase, core.lanes or 1)
        if not mean_activity:
            if activity[:, phase.modelled].any():
                raise InputError("this model is 0 on random data and not here, so it has no scale")
            return None
        mean_uw = self.mean_uw(account)
        powers = activity.astype(np.float32)
        powers *= (mean_uw - self._idle_uw) / mean_activity
        powers += self._idle_uw
        powers[:, ~phase.modelled] = mean_uw
        return powers

    def _activity(self, phase: Phase, lanes: int) -> NDArray[Any]:
        if isinstance(phase, Activity):
            return phase.counts
        assert isinstance(phase, Waves) and callable(self._model)
        shape = lanes, phase.cycles
        signals = _AllSignals(phase, shape, signals_of(self._chip.design))
        return _checked(self._model(signals), shape)

    def _mean_activities(self, instruction: Instruction, core: State) -> list[float]:
        """Gives each phase's mean activity in its modelled cycles, on uniform data and seeds."""
        spec, operands = instruction
        slots = [operands[name] for name in spec.slots]
        alike = (*_STREAM_OPERANDS, *spec.slots)
        key = (
            *(spec.name, core.ring, core.chip.same_bank(core.ring.n, slots[0], slots[-1])),
            *(operands.get(name) for name in spec.operand if name not in alike),
            core.cdt if spec.uses_cdt else None,  # A host may load routines with several tables.
        )
        if key not in self._means:
            _require_even_shares(instruction, core)
            rounds = []
            for trial in _random_states(instruction, core):
                phases = self._phases(instruction, trial)
                rounds.append(
                    [self._activity(each, trial.lanes)[:, each.modelled].mean() for each in phases]
                )
            _require_the_chips_cycles(instruction, core, phases)
            self._means[key] = np.mean(rounds, axis=0).tolist()
        return self._means[key]


def _no_schedule(instruction: Instruction, chip: Chip, what: str, keys: list[str]) -> InputError:
    settings = chip.design._asdict() | dict(chip.changes)
    causes = " and ".join(f"{key} = {value_text(settings[key])}" for key in keys)
    return InputError(
        f"the datapath view cannot follow {causes}: it has no schedule for {instruction.kind} "
        f"{what}, so this chip's signals are not known"
    )


def _require_even_shares(instruction: Instruction, core: State) -> None:
    """Refuses a rate among whose units the schedules cannot share a polynomial."""
    design = core.chip.design
    rates = {"butterflies": design.butterfly_rate, "srams": design.copy_rate}
    for formula in timing.formulas(core.chip, instruction, core.ring):
        rate = rates.get(formula.limited_by, 1)
        if rate < 1 or int(rate).bit_count() > 1:
            keys = ["srams_per_bank", "sram_ports"] if rate < 1 else ["butterflies"]
            raise _no_schedule(instruction, core.chip, f"at a rate of {rate:g} a cycle", keys)


def _require_the_chips_cycles(instruction: Instruction, core: State, phases: list[Phase]) -> None:
    """Refuses a schedule whose cycles are not the formula's, since it shows the wrong chip."""
    chip = core.chip
    cycles = timing.fewest_cycles(chip, instruction, core.ring, core.cdt)
    formulas = timing.formulas(chip, instruction, core.ring)
    for phase, own, formula in zip(phases, cycles, formulas, strict=True):
        if phase.cycles != own:
            table = formula_key(instruction.spec.name, formula)
            keys = [key for key in chip.changes if key.rpartition(".")[0] == table]
            raise _no_schedule(instruction, chip, f"in {sum(cycles):,} cycles", keys)


def _checked(activity: Any, shape: tuple[int, int]) -> NDArray[Any]:
    activity = np.asarray(activity)
    if activity.shape != shape or activity.dtype.kind not in "biuf":
        raise InputError(
            f"a model must give a number for each trace and cycle, here an array of shape {shape}, "
            f"and it gave one of {activity.dtype} with shape {activity.shape}"
        )
    if not 0 <= activity.min() <= activity.max() < np.inf:
        raise InputError("a model's activity must be finite, and not negative")
    return activity  # type: ignore[no-any-return]


def _random_states(instruction: Instruction, like: State) -> Iterator[State]:
    """Yields the same random states every time, so that the scale depends on no run's seed."""
    (n, q, _), op = like.ring, instruction.operands.get("op", "")
    data, q = ScalingData(), min(q, 1 << like.chip.design.entry_bits)
    # `reg` has one value for a whole polynomial, so its mean needs many more of them.
    lanes = _SCALING_LANES * (32 if op.startswith("CONST") else 1)
    state = LaneCore(like.chip, like.cdt, lambda notice: None, lanes)
    state.configure(like.ring)
    for _ in range(max(1, _SCALING_COEFFICIENTS // (n * lanes))):
        for name in instruction.spec.slots:
            state.poly(instruction.operands[name])[...] = data.integers(q, (lanes, n))
        limit = q.bit_length() if op.endswith("SHIFT") else q
        state.registers["reg"] = data.integers(limit, (lanes, 1))
        for seed in "r0", "r1":
            state.registers[seed] = [data.seed(SEED_BYTES) for _ in range(lanes)]
        yield state
