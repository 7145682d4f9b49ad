"""A variant beside the real chip, as text."""

from collections.abc import Iterator

from sapphire_sim.errors import printable
from sapphire_sim.tools.validate.figures import Comparison
from sapphire_sim.tools.validate.text_report import percent, report_text, simulated_text
from sapphire_sim.tools.validate.validation import Validation

_BESIDE = ("Change", "Sapphire", "Measured")
_MEANING = (
    "This validates nothing: only Sapphire as built was measured, so the variant's differences are "
    "not errors. The Sapphire column is the same model of that chip, with the same seeds, and "
    "Change is from that column."
)


def _cells(figure: Comparison, digits: int = 0) -> list[str]:
    assert figure.change is not None
    others = (f"{each:,.{digits}f}" for each in (figure.on_sapphire, figure.measured))
    return [simulated_text(figure, digits), percent(figure.change), *others]


def _not_run_notes(results: Validation) -> Iterator[str]:
    names: dict[str, dict[str, None]] = {}  # by reason
    for each in results.not_run:
        names.setdefault(each.reason, {})[each.name] = None
    return (printable(f"NOT RUN {', '.join(rows)}: {reason}") for reason, rows in names.items())


def variant_text(results: Validation) -> str:
    operations = [["Operation", "Parameters", "n", "q", "Cycles", *_BESIDE, "nJ", *_BESIDE]]
    for name, n, q, parameters, cycles, energy in results.operations:
        labels = name, parameters.replace(";", ", "), str(n), str(q or "")
        operations.append([*labels, *_cells(cycles), *_cells(energy, 1)])
    sections = [["Protocol", "Step", "Section", "Cycles", *_BESIDE]]
    sections += [[*each[:3], *_cells(each.cycles)] for each in results.sections]
    protocols = [["Protocol", "Kind", "Step", "Cycles", *_BESIDE, "µJ", *_BESIDE]]
    for row in results.rows:
        protocols.append([*row.study, row.step, *_cells(row.cycles), *_cells(row.energy_uj, 2)])
    tables = [
        ("Single operations", operations, 2),
        ("Cycles of the encryption steps, by section", sections, 3),
        ("Protocols, by the paper's method", protocols, 3),
    ]
    notes = [*_not_run_notes(results), _MEANING]
    return report_text(results, "A variant beside the chip", tables, notes)
