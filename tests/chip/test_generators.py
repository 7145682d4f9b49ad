"""The samplers' streams, against each cipher's published test vectors."""

import numpy as np
import pytest
from helpers import source

import sapphire_sim
from sapphire_sim.core.generators import stream_of

SP_800_38A_PLAIN = 0x6BC1BEE22E409F96E93D7E117393172A_AE2D8A571E03AC9C9EB76FAC45AF8E51
SP_800_38A_CIPHER = 0x874D6191B620E3261BEF6864990DB6CE_9806F66B7970FDFF8617187BB9FFFDFF

# Each has the seed, the counters, the offset in bytes, and the stream there.
VECTORS = {
    "SP 800-38A F.5.1": (
        "aes-128", "2b7e151628aed2a6abf7158809cf4f3c f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff", 0, 0,
        f"{SP_800_38A_PLAIN ^ SP_800_38A_CIPHER:064x}",
    ),
    "the same, with the counters in its first block": (
        "aes-128", "2b7e151628aed2a6abf7158809cf4f3c 00000000f4f5f6f7f8f9fafbfcfdfeff", 0xF0F1F2F3,
        0, f"{SP_800_38A_PLAIN ^ SP_800_38A_CIPHER:064x}",
    ),
    "AESAVS KeySbox-256, 0": (
        "aes-256", "c47b0294dbbbee0fec4757f22ffeee3587ca4730c3d33b691df38bab076bc558", 0, 0,
        "46f2fb342d6f0ab477476fc501242c5f",
    ),
    "AESAVS VarTxt-256, 0": (
        "aes-256", "", 0x8000_0000, 0, "ddc6bf790c15760d8d9aeb6f9a75fd4e",
    ),
    "RFC 8439 A.1, 1": ("chacha20", "", 0, 0, "76b8e0ada0f13d90405d6ae55386bd28"),
    "RFC 8439 A.1, 2": ("chacha20", "", 0, 64, "9f07e7be5551387a98ba977c732d080d"),
    "RFC 8439 A.1, 5": ("chacha20", "", 2, 0, "c2c64d378cd536374ae204b9ef933fcd"),
    "eSTREAM set 1, 0": ("trivium", "80", 0, 0, "38EB86FF730D7A9CAF8DF13A4420540D"),
    "eSTREAM set 2, 0": ("trivium", "", 0, 0, "FBE0BF265859051B517A2E4E239FC97F"),
    "eSTREAM set 1, 0, further on": ("trivium", "80", 0, 256, "9A203CF7B2F3F09C43D188AA13A5A202"),
    "eSTREAM set 6, 0": (
        "trivium", "0053A6F94C9FF24598EB 0000DB42A91077DE45AC", 0x0D74_0000, 0,
        "F4CD954A717F26A7D6930830C4E7CF08",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", VECTORS)
def test_a_sampler_draws_the_published_stream(name):
    generator, key, counters, offset, stream = VECTORS[name]
    seed, (c0, c1) = bytes.fromhex(key).ljust(32, b"\0"), divmod(counters, 1 << 16)
    expected = np.frombuffer(bytes.fromhex(stream), ">u4")
    place = slice(offset // 4, offset // 4 + len(expected))
    assert stream_of(generator, seed, c0, c1)(128)[place].tolist() == expected.tolist()
    # Under this modulus, the sampler keeps the low 23 bits of every word.
    body = f"rej_sample (prng = SHAKE-128, seed = r0, c0 = {c0}, c1 = {c1}, poly = 0)"
    program = source(body, "config (n = 128, q = 2 ** 23)\n")
    result = sapphire_sim.run(program, registers={"r0": seed}, chip={"generator": generator})
    assert result.poly(0)[place].tolist() == (expected % 2**23).tolist()


@pytest.mark.parametrize("generator", ["aes-128", "aes-256", "chacha20", "trivium"])
def test_a_batch_draws_each_seeds_own_stream_and_hashes_are_unchanged(generator):
    body = """random (r0)
        rej_sample (prng = SHAKE-128, seed = r0, c0 = 1, c1 = 2, poly = 0)
        sha3_256_absorb (r0)
        r1 = sha3_256_digest"""
    program, chip = source(body), f"generator={generator}"
    batch = sapphire_sim.run_batch(program, 5, seed=3, keep=[0], chip=chip)
    for i in range(5):
        alone, built = (
            sapphire_sim.run(program, seed=3, iteration=i, chip=c) for c in (chip, None)
        )
        assert (alone.poly(0) == batch.kept[0][i]).all() and alone.cycles == batch.cycles[i]
        assert (alone.poly(0) != built.poly(0)).any()
        assert alone.registers["r1"] == built.registers["r1"]
