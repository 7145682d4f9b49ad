"""Text in the encodings that editors write, with the characters that a PDF pastes."""

import re
import unicodedata

import charset_normalizer

from sapphire_sim.errors import InputError

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_LINE_END = re.compile("\r\r\n|\r\n|[\r\n\u2028\u2029]")

_TYPESET = {
    **{chr(c): unicodedata.normalize("NFKC", chr(c)) for c in range(0xFB00, 0xFB07)},
    **dict.fromkeys("‐‑‒–—―−﹣", "-"),
}
PLAIN_LIGATURES_AND_DASHES = str.maketrans(_TYPESET)
# NFKC would not do, because it reads 2¹³ as 213.
PLAIN_CHARACTERS = str.maketrans(
    {
        **_TYPESET,
        **{chr(c): chr(c - 0xFEE0) for c in range(0xFF01, 0xFF5F)},  # full-width ASCII
        **dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", ""),
        **dict.fromkeys("∗×⋆", "*"),
        **dict.fromkeys("ˆ∧", "^"),
        **dict.fromkeys("∕⁄", "/"),
        **dict.fromkeys("˜∼", "~"),
        **dict.fromkeys("‖∥", "||"),
        "∣": "|",
        "≪": "<<",
        "≫": ">>",
        "≠": "!=",
        "≤": "<=",
        "≥": ">=",
    }
)


def decode_text(data: bytes, name: str) -> str:
    # The default threshold suits prose, and would refuse source code for its punctuation.
    best = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if best is None:
        raise InputError(f"{name} is not text in one encoding, or is cut off: save it as UTF-8")
    text = str(best)
    if "\0" in text:
        raise InputError(f"{name} is not a text file")
    return text


def split_lines(text: str) -> list[str]:
    """Splits at any kind of line end, and drops a byte-order mark and a closing Ctrl-Z."""
    return _LINE_END.split(text.lstrip("\ufeff").rstrip("\x1a \t\r\n"))
