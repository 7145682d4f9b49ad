"""The rules for a variant's cycles and energy, against the chip paper and against arithmetic."""

import math

import pytest
from helpers import run, table
from random_programs import sound_program

import sapphire_sim
from sapphire_sim import Host, OperatingPoint, protocols, run_batch
from sapphire_sim.targets.scheme import SchemeTarget

WIDE = "config (n = 1024, q = 12289)\n"
TRANSFORM = "transform (mode = DIF_NTT, poly_dst = 4, poly_src = 0)"
FOUR = {"butterflies": 4, "srams_per_bank": 8}
HALF_RATE = {"srams_per_bank": 1}
LEAKAGE_UA = 11.728 * math.exp(3.0933 * 1.1)
SAME_LEAKAGE = {"leakage_ua": {"1.1": LEAKAGE_UA}}
PAIR = "poly_dst = 4, poly_src = 0"
PRIMES = [7681, 12289, 40961, 65537, 120833, 133121, 184321, 8380417, 8058881, 4205569, 4206593]

pytestmark = pytest.mark.filterwarnings("ignore:butterflies = 1 needs")


def cost(body, chip=None, config=WIDE, **options):
    """The cycles and the energy that the body adds to a program."""
    full, empty = (run(each, config, chip=chip, **options) for each in (body, ""))
    return full.cycles - empty.cycles, full.energy_nj - empty.energy_nj


def transform_alone(chip, n=1024):
    """With an even number of stages, a transform ends in the same copy as `poly_copy` makes."""
    config, pair = f"config (n = {n}, q = 12289)\n", f"poly_dst = {4096 // n}, poly_src = 0"
    whole = cost(f"transform (mode = DIF_NTT, {pair})", chip, config)
    copy = cost(f"poly_copy ({pair})", chip, config) if n in (256, 1024) else (0, 0)
    return whole[0] - copy[0], whole[1] - copy[1]


def test_more_butterflies_save_cycles_and_little_energy():
    found = [transform_alone(chip | SAME_LEAKAGE) for chip in ({}, {"butterflies": 2}, FOUR)]
    assert [cycles for cycles, _ in found] == [5133, 2573, 1293]
    assert [nj for _, nj in found] == pytest.approx([752, 681, 646], abs=0.7)


def test_one_port_a_bank_gives_half_a_butterfly_a_cycle():
    assert [transform_alone(HALF_RATE, n)[0] for n in (256, 512, 1024)] == [2059, 4620, 10253]


def test_butterflies_that_the_ports_cannot_feed_warn_and_save_nothing():
    with pytest.warns(UserWarning, match=r"butterflies = 4 needs 8 ports.*srams_per_bank = 4"):
        assert transform_alone({"butterflies": 4})[0] == 2573
    assert transform_alone({"butterflies": 4, "sram_ports": 2})[0] == 1293


@pytest.mark.parametrize(
    ("body", "cycles"),
    [
        ("mult_psi (poly = 0)", [1028, 516, 260]),
        ("mult_psi_inv (poly = 0)", [1028, 516, 260]),
        (f"poly_op (op = MUL, {PAIR})", [1028, 516, 260]),
        (f"poly_op (op = CONST_AND, {PAIR})", [1028, 516, 260]),
        (f"poly_op (op = BITREV, {PAIR})", [260, 260, 132]),
        (f"poly_copy ({PAIR})", [260, 260, 132]),
        ("init (poly = 0)", [260, 260, 132]),
        ("poly_copy (poly_dst = 1, poly_src = 0)", [3076] * 3),
        ("bin_sample (prng = SHAKE-256, seed = r0, k = 8, poly = 0)", [2071] * 3),
    ],
)
def test_the_other_instructions_with_more_butterflies(body, cycles):
    assert [cost(body, chip)[0] for chip in (None, "butterflies=2", FOUR)] == cycles


def test_dual_ports_add_area_and_leakage_but_no_cycles_or_switching():
    single, dual = (
        sapphire_sim.describe_chip(chip).to_dict() for chip in (None, {"sram_ports": 2})
    )
    assert dual["area_kge"] - single["area_kge"] == pytest.approx(124)
    body = f"{TRANSFORM}\ninit (poly = 0)\npoly_copy ({PAIR})\npoly_op (op = BITREV, {PAIR})"
    built = cost(body)
    assert cost(body, {"sram_ports": 2} | SAME_LEAKAGE) == pytest.approx(built, rel=1e-12)
    added_uw = 1.1 * LEAKAGE_UA * 120.28 / 576.36  # The cache's share of the leakage doubles.
    assert cost(body, "sram_ports=2")[1] - built[1] == pytest.approx(added_uw * built[0] / 72e3)


@pytest.mark.parametrize(
    ("keys", "cache_kb", "constants_kb"),
    [
        ({}, 24, 15),
        ({"compressed_constants": False}, 24, 24),
        ({"cache_entries": 4096, "entry_bits": 13, "ntt_max_n": 512}, 6.5, 2.03),
        ({"cache_entries": 4096, "entry_bits": 14, "ntt_max_n": 512}, 7, 2.19),
    ],
)
def test_the_sizes_of_the_memories(keys, cache_kb, constants_kb):
    found = sapphire_sim.describe_chip(keys).to_dict()["sram_kb"]
    assert found == pytest.approx(cache_kb + constants_kb + 1.25, abs=0.005)


def test_the_papers_13_bits_cannot_hold_newhope():
    with pytest.raises(sapphire_sim.AssemblyError, match=r"12289 needs 14 bits.*entry_bits = 13"):
        run(TRANSFORM, WIDE, chip="entry_bits=13")
    assert cost(TRANSFORM, {"entry_bits": 14} | SAME_LEAKAGE) == pytest.approx(cost(TRANSFORM))


@pytest.mark.parametrize("q", PRIMES)
def test_the_configurable_multiplier_changes_only_the_multipliers_share(q):
    config, chip = f"config (n = 256, q = {q})\n", {"multiplier": "configurable"} | SAME_LEAKAGE
    bodies = [f"poly_op (op = {op}, poly_dst = 16, poly_src = 0)" for op in ("MUL", "ADD")]
    bodies.append("transform (mode = DIF_NTT, poly_dst = 16, poly_src = 0)")
    old, new = ([cost(body, each, config) for body in bodies] for each in (None, chip))
    assert [cycles for cycles, _ in new] == [cycles for cycles, _ in old]
    (mul, add, transform), (new_mul, new_add, new_transform) = (
        [nj for _, nj in each] for each in (old, new)
    )
    assert new_add == pytest.approx(add)
    assert 0.999 < (new_mul - add) / (mul - add) < 1.95
    assert 0.999 < new_transform / transform < 1.225


@pytest.mark.parametrize(
    ("generator", "cycles", "nj"),
    [
        ("shake", 2071, 239),
        ("chacha20", 2421, 289),
        ("aes-128", 4149, 349),
        ("aes-256", 5173, 436),
        ("trivium", 1589, 182),
    ],
)
def test_binomial_sampling_from_each_generator(generator, cycles, nj):
    body = "bin_sample (prng = SHAKE-256, seed = r0, k = 8, poly = 0)"
    found = cost(body, {"generator": generator} | SAME_LEAKAGE)
    assert found == (cycles, pytest.approx(nj, abs=1))


def steps_of(name, chip, **options):
    scheme = protocols.scheme(name, chip=chip, seed=1, **options)
    keys = scheme.keygen()
    if hasattr(scheme, "sign"):
        signed = scheme.sign(keys.secret_key, bytes(59))
        return {"verify": scheme.verify(keys.public_key, bytes(59), signed.signature)}
    sent = scheme.encaps(keys.public_key)
    return {
        "keygen": keys,
        "encaps": sent,
        "decaps": scheme.decaps(keys.secret_key, sent.ciphertext),
    }


FIVE = ["NewHope-512", "NewHope-1024", "Kyber-v1-512", "Kyber-v1-768", "Kyber-v1-1024"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*FIVE, *(f"Dilithium-{n}" for n in ("I", "II", "III", "IV"))])
def test_without_keccak_a_step_grows_as_in_the_papers_software(name):
    rows = [row for row in table("measurements/chip_software.csv") if row["protocol"] == name]
    cycles = {
        (r["step"], r["variant"]): float(r["value"]) for r in rows if r["quantity"] == "total"
    }
    built, without = (steps_of(name, chip) for chip in (None, "keccak=false"))
    for step, done in built.items():
        published = cycles[step, "software"] - cycles[step, "software+keccak"]
        assert without[step].cost.cycles - done.cost.cycles == pytest.approx(published, rel=0.01)


@pytest.mark.slow
def test_dma_saves_12_to_44_percent_of_the_papers_steps_and_nothing_on_the_core():
    measured = {
        (row["protocol"], row["step"]): sum(int(row[part]) for part in ("write", "imem", "read"))
        for row in table("measurements/chip_pke_breakdown.csv")
        if row["variant"] == "opt"
    }
    savings = []
    for name in FIVE:
        pke, costs = SchemeTarget.create(name, method="paper").scheme.pke, []
        for chip in None, "dma=true":
            hosts = [Host(chip=chip) for _ in range(3)]
            pk, sk = pke.keygen_from_seed(hosts[0], bytes(32))
            pke.decrypt(hosts[2], sk, pke.encrypt(hosts[1], pk, bytes(32), bytes(32)))
            costs.append([host.cost() for host in hosts])
        for step, old, new in zip(("keygen", "encrypt", "decrypt"), *costs, strict=True):
            assert new.breakdown["core"] == old.breakdown["core"]
            savings.append((old.cycles - new.cycles) / measured[name, step])
    assert (round(100 * min(savings)), round(100 * max(savings)), len(savings)) == (12, 44, 15)


VALUE_PRESERVING = [
    {"butterflies": 2},
    FOUR | {"sram_ports": 2, "dma": True, "program_words": 1024},
    HALF_RATE | {"multiplier": "configurable", "compressed_constants": False},
    {"cycles.poly_modular.mul.per_coefficient": 3, "current_ua.control": 2000},
]
REGISTERS = ["r0", "r1", "reg", "tmp", "c0", "c1", "flag"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_programs_give_the_same_values_on_variants(seed):
    program, slots = sound_program(seed)
    keep = [*slots, *REGISTERS]
    built = run_batch(program, 4, seed=seed, keep=keep)
    for chip in VALUE_PRESERVING:
        batch = run_batch(program, 4, seed=seed, keep=keep, chip=chip)
        assert all((batch.kept[what] == built.kept[what]).all() for what in keep)
        assert batch.instructions.tolist() == built.instructions.tolist()
        alone = sapphire_sim.run(program, seed=seed, iteration=2, chip=chip)
        assert (alone.cycles, alone.energy_nj) == (batch.cycles[2], batch.energy_nj[2])
        assert alone.energy_nj != built.energy_nj[2]


def test_a_measured_voltage_point_moves_the_curve():
    chip = {"max_fmhz": {"1.1": 100, "1.3": 140}, "leakage_ua": {"1.1": 500}}
    assert [OperatingPoint(vdd=vdd, chip=chip).fmhz for vdd in (0.68, 1.1, 1.2)] == [12, 100, 120]
    slow = run("nop", chip=chip, fmhz=1e-6)
    assert slow.power_uw == pytest.approx(1.1 * 500, rel=1e-6)


def test_a_measured_idle_current_is_what_more_butterflies_save():
    idle = {"current_ua.control": 4000} | SAME_LEAKAGE
    one, two = (transform_alone(idle | {"butterflies": each})[1] for each in (1, 2))
    assert one - two == pytest.approx((5133 - 2573) * 4000 * 1.1 / 72e3, rel=2e-3)
