"""NIST's ACVP vector sets for ML-KEM and ML-DSA."""

import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

from sapphire_sim import protocols
from sapphire_sim.errors import InputError, Location
from sapphire_sim.protocols import catalogue, prehash
from sapphire_sim.protocols.ml_dsa import MU_BYTES
from sapphire_sim.tools.kat.cases import CannotRunError, Case, Comparison, Fields, skipped

Json = dict[str, Any]
Check = Callable[[Any, Fields], Iterator[Comparison]]


def vector_sets(text: str, name: str) -> list[Json]:
    """Parses the vector sets. NIST's server wraps one in an array, after a version object."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        where = Location(name, error.lineno, error.colno)
        raise InputError(f"this is not JSON, or is cut off: {error.msg}", where) from None
    except (RecursionError, ValueError):
        raise InputError(f"{name} nests too deeply, or holds too large a number") from None
    items = document if isinstance(document, list) else [document]
    sets = [item for item in items if isinstance(item, dict) and "testGroups" in item]
    if not sets:
        raise InputError(f"{name} is JSON, but no ACVP vector set: it has no `testGroups`")
    return sets


def _tests(sets: list[Json], name: str) -> Iterator[Json]:
    """Yields each test with its group's and set's fields, as older sets keep keys in the group."""
    for vector_set in sets:
        for group in _objects(vector_set, "testGroups", name):
            for test in _objects(group, "tests", name):
                yield vector_set | group | {k: v for k, v in test.items() if v is not None}


def _objects(parent: Json, key: str, name: str) -> list[Json]:
    items = parent.get(key)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"{name} is no ACVP vector set: `{key}` must be a list of objects")
    return items


def read_cases(sets: list[Json], others: list[Json], name: str, only: str | None) -> list[Case]:
    """Makes the cases. `others` hold the same tests' other half: the answers, or the questions."""

    def identity(test: Json) -> str:
        return f"tgId {test.get('tgId', '?')}, tcId {test.get('tcId', '?')}"

    halves = {(str(test.get("vsId")), identity(test)): test for test in _tests(others, name)}
    return [
        _case(
            identity(test),
            Fields(halves.get((str(test.get("vsId")), identity(test)), {}) | test),
            only,
        )
        for test in _tests(sets, name)
    ]


def _case(name: str, fields: Fields, only: str | None) -> Case:
    scheme = fields.text("parameterSet", fields.text("algorithm", "?"))
    if scheme.upper() not in catalogue.STANDARDS:
        reason = (
            "it is not for ML-KEM or ML-DSA"
            if "parameterSet" in fields
            else "it has no parameterSet"
        )
        return skipped(scheme, name, reason)
    scheme = scheme.upper()
    if only not in (None, scheme):
        return skipped(scheme, name, f"--scheme asks for {only}")
    mode = fields.text("function", fields.text("mode", "?"))
    check = _CHECKS.get((scheme[:6], mode.lower()))
    if check is None:
        return skipped(scheme, name, f"its mode, {mode}, is not known")
    return Case(scheme, name, lambda: check(_scheme(scheme), fields))


@functools.cache
def _scheme(name: str) -> Any:
    return protocols.scheme(name)


def _key_generation(
    scheme: Any, seed: bytes, fields: Fields, public: str, secret: str
) -> Iterator[Comparison]:
    expected = fields.data(public), fields.data(secret)
    keys = scheme.keygen(randomness=seed)
    yield Comparison(public, expected[0], keys.public_key)
    yield Comparison(secret, expected[1], keys.secret_key)


def _kem_seed(fields: Fields) -> bytes:
    return fields.data("seed") if "seed" in fields else fields.data("d") + fields.data("z")


def _kem_keygen(kem: Any, fields: Fields) -> Iterator[Comparison]:
    return _key_generation(kem, _kem_seed(fields), fields, "ek", "dk")


def _encapsulation(kem: Any, fields: Fields) -> Iterator[Comparison]:
    ek, m, c, k = map(fields.data, ("ek", "m", "c", "k"))
    sent = kem.encaps(ek, randomness=m)
    yield Comparison("c", c, sent.ciphertext)
    yield Comparison("k", k, sent.shared_secret)


def _decapsulation(kem: Any, fields: Fields) -> Iterator[Comparison]:
    c, k = fields.data("c"), fields.data("k")
    from_seed = "dk" not in fields and ("seed" in fields or "d" in fields)
    dk = kem.keygen(randomness=_kem_seed(fields)).secret_key if from_seed else fields.data("dk")
    yield Comparison("k", k, kem.decaps(dk, c).shared_secret)


def _accepts(fields: Fields, attempt: Callable[[], object]) -> Iterator[Comparison]:
    expected = fields.truth("testPassed")
    try:
        accepted = bool(attempt())
    except InputError:
        accepted = False
    yield Comparison("testPassed", expected, accepted)


def _encapsulation_key_check(kem: Any, fields: Fields) -> Iterator[Comparison]:
    ek = fields.data("ek", may_be_empty=True)
    return _accepts(fields, lambda: kem.encaps(ek))


def _decapsulation_key_check(kem: Any, fields: Fields) -> Iterator[Comparison]:
    dk = fields.data("dk", may_be_empty=True)
    return _accepts(fields, lambda: kem.decaps(dk, bytes(kem.sizes["ciphertext"])))


def _dsa_keygen(dsa: Any, fields: Fields) -> Iterator[Comparison]:
    return _key_generation(dsa, fields.data("seed"), fields, "pk", "sk")


def _interface(fields: Fields) -> tuple[str, bytes, Json]:
    """Gives the suffix of the method's name, the message, and the options."""
    # Sets that predate the external interface name no interface, and have no context.
    interface = fields.text("signatureInterface", "external" if "context" in fields else "internal")
    if fields.truth("externalMu", "mu" in fields and "message" not in fields):
        if len(fields.data("mu")) != MU_BYTES:
            raise CannotRunError(f"its mu does not have {MU_BYTES} bytes")
        return "_internal", fields.data("mu"), {"external_mu": True}
    message = fields.data("message", may_be_empty=True)
    if interface == "internal":
        return "_internal", message, {}
    if interface != "external":
        raise CannotRunError(f"its signatureInterface, {interface}, is not known")
    options: Json = {}
    if "context" in fields:
        options["context"] = fields.data("context", may_be_empty=True)
    names_a_hash = fields.text("hashAlg", "none") != "none"
    form = fields.text("preHash", "preHash" if names_a_hash else "pure")
    if form.lower() not in ("prehash", "pure", "none"):
        raise CannotRunError(f"its preHash, {form}, is not known")
    if form.lower() == "prehash":
        try:
            options["prehash"] = prehash.find_name(fields.text("hashAlg"))
        except InputError:
            raise CannotRunError(f"its hashAlg, {fields.text('hashAlg')}, is not known") from None
    return "", message, options


def _signature_generation(dsa: Any, fields: Fields) -> Iterator[Comparison]:
    ending, message, options = _interface(fields)
    expected = fields.data("signature")
    if fields.truth("deterministic", "rnd" not in fields):
        options["deterministic"] = True
    else:
        options["randomness"] = fields.data("rnd")
    from_seed = "sk" not in fields and "seed" in fields
    sk = dsa.keygen(randomness=fields.data("seed")).secret_key if from_seed else fields.data("sk")
    signed = getattr(dsa, f"sign{ending}")(sk, message, **options)
    yield Comparison("signature", expected, signed.signature)


def _signature_verification(dsa: Any, fields: Fields) -> Iterator[Comparison]:
    ending, message, options = _interface(fields)
    pk, signature = (fields.data(name, may_be_empty=True) for name in ("pk", "signature"))
    verify = getattr(dsa, f"verify{ending}")
    return _accepts(fields, lambda: verify(pk, message, signature, **options))


_CHECKS: dict[tuple[str, str], Check] = {
    ("ML-KEM", "keygen"): _kem_keygen,
    ("ML-KEM", "encapsulation"): _encapsulation,
    ("ML-KEM", "decapsulation"): _decapsulation,
    ("ML-KEM", "encapsulationkeycheck"): _encapsulation_key_check,
    ("ML-KEM", "decapsulationkeycheck"): _decapsulation_key_check,
    ("ML-DSA", "keygen"): _dsa_keygen,
    ("ML-DSA", "siggen"): _signature_generation,
    ("ML-DSA", "sigver"): _signature_verification,
}
