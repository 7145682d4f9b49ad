"""Iteration i gives the same bits, cycles and energy alone, in any batch, and on any workers."""

import statistics

import numpy as np
import pytest
from helpers import CONFIG, source, write
from hypothesis import given
from random_programs import sound_program
from strategies import programs

import sapphire_sim
from sapphire_sim import InputError, OperatingPoint, RunError, run_batch
from sapphire_sim.asm.program import object_code
from sapphire_sim.batch import spans as batches
from sapphire_sim.batch.job import Job
from sapphire_sim.core.group_core import GroupCore
from sapphire_sim.runner.runner import Options
from sapphire_sim.support import bundle

FIGURES = ("instructions", "cycles", "time_us", "power_uw", "energy_nj", "matches", "mismatches")
REGISTERS = ["r0", "r1", "reg", "tmp", "c0", "c1", "flag"]
RAMP = np.arange(64)


def assert_as_alone(program, batch, **options):
    for i in range(len(batch.cycles)):
        alone = sapphire_sim.run(program, seed=batch.seed, iteration=i, **options)
        assert [getattr(batch, name)[i] for name in FIGURES] == [getattr(alone, n) for n in FIGURES]
        for what, rows in batch.kept.items():
            value = (
                alone.poly(what)
                if isinstance(what, int)
                else {**alone.registers, **alone.saved}[what]
            )
            assert rows[i].tolist() == (list(value) if np.iterable(value) else value), (what, i)


@pytest.fixture
def ran_alone(monkeypatch):
    """The iterations that left the batch. Without this, equality might prove nothing."""
    iterations, alone = [], batches._SpanRunner._alone
    monkeypatch.setattr(
        batches._SpanRunner, "_alone", lambda self, i: iterations.append(i) or alone(self, i)
    )
    return iterations


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_sound_random_programs_stay_in_the_batch_and_equal_runs_alone(seed, ran_alone):
    program, slots = sound_program(seed)
    batch = run_batch(program, 11, seed=seed, keep=[*slots, *REGISTERS, "kept.npy", "seed.npy"])
    assert ran_alone == [0, 10]
    assert_as_alone(program, batch)


def test_those_programs_do_branch_apart():
    spreads = [len(set(run_batch(sound_program(s)[0], 11, seed=s).instructions)) for s in range(20)]
    assert statistics.median(spreads) >= 5


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_batchs_size_and_the_workers_change_nothing(seed):
    program, slots = sound_program(seed)
    job = Job(object_code(program), Options(OperatingPoint(), seed), 40, keep=(*slots, "r0"))
    records = [batches.run_span(job, range(40), lanes) for lanes in (1, 2, 7, 64)]
    records += [run_batch(program, 40, seed=seed, keep=job.keep, jobs=3)._private]
    for record in records:
        assert record.cycles.tolist() == records[0].cycles.tolist()
        assert record.ua_cycles.tolist() == records[0].ua_cycles.tolist()
        assert all((record.kept[what] == records[0].kept[what]).all() for what in job.keep)


@pytest.mark.slow
@given(programs())
def test_any_random_program_gives_the_same_results_warnings_or_fault(text):
    program = sapphire_sim.assemble(text.replace(")\n", ")\nrandom (r0)\nrandom (r1)\n", 1))
    try:
        alone = [
            sapphire_sim.run(program, seed=1, iteration=i, max_instructions=99) for i in range(5)
        ]
    except RunError as error:
        with pytest.raises(RunError) as caught:
            run_batch(program, 5, seed=1, max_instructions=99)
        assert str(caught.value) == str(error)
        return
    batch = run_batch(program, 5, seed=1, max_instructions=99, keep=REGISTERS)
    assert_as_alone(program, batch, max_instructions=99)
    assert set(alone[0].warnings) <= set(batch.warnings)


@pytest.mark.parametrize("name", bundle.programs())
def test_the_bundled_programs(name, ran_alone):
    program = sapphire_sim.assemble(name)
    batch = run_batch(
        program, 8, seed=2, vdd=0.8, keep=f"data/{name.removesuffix('_masked')}/pt_out.npy"
    )
    assert (ran_alone, batch.matches.sum()) == ([0, 7], 8)
    assert_as_alone(program, batch, vdd=0.8)


def test_limas_retry_stays_exact(ran_alone):
    program = sapphire_sim.assemble("lima_2p_1024", defines={"MOST_SUM": 120})
    batch = run_batch(program, 30, seed=1, keep=["c0", "data/lima_2p_1024/ct_1.npy"])
    assert (ran_alone, len(set(batch.instructions)) > 3) == ([0, 29], True)
    assert_as_alone(program, batch)


def test_estimated_currents_round_alike():
    program = sapphire_sim.assemble("kyber_v1_512", defines={"Q": 10753})
    batch = run_batch(program, 12, seed=1)
    assert batch.estimated_moduli == (10753,)
    assert_as_alone(program, batch)


def test_a_long_message_is_split_with_its_lanes(ran_alone):
    body = """random (r0)
        rej_sample (prng = SHAKE-128, seed = r0, poly = 0)
        again: sha3_256_absorb (poly = 0)
        c0 = c0 + 1
        flag = compare (c0, 300)
        if (flag == -1) goto again
        reg = (poly = 0)[0]
        flag = compare (reg, 3840)
        if (flag == 1) goto done
        sha3_256_absorb (r0)
        done: r1 = sha3_256_digest"""
    assert_as_alone(source(body), run_batch(source(body), 9, keep="r1"))
    assert ran_alone == [0, 8]


RARELY = """random (r0)
    rej_sample (prng = SHAKE-128, seed = r0, poly = 0)
    reg = (poly = 0)[0]
    flag = compare (reg, 300)
    if (flag != -1) goto done
    {}
    done: nop"""


def first_rare_iteration():
    return int(
        (run_batch(source(RARELY.format("")), 300, seed=3, keep="reg").kept["reg"] < 300).argmax()
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_rare_fault_comes_after_all_the_iterations_before_it(cli, jobs):
    write("p.s", source(RARELY.format("load (r0, 'none')")))
    done = cli("p.s", "--iter", 300, "--seed", 3, "--jobs", jobs)
    assert (done.status, done.out.count("Total Energy")) == (2, first_rare_iteration())
    assert first_rare_iteration() > 1
    assert "p.s:7:5: error: cannot read none.npy" in done.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)\nreg = sum (poly = 0)",
        "reg = 0xFF00\npoly_op (op = CONST_OR, poly_dst = 64, poly_src = 0)\nmult_psi (poly = 64)",
    ],
)
def test_a_rare_warning_comes_once_from_its_first_iteration(body):
    text = source(RARELY.format(body))
    expected = sapphire_sim.run(text, seed=3, iteration=first_rare_iteration()).warnings
    for jobs in 1, 2:
        batch = run_batch(text, 150, seed=3, keep="reg", jobs=jobs)
        assert batch.warnings == expected != ()
        assert_as_alone(text, batch)


@pytest.mark.parametrize("jobs", [1, 2])
def test_input_for_each_iteration_or_for_all(jobs, ran_alone):
    body = """load (poly = 64, "b")
        load (r1, "s")
        poly_op (op = MUL, poly_dst = 0, poly_src = 64)
        poly_op (op = CONST_ADD, poly_dst = 65, poly_src = 0)"""
    a, b = np.random.default_rng(1).integers(-9, 9, (2, 64, 64))
    seeds = [bytes([i]) * 32 for i in range(64)]
    for rows_of_a, rows_of_b in (a, b.tolist()), (a[0], b), (a, b[0].reshape(64, 1)):
        given = {"polys": {0: rows_of_a}, "inputs": {"b": rows_of_b, "s": seeds}}
        registers = {"reg": 5, "r0": np.arange(64 * 32).reshape(64, 32) % 256}
        batch = run_batch(
            source(body), 64, registers=registers, keep=[65, "r0", "r1"], jobs=jobs, **given
        )
        assert (batch.kept[65] == (rows_of_a * np.squeeze(rows_of_b) + 5) % 7681).all()
        assert (batch.kept["r0"] == registers["r0"]).all()
        assert [bytes(row) for row in batch.kept["r1"]] == seeds
    assert set(ran_alone) <= {0, 63}


def test_an_iterations_own_file_comes_before_the_shared_one(ran_alone):
    for name, value in ("x", RAMP), ("iter_2_x", RAMP + 1), ("iter_200_x", RAMP + 2):
        np.save(name, value)
    batch = run_batch(source("load (poly = 0, 'x')"), 400, keep=0)
    assert batch.kept[0][:, 0].tolist() == [{2: 1, 200: 2}.get(i, 0) for i in range(400)]
    assert ran_alone == [0, 399]
    np.save("iter_0_x", RAMP + 9)
    assert run_batch(source("load (poly = 0, 'x')"), 1, keep=0).kept[0][0, 0] == 9


# The lanes run `{arm}` or skip it, in each of twelve passes.
COIN_LOOP = """random (r0)
    rej_sample (prng = SHAKE-128, seed = r0, poly = 0)
    save (poly = 0, 'kept')
    again: reg = (poly = 0)[c0]
    flag = compare (reg, 3840)
    if (flag == 1) goto skip
    {arm}
    skip: c0 = c0 + 1
    flag = compare (c0, 12)
    if (flag == -1) goto again
    {after}
    tmp = 0"""
ARMS = {
    "counters": ("c1 = c1 + 9\n(poly = 1)[c1] = reg", "reg = (poly = 1)[c1]"),
    "a sampler's counters": (
        "c1 = c1 + 1",
        "bin_sample (prng = SHAKE-128, seed = r0, k = 2, poly = 1)",
    ),
    "draws": ("random (r1)", "random (r0)\nrandom (poly = 1, encoding = BINARY_0RED, 'kept')"),
    "files": ("mult_psi (poly = 0)\nsave (poly = 0, 'kept')", "load (poly = 1, 'kept')"),
    "a file of some lanes": ("save (r0, 'other')\nload (r1, 'other')", ""),
    "a copy and its cache": ("init (poly = 1)\n(poly = 1)[c0] = reg\nreg = (poly = 1)[3]", ""),
    "rings": ("config (n = 256, q = 7681)\nmult_psi (poly = 0)\nconfig (n = 64, q = 7681)", ""),
    "moduli": ("config (n = 64, q = 12289)", "poly_op (op = MUL, poly_dst = 64, poly_src = 0)"),
    "a first write": ("poly_copy (poly_dst = 64, poly_src = 0)", ""),
    "gates": ("clock_config (keccak = GATE, ntt = UNGATE, sampler = GATE)", ""),
    "clobbers": (
        "poly_copy (poly_dst = 2, poly_src = 0)\n"
        "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 2)",
        "",
    ),
}


@pytest.mark.parametrize("what", ARMS)
def test_lanes_that_branch_apart_join_again(what, ran_alone):
    arm, after = ARMS[what]
    program = sapphire_sim.assemble(source(COIN_LOOP.format(arm=arm, after=after)))
    assert_as_alone(
        program, run_batch(program, 40, seed=1, keep=[0, 1, 64, *REGISTERS, "kept.npy"])
    )
    assert ran_alone == [0, 39]


def test_a_slot_starts_at_zero_whatever_the_memory_held(monkeypatch, ran_alone):
    empty = GroupCore._new_cache
    monkeypatch.setattr(GroupCore, "_new_cache", lambda core: np.full_like(empty(core), 7))
    arm = "poly_copy (poly_dst = 64, poly_src = 0)"
    after = "poly_op (op = ADD, poly_dst = 65, poly_src = 0)\n(poly = 1)[5] = reg\ninit (poly = 2)"
    text = source(COIN_LOOP.format(arm=arm, after=after).replace("(c0, 12)", "(c0, 1)"))
    program = sapphire_sim.assemble(text)
    assert_as_alone(program, run_batch(program, 12, seed=1, keep=[1, 2, 3, 64, 65]))
    assert ran_alone == [0, 11]


def test_each_lane_sums_its_energy_in_the_order_of_its_own_path(ran_alone):
    arms = "\n".join(
        f"reg = (poly = 0)[c0]\nflag = compare (reg, {900 * i})\nif (flag == 1) goto past_{i}\n"
        f"mult_psi (poly = 1)\nreg = max (poly = 1)\npast_{i}: nop"
        for i in range(1, 4)
    )
    text = source(COIN_LOOP.format(arm=arms, after="")).replace("7681", "7937")
    program = sapphire_sim.assemble(text, chip="butterflies=2")
    assert_as_alone(program, run_batch(program, 60, seed=1))
    assert ran_alone == [0, 59]


def test_lanes_that_cannot_join_go_on_one_at_a_time(ran_alone):
    body = COIN_LOOP.format(arm="sha3_256_absorb (r0)", after="r1 = sha3_256_digest")
    program = sapphire_sim.assemble(source(body.replace("(c0, 12)", "(c0, 30)")))
    assert_as_alone(program, run_batch(program, 130, seed=1, keep="r1"))
    assert ran_alone == list(range(130))


def test_the_limit_on_instructions_is_each_lanes_own():
    text = source(COIN_LOOP.format(arm="nop", after=""))
    counts = run_batch(text, 30, seed=1).instructions
    assert 0 < counts.argmax() < 29
    most = int(counts.max())
    assert (run_batch(text, 30, seed=1, max_instructions=most).instructions == counts).all()
    with pytest.raises(RunError, match="still running"):
        run_batch(text, 30, seed=1, max_instructions=most - 1)


def test_an_entry_too_wide_for_the_chip_is_found_in_a_part_of_the_lanes():
    wide = "reg = 0x8000\npoly_op (op = CONST_OR, poly_dst = 64, poly_src = 0)\ninit (poly = 64)"
    with pytest.raises(RunError, match="entry_bits = 14"):
        run_batch(source(RARELY.format(wide)), 99, seed=3, chip="entry_bits=14")


@pytest.mark.parametrize("jobs", [1, 2])
def test_files_are_written_only_on_request(folder, jobs):
    text = source("random (r0)\nsave (r0, 'k')")
    run_batch(text, 3, jobs=jobs)
    assert list(folder.iterdir()) == []
    batch = run_batch(text, 3, write_files=True, keep="k", jobs=jobs)
    stored = run_batch(source("load (r1, 'k')"), 3, keep="r1")
    assert (stored.kept["r1"] == batch.kept["k"]).all()


def test_a_result_is_repriced_summarised_and_frozen():
    batch = run_batch("newhope_512", 50, defines=["KEYGEN"], seed=1)
    slow = batch.at(vdd=0.7, fmhz=5)
    assert_as_alone(sapphire_sim.assemble("newhope_512", defines=["KEYGEN"]), slow, vdd=0.7, fmhz=5)
    energy = batch.statistics()["energy_nj"]
    assert (energy["mean"], energy["std"]) == pytest.approx(
        (batch.energy_nj.mean(), batch.energy_nj.std(ddof=1))
    )
    with pytest.raises(ValueError, match="read-only"):
        batch.cycles[0] = 0


@pytest.mark.parametrize(
    ("iterations", "options", "message"),
    [
        (0, {}, "iterations must be an integer from 1"),
        (2.5, {}, "iterations must be"),
        (3, {"jobs": -1}, "jobs must be"),
        (3, {"jobs": 2, "scheduler": "x"}, "not both"),
        (3, {"scheduler": ""}, "a scheduler is an address"),
        (3, {"jobs": 2, "polys": {0: (x for x in RAMP)}}, "no array, list or bytes"),
        (3, {"keep": [128]}, "cannot keep polynomial 128"),
        (3, {"keep": ["r2"]}, "cannot keep 'r2'"),
        (3, {"keep": [1.5]}, "a slot in `keep`"),
        (3, {"polys": {0: np.zeros((2, 64))}}, r"has 2 rows, and the batch has 3"),
        (4, {"polys": {0: [RAMP, RAMP, RAMP[1:], RAMP]}}, "63 value"),
        (4, {"polys": {0: [RAMP, RAMP, RAMP / 2, RAMP]}}, "not an integer"),
        (3, {"registers": {"c0": [1, 2, 3]}}, "c0 holds an integer"),
    ],
)
def test_bad_input(iterations, options, message):
    with pytest.raises(InputError, match=message):
        run_batch(CONFIG + "end", iterations, **options)


def test_keeping_junk_warns():
    text = source("transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)")
    (warning,) = run_batch(text, 4, keep=0).warnings
    assert "0 is kept, but was clobbered" in warning


@pytest.mark.slow
def test_the_command_line_prints_the_same_by_every_route(cli):
    compares = "\n".join(f"encode_compare ('a', '{x}', encoding = BINARY_0RED)" for x in "ab")
    messages = "\n".join(f"random (poly = 0, encoding = BINARY_0RED, '{name}')" for name in "ab")
    write("p.s", source(f"{RARELY.format('nop')}\n{messages}\n{compares}\nmult_psi (poly = 0)"))
    for report in [], ["--json"], ["--quiet", "--histogram"]:
        common = "p.s", "--iter", 40, "--seed", 3, *report
        one_at_a_time = cli(*common)  # since it writes files
        assert one_at_a_time.status == 1
        for route in ["--no-files"], ["--no-files", "--jobs", 2], ["--jobs", 3]:
            assert cli(*common, *route) == one_at_a_time


@pytest.mark.slow
def test_percentiles_and_the_histogram(cli, folder):
    common = "newhope_512", "-DKEYGEN", "--no-files", "--iter", 200, "--seed", 1
    cycles = run_batch("newhope_512", 200, defines=["KEYGEN"], seed=1).cycles
    report = cli(*common, "--json", "--histogram").json
    assert report["spread"]["cycles"]["percentiles"]["95"] == np.sort(cycles)[189]
    for each in report["histogram"]:
        assert each["count"] == ((each["low"] <= cycles) & (cycles <= each["high"])).sum()
    text = cli(*common, "--quiet", "--histogram", "h.svg", "--plot", "p.png").out
    assert (f"95%: {np.sort(cycles)[189]:,};" in text, "Total Energy" in text) == (True, False)
    assert sorted(path.name for path in folder.iterdir()) == ["h.svg", "p.png"]


@pytest.mark.parametrize(
    "options",
    ["--jobs -1", "--jobs 2 --verbose", "--histogram h.txt", "--histogram a.png --plot a.png"],
)
def test_bad_options(cli, options):
    done = cli("newhope_512", "--iter", 3, *options.split())
    assert (done.status, done.out) == (2, "")
