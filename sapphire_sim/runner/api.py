"""`run`: one iteration of a program, from Python."""

from collections.abc import Callable, Mapping
from typing import Any

from sapphire_sim.asm.loader import CdtOption, DefinesOption, Source
from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.program import Program, object_code
from sapphire_sim.chip.power import DEFAULT_VDD, operating_point
from sapphire_sim.chip.reading import ChipOption
from sapphire_sim.runner.arguments import run_data
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.events import Event, ignore
from sapphire_sim.runner.files import Files
from sapphire_sim.runner.repeats import RepeatRunner
from sapphire_sim.runner.result import Result
from sapphire_sim.runner.runner import Options, Runner
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import instruction_limit, whole_number


def run(
    program: Program | Source,
    *,
    vdd: float = DEFAULT_VDD,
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
    chip: ChipOption = None,
) -> Result:
    """Runs a `Program`, or anything that `assemble` takes, once.

    `polys` (by slot, under the program's first `config`) and `registers` are in place before
    the run, at no cost. `load` takes what this run has saved, else `inputs` (by file name),
    else the file. `save` writes a file only under `write_files`; `Result.saved` has it all.
    With `iteration`, the run is that one of a batch: its randomness, and its own files.
    `chip` describes a variant of Sapphire: a TOML file, KEY=VALUE, a dictionary, or a list of them.
    """
    code, options = checked_options(
        program, defines, cdt, vdd, fmhz, seed, free_rw, max_instructions, chip
    )
    kind = Runner if write_files else RepeatRunner
    runner, number = runner_for(
        code, options, iteration, polys, registers, inputs, write_files, kind=kind
    )
    return runner.run(number)


def runner_for(
    code: ObjectCode,
    options: Options,
    iteration: int | None,
    polys: object = None,
    registers: object = None,
    inputs: object = None,
    write_files: bool = False,
    emit: Callable[[Event], None] = ignore,
    kind: type[Runner] = Runner,
) -> tuple[Runner, int]:
    """Checks the data that `run` is given, and gives its runner and the iteration's number."""
    presets, given, cautions = run_data(code, polys, registers, inputs)
    files = Files(code, given, write=write_files, numbered=iteration is not None)
    number = 0 if iteration is None else whole_number("iteration", iteration, 0, limits.ITERATIONS)
    return kind(code, options, files, emit, presets, cautions), number


def checked_options(
    program: Program | Source,
    defines: DefinesOption,
    cdt: CdtOption,
    vdd: float,
    fmhz: float | None,
    seed: int | None,
    free_rw: bool,
    max_instructions: int,
    chip: ChipOption,
) -> tuple[ObjectCode, Options]:
    code = object_code(program, defines, cdt, chip)
    point, most = operating_point(code.chip, vdd, fmhz), instruction_limit(max_instructions)
    return code, Options(point, choose_seed(seed), free_rw, False, most)
