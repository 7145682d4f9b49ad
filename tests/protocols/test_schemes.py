"""The schemes from Python: their costs, their variants, and what they do with bad input."""

import pickle
import random

import pytest
from vectors import FAMILIES, KEMS, SIGNATURES, flipped, records

from sapphire_sim import InputError, RunError, protocols

KEM_FAMILIES = [name for name in FAMILIES if name in KEMS]
SIGNATURE_FAMILIES = [name for name in FAMILIES if name in SIGNATURES and name != "qTESLA-I"]


def signed_record(name):
    (record,) = records(name, 1)
    return protocols.scheme(name), record["pk"], record["msg"], record["sm"][: -record["mlen"]]


def test_ml_kem_768_key_generation_takes_at_most_18000_core_cycles():
    assert protocols.scheme("ML-KEM-768").keygen().cost.breakdown["core"] <= 18_000


def test_an_accepted_ml_dsa_87_attempt_takes_at_most_165000_core_cycles():
    """The whole of a signature that needs one attempt, so with the work done once for all."""
    scheme = protocols.scheme("ML-DSA-87", seed=1)
    sk = scheme.keygen().secret_key
    signed = next(s for s in (scheme.sign(sk, b"") for _ in range(50)) if s.attempts == 1)
    assert signed.cost.breakdown["core"] <= 165_000


def test_ml_kem_768_key_generation_is_charged_for_all_that_fips_203_has_it_do():
    cost = protocols.scheme("ML-KEM-768", seed=1).keygen().cost
    # G; nine entries of A, three blocks each with this seed; six of noise; H of 1184 bytes
    assert cost.actions["keccak_block"] == 1 + 9 * 3 + 6 + 9
    # A, s and e in; s and t out
    assert cost.actions["bus_word"] == 256 * (9 + 6 + 6)
    assert cost.actions["pack"] == 256 * 6
    assert cost.actions["unpack"] > 256 * (9 + 6)
    assert cost.actions["random_byte"] == 64
    assert cost.cycles == sum(cost.breakdown.values())
    assert cost.energy_nj == pytest.approx(sum(cost.energy_breakdown_nj.values()))


def test_decapsulation_costs_the_same_for_a_false_ciphertext():
    scheme = protocols.scheme("ML-KEM-768", seed=1)
    keys = scheme.keygen()
    ciphertext = scheme.encaps(keys.public_key).ciphertext
    others = (ciphertext, flipped(ciphertext, 0), bytes(len(ciphertext)))
    assert len({scheme.decaps(keys.secret_key, c).cost.cycles for c in others}) == 1


def test_a_longer_message_and_its_prehash_are_charged():
    scheme = protocols.scheme("ML-DSA-44", seed=1)
    keys = scheme.keygen()

    def actions(message, **options):
        signature = bytes(scheme.sizes["signature"])
        return scheme.verify(keys.public_key, message, signature, **options).cost.actions

    assert actions(bytes(1360))["keccak_block"] == actions(b"")["keccak_block"] + 10
    assert [actions(bytes(n), prehash="SHA2-256")["sha2_block"] for n in (55, 56)] == [1, 2]
    assert [actions(bytes(n), prehash="SHA2-512")["sha2_block"] for n in (111, 112)] == [2, 4]


@pytest.mark.parametrize("sampling", ["standard", "chip"])
def test_routines_assemble_with_no_warning_but_of_parameters_that_they_do_not_need(
    sampling, routines_loaded
):
    for name in FAMILIES:
        list(records(name, 1, sampling=sampling))
    assert len(routines_loaded) > 30
    assert [
        w for each in routines_loaded for w in each.warnings if "never uses" not in w.message
    ] == []


def test_seeds_repeat_and_no_seed_does_not():
    def two_keys(**options):
        scheme = protocols.scheme("ML-KEM-512", **options)
        return scheme.keygen().public_key, scheme.keygen().public_key

    assert two_keys(seed=1) == two_keys(seed=1)
    assert len({*two_keys(seed=1), *two_keys(seed=2), *two_keys(), *two_keys()}) == 8


def test_results_hide_secrets_and_can_be_pickled():
    keys = protocols.scheme("ML-KEM-512", vdd=0.68).keygen()
    assert repr(keys).startswith("KeyPair(cost=Cost(cycles=")
    assert pickle.loads(pickle.dumps(keys)) == keys
    assert keys.cost.time_us == keys.cost.cycles / 12
    with pytest.raises(AttributeError):
        keys.cost.cycles = 0


@pytest.mark.parametrize("typed", ["ml-kem-768", "ML_KEM_768", "mlkem768", " ML‑KEM‑768 "])
def test_names_as_people_type_them(typed):
    assert protocols.scheme(typed).name == "ML-KEM-768"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ML-KEM-786", {}, "did you mean 'ML-KEM-768'"),
        ("Kyber768", {}, "did you mean ML-KEM-768, Kyber-v3-768"),
        ("Dilithium2", {}, "did you mean ML-DSA-44 or Dilithium-II"),
        ("ML-KEM-768", {"k": 0}, "k must be 1 or more"),
        (768, {}, "name is text"),
        ("ML-KEM-768", {"sampling": "fast"}, "standard or chip"),
        ("ML-KEM-768", {"rank": 5}, "it has k, eta1"),
        ("ML-KEM-768", {"du": 12}, "du must be 1 to 11"),
        ("ML-KEM-768", {"k": 2.5}, "k must be"),
        ("ML-KEM-768", {"k": 7}, "4352 entries in one bank of the cache, which holds 4096"),
        ("ML-DSA-87", {"k": 9}, "4352 entries in one bank of the cache, which holds 4096"),
        ("ML-KEM-768", {"seed": 1, "randombytes": bytes}, "excludes `seed`"),
        ("ML-KEM-768", {"vdd": 3}, "vdd must be"),
    ],
)
def test_a_scheme_that_cannot_be_made(name, options, message):
    with pytest.raises(InputError, match=message):
        protocols.scheme(name, **options)


@pytest.mark.slow
@pytest.mark.parametrize("sampling", ["standard", "chip"])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("Kyber-v1-512", {"k": 1}),
        ("Kyber-v1-768", {"k": 6, "eta1": 1, "eta2": 1}),
        ("Kyber-v2-512", {"k": 6, "du": 11, "dv": 6}),
        ("NewHope-512", {"eta": 3}),
        ("Dilithium-I", {"k": 1, "l": 1, "eta": 1}),
    ],
)
def test_variants_of_the_older_schemes_work(name, changes, sampling, cli):
    options = [f"-D{key}={value}" for key, value in changes.items()]
    report = cli("protocol", name, *options, "--sampling", sampling, "--seed", 1, "--json").json
    assert (report["matches"], report["parameters"] | changes) == (1, report["parameters"])


def test_a_variant_that_always_rejects_ends_with_an_error(monkeypatch):
    monkeypatch.setattr("sapphire_sim.protocols.signature.MOST_ATTEMPTS", 20)
    scheme = protocols.scheme("ML-DSA-44", omega=1, seed=1)
    with pytest.raises(RunError, match="no signature was accepted"):
        scheme.sign(scheme.keygen().secret_key, b"")


@pytest.mark.parametrize("name", KEM_FAMILIES)
def test_a_kem_refuses_the_wrong_length_or_type(name):
    (record,), scheme = records(name, 1), protocols.scheme(name)
    pk, sk, ct = record["pk"], record["sk"], record["ct"]
    for spoil in (lambda x: x[:-1]), (lambda x: x + b"\0"), (lambda x: b""), bytes.hex, list:
        for call, what in [
            (lambda spoil: scheme.encaps(spoil(pk)), "public key"),
            (lambda spoil: scheme.decaps(spoil(sk), ct), "secret key"),
            (lambda spoil: scheme.decaps(sk, spoil(ct)), "ciphertext"),
            (lambda spoil: scheme.encaps(pk, randomness=spoil(bytes(32))), "randomness"),
        ]:
            with pytest.raises(InputError, match=f"the {what} (has .* bytes, but|must be bytes)"):
                call(spoil)
    assert scheme.decaps(bytearray(sk), memoryview(ct)).shared_secret == record["ss"]


@pytest.mark.parametrize("sampling", ["standard", "chip"])
@pytest.mark.parametrize("name", KEM_FAMILIES[1:])
def test_the_older_kems_take_any_bytes_of_the_right_length(name, sampling):
    """A coefficient of q or more must not reach the core, whose warning would fail this test."""
    scheme = protocols.scheme(name, sampling=sampling)
    pk, sk, ct, ss = (b"\xff" * size for size in scheme.sizes.values())
    assert len(scheme.encaps(pk).ciphertext) == len(ct)
    assert len(scheme.decaps(sk, ct).shared_secret) == len(ss)


def test_ml_kems_input_checks():
    (record,), scheme = records("ML-KEM-512", 1), protocols.scheme("ML-KEM-512")
    unchecked = protocols.scheme("ML-KEM-512", check_keys=0)

    def ending_in(coefficient):
        return record["pk"][:765] + (coefficient << 12).to_bytes(3, "little") + record["pk"][768:]

    assert scheme.encaps(ending_in(3328)).ciphertext
    with pytest.raises(InputError, match="modulus check: its coefficient 511 is 3329"):
        scheme.encaps(ending_in(3329))
    for index in 800, -40:  # in the public key, and in its hash
        with pytest.raises(InputError, match="hash check"):
            scheme.decaps(flipped(record["sk"], index), record["ct"])
    costs = [each.decaps(record["sk"], record["ct"]).cost for each in (scheme, unchecked)]
    assert costs[0].actions["keccak_block"] - costs[1].actions["keccak_block"] == 800 // 136 + 1


@pytest.mark.parametrize("name", SIGNATURE_FAMILIES)
def test_a_spoilt_signature_or_key_is_false(name):
    scheme, pk, message, signature = signed_record(name)
    chance = random.Random(1)
    places = [0, 40, *range(-130, 0, 3), *chance.sample(range(len(signature)), 10)]
    spoilt = [flipped(signature, index, 1 << chance.randrange(8)) for index in places]
    size = len(signature)
    spoilt += [b"", signature[:-1], signature + b"\0", bytes(size), b"\xff" * size]
    assert [s for s in spoilt if scheme.verify(pk, message, s).valid is not False] == []
    keys = b"", pk[:-1], pk + b"\0", flipped(pk, 0), flipped(pk, -1), b"\xff" * len(pk)
    with pytest.warns(UserWarning, match="no signature can verify"):
        assert not any(scheme.verify(key, message, signature) for key in keys)


@pytest.mark.parametrize(("name", "tail"), [("ML-DSA-44", 0), ("Dilithium-I", 40)])
def test_the_same_hints_in_another_encoding_are_false(name, tail):
    scheme, pk, message, signature = signed_record(name)
    k, omega = scheme.parameters["k"], scheme.parameters["omega"]
    start = len(signature) - tail - omega - k
    places, ends = list(signature[start:][:omega]), list(signature[start + omega :][:k])
    assert ends[0] >= 2 and ends[-1] < omega
    for encoding, valid in [
        (places + ends, True),
        ([places[1], places[0], *places[2:], *ends], False),
        ([places[0], *places[:-1], *(end + 1 for end in ends)], False),
        ([*places[:-1], 1, *ends], False),
    ]:
        changed = signature[:start] + bytes(encoding) + signature[start + omega + k :]
        assert scheme.verify(pk, message, changed).valid is valid


@pytest.mark.parametrize("name", SIGNATURE_FAMILIES)
def test_signing_refuses_bad_input(name):
    scheme = protocols.scheme(name, seed=1)
    sk = scheme.keygen().secret_key
    for arguments, options, message in [
        ((sk[:-1], b""), {}, "secret key has"),
        ((sk, "text"), {}, r"use \.encode\(\)"),
        ((sk[:130] + b"\xff" + sk[131:], b""), {}, "secret key is malformed"),
        ((sk, b""), {"deterministic": True, "randomness": bytes(32)}, "takes no randomness"),
        ((sk, b""), {"deterministic": False, "randomness": bytes(31)}, "randomness has 31"),
    ]:
        with pytest.raises(InputError, match=message):
            scheme.sign(*arguments, **options)


def test_ml_dsas_own_options_are_checked():
    scheme = protocols.scheme("ML-DSA-44", seed=1)
    keys = scheme.keygen()
    with pytest.raises(InputError, match="context has 256 bytes"):
        scheme.sign(keys.secret_key, b"", context=bytes(256))
    with pytest.raises(InputError, match="context has 256 bytes"):
        scheme.verify(keys.public_key, b"", b"", context=bytes(256))
    with pytest.raises(InputError, match="prehash is one of SHA2-256"):
        scheme.sign(keys.secret_key, b"", prehash="md5")
    with pytest.raises(InputError, match="external mu has 32 bytes"):
        scheme.sign_internal(keys.secret_key, bytes(32), external_mu=True)
    hedged = {scheme.sign(keys.secret_key, b"").signature for _ in range(2)}
    assert len(hedged) == 2


@pytest.mark.parametrize(
    ("typed", "oid", "function"),
    [
        ("sha256", 1, "SHA256"),
        ("SHA-384", 2, "SHA384"),
        ("sha2_224", 4, "SHA224"),
        ("sha3_224", 7, "SHA3_224"),
        ("SHA3-384", 9, "SHA3_384"),
    ],
)
def test_prehash_names_and_identifiers(typed, oid, function):
    hashed = __import__(f"Crypto.Hash.{function}", fromlist=["new"]).new(b"m")
    assert hashed.oid == f"2.16.840.1.101.3.4.2.{oid}"
    formatted = b"\1\0" + bytes.fromhex("06096086480165030402") + bytes([oid]) + hashed.digest()
    scheme = protocols.scheme("ML-DSA-44", seed=1)
    keys = scheme.keygen()
    signature = scheme.sign(keys.secret_key, b"m", prehash=typed).signature
    assert scheme.verify_internal(keys.public_key, formatted, signature)
