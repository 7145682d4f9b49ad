"""What `check` can find, and the comments that waive a finding."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from sapphire_sim.asm.source import comment_of
from sapphire_sim.errors import Diagnostic, Location, did_you_mean, printable

Severity = Literal["error", "warning", "note"]

# Users' waivers name these, so never rename one.
KINDS: dict[str, tuple[Severity, str]] = {
    "fault": ("error", "A statement faults on some path, or no path reaches an `end`"),
    "gated": ("error", "A gated unit is used"),
    "clobbered": ("error", "A clobbered polynomial or `tmp` is read"),
    "unwritten": ("warning", "Something is read, or is an output, but was never written"),
    "unused": ("warning", "A result is never used"),
    "unreachable": ("warning", "No path reaches a statement"),
    "too-long": (
        "warning",
        "The program has more words than the chip holds, which is 256 on Sapphire",
    ),
    "order": ("warning", "Natural and bit-reversed order are mixed up"),
    "domain": ("warning", "Coefficients and transforms are mixed up"),
    "psi": ("warning", "A `mult_psi` or `mult_psi_inv` is missing, or out of place"),
    "scale-mismatch": ("warning", "A division by n is surely missing, or is made twice"),
    "repeated": ("warning", "Noise is drawn from a seed and counters that were used before"),
    "matrix": ("warning", "An entry of a uniform matrix enters a sum twice, or without a factor"),
    "secret-branch": ("warning", "A branch, and so the running time, depends on a secret"),
    "secret-index": ("warning", "A coefficient's index depends on a secret"),
    "scale": ("note", "A result seems to lack its division by n, or to have had it twice"),
    "leftover": ("note", "A result is still twisted or bit-reversed after its inverse transform"),
    "rejection": ("note", "Rejection sampling makes the running time depend on a secret seed"),
    "no-cdt": ("note", "A `cdt_sample` has no table, so its cycles are not known"),
    "long-loop": ("note", "A loop is too long to unroll, so its counters are not followed"),
    "unbatched": ("note", "A KEM of your own runs one trip at a time, and not in batches"),
    "unfinished": ("warning", "There are too many paths to follow them all"),
    "waiver": ("warning", "A waiver names no known kind, or gives no reason"),
}

_ROUTINES_NAMED = 4
_WAIVER = re.compile(r"#\s*waive\b(?P<kinds>[^:]*):?(?P<reason>.*)", re.I)


class Finding(NamedTuple):
    kind: str
    message: str  # It gives the cause, and then the cure.
    location: Location
    waived_for: str = ""  # This is the waiver's reason.
    routines: tuple[str, ...] = ()  # It is in these of a scheme's routines.

    @property
    def severity(self) -> Severity:
        return KINDS[self.kind][0]

    @property
    def is_harmless(self) -> bool:
        return bool(self.waived_for) or self.severity == "note"

    def __str__(self) -> str:
        text = str(Diagnostic(self.severity, f"{self.message} [{self.kind}]", self.location))
        if not self.routines:
            return text
        named, others = self.routines[:_ROUTINES_NAMED], self.routines[_ROUTINES_NAMED:]
        names = ", ".join(named) + f" and {len(others)} more" * bool(others)
        return f"{text}\n    in {printable(names)}"


def _waiver(location: Location) -> tuple[list[str], str] | None:
    match = _WAIVER.search(comment_of(location.text)) if "#" in location.text else None
    return match and (match["kinds"].lower().replace(",", " ").split(), match["reason"].strip())


def waived(finding: Finding) -> Finding:
    """Applies any waiver on the finding's own line, or on a macro call that expands to it."""
    for location in finding.location.chain():
        kinds, reason = _waiver(location) or ([], "")
        if finding.kind in kinds and reason:
            return finding._replace(waived_for=reason)
    return finding


def bad_waivers(locations: Iterable[Location]) -> Iterator[Finding]:
    lines = {each[:2]: each for location in locations for each in location.chain()}
    for location in lines.values():
        if waiver := _waiver(location):
            kinds, reason = waiver
            unknown = [kind for kind in kinds if kind not in KINDS]
            if unknown or not (kinds and reason):
                nearest = did_you_mean(unknown[0], KINDS) if unknown else ""
                message = f"this waives nothing: write `# waive KIND: REASON`{nearest}"
                yield Finding("waiver", message, location._replace(caller=None))
