"""Leakage tests of a scheme's step."""

import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import trsfile
from helpers import ROOT, write
from kyber_py.ml_kem import ML_KEM_512

from sapphire_sim import Probe, SapphireError, protocols
from sapphire_sim.datapath.switching import Switching
from sapphire_sim.runner.observer import Observer
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.leakage.step_tracing import StepTracer

NTRU = str(ROOT / "examples/ntru.py")

# This is no encryption. Its decapsulation handles the ciphertext and the key, as `style` says.
TOY = '''
from sapphire_sim.protocols import Kem

SOURCE = """
config (n = 64, q = 7681)
`ifdef OPEN
    `input public (poly = 0)
    mult_psi (poly = 0)
`elsif USE
    `input secret (poly = 64)
    mult_psi (poly = 64)
`elsif JUNK
    transform (mode = DIF_NTT, poly_dst = 0, poly_src = 64)
    reg = max (poly = 64)
`else
    mult_psi_inv (poly = 0)
`endif
end
"""

class Toy(Kem):
    style = 0
    VARIABLE = {"style": range(9)}
    sizes = dict(public_key=1, secret_key=64, ciphertext=64, shared_secret=1)

    def keygen(self, host):
        return b"p", host.random_bytes(64)

    def encaps(self, host, public_key):
        return host.random_bytes(64), b"s"

    def run(self, host, routine, slot, values):
        host.load(SOURCE, defines=[routine])
        host.write_poly(slot, list(values))
        try:
            host.launch()
        except Exception:
            pass

    def decaps(self, host, key, ciphertext):
        if self.style == 1 and ciphertext[0] > 200:
            raise KeyError("an unlucky ciphertext")
        self.run(host, "OPEN", 0, ciphertext)
        if self.style == 2:
            self.run(host, "UNDECLARED", 0, ciphertext)
        if self.style == 3:
            for _ in range(key[0] % 4):
                self.run(host, "OPEN", 0, [0] * 64)
        if self.style == 4:
            self.run(host, "USE" if key[0] % 2 else "UNDECLARED", 0, [0] * 64)
        if self.style == 5:
            mask = host.random_bytes(64)
            self.run(host, "USE", 64, mask)
            key = [a ^ b for a, b in zip(key, mask)]
        if self.style == 6:
            self.run(host, "JUNK", 64, key)
        self.run(host, "USE", 64, key)
        return b"s"
'''

# Its traces can run in lanes, but they disagree on a register, and some launch once more.
BRANCHING = """
from sapphire_sim.protocols import Kem

SOURCE = "config (n = 64, q = 7681)\\nmult_psi (poly = 0)\\nreg = (poly = 0)[0]\\nend"

class Toy(Kem):
    sizes = dict(public_key=1, secret_key=1, ciphertext=8, shared_secret=1)

    def keygen(self, host):
        return b"p", b"k"

    def encaps(self, host, public_key):
        return host.random_bytes(8), b"s"

    def decaps(self, host, key, ciphertext):
        host.load(SOURCE)
        host.write_poly(0, host.unpack(ciphertext, 1))
        host.launch()
        if host.read_register("reg"):
            host.launch()
        return b"s"
"""


@pytest.fixture(autouse=True)
def toy(folder):
    write("toy.py", TOY)


def toy_probe(style=0, **options):
    return Probe("toy.py", step="decaps", defines={"style": style}, seed=1, **options)


def leaking(result):
    return [
        (line.routine.removeprefix("SOURCE [")[:-1], line.public)
        for line in result.lines
        if line.leaks
    ]


class Direct(Observer):
    """Views each statement on the host's own core as it runs, with no recording and no lanes."""

    def __init__(self, target):
        self.switching, self.powers = Switching(target.chip, target.point), []
        self.starts = []  # of the launches

    def loaded(self, program):
        self.statements = program.statements
        self.starts.append(sum(map(len, self.powers)))

    def reached(self, position):
        phases = self.switching.view(self.statements[position].instruction, self.core)
        self.waiting = [powers[0] for powers in phases]

    def on_cycles(self, account, cycles):
        mean = self.switching.mean_uw(account)
        self.powers.append(self.waiting.pop(0) if self.waiting else np.full(cycles, mean))


def directly(name, step, seed, *arguments, **settings):
    target = SchemeTarget.create(name, **settings)
    observer = Direct(target)
    stream = iter(hashlib.shake_256(seed).digest(1000))
    host = target.scheme.power_up(
        target.chip, target.point, lambda size: bytes(next(stream) for _ in range(size)), observer
    )
    made = getattr(target.scheme, step)(host, *arguments)
    return np.concatenate(observer.powers), made, observer.starts


def inputs_of(batch, row, *names):
    return [bytes(batch.inputs[name][row].tolist()) for name in names]


@pytest.mark.slow
def test_each_trace_is_the_power_of_its_own_inputs():
    options = {"vary": ["key", "ciphertext"], "noise_uw": 0, "seed": 1}
    (batch,) = Probe("ML-KEM-512", step="decaps", **options).traces(4)
    for row in 0, 3:
        inputs = inputs_of(batch, row, "randomness", "secret_key", "ciphertext")
        powers, secret, _ = directly("ML-KEM-512", "decaps", *inputs)
        assert np.abs(batch.samples[row] * batch.uw_per_step - powers).max() < 4.01
        _, key, ciphertext = inputs
        rejection = hashlib.shake_256(key[-32:] + ciphertext).digest(32)
        assert ML_KEM_512.decaps(key, ciphertext) == secret != rejection


@pytest.mark.slow
def test_signing_keeps_its_start_and_its_accepted_attempt():
    settings = {"defines": {"k": 2, "l": 2}}
    probe = Probe("ML-DSA-44", step="sign", noise_uw=0, seed=1, **settings)
    (batch,), attempts = probe.traces(6), []
    for row, samples in enumerate(batch.samples * batch.uw_per_step):
        inputs = inputs_of(batch, row, "randomness", "secret_key", "message")
        # One launch comes before the attempts.
        powers, signed, (_, start, *_) = directly("ML-DSA-44", "sign", *inputs, **settings)
        kept = np.concatenate([powers[:start], powers[start - len(samples) :]])
        assert np.abs(samples - kept).max() < 4.01
        assert (len(powers) == len(samples)) == (signed.attempts == 1)
        attempts.append(signed.attempts)
    assert max(attempts) > 1


def all_of(probe, count):
    batches = list(probe.traces(count))
    inputs = {key: [each.inputs[key].tolist() for each in batches] for key in batches[0].inputs}
    return np.concatenate([each.samples for each in batches]).tobytes(), inputs


@pytest.fixture
def lanes_run(monkeypatch):
    """Lists the lanes of each batch whose traces are kept."""
    counts, sample = [], StepTracer._sample_in_lanes

    def counting(self, rows, own, *rest):
        sample(self, rows, own, *rest)
        counts.append(len(own))

    monkeypatch.setattr(StepTracer, "_sample_in_lanes", counting)
    return counts


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ML-KEM-512", {"step": "decaps", "vary": ["key", "ciphertext"], "until": "SECRET"}),
        ("ML-KEM-512", {"step": "encaps", "sampling": "chip"}),
        ("NewHope-512-CPA", {"step": "keygen", "model": "weight"}),
    ],
)
@pytest.mark.slow
def test_a_step_in_lanes_has_the_traces_of_runs_alone(monkeypatch, lanes_run, name, options):
    probe = Probe(name, seed=1, **options)
    together = all_of(probe, 14)
    monkeypatch.setattr(SchemeTarget, "lanes", 0)
    assert all_of(probe, 14) == together and lanes_run == [13]


@pytest.mark.slow
def test_lanes_that_part_or_leave_the_path_keep_their_own_traces(monkeypatch, lanes_run):
    write("toy.py", BRANCHING)
    probe = Probe("toy.py", step="decaps", seed=1)
    together, result = all_of(probe, 100), probe.test(100)
    assert len(lanes_run) > 1 and 4 <= min(lanes_run) <= max(lanes_run) < 90
    assert result.lines[-1].time_leaks and not result.lines[-1].file
    monkeypatch.setattr(SchemeTarget, "lanes", 0)
    probe = Probe("toy.py", step="decaps", seed=1)
    assert all_of(probe, 100) == together
    alone = probe.test(100)
    assert alone.lines == result.lines and (alone.t == result.t).all()


def test_lanes_may_differ_in_a_samplers_counter():
    sampler = "bin_sample (prng = SHAKE-256, seed = r1, k = 3, poly = 0)"
    text = TOY.replace("mult_psi (poly = 64)", sampler)
    counter = 'host.write_register("c1", key[0] % 3)\n        '
    write(
        "toy.py",
        text.replace('self.run(host, "USE", 64, key)', counter + 'self.run(host, "USE", 64, key)'),
    )
    (batch,) = toy_probe(random="key", fixed="ciphertext", noise_uw=0).traces(12)
    counters = batch.inputs["secret_key"][:, 0] % 3
    alike = (batch.samples[:, None] == batch.samples).all(axis=2)
    assert (alike == (counters[:, None] == counters)).all() and len(set(counters)) == 3


@pytest.mark.slow
def test_decapsulation_names_routines_and_lines(cli):
    options = "--step=decaps", "--traces=100", "--seed=1", "--until=secret", "--json"
    done = cli("leakage", "ML-KEM-512", *options, "--save=out.trs", "--plot=t.svg")
    report = done.json
    design = [report[key] for key in ("scheme", "step", "vary", "fixed", "random")]
    assert (done.status, design) == (1, ["ML-KEM-512", "decaps", ["ciphertext"], ["key"], []])
    found = [line for line in report["lines"] if line["leaks"]]
    assert {(x["routine"], x["public"]) for x in found} == {
        ("kyber.s [U_VECTOR]", True),
        ("kyber.s [DECRYPT]", False),
    }
    text = (ROOT / "programs/protocols/kyber.s").read_text().splitlines()
    assert all(text[line["line"] - 1].strip() == line["text"] for line in found)
    assert "DECRYPT" in Path("t.svg").read_text() and 0.5 < report["host_share"] < 1
    with trsfile.open("out.trs") as file:
        sent = [bytes(trace.parameters["ciphertext"].value) for trace in file]
        keys = {bytes(trace.parameters["secret_key"].value) for trace in file}
    assert (len(set(sent[::2])), len(set(sent[1::2])), len(keys), len(sent[0])) == (1, 50, 1, 768)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "step", "design"),
    [
        (NTRU, "keygen", "random randomness\n"),
        (NTRU, "encaps", "random randomness. The same in every trace: key\n"),
        (NTRU, "decaps", "random ciphertext. The same in every trace: key\n"),
        ("qTESLA-I", "sign", "random key. Fresh in every trace: message, randomness\n"),
    ],
)
def test_each_step_states_its_usual_design(cli, name, step, design):
    until = ["--until=COMMIT"] * (step == "sign")
    done = cli("leakage", name, "--step", step, "--traces=100", "--seed=1", *until)
    assert done.status == 1 and f"t-test: fixed against {design}" in done.out
    assert "Only the core is traced" in done.out


@pytest.mark.slow
def test_rejected_attempts_make_no_leak_of_their_own(cli):
    name, options = ROOT / "examples/my_signature.py", ("--traces=100", "--seed=1")
    done = cli("leakage", name, "--step=sign", "--random=key", *options, "--histogram=h.svg")
    assert done.status == 0 and "(left out to align the traces)" in done.out


@pytest.mark.slow
def test_verification_shows_only_what_is_public():
    result = Probe("qTESLA-I", step="verify", vary="signature", seed=1).test(100)
    assert result.confirmed.any() and not result.leaks and not result.warnings


@pytest.mark.slow
def test_only_what_a_routine_declares_public_is_excused():
    declared, undeclared = (toy_probe(style).test(100) for style in (0, 2))
    assert (leaking(declared), declared.leaks) == ([("OPEN", True)], False)
    assert (leaking(undeclared)[1], undeclared.leaks) == (("UNDECLARED", False), True)
    (line,) = [line for line in toy_probe(vary="key").test(100).lines if line.leaks]
    assert (line.routine, line.file) == ("SOURCE [USE]", "toy.py")
    assert TOY.splitlines()[line.line - 1].strip() == line.text == "mult_psi (poly = 64)"


@pytest.mark.slow
def test_launches_that_are_left_out_still_leak_their_time(cli):
    Path("pk").write_bytes(b"p")
    Path("sk").write_bytes(bytes([3] * 64))
    keys = "--vary=public_key=pk", "--vary=secret_key=sk"
    options = "--step=decaps", "-Dstyle=3", "--traces=200", "--seed=1", "--json"
    report = cli("leakage", "toy.py", *options, *keys).json
    left_out = report["lines"][-1]
    assert (left_out["file"], left_out["time_leaks"], report["leaks"]) == ("", True, True)
    launch = 2 + 68 + 2
    spreads = [each["spread"]["cycles"] for each in (left_out, report)]
    assert [(x["min"], x["max"]) for x in spreads] == [(0, 3 * launch), (2 * launch, 5 * launch)]


@pytest.mark.slow
def test_a_mask_is_fresh_unless_its_draw_is_fixed():
    def probe(**options):
        keys = {"public_key": b"p", "secret_key": bytes(64)}
        return toy_probe(5, vary=keys, signals="read_0", **options)

    assert not probe().test(300).leaks
    assert leaking(probe().test(300, bivariate=True)) == [("USE", False)]
    assert probe(fixed="draw_1").test(100).leaks


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "toy.py --step=decaps -Dstyle=6 --vary=key --order=2",
        "newhope_512 -DENCRYPT --vary=KEYGEN --traces=200",
    ],
)
def test_workers_change_nothing(cli, options):
    alone, shared = (
        cli("leakage", "--traces=100", *options.split(), "--seed=1", "--json", f"--jobs={jobs}")
        for jobs in (1, 2)
    )
    assert alone == shared and alone.json["leaking_samples"] + len(alone.json["warnings"])


def test_a_model_that_workers_could_not_import_is_named():
    with pytest.raises(SapphireError, match=r"cannot import the model .*<lambda>"):
        toy_probe(model=lambda signals: signals["read_0"] & 1).test(100, jobs=2)


def test_a_hosts_warning_comes_once():
    (warning,) = toy_probe(6).test(100).warnings
    assert warning.startswith("toy.py:14:5: warning: polynomial 64 was clobbered")


def test_a_scheme_may_be_a_class_and_its_probe_may_be_copied():
    exec(TOY, names := {})
    assert issubclass(names["Toy"], protocols.Kem)
    probes = Probe(names["Toy"], step="decaps", seed=1), pickle.loads(pickle.dumps(toy_probe()))
    first, second = (next(probe.traces(3)).samples for probe in probes)
    assert np.array_equal(first, second)


def test_a_schemes_except_cannot_swallow_the_stop():
    (batch,) = toy_probe(2, until="undeclared").traces(1)
    assert batch.samples.shape == (1, 2 + 68 + 2)


def test_the_saved_index_names_the_step_and_its_routines():
    toy_probe().test(100, save="out")
    index = json.loads(Path("out/traces.json").read_text())
    assert (index["schema"], index["scheme"], index["step"]) == (1, "Toy", "decaps")
    assert [window["routine"] for window in index["windows"]] == ["SOURCE [OPEN]"] * 3 + [
        "SOURCE [USE]"
    ] * 3
    shapes = {key: np.load(f"out/{name}").shape for key, name in index["inputs"].items()}
    assert (shapes["secret_key"], shapes["ciphertext"]) == ((1, 64), (100, 64))


@pytest.mark.slow
def test_inputs_that_do_not_go_together_are_warned_of():
    (warning,) = toy_probe(vary="key", fixed="ciphertext").test(100).warnings
    assert "valid only for the fixed key" in warning
    ntru = protocols.scheme(NTRU, seed=1)
    keys = {"public_key": ntru.keygen().public_key, "secret_key": ntru.keygen().secret_key}
    (warning,) = Probe(NTRU, step="decaps", fixed=keys, until="RECOVER").test(100).warnings
    assert "are they a pair?" in warning


def test_a_programs_name_with_a_hyphen_is_still_the_program():
    options = {"defines": ["DECRYPT"], "fixed": "KEYGEN", "vary": "ENCRYPT", "seed": 1}
    first, second = (next(Probe(x, **options).traces(1)) for x in ("NewHope-512", "newhope_512"))
    assert np.array_equal(first.samples, second.samples)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("NewHope-512", "choose a step of NewHope-512 with --step: keygen, encaps or decaps"),
        ("toy.py --step=sign", "a step of toy.py is keygen, encaps or decaps"),
        ("newhope_512 --step=decaps", "--step is only for"),
        ("ML-DSA-44 --step=verify", "verify handles no secret"),
        ("toy.py --step=keygen", "launches nothing on the core"),
        ("main.c --vary=0", "firmware cannot be traced"),
        ("--free_rw", "--free_rw is only for a program"),
        ("--sampling=chip", "--sampling is only for"),
        ("--coefficient=0", "only for a program"),
        ("--vary=cyphertext", "did you mean 'ciphertext'"),
        ("--vary=key --fixed=secret-key", "the key is named twice"),
        ("--vary=randomness", "decaps draws no random bytes"),
        ("--fixed=draw_2 -Dstyle=5", "there is no draw_2"),
        ("--vary=key --until=USE", "the key reaches no traced instruction"),
        ("--until=OPEN", "before their first sample"),
        ("--until=OPNE", "or a routine (SOURCE [OPEN] or SOURCE [USE])"),
        ("--until=2", "no statement at toy.py:2"),
        ("--fixed=key=short", "is given as public_key=FILE and secret_key=FILE"),
        ("--fixed=public_key=short", "give the secret_key too"),
        ("--vary=ciphertext=short", "the ciphertext in short has 1 bytes, but Toy takes 64"),
        ("--vary=ciphertext=hex", "it looks like hexadecimal"),
        ("--vary=ciphertext=absent", "cannot read absent"),
        ("--fixed=randomness=short", "needs 32, as it is a seed"),
        ("--random=ciphertext=short", "takes no value"),
        ("--vary=ciphertext=c.png --plot=c.png", "is also the input"),
        ("-Dstyle=1", "toy.py:42: error: KeyError while running decaps"),
        ("-Dstyle=4 --vary=key", "where the host chooses what to launch"),
    ],
)
def test_bad_input(cli, options, message):
    for name, text in {"short": "x", "hex": "ab" * 64, "c.png": "x" * 64, "main.c": ""}.items():
        write(name, text)
    usual = ["toy.py", "--step=decaps"] * options.startswith("-")
    done = cli("leakage", *usual, *options.split(), "--traces=100", "--seed=1")
    assert (done.status, done.out) == (2, "") and message in done.err


def test_a_step_that_is_too_long_says_where_it_could_end(monkeypatch):
    monkeypatch.setattr("sapphire_sim.support.limits.TRACE_SAMPLES", 14_000)
    with pytest.raises(
        SapphireError, match=r"more than 14,000 samples.* before .*DECRYPT.* or .*ENCRYPT"
    ):
        Probe("NewHope-512", step="decaps")
