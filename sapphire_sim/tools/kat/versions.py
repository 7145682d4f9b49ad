"""Finds which version of a scheme an `.rsp` file is for, and how the file's author used it.

The choice is made once for all the records, so a damaged one cannot pass by another reading.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.errors import one_of
from sapphire_sim.protocols.catalogue import AUTHORS_NAMES, CATALOGUE, plain_name
from sapphire_sim.tools.kat import drbg
from sapphire_sim.tools.kat.cases import Platform, Trial
from sapphire_sim.tools.kat.fields import CannotRunError, Fields
from sapphire_sim.tools.kat.kem_steps import KemSteps
from sapphire_sim.tools.kat.signature_steps import SignatureSteps
from sapphire_sim.tools.kat.steps import Draws, Steps, Version, declared

BY_HEADER = {plain_name(name): (name,) for name in CATALOGUE} | {
    plain_name(header): names for header, names in AUTHORS_NAMES.items()
}
# Where two versions give the same answers, the newer one is the likelier.
_NEWEST_FIRST = tuple(dict.fromkeys(itertools.chain(*AUTHORS_NAMES.values(), CATALOGUE)))
_PROBED_RECORDS = 3  # Several are tried, so that one damaged record is outvoted.
_KEYS = {"pk": "public_key", "sk": "secret_key"}
_SENT = {"ct": "ciphertext", "signature": "signature"}


def steps_for(version: Version, fields: Fields) -> Steps:
    return (KemSteps if version.is_kem else SignatureSteps)(version, fields)


def run_steps(
    version: Version, fields: Fields, steps: Callable[[Any], None] | None, platform: Platform
) -> Trial:
    return steps_for(version._replace(platform=platform), fields).run(steps)


def _trial(
    version: Version, record: Fields, notes: list[str], probed: Trial | None, platform: Platform
) -> Trial:
    """Runs a record on this platform, unless the search has done so."""
    if probed is None or platform != Platform("python", sapphire()):
        probed = run_steps(version, record, None, platform)
    return dataclasses.replace(probed, inferred=[*probed.inferred, *notes])


def _size_matches(name: str, record: Fields) -> list[bool]:
    """Says whether each key has the scheme's size. Without keys, what is sent must have it."""
    sizes = declared(name).sizes
    is_signed = record.any_of("sm", "signature")
    if (is_signed or record.any_of("ct", "ss")) and is_signed != ("signature" in sizes):
        return [False]
    for kinds in _KEYS, _SENT:
        stated = {kind: size for field, kind in kinds.items() if (size := record.size(field))}
        if stated:
            return [sizes.get(kind) == size for kind, size in stated.items()]
    return []


def fitting(header: str, record: Fields, fits: Callable[[list[bool]], bool] = all) -> list[str]:
    """Gives the schemes that the header allows, and that have the record's sizes."""
    names = BY_HEADER.get(plain_name(header), _NEWEST_FIRST)
    return [name for name in names if fits(_size_matches(name, record))]


def _probes(records: Sequence[Fields]) -> Sequence[Fields]:
    """Picks records from all over the file. A bare verdict says little of the version."""
    telling = [
        record
        for record in records
        if not record.expects_rejection()
        and ("testPassed" not in record or record.any_of("ct", "signature", "sm"))
    ] or records
    return telling[:: max(1, len(telling) // _PROBED_RECORDS)][:_PROBED_RECORDS]


class Search:
    """The version of a run of records. It raises `CannotRunError` if none is found."""

    def __init__(self, header: str, records: Sequence[Fields], chosen: Version | None) -> None:
        # The trials are kept, so that the version that wins does not run them again.
        self._probe = functools.cache(lambda version, record: steps_for(version, record).run())
        self._probed: set[Fields] = set()
        self._notes: list[str] = []
        self.version = self._scheme_and_draws(header, records, chosen)
        signed = [record for record in records if record.any_of("signature", "sm")]
        if signed and not self.version.is_kem:
            self.version = self._way_of_signing(_probes(signed))

    def trial(self, record: Fields) -> Callable[[Platform], Trial]:
        probed = self._probe(self.version, record) if record in self._probed else None
        return functools.partial(_trial, self.version, record, self._notes, probed)

    def _trials(self, version: Version, probes: Sequence[Fields]) -> list[Trial]:
        self._probed.update(probes)
        return [self._probe(version, record) for record in probes]

    def _score(self, version: Version, probes: Sequence[Fields]) -> tuple[int, int, int]:
        """Counts the records that pass, the answers that nearly agree, and those that do."""
        trials = self._trials(version, probes)
        return (
            sum(trial.passed and any(trial.evidence) for trial in trials),
            sum(sum(trial.evidence) for trial in trials),
            sum(c.agrees for t in trials for c in t.comparisons if isinstance(c.expected, bytes)),
        )

    def _best(
        self, strict: Sequence[Version], lenient: Sequence[Version], probes: Sequence[Fields]
    ) -> Version:
        """Gives the first version with the best score.

        A lenient version checks less, and so would pass a damaged record. It is therefore tried
        only if no strict version passes any.
        """
        scores = {}
        for versions in strict, lenient:
            for version in versions:
                scores[version] = self._score(version, probes)
                if 2 * scores[version][0] >= len(probes):
                    return version
            if any(passed for passed, _, _ in scores.values()):
                break
        return max(scores, key=scores.__getitem__)

    def _scheme_and_draws(
        self, header: str, records: Sequence[Fields], chosen: Version | None
    ) -> Version:
        def fit(fits: Callable[[list[bool]], bool]) -> list[str]:
            # A record with no sizes fits every scheme, so it counts only if all are so.
            sized = [r for r in records if any(map(r.size, (*_KEYS, *_SENT)))] or records
            return list(dict.fromkeys(n for r in sized for n in fitting(header, r, fits)))

        under = f", under the header '{header[:80]}'" if header else ""
        no_scheme = CannotRunError(f"no scheme here has keys of its sizes{under}")
        whole = [chosen.scheme] if chosen else fit(all)
        # A lone record may have lost the end of one key: then the other must give the same bytes.
        if not (names := whole or fit(any)):
            raise no_scheme
        probes = _probes(records)
        best = self._best(
            *_seed_uses([chosen] if chosen else list(map(Version, names)), probes), probes
        )
        if chosen or self._score(best, probes)[1]:
            return best
        if not whole:
            raise no_scheme
        if any(t.evidence for name in names for t in self._trials(Version(name), probes)):
            raise CannotRunError(
                f"it has the sizes of {one_of(names)}, but none of the bytes, so it may be for "
                "another version. Name the scheme with --scheme to see where it differs"
            )
        return best

    def _way_of_signing(self, probes: Sequence[Fields]) -> Version:
        steps = SignatureSteps(self.version, probes[0])
        variants = [True, False] if steps.may_be_deterministic else [False]
        # A record that states its randomness or a verdict runs alike under every variant.
        is_open = not all(record.any_of("rnd", "testPassed") for record in probes)

        def versions(variants: Sequence[bool | None]) -> list[Version]:
            return [
                self.version._replace(mode=mode, deterministic=variant, announces=True)
                for mode in steps.modes
                for variant in variants
            ]

        strict = versions(variants if is_open else variants[:1])
        best = self._best(strict, versions([None] * is_open), probes)
        if self._score(best, probes)[1] > self._score(self.version, probes)[1]:
            return best
        if any(record.expects_rejection() for record in probes):
            self._notes.append("no signature is valid, so the signing mode cannot be found")
        elif len(strict) > 1:
            self._notes.append(
                "no way of signing fits: the file is damaged, or for another version"
            )
        return best._replace(announces=False)


def _seed_uses(
    schemes: list[Version], probes: Sequence[Fields]
) -> tuple[list[Version], list[Version]]:
    """Lists how the schemes might use `seed`, with the reference code's way first.

    The second list has the versions that do not use it, because the records state what it draws.
    """
    strict, lenient = list(schemes), []
    seeded = [record for record in probes if "seed" in record]
    if not seeded:
        return strict, []
    for version in schemes:
        steps = [steps_for(version, record) for record in seeded]
        if (parts := steps[0].seed_parts) and not version.is_users:
            orders: list[Draws] = [tuple(zip(parts)), tuple(zip(parts[::-1])), (parts,)]
            strict += [version._replace(draws=draws) for draws in orders]
        if version.declared.keygen_randomness == drbg.SEED_BYTES:
            strict.append(version._replace(drbg=False))
        if any(step.states_randomness() for step in steps):
            lenient.append(version._replace(draws=None))
    return strict, lenient
