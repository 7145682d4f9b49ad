"""`Host`, its bus and its ledger."""

import dataclasses
import json
import math
import pickle

import numpy as np
import pytest
from Crypto.Hash import SHA3_224, SHA3_256, SHA3_384, SHA3_512, SHAKE128, SHAKE256
from helpers import CONFIG, run, source, table
from hypothesis import given
from hypothesis import strategies as st

from sapphire_sim import Host, InputError, RunError
from sapphire_sim.soc.host.actions import ACTIONS

RAMP = np.arange(64)
TRANSFORM = "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)"


def loaded(body="nop", config=CONFIG, **options):
    host = Host(**options)
    host.load(source(body, config))
    return host


def test_a_launch_gives_what_a_run_gives():
    body = """bin_sample (prng = SHAKE-256, seed = r1, k = 4, poly = 64)
        poly_op (op = MUL, poly_dst = 0, poly_src = 64)
        reg = sum_elems (poly = 0)
        flag = compare (c1, 9)
        sha3_256_absorb (poly = 0)
        r0 = sha3_256_digest
        print (r0)"""
    seed = bytes(range(32))
    expected = run(body, polys={0: RAMP}, registers={"r1": seed, "c1": 7})
    host = loaded(body)
    host.write_poly(0, RAMP)
    host.write_seed("r1", seed)
    host.write_register("c1", 7)
    host.launch()
    assert (host.read_poly(0) == expected.poly(0)).all()
    assert host.read_seed("r0") == expected.registers["r0"]
    assert [host.read_register(r) for r in ("reg", "flag")] == [expected.registers["reg"], -1]
    assert host.cost().breakdown["core"] == expected.cycles
    assert host.cost().energy_breakdown_nj["core"] == pytest.approx(expected.energy_nj)


def test_the_ledger_by_hand():
    constants = {row["name"]: float(row["value"]) for row in table("model/host.csv")}

    def cycles(**counts):
        return sum(math.ceil(count * constants[name]) for name, count in counts.items())

    host = loaded("init (poly = 3)")  # three words
    host.write_poly(0, host.unpack(bytes(80), 10))
    host.launch()
    host.pack(host.read_poly(0), 4, compress=True)
    host.sha3(256, bytes(136))
    host.equal(bytes(9), bytes(9))
    cost = host.cost()
    assert cost.breakdown == {
        "core": 2 + 20 + 2,
        "keccak": cycles(keccak_block=2),
        "bus": cycles(program_word=3, launch=1, bus_word=2 * 64),
        "host": cycles(unpack=64, compress=64, pack=64, byte=9),
    }
    assert (cost.program_words, cost.cache_entries) == (3, 128)
    # The power model's leakage fit is 3.4 uA below the measurement at 1.1 V.
    for part, power in ("keccak", "hashing_power"), ("bus", "transfer_power"):
        energy_nj = constants[power] * cost.breakdown[part] / 72
        assert cost.energy_breakdown_nj[part] == pytest.approx(energy_nj, rel=0.002)
    slow = cost.at(vdd=0.68)
    assert (slow.cycles, slow.time_us) == (cost.cycles, cost.cycles / 12)
    assert slow.energy_nj < cost.energy_nj / 2


@pytest.mark.parametrize(
    "call",
    [
        lambda host: host.load(source("reg = 1")),
        Host.launch,
        lambda host: host.write_poly(0, RAMP),
        lambda host: host.read_poly(0),
        lambda host: host.write_seed("r0", 1),
        lambda host: host.read_seed("r1"),
        lambda host: host.write_register("tmp", 1),
        lambda host: host.read_register("c0"),
        lambda host: host.sha3(512, b""),
        lambda host: host.shake128(b"", 1),
        lambda host: host.shake256(b"", 1),
        lambda host: host.random_bytes(1),
        lambda host: host.pack([1], 1),
        lambda host: host.unpack(b"a", 1),
        lambda host: host.equal(b"a", b"a"),
        lambda host: host.charge("arithmetic", 1),
    ],
)
def test_nothing_is_free(call):
    host = loaded()
    host.cost(reset=True)
    assert (host.cost().cycles, host.cost().energy_nj) == (0, 0)
    call(host)
    assert host.cost().cycles > 0


def test_every_constant_is_marked_and_used():
    rows = table("model/host.csv")
    assert {row["kind"] for row in rows} == {"measured", "fitted", "assumed"}
    used = {name for action in ACTIONS.values() for name in (action.priced_as, action.power)}
    of_variants = {"software_permutation", "awake"}
    assert {row["name"] for row in rows if row["source"]} == used - of_variants


def test_a_program_that_is_there_is_not_loaded_again_and_the_cache_is_kept():
    host = loaded("c0 = c0 + 1")
    host.write_poly(5, RAMP)
    for body in "c0 = c0 + 1", "c0 = c0 + 1", "nop\nc0 = c0 + 10", "c0 = c0 + 1":
        host.load(source(body))
        host.launch()
    assert host.cost().actions["program_word"] == 3 + 4 + 3
    assert (host.read_register("c0"), host.read_poly(5).tolist()) == (13, RAMP.tolist())


def test_cshake_gives_nists_samples_and_its_string_takes_a_block():
    host, data, string = Host(), bytes(range(4)), b"Email Signature"
    assert host.shake128(data, 4, customization=string) + host.squeeze(4) == bytes.fromhex(
        "C1C36925B6409A04"
    )
    assert host.shake256(data, 8, customization=string) == bytes.fromhex("D008828E2B80AC9D")
    assert host.cost(reset=True).actions == {"keccak_block": 4}
    for size, blocks in (161, 2), (162, 3):  # seven bytes come before a string so long
        host.shake128(b"", 1, customization=bytes(size))
        assert host.cost(reset=True).actions == {"keccak_block": blocks}


def test_slots_by_name_rows_and_another_n():
    host = Host()
    host.load("`define KEY BASE + 2\n`define BASE 8\n" + source("nop"))
    host.write_poly("KEY", [RAMP, -RAMP])
    assert host.read_poly(5, n=128).tolist() == [*RAMP, *(-RAMP % 7681)]
    assert host.read_poly("BASE", count=4).shape == (4, 64)
    assert host.cost().cache_entries == 128
    host.write_poly(0, [-1] * 128, n=128, q=3329)
    assert set(host.read_poly(1)) == {3328}


def test_the_cdt_goes_over_the_bus():
    body = "cdt_sample (prng = SHAKE-256, seed = r0, r = 8, poly = 0)"
    host = Host()
    for entries in [10, 90, 120], [70, 127]:
        host.load(source(body), cdt=entries)
        host.launch()
        assert (host.read_poly(0) == run(body, cdt=entries).poly(0)).all()
    assert host.cost().actions["bus_word"] == 3 + 2 + 2 * 64


@pytest.mark.parametrize("size", [0, 71, 72, 135, 136, 167, 168, 1000])
def test_keccak_and_its_blocks(size):
    data = bytes(i % 251 for i in range(size))
    for bits, theirs in (224, SHA3_224), (256, SHA3_256), (384, SHA3_384), (512, SHA3_512):
        host = Host()
        assert host.sha3(bits, data) == theirs.new(data).digest()
        assert host.cost().actions == {"keccak_block": size // (200 - bits // 4) + 1}
    for method, theirs, rate in (Host.shake128, SHAKE128, 168), (Host.shake256, SHAKE256, 136):
        host = Host()
        stream = method(host, data, 10) + host.squeeze(rate - 10)
        assert host.cost().actions == {"keccak_block": size // rate + 1}
        stream += host.squeeze(1) + host.squeeze(3 * rate)
        assert stream == theirs.new(data).read(4 * rate + 1)
        assert host.cost().actions == {"keccak_block": size // rate + 5}


def test_there_is_one_keccak_state():
    host = loaded("sha3_256_absorb (r0)")
    host.shake128(b"", 1)
    host.launch()
    with pytest.raises(InputError, match="no hash is in progress"):
        host.squeeze(1)
    with pytest.warns(RuntimeWarning, match="destroys the message"):
        host.sha3(256, b"")
    with pytest.raises(InputError, match="only SHAKE"):
        host.squeeze(1)


@given(st.integers(1, 24), st.data())
def test_packing_is_a_little_endian_number(bits, data):
    values = data.draw(st.lists(st.integers(0, 2**bits - 1), max_size=40))
    number = sum(value << bits * i for i, value in enumerate(values))
    packed = Host().pack(values, bits)
    assert packed == number.to_bytes(-(-len(values) * bits // 8), "little")
    assert Host().unpack(packed, bits).tolist()[: len(values)] == values


def test_compression_on_the_host():
    host, x = loaded(), np.arange(7680)
    y = host.unpack(host.pack(x, 5, compress=True), 5)
    assert (y == np.floor(x * 32 / 7681 + 0.5) % 32).all()
    assert (host.unpack(host.pack(y, 5), 5, decompress=True) == np.floor(y * 7681 / 32 + 0.5)).all()


def test_random_bytes():
    assert Host(seed=1).random_bytes(9) == Host(seed=1).random_bytes(9) != Host().random_bytes(9)
    assert Host(randombytes=bytes).random_bytes(3) == b"\0\0\0"
    with pytest.raises(InputError, match="asked for 3 bytes, and gave 1"):
        Host(randombytes=lambda count: b"x").random_bytes(3)


def test_junk_warns_whoever_reads_it_until_the_host_overwrites_it():
    host = loaded(TRANSFORM + "\nmult_psi (poly = 64)")
    host.launch()
    with pytest.warns(RuntimeWarning, match="polynomial was clobbered") as caught:
        assert host.read_poly(0).any()
    assert caught[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="tmp was clobbered"):
        host.read_register("tmp")
    with pytest.warns(RuntimeWarning, match="by the transform at <string>:2,"):
        host.launch()
    host.load(source("nop\nreg = max (poly = 0)\nreg = tmp"))
    host.write_register("tmp", 5)
    with pytest.warns(RuntimeWarning, match="<string>:3:1: .* transform in an earlier program"):
        host.launch()
    host.write_poly(0, RAMP)
    host.launch()
    assert (host.read_register("reg"), host.read_poly(0).tolist()) == (5, RAMP.tolist())


def test_a_value_of_q_or_more_warns_when_it_is_used():
    host = loaded("mult_psi (poly = 0)")
    host.write_poly(0, RAMP + 7680)
    with pytest.warns(RuntimeWarning, match="not below q = 7681"):
        host.launch()


def test_the_assemblers_warnings_are_passed_on():
    with pytest.warns(RuntimeWarning, match="never uses"):
        Host().load(source("nop"), defines={"RNAK": 3})


def test_256_words_fit_and_257_are_refused_with_their_size():
    host = loaded("nop\n" * 254)
    with pytest.raises(InputError, match="has 257 words, and the chip holds 256"):
        host.load(source("nop\n" * 255))
    host.launch()
    assert host.cost().breakdown["core"] == 512


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda host: host.write_poly(127, [RAMP] * 2), "need 8,256 entries, .* holds 8,192"),
        (lambda host: host.read_poly(4, n=2048), "need 10,240 entries"),
        (lambda host: host.read_poly(-1), "a slot must be"),
        (lambda host: host.read_poly("KYE"), "no number 'KYE'"),
        (lambda host: host.read_poly(0, n=100), "n must be 64"),
        (lambda host: host.write_poly(0, RAMP[1:]), "63 value"),
        (lambda host: host.write_poly(0, np.arange(128)), "128 value"),
        (lambda host: host.write_poly(0, RAMP / 2), "not an integer"),
        (lambda host: host.write_poly(0, RAMP << 24), "more than 24 bits"),
        (lambda host: host.write_seed("r2", 0), "r0 or r1"),
        (lambda host: host.write_seed("r0", bytes(31)), "31 bytes"),
        (lambda host: host.write_register("r0", 0), "write_seed"),
        (lambda host: host.write_register("c0", 65536), "0 to 65535"),
        (lambda host: host.sha3(b"a key", 256), "bits, not bytes$"),
        (lambda host: host.sha3(RAMP, 256), "not ndarray"),
        (lambda host: host.write_register(RAMP, "c0"), "not ndarray"),
        (lambda host: host.read_poly(0, n=RAMP), "not ndarray"),
        (lambda host: host.sha3(128, b""), "224, 256"),
        (lambda host: host.shake128("text", 1), "must be bytes"),
        (lambda host: host.shake256(b"", -1), "a length must be"),
        (lambda host: host.pack([16], 4), "cannot pack 16 at index 0"),
        (lambda host: host.pack([0, -1], 4, compress=True), "cannot pack -1 at index 1"),
        (lambda host: host.unpack(b"", 25), "bits must be"),
        (lambda host: host.charge("nothing", 1), "an action is"),
        (lambda host: host.charge("byte", -1), "count must be"),
        (lambda host: host.load(source("random (r0)")), "random is the simulator's"),
        (lambda host: host.load("newhope_512"), "no word on the chip"),
    ],
)
def test_bad_input_is_refused_and_costs_nothing(call, message):
    host = loaded()
    before = host.cost()
    with pytest.raises(InputError, match=message):
        call(host)
    assert host.cost() == before


def test_a_host_needs_a_program_first():
    with pytest.raises(InputError, match=r"call load\(\) first"):
        Host().launch()
    with pytest.raises(InputError, match="first load a program"):
        Host().write_poly(0, RAMP)


def test_faults_name_their_line():
    gate = "clock_config (keccak = GATE, ntt = GATE, sampler = GATE)"
    with pytest.raises(RunError, match=r"<string>:4:1: error: .* gated"):
        loaded(f"print (reg)\n{gate}\n{TRANSFORM}").launch()
    with pytest.raises(RunError, match="still running after 50 instructions"):
        loaded("again: if (flag == 0) goto again", max_instructions=50).launch()


def test_no_rows_can_be_read_from_the_very_end_of_the_cache():
    assert loaded().read_poly(128, count=0).shape == (0, 64)


def test_a_cost_is_plain_data():
    host = loaded()
    host.launch()
    cost = host.cost()
    assert json.loads(json.dumps(dataclasses.asdict(cost)))["cycles"] == cost.cycles
    assert len(pickle.dumps(cost)) < 1000
