"""Where each statement lies in a trace. A first run settles that, and every trace must follow."""

import re
from typing import NamedTuple

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip import timing
from sapphire_sim.chip.timing import Account
from sapphire_sim.errors import InputError, Location, shown
from sapphire_sim.runner.observer import Observer
from sapphire_sim.support import limits


class StopTracing(Exception):
    """The run has reached the line at which the traces end."""


class Window(NamedTuple):
    """The samples of one statement and one power class."""

    account: Account
    start: int
    stop: int


def stopping_positions(program: ObjectCode, until: object) -> frozenset[int]:
    """Finds the statements of a line, given as LINE of the main file or as FILE:LINE."""
    if until is None:
        return frozenset()
    match = re.fullmatch(r"(?:(.+):)?\s*([0-9]{1,9})", str(until).strip())
    if not match:
        raise InputError(f"a line to stop at is LINE or FILE:LINE, not {shown(until)}")
    locations = program.locations
    file = (match[1] or locations[-1].chain()[-1].file).replace("\\", "/")

    def is_there(place: Location) -> bool:
        return place.line == int(match[2]) and f"/{place.file}".endswith(f"/{file}")

    found = [at for at, location in enumerate(locations) if any(map(is_there, location.chain()))]
    if not found:
        raise InputError(f"there is no statement at {file}:{match[2]} to stop at")
    return frozenset(found)


class Layout(Observer):
    """The windows of a trace. A sampler that rejects gets its fewest cycles, to align the rest."""

    def __init__(self, program: ObjectCode, stops: frozenset[int]) -> None:
        self.path: list[int] = []  # These positions run, in this order.
        self.windows: list[Window] = []
        self.samples = 0
        self.stopped_at: int | None = None
        self._stops = stops
        self._statements = program.statements

    def reached(self, position: int) -> None:
        if position in self._stops:
            self.stopped_at = position
            raise StopTracing
        self.path.append(position)

    def on_cycles(self, account: Account, cycles: int) -> None:
        instruction, core = self._statements[account.position].instruction, self.core
        if instruction.spec.draws:
            (cycles,) = timing.fewest_cycles(core.chip, instruction, core.ring, core.cdt)
        self.windows.append(Window(account, self.samples, self.samples + cycles))
        self.samples += cycles
        if self.samples > limits.TRACE_SAMPLES:
            raise InputError(
                f"a trace would have more than {limits.TRACE_SAMPLES:,} samples: "
                "trace a part of the program, with -D or --until"
            )
