"""A JSON line for each statement that runs. Nothing in it depends on the time or the machine."""

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.core.hazards import Core
from sapphire_sim.errors import InputError, Location
from sapphire_sim.isa.spec import Place
from sapphire_sim.isa.traits import Flow
from sapphire_sim.runner.observer import Observer

_DIGEST_DIGITS = 16
_OPENING = b'{"iteration": '


def check_trace_name(path: str) -> None:
    """Refuses to replace any file but a trace, since the program may need that file."""
    if path == "-" or path.lower().endswith(".npy"):
        raise InputError("a trace needs a file of its own, such as run.jsonl", Location(path))
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as existing:
            if not _OPENING.startswith(existing.read(len(_OPENING))):
                raise InputError(
                    "this is no trace, so it is kept: choose another name", Location(path)
                )


def _key(place: Place) -> str:
    return place if isinstance(place, str) else f"poly[{place}]"


class Tracer(Observer):
    def __init__(self, program: ObjectCode, write: Callable[[str], object]) -> None:
        self._write = write
        self._program, self._statements = program, program.statements
        self._iteration = 0
        self._before: dict[Place, Any] = {}

    def started(self, core: Core, iteration: int) -> None:
        super().started(core, iteration)
        self._iteration = iteration

    def reached(self, position: int) -> None:
        instruction = self._statements[position].instruction
        places = instruction.writes() if self.core.ring.n or not instruction.spec.slots else []
        self._before = {place: self._value(place) for place in places}

    def finished(self, position: int, cycles: int) -> None:
        statement, location = self._statements[position], self._program.locations[position]
        instruction = statement.instruction
        if instruction.spec.is_print:
            return
        words = self._program.words[statement.address :][: instruction.word_count()]
        after = {place: self._value(place) for place in self._before}
        changed = {_key(place): now for place, now in after.items() if now != self._before[place]}
        if instruction.spec.flow in (Flow.SET_RING, Flow.SET_GATES):
            changed = dict(instruction.operands)
        entry = {
            "iteration": self._iteration,
            "address": statement.address,
            "word": f"{words[-1]:08x}" if words else None,
            "prefixes": [f"{word:08x}" for word in words[:-1]],
            "file": location.file,
            "line": location.line,
            "text": self._program.spell(position),
            "cycles": cycles,
            "changed": changed,
            "clobbered": [_key(place) for place in instruction.clobbers()],
        }
        self._write(json.dumps(entry) + "\n")

    def _value(self, place: Place) -> Any:
        if isinstance(place, str):
            value = self.core.registers[place]
            return value.hex() if isinstance(value, bytes) else value
        if place >= self.core.slots:
            return None  # The statement is about to fault.
        data = self.core.poly(place).astype(">u4").tobytes()
        return hashlib.sha256(data).hexdigest()[:_DIGEST_DIGITS]
