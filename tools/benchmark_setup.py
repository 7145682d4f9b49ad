"""What the parts of benchmark.py share: the commands, their folder, and the two ways to run."""

import contextlib
import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from sapphire_sim.support import fast

POINT = ("--vdd", "1.1", "--fmhz", "72")
OURS = (sys.executable, "-m", "sapphire_sim")
ORIGINAL = (sys.executable, "sim.py")
# A child's peak memory starts at its parent's, so a small shell goes in between.
FRESH = ("sh", "-c", '"$@"; exit $?', "sh")
# These are the settings of the extra `fast`. The second is what a user who installs it gets.
PURE, FAST = "never", "auto"
WAYS = (PURE, FAST) if importlib.util.find_spec("numba") else (PURE,)


class Bench(NamedTuple):
    folder: Path
    repeats: int

    def output(self, command: Sequence[str]) -> str:
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        # The original exits with 0 whatever happens.
        if done.returncode or "ERROR" in done.stdout or "NO MATCH" in done.stdout:
            sys.exit(f"failed: {' '.join(command)}\n{done.stdout[-500:]}{done.stderr[-500:]}")
        return done.stdout

    def seconds(self, *commands: Sequence[str], repeats: int) -> list[float]:
        """Each command's best time. They take turns, so that a slow spell hits them all."""
        best = [float("inf")] * len(commands)
        for _ in range(repeats):
            for index, command in enumerate(commands):
                start = time.perf_counter()
                self.output(command)
                best[index] = min(best[index], time.perf_counter() - start)
        return best


@contextlib.contextmanager
def using(way: str) -> Iterator[None]:
    """Sets the way for this process and for its children."""
    with mock.patch.dict(os.environ, {fast.VARIABLE: way}):
        fast.setting.cache_clear()
        yield
    fast.setting.cache_clear()
