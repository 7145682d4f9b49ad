"""Two runs that differ only in their secrets differ only in the bits that the check has marked."""

import contextlib
import random
import re

import pytest
from firmware_builds import BUS, CACHE, PERMUTE, R0, REG, STATE, T0, T1, WFI, get, launch, put
from hypothesis import given, settings
from hypothesis import strategies as st
from riscv_programs import (
    A7,
    DATA,
    ECALL,
    EXIT,
    SCRATCH_BYTES,
    constant,
    elf,
    random_program,
    store,
)
from strategies import statements

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.isa.table import SPECS
from sapphire_sim.isa.traits import Flow
from sapphire_sim.runner.entropy import entropy_for
from sapphire_sim.runner.events import ignore
from sapphire_sim.soc.machine import Machine, Setup
from sapphire_sim.soc.riscv.elf import read_elf
from sapphire_sim.soc.taint.check import ConstantTimeCheck


def powered_up(file):
    setup = Setup(sapphire(), read_elf(file, "f.elf"), (32, 64))
    return Machine(setup, entropy_for(1, 0), bytes, ignore, ignore)


def word_at(machine, address):
    return int.from_bytes(machine.peek(address, 4), "little")


class Parted(Exception):
    pass


class InStep(ConstantTimeCheck):
    """Runs a twin beside its machine, for as long as the two take the same path."""

    def __init__(self, machine, twin):
        super().__init__(machine)
        self.twin, self.compared, self.is_reported = twin, 0, False

    def found(self, kind, shadow):
        self.is_reported |= kind in ("branch", "jump", "address")

    def hinted(self, hint, rs1, rs2):
        """Ignores a declaration, since a random one is not true."""

    def host_reached(self, address):
        self.is_reported, self.access = False, self.machine.processor.next_access()
        super().host_reached(address)

    def host_executed(self, *_):
        mine, other = self.machine.processor, self.twin.processor
        access = other.next_access()
        self.twin.advance(1)
        if (mine.pc, self.access) != (other.pc, access):
            assert self.is_reported
            # A store to another place is a finding, and is followed no further.
            if mine.pc != other.pc or access.is_store:
                raise Parted
        for number in range(32):
            differing = mine.register(number) ^ other.register(number)
            assert differing & ~self.registers[number] == 0
            self.compared += bool(differing)
        if access and access.is_store:
            word = access.address & ~3
            differing = word_at(self.machine, word) ^ word_at(self.twin, word)
            assert differing & ~self.memory[word] == 0


@pytest.mark.slow
def test_on_random_programs_of_the_host():
    compared = 0
    for seed in range(20):
        pick, file = random.Random(seed), random_program(seed)
        machine, twin = powered_up(file), powered_up(file)
        check = InStep(machine, twin)
        for address in pick.sample(range(DATA, DATA + SCRATCH_BYTES), pick.choice((20, 100))):
            check.secret_bytes("scratch", address, 1)
            twin.poke(address, pick.randbytes(1))
        with contextlib.suppress(Parted):
            check.run()
        compared += check.compared
    assert compared > 5000


N, Q = 64, 7681
# These are two slots in each bank, the seeds and the scalars, and then the Keccak state.
POLYS = [CACHE + 4 * (N * slot + i) for slot in (0, 1, 64, 65) for i in range(N)]
REGISTERS = [*range(R0, R0 + 64, 4), *range(REG, REG + 20, 4)]
KECCAK = list(range(STATE, STATE + 200, 4))


def near_the_first_slots(line):
    """Moves an instruction's slots to the first two of their banks, so that they often meet."""
    return re.sub(r"(poly\w* = )(\d+)", lambda m: f"{m[1]}{int(m[2]) & 65}", line)


ON_CHIP = [spec for spec in SPECS.values() if not spec.is_debug and spec.flow is Flow.NEXT]
LINES = statements(N, Q, ON_CHIP).map(near_the_first_slots)


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(LINES, min_size=1, max_size=8), st.integers(0, 1 << 32))
def test_on_random_programs_of_the_core(lines, seed):
    pick = random.Random(seed)
    secret = [*pick.sample(POLYS, pick.randrange(4)), *pick.sample(REGISTERS, pick.randrange(3))]
    secret += pick.sample(KECCAK, pick.randrange(2))
    copies = [
        word
        for i, address in enumerate(secret)
        for word in (*get(T1, DATA + 4 * i), *constant(T0, address), store("sw", T1, T0, 0))
    ]
    cdt = (100, 300, 511)
    program = launch("\n".join(["`cdt [100, 300, 511]", *lines]), cdt)
    words = [*copies, *put(PERMUTE, 0), *program, WFI, *constant(A7, EXIT), ECALL]
    machines = [powered_up(elf(words, pick.randbytes(32))) for _ in range(2)]
    for address in *POLYS, *REGISTERS[:-1]:
        value = pick.randrange(Q)
        for machine in machines:
            machine.system.bus.write_word(address - BUS, value)
    check = ConstantTimeCheck(machines[0])
    check.secret_bytes("data", DATA, 32)
    check.run()
    machines[1].run()
    kinds = {finding.kind for finding in check.verdict().findings}
    assert machines[0].cycles == machines[1].cycles or "core_sampler" in kinds
    if "core_address" not in kinds:
        for address in *POLYS, *REGISTERS, *KECCAK:
            one, other = (word_at(machine, address) for machine in machines)
            assert (one ^ other) & ~check.memory[address] == 0, hex(address)
