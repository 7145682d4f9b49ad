"""Markdown tables, for the scripts that write the manual."""

from collections.abc import Iterable


def table(header: Iterable[str], rows: Iterable[Iterable[str]], labels: int | None = None) -> str:
    """Gives a Markdown table. With `labels`, the columns after so many are aligned right."""
    heads = list(header)
    rules = ["---" if labels is None or i < labels else "---:" for i in range(len(heads))]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n"
        for line in (heads, rules, *rows)
    )
