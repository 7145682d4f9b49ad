"""`run` and `run_batch`: a program, from Python."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sapphire_sim import limits
from sapphire_sim.asm.program import CdtOption, DefinesOption, Program, Source
from sapphire_sim.errors import InputError
from sapphire_sim.model.power import NOMINAL_VDD, operating_point
from sapphire_sim.runner.arguments import as_program, first_ring, instruction_limit, whole_number
from sapphire_sim.runner.batch_result import BatchResult, batch_result
from sapphire_sim.runner.each import mark_rows
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.events import Event
from sapphire_sim.runner.files import Files
from sapphire_sim.runner.job import Job, Keepable
from sapphire_sim.runner.pools import open_workers
from sapphire_sim.runner.presets import Presets
from sapphire_sim.runner.record import Record
from sapphire_sim.runner.result import Result
from sapphire_sim.runner.runner import Options, Runner
from sapphire_sim.runner.sharing import records_of


def run(
    program: Program | Source,
    *,
    vdd: float = NOMINAL_VDD,
    fmhz: float | None = None,
    seed: int | None = None,
    iteration: int | None = None,
    defines: DefinesOption = None,
    cdt: CdtOption = None,
    polys: Mapping[int, Any] | None = None,
    registers: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    write_files: bool = False,
    free_rw: bool = False,
    max_instructions: int = limits.DEFAULT_MAX_INSTRUCTIONS,
) -> Result:
    """Run a `Program`, or anything that `assemble` takes, once.

    `polys` (by slot, under the program's first `config`) and `registers` are in place before
    the run, at no cost. `load` takes what this run has saved, else `inputs` (by file name),
    else the file. `save` writes a file only under `write_files`; `Result.saved` has it all.
    With `iteration`, the run is that one of a batch: its randomness, and its own files.
    """
    runner, number = runner_for(
        program, vdd=vdd, fmhz=fmhz, seed=seed, iteration=iteration, defines=defines, cdt=cdt,
        polys=polys, registers=registers, inputs=inputs, write_files=write_files, free_rw=free_rw,
        max_instructions=max_instructions,
    )  # fmt: skip
    return runner.run(number)


def runner_for(
    program: Program | Source,
    *,
    vdd: float,
    fmhz: float | None,
    seed: int | None,
    iteration: int | None,
    defines: DefinesOption,
    cdt: CdtOption,
    polys: object,
    registers: object,
    inputs: object,
    write_files: bool,
    free_rw: bool,
    max_instructions: int,
    emit: Callable[[Event], None] = lambda event: None,
) -> tuple[Runner, int]:
    """From `run`'s arguments: its runner, and the iteration."""
    program, options = _checked(program, defines, cdt, vdd, fmhz, seed, free_rw, max_instructions)
    presets = _presets(program, _mapping("polys", polys), _mapping("registers", registers))
    files = Files(_mapping("inputs", inputs), write=write_files, numbered=iteration is not None)
    number = 0 if iteration is None else whole_number("iteration", iteration, 0, limits.ITERATIONS)
    return Runner(program, options, files, emit, presets), number


def run_batch(
    program: Program | Source,
    iterations: int,
    *,
    vdd: float = NOMINAL_VDD,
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
    """Run many iterations at once. Entry i is exactly `run(..., seed=seed, iteration=i)`.

    A polynomial or a seed in `polys`, `registers` or `inputs` may have a row for each iteration.
    `keep` names the slots, registers and saved files whose last values are wanted. `jobs` is the
    number of processes, or 0 for one on each core; `scheduler` is a dask scheduler's address.
    """
    count = whole_number("iterations", iterations, 1, limits.BATCH_ITERATIONS)
    program, options = _checked(program, defines, cdt, vdd, fmhz, seed, free_rw, max_instructions)
    given = {"polys": polys, "registers": registers, "inputs": inputs}
    polys_, registers_, inputs_ = (mark_rows(_mapping(*each), count) for each in given.items())
    presets = _presets(program, polys_, registers_)
    job = Job(
        program,
        options,
        count,
        write_files,
        inputs_,
        presets,
        _keepables(keep),
        numbered=True,
    )
    warnings = list(program.warnings)
    with open_workers(jobs, scheduler) as workers:
        records = list(records_of(job, workers, lambda warning: warnings.append(str(warning))))
    return batch_result(Record.joined(0, records), options.point, options.seed, tuple(warnings))


def _checked(
    program: Program | Source,
    defines: DefinesOption,
    cdt: CdtOption,
    vdd: float,
    fmhz: float | None,
    seed: int | None,
    free_rw: bool,
    max_instructions: int,
) -> tuple[Program, Options]:
    point, most = operating_point(vdd, fmhz), instruction_limit(max_instructions)
    return as_program(program, defines, cdt), Options(
        point, choose_seed(seed), free_rw, False, most
    )


def _mapping(name: str, given: object) -> Mapping[Any, Any]:
    if given is not None and not isinstance(given, (dict, Mapping)):
        raise InputError(f"`{name}` must be a dictionary, not {type(given).__name__}")
    return given or {}


def _presets(
    program: Program, polys: Mapping[int, Any], registers: Mapping[str, Any]
) -> Presets | None:
    return Presets(first_ring(program), polys, registers) if polys or registers else None


def _keepables(keep: object) -> tuple[Keepable, ...]:
    items = keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    return tuple(
        item if isinstance(item, str) else whole_number("a slot in `keep`", item, 0)
        for item in items
    )
