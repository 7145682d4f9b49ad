"""Frodo's two forms. Its known answers are in test_known_answers.py."""

import functools
import hashlib
import tracemalloc

import numpy as np
import pytest
from vectors import flipped

from sapphire_sim import InputError, protocols
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.core import alu
from sapphire_sim.protocols.frodo import Frodo
from sapphire_sim.protocols.kem import digit_margins
from sapphire_sim.soc.host.driver import MeteredHost

# n: the bits of q, the tiles, and the reference code's table
SETS = {
    640: (15, (512, 128), [4643, 13363, 20579, 25843, 29227, 31145, 32103, 32525, 32689, 32745,
                           32762, 32766]),
    976: (16, (1024,), [5638, 15915, 23689, 28571, 31116, 32217, 32613, 32731, 32760, 32766]),
    1344: (16, (1024, 512), [9142, 23462, 30338, 32361, 32725, 32765]),
}  # fmt: skip
pytestmark = pytest.mark.slow
each_size = pytest.mark.parametrize("n", SETS)


@functools.cache
def exchange(n):
    scheme = protocols.scheme(f"Frodo-{n}", sampling="chip")
    size = scheme.sizes["shared_secret"]
    keys = scheme.keygen(randomness=bytes(range(2 * size + 16)))
    return scheme, keys, scheme.encaps(keys.public_key, randomness=bytes(range(size)))


def vector(shake, seed, number, n, tiles):
    prefix = seed.ljust(32, b"\0") + number.to_bytes(2, "big")
    data = (shake(prefix + bytes((0, t))).digest(4 * size) for t, size in enumerate(tiles))
    return np.frombuffer(b"".join(data), ">u4")[:n].astype(np.int64)


def unpacked(data, bits):
    text = f"{int.from_bytes(data, 'big'):0{8 * len(data)}b}"
    return np.array([int(text[i : i + bits], 2) for i in range(0, len(text), bits)])


@each_size
def test_the_tiled_form_is_plain_matrix_arithmetic_on_the_cores_streams(n):
    (d, tiles, table), (scheme, keys, sent) = SETS[n], exchange(n)
    size, shake = len(sent.shared_secret), hashlib.shake_128 if n == 640 else hashlib.shake_256

    def noise(seed, numbers, length=n, tiles=tiles):
        words = np.array([vector(hashlib.shake_256, seed, j, length, tiles) for j in numbers])
        sizes = (np.array(table) < (words & 0x7FFF)[..., None]).sum(axis=-1)
        return np.where(words & 0x8000, -sizes, sizes)

    a = np.array([vector(hashlib.shake_128, keys.public_key[:16], i, n, tiles) for i in range(n)])
    s, e = np.split(noise(bytes(range(size, 2 * size)), range(16)), 2)
    b = (a @ s.T + e.T) % 2**d
    assert (unpacked(keys.public_key[16:], d) == b.ravel()).all()
    assert keys.secret_key[-size - 16 * n : -size] == s.astype("<i2").tobytes()

    mu, bits = bytes(range(size)), size // 8
    seed = shake(shake(keys.public_key).digest(size) + mu).digest(size)
    s, e = np.split(noise(seed, range(16, 32)), 2)
    message = [int.from_bytes(mu, "little") >> bits * i & 2**bits - 1 for i in range(64)]
    c = (s @ b).ravel() + noise(seed, [32], 64, [64])[0] + (np.array(message) << d - bits)
    expected = np.concatenate(((s @ a + e).ravel(), c)) % 2**d
    assert (unpacked(sent.ciphertext, d) == expected).all()
    assert scheme.decaps(keys.secret_key, sent.ciphertext).shared_secret == sent.shared_secret


@pytest.mark.parametrize(("n", "millions"), [(640, 9.9), (976, 23.2), (1344, 62.7)])
def test_encryptions_product_takes_the_papers_cycles(n, millions):
    """S'A + E', from the paper's section 6.1."""
    host = MeteredHost(sapphire(), OperatingPoint(), bytes)
    Frodo(f"Frodo-{n}", {}, "chip").encaps(host, exchange(n)[1].public_key)
    logs = host.ledger.logs
    assert max(sum(log.values()) for log in logs) == pytest.approx(millions * 1e6, rel=0.02)


def test_a_false_ciphertext_is_rejected_implicitly_at_the_same_cost():
    scheme, keys, sent = exchange(640)
    false = flipped(sent.ciphertext, -1)
    true, rejected = (scheme.decaps(keys.secret_key, c) for c in (sent.ciphertext, false))
    assert rejected.shared_secret == hashlib.shake_128(false + keys.secret_key[:16]).digest(16)
    assert rejected.cost.cycles == true.cost.cycles


def test_a_long_step_keeps_no_matrix():
    scheme = exchange(640)[0]
    tracemalloc.start()
    scheme.keygen()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 640 * 640 * 2


@pytest.mark.parametrize("sampling", ["standard", "chip"])
def test_the_products_are_the_cores(sampling, monkeypatch):
    scheme, right = protocols.scheme("Frodo-640", sampling=sampling), alu.modular
    keys = scheme.keygen(randomness=bytes(48))
    monkeypatch.setattr(alu, "modular", lambda op, *rest: right(op.replace("MUL", "SUB"), *rest))
    assert scheme.keygen(randomness=bytes(48)).public_key != keys.public_key


def test_bad_input():
    scheme, keys, sent = exchange(640)
    for call, message in [
        (lambda: scheme.encaps(keys.public_key[1:]), "public key has 9,615 bytes"),
        (lambda: scheme.encaps(keys.public_key, randomness=bytes(32)), "takes 16"),
        (lambda: scheme.decaps(keys.secret_key, sent.ciphertext + b"\0"), "takes 9,720"),
        (lambda: protocols.scheme("Frodo-640", n=64), "none that may be changed"),
        (lambda: protocols.scheme("FrodoKEM-976-SHAKE"), "did you mean Frodo-976"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert len(scheme.decaps(b"\xff" * 19888, b"\xff" * 9720).shared_secret) == 16


def test_a_digits_margin_is_the_least_noise_that_changes_each_bit():
    values, message = np.array([0, 7, 8, 13, 31, 16, 23, 24]), bytes((0b01010000, 0b11101000))
    sent = np.unpackbits(np.frombuffer(message, np.uint8), bitorder="little").reshape(8, 2)
    expected = []
    for value, bits in zip(values, sent, strict=True):
        for place, bit in enumerate(bits, 3):
            moves = [d for d in range(-32, 32) if (value + d ^ value) >> place & 1]
            least = min(map(abs, moves))
            expected.append(least if value >> place & 1 == bit else 1 - least)
    assert digit_margins(message, values, 3, 2).tolist() == expected


def test_its_margins_have_the_noises_deviation(cli):
    """The lower bit of two has q/8 to spare, less noise of about 2.8² · √(2n)."""
    report = cli("failures", "Frodo-640", "--sampling=chip", "--iter=1", "--seed=1", "--json").json
    assert report["failures"] == 0
    assert 4096 - 5 * 281 < report["bit_margin"]["min"] < 4096 - 281
