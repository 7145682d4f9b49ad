import random

import pytest
from helpers import ROOT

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
