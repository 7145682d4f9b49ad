"""`Probe`: a program or a scheme's step under a simulated oscilloscope."""

import contextlib
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from sapphire_sim.asm.loader import CdtOption, DefinesOption
from sapphire_sim.chip.power import DEFAULT_VDD
from sapphire_sim.chip.reading import ChipOption
from sapphire_sim.datapath.switching import Model, Switching
from sapphire_sim.errors import Diagnostic, InputError, shown
from sapphire_sim.support import bundle, limits
from sapphire_sim.support.arguments import caution, whole_number
from sapphire_sim.support.pools import open_workers
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.base import Target
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.targets.resolve import TargetOption, from_python
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.leakage.findings import DetailedLeakage, Leakage, Setup
from sapphire_sim.tools.leakage.oscilloscope import Oscilloscope, Traces
from sapphire_sim.tools.leakage.roles import FIXED, RANDOM, VARY
from sapphire_sim.tools.leakage.step_tracing import StepTracer
from sapphire_sim.tools.leakage.study import Study
from sapphire_sim.tools.leakage.trace_files import checked_destination, saving
from sapphire_sim.tools.leakage.tracing import ProgramTracer, Tracer


def meant(name: Any, step: str | None, roles: Mapping[str, object]) -> Any:
    """Gives the bundled program for a name such as NewHope-512, if it has inputs and no step."""
    if isinstance(name, str) and step is None and not os.path.exists(name):
        has_inputs = any(each not in (None, {}) for each in roles.values())
        if has_inputs and (path := bundle.find_program(name)):
            return path.stem if "-" in name else name
    return name


def _tracer(
    target: Target,
    roles: Mapping[str, object],
    coefficient: int | None,
    until: object,
    switching: Switching,
) -> Tracer:
    if isinstance(target, ProgramTarget):
        return ProgramTracer(target, roles, coefficient, until, switching)
    if not isinstance(target, SchemeTarget):
        raise InputError(
            "the processor's power is not modelled, so firmware cannot be traced. "
            "To test its time, run `sapphire-sim firmware` with --constant-time"
        )
    if coefficient is not None:
        raise InputError("the difference of means is only for a program, whose input is a slot")
    return StepTracer(target, roles, until, switching)


class Probe:
    """Simulated power traces of a program, or of a scheme's `step`, in two groups.

    An input in `vary` is fixed in one group and random in the other; one in `fixed` is the same in
    all traces; and one in `random` is fresh in each. An input is a slot, "r0", "r1", a file that
    the program loads, or a step that saves such files: a `Program`, or a name to define for this
    source. A dictionary gives the fixed values, which are otherwise drawn once. With
    `coefficient`, the varied polynomial is random in both groups, but for 0 or q − 1 there.

    A scheme's inputs are "key", "ciphertext", "message", "signature" and "randomness". Those that
    are not named have the roles that are usual for the step.
    """

    def __init__(
        self,
        program: TargetOption,
        *,
        vary: Any = None,
        fixed: Any = None,
        random: Any = None,
        coefficient: int | None = None,
        model: Model = "distance",
        signals: Iterable[str] | str | None = None,
        noise_uw: float | None = None,
        until: int | str | None = None,
        vdd: float = DEFAULT_VDD,
        fmhz: float | None = None,
        seed: int | None = None,
        defines: DefinesOption = None,
        cdt: CdtOption = None,
        free_rw: bool = False,
        step: str | None = None,
        sampling: str | None = None,
        chip: ChipOption = None,
    ) -> None:
        roles = {FIXED: fixed, VARY: vary, RANDOM: random}
        settings: dict[str, object] = {"chip": chip, "vdd": vdd, "fmhz": fmhz, "seed": seed}
        settings |= {"defines": defines, "cdt": cdt, "free_rw": free_rw or None}
        settings |= {"step": step, "sampling": sampling}
        (target,) = from_python([meant(program, step, roles)], settings)
        self._attach(target, roles, coefficient, model, signals, noise_uw, until)

    def _attach(
        self,
        target: Target,
        roles: Mapping[str, object],
        coefficient: int | None,
        model: Model,
        signals: Iterable[str] | str | None,
        noise_uw: float | None,
        until: int | str | None,
    ) -> None:
        chip, point, seed = target.chip, target.point, target.seed
        self._model, switching = model, Switching(chip, point, model, signals)
        if noise_uw is not None and not (
            isinstance(noise_uw, numbers.Real) and 0 <= noise_uw <= limits.NOISE_UW
        ):
            raise InputError(
                f"the noise must be 0 to {limits.NOISE_UW:,} µW, not {shown(noise_uw)}"
            )
        if coefficient is not None:
            coefficient = whole_number("the coefficient", coefficient, 0)
        tracer = _tracer(target, roles, coefficient, until, switching)
        # This also settles the scale of each kind of instruction, which workers must share.
        self._modelled = tracer.sample(range(1), tracer.inputs.rows(range(1)), None).modelled
        if (signals is not None or callable(model)) and not self._modelled.any():
            raise InputError("none of the traced statements drives these signals")
        self._scope: Oscilloscope = Oscilloscope(chip, tracer, point, noise_uw, seed)
        self._setup: Setup = Setup(
            {role: tracer.with_role(role) for role in (VARY, FIXED, RANDOM)},
            coefficient,
            model if isinstance(model, str) else "custom",
            None if signals is None else sorted(switching.signals),
            self._scope.noise_uw,
            None if until is None else str(until),
            chip,
            point,
            tracer.step,
        )

    def traces(self, count: int) -> Iterator[Traces]:
        """Yields batches. Trace i depends on the seed and i alone, and is in group i mod 2."""
        return self._traces(whole_number("the count of traces", count, 1, limits.ITERATIONS))

    def _traces(self, count: int) -> Iterator[Traces]:
        issued = 0
        for batch, _ in self._scope.batches([0, count], Workers()):
            for message in list(self._scope.doubts)[issued:]:
                caution(message)  # A batch has no `warnings` to carry it.
                issued += 1
            yield batch

    def test(
        self,
        traces: int = 10_000,
        *,
        save: str | os.PathLike[str] | None = None,
        order: int | None = None,
        bivariate: bool = False,
        jobs: int = 1,
        scheduler: str | None = None,
    ) -> Leakage:
        """Runs the t-test, or with `coefficient` the difference of means.

        `save` is a folder or a .trs file. `order` is 1 or 2, and `bivariate` implies 2.
        """
        name = getattr(self._model, "__qualname__", "")
        if "<" in name and (jobs != 1 or scheduler is not None):
            raise InputError(f"workers cannot import the model {name}: define it in a module")
        with open_workers(jobs, scheduler) as workers:
            return self._test(traces, save, order, bivariate, workers, lambda done: None).public()

    def _setup_for(self, order: int | None, bivariate: bool) -> Setup:
        setup = self._setup
        order = whole_number("the order", 1 + bool(bivariate) if order is None else order, 1, 2)
        if bivariate and order == 1:
            raise InputError("the bivariate test is of order 2")
        if order == 2 and setup.coefficient is not None:
            raise InputError("the difference of means is of order 1")
        if not (setup.inputs[VARY] or setup.inputs[RANDOM]):
            raise InputError(
                "say which input to vary. Random inputs alone test random against random"
            )
        return setup._replace(order=order, bivariate=bool(bivariate))

    def _test(
        self,
        traces: int,
        save: object,
        order: int | None,
        bivariate: bool,
        workers: Workers,
        on_done: Callable[[int], None],
    ) -> DetailedLeakage:
        if isinstance(traces, numbers.Integral) and 0 <= traces < limits.FEWEST_TRACES:
            raise InputError(
                f"{traces} traces are too few for the threshold to mean anything: "
                f"take at least {limits.FEWEST_TRACES}, and better 10,000"
            )
        traces = whole_number("traces", traces, limits.FEWEST_TRACES, limits.ITERATIONS)
        path = None if save is None else checked_destination(save)
        scope, setup = self._scope, self._setup_for(order, bivariate)
        study = Study(scope, setup, self._modelled, workers)
        with contextlib.ExitStack() as stack:
            keep = stack.enter_context(saving(path, scope, traces)) if path else None
            study.run(traces, keep or (lambda batch: None), on_done)
        study.confirm(traces, on_done)
        return DetailedLeakage(
            traces=traces,
            seed=scope.seed,
            threshold=study.threshold(traces),
            t=study.t,
            difference_uw=study.power.difference * scope.uw_per_step,
            confirmed=study.confirmed,
            lines=tuple(study.lines()),
            warnings=(
                *map(str, scope.tracer.warnings.values()),
                *(str(Diagnostic("warning", each)) for each in scope.doubts),
            ),
            checkpoints=study.checkpoints,
            examples_uw=study.examples_uw,
            modelled=self._modelled.repeat(
                [stop - start for _, start, stop in scope.layout.windows]
            ),
            cycles=study.cycles[-1],
            energy_nj=study.energies_nj[-1],
            setup=setup,
        )


class ReportingProbe(Probe):
    """The probe of the command line. It takes a target, and gives all that the reports show."""

    def __init__(self, target: Target, roles: Mapping[str, object], **setup: Any) -> None:
        self._attach(target, roles, **setup)

    detailed_test = Probe._test
