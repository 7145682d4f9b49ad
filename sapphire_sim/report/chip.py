"""How every report names its chip, and says what a variant's figures rest on."""

from typing import Any

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.rivals import Accelerator, Rival


def chip_json(chip: Accelerator) -> dict[str, Any]:
    """Gives a report's `chip`. Its `changes`, as a `chip` argument, make the same chip again."""
    from sapphire_sim.chip.basis import FIGURES, rules_of, weakest

    rules = rules_of(chip) if chip.changes else []
    return {
        "name": chip.name,
        "changes": dict(chip.changes),
        "basis": {figure: weakest(rules, figure) for figure in FIGURES},
        "rules": [rule._asdict() for rule in rules],
        **({"scope": chip.SCOPE, "resources": chip.resources} if isinstance(chip, Rival) else {}),
    }


def on_chip(chip: Accelerator) -> str:
    """Gives the words to add to a title. A title that names no chip is of Sapphire as built."""
    return "" if chip == sapphire() else f", on {'the ' * isinstance(chip, Rival)}{chip.name}"


def chip_cells(chip: Accelerator) -> dict[str, str]:
    """Gives the cells to add to a table's row. A row that names no chip is of Sapphire as built."""
    scope = {"scope": chip.SCOPE} if isinstance(chip, Rival) else {}
    return {} if chip == sapphire() else {"chip": chip.name, **scope}


def name_notes(chip: Accelerator) -> list[str]:
    """Gives the sentence that names a variant, for a report that has no cycles or energy."""
    if chip == sapphire():
        return []
    if isinstance(chip, Rival):
        return [f"Chip: {chip.name}. {chip.SCOPE}"]
    from sapphire_sim.chip.variants import changes_text, settings_of

    is_named = "name" in settings_of(chip)
    what = f"Sapphire with {changes_text(chip.changes)}" if chip.changes else "Sapphire as built"
    return [f"Chip: {chip.name}{f', which is {what}' * is_named}."]


def chip_notes(chip: Accelerator) -> list[str]:
    """Gives sentences that name a variant, and say what its figures rest on."""
    if chip == sapphire():
        return []
    from sapphire_sim.chip.basis import rules_of

    texts: dict[str, list[str]] = {}
    for rule in rules_of(chip):
        texts.setdefault(f"{rule.figure.capitalize()}, {rule.basis}", []).append(rule.text)
    return [
        *name_notes(chip),
        *(f"{heading}: {'; '.join(said)}." for heading, said in texts.items()),
    ]
