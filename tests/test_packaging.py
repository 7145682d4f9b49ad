import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, write


@pytest.mark.slow
def test_the_wheel_carries_all_that_it_needs(folder):
    """The wheel is built from the source distribution, so that must carry it all too."""
    build = [sys.executable, "-m", "hatchling", "build", "-d", folder, "-t"]
    subprocess.run([*build, "sdist"], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        for member in archive:
            write(f"source/{member.name}", archive.extractfile(member).read())
    (source,) = folder.glob("source/*")
    subprocess.run([*build, "wheel"], cwd=source, check=True, capture_output=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    script = (
        "import sapphire_sim as s\n"
        "from sapphire_sim.support import bundle\n"
        "for name in 'ML-KEM-512', 'ML-DSA-44', 'NewHope-512', 'Saber', 'qTESLA-I':\n"
        "    assert s.protocols.scheme(name).keygen().public_key\n"
        "for name in s.protocols.catalogue.STANDARDS:\n"
        "    assert s.protocols.scheme(name, host='firmware').keygen().cost.code_bytes\n"
        "assert (bundle.ROOT.parent / 'tools/profile/page.html').is_file()\n"
        "s.export_vectors('nop', 'vectors')\n"
        "from sapphire_sim.tools.examples.project import PROJECTS\n"
        "files = {name for project in PROJECTS.values() for name in project.files()}\n"
        "assert {'firmware/kit/include/stdio.h', 'standards/ml_kem.c', 'ntru.s'} < files\n"
        "print(bundle.ROOT, sum(s.run(name).matches for name in bundle.programs()))"
    )
    environment = os.environ | {
        "PYTHONPATH": str(folder / "site"),
        "PATH": "",
    }  # It has no compiler.
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment, check=True
    )
    root, matches = done.stdout.rsplit(maxsplit=1)
    assert Path(root).is_relative_to(folder.resolve() / "site")
    assert matches == "9"
    assert len(list(folder.glob("vectors/*.v"))) == 2
