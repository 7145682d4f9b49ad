"""Known-answer files, checked on the simulated chip."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sapphire_sim.errors import InputError
from sapphire_sim.protocols.catalogue import find_name
from sapphire_sim.support import disk, limits
from sapphire_sim.support.text import decode_text
from sapphire_sim.tools.kat import acvp, rsp
from sapphire_sim.tools.kat.cases import Case, Outcome, Status

# NIST publishes a set's questions and its answers as two files in one folder.
_OTHER_HALF = {"prompt.json": "expectedResults.json", "expectedResults.json": "prompt.json"}


class Verdicts(NamedTuple):
    outcomes: list[Outcome]

    def total(self, status: Status, scheme: str | None = None) -> int:
        return sum(o.status == status and scheme in (None, o.scheme) for o in self.outcomes)

    def schemes(self) -> list[str]:
        return list(dict.fromkeys(outcome.scheme for outcome in self.outcomes))


def _text(path: str) -> str:
    text = decode_text(disk.read_bytes(path, limits.KAT_FILE_BYTES), path)
    return text.lstrip("\ufeff").rstrip("\x1a \t\r\n")


def read_cases(path: str, scheme: str | None = None) -> list[Case]:
    """Reads a file's cases, and tells its format from its content."""
    scheme = None if scheme is None else find_name(scheme)
    text = _text(path)
    if not text.lstrip().startswith(("{", "[")):
        return rsp.read_cases(text, path, scheme)
    folder, name = os.path.split(path)
    other = os.path.join(folder, _OTHER_HALF.get(name, ""))
    others = acvp.vector_sets(_text(other), other) if os.path.isfile(other) else []
    return acvp.read_cases(acvp.vector_sets(text, path), others, path, scheme)


def tally(path: str, cases: Sequence[Case], on_case: Callable[[], None]) -> Verdicts:
    outcomes = []
    for case in cases:
        outcomes.append(case.run())
        on_case()
    if not outcomes:
        raise InputError(f"{path} holds no cases")
    if all(outcome.status == "skipped" for outcome in outcomes):
        (reason, _), *_ = Counter(outcome.reason for outcome in outcomes).most_common()
        hint = ""
        if name := _OTHER_HALF.get(os.path.basename(path)):
            hint = f". The rest of each case is read from {name}, in the same folder"
        raise InputError(
            f"none of the {len(outcomes):,} cases in {path} could be run. "
            f"The commonest cause: {reason}{hint}"
        )
    return Verdicts(outcomes)
