"""The programs, tables and figures that come with the package."""

import csv
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries them inside the package; a checkout keeps them beside it.
ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent


def programs() -> dict[str, Path]:
    """Gives the paths of the bundled programs, by name."""
    return {path.stem: path for path in sorted((ROOT / "programs").glob("*.s"))}


def find_program(name: str) -> Path | None:
    """Finds the bundled program of that name, in any letter case, with or without `.s`."""
    return programs().get(name.lower().replace("-", "_").removesuffix(".s"))


def read_table(name: str) -> list[dict[str, str]]:
    """Reads the rows of a CSV file under data/."""
    with (ROOT / "data" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
