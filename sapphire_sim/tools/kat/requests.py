"""Requests for known answers, as cases that give answers: `.req` files and ACVP prompts."""

import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sapphire_sim.errors import InputError, Location, SapphireError, one_of, printable
from sapphire_sim.protocols.catalogue import AUTHORS_NAMES, CATALOGUE, plain_name
from sapphire_sim.protocols.dilithium import Dilithium
from sapphire_sim.tools.kat import acvp, drbg, rsp
from sapphire_sim.tools.kat.cases import Answers, Case, Outcome, Platform, Trial, skipped
from sapphire_sim.tools.kat.fields import CannotRunError, Fields, plain
from sapphire_sim.tools.kat.files import read_text
from sapphire_sim.tools.kat.kem_steps import KemSteps
from sapphire_sim.tools.kat.signature_steps import SignatureSteps
from sapphire_sim.tools.kat.steps import Version, declared
from sapphire_sim.tools.kat.versions import BY_HEADER, run_steps

NISTS_REQUEST = "NIST's request"

_NISTS_RECORDS, _MESSAGE_STEP = 100, 33  # Its messages grow by so many bytes a record.
_NISTS_FILE = re.compile(r"PQC(kem|sign)KAT_([0-9]{1,9})\b", re.I)  # It has the secret key's size.
_RSP_ANSWERS = ("pk", "sk", "ct", "ss", "smlen", "sm")
_SET_LABELS = ("vsId", "algorithm", "mode", "revision", "isSample")


class Request(NamedTuple):
    cases: list[Case]
    response: Callable[[Sequence[Outcome]], str]  # It takes the cases' outcomes, in order.


def read_request(path: str | None, chosen: Version | None) -> Request:
    """Reads a request, or without a path makes the one that NIST's generator makes."""
    if path is None:
        assert chosen
        return _from_records(NISTS_REQUEST, _nists_request(chosen), chosen)
    text = read_text(path)
    return (_from_prompt if acvp.is_json(text) else _from_records)(path, text, chosen)


def _answer(
    where: str, version: Version, fields: Fields, steps: Callable[[Any], None], platform: Platform
) -> Trial:
    """Answers a case. A response with a gap is of no use, so one that cannot be run ends it."""
    trial = run_steps(version, fields, steps, platform)
    if trial.error:
        reason = trial.error.message if isinstance(trial.error, SapphireError) else trial.error
        raise InputError(f"cannot answer {where}: {reason}")
    return trial


def _spelt(answers: Answers) -> dict[str, object]:
    return {k: v.hex().upper() if isinstance(v, bytes) else v for k, v in answers.items()}


# ---- The files of NIST's competition ----


def _nists_request(version: Version) -> str:
    draw, lines = drbg.Drbg(bytes(range(drbg.SEED_BYTES))), []
    for count in range(_NISTS_RECORDS):
        lines += [f"count = {count}", f"seed = {draw(drbg.SEED_BYTES).hex()}"]
        if not version.is_kem:
            lines.append(f"msg = {draw(_MESSAGE_STEP * (count + 1)).hex()}")
    return "\n".join(lines)


def _from_records(path: str, text: str, chosen: Version | None) -> Request:
    cases, layout = [], []
    for header, records in rsp.read_records(text, path):
        version = chosen or _named_by(header, path)
        version = version._replace(mode="pure", deterministic=_is_deterministic(version))
        steps = _encapsulated if version.is_kem else _signed
        questions = []
        for count, record in enumerate(records):
            try:
                questions.append(question := _question(record.fields, count, version))
            except CannotRunError as error:
                message = f"cannot answer this record: {error}"
                raise InputError(message, Location(path, record.line)) from None
            fields, where = Fields(_spelt(question).items()), f"{path}, {record.name}"
            trial = functools.partial(_answer, where, version, fields, steps)
            cases.append(Case(version.scheme, record.name, trial))
        layout.append((_header(header, version), questions))
    return Request(cases, functools.partial(_rsp_text, layout))


def _is_deterministic(version: Version) -> bool:
    """Follows the reference code: Dilithium's is deterministic, and ML-DSA's is hedged."""
    return isinstance(version.declared, Dilithium)


def _named_by(header: str, path: str) -> Version:
    """Finds the built-in scheme that the header or the file's name stands for."""
    file = os.path.basename(path)
    names: Sequence[str] = BY_HEADER.get(plain_name(header), ())
    names = names or BY_HEADER.get(plain_name(re.sub(r"(?i)\.(req|rsp)(\.gz)?$", "", file)), ())
    if match := _NISTS_FILE.match(file):
        sent = "ciphertext" if match[1].lower() == "kem" else "signature"
        sizes = {name: declared(name).sizes for name in names or CATALOGUE}
        names = [
            n for n, size in sizes.items() if sent in size and size["secret_key"] == int(match[2])
        ]
    if len(names) != 1:
        doubt = f"may be for {one_of(names)}" if names else "does not say which scheme it is for"
        raise InputError(f"{path} {doubt}: name one with --scheme")
    return Version(names[0])


def _header(requested: str, version: Version) -> str:
    """Gives the name that the authors' code writes, unless the request has another of its names."""
    name = version.scheme
    if version.is_users or version.declared.changes:
        return printable(name)
    if name in BY_HEADER.get(plain_name(requested), ()):
        return requested
    theirs = [header for header, names in AUTHORS_NAMES.items() if name in names]
    return theirs[-1] if theirs else name.replace("qTESLA", "qTesla")


def _question(fields: Fields, place: int, version: Version) -> Answers:
    """Reads what a record asks. Any answers that it has already are left out."""
    question: dict[str, bytes | int] = {}
    question["count"] = fields.number("count") if "count" in fields else place
    question["seed"] = seed = fields.data("seed")
    if len(seed) != drbg.SEED_BYTES:
        raise CannotRunError(f"its seed has {len(seed)} bytes, and not {drbg.SEED_BYTES}")
    if not version.is_kem:
        if "msg" not in fields:
            raise CannotRunError(f"it has no msg, and {version.scheme} is a signature scheme")
        message = fields.data_of_length("msg", "mlen")
        if "mlen" in fields and (stated := fields.number("mlen")) != len(message):
            raise CannotRunError(f"its mlen is {stated:,}, but its msg has {len(message):,} bytes")
        question |= {"mlen": len(message), "msg": message}
    for name in fields.unchecked():
        if fields.peek(name) and plain(name) not in _RSP_ANSWERS:
            kind = "a KEM" if version.is_kem else "a signature scheme"
            raise CannotRunError(f"NIST's request for {kind} has no {name}")
    return question


def _encapsulated(steps: KemSteps) -> None:
    steps.generate_keys()
    keys, sent = {name: steps.key(name) for name in ("pk", "sk")}, steps.encapsulate()
    received = steps.scheme.decaps(keys["sk"], sent.ciphertext)
    agree = sent.shared_secret == received.shared_secret
    steps.trial.fault = "" if agree else "decapsulation gives another shared secret"
    steps.trial.answers = {**keys, "ct": sent.ciphertext, "ss": sent.shared_secret}


def _signed(steps: SignatureSteps) -> None:
    steps.generate_keys()
    keys, signed = {name: steps.key(name) for name in ("pk", "sk")}, b"".join(steps.signing())
    steps.trial.fault = "" if steps.trial.passed else "the signature does not verify"
    steps.trial.answers = {**keys, "smlen": len(signed), "sm": signed}


def _rsp_text(layout: list[tuple[str, list[Answers]]], outcomes: Sequence[Outcome]) -> str:
    answers, lines = (outcome.answers or {} for outcome in outcomes), []
    for header, questions in layout:
        lines += [f"# {header}", ""]
        for question in questions:
            record = _spelt({**question, **next(answers)})
            # NIST's generator writes an empty message as one zero byte.
            lines += [*(f"{k} = {'00' if v == '' else v}" for k, v in record.items()), ""]
    return "".join(f"{line}\n" for line in lines)


# ---- ACVP ----


def _from_prompt(path: str, text: str, chosen: Version | None) -> Request:
    document = acvp.parsed(text, path)
    tests = list(acvp.tests_of(acvp.vector_sets(document, path), path))
    takes_all, cases = acvp.stands_in(chosen, tests), []
    for test in tests:
        name = acvp.identity(test)
        try:
            test.require("tgId", "tcId")
            version, fields, mode = acvp.read_test(test.pairs, chosen, takes_all)
        except acvp.NotChosenError as error:
            cases.append(skipped(acvp.scheme_of(test), name, str(error)))
        except CannotRunError as error:
            raise InputError(f"cannot answer {path}, {name}: {error}") from None
        else:
            question = fields.without(*mode.answers)  # NIST's internal projection has them.
            trial = functools.partial(_answer, f"{path}, {name}", version, question, mode.answer)
            cases.append(Case(version.scheme, name, trial))
    return Request(cases, functools.partial(_acvp_text, document, path))


def _acvp_text(document: Any, path: str, outcomes: Sequence[Outcome]) -> str:
    """Follows the layout of NIST's expectedResults.json, inside any array that the prompt has."""
    answers = (outcome.answers or {} for outcome in outcomes)
    sets = [_answered(each, answers) for each in acvp.vector_sets(document, path)]
    if not isinstance(document, list):
        return json.dumps(sets[0], indent=2) + "\n"
    versions = [each for each in document if isinstance(each, dict) and "acvVersion" in each]
    head = [{"acvVersion": each["acvVersion"]} for each in versions[:1]]
    return json.dumps([*head, *sets], indent=2) + "\n"


def _answered(vector_set: acvp.Json, answers: Iterator[Answers]) -> acvp.Json:
    groups = []
    for group in vector_set["testGroups"]:
        pairs = [(test, next(answers)) for test in group["tests"]]
        if tests := [{"tcId": _label(t, "tcId"), **_spelt(given)} for t, given in pairs if given]:
            groups.append({"tgId": _label(group, "tgId"), "tests": tests})
    labels = {key: vector_set[key] for key in _SET_LABELS if key in vector_set}
    return {**labels, "testGroups": groups}


def _label(parent: acvp.Json, name: str) -> object:
    return next((value for key, value in parent.items() if plain(key) == plain(name)), None)
