"""`run_batch`: many iterations of a program, from Python."""

from collections.abc import Iterable, Mapping
from typing import Any

from sapphire_sim.asm.loader import CdtOption, DefinesOption, Source
from sapphire_sim.asm.program import Program
from sapphire_sim.batch.job import Job, KeepKey
from sapphire_sim.batch.record import Record
from sapphire_sim.batch.result import BatchResult, batch_result
from sapphire_sim.batch.sharing import records_of
from sapphire_sim.chip.power import DEFAULT_VDD
from sapphire_sim.runner.api import as_mapping, checked_options, presets_for
from sapphire_sim.runner.per_iteration import mark_rows
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import whole_number
from sapphire_sim.support.pools import open_workers


def run_batch(
    program: Program | Source,
    iterations: int,
    *,
    vdd: float = DEFAULT_VDD,
    fmhz: float | None = None,
    seed: int | None = None,
    defines: DefinesOption = None,
    cdt: CdtOption = None,
    polys: Mapping[int, Any] | None = None,
    registers: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    keep: Iterable[int | str] = (),
    write_files: bool = False,
    free_rw: bool = False,
    max_instructions: int = limits.DEFAULT_MAX_INSTRUCTIONS,
    jobs: int = 1,
    scheduler: str | None = None,
) -> BatchResult:
    """Runs many iterations at once. Entry i is exactly `run(..., seed=seed, iteration=i)`.

    A polynomial or a seed in `polys`, `registers` or `inputs` may have a row for each iteration.
    `keep` names the slots, registers and saved files whose last values are wanted. `jobs` is the
    number of processes, or 0 for one on each core; `scheduler` is a dask scheduler's address.
    """
    count = whole_number("iterations", iterations, 1, limits.BATCH_ITERATIONS)
    code, options = checked_options(
        program, defines, cdt, vdd, fmhz, seed, free_rw, max_instructions
    )
    given = {"polys": polys, "registers": registers, "inputs": inputs}
    polys_, registers_, inputs_ = (mark_rows(as_mapping(*each), count) for each in given.items())
    presets = presets_for(code, polys_, registers_)
    job = Job(
        code,
        options,
        count,
        write_files,
        inputs_,
        presets,
        _names_to_keep(keep),
        numbered=True,
    )
    warnings = list(map(str, code.warnings))
    with open_workers(jobs, scheduler) as workers:
        records = list(records_of(job, workers, lambda warning: warnings.append(str(warning))))
    return batch_result(
        Record.joined(code.chip, 0, records), options.point, options.seed, tuple(warnings)
    )


def _names_to_keep(keep: object) -> tuple[KeepKey, ...]:
    items = keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    return tuple(
        item if isinstance(item, str) else whole_number("a slot in `keep`", item, 0)
        for item in items
    )
