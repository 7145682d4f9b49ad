"""What Python callers pass to `run` and to a `Host`, checked."""

import numbers

from sapphire_sim.asm.program import CdtOption, DefinesOption, Program, Source, assemble
from sapphire_sim.errors import InputError, one_of
from sapphire_sim.isa.chip import COUNTER_BITS, ENTRY_BITS, REGISTERS, Ring
from sapphire_sim.runner.runner import executable_for
from sapphire_sim.storage.values import as_seed

_REGISTER_RANGES = {
    **dict.fromkeys(("reg", "tmp"), range(1 << ENTRY_BITS)),
    **dict.fromkeys(("c0", "c1"), range(1 << COUNTER_BITS)),
    "flag": range(-1, 2),
}


def as_program(program: Program | Source, defines: DefinesOption, cdt: CdtOption) -> Program:
    if not isinstance(program, Program):
        return assemble(program, defines=defines, cdt=cdt)
    if defines is not None or cdt is not None:
        raise InputError(
            "this program is already assembled: give `defines` and `cdt` to assemble()"
        )
    return program


def first_ring(program: Program) -> Ring | None:
    for _, (form, operands), _ in executable_for(program).statements:
        if form.name == "config":
            return Ring(**operands)
    return None


def instruction_limit(limit: object) -> int:
    if not isinstance(limit, numbers.Integral) or int(limit) < 1:
        raise InputError(f"max_instructions must be a positive integer, not {limit!r}")
    return int(limit)


def register_value(register: str, value: object) -> int | bytes:
    if register not in REGISTERS:
        raise InputError(f"a register is {one_of(REGISTERS)}, not {register!r}")
    allowed = _REGISTER_RANGES.get(register)
    if allowed is None:
        return as_seed(value, f"the value for {register}")
    if not isinstance(value, numbers.Integral) or int(value) not in allowed:
        raise InputError(f"{register} holds an integer from {allowed[0]} to {allowed[-1]}")
    return int(value)
