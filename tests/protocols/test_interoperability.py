"""Keys, ciphertexts and signatures, exchanged both ways with kyber-py and dilithium-py."""

import random

import pytest
from dilithium_py import ml_dsa
from dilithium_py.ml_dsa.default_parameters import DEFAULT_PARAMETERS
from dilithium_py.ml_dsa.ml_dsa import ML_DSA
from kyber_py import kyber, ml_kem
from kyber_py.ml_kem.ml_kem import ML_KEM
from vectors import flipped

from sapphire_sim import protocols

KEMS = {
    **{f"ML-KEM-{size}": getattr(ml_kem, f"ML_KEM_{size}") for size in (512, 768, 1024)},
    **{f"Kyber-v3-{size}": getattr(kyber, f"Kyber{size}") for size in (512, 768, 1024)},
}
LEVELS = pytest.mark.parametrize("level", [44, 65, 87])


def seeded(theirs, monkeypatch):
    monkeypatch.setattr(theirs, "random_bytes", random.Random(7).randbytes)
    return theirs


@pytest.mark.slow
@pytest.mark.parametrize("name", KEMS)
def test_key_exchange_both_ways(name, monkeypatch):
    ours, theirs = protocols.scheme(name, seed=3), seeded(KEMS[name], monkeypatch)
    our_keys = ours.keygen()
    for pk, sk in (our_keys.public_key, our_keys.secret_key), theirs.keygen():
        secret, ciphertext = theirs.encaps(pk)
        assert ours.decaps(sk, ciphertext).shared_secret == secret
        sent = ours.encaps(pk)
        assert theirs.decaps(sk, sent.ciphertext) == sent.shared_secret


@pytest.mark.parametrize("name", KEMS)
def test_a_change_to_any_polynomial_of_a_ciphertext_is_rejected_alike(name):
    ours = protocols.scheme(name, seed=4)
    keys = ours.keygen()
    sent = ours.encaps(keys.public_key)
    k, du = ours.parameters["k"], ours.parameters["du"]
    # The lowest bit of an even coefficient in each, of an odd one, and the last bit of all.
    changes = [*((32 * du * i, 1) for i in range(k + 1)), (1, 1 << du - 8), (-1, 0x80)]
    for index, mask in changes:
        false = flipped(sent.ciphertext, index, mask)
        secret = ours.decaps(keys.secret_key, false).shared_secret
        assert secret == KEMS[name].decaps(keys.secret_key, false) != sent.shared_secret


def test_a_secret_key_with_coefficients_above_q_is_read_modulo_q():
    ours = protocols.scheme("ML-KEM-512", seed=5)
    keys = ours.keygen()
    sent = ours.encaps(keys.public_key)
    fields = [int.from_bytes(keys.secret_key[:768], "little") >> 12 * i & 4095 for i in range(512)]
    raised = sum((x + 3329 if x + 3329 < 4096 else x) << 12 * i for i, x in enumerate(fields))
    sk = raised.to_bytes(768, "little") + keys.secret_key[768:]
    assert sk != keys.secret_key
    assert ours.decaps(sk, sent.ciphertext).shared_secret == sent.shared_secret


@pytest.mark.slow
@pytest.mark.parametrize(
    ("k", "eta1", "eta2", "du", "dv"),
    [(1, 1, 1, 11, 11), (5, 3, 2, 11, 6), (6, 2, 4, 9, 7), (2, 12, 12, 8, 1)],
)
def test_ml_kem_variants_equal_kyber_pys(k, eta1, eta2, du, dv):
    ours = protocols.scheme("ML-KEM-768", k=k, eta1=eta1, eta2=eta2, du=du, dv=dv)
    theirs = ML_KEM({"k": k, "eta_1": eta1, "eta_2": eta2, "du": du, "dv": dv})
    keys = ours.keygen(randomness=bytes(range(64)))
    assert (keys.public_key, keys.secret_key) == theirs.key_derive(bytes(range(64)))
    sent = ours.encaps(keys.public_key, randomness=bytes(range(32)))
    expected = theirs._encaps_internal(keys.public_key, bytes(range(32)))
    assert (sent.shared_secret, sent.ciphertext) == expected
    received = ours.decaps(keys.secret_key, sent.ciphertext)
    assert received.shared_secret == theirs.decaps(keys.secret_key, sent.ciphertext)


@pytest.mark.slow
@LEVELS
def test_signatures_both_ways(level, monkeypatch):
    ours = protocols.scheme(f"ML-DSA-{level}", seed=level)
    theirs = seeded(getattr(ml_dsa, f"ML_DSA_{level}"), monkeypatch)
    our_keys = ours.keygen()
    for (pk, sk), message, context in [
        ((our_keys.public_key, our_keys.secret_key), b"", b"c" * 255),
        (theirs.keygen(), b"m" * 1000, b""),
    ]:
        signature = ours.sign(sk, message, context=context).signature
        assert theirs.verify(pk, message, signature, context)
        signature = theirs.sign(sk, message, context)
        assert ours.verify(pk, message, signature, context=context)
        assert not ours.verify(pk, message, signature, context=b"other")


@LEVELS
def test_prehash_and_external_mu_equal_dilithium_pys(level):
    ours, theirs = protocols.scheme(f"ML-DSA-{level}", seed=2), getattr(ml_dsa, f"ML_DSA_{level}")
    keys = ours.keygen()
    pk, sk = keys.public_key, keys.secret_key
    hashing = getattr(ml_dsa, f"HASH_ML_DSA_{level}_WITH_SHA512")
    expected = hashing.sign(sk, b"text", b"ctx", deterministic=True)
    signed = ours.sign(sk, b"text", context=b"ctx", prehash="sha-512", deterministic=True)
    assert signed.signature == expected
    assert ours.verify(pk, b"text", expected, context=b"ctx", prehash="SHA2-512")
    assert not ours.verify(pk, b"text", expected, context=b"ctx")
    mu = theirs.prehash_external_mu(pk, b"text")
    signature = ours.sign_internal(sk, mu, external_mu=True).signature
    assert theirs.verify(pk, b"text", signature)
    assert ours.verify_internal(pk, mu, signature, external_mu=True)
    assert ours.verify_internal(pk, b"\0\0text", signature)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("level", "changes"),
    [
        (44, {"k": 2, "l": 1, "tau": 20}),
        (65, {"k": 3, "l": 9, "eta": 2, "omega": 20}),
        (87, {"k": 13, "l": 2, "tau": 64, "omega": 255}),
    ],
)
def test_ml_dsa_variants_equal_dilithium_pys(level, changes):
    ours = protocols.scheme(f"ML-DSA-{level}", **changes)
    theirs = ML_DSA(DEFAULT_PARAMETERS[f"ML_DSA_{level}"] | changes)
    keys = ours.keygen(randomness=bytes(32))
    assert (keys.public_key, keys.secret_key) == theirs.key_derive(bytes(32))
    signature = ours.sign(keys.secret_key, b"m", deterministic=True).signature
    assert signature == theirs.sign(keys.secret_key, b"m", deterministic=True)
    assert ours.verify(keys.public_key, b"m", signature)
