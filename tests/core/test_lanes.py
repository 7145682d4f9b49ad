"""A batch's cache, which is narrow and in pages, holds and computes what a plain one does."""

import numpy as np
import pytest
from helpers import source

import sapphire_sim
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.core.lanes import LaneCore
from sapphire_sim.isa.architecture import Ring

LANES = 3
ENTRIES = sapphire().cache_entries
LARGEST_PRIME = 2**24 - 3


@pytest.mark.parametrize("seed", range(10))
def test_entries_survive_writes_across_pages_and_changes_of_n(seed, monkeypatch):
    empty = LaneCore._new_cache
    monkeypatch.setattr(LaneCore, "_new_cache", lambda core: np.full_like(empty(core), 7))
    random, core = np.random.default_rng(seed), LaneCore(sapphire(), None, print, LANES)
    expected = np.zeros((LANES, ENTRIES), int)
    for n in random.permutation([64, 128, 256, 512, 1024, 2048]).tolist():
        first, count = random.integers(1, [ENTRIES - 700, 700]).tolist()
        values = random.integers(2**24, size=random.choice([1, LANES]) * count).reshape(-1, count)
        core.place(first, values)
        expected[:, first : first + count] = values
        core.configure(Ring(n, 12289))
        slot = first // n
        assert np.array_equal(core.poly(slot), expected[:, slot * n :][:, :n])
        assert np.array_equal(core.entries(first - 1, count), expected[:, first - 1 :][:, :count])
        assert core.largest_entry() == expected.max()
    assert np.array_equal(core.entries(0, ENTRIES), expected)


def test_what_leaves_a_batch_is_wide_enough_to_multiply():
    core = LaneCore(sapphire(), None, print, LANES)
    core.place(0, np.full(256, LARGEST_PRIME - 1))
    assert (core.entries(0, 256) ** 2 == (LARGEST_PRIME - 1) ** 2).all()
    config = f"config (n = 256, q = {LARGEST_PRIME})\n"
    program = sapphire_sim.assemble(source("init (poly = 1)", config))
    batch = sapphire_sim.run_batch(program, 8, keep=[0], polys={0: [LARGEST_PRIME - 1] * 256})
    assert (batch.kept[0] ** 2 == (LARGEST_PRIME - 1) ** 2).all()
