"""The eight bundled programs against the manual's Table 1 and the original's sample files."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, SHARED, needs_shared, table

import sapphire_sim
from sapphire_sim.storage.cdt import gaussian_cdt, read_cdt

STEPS = ["KEYGEN", "ENCRYPT", "DECRYPT"]
INSTRUCTIONS = {
    "newhope_512": [14, 17, 6],
    "newhope_1024": [14, 17, 6],
    "kyber_v1_512": [33, 45, 14],
    "kyber_v1_768": [56, 72, 18],
    "kyber_v1_1024": [85, 105, 22],
    "remblem_512": [14, 19, 8],
    "remblem_1024": [14, 19, 8],
    "lima_2p_1024": [14, 28, 6],
}
PUBLISHED = {
    (row["protocol"].lower().replace(".", "").replace("-", "_"), row["step"]): row
    for row in table("measurements/simulator_table1.csv")
}
each_program = pytest.mark.parametrize("name", INSTRUCTIONS)


@pytest.mark.slow
@each_program
def test_table_1(cli, name):
    point = "--vdd", 0.68, "--fmhz", 12
    for step, instructions in zip(STEPS, INSTRUCTIONS[name], strict=True):
        done = cli(name, "-D", step, *point, "--free_rw", "--iter", 100, "--seed", 1, "--json")
        assert (done.status, done.err) == (0, "")
        report, row = done.json, PUBLISHED[name, step]
        assert report["instructions"] == instructions
        assert report["cycles"] == pytest.approx(float(row["cycles"]), rel=0.005)
        assert report["power_uw"] == pytest.approx(float(row["power_uw"]), rel=0.005)
        assert report["energy_nj"] == pytest.approx(float(row["energy_nj"]), rel=0.01)
    assert (report["matches"], report["mismatches"]) == (100, 0)


@each_program
def test_with_no_step_all_three_run_to_a_match(cli, name):
    done = cli(name, "--no-files")
    assert (done.status, done.out.count("--- MATCH ---")) == (0, 1)
    assert not Path("data").exists()


@each_program
def test_another_key_does_not_decrypt(name):
    mine, other = (sapphire_sim.run(name, seed=seed).saved for seed in (1, 2))
    files = mine | {path: value for path, value in other.items() if "/sk" in path}
    assert sapphire_sim.run(name, defines=["DECRYPT"], inputs=files).mismatches == 1


@each_program
def test_a_copied_example_stands_alone(cli, name):
    assert cli("examples", name).status == 0
    assert [path.name for path in Path().iterdir()] == [f"{name}.s"]
    assert "`include" not in Path(f"{name}.s").read_text()
    copy, bundled = (
        sapphire_sim.assemble(p) for p in (Path(f"{name}.s"), ROOT / f"programs/{name}.s")
    )
    assert copy.disassemble() == bundled.disassemble()


@needs_shared
@each_program
def test_the_originals_samples_decrypt_and_its_keys_encrypt(cli, name):
    samples = SHARED / "original-data" / "data" / name
    Path("data", name).mkdir(parents=True)
    for path in samples.iterdir():
        shutil.copyfile(path, Path("data", name, path.name))
    assert cli(name, "-D", "DECRYPT", "--json").json["matches"] == 1
    assert np.array_equal(np.load(f"data/{name}/pt_out.npy"), np.load(samples / "pt_out.npy"))
    assert cli(name, "-D", "ENCRYPT", "-D", "DECRYPT", "--json").json["matches"] == 1
    written = {Path(path).name for path in sapphire_sim.run(name).saved}
    assert written == {path.name for path in samples.iterdir()}


def test_lima_draws_again_while_its_noise_sums_too_high():
    keys = sapphire_sim.run("lima_2p_1024", defines=["KEYGEN"], seed=1).saved
    steps = {"ENCRYPT": None, "DECRYPT": None, "MOST_SUM": 30}
    result = sapphire_sim.run("lima_2p_1024", defines=steps, inputs=keys, seed=1)
    retries, rest = divmod(result.instructions - 32, 12)
    assert retries > 0
    assert (rest, result.matches) == (0, 1)


@pytest.mark.parametrize("path", sorted((ROOT / "cdt_files").iterdir()), ids=lambda path: path.name)
def test_a_bundled_table_is_what_its_name_says(path):
    sigma, length, precision = path.name.split("_")[2:]
    assert read_cdt(path) == gaussian_cdt(
        float(sigma.replace("p", ".")), int(length), int(precision)
    )


@needs_shared
def test_the_bundled_tables_equal_the_originals():
    def tables(folder):
        return {path.name: path.read_text().split() for path in folder.iterdir()}

    assert tables(ROOT / "cdt_files") == tables(SHARED / "original-data" / "cdt_files")
