#!/usr/bin/env python3
"""Rebuild the standards' firmware images that ship in the package: all six, or those named.

The same sources and compiler give the same bytes in any folder. A test fails while they are stale.
builds.json keeps a digest of each source, so that the test needs no compiler to see an edit.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable
from typing import Any

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.errors import SapphireError
from sapphire_sim.kit import files as kit
from sapphire_sim.kit.compilers import find_compiler
from sapphire_sim.kit.toolchain import Build, build
from sapphire_sim.protocols.catalogue import STANDARDS
from sapphire_sim.soc import standards
from sapphire_sim.support import bundle, disk

CC = "riscv64-unknown-elf-gcc"
COMPILER = f"{CC} 12.2.0"  # This is Debian 12's. The manual's figures are those of its code.
_DIGITS = 16


def built(scheme: str) -> Build:
    sources, defines, _ = standards.recipe(scheme)
    chip, here = sapphire(), os.getcwd()
    os.chdir(bundle.ROOT)  # The debug information names the folder that the compiler ran in.
    os.environ.pop("PWD", None)  # GCC would believe this, which may be a link to that folder.
    try:
        return build(
            [os.path.relpath(source) for source in sources],
            chip=chip,
            defines=defines,
            cflags=standards.CFLAGS,
            cc=CC,
            shipped=True,
        )
    finally:
        os.chdir(here)


def _digests(scheme: str, included: Iterable[str]) -> dict[str, str]:
    """Digests a set's image, its sources, the kit, and those of the included files that exist."""
    sources, _, image = standards.recipe(scheme)
    of_the_kit = (
        path for path in kit.FOLDER.rglob("*") if path.suffix in (".c", ".h", ".S", ".ld")
    )
    paths = {image, *sources, *of_the_kit, *(bundle.ROOT / name for name in included)}
    return {
        path.resolve().relative_to(bundle.ROOT).as_posix(): _digest(path.read_bytes())
        for path in paths
        if path.is_file()
    }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGITS]


def description(scheme: str, made: Build) -> dict[str, Any]:
    flags = " ".join(made.flags)
    return {"compiler": made.compiler, "flags": flags, "digests": _digests(scheme, made.files)}


def descriptions() -> dict[str, Any]:
    return dict(json.loads(standards.BUILDS.read_bytes())) if standards.BUILDS.exists() else {}


def changed_files(scheme: str) -> list[str]:
    """Lists the files that were edited, added or removed since a set's image was built."""
    then = descriptions().get(scheme, {}).get("digests", {})
    return sorted({name for name, _ in then.items() ^ _digests(scheme, then).items()})


def main(schemes: list[str]) -> None:
    if unknown := set(schemes) - set(STANDARDS):
        sys.exit(f"the sets are {', '.join(STANDARDS)}; not {', '.join(sorted(unknown))}")
    if (found := find_compiler(CC).name) != COMPILER:
        sys.exit(f"the images are built by {COMPILER}, and this is {found}")
    builds = descriptions()
    for scheme in schemes:
        made, path = built(scheme), standards.recipe(scheme).image
        disk.write_bytes(path, made.elf)
        builds[scheme] = description(scheme, made)
        text = json.dumps(builds, indent=2, sort_keys=True)
        disk.write_bytes(standards.BUILDS, f"{text}\n".encode())
        print(f"{made.warnings}{path.name}: {standards.shipped(scheme).image.code_bytes:,} bytes")


if __name__ == "__main__":
    try:
        main([name.upper() for name in sys.argv[1:]] or list(STANDARDS))
    except SapphireError as error:
        sys.exit(str(error))
