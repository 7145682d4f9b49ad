"""The folder of an export, which a designer may also work in."""

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from sapphire_sim.errors import Diagnostic, InputError, Location, shown
from sapphire_sim.support import disk
from sapphire_sim.tools.vectors.layout import FILES, OPENING

VERILOG = Path(__file__).parent / "verilog"
TESTBENCH, EXAMPLE = "sapphire_testbench.v", "example_design.v"


def claimed_paths(folder: object) -> dict[str, str]:
    """Gives the paths to replace, by name. It refuses to replace what no export has written."""
    path = os.fsdecode(folder) if isinstance(folder, (str, os.PathLike)) else ""
    if not path or "\0" in path:
        raise InputError(f"vectors are written to a folder's path, not {shown(folder)}")
    if os.path.lexists(path) and not os.path.isdir(path):
        raise InputError(f"{path} is no folder, and is kept: choose another name")
    paths = {name: os.path.join(path, name) for name in FILES}
    for each in filter(os.path.lexists, paths.values()):
        if not os.path.isfile(each) or disk.first_bytes(each, len(OPENING)) != OPENING.encode():
            raise InputError(f"{each} holds no vectors, so it is kept: choose another folder")
    return paths


def write_folder(
    folder: disk.FilePath, vectors: Mapping[str, bytes], warn: Callable[[object], None]
) -> None:
    """Replaces the vectors together. The Verilog is only added, since it may have been edited."""
    files = {}
    for name in TESTBENCH, EXAMPLE:
        path, ours = os.path.join(folder, name), (VERILOG / name).read_bytes()
        if not os.path.lexists(path):
            files[path] = ours
        elif not os.path.isfile(path) or disk.first_bytes(path, len(ours) + 1) != ours:
            message = "this differs from ours, so it is kept: remove it to get ours"
            warn(Diagnostic("note", message, Location(path)))
    files |= {os.path.join(folder, name): data for name, data in vectors.items()}
    is_new = not os.path.lexists(folder)
    try:
        with disk.locked(os.path.join(folder, FILES[-1]), warn):
            disk.write_together(files)
    except BaseException:
        if is_new:
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        raise
