"""`run`: one run of a program, from Python."""

import numbers
from collections.abc import Mapping
from typing import Any

from sapphire_sim import limits
from sapphire_sim.asm.program import CdtOption, DefinesOption, Program, Source, assemble
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.state import Notice
from sapphire_sim.errors import InputError, one_of
from sapphire_sim.isa.chip import COUNTER_BITS, ENTRY_BITS, REGISTERS, Ring
from sapphire_sim.model.power import NOMINAL_VDD, OperatingPoint
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.runner.files import Files
from sapphire_sim.runner.result import Result
from sapphire_sim.runner.runner import Options, Runner, executable_for
from sapphire_sim.storage.values import as_polynomial, as_seed

_REGISTER_RANGES = {
    **dict.fromkeys(("reg", "tmp"), range(1 << ENTRY_BITS)),
    **dict.fromkeys(("c0", "c1"), range(1 << COUNTER_BITS)),
    "flag": range(-1, 2),
}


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
    if not isinstance(max_instructions, numbers.Integral) or max_instructions < 1:
        raise InputError(f"max_instructions must be a positive integer, not {max_instructions!r}")
    for name, given in ("polys", polys), ("registers", registers), ("inputs", inputs):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"`{name}` must be a dictionary, not {type(given).__name__}")
    if not isinstance(program, Program):
        program = assemble(program, defines=defines, cdt=cdt)
    elif defines is not None or cdt is not None:
        raise InputError(
            "this program is already assembled: give `defines` and `cdt` to assemble()"
        )
    options = Options(point, choose_seed(seed), free_rw, max_instructions=int(max_instructions))
    runner = Runner(program, options, Files(inputs or {}, write=write_files, numbered=False))

    def prepare(core: Core) -> None:
        for register, value in (registers or {}).items():
            core.registers[register] = _register_value(register, value)
        if polys:
            _place_polys(core, _first_ring(program), polys)
        core.distrust_everything()

    return runner.run(prepare=prepare if polys or registers else None)


def _register_value(register: str, value: object) -> int | bytes:
    if register not in REGISTERS:
        raise InputError(f"a register is {one_of(REGISTERS)}, not {register!r}")
    allowed = _REGISTER_RANGES.get(register)
    if allowed is None:
        return as_seed(value, f"the value for {register}")
    if not isinstance(value, numbers.Integral) or int(value) not in allowed:
        raise InputError(f"{register} holds an integer from {allowed[0]} to {allowed[-1]}")
    return int(value)


def _first_ring(program: Program) -> Ring:
    for _, (form, operands), _ in executable_for(program).statements:
        if form.name == "config":
            return Ring(**operands)
    raise InputError("the program has no `config`, so it has no polynomials")


def _place_polys(core: Core, ring: Ring, polys: Mapping[int, Any]) -> None:
    for slot, value in polys.items():
        if not isinstance(slot, numbers.Integral) or not 0 <= slot < ring.slots:
            raise InputError(f"with n = {ring.n} the keys of `polys` are 0 to {ring.slots - 1}")
        coefficients, largest = as_polynomial(value, f"polys[{slot}]", ring.n, ring.q)
        core.cache.reshape(-1, ring.n)[int(slot)] = coefficients
        if largest >= ring.q:
            message = f"polys[{slot}] holds {largest}, which is not below q = {ring.q}"
            core.notify(Notice(f"polys[{slot}]", 0, message))
