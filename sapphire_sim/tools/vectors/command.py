"""`sapphire-sim vectors`."""

import json
from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.errors import printable
from sapphire_sim.report.chip import chip_json, chip_notes
from sapphire_sim.report.json_report import SCHEMA
from sapphire_sim.report.text import match_text, wrapped
from sapphire_sim.tools.vectors.folder import EXAMPLE, TESTBENCH, claimed_paths, write_folder
from sapphire_sim.tools.vectors.layout import FORMAT_VERSION, files_of
from sapphire_sim.tools.vectors.recorder import Recorder


@click.command(short_help="Export a run as vectors for RTL, with a Verilog testbench.")
@click.argument("prog")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the files go.")
@options.chip_option
@options.define_option
@options.cdt_option
@options.seed_option
@options.free_rw_option
@options.max_instructions_option
@options.json_option
def vectors(*, prog: str, output: str, as_json: bool, **settings: Any) -> int:
    """Run PROG, and write its words, its state and each instruction's results for $readmemh.

    The folder also gets a testbench, which compares a design with them, and an example design.
    Whatever the program saves stays in memory.
    """
    target = options.program_target(prog, **settings)
    options.claim_outputs(claimed_paths(output), target.input_files())
    run = Recorder()
    mismatches = target.observe(run, options.warn).mismatches
    write_folder(output, files_of(run, target.seed), options.warn)
    if as_json:
        report = {
            "schema": SCHEMA,
            "seed": target.seed,
            "chip": chip_json(target.chip),
            "format": FORMAT_VERSION,
            "output": output,
            "instructions": run.instructions,
            "cycles": run.cycles,
            "steps": len(run.steps),
            "changes": len(run.changes),
            "mismatches": mismatches,
        }
        print(json.dumps(report, indent=2))
    else:
        lines = [
            f"{printable(output)}: {run.instructions:,} instructions and {run.cycles:,} cycles, "
            f"with seed {target.seed}",
            *wrapped(chip_notes(target.chip)),
            f"In that folder, with your design in place of {EXAMPLE}, run:",
            f"    iverilog -o testbench {TESTBENCH} {EXAMPLE} && vvp testbench",
            *[match_text(False)] * (mismatches > 0),
        ]
        print("\n".join(lines))
    return 1 if mismatches else 0
