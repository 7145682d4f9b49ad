import random

import pytest
from helpers import ROOT

from sapphire_sim.errors import InputError
from sapphire_sim.support.text import decode_text

COMMENTS = ["1 µs", "Müller, größer", "café – “x”", "σ = 3, ψ ≤ η", "привет мир", "多项式乘法"]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_pieces_of_real_files_with_comments_in_any_language_are_read_as_written(encoding):
    chance = random.Random(encoding)
    for path in sorted([*ROOT.glob("programs/**/*.s"), *ROOT.glob("cdt_files/*")]):
        lines = path.read_text(encoding="utf-8").splitlines()[: chance.choice([3, 12, 400])]
        lines.insert(chance.randrange(len(lines)), f"# {chance.choice(COMMENTS)}")
        data = chance.choice(["\n", "\r\n"]).join(lines).encode(encoding, "replace")
        assert decode_text(data, path.name) == data.decode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("comment", ["", "# ½±\n", "# ψ²=ω\n", "# -*- coding: cp1252 -*-\n"])
def test_a_few_lines_with_pasted_characters_are_read_as_written(comment, encoding):
    for n in "2∗32", "2×32", "65−1", "66–2", "\xa064", "1≪6":
        data = f"{comment}config (n = {n}, q = 7681)\nend\n".encode(encoding, "replace")
        assert decode_text(data, "p.s") == data.decode(encoding)


def test_a_ctrl_z_of_one_byte_may_close_utf_16_and_half_a_character_may_not():
    data = "config (n = 64, q = 7681)\nend\n".encode("utf-16")
    assert decode_text(data + b"\x1a", "p.s") == data.decode("utf-16")
    with pytest.raises(InputError, match="is cut off"):
        decode_text(data[:-1], "p.s")
