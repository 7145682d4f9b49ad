"""Puts the arguments of a call from outside where the calling convention wants them."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

from sapphire_sim.errors import FitError, InputError
from sapphire_sim.soc.address_map import DATA_BASE
from sapphire_sim.soc.machine import Machine
from sapphire_sim.storage.values import as_bytes

_ALIGNMENT = 16  # The calling convention asks this of sp.


class Placed(NamedTuple):
    values: list[int]  # These go in the registers: an integer itself, or a buffer's address.
    buffers: list[memoryview]
    stack_top: int


class NoRoomError(FitError):
    """The arguments do not fit in the data memory."""


def placed(machine: Machine, arguments: Sequence[Any]) -> Placed:
    """Copies the buffers to the top of the data memory, and gives the stack's top below them."""
    top = DATA_BASE + len(machine.memory.data)
    floor = max((end for _, end in machine.image.data_extents), default=DATA_BASE)
    values, copies = [], []
    for number, argument in enumerate(arguments, 1):
        if isinstance(argument, numbers.Integral):
            if not -(1 << 31) <= int(argument) < 1 << 32:
                raise InputError(f"argument {number} does not fit in 32 bits: pass it as bytes")
            values.append(int(argument))
        else:
            data = as_bytes(argument, f"argument {number}, which is no integer,")
            top = (top - len(data)) // _ALIGNMENT * _ALIGNMENT
            values.append(top)
            copies.append((top, data))
    if top < floor:
        raise NoRoomError(
            f"the arguments need {floor - top:,} bytes more than the data memory has free: "
            "try a larger memory_kb, or on a variant host_data_kb"
        )
    for address, data in copies:
        machine.poke(address, data)
    memory = memoryview(machine.memory.data)
    return Placed(values, [memory[at - DATA_BASE :][: len(data)] for at, data in copies], top)
