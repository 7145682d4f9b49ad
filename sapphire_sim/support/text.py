"""Text in the encodings that editors write, with the characters that a PDF pastes."""

import re
import unicodedata

from sapphire_sim.errors import InputError

_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# The library ranks readings as prose, and then often prefers a wrong one for a few lines of code.
# Latin-1 takes any byte, so that a comment in some other code page does no harm.
_PREFERENCE = {"ascii": 0, "utf_8": 0, "cp1252": 1, "latin_1": 2} | dict.fromkeys(_WIDE, 3)
_PLAIN_ASCII = re.compile(rb"[ -~\t\r\n]*")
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
    if len(data) % 2:  # DOS appends its Ctrl-Z as one byte, even to UTF-16.
        data = data.removesuffix(b"\x1a")
    if _PLAIN_ASCII.fullmatch(data):
        return data.decode()
    # This is imported late, since it takes longer than a short program's run.
    import charset_normalizer

    # This threshold rules out a reading that is full of zero bytes, but not one of punctuation.
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=list(_PREFERENCE), threshold=2.0, preemptive_behaviour=False
    )
    best = min(readings, key=lambda reading: _PREFERENCE[reading.encoding], default=None)
    if best is None or "\0" in (text := str(best)):
        raise InputError(f"{name} is not a text file, or is cut off: save it as UTF-8")
    return text


def split_lines(text: str) -> list[str]:
    """Splits at any kind of line end, and drops a byte-order mark and a closing Ctrl-Z."""
    return _LINE_END.split(text.lstrip("\ufeff").rstrip("\x1a \t\r\n"))
