"""`sapphire-sim check`."""

import runpy

import pytest
from checking import HEAD, LOOP, UNKNOWN_FLAG, checked, found, report
from helpers import CONFIG, ROOT, refusal, source, write
from hypothesis import given
from strategies import programs
from vectors import QUICK, records

import sapphire_sim
from sapphire_sim.asm.program import Program
from sapphire_sim.protocols import routines
from sapphire_sim.support import bundle
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.check.findings import KINDS

TWO = "noise (0, 0) | noise (64, 1) |"
GATE = "clock_config (keccak = UNGATE, ntt = {}, sampler = UNGATE)"
SAMPLE = "bin_sample (prng = SHAKE-256, seed = r1, k = 2, poly = 0)"
ENTRY = "rej_sample (prng = SHAKE-128, seed = r0, c0 = {}, c1 = 0, poly = {})"
ROW = f"`input public (r0) | noise (0, 0) | ntt (64, 0) | {ENTRY.format(0, 0)} | op (MUL, 0, 64) |"
REHASH = "sha3_init | sha3_256_absorb (r1) | r0 = sha3_256_digest"
FROM_R0 = "bin_sample (prng = SHAKE-256, seed = r0, c0 = 0, c1 = 0, k = 2, poly = 0) | keep (0)"
LONG = f"c0 = 0 | again: {LOOP.format(3000)}"
CASES = [
    (f"`input public (c0, c1) | {SAMPLE} | keep (0) | {SAMPLE} | keep (0)", "repeated", 3),
    (f"{REHASH} | {FROM_R0} | {REHASH} | {FROM_R0}", "repeated", 8),
    (f"{TWO} op (MUL, 0, 64) | keep (0)", "domain", 2),
    (
        "noise (0, 0) | ntt (64, 0) | keep (64) | reg = 1 | (poly = 0)[0] = reg | keep (0)",
        "clobbered",
        5,
    ),
    (
        f"noise (1, 9) | c0 = 0 | c1 = 0 | again: {SAMPLE} | keep (0) | c0 = c0 + 1 | "
        "reg = max (poly = 1) | flag = compare (reg, 0) | if (flag == 1) goto again",
        "secret-branch",
        8,
    ),
    (
        f"{LONG} | c1 = 0 | short: flag = compare (c1, 0) | if (flag == 0) goto on | keep (1) | "
        "on: init (poly = 1) | c1 = c1 + 1 | flag = compare (c1, 3) | if (flag == -1) goto short",
        "long-loop",
        1,
    ),
    (f"{ROW} {ENTRY.format(1, 65)} | op (ADD, 0, 65) | keep (0)", "matrix", 6),
    (f"{ROW} {ENTRY.format(0, 1)} | op (MUL, 64, 1) | op (ADD, 0, 64) | keep (0)", "matrix", 7),
    (
        "load (poly = 0, 'a') | go (DIF_NTT, 64, 0) | noise (0, 0) | ntt (65, 0) | "
        "poly_copy (poly_dst = 1, poly_src = 65) | op (MUL, 1, 64) | keep (1)",
        "psi",
        5,
    ),
    ("noise (0, 0) | ntt (64, 0) | keep (64) | keep (0)", "clobbered", 3),
    (
        "noise (0, 0) | tmp = 1 | print (tmp) | mult_psi (poly = 0) | print (tmp) | keep (0)",
        "clobbered",
        4,
    ),
    (
        f"noise (0, 0) | c0 = 0 | again: go (DIF_NTT, 64, 0) | keep (64) | {LOOP.format(2)}",
        "clobbered",
        2,
    ),
    ("keep (3)", "unwritten", 0),
    (f"{SAMPLE} | keep (0)", "unwritten", 0),
    (f"{UNKNOWN_FLAG} if (flag == 1) goto on | noise (0, 0) | on: keep (0)", "unwritten", 3),
    ("noise (0, 0) | config (n = 128, q = 7681) | keep (0)", "unwritten", 2),
    ("`output public (poly = 9) | nop", "unwritten", 0),
    (
        "`output public (poly = 0, count = 1) | noise (0, 0) | ntt (64, 0) | keep (64)",
        "clobbered",
        0,
    ),
    ("noise (0, 0) | noise (0, 1) | keep (0)", "unused", 0),
    (f"{TWO} keep (0)", "unused", 1),
    ("reg = 1 | reg = 2", "unused", 0),
    ("end | nop | nop", "unreachable", 1),
    ("c0 = 1 | flag = compare (c0, 1) | if (flag == 0) goto on | nop | on: nop", "unreachable", 3),
    (f"noise (0, 0) | {GATE.format('GATE')} | mult_psi (poly = 0) | keep (0)", "gated", 2),
    (
        f"{UNKNOWN_FLAG} if (flag == 1) goto on | config (n = 2048, q = 3) | "
        f"on: init (poly = 9) | keep (9)",
        "fault",
        3,
    ),
    ("nop |" * 255 + "nop", "too-long", 256),
    ("noise (0, 0) | ntt (64, 0) | go (DIF_INTT, 0, 64) | keep (0)", "order", 2),
    ("noise (0, 0) | mult_psi (poly = 0) | go (DIT_NTT, 64, 0) | keep (64)", "order", 2),
    ("noise (0, 0) | op (BITREV, 64, 0) | mult_psi (poly = 64) | keep (64)", "order", 2),
    (
        f"{TWO} ntt (1, 64) | ntt (65, 0) | op (BITREV, 66, 1) | "
        f"op (BITREV, 2, 65) | op (MUL, 2, 65) | keep (2) | keep (66)",
        "order",
        6,
    ),
    (f"{TWO} ntt (1, 64) | go (DIF_NTT, 65, 0) | op (MUL, 1, 65) | keep (1)", "psi", 4),
    ("noise (0, 0) | ntt (64, 0) | go (DIT_INTT, 0, 64) | keep (0)", "psi", 3),
    (f"{TWO} ntt (65, 0) | go (DIT_INTT, 0, 65) | op (ADD, 0, 64) | keep (0)", "psi", 4),
    ("noise (0, 0) | mult_psi_inv (poly = 0) | keep (0)", "psi", 1),
    (
        f"{TWO} ntt (65, 0) | poly_copy (poly_dst = 1, poly_src = 65) | op (ADD, 1, 64) | keep (1)",
        "domain",
        4,
    ),
    ("`input public (poly = 0, domain = ntt) | mult_psi (poly = 0) | keep (0)", "domain", 1),
    ("`output public (poly = 0, domain = ntt) | noise (0, 0)", "domain", 0),
    ("noise (0, 5) | noise (1, 5) | keep (0) | keep (1)", "repeated", 1),
    (
        "noise (0, 5) | save (r1, 's') | load (r1, 's') | noise (1, 5) | keep (0) | keep (1)",
        "repeated",
        3,
    ),
    (
        f"c1 = 0 | c0 = 0 | again: {SAMPLE} | keep (0) | {LOOP.format(99)} | "
        f"c0 = 50 | {SAMPLE} | keep (0)",
        "repeated",
        8,
    ),
    (
        "noise (0, 0) | reg = max (poly = 0) | flag = compare (reg, 1) | "
        "if (flag == 1) goto on | nop | on: nop",
        "secret-branch",
        3,
    ),
    (
        "`input secret (c0) | init (poly = 0) | reg = (poly = 0)[c0] | print (reg)",
        "secret-index",
        2,
    ),
    (
        "uni_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = 0, eta = 2, poly = 0) | keep (0)",
        "rejection",
        0,
    ),
    (
        f"c0 = 0 | c1 = 0 | again: c0 = c0 + 1 | {SAMPLE} | "
        f"flag = inf_norm_check (poly = 0, bound = 1) | if (flag == 0) goto again | keep (0)",
        "rejection",
        5,
    ),
    (
        "cdt_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = 0, r = 9, poly = 0) | keep (0)",
        "no-cdt",
        0,
    ),
    ("noise (0, 0) | go (DIF_NTT, 64, 0) | go (DIT_INTT, 0, 64) | keep (0)", "scale", 3),
    (
        f"{TWO} go (DIF_NTT, 65, 0) | go (DIT_INTT, 0, 65) | op (ADD, 0, 64) | keep (0)",
        "scale-mismatch",
        4,
    ),
    ("noise (0, 0) | ntt (64, 0) | go (DIT_INTT, 0, 64)", "leftover", 2),
    ("nop  # waive unsued: why", "waiver", 0),
]


@pytest.mark.parametrize(("body", "kind", "place"), CASES, ids=lambda value: str(value)[-50:])
def test_each_slip_gives_one_finding_at_its_line(body, kind, place):
    assert found(body) == [(kind, place)]


def test_every_kind_has_a_case():
    # These two have tests of their own.
    assert {kind for _, kind, _ in CASES} | {"unfinished", "unbatched"} == set(KINDS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        f"{TWO} ntt (1, 64) | ntt (65, 0) | op (MUL, 1, 65) | go (DIT_INTT, 64, 1) | "
        f"mult_psi_inv (poly = 64)",
        "load (poly = 0, 'a') | load (poly = 64, 'b') | op (MUL, 0, 64) | "
        "go (DIF_INTT, 64, 0) | op (BITREV, 0, 64) | mult_psi_inv (poly = 0) | keep (0)",
        "load (r0, 's') | "
        "rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = 1) | "
        "noise (64, 0) | op (ADD, 1, 64) | keep (1)",
        "load (poly = 0, 'a') | reg = max (poly = 0) | flag = compare (reg, 1) | "
        "if (flag == 1) goto on | nop | on: nop",
        f"c1 = 0 | c0 = 0 | again: {SAMPLE} | keep (0) | {LOOP.format(60000)}",
        f"{UNKNOWN_FLAG} again: random (r1) | noise (0, 0) | keep (0) | if (flag == 1) goto again",
        f"{GATE.format('GATE')} | noise (0, 0) | {GATE.format('UNGATE')} | "
        f"mult_psi (poly = 0) | keep (0)",
        f"{UNKNOWN_FLAG} again: random (r1) | {REHASH} | {FROM_R0} | if (flag == 1) goto again",
        f"{REHASH} | {FROM_R0} | sha3_256_absorb (r0) | r0 = sha3_256_digest | {FROM_R0}",
        f"sha3_512_absorb (r1) | r0 ‖ r1 = sha3_512_digest | {FROM_R0} | noise (0, 0) | keep (0)",
        f"`input public (c0, c1) | again: {SAMPLE} | keep (0) | {LOOP.format(9)}",
        "noise (0, 0) | ntt (64, 0) | keep (64) | init (poly = 0) | init (poly = 64)",
        "noise (0, 0) | ntt (64, 0) | keep (64) | reg = 1 | (poly = 0)[0] = reg | "
        "reg = (poly = 0)[0] | print (reg)",
        "reg = 1 | c0 = 0 | again: (poly = 0)[c0] = reg | " + LOOP.format(64) + " | keep (0)",
    ],
)
def test_sound_programs_raise_no_alarm(body):
    assert [kind for kind, _ in found(body) if KINDS[kind][0] != "note"] == []


def test_noise_repeats_in_a_loop_that_keeps_its_counters():
    body = f"{UNKNOWN_FLAG} again: noise (0, 5) | keep (0) | if (flag == 1) goto again"
    (finding,) = report(body).findings
    assert (finding.kind, "earlier pass of this loop" in finding.message) == ("repeated", True)


def test_a_counter_that_a_secret_steers_is_a_secret_index():
    body = """noise (0, 0) | c0 = 0 | flag = inf_norm_check (poly = 0, bound = 1)
        if (flag == 1) goto on | c0 = 1 | on: reg = (poly = 0)[c0] | print (reg)"""
    assert found(body) == [("secret-branch", 3), ("secret-index", 5)]


def test_an_endless_loop_is_an_error():
    assert found("c0 = 0 | flag = compare (c0, 0) | again: if (flag == 0) goto again") == [
        ("fault", 2)
    ]


def test_a_waiver_needs_its_kind_and_a_reason_and_covers_a_macro():
    assert found("keep (3)  # waive unwritten: zeros are wanted") == []
    assert found("keep (3)  # Waive unused, unwritten: zeros") == []
    assert found("keep (3)  # waive unused: no") == [("unwritten", 0)]
    assert found("keep (3)  # waive unwritten") == [("unwritten", 0), ("waiver", 0)]
    assert found("save (poly = 3, '# waive unwritten: no')") == [("unwritten", 0)]


@pytest.mark.slow
def test_cycle_bounds_are_those_of_the_runs():
    fork = (
        f"{UNKNOWN_FLAG} if (flag == 1) goto on | noise (0, 0) | keep (0) | on: c0 = 0 | "
        f"again: {LOOP.format(20000)}"
    )
    text = source(fork.replace("|", "\n"), HEAD)
    for free_rw in False, True:
        runs = [
            sapphire_sim.run(text, registers={"flag": f}, free_rw=free_rw).cycles for f in (1, 0)
        ]
        assert list(report(fork, free_rw=free_rw).bounds[:2]) == runs
    endless = report(f"{UNKNOWN_FLAG} again: if (flag == 1) goto again").bounds
    assert endless == (6, None, "a loop has no fixed count")
    decrypt = checked("newhope_512", defines=["DECRYPT"], free_rw=True)
    assert decrypt.bounds[:2] == (3868, 3868)  # the original's Table 1


def test_a_counted_loop_with_a_branch_in_it_is_bounded_by_its_two_extremes():
    body = f"""`input public (poly = 0) | c0 = 0 | again: reg = (poly = 0)[c0]
        flag = compare (reg, 0) | if (flag == 0) goto on | nop | on: {LOOP.format(64)}"""
    text = source(body.replace("|", "\n"), HEAD)
    runs = [sapphire_sim.run(text, polys={0: [value] * 64}).cycles for value in (0, 1)]
    assert list(report(body).bounds[:2]) == runs


@pytest.mark.slow
@given(programs())
def test_it_ends_on_any_program_and_bounds_its_run_and_foresees_its_junk(text):
    program = sapphire_sim.assemble(text)
    findings, _, (least, greatest, _), _ = checked(program)
    try:
        result = sapphire_sim.run(program, seed=1, max_instructions=300)
    except sapphire_sim.RunError as error:
        assert "gated" not in error.message or "gated" in {each.kind for each in findings}
        return
    assert least <= result.cycles <= (greatest or result.cycles)
    if any("clobbered" in warning for warning in result.warnings) and "] = reg" not in text:
        assert "clobbered" in {each.kind for each in findings}


@pytest.mark.slow
def test_it_ends_on_loops_too_long_to_unroll_and_on_a_maze():
    nested = f"c1 = 0 | outer: c0 = 0 | again: {LOOP.format(65535)} | c1 = c1 + 1"
    nested += "| flag = compare (c1, 65535) | if (flag == -1) goto outer"
    findings, _, bounds, _ = report(nested)
    assert [each.kind for each in findings] == ["long-loop"]
    assert bounds[1:] == (None, "a loop is too long to follow")
    turns = (
        f"t{i}: c0 = c0 + {i} | if (flag == 1) goto t{i * 7 % 60} | flag = compare (reg, {i})"
        for i in range(60)
    )
    assert "fault" not in dict(found("`input public (reg, flag, c0) |" + "|".join(turns)))


@pytest.mark.parametrize("step", [None, "KEYGEN", "ENCRYPT", "DECRYPT"])
@pytest.mark.parametrize("name", bundle.programs())
def test_every_bundled_program_passes(cli, name, step):
    done = cli("check", name, *[f"-D{step}"] * bool(step))
    assert (done.status, done.err) == (0, ""), done.out
    assert "[scale]" not in done.out and "[leftover]" not in done.out


def test_a_uniform_row_times_a_scalar_and_a_coefficient_of_a_tile_raise_no_alarm():
    row = (
        "rej_sample (prng = SHAKE-128, seed = r0, c0 = {0}, c1 = 0, poly = 1)\n"
        "poly_op (op = CONST_MUL, poly_dst = 64, poly_src = 1)\n"
        "poly_op (op = ADD, poly_dst = 2, poly_src = 64)\n"
    )

    def kinds(slot):
        body = (
            "`input public (r0, c0)\n`input secret (poly = 0)\n`input secret (poly = 2)\n"
            f"config (n = 128, q = 7681)\nreg = (poly = {slot})[c0]\n{CONFIG}"
        )
        program = sapphire_sim.assemble(source(body + row.format(0) + row.format(1)))
        return [finding.kind for finding in checked(program).findings]

    assert (kinds(0), kinds(5)) == ([], ["unwritten"])


@pytest.mark.slow
def test_every_protocol_routine_passes_with_three_waivers_in_all(routines_loaded):
    for name in *QUICK, "Frodo-640":
        for sampling in "standard", "chip":
            list(records(name, 1, sampling=sampling))
    for name in "NewHope-512", "Kyber-v1-1024", "Kyber-v2-1024", "Dilithium-I":
        SchemeTarget.create(name, sampling="chip", seed=1, papers_method=True).round_trip(0)
    sapphire_sim.Host().load(routines.Routines("kyber.s")["DECRYPT UNROUNDED"])
    for flags in "DECRYPT UNROUNDED", "MATRIX_ROW ONE_BY_ONE":
        sapphire_sim.Host().load(routines.Routines("saber.s")[flags])
    findings = [each for code in routines_loaded for each in checked(Program(code)).findings]
    assert len(routines_loaded) > 250
    assert {
        str(each) for each in findings if each.severity != "note" and not each.waived_for
    } == set()
    assert len({each.location[:2] for each in findings if each.waived_for}) == 3
    assert not {each.kind for each in findings} & {"scale", "leftover"}


@pytest.mark.slow
def test_it_flags_nine_in_ten_of_the_mutants_that_fail_to_decrypt():
    *_, (_, broken, flagged) = runpy.run_path(str(ROOT / "tools/mutants.py"))["table"]()
    assert broken > 1000 and flagged >= 0.9 * broken
    assert f"{flagged:,} of {broken:,}" in (ROOT / "docs/check.md").read_text(encoding="utf-8")


def test_the_command_line(cli):
    write("p.s", source("noise (0, 0)\nntt (64, 0)\nkeep (0)\nkeep (64)", HEAD))
    done = cli("check", "p.s")
    assert done.status == 1
    assert (
        "p.s:15:5: error: polynomial 0 was clobbered by the transform at p.s:5 (from p.s:20)"
        in done.out
    )
    assert "p.s:21:1: note: expanded from here" in done.out
    (finding,) = cli("check", "p.s", "--json").json["findings"]
    assert (finding["line"], finding["severity"]) == (15, "error")
    assert finding["expanded_from"] == [{"file": "p.s", "line": 21}]
    cli("asm", "p.s", "-o", "p.bin")
    assert "was clobbered" in cli("check", "p.bin").out


@pytest.mark.parametrize("command", ["check", "profile", "debug"])
def test_a_bad_program_gets_the_assemblers_message(cli, command):
    write("p.s", source("mult_psy (poly = 0)"))
    assert cli(command, "p.s") == cli("p.s")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("`input (r0)", "expected `input secret|public"),
        ("`input secret (r2)", "a register is"),
        ("`output public (poly = 0, domain = fourier)", "a domain is any,"),
        ("`output public (poly = 0, r0)", "expected `output"),
        ("`input public (poly = 0, size = 2)", "expected `input"),
        ("`input public (poly = 127, count = 2)", "not all in the cache"),
        ("`input public (poly = 0, n = 100)", "n must be"),
    ],
)
def test_a_bad_declaration(line, message):
    assert message in refusal(line)


def test_a_declaration_is_held_to_the_first_config_and_changes_no_word():
    assert "has no polynomial 4" in refusal(
        "`input public (poly = 4)", "config (n = 2048, q = 3)\n"
    )
    plain, declared = (sapphire_sim.assemble(source(body)) for body in ("", "`input secret (r0)"))
    assert plain.words == declared.words


def test_of_two_gated_units_the_one_that_a_run_names_is_named():
    gate = "clock_config (keccak = GATE, ntt = GATE, sampler = GATE)"
    text = source(f"{gate}\nrej_sample (prng = SHAKE-128, seed = r0, poly = 0)")
    (message,) = (each.message for each in checked(text).findings if each.kind == "gated")
    with pytest.raises(sapphire_sim.RunError, match="keccak = UNGATE"):
        sapphire_sim.run(text)
    assert "keccak = UNGATE" in message
