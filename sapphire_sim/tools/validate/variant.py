"""A variant beside the real chip. Nobody has measured it, so this validates nothing.

Each row also runs on Sapphire, so that the design's effect stands apart from the model's error.
"""

from collections.abc import Callable, Sequence

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import operating_point
from sapphire_sim.errors import InputError, SapphireError
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.validate import encryption, protocol_rows
from sapphire_sim.tools.validate.figures import FMHZ, VDD
from sapphire_sim.tools.validate.operations import measured_operations, operation
from sapphire_sim.tools.validate.protocol_rows import Study
from sapphire_sim.tools.validate.validation import NotRun, Validation


def beside_the_chip(
    chip: Chip,
    studies: Sequence[Study],
    seed: int,
    signatures: int,
    workers: Workers,
    on_done: Callable[[int], None],
) -> Validation:
    try:
        operating_point(chip, VDD, FMHZ)
    except InputError as error:
        raise InputError(f"the chip was measured at {FMHZ} MHz, but {error.message}") from None
    not_run: list[NotRun] = []
    results = Validation(chip, seed, signatures, [], [], [], not_run)
    for measured in measured_operations():
        not_run += _add_operation(results, measured)
    for study in studies:
        not_run += _add_study(results, study, workers, on_done)
    return results


def _add_operation(results: Validation, measured: dict[str, str]) -> list[NotRun]:
    """Adds a row, or else gives it with the reason why the variant cannot run it."""
    built = operation(measured, results.seed, sapphire())
    try:
        own = operation(measured, results.seed, results.chip)
    except SapphireError as error:
        keys = {"operation": built.name, "n": built.n, "q": built.q, "parameters": built.parameters}
        return [NotRun(keys, f"{built.name} of n = {built.n}", error.message)]
    cycles, energy = own.cycles.beside(built.cycles), own.energy_nj.beside(built.energy_nj)
    results.operations.append(own._replace(cycles=cycles, energy_nj=energy))
    return []


def _add_study(
    results: Validation, study: Study, workers: Workers, on_done: Callable[[int], None]
) -> list[NotRun]:
    """Adds a protocol's steps. They run as a round trip, so one that is refused stops all three."""
    seed, chip = results.seed, results.chip
    settings = study, seed, results.signatures, workers, on_done
    try:
        rows = list(protocol_rows.rows(*settings, chip))
    except SapphireError as error:
        return [
            NotRun({**study._asdict(), "step": step}, study.protocol, error.message)
            for step in protocol_rows.measurements()[study]
        ]
    for own, built in zip(rows, protocol_rows.rows(*settings, sapphire()), strict=True):
        cycles, energy = own.cycles.beside(built.cycles), own.energy_uj.beside(built.energy_uj)
        results.rows.append(own._replace(cycles=cycles, energy_uj=energy))
    if study.kind == "pke":
        both = (encryption.sections(study.protocol, seed, each) for each in (chip, sapphire()))
        results.sections.extend(
            own._replace(cycles=own.cycles.beside(built.cycles))
            for own, built in zip(*both, strict=True)
        )
    return []
