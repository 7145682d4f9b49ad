"""Markdown tables, for the scripts that write the manual."""

from collections.abc import Iterable


def table(header: Iterable[str], rows: Iterable[Iterable[str]], labels: int | None = None) -> str:
    """With `labels`, the columns after so many hold numbers, and are set to the right."""
    heads = list(header)
    rules = ["---" if labels is None or i < labels else "---:" for i in range(len(heads))]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n"
        for line in (heads, rules, *rows)
    )
