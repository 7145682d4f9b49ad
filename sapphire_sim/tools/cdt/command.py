"""`sapphire-sim cdt`."""

import click

from sapphire_sim.storage.cdt import gaussian_cdt, write_cdt


@click.command(
    short_help="Write a Gaussian table for cdt_sample.",
    # This makes -3 a bad sigma, and not an unknown option.
    context_settings={"ignore_unknown_options": True},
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
