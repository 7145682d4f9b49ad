"""How a command line names a class in a file of Python: FILE.py, or FILE.py:CLASS."""

import re

FILE_AND_CLASS = re.compile(r"(.+\.py)(?::(.*))?", re.I | re.S)


def names_a_file(name: str) -> bool:
    return bool(FILE_AND_CLASS.fullmatch(name))
