"""`sapphire-sim chip`."""

import json

import click

from sapphire_sim import options
from sapphire_sim.chip.reading import accelerator_from
from sapphire_sim.chip.rivals import Rival
from sapphire_sim.tools.chip.api import describe_chip
from sapphire_sim.tools.chip.budget import budget_of
from sapphire_sim.tools.chip.report import description_json, description_text
from sapphire_sim.tools.chip.settings import keys_toml


@click.command(short_help="Describe a chip, with its area and leakage.")
@click.argument("file", required=False)
@click.option(
    "--chip",
    "items",
    multiple=True,
    metavar="FILE|KEY=VALUE",
    help="Another file, or one key. Each replaces what came before it.",
)
@options.vdd_option
@click.option("--keys", is_flag=True, help="List every key instead, as a TOML file to start from.")
@click.option("--plot", metavar="FILE", help="Draw the block diagram, as PNG, SVG or PDF.")
@options.json_option
def chip(
    *,
    file: str | None,
    items: tuple[str, ...],
    vdd: float,
    keys: bool,
    plot: str | None,
    as_json: bool,
) -> int:
    """Describe Sapphire, the variant of it that the TOML in FILE states, saber-asic or kyber-fpga.

    \b
    For example:
        sapphire-sim chip --chip butterflies=2 --chip generator=trivium --plot chip.png
    """
    if keys:
        for name, spelling in options.given_options().items():
            if name in ("vdd", "plot", "as_json"):
                raise click.UsageError(f"--keys only writes TOML, so it does not take {spelling}")
    options.check_plot_name(plot)
    # The file and the keys are one description, which need make sense only as a whole.
    items = items if file is None else (file, *items)
    options.note_chip_files(items)
    if isinstance(found := accelerator_from(items, options.warn), Rival):
        if keys or plot:
            raise click.UsageError("--keys and --plot are only for Sapphire and its variants")
        report = describe_chip(found, vdd=vdd)
        print(json.dumps(report.to_dict(), indent=2) if as_json else report)
        return 0
    budget = budget_of(found, vdd)
    options.claim_outputs({"--plot": plot})
    if keys:
        print(keys_toml(budget.chip))
        return 0
    print((description_json if as_json else description_text)(budget), flush=True)
    if plot:
        from sapphire_sim.report.plot import save_figure
        from sapphire_sim.tools.chip.plot import chip_figure

        save_figure(plot, chip_figure(budget))
    return 0
