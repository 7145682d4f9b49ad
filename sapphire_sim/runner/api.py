"""`run`: one run of a program, from Python."""

import numbers
from collections.abc import Mapping
from typing import Any

from sapphire_sim import limits
from sapphire_sim.asm.program import CdtOption, DefinesOption, Program, Source
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.state import Notice
from sapphire_sim.errors import InputError
from sapphire_sim.isa.chip import Ring
from sapphire_sim.model.power import NOMINAL_VDD, OperatingPoint
from sapphire_sim.runner.arguments import as_program, first_ring, instruction_limit, register_value
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.files import Files
from sapphire_sim.runner.result import Result
from sapphire_sim.runner.runner import Options, Runner
from sapphire_sim.storage.values import as_polynomial


def run(
    program: Program | Source,
    *,
    vdd: float = NOMINAL_VDD,
    fmhz: float | None = None,
    seed: int | None = None,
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
    """
    point = OperatingPoint(vdd=vdd, fmhz=fmhz)
    for name, given in ("polys", polys), ("registers", registers), ("inputs", inputs):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"`{name}` must be a dictionary, not {type(given).__name__}")
    most = instruction_limit(max_instructions)
    program = as_program(program, defines, cdt)
    options = Options(point, choose_seed(seed), free_rw, max_instructions=most)
    runner = Runner(program, options, Files(inputs or {}, write=write_files, numbered=False))

    def prepare(core: Core) -> None:
        for register, value in (registers or {}).items():
            core.registers[register] = register_value(register, value)
        if polys:
            _place_polys(core, first_ring(program), polys)
        core.distrust_everything()

    return runner.run(prepare=prepare if polys or registers else None)


def _place_polys(core: Core, ring: Ring | None, polys: Mapping[int, Any]) -> None:
    if ring is None:
        raise InputError("the program has no `config`, so it has no polynomials")
    for slot, value in polys.items():
        if not isinstance(slot, numbers.Integral) or not 0 <= slot < ring.slots:
            raise InputError(f"with n = {ring.n} the keys of `polys` are 0 to {ring.slots - 1}")
        coefficients, largest = as_polynomial(value, f"polys[{slot}]", ring.n, ring.q)
        core.cache.reshape(-1, ring.n)[int(slot)] = coefficients
        if largest >= ring.q:
            message = f"polys[{slot}] holds {largest}, which is not below q = {ring.q}"
            core.notify(Notice(f"polys[{slot}]", 0, message))
