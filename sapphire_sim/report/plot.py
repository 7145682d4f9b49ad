"""What all plots share. Import this only to draw: matplotlib loads slower than most runs."""

import contextlib
import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from sapphire_sim.chip.rivals import Accelerator, Rival
from sapphire_sim.report.chip import chip_json, on_chip
from sapphire_sim.support import disk

_LABEL_WIDTH, _MOST_LABEL, _TITLE_WIDTH = 90, 270, 110  # in characters


def title_text(text: str, width: int = 100) -> str:
    """Makes a user's text fit for a label that is drawn with `parse_math` off."""
    return "".join(c if c.isprintable() else "?" for c in text[:width])


def chip_caption(chip: Accelerator) -> str:
    """Gives lines to add to a title, which name a variant and the weakest basis of its figures."""
    if not on_chip(chip):
        return ""
    if isinstance(chip, Rival):
        return "\n" + textwrap.fill(f"On the {chip.name}. {chip.SCOPE}", _TITLE_WIDTH)
    bases = ", ".join(f"{figure} {basis}" for figure, basis in chip_json(chip)["basis"].items())
    return "\n" + textwrap.fill(f"On {chip.name} ({bases})", _TITLE_WIDTH)


def legend_below(
    figure: Figure, handles: Sequence[Artist], labels: Sequence[str], columns: int
) -> None:
    """Puts a legend under the axes, in fewer columns where users' names make it too wide."""
    wrapped = [textwrap.fill(title_text(label, _MOST_LABEL), _LABEL_WIDTH) for label in labels]
    for count in range(columns, 0, -1):
        # Matplotlib drops a label that starts with _, so the texts are set afterwards.
        legend = figure.legend(
            handles, ["-"] * len(handles), loc="outside lower center", ncols=count, frameon=False
        )
        for text, label in zip(legend.get_texts(), wrapped, strict=True):
            text.set(text=label, parse_math=False)
        with _quiet_about_glyphs():
            if count == 1 or legend.get_window_extent().width <= figure.bbox.width:
                return
        legend.remove()


@contextlib.contextmanager
def _quiet_about_glyphs() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def save_figure(path: str, figure: Figure) -> None:
    disk.write_bytes(path, figure_bytes(figure, Path(path).suffix[1:].lower(), 150))


def figure_bytes(figure: Figure, form: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    with _quiet_about_glyphs():
        # The page grows where a user's long name would run off it.
        figure.draw_without_rendering()
        page = Bbox.union([figure.bbox_inches, figure.get_tightbbox()])
        figure.savefig(buffer, format=form, dpi=dpi, bbox_inches=page)
    return buffer.getvalue()
