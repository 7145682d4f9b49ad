"""The cycle-by-cycle view of variants. Expected values come from the manual's rules."""

import collections
import functools
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import vcdvcd
from Crypto.Cipher import AES
from helpers import source, write

import sapphire_sim
from sapphire_sim import InputError, Probe, RunError
from sapphire_sim.asm.program import object_code
from sapphire_sim.chip.variants import variant
from sapphire_sim.core.state import State
from sapphire_sim.datapath.memory import sram_of
from sapphire_sim.datapath.schedules import waves_of
from sapphire_sim.datapath.signals import IDLE, signals_of
from sapphire_sim.isa.architecture import Ring

Q, CDT, SEED = 12289, (100, 300, 511), bytes(range(32))
STATEMENTS = [
    "transform (mode = DIF_NTT, poly_dst = 3, poly_src = 1)",
    "transform (mode = DIT_INTT, poly_dst = 0, poly_src = 2)",
    "mult_psi (poly = 1)",
    "poly_op (op = MUL, poly_dst = 3, poly_src = 1)",
    "poly_op (op = CONST_XOR, poly_dst = 2, poly_src = 1)",
    "poly_op (op = BITREV, poly_dst = 2, poly_src = 0)",
    "poly_copy (poly_dst = 1, poly_src = 2)",
]
SAMPLERS = [
    "bin_sample (prng = SHAKE-128, seed = r1, c0 = 1, c1 = 2, k = 17, poly = 2)",
    "cdt_sample (prng = SHAKE-256, seed = r1, r = 10, poly = 0)",
]
MEMORIES = [
    {"butterflies": butterflies, "srams_per_bank": srams, "sram_ports": ports}
    for butterflies, srams, ports in itertools.product(
        (1, 2, 4, 16, 64), (1, 2, 4, 8, 16, 32, 64), (1, 2)
    )
    if srams * ports >= max(2, butterflies)
]
NTT = "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)"


def name_of(settings):
    return "-".join(map(str, settings.values()))


def viewed(statement, settings, n=64, q=Q):
    """Gives the phases on a cache of four slots, its contents before, and a plain run's result."""
    chip = variant({"cache_entries": 4 * n, **settings})
    text = source(statement, f"config (n = {n}, q = {q})\n")
    program = sapphire_sim.assemble(text, cdt=CDT, chip=chip)
    state = State(chip, CDT, print)
    state.configure(Ring(n, q))
    state.cache[:] = np.random.default_rng(n).integers(q, size=4 * n)
    state.registers |= (registers := {"r1": SEED, "reg": 5})
    instruction = object_code(program).statements[1].instruction
    polys = dict(enumerate(state.cache.reshape(4, n)))
    result = sapphire_sim.run(program, polys=polys, registers=registers)
    return instruction, waves_of(instruction, state), state, result


def sram_by_the_manual(entries, n, srams):
    index, bank = entries % n, entries // (2 * n)
    highest = 2 * index // n
    if srams <= 2:
        return bank * srams + (highest ^ index % 2) * (srams - 1)
    return bank * srams + highest * srams // 2 + index % (srams // 2)


def replay(statement, settings, n):
    """Plays the accesses on a plain memory, cycle by cycle, and counts each SRAM's ports."""
    instruction, phases, state, result = viewed(statement, settings, n)
    design, memory = state.chip.design, state.cache.copy()
    assert sum(phase.cycles for phase in phases) == result.cycles - 4
    for phase in phases:
        entries = np.array(list(phase.entries.values())).T
        values = np.array([phase.signals[port] for port in phase.entries]).T
        is_write = np.array([port.startswith("write") for port in phase.entries])
        cycles, ports = (entries != IDLE).nonzero()
        srams = sram_by_the_manual(entries[cycles, ports], n, design.srams_per_bank)
        assert np.bincount(cycles * 128 + srams).max() <= design.sram_ports, statement
        for places, data in zip(entries, values, strict=True):
            reads, writes = ((places != IDLE) & each for each in (~is_write, is_write))
            assert (memory[places[reads]] == data[reads]).all()
            memory[places[writes]] = data[writes]
        signals = signals_of(design)
        assert not any(int(each.max()) >> signals[k].bits for k, each in phase.signals.items())
    for slot, poly in enumerate(memory.reshape(4, n)):
        assert slot in instruction.clobbers() or (poly == result.poly(slot)).all()


@pytest.mark.slow
@pytest.mark.parametrize("settings", MEMORIES, ids=name_of)
def test_no_sram_lacks_a_port_and_the_result_comes_in_the_formulas_cycles(settings):
    for n, statement in itertools.product((64, 128), STATEMENTS):
        replay(statement, settings | {"entry_bits": 14}, n)


@pytest.mark.parametrize("generator", ["aes-128", "aes-256", "chacha20", "trivium"])
@pytest.mark.parametrize("statement", SAMPLERS)
def test_a_sampler_follows_its_generator(statement, generator):
    replay(statement, {"generator": generator, "cycles.prefix.load": 5}, 64)


def test_the_samplers_words_are_the_ciphers_and_come_after_each_blocks_wait():
    statement = "bin_sample (prng = SHAKE-256, seed = r1, k = 8, poly = 0)"
    _, (phase,), *_ = viewed(statement, {"generator": "aes-256"})
    (cycles,) = phase.signals["random_0"].nonzero()
    stream = AES.new(SEED, AES.MODE_CTR, nonce=b"").encrypt(bytes(256))
    assert phase.signals["random_0"][cycles].tolist() == np.frombuffer(stream, ">u4").tolist()
    assert np.diff(cycles)[:8].tolist() == [1, 1, 1, 17] * 2


@pytest.mark.parametrize("srams", [1, 2, 8, 64])
def test_every_entry_has_its_own_place(srams):
    chip, entries = variant({"srams_per_bank": srams, "cache_entries": 256}), np.arange(256)
    found, addresses = sram_of(entries, 64, chip)
    assert (found == sram_by_the_manual(entries, 64, srams)).all()
    assert sorted(found * (128 // srams) + addresses) == list(range(256))


def test_two_butterflies_pair_j_with_j_xor_1_plus_a_quarter():
    _, (phase, _), *_ = viewed(STATEMENTS[0], {"butterflies": 2})
    first, second = (phase.entries[port][3:19] % 64 for port in ("read_0", "read_2"))
    assert second.tolist() == (((first ^ 1) + 16) % 32).tolist()
    assert sorted([*first, *second]) == list(range(32))


@pytest.mark.parametrize("q", [65537, 1 << 15, 1 << 23])
def test_a_configurable_multiplier_takes_barretts_steps_in_the_same_cycles(q):
    kinds = ({"multiplier": kind} for kind in ("both", "configurable"))
    (built,), (general,) = (viewed(STATEMENTS[3], each, q=q)[1] for each in kinds)
    k = 2 * q.bit_length()
    quotients = [z * (2**k // q) >> k for z in general.signals["product"].tolist()]
    assert general.signals["quotient"].tolist() == quotients and any(quotients)
    assert "quotient" not in built.signals and built.cycles == general.cycles


def test_a_waveform_has_the_variants_pins_and_its_name_as_text(cli):
    body = f"""bin_sample (prng = SHAKE-256, seed = r1, k = 4, poly = 0)
        {NTT.replace("64", "2")}
        mult_psi (poly = 2)"""
    write("p.s", source(body))
    keys = "butterflies = 4\nsram_ports = 2\ncache_entries = 256\nentry_bits = 13"
    write("c.toml", f'name = "Ré $end $var"\n{keys}')
    assert cli("p.s", "--chip=c.toml", "--vcd=w.vcd", "--fmhz=50").status == 0
    comment = Path("w.vcd").read_text("ascii").splitlines()[0]
    assert comment.startswith(r"$comment Chip: R\xe9 \x24end \x24var, which is Sapphire with")
    assert "Cycles, assumed" in comment and comment.count("$") == 2
    waves, result = vcdvcd.VCDVCD("w.vcd"), sapphire_sim.run("p.s", chip="c.toml")
    assert waves.endtime == 20_000 * result.cycles
    names = "cache.right_3b.data", "cache.left_0a.address", "multiplier.product_3", "memory.read_7"
    assert [int(waves[f"sapphire.{name}"].size) for name in names] == [13, 5, 26, 13]
    written = {}
    for time, sram, port in itertools.product(range(0, waves.endtime, 20_000), range(4), "ab"):
        pins = (f"sapphire.cache.right_{sram}{port}.{pin}" for pin in ("write", "address", "data"))
        is_write, address, data = (waves[pin][time] for pin in pins)
        if is_write == "1":
            written[32 * (sram // 2) + 2 * int(address, 2) + sram % 2] = int(data, 2)
    assert [written[index] for index in range(64)] == result.poly(2).tolist()


REFUSED = [
    (["srams_per_bank=1"], "srams_per_bank = 1 and sram_ports = 1: .* rate of 0.5"),
    (["butterflies=3", "srams_per_bank=8"], "butterflies = 3: .* rate of 3"),
    (["cycles.transform.per_stage=4"], "cycles.transform.per_stage = 4: .* in 239 cycles"),
    (["cycles.transform.even_stages.fixed=9"], "cycles.transform.even_stages.fixed = 9: "),
    # This has Sapphire's cycles, but not its one butterfly.
    (["butterflies=2", "cycles.transform.per_butterfly=1"], "cycles.transform.per_butterfly = 1"),
]


@pytest.mark.filterwarnings("ignore:butterflies")
@pytest.mark.parametrize(("chip", "message"), REFUSED)
def test_what_has_no_schedule_is_refused_by_its_key_but_only_if_it_runs(cli, chip, message):
    sampler = "bin_sample (prng = SHAKE-256, seed = r1, k = 4, poly = 0)"
    write("runs.s", source(f"{sampler}\n{NTT}"))
    write("skips.s", source(f"{sampler}\nend\n{NTT}"))
    with pytest.raises(RunError, match=f"runs.s:3:1: .* cannot follow {message}"):
        Probe("runs.s", vary="r1", chip=chip)
    assert Probe("runs.s", vary="r1", chip=chip, until=3, seed=1).test(100).leaks
    options = [f"--chip={each}" for each in chip]
    refused, followed = (cli(name, "--vcd=w.vcd", *options) for name in ("runs.s", "skips.s"))
    assert (refused.status, followed.status) == (2, 0) and "cannot follow" in refused.err


@pytest.mark.parametrize(
    "chip", [["butterflies=2"], ["butterflies=8", "srams_per_bank=16"], ["generator=aes-128"]]
)
def test_the_mean_of_the_traces_is_the_variants_energy(chip):
    text = source(f"bin_sample (prng = SHAKE-256, seed = r1, k = 4, poly = 1)\n{NTT}")
    batches = list(Probe(text, random=[0, "r1"], noise_uw=0, seed=1, chip=chip).traces(256))
    powers = np.vstack([batch.samples * batch.uw_per_step for batch in batches])
    result = sapphire_sim.run(text, chip=chip)
    assert powers.shape == (256, result.cycles)
    assert powers.mean() == pytest.approx(result.power_uw, rel=0.005)


def test_a_signals_name_without_its_number_stands_for_every_butterflys():
    probe = functools.partial(
        Probe, source("mult_psi (poly = 0)"), vary=0, noise_uw=0, seed=1, chip="butterflies=2"
    )

    def traces(**options):
        return next(probe(**options).traces(4)).samples.tolist()

    both = traces(signals="product")
    assert both == traces(signals=["product_0", "product_1"]) != traces(signals="product_0")
    with pytest.raises(KeyError, match="this chip has product_0, product_1"):
        probe(model=lambda signals: signals["product"])
    with pytest.raises(InputError, match="no signal 'sampler' on Sapphire with keccak = false"):
        probe(signals="sampler", chip="keccak=false")


def test_saved_traces_name_their_chip():
    Probe(source(NTT), vary=0, chip="butterflies=2").test(100, save="out")
    index = json.loads(Path("out/traces.json").read_text())
    assert index["chip"]["changes"] == {"butterflies": 2}
    assert collections.Counter(each["stop"] - each["start"] for each in index["windows"]) == {
        2: 2,
        3 + 17 * 6: 1,
        64 // 4 + 4: 1,
    }
    assert np.load("out/traces.npy").shape == (100, 4 + 105 + 20)
