"""What all plots share. Import this only to draw: matplotlib loads slower than most runs."""

import io
import warnings
from pathlib import Path

from matplotlib.figure import Figure

from sapphire_sim.support import disk


def title_text(text: str, width: int = 100) -> str:
    """Makes a user's text fit for a label that is drawn with `parse_math` off."""
    return "".join(c if c.isprintable() else "?" for c in text[:width])


def save_figure(path: str, figure: Figure) -> None:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=Path(path).suffix[1:].lower(), dpi=150)
    disk.write_bytes(path, buffer.getvalue())
