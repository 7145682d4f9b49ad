"""`run_batch`: many iterations of a program, from Python."""

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any

from sapphire_sim.asm.loader import CdtOption, DefinesOption, Source
from sapphire_sim.asm.program import Program
from sapphire_sim.batch.job import Job, KeepKey
from sapphire_sim.batch.record import Record
from sapphire_sim.batch.result import BatchResult, batch_result
from sapphire_sim.batch.sharing import records_of
from sapphire_sim.chip.power import DEFAULT_VDD
from sapphire_sim.chip.reading import ChipOption
from sapphire_sim.errors import InputError
from sapphire_sim.runner.api import checked_options
from sapphire_sim.runner.arguments import run_data
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import whole_number
from sapphire_sim.support.pools import open_workers

_BYTES_EACH = 80  # The figures of an iteration take this much.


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
    chip: ChipOption = None,
) -> BatchResult:
    """Runs many iterations at once. Entry i is exactly `run(..., seed=seed, iteration=i)`.

    A polynomial or a seed in `polys`, `registers` or `inputs` may have a row for each iteration.
    `keep` names the slots, registers and saved files whose last values are wanted. `jobs` is the
    number of processes, or 0 for one on each core; `scheduler` is a dask scheduler's address.
    """
    count = whole_number("iterations", iterations, 1, limits.BATCH_ITERATIONS)
    code, options = checked_options(
        program, defines, cdt, vdd, fmhz, seed, free_rw, max_instructions, chip
    )
    presets, given, cautions = run_data(code, polys, registers, inputs, count)
    job = Job(
        code,
        options,
        count,
        write_files,
        given,
        presets,
        _names_to_keep(keep),
        numbered=True,
    )
    warnings = [*cautions, *map(str, code.warnings)]
    try:
        with open_workers(jobs, scheduler) as workers:
            records = records_of(job, workers, lambda warning: warnings.append(str(warning)))
            first = next(records)
            # The first span shows how much each iteration keeps.
            _require_memory(count * (_BYTES_EACH + first.kept_bytes))
            whole = Record.joined(code.chip, range(count), itertools.chain([first], records))
        return batch_result(whole, options.point, options.seed, tuple(warnings))
    except MemoryError as error:
        size = f" ({error})" if str(error) else ""
        raise InputError(
            f"{count:,} iterations do not fit in memory{size}: run fewer at a time, or keep less"
        ) from None


def _require_memory(size: int) -> None:
    """Refuses at once what cannot fit. A system may grant more than it has, and kill us later."""
    if hasattr(os, "sysconf") and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise MemoryError(f"the results take {size / 2**30:,.1f} GiB")


def _names_to_keep(keep: object) -> tuple[KeepKey, ...]:
    items = keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    return tuple(
        item if isinstance(item, str) else whole_number("a slot in `keep`", item, 0)
        for item in items
    )
