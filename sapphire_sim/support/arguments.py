"""Checks on the arguments that Python callers pass."""

import numbers

from sapphire_sim.errors import InputError, shown


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    # `int` comes first because it is the quicker test.
    if isinstance(value, (int, numbers.Integral)) and least <= int(value) <= (most or int(value)):
        return int(value)
    wanted = f"an integer from {least} to {most:,}" if most else f"an integer of {least} or more"
    wanted = "a positive integer" if (least, most) == (1, None) else wanted
    raise InputError(f"{name} must be {wanted}, not {shown(value)}")


def instruction_limit(limit: object) -> int:
    return whole_number("max_instructions", limit, 1)
