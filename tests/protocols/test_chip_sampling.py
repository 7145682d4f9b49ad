"""With the core's own samplers: the same mathematics on other streams, for less."""

import hashlib

import numpy as np
import pytest
from dilithium_py.ml_dsa import ML_DSA_44
from kyber_py.ml_kem import ML_KEM_768
from vectors import FAMILIES, KEMS, QUICK, SIGNATURES, flipped, records, text_of

from sapphire_sim import protocols


def stream(shake, seed, c0, c1):
    data = shake(seed + c0.to_bytes(2, "big") + c1.to_bytes(2, "big")).digest(8192)
    return np.frombuffer(data, ">u4").astype(int)


def below(words, bound):
    candidates = words % (1 << (bound - 1).bit_length())
    return candidates[candidates < bound][:256]


def test_ml_kem_is_kyber_pys_on_the_cores_streams(monkeypatch):
    theirs, ring = ML_KEM_768, ML_KEM_768.R

    def woven(values, **options):
        """The core draws the even coefficients first."""
        return ring((values.reshape(2, 128).T.reshape(-1) % 3329).tolist(), **options)

    def noise(seed, c0, c1):
        words = stream(hashlib.shake_256, seed, c0, c1)[:256]
        return woven(np.bitwise_count(words >> 16 & 3).astype(int) - np.bitwise_count(words & 3))

    def matrix(rho, transpose=False):
        def entry(i, j):
            return woven(below(stream(hashlib.shake_128, rho, j, i), 19 * 3329), is_ntt=True)

        return theirs.M([[entry(i, j) for j in range(3)] for i in range(3)], transpose=transpose)

    def vector(seed, eta, nonce):
        counters = [(j, 0) if nonce == 0 else error_counters(j) for j in range(3)]
        return theirs.M.vector([noise(seed, *pair) for pair in counters]), nonce + 3

    monkeypatch.setattr(theirs, "_generate_matrix_from_seed", matrix)
    monkeypatch.setattr(theirs, "_generate_error_vector", vector)
    monkeypatch.setattr(theirs, "_generate_polynomial", lambda seed, eta, n: (noise(seed, 3, 3), n))
    ours = protocols.scheme("ML-KEM-768", sampling="chip")
    keys = ours.keygen(randomness=bytes(range(64)))
    error_counters = lambda row: (3, row)  # noqa: E731
    assert (keys.public_key, keys.secret_key) == theirs.key_derive(bytes(range(64)))
    sent = ours.encaps(keys.public_key, randomness=bytes(32))
    error_counters = lambda row: (row, 3)  # noqa: E731
    expected = theirs._encaps_internal(keys.public_key, bytes(32))
    assert (sent.shared_secret, sent.ciphertext) == expected


def test_ml_dsa_is_dilithium_pys_on_the_cores_streams(monkeypatch):
    theirs, ring = ML_DSA_44, ML_DSA_44.R

    def uniform(seed, eta, counters):
        streams = (stream(hashlib.shake_256, seed[:32], *pair) for pair in counters)
        return theirs.M.vector([ring((below(s, 2 * eta + 1) - eta).tolist()) for s in streams])

    def matrix(rho):
        def entry(i, j):
            return ring(below(stream(hashlib.shake_128, rho, j, i), 8380417).tolist(), is_ntt=True)

        return theirs.M([[entry(i, j) for j in range(4)] for i in range(4)])

    def challenge(seed, tau):
        c = [0] * 256
        for word in stream(hashlib.shake_256, seed[:32], 0, 0).tolist():
            if not c[word % 256] and 256 - c.count(0) < tau:
                c[word % 256] = -1 if word >> 31 else 1
        return ring(c)

    def secrets(seed):
        return tuple(
            uniform(seed, 2, pairs)
            for pairs in ([(j, 0) for j in range(4)], [(4, i) for i in range(4)])
        )

    def mask(seed, kappa):
        return uniform(seed, 2**17 - 1, [(j, kappa // 4) for j in range(4)])

    monkeypatch.setattr(theirs, "_expand_matrix_from_seed", matrix)
    monkeypatch.setattr(theirs, "_expand_vector_from_seed", secrets)
    monkeypatch.setattr(theirs, "_expand_mask_vector", mask)
    monkeypatch.setattr(ring, "sample_in_ball", challenge)
    ours = protocols.scheme("ML-DSA-44", sampling="chip")
    keys = ours.keygen(randomness=bytes(32))
    assert (keys.public_key, keys.secret_key) == theirs.key_derive(bytes(32))
    signed = ours.sign(keys.secret_key, b"m", deterministic=True)
    assert signed.attempts > 1
    assert signed.signature == theirs.sign(keys.secret_key, b"m", deterministic=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in KEMS if name in QUICK])
def test_key_exchange(name):
    chip, standard = (protocols.scheme(name, sampling=s, seed=1) for s in ("chip", "standard"))
    keys, other_keys = chip.keygen(), standard.keygen()
    sent = chip.encaps(keys.public_key)
    assert chip.decaps(keys.secret_key, sent.ciphertext).shared_secret == sent.shared_secret
    false = flipped(sent.ciphertext, 1, 0x10)
    assert chip.decaps(keys.secret_key, false).shared_secret != sent.shared_secret
    assert keys.public_key != other_keys.public_key
    assert keys.cost.cycles < other_keys.cost.cycles
    assert keys.cost.breakdown["core"] > other_keys.cost.breakdown["core"]


@pytest.mark.slow
@pytest.mark.parametrize("name", SIGNATURES)
def test_signing(name):
    chip = protocols.scheme(name, sampling="chip", seed=1)
    keys = chip.keygen()
    signature = chip.sign(keys.secret_key, b"m").signature
    assert chip.verify(keys.public_key, b"m", signature)
    assert not chip.verify(keys.public_key, b"n", signature)
    assert not protocols.scheme(name).verify(keys.public_key, b"m", signature)


# No outside source has these. They pin our own choice of streams, so that users' keys stay valid.
PINNED = {
    "ML-KEM-512": "6fdcd1cff898b3e9",
    "Kyber-v1-512": "72ff05a99cd4b5e4",
    "Kyber-v2-512": "5f3719cf0a2f22fb",
    "Kyber-v3-512": "c208b2aed73006bf",
    "NewHope-512": "c754cc21f80c2fa6",
    "NewHope-512-CPA": "2dcff120a5b5b4e4",
    "ML-DSA-44": "fae8298aace54fbd",
    "Dilithium-I": "330054c65a10daeb",
    "LightSaber": "f3d81d065ab7c357",
    "qTESLA-I": "d783b22aca273aa8",
}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_bytes_never_change(name):
    text = text_of(records(name, 1, sampling="chip"))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == PINNED[name]
