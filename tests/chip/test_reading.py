"""Descriptions as people write them, and the ones that are refused."""

from pathlib import Path

import pytest
from helpers import source, write

import sapphire_sim
from sapphire_sim import InputError
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.reading import chip_from

CLEAN = 'butterflies = 2\ngenerator = "aes-128"\ndma = true\n'
KEYS = {"butterflies": 2, "generator": "aes-128", "dma": True}


@pytest.mark.parametrize("text", ["", "# Nothing differs.\n", "butterflies = 1\nkeccak = true"])
def test_a_file_that_changes_nothing_changes_no_result(cli, text):
    write("chip.toml", text)
    write("p.s", source("random (r0)\nrej_sample (prng = SHAKE-128, seed = r0, poly = 0)"))
    for command in ["p.s"], ["p.s", "--json"], ["protocol", "ML-KEM-512"]:
        assert cli(*command, "--seed", 1, "--chip", "chip.toml") == cli(*command, "--seed", 1)
    assert chip_from("chip.toml") == sapphire()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace('"aes-128"', "“AES-128”").replace(" = ", "\xa0= ").encode(),
        b"Butterflies = 2.0  # two\nGENERATOR = 'aes128'\ndma = 'yes'",
    ],
)
def test_a_file_as_editors_save_it(data):
    assert dict(chip_from(write("chip.toml", data)).changes) == KEYS


def test_every_way_of_giving_keys_makes_the_same_chip_and_a_later_key_wins():
    write("a=b.toml", CLEAN)
    pairs = ["butterflies = 2", "generator=aes-128", "DMA=on"]
    ways = ["a=b.toml", Path("a=b.toml"), KEYS, pairs, [{"butterflies": 8}, "a=b.toml"]]
    assert {chip_from(way) for way in ways} == {chip_from(KEYS)}
    assert chip_from(["a=b.toml", "dma=false"]).design.dma is False


def test_a_reports_changes_make_its_chip_again(cli):
    write("c.toml", CLEAN + "[cycles.transform]\nfixed = 9\n[current_ua]\nmul.7681 = 9000\n")
    report = cli(write("p.s", source("nop")), "--chip", "c.toml", "--json").json["chip"]
    assert chip_from(report["changes"]) == chip_from("c.toml")
    assert report["basis"] == {"cycles": "assumed", "energy": "assumed"}
    assert {rule["basis"] for rule in report["rules"]} == {"given", "derived", "assumed"}


def test_an_area_that_only_happens_to_be_sapphires_is_still_assumed():
    chip = sapphire_sim.describe_chip({"sram_ports": 2, "cache_entries": 4096}).to_dict()["chip"]
    assert chip["basis"]["energy"] == "assumed"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("buterflies=2", "no key 'buterflies'; did you mean 'butterflies'"),
        ("cache_kb=48", "did you mean 'cache_entries'"),
        ("banks=4", "did you mean 'srams_per_bank'"),
        ("prng=aes-128", "did you mean 'generator'"),
        ("cycles.transfrom.fixed=2", "did you mean 'cycles.transform.fixed'"),
        ({"chip": {"butterflies": 2}}, "goes at the top of the file"),
        ("cache_entries=10000", "cache_entries must be a power of two from .* not 10000"),
        ("cache_entries=1073741824", "power of two from"),
        ("butterflies=0", "an integer from 1 to"),
        ("butterflies=1.5", "an integer from 1 to"),
        ({"butterflies": True}, "not true"),
        ("butterflies=nan", "an integer from 1 to"),
        ("program_words=999999999999", "an integer from 1 to"),
        ("generator=rc4", "shake, aes-128, aes-256, chacha20 or trivium"),
        ("keccak=maybe", "true or false"),
        ("butterflies=2,dma=true", "several keys"),
        ("multiplier=fixed", "needs its prime"),
        ("modulus=3329", "needs multiplier = fixed"),
        (["multiplier=fixed", "modulus=3333"], "3333 is not prime"),
        (["multiplier=fixed", "modulus=12289", "entry_bits=13"], "14 bits, but entry_bits = 13"),
        (["keccak=false", "generator=trivium"], "trivium has nothing to feed"),
        ("max_fmhz.0.9=500", "cannot fall as the supply rises"),
        ("current_ua.mul=7.3", "give the whole current in uA"),
        (["name=Sapphire", "dma=true"], "choose another name"),
        ("name=a\x1b[2J", "name is a line"),
        ("missing.toml", "no file 'missing.toml'"),
        (7, "a chip is a TOML file"),
    ],
)
def test_a_refusal_names_the_cause(given, message):
    with pytest.raises(InputError, match=message):
        chip_from(given)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dma = true\ngenerator = trivium", "c.toml:2:13: error: .*a word needs quotes"),
        ("dma = true\ndma = false", "c.toml:2"),
        ("dma = true\nDMA = false", "dma is given twice"),
        ("butterflies = [1, 2]", "c.toml: error: butterflies must be"),
        ("butterflies = " + "[" * 5000, "c.toml"),
        ("#" * 2_000_000, "c.toml"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named(text, message):
    with pytest.raises(InputError, match=message):
        sapphire_sim.run(source("nop"), chip=write("c.toml", text))


def test_an_output_never_replaces_the_description(cli):
    write("c.csv", CLEAN)
    done = cli("protocol", "ML-KEM-512", "--chip", "c.csv", "--csv", "c.csv")
    assert (done.status, Path("c.csv").read_text()) == (2, CLEAN)
