"""`sapphire_sim.export_vectors`."""

from collections.abc import Mapping
from typing import Any

from sapphire_sim.asm.loader import CdtOption, DefinesOption, Source
from sapphire_sim.asm.program import Program
from sapphire_sim.chip.power import DEFAULT_VDD
from sapphire_sim.chip.reading import ChipOption
from sapphire_sim.runner.api import checked_options, runner_for
from sapphire_sim.runner.result import Result
from sapphire_sim.support import disk, limits
from sapphire_sim.targets.base import warn_in_python
from sapphire_sim.tools.vectors.folder import claimed_paths, write_folder
from sapphire_sim.tools.vectors.layout import files_of
from sapphire_sim.tools.vectors.recorder import Recorder


def export_vectors(
    program: Program | Source,
    folder: disk.FilePath,
    *,
    seed: int | None = None,
    iteration: int | None = None,
    defines: DefinesOption = None,
    cdt: CdtOption = None,
    polys: Mapping[int, Any] | None = None,
    registers: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    free_rw: bool = False,
    max_instructions: int = limits.DEFAULT_MAX_INSTRUCTIONS,
    chip: ChipOption = None,
) -> Result:
    """Runs a program as `run` does, and writes it to a folder as vectors for a Verilog testbench.

    `polys` and `registers` are the state before the run.
    """
    code, options = checked_options(
        program, defines, cdt, DEFAULT_VDD, None, seed, free_rw, max_instructions, chip
    )
    for path in claimed_paths(folder).values():
        disk.refuse_overwriting(path, code.files)
    runner, number = runner_for(code, options, iteration, polys, registers, inputs)
    recorder = Recorder()
    result = runner.run(number, observer=recorder)
    write_folder(folder, files_of(recorder, options.seed), warn_in_python)
    return result
