"""The standards' firmware on variants of the chip, held to kyber-py and dilithium-py."""

import pytest
from dilithium_py import ml_dsa
from kyber_py import ml_kem
from toolchains import require_compiler

from sapphire_sim import InputError, protocols
from sapphire_sim.kit import compilers
from sapphire_sim.kit import standards as kit_standards

pytestmark = pytest.mark.slow

SEED = bytes(range(64))


def firmware(name, chip):
    return protocols.scheme(name, host="firmware", chip=chip.split())


def exchange(size, chip):
    ours, theirs = firmware(f"ML-KEM-{size}", chip), getattr(ml_kem, f"ML_KEM_{size}")
    keys = ours.keygen(randomness=SEED)
    assert (keys.public_key, keys.secret_key) == theirs.key_derive(SEED)
    sent = ours.encaps(keys.public_key, randomness=SEED[32:])
    expected = theirs._encaps_internal(keys.public_key, SEED[32:])
    assert (sent.shared_secret, sent.ciphertext) == expected
    received = ours.decaps(keys.secret_key, sent.ciphertext)
    assert received.shared_secret == sent.shared_secret
    return received


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setattr(compilers, "_installed", lambda: ())
    kit_standards.firmware_for.cache_clear()
    kit_standards._built.cache_clear()


def test_the_image_that_ships_serves_where_the_code_is_the_same(no_compiler):
    chip = "butterflies=4 sram_ports=2 multiplier=fixed modulus=3329 ntt_max_n=128 program_words=89"
    faster = exchange(512, f"{chip} host_code_kb=18 host_data_kb=12").cost.breakdown["core"]
    assert faster < exchange(512, "").cost.breakdown["core"] / 2
    assert firmware("ML-DSA-44", "entry_bits=23").compiler


def test_the_need_for_a_compiler_is_said(no_compiler):
    with pytest.raises(InputError, match="built again for dma = true, but there is no C compiler"):
        firmware("ML-KEM-512", "dma=true butterflies=2")


def test_ml_kem_in_the_least_cache():
    require_compiler()
    exchange(768, "cache_entries=4096 entry_bits=12 keccak=false dma=true")


@pytest.mark.parametrize(
    ("level", "chip"),
    [(44, "cache_entries=4096 entry_bits=23"), (65, "cache_entries=16384 dma=1 program_words=512")],
)
def test_ml_dsa_in_other_caches(level, chip):
    require_compiler()
    ours, theirs = firmware(f"ML-DSA-{level}", chip), getattr(ml_dsa, f"ML_DSA_{level}")
    keys = ours.keygen(randomness=SEED[:32])
    assert (keys.public_key, keys.secret_key) == theirs.key_derive(SEED[:32])
    signature = ours.sign(keys.secret_key, b"m", deterministic=True).signature
    assert signature == theirs.sign(keys.secret_key, b"m", deterministic=True)
    assert ours.verify(keys.public_key, b"m", signature)


def test_a_larger_cache_does_not_outgrow_the_program_memory():
    chip = kit_standards.variant({"cache_entries": 16384})
    assert max(len(each.words) for each in kit_standards._programs("ML-DSA-87", chip)) <= 256


@pytest.mark.parametrize(
    ("name", "chip", "message"),
    [
        ("ML-KEM-1024", "cache_entries=4096", "needs 4864 entries .* cache_entries = 4096"),
        ("ML-DSA-87", "cache_entries=4096", "needs 5632 entries .* cache_entries = 4096"),
        ("ML-KEM-512", "entry_bits=11", "needs 12 bits, but the chip has entry_bits = 11"),
        ("ML-KEM-512", "ntt_max_n=64", "n = 128, but the chip has ntt_max_n = 64"),
        ("ML-KEM-512", "multiplier=fixed modulus=7681", "modulo 3329, but multiplier = fixed"),
        ("ML-KEM-512", "program_words=88", "needs program_words = 89"),
        ("ML-KEM-512", "host_code_kb=17", "needs host_code_kb = 18"),
        ("ML-KEM-512", "host_data_kb=1", "needs host_data_kb = 6"),
        ("ML-KEM-512", "host_data_kb=5", "needs host_data_kb = 6"),
    ],
)
def test_a_refusal_is_one_line_with_the_key_and_the_need(name, chip, message):
    with pytest.raises(InputError, match=message) as caught:
        firmware(name, chip).keygen()
    assert "\n" not in str(caught.value)
