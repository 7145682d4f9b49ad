"""The commands that make files: `asm`, `disasm`, `examples` and `cdt`."""

import os

import click

from sapphire_sim import bundle
from sapphire_sim.asm import examples as bundled
from sapphire_sim.cli.options import cdt_option, define_option, load_program, refuse_overwriting
from sapphire_sim.errors import InputError, did_you_mean
from sapphire_sim.report.text import aligned
from sapphire_sim.storage import disk
from sapphire_sim.storage.cdt import gaussian_cdt, write_cdt


@click.command(short_help="Assemble a program to a .bin or .hex file.")
@click.argument("prog")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .bin or .hex file.")
@define_option
@cdt_option
def asm(prog: str, output: str, defines: tuple[str, ...], cdt: str | None) -> None:
    """Assemble PROG to 32-bit words: .bin (little-endian) or .hex (for $readmemh).

    The debug instructions and the CDT travel with the words, so the file runs without its source.
    """
    refuse_overwriting(output, prog, cdt)
    program = load_program(prog, defines, cdt)
    program.save(output)
    print(f"{output}: {len(program.words)} words")


@click.command(short_help="Print the assembly for a .bin or .hex file.")
@click.argument("file")
@click.option("-o", "--output", metavar="FILE", help="Write it to a file instead.")
@define_option
def disasm(file: str, output: str | None, defines: tuple[str, ...]) -> None:
    """Print assembly that gives the same words as FILE. Given source, this shows its expansion."""
    source = load_program(file, defines).disassemble()
    if output is None:
        print(source, end="")
    else:
        refuse_overwriting(output, file)
        disk.write_bytes(output, source.encode())


@click.command(short_help="List the bundled programs, or copy one out to edit.")
@click.argument("name", required=False)
def examples(name: str | None) -> None:
    """List the bundled programs, or copy NAME to NAME.s here, as one self-contained file."""
    if name is None:
        rows = ((known, bundled.description(path)) for known, path in bundle.programs().items())
        print("\n".join(aligned(rows, left=(0, 1))))
        return
    found = bundle.find_program(name)
    if found is None:
        nearest = did_you_mean(name, bundle.programs()) or "; `sapphire-sim examples` lists them"
        raise InputError(f"there is no bundled program '{name}'{nearest}")
    if os.path.lexists(found.name):
        raise InputError(f"{found.name} is already here, and may hold your edits: move it first")
    disk.write_bytes(found.name, bundled.self_contained(found).encode())
    print(f"Wrote {found.name}. Run it with: sapphire-sim {found.name}")


@click.command(
    short_help="Write a Gaussian table for cdt_sample.",
    context_settings={"ignore_unknown_options": True},  # so that -3 is a bad sigma, not an option
)
@click.argument("sigma", type=float)
@click.argument("length", type=int)
@click.argument("precision", type=int)
@click.argument("file")
def cdt(sigma: float, length: int, precision: int, file: str) -> None:
    """Write a table for a Gaussian of deviation SIGMA to FILE.

    It has LENGTH entries (at most 64), for `cdt_sample` with r = PRECISION (at most 32).
    """
    table = gaussian_cdt(sigma, length, precision)
    write_cdt(file, table)
    print(f"CDF_TABLE = {list(table)}")
