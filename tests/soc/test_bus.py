"""The bus and its devices under a master that is not the Python host, and has no ledger."""

import hashlib

import numpy as np
import pytest
from helpers import source

import sapphire_sim
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.soc.bus import Bus, BusError, Device
from sapphire_sim.soc.system import System

# These are the offsets that docs/host.md gives, and that firmware will rely on.
CACHE, PROGRAM, CDT, R1, REG, FLAG, START = 0, 0x8000, 0x8400, 0x8520, 0x8540, 0x8550, 0x8600
KECCAK_MODE, KECCAK_DATA = 0x8700, 0x8704


@pytest.fixture
def system():
    return System(sapphire(), lambda label, size: bytes(size), print, 100)


def launch(bus, body, cdt=()):
    words = sapphire_sim.assemble(source(body)).words
    for base, values in (PROGRAM, words), (CDT, cdt):
        for index, word in enumerate(values):
            bus.write_word(base + 4 * index, word)
    bus.write_word(START, len(cdt) << 16 | len(words))


def test_a_program_runs_a_word_at_a_time_and_the_core_counts_its_own_cycles(system):
    bus = system.bus
    bus.write_word(CACHE + 4 * 64, 0xFF000005)
    bus.write_word(CACHE + 4 * 127, 6)
    launch(bus, "reg = sum_elems (poly = 1)\nflag = compare (reg, 12)")
    assert (bus.read_word(REG), bus.read_word(FLAG)) == (11, 0xFFFFFFFF)
    assert [sum(log.values()) for log in system.launcher.logs.values()] == [2 + 68 + 2 + 2]
    with pytest.raises(BusError, match="holds no program"):
        bus.write_word(START, 200)


def test_the_cdt_is_the_one_in_its_memory(system):
    launch(system.bus, "cdt_sample (prng = SHAKE-128, seed = r0, r = 4, poly = 0)", cdt=(2, 5))
    words = np.frombuffer(hashlib.shake_128(bytes(36)).digest(256), ">u4").astype(int)
    expected = np.array([0, 0, 0, 1, 1, 1, 2, 2])[words % 8] * np.where(words & 8, -1, 1) % 7681
    assert system.bus.read(CACHE, 64).tolist() == expected.tolist()


def test_a_seed_goes_in_singly_and_comes_out_in_a_burst(system):
    for index in range(8):
        system.bus.write_word(R1 + 4 * index, index)
    assert system.bus.read(R1, 8).tolist() == list(range(8))
    assert system.bus.read_word(R1 + 12) == 3


def test_keccak_hashes_a_byte_at_a_time_and_counts_its_permutations(system):
    bus, message = system.bus, bytes(range(200))
    bus.write_word(KECCAK_MODE, 0)
    for byte in message:
        bus.write_word(KECCAK_DATA, byte)
    digest = bytes(bus.read_word(KECCAK_DATA) for _ in range(169))
    assert digest == hashlib.shake_128(message).digest(169)
    assert system.keccak.permutations == 3  # a full block, the padded one, and a second of output
    with pytest.raises(BusError, match="cannot absorb"):
        bus.write_word(KECCAK_DATA, 0)
    with pytest.raises(BusError, match="no mode 6"):
        bus.write_word(KECCAK_MODE, 6)


@pytest.mark.parametrize(
    ("address", "count"),
    [(2, 1), (-4, 1), (PROGRAM, 1), (0x9000, 1), (0x8554, 1), (PROGRAM - 4, 2), (R1, 9), (REG, 2)],
)
def test_a_read_that_no_one_device_answers_is_refused(system, address, count):
    with pytest.raises(BusError, match="cannot be read"):
        system.bus.read(address, count)


def test_the_bus_routes_to_any_device():
    class Memory(Device):
        size = 4

        def __init__(self):
            self.words = np.zeros(4, int)

        def write(self, index, words):
            self.words[index : index + len(words)] = words

    low, high = Memory(), Memory()
    bus = Bus({0x1010: high, 0x1000: low})
    bus.write(0x1008, np.array([7, 8]))
    bus.write_word(0x1010, 9)
    assert (low.words.tolist(), high.words.tolist()) == ([0, 0, 7, 8], [9, 0, 0, 0])
    with pytest.raises(BusError, match="2 words cannot be written at 0x100c"):
        bus.write(0x100C, np.array([1, 1]))
