"""Checks a value that Python code gives for a register."""

import numbers

from sapphire_sim.errors import InputError, one_of
from sapphire_sim.isa.architecture import COUNTER_BITS, ENTRY_BITS, REGISTERS
from sapphire_sim.storage.values import as_seed

_REGISTER_RANGES = {
    **dict.fromkeys(("reg", "tmp"), range(1 << ENTRY_BITS)),
    **dict.fromkeys(("c0", "c1"), range(1 << COUNTER_BITS)),
    "flag": range(-1, 2),
}


def register_value(register: str, value: object) -> int | bytes:
    if register not in REGISTERS:
        raise InputError(f"a register is {one_of(REGISTERS)}, not {register!r}")
    allowed = _REGISTER_RANGES.get(register)
    if allowed is None:
        return as_seed(value, f"the value for {register}")
    if not isinstance(value, numbers.Integral) or int(value) not in allowed:
        raise InputError(f"{register} holds an integer from {allowed[0]} to {allowed[-1]}")
    return int(value)
