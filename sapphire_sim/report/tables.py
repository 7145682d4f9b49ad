"""A table of figures as CSV, LaTeX or HTML. Whatever a user has named stays text in each."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

Row = Mapping[str, object]  # The keys are spelt as in JSON, so a figure's ends in its unit.

# A spreadsheet takes a cell that starts like this for a formula. Some split at semicolons too.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_UNITS = {"nj": "nJ", "uj": "µJ", "mj": "mJ", "us": "µs", "ms": "ms", "uw": "µW", "mw": "mW"}
_UNITS |= {"bytes": "bytes", "days": "days", "years": "years", "percent": "%"}
_HEADS = {"vdd": "Supply (V)", "fmhz": "Clock (MHz)", "log2_rate": "Failure rate (log2)"}
_HEADS |= {"logic_kge": "Logic (kGE)", "sram_kb": "SRAM (KB)", "area_kge": "Area (kGE)"}
_HEADS |= {"area_mm2": "Area (sq. mm)"}
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # At the start of a row, these two would belong to the \\ before it.
        "*": "{*}",
        "µ": r"$\mu$",
        # pdfLaTeX reads no Greek, in which parameters are often named.
        **{
            letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
            for letter in "αβγδεζηθικλμνξπρστυφχψω"
        },
    }
)
_MOST_SHOWN = 200  # rows in a notebook


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue()


def csv_bytes(text: str) -> bytes:
    """Excel reads UTF-8 only with its mark, and scripts would rather not have one."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def to_csv(rows: Sequence[Row]) -> str:
    """Keeps the keys and every digit, since a program is to read it."""
    keys = _keys(rows)
    return csv_text([keys, *([row.get(key) for key in keys] for row in rows)])


def to_latex(rows: Sequence[Row], notes: Iterable[str] = ()) -> str:
    """Gives a `tabular` that needs no package, with the notes as comments above it."""
    keys = _keys(rows)
    columns = "".join("r" if _is_numeric(rows, key) else "l" for key in keys) or "l"
    head = " & ".join(_heading(key).translate(_LATEX) for key in keys) + r" \\"
    body = (" & ".join(_latex_cell(row.get(key)) for key in keys) + r" \\" for row in rows)
    comments = (f"% {_one_line(note)}" for note in notes)
    table = rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"
    return "\n".join([*comments, *table, r"\end{tabular}", ""])


def to_html(rows: Sequence[Row], caption: str, notes: Iterable[str] = ()) -> str:
    keys = _keys(rows)
    sides = ["right" if _is_numeric(rows, key) else "left" for key in keys]

    def line(tag: str, cells: Iterable[str]) -> str:
        each = (
            f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(each)}</tr>"

    body = (line("td", (_cell(row.get(key)) for key in keys)) for row in rows[:_MOST_SHOWN])
    if len(rows) > _MOST_SHOWN:
        notes = [f"These are the first {_MOST_SHOWN} of {len(rows):,} rows.", *notes]
    # A notebook would set text between two dollar signs as mathematics, but for these classes.
    return "\n".join(
        [
            '<div class="tex2jax_ignore mathjax_ignore">',
            f"<p><b>{html.escape(caption)}</b></p>",
            f"<table><thead>{line('th', map(_heading, keys))}</thead><tbody>",
            *body,
            "</tbody></table>",
            *(f"<p>{html.escape(note)}</p>" for note in notes),
            "</div>",
        ]
    )


def _keys(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _is_numeric(rows: Sequence[Row], key: str) -> bool:
    return all(not isinstance(row.get(key), (str, bool)) for row in rows)


def _heading(key: str) -> str:
    """Turns a key such as "energy_nj" into "Energy (nJ)". A define keeps its own spelling."""
    if key in _HEADS or key.startswith("define_"):
        return _HEADS.get(key) or _one_line(key.removeprefix("define_"))
    *words, last = key.split("_")
    words.append(f"({_UNITS[last]})" if words and last in _UNITS else last)
    text = _one_line(" ".join(words))
    return text[:1].upper() + text[1:]


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA_START.sub(r"\1'", value)
    return str(value).lower() if isinstance(value, bool) else value


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return "" if value is None else _one_line(str(value))


def _latex_cell(value: object) -> str:
    if isinstance(value, (str, bool)) or value is None:
        return _cell(value).translate(_LATEX)
    number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", _cell(value).replace(",", "{,}"))
    return f"${number}$"


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
