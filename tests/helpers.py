"""What several test files share."""

import csv
from pathlib import Path

import pytest

import sapphire_sim

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
CONFIG = "config (n = 64, q = 7681)\n"

needs_shared = pytest.mark.skipif(
    not (SHARED / "original-data").is_dir(),
    reason="needs the original simulator's sample files, in ../shared/original-data",
)
needs_vectors = pytest.mark.skipif(
    not (SHARED / "kat").is_dir(), reason="needs the official vectors, in ../shared/kat"
)


def table(name):
    with open(ROOT / "data" / name, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def source(body, config=CONFIG):
    return f"{config}{body}\nend\n"


def run(body, config=CONFIG, **options):
    return sapphire_sim.run(source(body, config), **{"seed": 1, **options})


def words(body, config=CONFIG, **options):
    return sapphire_sim.assemble(source(body, config), **options).words


def refusal(body, config=CONFIG, **options):
    """The assembler's whole message for a bad program."""
    with pytest.raises(sapphire_sim.AssemblyError) as caught:
        sapphire_sim.assemble(source(body, config), **options)
    return str(caught.value)


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return name
