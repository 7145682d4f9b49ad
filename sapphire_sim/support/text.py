"""Text in the encodings that editors write, with the characters that a PDF pastes."""

import codecs
import re
import unicodedata

from sapphire_sim.errors import InputError

_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# A byte that is not UTF-8 is Windows-1252. Deciding byte by byte also reads a file of both.
_WINDOWS_1252 = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(0x80, 0x100)}
_LINE_END = re.compile("\r\r\n|\r\n|[\r\n\u2028\u2029]")

_TYPESET = {
    **{chr(c): unicodedata.normalize("NFKC", chr(c)) for c in range(0xFB00, 0xFB07)},
    **dict.fromkeys("‐‑‒–—―−﹣", "-"),
}
PLAIN_LIGATURES_AND_DASHES = str.maketrans(_TYPESET)
# Not NFKC, which would read 2¹³ as 213.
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
    encoding = _wide_encoding(data)
    if encoding is None:
        text = data.decode("utf-8", "surrogateescape").translate(_WINDOWS_1252)
    else:
        try:
            whole_units = data.removesuffix(b"\x1a") if len(data) % 2 else data
            text = whole_units.decode(encoding)
        except UnicodeDecodeError:
            raise InputError(f"{name} is not text, or is cut off: save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{name} is not a text file")
    return text


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each ASCII character.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) // 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def split_lines(text: str) -> list[str]:
    """Split at any kind of line end, dropping a byte-order mark and a closing Ctrl-Z."""
    return _LINE_END.split(text.lstrip("\ufeff").rstrip("\x1a \t\r\n"))
