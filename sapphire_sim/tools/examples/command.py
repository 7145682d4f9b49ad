"""`sapphire-sim examples`."""

import os

import click

from sapphire_sim.errors import InputError, did_you_mean
from sapphire_sim.report.text import aligned
from sapphire_sim.support import bundle, disk
from sapphire_sim.tools.examples.sources import description, self_contained


@click.command(short_help="List the bundled programs, or copy one out to edit.")
@click.argument("name", required=False)
def examples(name: str | None) -> None:
    """List the bundled programs, or copy NAME to NAME.s here, as one self-contained file."""
    if name is None:
        rows = ((known, description(path)) for known, path in bundle.programs().items())
        print("\n".join(aligned(rows, left=(0, 1))))
        return
    found = bundle.find_program(name)
    if found is None:
        nearest = did_you_mean(name, bundle.programs()) or "; `sapphire-sim examples` lists them"
        raise InputError(f"there is no bundled program '{name}'{nearest}")
    if os.path.lexists(found.name):
        raise InputError(f"{found.name} is already here, and may hold your edits: move it first")
    disk.write_bytes(found.name, self_contained(found).encode())
    print(f"Wrote {found.name}. Run it with: sapphire-sim {found.name}")
