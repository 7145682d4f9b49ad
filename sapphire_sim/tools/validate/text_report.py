"""The validation's tables, as rows of cells, and as text. The manual's page uses the same rows."""

import itertools
import textwrap
from collections.abc import Iterable

from sapphire_sim.report.chip import chip_notes
from sapphire_sim.report.text import aligned, point_text, wrapped
from sapphire_sim.tools.validate.figures import Comparison, measured_point
from sapphire_sim.tools.validate.protocol_rows import Row
from sapphire_sim.tools.validate.validation import Errors, Validation, errors_of

Table = list[list[str]]

_SHOWN_UNCERTAINTY = 0.005


def percent(fraction: float) -> str:
    return f"{round(100 * fraction, 1) + 0:+.1f}%"


def simulated_text(figure: Comparison, digits: int) -> str:
    uncertainty = figure.standard_error and figure.standard_error / figure.simulated
    spread = f" ± {uncertainty:.0%}" if uncertainty > _SHOWN_UNCERTAINTY else ""
    return f"{figure.simulated:,.{digits}f}{spread}"


def _cells(figure: Comparison, digits: int = 0) -> list[str]:
    return [
        simulated_text(figure, digits),
        f"{figure.measured:,.{digits}f}",
        percent(figure.error) + " MISS" * figure.misses,
    ]


def _standing(calibration: bool) -> str:
    return "fitted" if calibration else "predicted"


def _name(row: Row) -> str:
    return f"{row.study.protocol} {row.step}"


def protocol_table(results: Validation) -> Table:
    return [
        [
            "Protocol",
            "Kind",
            "Step",
            "Row",
            "Cycles",
            "Measured",
            "Error",
            "µJ",
            "Measured",
            "Error",
        ],
        *(
            [
                *row.study,
                row.step,
                _standing(row.calibration) if row.calibration or row.blind else "not blind",
                *_cells(row.cycles),
                *_cells(row.energy_uj, 2),
            ]
            for row in results.rows
        ),
    ]


def operation_table(results: Validation) -> Table:
    return [
        [
            "Operation",
            "Parameters",
            "n",
            "q",
            "Cycles",
            "Measured",
            "Error",
            "nJ",
            "Measured",
            "Error",
        ],
        *(
            [
                each.name,
                each.parameters.replace(";", ", "),
                str(each.n),
                str(each.q or ""),
                *_cells(each.cycles),
                *_cells(each.energy_nj, 1),
            ]
            for each in results.operations
        ),
    ]


def section_table(results: Validation) -> Table:
    table = [["Protocol", "Step", "Row"]]
    table[0] += [cell for name in ("write", "imem", "read") for cell in (name, "Measured", "Error")]
    for (protocol, step), group in itertools.groupby(results.sections, lambda each: each[:2]):
        sections = list(group)
        cells = [cell for section in sections for cell in _cells(section.cycles)]
        table.append([protocol, step, _standing(sections[0].calibration), *cells])
    return table


def saving_table(results: Validation) -> Table:
    table = [["Protocol", "Kind", "keygen", "encrypt, encaps or sign", "decrypt, decaps or verify"]]
    for study, rows in itertools.groupby(results.rows, lambda row: row.study):
        if savings := [percent(-row.saving) for row in rows if row.saving is not None]:
            table.append([*study, *savings])
    return table


def summary_table(results: Validation) -> Table:
    def line(
        name: str, errors: Errors, cycles_bound: str = "", energy_bound: str = ""
    ) -> list[str]:
        return [
            *(name, str(errors.rows)),
            *(f"{errors.median_cycles:.1%}", percent(errors.worst_cycles), cycles_bound),
            *(f"{errors.median_energy:.1%}", percent(errors.worst_energy), energy_bound),
            str(errors.misses),
        ]

    table = [["Predicted", "Rows", "Cycles: median", "Worst", "Bound"]]
    table[0] += ["Energy: median", "Worst", "Bound", "Misses"]
    for group, errors in results.errors_by_group().items():
        table.append(line(group.name, errors, *(f"{bound:.0%}" for bound in group[1:])))
    for name, rows in ("All", results.predicted), ("All that are still blind", results.blind):
        if rows:
            table.append(line(name, errors_of(rows)))
    return table


def _shared_notes(notes: Iterable[tuple[Row, str]]) -> list[str]:
    """Gives each note once, after the rows that share it."""
    names: dict[str, list[str]] = {}
    for row, note in notes:
        names.setdefault(note, []).append(_name(row))
    return [f"{', '.join(rows)}: {note}" for note, rows in names.items()]


def miss_notes(results: Validation) -> list[str]:
    unknown = "No cause is recorded. With few seeds it may be chance."
    return _shared_notes((row, row.likely_cause or unknown) for row in results.rows if row.misses)


def revision_notes(results: Validation) -> list[str]:
    return _shared_notes((row, row.revision) for row in results.predicted if row.revision)


def validation_text(results: Validation) -> str:
    tables = [
        ("Single operations", operation_table(results), 2),
        ("Cycles of the encryption steps, by section", section_table(results), 3),
        ("Protocols, by the paper's method", protocol_table(results), 4),
        ("Change in cycles by our own method, as `protocol` runs it", saving_table(results), 2),
        ("Errors", summary_table(results), 1),
    ]
    notes = [f"MISS {note}" for note in miss_notes(results)]
    notes += [f"NOT BLIND {note}" for note in revision_notes(results)]
    notes.append(
        "MISS marks an error beyond its regression bound. The bounds were set after trials. "
        "The host's constants are fitted to the rows so marked, and the core's to none."
    )
    return report_text(results, "The model beside the chip", tables, notes)


def report_text(
    results: Validation, heading: str, tables: Iterable[tuple[str, Table, int]], notes: list[str]
) -> str:
    """Joins tables, each with its title and its count of label columns, and notes."""
    lines = [f"{heading}, at {point_text(measured_point())}, with chip sampling"]
    for title, table, labels in tables:
        if len(table) > 1:
            lines += ["", title, *(f"  {line}" for line in aligned(table, left=range(labels)))]
    if any(row.study.kind == "sign" for row in results.rows):
        seeds = f"Seeds for each signature: {results.signatures:,}. ± is a standard error."
        notes = [*notes[:-1], f"{notes[-1]} {seeds}"]
    lines += [f"\n{textwrap.fill(note, 100)}" for note in notes]
    text = "\n".join(lines).replace("µ", "u").replace("±", "+-")
    return "\n".join([text, *wrapped(chip_notes(results.chip)), f"Seed: {results.seed}"])
