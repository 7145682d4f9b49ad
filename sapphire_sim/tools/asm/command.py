"""`sapphire-sim asm` and `sapphire-sim disasm`."""

import click

from sapphire_sim.asm.disassembler import disassemble
from sapphire_sim.asm.program import Program
from sapphire_sim.chip.description import Chip
from sapphire_sim.options import (
    cdt_option,
    chip_option,
    claim_outputs,
    define_option,
    program_target,
)
from sapphire_sim.support import disk


@click.command(short_help="Assemble a program to a .bin, .hex or .h file.")
@click.argument("prog")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .bin, .hex or .h file.")
@define_option
@cdt_option
@chip_option
def asm(prog: str, output: str, defines: tuple[str, ...], cdt: str | None, chip: Chip) -> None:
    """Assemble PROG to 32-bit words: .bin (little-endian) or .hex (for $readmemh).

    The debug instructions and the CDT travel with the words, so the file runs without its source.
    A .h file gives the words, the CDT and the defined names to firmware in C.
    """
    target = program_target(prog, defines=defines, cdt=cdt, chip=chip)
    claim_outputs({"-o": output}, target.input_files())
    program = target.program
    Program(program).save(output)
    print(f"{output}: {len(program.words)} words")


@click.command(short_help="Print the assembly for a .bin or .hex file.")
@click.argument("file")
@click.option("-o", "--output", metavar="FILE", help="Write it to a file instead.")
@define_option
@chip_option
def disasm(file: str, output: str | None, defines: tuple[str, ...], chip: Chip) -> None:
    """Print assembly that gives the same words as FILE. Given source, this shows its expansion."""
    target = program_target(file, defines=defines, chip=chip)
    claim_outputs({"-o": output}, target.input_files())
    source = disassemble(target.program)
    if output is None:
        print(source, end="")
    else:
        disk.write_bytes(output, source.encode())
