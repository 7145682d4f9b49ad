"""Two chips in one process, turn by turn. Expected values come from the formulas."""

import dataclasses
import hashlib
import math
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import source

import sapphire_sim
from sapphire_sim import AssemblyError, Debugger, InputError, Probe, run_batch
from sapphire_sim.asm.program import Program, object_code
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.power import DEFAULT_VDD, operating_point
from sapphire_sim.chip.reading import chip_from
from sapphire_sim.soc.host.driver import MeteredHost
from sapphire_sim.support.pools import open_workers
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.check.checker import check
from sapphire_sim.tools.profile.profiler import profile_of

SAPPHIRE = sapphire()
LARGE = chip_from({"name": "Large", "cache_entries": 16384, "program_words": 512})
MUL = "poly_op (op = MUL, poly_dst = 0, poly_src = 64)"
# Its products take two cycles a coefficient at 9 mA, and its clock reaches 100 MHz at 1.1 V.
OTHER = chip_from(
    ["name=Other", "cycles.poly_modular.mul.per_coefficient=2", "current_ua.mul=9000",
     "max_fmhz.1.1=100"]
)  # fmt: skip
WIDE = "config (n = 1024, q = 12289)\n"
RAMP = np.arange(1024)


def program(chip, body, config="config (n = 64, q = 7681)\n"):
    return Program(object_code(source(body, config), chip=chip))


def test_the_banks_meet_at_half_of_each_chips_cache():
    copy = "poly_copy (poly_dst = 4, poly_src = 0)"
    turns = [(program(SAPPHIRE, copy, WIDE), 1024 // 4 + 4), (program(LARGE, copy, WIDE), 3076)]
    for each, cycles in turns * 3:
        result = sapphire_sim.run(each, polys={0: RAMP})
        assert (result.cycles, result.poly(4).tolist()) == (cycles + 4, RAMP.tolist())
        assert run_batch(each, 5).cycles.tolist() == [cycles + 4] * 5
        assert check(ProgramTarget.from_python(each)).bounds[:2] == (cycles + 4,) * 2
        assert (
            profile_of(ProgramTarget.from_python(each), print, with_history=True).total.cycles
            == cycles + 4
        )
    assert turns[0][0].words == turns[1][0].words


def test_a_larger_cache_holds_more_and_tracks_its_junk():
    body = """transform (mode = DIF_NTT, poly_dst = 7, poly_src = 15)
        transform (mode = DIT_INTT, poly_dst = 14, poly_src = 7)"""
    for _ in range(2):
        with pytest.raises(AssemblyError, match="they are 0 to 7"):
            program(SAPPHIRE, body, WIDE)
        large = program(LARGE, body, WIDE)
        result = sapphire_sim.run(large, polys={15: RAMP})
        assert result.poly(14).tolist() == (1024 * RAMP % 12289).tolist()
        kept = run_batch(large, 6, polys={15: RAMP}, keep=[14]).kept[14]
        assert (kept == result.poly(14)).all()
    with pytest.warns(RuntimeWarning, match="clobbered"):
        result.poly(15)
    debugger = Debugger(large, polys={15: RAMP})
    debugger.resume()
    assert [slot for slot, held in debugger.slots().items() if held == "junk"] == [7, 15]
    assert len(next(Probe(large, vary=15).traces(2)).samples[0]) == result.cycles


def test_each_chip_has_its_own_program_memory():
    for chip, warnings in [(SAPPHIRE, 1), (LARGE, 0)] * 2:
        assert len(program(chip, "nop\n" * 300).warnings) == warnings


def test_each_chip_has_its_own_cycles_currents_and_voltage_curve():
    def energy_nj(cycles, current, vdd, fmhz):
        def power_uw(ua):
            leak = 11.728 * math.exp(3.0933 * vdd)
            return vdd * (leak + (ua - 355.7) * (fmhz / 72) * (vdd / 1.1))

        return (4 * power_uw(1815) + cycles * power_uw(current)) / fmhz / 1000

    for chip, cycles, current, fmhz in [(SAPPHIRE, 68, 7347, 72), (OTHER, 132, 9000, 100)] * 2:
        result, batch = sapphire_sim.run(program(chip, MUL)), run_batch(program(chip, MUL), 4)
        assert (result.cycles, result.point.fmhz) == (cycles + 4, fmhz)
        nominal, low = (energy_nj(cycles, current, *at) for at in ((1.1, fmhz), (0.68, 12)))
        assert [result.energy_nj, *batch.energy_nj] == pytest.approx([nominal] * 5)
        assert [result.at(vdd=0.68).energy_nj, *batch.at(vdd=0.68).energy_nj] == pytest.approx(
            [low] * 5
        )


def test_the_same_words_on_two_hosts():
    body = (
        "reg = 3\n(poly = 0)[0] = reg\npoly_copy (poly_dst = 4, poly_src = 0)\nr0 = sha3_256_digest"
    )
    hosts = [
        MeteredHost(chip, operating_point(chip, 1.1, None), bytes) for chip in (SAPPHIRE, LARGE)
    ]
    for host, copy in list(zip(hosts, (260, 3076), strict=True)) * 2:
        host.load(source(body, WIDE))
        host.launch()
        assert host.read_poly(4)[0] == 3
        assert host.read_seed("r0") == host.sha3(256, b"") == hashlib.sha3_256().digest()
        assert host.cost().breakdown["core"] == 2 + 2 + 4 + copy + 55 + 2
        host.ledger.reset(0)
    hosts[1].write_poly(15, RAMP)
    assert (hosts[1].read_poly(15) == RAMP).all()
    with pytest.raises(InputError, match="holds 8,192"):
        hosts[0].write_poly(15, RAMP)
    with pytest.raises(InputError, match="for a chip with cache_entries = 16384, and this one"):
        hosts[0].load(program(LARGE, "nop"))


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_scheme_on_two_chips(jobs):
    """NewHope's key generation has one product, of n = 512."""
    cycles = []
    with open_workers(jobs) as workers:
        for chip in [SAPPHIRE, OTHER] * 2:
            target = SchemeTarget.create("NewHope-512", chip=chip, seed=1, step="keygen")
            records = list(target.records(2, workers, print))
            assert not any(record.mismatches.any() for record in records)
            cycles.append(records[0].cycles[0])
    assert np.diff(cycles).tolist() == [512, -512, 512]


def test_what_a_chip_lacks_is_refused_by_its_name():
    with pytest.raises(AssemblyError, match="keccak unit, but the chip has keccak = false"):
        program("keccak=false", "sha3_init")
    with pytest.raises(
        sapphire_sim.RunError,
        match=r"cannot follow cycles.poly_modular.mul.per_coefficient = 2: .* MUL in 132 cycles",
    ):
        Probe(program(OTHER, MUL), vary=0).test(100)


def test_a_chip_is_a_frozen_value():
    assert replace(LARGE) == LARGE != SAPPHIRE and hash(replace(LARGE)) == hash(LARGE)
    assert pickle.loads(pickle.dumps(SAPPHIRE)) is SAPPHIRE
    with pytest.raises(dataclasses.FrozenInstanceError):
        SAPPHIRE.name = "Ruby"
    with pytest.raises(TypeError):
        SAPPHIRE.currents_ua["mul"][7681] = 0
    assert SAPPHIRE.supply.nominal_vdd == DEFAULT_VDD


@pytest.mark.slow
def test_no_module_reads_a_file_when_it_is_imported():
    script = """
import importlib, os, pkgutil, sys, sapphire_sim
from sapphire_sim.support import bundle
def audit(event, arguments):
    path = str(arguments[0]) if event == "open" else ""
    ours = (str(bundle.ROOT / name) for name in ("sapphire_sim", "data", "programs", "cdt_files"))
    if path.startswith(tuple(ours)) and ".py" not in os.path.basename(path):
        print(path)
sys.addaudithook(audit)
for module in pkgutil.walk_packages(sapphire_sim.__path__, "sapphire_sim."):
    if not module.name.endswith(("__main__", "_fast")):
        importlib.import_module(module.name)
print("imported")
sapphire_sim.OperatingPoint()"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    before, _, after = done.stdout.partition("imported")
    assert before == "" and "cycles.csv" in after


def test_a_formula_with_a_mistyped_condition_or_with_none_that_holds_is_named():
    for when, message in ("other_banks", "unknown condition"), ("op=ADD", "no cycle formula"):
        rows = (SAPPHIRE.formulas["poly_modular"][0]._replace(when=when),)
        chip = replace(SAPPHIRE, formulas=SAPPHIRE.formulas | {"poly_modular": rows})
        with pytest.raises(sapphire_sim.RunError, match=message):
            sapphire_sim.run(program(chip, MUL))


def test_a_prefix_is_loaded_once_however_many_phases_follow():
    twice = {"inf_norm_check": SAPPHIRE.formulas["inf_norm_check"] * 2}
    chip = replace(SAPPHIRE, formulas=SAPPHIRE.formulas | twice)
    result = sapphire_sim.run(program(chip, "flag = inf_norm_check (poly = 0, bound = 1)"))
    assert result.cycles == 4 + 2 + 2 * (64 + 4)
