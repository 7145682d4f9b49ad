"""The `.rsp` files of NIST's competition, and which version of a scheme one is for."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from sapphire_sim import protocols
from sapphire_sim.errors import InputError, Location, SapphireError, one_of
from sapphire_sim.protocols.catalogue import AUTHORS_NAMES, CATALOGUE, plain_name
from sapphire_sim.protocols.lattice_signature import LatticeSignature
from sapphire_sim.protocols.ml_kem import MlKem
from sapphire_sim.protocols.public import PublicKem
from sapphire_sim.support.text import split_lines
from sapphire_sim.tools.kat import drbg
from sapphire_sim.tools.kat.cases import CannotRunError, Case, Comparison, Fields, skipped

_FIELD = re.compile(r"(\w+)\s*=\s*(.*)")
_PROBED_RECORDS = 3  # Several are tried, so that one damaged record does not hide the version.

_BY_HEADER = {plain_name(name): (name,) for name in CATALOGUE} | {
    plain_name(header): names for header, names in AUTHORS_NAMES.items()
}


class _Record(NamedTuple):
    line: int
    values: dict[str, str]

    @property
    def name(self) -> str:
        count = f"count {self.values['count']}, " if "count" in self.values else ""
        return f"{count}line {self.line}"


class _Section(NamedTuple):
    header: str
    records: list[_Record]


class _Version(NamedTuple):
    scheme: str
    # A file states neither of these. FIPS 203 lists d and z apart, but its reference code draws
    # both at once.
    deterministic: bool | None = None
    two_seed_draws: bool = False


def _sections(text: str, name: str) -> list[_Section]:
    """Splits files that were joined end to end, at each count of 0 or known header."""
    sections: list[_Section] = []
    comments: list[str] = []
    for number, raw in enumerate(split_lines(text), 1):
        line = raw.strip().lstrip("\ufeff")
        if line.startswith("#"):
            comments.append(line.lstrip("# \t"))
        elif match := _FIELD.fullmatch(line):
            key, value = match[1].lower(), match[2]
            known = [comment for comment in comments if plain_name(comment) in _BY_HEADER]
            if known or not sections or (key, value) == ("count", "0"):
                sections.append(_Section([*known, *comments, ""][0], []))
            records, comments = sections[-1].records, []
            if not records or key == "count" or key in records[-1].values:
                records.append(_Record(number, {}))
            records[-1].values[key] = value
        elif line:
            message = "expected `name = value` or a comment, as in an .rsp file, or else ACVP JSON"
            raise InputError(message, Location(name, number, 0, raw))
    return sections


def read_cases(text: str, name: str, scheme: str | None) -> list[Case]:
    cases = []
    for section in _sections(text, name):
        try:
            version = _best_version(section, scheme)
        except CannotRunError as error:
            label = section.header or "?"
            cases += [skipped(label, record.name, str(error)) for record in section.records]
            continue
        cases += [
            Case(version.scheme, record.name, functools.partial(_comparisons, version, record))
            for record in section.records
        ]
    return cases


def _fitting(section: _Section) -> list[str]:
    """Gives the schemes that the header allows, and whose key sizes match some record's."""
    names = _BY_HEADER.get(plain_name(section.header), CATALOGUE)
    found = {
        tuple(len(r.values.get(key, "")) // 2 for key in ("pk", "sk")) for r in section.records
    }
    if found == {(0, 0)}:  # This is a request file, whose records will all be skipped.
        return list(names)[:1]
    sizes = {name: protocols.scheme(name).sizes for name in names}
    expected = {name: (size["public_key"], size["secret_key"]) for name, size in sizes.items()}
    whole = [name for name in names if expected[name] in found]
    # A lone record may have lost the end of one key: then the other must give the same bytes.
    return whole or [
        name
        for name in names
        if any(pk == expected[name][0] or sk == expected[name][1] for pk, sk in found)
        and _agreements(_Version(name), section.records[0])[0]
    ]


def _versions(name: str) -> list[_Version]:
    """Lists the ways in which a scheme may draw randomness, with the reference code's first."""
    family = CATALOGUE[name]
    if family is MlKem:
        return [_Version(name), _Version(name, two_seed_draws=True)]
    ways = [None, True, False] if issubclass(family, LatticeSignature) else [None]
    return [_Version(name, deterministic) for deterministic in ways]


def _best_version(section: _Section, chosen: str | None) -> _Version:
    names = [chosen] if chosen else _fitting(section)
    if not names:
        under = f", under the header '{section.header[:80]}'" if section.header else ""
        raise CannotRunError(f"no scheme here has keys of its sizes{under}")
    versions = [version for name in names for version in _versions(name)]
    scores, ran = [0] * len(versions), False
    for record in section.records[:_PROBED_RECORDS]:
        for index, version in enumerate(versions):
            agreed, compared = _agreements(version, record)
            if agreed == compared > 0:
                return version
            scores[index] += agreed
            ran |= compared > 0
    if ran and not max(scores) and not chosen:
        raise CannotRunError(
            f"it has the sizes of {one_of(names)}, but none of the bytes, so it may be for "
            "another version. Name the scheme with --scheme to see where it differs"
        )
    return versions[scores.index(max(scores))]


def _agreements(version: _Version, record: _Record) -> tuple[int, int]:
    """Counts the record's fields that this version reproduces, and those that were compared."""
    results = []
    with contextlib.suppress(CannotRunError, SapphireError):
        for comparison in _comparisons(version, record):
            # A length, or our own signature's validity, says nothing of the version.
            if isinstance(comparison.expected, bytes):
                results.append(comparison.agrees)
    return sum(results), len(results)


def _comparisons(version: _Version, record: _Record) -> Iterator[Comparison]:
    fields = Fields(record.values)
    seed, pk, sk = map(fields.data, ("seed", "pk", "sk"))
    if len(seed) != drbg.SEED_BYTES:
        raise CannotRunError(f"its seed has {len(seed)} bytes, and not {drbg.SEED_BYTES}")
    draw = drbg.Drbg(seed)
    scheme = protocols.scheme(version.scheme, randombytes=draw)
    if isinstance(scheme, PublicKem):
        ct, ss = fields.data("ct"), fields.data("ss")
    else:
        mlen, smlen, sm = fields.number("mlen"), fields.number("smlen"), fields.data("sm")
        # NIST's generator writes an empty message as 00.
        message = fields.data("msg") if mlen else b""
    keys = scheme.keygen(randomness=draw(32) + draw(32) if version.two_seed_draws else None)
    yield Comparison("pk", pk, keys.public_key)
    yield Comparison("sk", sk, keys.secret_key)
    if isinstance(scheme, PublicKem):
        sent = scheme.encaps(keys.public_key)
        yield Comparison("ct", ct, sent.ciphertext)
        yield Comparison("ss", ss, sent.shared_secret)
        yield Comparison("ss", ss, scheme.decaps(keys.secret_key, sent.ciphertext).shared_secret)
    else:
        yield Comparison("mlen", mlen, len(message))
        options = {} if version.deterministic is None else {"deterministic": version.deterministic}
        signature = scheme.sign(keys.secret_key, message, **options).signature
        yield Comparison("smlen", smlen, len(signature + message))
        yield Comparison("sm", sm, signature + message)
        verified = scheme.verify(keys.public_key, message, signature)
        yield Comparison("sm's validity", True, verified.valid)
