"""What makes an instruction valid on any chip. chip/fit.py has the rules that depend on one."""

from collections.abc import Sequence

from sapphire_sim.errors import one_of
from sapphire_sim.isa.constraints import RuleError
from sapphire_sim.isa.spec import Instruction, Kind, Operand


def describe_allowed(operand: Operand) -> str:
    allowed = operand.allowed
    if isinstance(allowed, range):
        return f"{allowed[0]} to {allowed[-1]}"
    return one_of(f"1/{x}" if operand.kind is Kind.RECIPROCAL else x for x in allowed)


def check_operands(instruction: Instruction) -> None:
    """Checks the rules on operands that hold in every ring."""
    spec, values = instruction
    for name, value in values.items():
        operand = spec.operand[name]
        if operand.kind is Kind.FILE:
            _check_file_name(name, value)
        elif value not in operand.allowed:
            shown = f"1/{value}" if operand.kind is Kind.RECIPROCAL else value
            raise RuleError(f"{name} must be {describe_allowed(operand)}, not {shown}", name)
    for constraint in spec.constraints:
        constraint(values)


def _check_file_name(operand: str, name: str) -> None:
    if not name.strip() or name.endswith(("/", "\\")):
        raise RuleError('expected a file\'s name, such as "data/key.npy"', operand)
    if any(c < " " or "\ud800" <= c <= "\udfff" or c in "\x85\u2028\u2029" for c in name):
        raise RuleError("a file's name cannot hold control characters", operand)
    if '"' in name and "'" in name:
        raise RuleError("a file's name cannot hold both kinds of quote", operand)


def check_table(instruction: Instruction, cdt: Sequence[int] | None) -> None:
    """Checks that a `cdt_sample` has a table, and that its operands suit that table."""
    if not instruction.spec.uses_cdt:
        return
    if cdt is None:
        raise RuleError('cdt_sample needs a table: pass --cdt FILE, or write `cdt "FILE"')
    r, s = instruction.operands["r"], instruction.operands.get("s", len(cdt))
    if s > len(cdt):
        raise RuleError(f"s must be at most the CDT's {len(cdt)} entries, not {s}", "s")
    if (largest := cdt[s - 1]) > 1 << (r - 1):
        raise RuleError(
            f"the CDT's entry {largest} is above 2**(r - 1) = {1 << (r - 1)}: "
            f"this table needs r = {(largest - 1).bit_length() + 1} or more",
            "r",
        )
