"""What Python callers pass to `run` and to a `Host`, checked."""

import numbers

from sapphire_sim.asm.program import CdtOption, DefinesOption, Program, Source, assemble
from sapphire_sim.errors import InputError, shown
from sapphire_sim.isa.chip import Ring
from sapphire_sim.runner.runner import executable_for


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


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    # `int` comes first because it is the quicker test.
    if isinstance(value, (int, numbers.Integral)) and least <= int(value) <= (most or int(value)):
        return int(value)
    wanted = f"an integer from {least} to {most:,}" if most else f"an integer of {least} or more"
    wanted = "a positive integer" if (least, most) == (1, None) else wanted
    raise InputError(f"{name} must be {wanted}, not {shown(value)}")


def instruction_limit(limit: object) -> int:
    return whole_number("max_instructions", limit, 1)
