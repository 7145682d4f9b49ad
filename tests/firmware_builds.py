"""Small firmware that drives the bus, encoded without a compiler, and C where there is one."""

from helpers import source, write
from riscv_programs import A0, A7, ECALL, EXIT, constant, elf, load, store
from toolchains import GCC, require_compiler

import sapphire_sim

# These are the addresses that docs/firmware.md gives.
BUS = 0x2000_0000
CACHE, PROGRAM, CDT, R0, REG, FLAG = (
    BUS + at for at in (0, 0x8000, 0x8400, 0x8500, 0x8540, 0x8550)
)
START, STATUS, STATE, PERMUTE, RANDOM = (
    BUS + at for at in (0x8600, 0x8604, 0x8800, 0x8900, 0x8A00)
)
DMA_SOURCE, DMA_TARGET, DMA_COUNT = (BUS + at for at in (0x8B00, 0x8B04, 0x8B08))
WFI, NOP = 0x10500073, 0x13
T0, T1 = 5, 6


def put(address, value):
    """Five instructions and six cycles, of which two are on the bus."""
    return [*constant(T0, address), *constant(T1, value), store("sw", T1, T0, 0)]


def get(rd, address):
    return [*constant(T0, address), load("lw", rd, T0, 0)]


def transfer(source, target, count):
    return [*put(DMA_SOURCE, source), *put(DMA_TARGET, target), *put(DMA_COUNT, count)]


def launch(body, cdt=()):
    words = sapphire_sim.assemble(source(body)).words
    loads = [
        put(base + 4 * i, word)
        for base, each in ((PROGRAM, words), (CDT, cdt))
        for i, word in enumerate(each)
    ]
    return [word for each in (*loads, put(START, len(cdt) << 16 | len(words))) for word in each]


def built(words, data=bytes(4), name="f.elf", code=0):
    """Writes firmware that ends with an exit, whose code is a0 where `code` is None."""
    ending = [*(() if code is None else constant(A0, code)), *constant(A7, EXIT), ECALL]
    return write(name, elf([*words, *ending], data))


def run_words(words, data=bytes(4), code=0, **options):
    return sapphire_sim.Firmware(built(words, data, code=code), **{"seed": 1, **options}).run()


def from_c(text, **options):
    return sapphire_sim.Firmware(write("main.c", text), cc=require_compiler(GCC), **options)
