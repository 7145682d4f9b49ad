"""Known-answer files, checked on the simulated chip."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sapphire_sim.errors import InputError
from sapphire_sim.support.workers import Workers
from sapphire_sim.tools.kat import acvp, rsp
from sapphire_sim.tools.kat.cases import Case, Outcome, Platform, Status
from sapphire_sim.tools.kat.files import read_text
from sapphire_sim.tools.kat.steps import Version

# NIST publishes a set's questions and its answers as two files in one folder.
_OTHER_HALF = {"prompt.json": "expectedResults.json", "expectedResults.json": "prompt.json"}


class Verdicts(NamedTuple):
    outcomes: list[Outcome]
    platform: Platform
    is_response: bool = False  # The cases were answered, and a pass is an answer.
    output: str | None = None  # The response was written to this file.

    def total(self, status: Status, scheme: str | None = None) -> int:
        return sum(o.status == status and scheme in (None, o.scheme) for o in self.outcomes)

    def schemes(self) -> list[str]:
        return list(dict.fromkeys(outcome.scheme for outcome in self.outcomes))

    def unchecked(self) -> Counter[tuple[str, str]]:
        """Counts the passed cases by each field that they leave unchecked, with its reason."""
        return Counter(sorted(item for outcome in self.outcomes for item in outcome.unchecked))

    def inferred(self) -> Counter[tuple[str, str]]:
        """Counts the cases by scheme, and by each convention that their file does not state."""
        return Counter((o.scheme, convention) for o in self.outcomes for convention in o.inferred)


def _other_half(path: str) -> str | None:
    """Gives the name of the file that holds the rest of this one's cases."""
    name = os.path.basename(path)
    stem = name.removesuffix(".gz")
    return _OTHER_HALF[stem] + name[len(stem) :] if stem in _OTHER_HALF else None


def files_read(path: str) -> list[str]:
    other = os.path.join(os.path.dirname(path), _other_half(path) or "")
    return [path, *[other] * os.path.isfile(other)]


def read_cases(path: str, scheme: Version | None = None) -> list[Case]:
    """Reads a file's cases, and tells its format from its content."""
    text = read_text(path)
    if not acvp.is_json(text):
        return rsp.read_cases(text, path, scheme)
    others = [
        vector_set
        for other in files_read(path)[1:]
        for vector_set in acvp.vector_sets(acvp.parsed(read_text(other), other), other)
    ]
    return acvp.read_cases(acvp.vector_sets(acvp.parsed(text, path), path), others, path, scheme)


def tally(
    path: str,
    cases: Sequence[Case],
    platform: Platform,
    workers: Workers,
    on_case: Callable[[], None],
) -> Verdicts:
    outcomes = []
    for outcome in workers.map(Case.run, ((case, platform) for case in cases)):
        outcomes.append(outcome)
        on_case()
    if not outcomes:
        raise InputError(f"{path} holds no cases")
    if all(outcome.status == "skipped" for outcome in outcomes):
        (reason, _), *_ = Counter(outcome.reason for outcome in outcomes).most_common()
        first = next(outcome.case for outcome in outcomes if outcome.reason == reason)
        hint = ""
        if name := _other_half(path):
            hint = f". The rest of each case is read from {name}, in the same folder"
        if name == "expectedResults.json" or ".req" in os.path.basename(path).lower():
            hint += ". To answer a request, name a file for the response with -o"
        elif reason.startswith("no scheme here"):
            hint += ". For a scheme of your own, add --scheme FILE.py"
        raise InputError(
            f"none of the {len(outcomes):,} cases in {path} could be run. "
            f"The commonest cause, from {first[:80]}: {reason}{hint}"
        )
    return Verdicts(outcomes, platform)
