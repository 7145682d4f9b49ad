"""Power traces, their statistics, and the chip paper's masked decryption."""

import hashlib
import json
import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, source, write
from scipy import stats

import sapphire_sim
from sapphire_sim import Probe, RunError, SapphireError
from sapphire_sim.support import fast
from sapphire_sim.tools.leakage import oscilloscope as scope
from sapphire_sim.tools.leakage.moments import Moments, critical_t

PRODUCT = source(
    "`define KEY 64\npoly_op (op = MUL, poly_dst = 0, poly_src = KEY)\ninit (poly = 2)"
)
DECRYPTION = ("-DDECRYPT", "--fixed=KEYGEN", "--seed=1", "--json")


def samples(probe, count):
    return np.concatenate([batch.samples for batch in probe.traces(count)])


@pytest.mark.parametrize("length", [1, 7, 1024, 2051])
def test_a_sample_is_its_power_plus_the_noise_that_pcg64_picks(either_way, length):
    random = np.random.default_rng(length)
    noise = random.integers(-400, 400, 1 << 16).astype(np.float32)
    powers = random.integers(-70_000, 70_000, length).astype(np.float32)  # Some go past 16 bits.
    twin, row = fast.twin(scope.__name__, 0), np.empty(length, np.int16)
    (twin or scope).digitise(powers, noise, np.random.PCG64((2**70, 5)), np.float32(0.5), row)
    words = np.random.PCG64((2**70, 5)).random_raw(length).tolist()
    picks = [word >> shift & 0xFFFF for word in words for shift in (0, 16, 32, 48)]
    steps = (round(float(power + noise[i]) / 2) for power, i in zip(powers, picks, strict=False))
    assert row.tolist() == [min(max(each, -32768), 32767) for each in steps]


def test_the_moments_of_the_widest_samples_are_scipys(either_way):
    rows = np.random.default_rng(0).integers(-32768, 32768, (41, 4000), np.int16)
    moments, groups = Moments(4000), np.arange(41) % 2
    for part in slice(40), slice(40, None):  # The last has no trace of one group.
        moments.add(rows[part], groups[part])
    expected = stats.ttest_ind(rows[::2] * 1.0, rows[1::2] * 1.0, equal_var=False).statistic
    assert moments.t == pytest.approx(expected, abs=1e-9)


def test_the_streamed_t_test_is_scipys_on_the_saved_traces():
    result = Probe(PRODUCT, vary=0, fixed="KEY", seed=1).test(1001, save="out")
    traces, groups = np.load("out/traces.npy"), np.load("out/groups.npy")
    assert (traces.dtype, traces.shape) == (np.int16, (1001, 2 + 68 + 20 + 2))
    assert (groups.dtype, groups.tolist()) == (np.uint16, [0, 1] * 500 + [0])
    sets = [traces[groups == group].astype(float) for group in (0, 1)]
    assert result.t == pytest.approx(stats.ttest_ind(*sets, equal_var=False).statistic, rel=1e-9)
    index = json.loads(Path("out/traces.json").read_text())
    difference = (sets[0].mean(axis=0) - sets[1].mean(axis=0)) * index["uw_per_step"]
    assert result.difference_uw == pytest.approx(difference)
    window = {"start": 2, "stop": 70, "file": "<string>", "line": 3}
    text = "poly_op (op = MUL, poly_dst = 0, poly_src = 64)"
    assert (index["schema"], index["windows"][1]) == (1, {**window, "text": text})
    varied, key = (np.load(f"out/{index['inputs'][slot]}") for slot in ("0", "64"))
    assert (varied.dtype, varied.shape, key.shape) == (np.uint16, (1001, 64), (1, 64))
    assert (len(np.unique(varied[::2], axis=0)), len(np.unique(varied[1::2], axis=0))) == (1, 500)
    assert [(line.line, line.modelled) for line in result.lines if line.leaks] == [(3, True)]


def test_the_saved_inputs_are_the_ones_that_made_the_traces():
    def last_bit(signals):
        return signals["write_0"] & 1

    Probe(PRODUCT, vary=0, fixed=64, model=last_bit, noise_uw=0, seed=1).test(100, save="out")
    a, b = (np.load(f"out/input_poly_{slot}.npy").astype(int) for slot in (0, 64))
    written = np.load("out/traces.npy")[:, 6:70]
    assert ((written > written.min()) == (a * b % 7681 % 2)).all()


@pytest.mark.slow
def test_the_difference_of_means_has_the_papers_interval(cli):
    write("p.s", PRODUCT)
    options = "--vary=0", "--random=KEY", "--coefficient=7", "--model=weight", "--traces=400"
    done = cli("leakage", "p.s", *options, "--seed=1", "--save=out", "--json", "--plot=d.svg")
    report, traces = done.json, np.load("out/traces.npy").astype(float)
    varied = np.load("out/input_poly_0.npy")
    assert varied[:, 7].tolist() == [0, 7680] * 200 and len(np.unique(varied, axis=0)) == 400
    zero, other = traces[::2], traces[1::2]
    critical = stats.t.ppf(0.99995, 199)
    interval = critical * np.sqrt((zero.var(axis=0, ddof=1) + other.var(axis=0, ddof=1)) / 200)
    outside = abs(zero.mean(axis=0) - other.mean(axis=0)) > interval
    assert (report["coefficient"], report["threshold"]) == (7, pytest.approx(critical))
    assert report["crossing_samples"] == outside.sum()
    assert set(np.flatnonzero(outside)) <= {12, 13, 14}  # about that coefficient's cycle
    assert done.status == 1 and "99.99% interval" in Path("d.svg").read_text()


@pytest.mark.parametrize("degrees", [20, 49, 500, 10**6])
def test_students_quantile(degrees):
    assert critical_t(degrees) == pytest.approx(stats.t.ppf(0.99995, degrees), rel=1e-3)


def test_the_noise_is_gaussian_and_what_is_not_modelled_shows_its_mean_power():
    program = source("reg = max (poly = 0)")
    (batch,) = Probe(program, random=0, noise_uw=0, seed=1).traces(2)
    assert batch.samples[:, 2:70] * batch.uw_per_step == pytest.approx(1.1 * 3184, abs=8)
    noisy = (
        samples(Probe(program, random=0, noise_uw=2000, seed=1), 400)[:, 2:70] * batch.uw_per_step
    )
    assert stats.kstest(noisy.ravel(), stats.norm(1.1 * 3184, 2000).cdf).pvalue > 0.001
    assert abs(np.corrcoef(noisy[:-1].ravel(), noisy[1:].ravel())[0, 1]) < 0.03


def test_a_trace_depends_on_the_seed_and_its_number_alone(monkeypatch):
    def probe(seed=1):
        options = {"defines": ["DECRYPT"], "fixed": "KEYGEN", "vary": "ENCRYPT", "seed": seed}
        return Probe("newhope_512", **options)

    whole = samples(probe(), 12)
    assert (samples(probe(2), 12) != whole).mean() > 0.9
    for lanes in 1, 5:
        monkeypatch.setattr(scope, "_MOST_TRACES", lanes)
        assert (samples(probe(), 11) == whole[:11]).all()


@pytest.mark.slow
def test_chance_crossings_are_not_confirmed():
    """Few traces and many samples, so that some cross."""
    program = source("\n".join(["reg = max (poly = 0)"] * 120), "config (n = 2048, q = 12289)\n")
    result = Probe(program, random=0, seed=1).test(100)
    assert (abs(result.t) > 4.5).any() and not result.confirmed.any() and not result.leaks


def test_constants_that_differ_leak_without_noise(cli):
    write("p.s", source("poly_op (op = CONST_AND, poly_dst = 64, poly_src = 0)"))
    options = "--coefficient=0", "--noise-uw=0", "--model=weight", "--traces=100", "--json"
    report = cli("leakage", "p.s", "--vary=poly=0", *options).json
    assert report["leaking_samples"] == 1 and math.isfinite(report["largest_t"])


REJECTING = source(
    "uni_sample (prng = SHAKE-256, seed = r1, eta = 2, poly = 1)\n"
    "poly_copy (poly_dst = 64, poly_src = 0)"
)


def test_a_sampler_that_rejects_is_aligned_and_its_time_is_tested():
    aligned = samples(Probe(REJECTING, random="r1", fixed=0, noise_uw=0, seed=1), 50)
    assert (aligned == aligned[0]).all() and len(set(aligned[0, -22:])) > 5
    result = Probe(REJECTING, vary={"r1": bytes(32)}, fixed=0, seed=1).test(1000)
    assert [(line.line, line.time_leaks) for line in result.lines if not line.constant_time] == [
        (2, True)
    ]
    assert result.leaks and not result.confirmed.any()
    assert not Probe(REJECTING, random="r1", fixed=0, seed=1).test(1000).leaks


BRANCHING = source("""mult_psi (poly = 0)
reg = (poly = 0)[0]
flag = compare (reg, 7500)
if (flag == -1) goto done
mult_psi (poly = 0)
done:""")


def test_traces_that_branch_apart_are_refused_unless_they_end_before(cli):
    write("p.s", BRANCHING)
    done = cli("leakage", "p.s", "--vary=0", "--traces=1000", "--seed=1", "--save=out")
    assert (done.status, done.out) == (2, "") and not list(Path().glob("out/*"))
    assert done.err.startswith("p.s:5:1: error: the traces take different ways")
    report = cli("leakage", "p.s", "--vary=0", "--traces=1000", "--until=5", "--json").json
    assert [line["line"] for line in report["lines"]] == [1, 2, 3, 4]


def test_a_loops_passes_count_together():
    loop = "a: mult_psi (poly = 0)\nc0 = c0 + 1\nflag = compare (c0, 3)\nif (flag == -1) goto a"
    result = Probe(source(loop), vary=0, seed=1).test(400)
    assert len(result.t) == 4 + 3 * 74
    assert result.lines[1].leaking_samples == result.confirmed.sum() > 68


@pytest.mark.slow
def test_junk_is_traced_with_its_warning_and_a_fault_names_its_line():
    transform = "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)"
    result = Probe(source(f"{transform}\nmult_psi (poly = 0)"), vary=0, seed=1).test(400)
    assert [line.line for line in result.lines if line.leaks] == [2]
    assert len(result.warnings) == 1 and "junk" in result.warnings[0]
    with pytest.raises(RunError, match=r"<string>:3.*cannot read"):
        Probe(source('mult_psi (poly = 0)\nload (poly = 1, "missing")'), vary=0)


def test_files_as_inputs_and_values_from_files(cli):
    body = 'load (poly = 0, "in/x")\nload (poly = 64, "key")\n'
    write("p.s", source(f"{body}poly_op (op = ADD, poly_dst = 0, poly_src = 64)"))
    for name, values in ("key", range(64)), ("mine", [-1] * 64), ("iter_3_key", [0.5]):
        np.save(name, list(values))
    done = cli("leakage", "p.s", "--vary", "x=mine", "--traces=1e2", "--save=out", "--seed=1")
    assert done.status == 1 and "fixed against random in/x.npy" in done.out
    assert set(np.load("out/input_x.npy")[::2].ravel()) == {7680}


def test_a_step_draws_other_randomness_than_the_program():
    step = sapphire_sim.assemble(source('random (r0)\nsave (r0, "theirs")'))
    draws = "".join(
        f"bin_sample (prng = SHAKE-256, seed = {seed}, k = 8, poly = 0)\n" for seed in ("r0", "r1")
    )
    program = source(f'random (r0)\nload (r1, "theirs")\n{draws}')
    probe = Probe(program, random=step, noise_uw=0, free_rw=True, seed=1)
    ours, theirs = np.split(samples(probe, 4)[:, 2:-2], 2, axis=1)
    assert not {row.tobytes() for row in ours} & {row.tobytes() for row in theirs}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary=1", "no traced instruction reads polynomial 1"),
        ("--vary=0 --fixed=r1", "no traced instruction reads r1"),
        ("--vary=2", "polynomial 2 is overwritten at p.s:4 before anything reads it"),
        ("--vary=128", "there is no polynomial 128"),
        ("--vary=KYE", "did you mean 'KEY'"),
        ("--vary=64 --fixed=KEY", "polynomial 64 is named twice"),
        ("--fixed=0", "say which input to vary"),
        ("--vary=0 --traces=99", "99 traces are too few"),
        ("--vary=0=missing", "cannot read missing.npy"),
        ("--random=0=mine", "takes no value"),
        ("--vary=0 --coefficient=64", "0 to 63"),
        ("--vary=0 --vary=64 --coefficient=0", "varies one polynomial"),
        ("--vary=0 --signals=prodcut", "did you mean 'product'"),
        ("--vary=0 --signals=sampler", "none of the traced statements"),
        ("--vary=0 --noise-uw=-1", "noise must be"),
        ("--vary=0 --noise-uw=nan", "noise must be"),
        ("--vary=0 --until=9", "no statement at p.s:9"),
        ("--vary=0 --until=1", "before their first sample"),
        ("--vary=0 --save=.", "is kept"),
        ("--vary=0 --save=p.s", "is kept"),
        ("--vary=0=", "expected a file's name"),
        ("--vary=0 --plot=a.png --histogram=./a.png", "a file each"),
        ("--vary=0 --plot=a.txt", "must end in .png"),
    ],
)
def test_bad_input(cli, options, message):
    write("p.s", PRODUCT)
    done = cli("leakage", "p.s", *options.split())
    assert (done.status, done.out) == (2, "") and message in done.err
    assert [path.name for path in Path().iterdir()] == ["p.s"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"vary": 0, "defines": ["DECRYPT"], "fixed": ["KEYGEN", "ENCRYPT"]},
            "name the file data/",
        ),
        ({"vary": "ENCRYPT", "fixed": "KEYGEN"}, "as in -D DECRYPT"),
        ({"vary": 1.5}, "an input is a slot"),
        ({"vary": {"KEYGEN": 1}, "defines": ["ENCRYPT"]}, "makes its own values"),
        ({"signals": 3}, "there is no signal 3"),
        ({"model": "hamming"}, "distance or weight"),
        ({"model": len, "signals": "memory"}, "chooses its signals"),
        ({"model": len}, "a number for each trace and cycle"),
        ({"model": lambda signals: -1.0 - signals["sum"]}, "not negative"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(SapphireError, match=message):
        Probe("newhope_512", **options).test(100)


LOAD, USE = 'load (poly = 1, "key")\n', "mult_psi (poly = 1)\n"
STEPS = """`ifdef A
random (r0)
save (r0, "seed")
`elsif B
load (r0, "seed")
rej_sample (prng = SHAKE-128, seed = r0, poly = 0)
save (poly = 0, "key")
`else
load (poly = 1, "key")
mult_psi (poly = 1)
`endif"""


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (f"{LOAD}mult_psi (poly = 0)", {}, "no traced instruction reads key.npy"),
        (f"{LOAD}init (poly = 1)\n{USE}", {}, "key.npy is overwritten at <string>:3"),
        (f"if (flag == 0) goto a\n{LOAD}a: {USE}", {}, "no traced instruction reads"),
        (f"{USE}{LOAD}{USE}", {"until": 4}, "no traced instruction reads"),
        (f'{LOAD}save (poly = 1, "copy")', {}, "no traced instruction reads"),
        (f"{LOAD}reg = max (poly = 1)\nmult_psi (poly = 0)", {}, "only instructions that are not"),
        (STEPS, {"vary": "B", "fixed": "A"}, "the step B saves the same values"),
        (STEPS, {"vary": "A", "fixed": "B"}, "no traced instruction reads what the step A saves"),
        (f"{LOAD}{USE}", {"vary": None, "fixed": "key"}, "say which input to vary"),
    ],
)
def test_a_test_that_could_find_nothing_is_no_pass(body, options, message):
    with pytest.raises(SapphireError, match=message):
        Probe(source(body), **{"vary": "key", **options}).test(100)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "options"),
    [
        (
            f"{LOAD}reg = max (poly = 1)\npoly_op (op = CONST_ADD, poly_dst = 64, poly_src = 0)",
            {"vary": {"key": [0] * 64}},
        ),
        (f'{LOAD}save (poly = 1, "copy")\nload (poly = 1, "copy")\n(poly = 1)[0] = reg\n{USE}', {}),
        (f"{LOAD}config (n = 128, q = 7681)\nmult_psi (poly = 0)", {}),
        (
            f"{LOAD}sha3_256_absorb (poly = 1)\nr1 = sha3_256_digest\n"
            "bin_sample (prng = SHAKE-256, seed = r1, k = 8, poly = 0)",
            {},
        ),
        (STEPS, {"vary": "A", "random": "B"}),
    ],
)
def test_an_input_is_followed_wherever_it_goes(body, options):
    assert (
        Probe(source(body), **{"vary": "key", "seed": 1, "noise_uw": 0, **options}).test(400).leaks
    )


def test_a_ciphertexts_file_alone_may_vary(cli):
    inputs = "--vary=ct_1", "--fixed=ct_2", "--fixed=sk", "--signals=product", "--traces=200"
    done = cli("leakage", "newhope_512", "-DDECRYPT", *inputs, "--seed=1")
    assert done.status == 1 and "Only of product" in done.out


def test_a_model_that_cannot_be_scaled_is_refused_and_a_peaked_one_warns():
    def probe(model):
        program = source("mult_psi (poly = 0)", "config (n = 64, q = 8380417)\n")
        return Probe(program, vary={0: [77] * 64}, model=model, seed=1)

    with pytest.raises(SapphireError, match="has no scale"):
        probe(lambda signals: signals["read_0"] == 77)
    (warning,) = probe(lambda s: (s["read_0"] > 0) & (s["read_0"] < 9000)).test(100).warnings
    assert "past 16 bits" in warning


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_traces():
    probe, peaks = Probe(PRODUCT, vary=0, fixed=64, seed=1), []
    for traces in 100, 2000, 8000:
        tracemalloc.start()
        probe.test(traces, save=f"out{len(peaks)}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 6000 * 92  # half of the further samples


def statements(report):
    """The modelled ones, each by its operation or its mnemonic."""
    lines = [line for line in report["lines"] if line["modelled"]]
    names = [line["text"].split(",")[0].split()[-1] for line in lines]
    names = [
        n if n.isupper() else line["text"].split()[0] for n, line in zip(names, lines, strict=True)
    ]
    return [(name, line["leaks"]) for name, line in zip(names, lines, strict=True)]


@pytest.mark.slow
def test_unmasked_decryption_leaks_at_the_product_with_the_key(cli):
    done = cli("leakage", "newhope_1024", *DECRYPTION, "--vary=ENCRYPT", "--traces=500")
    assert (done.status, statements(done.json)[0]) == (1, ("MUL", True))
    first = next(line for line in done.json["lines"] if line["leaks"])
    lines = (ROOT / "programs" / first["file"]).read_text().splitlines()
    assert lines[first["line"] - 1].strip() == "multiply (U_HAT, SMALL_HAT)"
    peaks = [each["largest_t"] for each in done.json["by_traces"]]
    assert peaks[-1] == pytest.approx(done.json["largest_t"]) and peaks[-1] > 1.5 * peaks[0]


@pytest.mark.slow
def test_random_against_random_confirms_no_leak(cli):
    done = cli("leakage", "newhope_1024", *DECRYPTION, "--random=ENCRYPT", "--traces=10,000")
    assert (done.status, done.json["leaking_samples"]) == (0, 0)


@pytest.mark.slow
def test_masked_decryption_at_10000_traces(cli):
    plots = "--plot=t.png", "--histogram=h.png"
    report = cli("leakage", "newhope_1024_masked", *DECRYPTION, "--vary=ENCRYPT", *plots).json
    found = statements(report)
    assert report["traces"] == 10_000 and not any(leaks for _, leaks in found[:-8])
    assert found[-8:] == [
        *[("ADD", True)] * 2,  # they read the ciphertext itself
        *[("MUL", False), ("DIT_INTT", False), ("mult_psi_inv", False)],
        *[("SUB", True), ("poly_copy", False), ("SUB", True)],
    ]
    assert all(line["constant_time"] for line in report["lines"])
    assert Path("t.png").stat().st_size > 10_000 < Path("h.png").stat().st_size


@pytest.mark.slow
def test_the_masked_sum_itself_shows_nothing(cli):
    options = "--vary=ENCRYPT", "--signals=sum,write_0", "--until=40", "--traces=2000"
    report = cli("leakage", "newhope_1024_masked", *DECRYPTION, *options).json
    assert statements(report)[-2:] == [("ADD", False)] * 2


@pytest.mark.slow
@pytest.mark.parametrize(("name", "ciphertexts"), [("newhope_1024", 1), ("newhope_1024_masked", 2)])
def test_masking_doubles_the_noises_variance(cli, name, ciphertexts):
    """Weakened until it fails: each of 2·1024 products has a variance of (k/2)²."""
    weakened = "-DNOISE_K=32", "-DENCODING=BINARY_0RED"
    report = cli("failures", name, *weakened, "--iter=1500", "--seed=1", "--json").json
    chance = 2 * stats.norm.sf(12289 / 4 / math.sqrt(ciphertexts * (2048 * 16**2 + 16)))
    assert report["wrong_bits"] / (1500 * 1024) == pytest.approx(chance, rel=0.4 / ciphertexts**2)


@pytest.mark.parametrize(
    ("options", "doubt"),
    [
        ({"fmhz": 0.001, "noise_uw": 0}, "rounding may hide a leak"),
        ({"fmhz": 1e-12, "noise_uw": 0}, "rounding may hide a leak"),
        ({"fmhz": 0.1}, "default noise is larger than all the switching"),
        ({"noise_uw": 0, "model": lambda s: 1e6 + (s["product"] & 1)}, "rounding may hide a leak"),
    ],
)
def test_a_leak_that_the_samples_cannot_show_is_not_a_quiet_pass(options, doubt):
    probe = Probe(PRODUCT, vary=0, fixed="KEY", seed=1, **options)
    (warning,) = probe.test(100).warnings
    assert doubt in warning
    with pytest.warns(UserWarning, match=doubt):
        samples(probe, 4)


@pytest.mark.parametrize(
    "options", [{}, {"noise_uw": 0}, {"fmhz": 1}, {"vdd": 0.68, "noise_uw": 0}]
)
def test_a_leak_that_they_can_show_brings_no_warning(options):
    result = Probe(PRODUCT, vary=0, fixed="KEY", seed=1, **options).test(400)
    assert (result.leaks, result.warnings) == (True, ())


@pytest.mark.parametrize(
    ("q", "body", "digest"),
    [
        (7681, "mult_psi (poly = 0)", "4ae0a83b3ae924d0"),
        (8380417, "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 0)", "4a18854287163cb1"),
        (
            12289,
            "reg = 3\npoly_op (op = CONST_LSHIFT, poly_dst = 64, poly_src = 0)",
            "7aeb5912776e68f4",
        ),
        (
            16760833,
            "reg = 9\npoly_op (op = CONST_MUL, poly_dst = 64, poly_src = 0)",
            "ae0b65e282213fa8",
        ),
        (
            3329,
            "bin_sample (prng = SHAKE-256, seed = r1, k = 2, poly = 64)\n"
            "poly_op (op = ADD, poly_dst = 64, poly_src = 0)",
            "992cdf21aae1098b",
        ),
        (2, "poly_op (op = ADD, poly_dst = 64, poly_src = 0)", "9d7bb6a9815daa63"),
    ],
)
def test_a_seed_gives_the_traces_of_the_first_release(monkeypatch, q, body, digest):
    """The digests were taken with release 0.1.0. NumPy may change what its Generator draws."""
    monkeypatch.setattr(np.random, "Generator", None)
    probe = Probe(source(body, f"config (n = 64, q = {q})\n"), random=0, seed=1)
    assert hashlib.sha256(samples(probe, 4).astype("<i2").tobytes()).hexdigest()[:16] == digest
