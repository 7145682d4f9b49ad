"""The cycle-by-cycle view: its memories, its arithmetic, its power, and its waveforms."""

import collections
import functools
from pathlib import Path

import numpy as np
import pytest
import vcdvcd
from helpers import source, table, write

import sapphire_sim
from sapphire_sim import Probe
from sapphire_sim.asm.program import object_code
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.core import reference
from sapphire_sim.core.lanes import LaneCore
from sapphire_sim.core.state import State
from sapphire_sim.datapath import arithmetic
from sapphire_sim.datapath.activity import Activity
from sapphire_sim.datapath.memory import sram_of
from sapphire_sim.datapath.schedules import SCHEDULES, waves_of
from sapphire_sim.datapath.signals import IDLE, signals_of
from sapphire_sim.isa.architecture import Ring

SIGNALS = signals_of(sapphire().design)
CDT = (100, 300, 300, 480, 511)
SEED = bytes(range(32))
OPERATIONS = {
    "ADD": "add_sub",
    "SUB": "add_sub",
    "MUL": "mul",
    "BITREV": "bitrev",
    **dict.fromkeys(("CONST_ADD", "CONST_SUB"), "const_add_sub"),
    **{f"CONST_{op}": f"const_{op.lower()}" for op in ("MUL", "AND", "OR", "XOR")},
    **dict.fromkeys(("CONST_RSHIFT", "CONST_LSHIFT"), "const_shift"),
}
# Each with its power class. LEFT and RIGHT are a slot of each bank.
STATEMENTS = {
    **{
        f"transform (mode = {mode}, poly_dst = {dst}, poly_src = {src})": "transform"
        for mode, dst, src in (
            *((mode, "RIGHT", "LEFT") for mode in ("DIF_NTT", "DIT_NTT")),
            *((mode, "LEFT", "RIGHT") for mode in ("DIF_INTT", "DIT_INTT")),
        )
    },
    "mult_psi (poly = LEFT)": "mult_psi",
    "mult_psi_inv (poly = RIGHT)": "mult_psi",
    **{
        f"poly_op (op = {op}, poly_dst = RIGHT, poly_src = LEFT)": power_class
        for op, power_class in OPERATIONS.items()
    },
    "poly_copy (poly_dst = RIGHT, poly_src = LEFT)": "copy",
    "poly_copy (poly_dst = 0, poly_src = LEFT)": "copy",
    "bin_sample (prng = SHAKE-256, seed = r1, c0 = 3, c1 = 4, k = 8, poly = LEFT)": "bin_sample",
    "bin_sample (prng = SHAKE-128, seed = r1, k = 17, poly = RIGHT)": "bin_sample",
    "cdt_sample (prng = SHAKE-256, seed = r1, r = 10, poly = LEFT)": "cdt_sample",
    "cdt_sample (prng = SHAKE-128, seed = r1, r = 32, s = 2, poly = LEFT)": "cdt_sample",
}
RINGS = [(64, 7681), (128, 3329), (256, 8380417), (512, 65537), (1024, 12289), (2048, 16760833)]


def program_of(statement, n, q):
    text = statement.replace("LEFT", "1").replace("RIGHT", str(8192 // n - 1))
    return sapphire_sim.assemble(source(text, f"config (n = {n}, q = {q})\n"), cdt=CDT)


def viewed(statement, n, q, cache, reg=5):
    state = State(sapphire(), CDT, print)
    state.configure(Ring(n, q))
    state.cache[:], state.registers["r1"], state.registers["reg"] = cache, SEED, reg
    instruction = object_code(program_of(statement, n, q)).statements[1].instruction
    return instruction, waves_of(instruction, state)


@pytest.mark.parametrize(("n", "q"), RINGS)
@pytest.mark.parametrize("statement", STATEMENTS)
@pytest.mark.slow
def test_single_port_srams_give_the_fast_paths_result_in_its_cycles(statement, n, q):
    cache = np.random.default_rng(n).integers(q, size=8192)
    cache[n : n + 3], cache[-3:] = (0, q - 1, 2**24 - 1), (q - 1, 0, q)
    polys = dict(enumerate(cache.reshape(-1, n)))
    fast = sapphire_sim.run(
        program_of(statement, n, q), polys=polys, registers={"r1": SEED, "reg": 5}
    )
    instruction, phases = viewed(statement, n, q, cache)
    assert sum(phase.cycles for phase in phases) == fast.cycles - 4

    memory = cache.tolist()
    for phase in phases:
        accesses = collections.defaultdict(list)
        for port, entries in phase.entries.items():
            for cycle in np.flatnonzero(entries != IDLE).tolist():
                accesses[cycle].append((port, int(entries[cycle]), int(phase.signals[port][cycle])))
        for cycle in sorted(accesses):
            # The paper's section 3.3: the bank, and the index's highest and lowest bit.
            srams = [(at // 4096, at % n * 2 // n, at % 2) for _, at, _ in accesses[cycle]]
            assert len(set(srams)) == len(srams)
            for port, at, value in accesses[cycle]:
                assert port.startswith("write") or memory[at] == value
                memory[at] = value
        assert all(
            int(each.max()) >> SIGNALS[name].bits == 0 for name, each in phase.signals.items()
        )
    for slot, poly in enumerate(np.reshape(memory, (-1, n))):
        assert slot in instruction.clobbers() or (poly == fast.poly(slot)).all()


@pytest.mark.parametrize("n", [64, 2048])
def test_every_entry_has_its_own_place_in_eight_srams_of_1024(n):
    srams, addresses = sram_of(np.arange(8192), n, sapphire())
    assert sorted(srams * 1024 + addresses) == list(range(8192)) and addresses.max() == 1023
    assert srams[[0, 1, n // 2, n - 1, 4096]].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("mode", ["DIT_NTT", "DIF_NTT"])
def test_every_stage_has_the_papers_wiring(mode):
    statement = f"transform (mode = {mode}, poly_dst = RIGHT, poly_src = LEFT)"
    _, (phase, _) = viewed(statement, 64, 7681, 0)
    j = np.arange(32)
    taken, given = ((2 * j, 2 * j + 1), (j, j + 32))[:: 1 if mode == "DIT_NTT" else -1]
    for verb, indices in ("read", taken), ("write", given):
        for port, index in enumerate(indices):
            entries = phase.entries[f"{verb}_{port}"]
            banks, places = np.divmod(entries[entries != IDLE].reshape(6, 32), 4096)
            assert (places % 64 == index).all()
            assert ((np.arange(6) + (verb == "write")) % 2 == banks.T).all()


@pytest.mark.parametrize("row", table("measurements/barrett.csv"), ids=lambda row: row["q"])
def test_the_multiplier_has_barretts_values_with_the_papers_constants(row):
    q = int(row["q"])
    x, y = np.random.default_rng(q).integers(q, size=(2, 500), dtype=np.uint32)
    x[:2], y[:2] = (q - 1, 0), q - 1
    signals = {
        name: each.tolist() for name, each in arithmetic.multiply(sapphire(), x, y, q).items()
    }
    products = [a * b for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    expected = {"product": products, "reduced": [z % q for z in products]}
    if row["m"]:
        expected["quotient"] = [z * int(row["m"]) >> int(row["k"]) for z in products]
        expected["remainder"] = [z - (z * int(row["m"]) >> int(row["k"])) * q for z in products]
    assert signals == expected


@pytest.mark.parametrize("q", [2, 3, 2**15, 2**16, 2**23 + 1, 2**24 - 1])
def test_and_the_residue_under_any_modulus(q):
    x, y = np.random.default_rng(q).integers(q, size=(2, 500), dtype=np.uint32)
    x[0] = y[0] = q - 1
    assert (arithmetic.multiply(sapphire(), x, y, q)["reduced"] == x.astype(int) * y % q).all()


@pytest.mark.parametrize("q", [3, 3329, 7681, 12289, 2**15 - 1, 2**15])
def test_16_bits_give_the_multipliers_values_too(q):
    x, y = np.random.default_rng(q).integers(q, size=(2, 3, 100), dtype=np.uint32)
    x[:, 0] = y[:, 0] = q - 1
    for factors in y, y[0]:
        narrow = arithmetic.multiply(sapphire(), x.astype(np.uint16), factors.astype(np.uint16), q)
        np.testing.assert_equal(narrow, arithmetic.multiply(sapphire(), x, factors, q))
        assert (narrow["reduced"] == x * factors % q).all()


@pytest.mark.parametrize("q", [7681, 16760833])
@pytest.mark.parametrize("distance", [True, False])
def test_counting_as_signals_are_driven_equals_counting_their_waves(either_way, distance, q):
    state, random = LaneCore(sapphire(), CDT, print, 3), np.random.default_rng(q)
    state.configure(Ring(64, q))
    entries = random.integers(q, size=(3, state.chip.cache_entries))
    entries[1, -1] = 2**24 - 1
    state.place(0, entries)
    state.registers |= {"r1": [random.bytes(32) for _ in range(3)], "reg": np.c_[[1, 5, q - 1]]}
    for statement in STATEMENTS:
        instruction = object_code(program_of(statement, 64, q)).statements[1].instruction
        blank = functools.partial(Activity, SIGNALS, distance, 3)
        counted = SCHEDULES[instruction.spec.schedule](instruction, state, blank)
        for phase, waves in zip(counted, waves_of(instruction, state), strict=True):
            expected = np.zeros((3, waves.cycles), int)
            for values in waves.signals.values():
                before = np.concatenate([values[..., :1], values[..., :-1]], axis=-1)
                expected += np.bitwise_count(values ^ before if distance else values)
            assert (phase.counts == expected).all() and expected.any(), statement
            assert (phase.modelled == waves.modelled).all()


def test_a_users_model_gets_32_bits_under_a_small_modulus_too():
    _, (phase,) = viewed("mult_psi (poly = LEFT)", 64, 7681, 1)
    assert {values.dtype.name for values in phase.signals.values()} == {"uint32"}


def test_the_cdt_sampler_compares_every_entry_for_every_sample():
    _, (phase,) = viewed(
        "cdt_sample (prng = SHAKE-256, seed = r1, r = 10, poly = LEFT)", 64, 7681, 0
    )
    (comparing,) = phase.signals["table_entry"].nonzero()
    prng = reference.Prng("SHAKE-256", SEED, 0, 0)
    words = [prng.word() for _ in range(64)]
    assert phase.signals["table_entry"][comparing].tolist() == list(CDT) * 64
    assert (phase.signals["random_0"][comparing] == np.repeat(words, 5)).all()
    counts = [sum(entry < word % 512 for entry in CDT[:i]) for word in words for i in range(1, 6)]
    assert phase.signals["count_0"][comparing].tolist() == counts


@pytest.mark.slow
@pytest.mark.parametrize("model", ["distance", "weight"])
@pytest.mark.parametrize(("statement", "power_class"), STATEMENTS.items())
def test_the_mean_over_random_data_is_the_measured_power(statement, power_class, model):
    (current,) = (
        float(row["current_ua"])
        for row in table("measurements/currents.csv")
        if row["class"] == power_class and row["q"] in ("", "12289")
    )
    text = statement.replace("LEFT", "1").replace("RIGHT", "63")
    config = "config (n = 128, q = 12289)\n"
    body = f"reg = (poly = 2)[0]\n{text}"
    if "SHIFT" in statement:  # a shift by 0 to 13, with equal chances
        body = f"config (n = 128, q = 14)\nreg = sum_elems (poly = 2)\n{config}{text}"
    program = sapphire_sim.assemble(source(body, config), cdt=CDT)
    (instruction,) = (s.instruction for s in object_code(program).statements[-2:-1])
    inputs = {2, *(place for place in instruction.reads() if place in (1, 63, "r1"))}
    probe = Probe(program, random=sorted(inputs, key=str), model=model, noise_uw=0, seed=1)
    cycles = sum(phase.cycles for phase in viewed(statement, 128, 12289, 0)[1])
    means = [
        b.samples[:, -2 - cycles : -2].mean(axis=1) * b.uw_per_step for b in probe.traces(1024)
    ]
    means = np.concatenate(means)
    # One `reg` serves a whole polynomial, so those means are the less sure.
    assert means.mean() == pytest.approx(1.1 * current, rel=0.04 if "CONST" in text else 0.004)
    assert means.std() > 0


def test_distance_and_weight_by_hand():
    program = source("poly_copy (poly_dst = 1, poly_src = 0)")
    values = np.array([0b111, 0b1, 0b1111_0000] + [0] * 61)

    def switching(**options):
        probe = Probe(program, vary={0: values}, noise_uw=0, signals="read_0", **options)
        samples = next(probe.traces(1)).samples[0, 5:14].astype(float)
        return np.rint(3 * (samples - samples.min()) / (samples[0] - samples.min())).tolist()

    assert switching(model="weight") == [3, 0, 0, 1, 0, 0, 4, 0, 0]
    assert switching(model="distance") == [3, 3, 0, 1, 1, 0, 4, 4, 0]


PRODUCT = """bin_sample (prng = SHAKE-256, seed = r1, k = 4, poly = 0)
rej_sample (prng = SHAKE-128, seed = r0, poly = 1)
transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)
poly_op (op = MUL, poly_dst = 1, poly_src = 64)"""


def test_an_independent_parser_reads_the_waveform_back(cli):
    write("p.s", source(PRODUCT))
    report = cli("p.s", "--vcd", "w.vcd", "--fmhz", 50, "--json").json
    waves, result = vcdvcd.VCDVCD("w.vcd"), sapphire_sim.run("p.s")
    assert (waves.timescale["unit"], waves.endtime) == ("ps", 20_000 * result.cycles)
    edges = [time for time, level in waves["sapphire.clock"].tv if level == "1"]
    assert edges == list(range(0, waves.endtime, 20_000))

    def column(name):
        return [waves[f"sapphire.{name}"][time] for time in edges]

    lines, modelled = ([int(x, 2) for x in column(name)] for name in ("line", "modelled"))
    assert collections.Counter(lines)[4] == 3 + 33 * 6 + 20 and lines == sorted(lines)
    assert {line for line, flag in zip(lines, modelled, strict=True) if flag} == {2, 4, 5}
    assert int(column("mnemonic")[lines.index(4)], 2).to_bytes(7, "big") == b"DIF_NTT"
    products, powers = column("multiplier.product"), np.array(column("power_uw"), float)
    assert {products[at] for at, line in enumerate(lines) if line == 3} == {"x"}
    assert powers.mean() == pytest.approx(report["power_uw"], rel=0.05)

    written = {}
    for bank, sram in np.ndindex(2, 4):
        scope = f"cache.{('left', 'right')[bank]}_{sram}"
        pins = (column(f"{scope}.{pin}") for pin in ("write", "address", "data"))
        for is_write, address, data in zip(*pins, strict=True):
            if is_write == "1":
                slot, row = divmod(int(address, 2), 16)
                written[64 * bank + slot, 32 * (sram // 2) + 2 * row + sram % 2] = int(data, 2)
    for slot in 1, 64:
        assert [written[slot, index] for index in range(64)] == result.poly(slot).tolist()


def test_a_waveform_changes_no_result_even_of_junk(cli):
    write("p.s", source(f"{PRODUCT}\nmult_psi (poly = 0)\nreg = sum_elems (poly = 0)"))
    plain, followed = (cli("p.s", "--seed=1", "--json", *more) for more in ([], ["--vcd=w.vcd"]))
    assert plain == followed and "junk" in plain.err


def test_a_fault_keeps_the_waveform_so_far_and_a_bad_name_loses_nothing(cli):
    write("p.s", source('mult_psi (poly = 0)\nload (poly = 0, "missing")'))
    assert cli("p.s", "--vcd", "w.vcd", "--fmhz=50").status == 2
    assert vcdvcd.VCDVCD("w.vcd").endtime == (2 + 68) * 20_000
    write("notes.txt", "mine")
    for name, message in ("notes.txt", "must end in .vcd"), ("notes.txt/w.vcd", "cannot write"):
        done = cli("p.s", "--vcd", name)
        assert done.status == 2 and message in done.err
    assert sorted(path.name for path in Path().iterdir()) == ["notes.txt", "p.s", "w.vcd"]
