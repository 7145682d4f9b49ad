"""What Python callers pass to `run` and to a `Host`, checked."""

from sapphire_sim.asm.program import CdtOption, DefinesOption, Program, Source, assemble
from sapphire_sim.errors import InputError
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.runner.runner import executable_for
from sapphire_sim.support.arguments import whole_number


def as_program(program: Program | Source, defines: DefinesOption, cdt: CdtOption) -> Program:
    if not isinstance(program, Program):
        return assemble(program, defines=defines, cdt=cdt)
    if defines is not None or cdt is not None:
        raise InputError(
            "this program is already assembled: give `defines` and `cdt` to assemble()"
        )
    return program


def first_ring(program: Program) -> Ring | None:
    statements = executable_for(program).statements
    return next((ring for each in statements if (ring := each.instruction.ring)), None)


def instruction_limit(limit: object) -> int:
    return whole_number("max_instructions", limit, 1)
