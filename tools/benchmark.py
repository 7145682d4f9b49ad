#!/usr/bin/env python3
"""Measure this simulator beside the authors' own, as ratios from one run.

usage: benchmark.py PATH_OF_THE_ORIGINAL [--repeats N]

Both run the original's own programs, from their command lines, on one core and in turn. The
checkout is copied first, and is not changed. Exits with 1 if a target is missed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

STEPS = ("KEYGEN", "ENCRYPT", "DECRYPT")
POINT = ("--vdd", "1.1", "--fmhz", "72")
OURS = (sys.executable, "-m", "sapphire_sim")
ORIGINAL = (sys.executable, "sim.py")
OUR_ITERATIONS, ORIGINAL_ITERATIONS = 400, 4

# Runs a simulator's script or module, and prints the mean time between its iterations' reports.
# Start-up varies by more than the original's quickest iterations take, so it must stay out.
TIMED_REPORTS = """import runpy, sys, time
times = []
class Watch:
    def write(self, text):
        if "Total Energy" in text:
            times.append(time.perf_counter())
        return sys.__stdout__.write(text)
    def __getattr__(self, name):
        return getattr(sys.__stdout__, name)
sys.stdout = Watch()
del sys.argv[0]
try:
    (runpy.run_path if sys.argv[0] == "sim.py" else runpy.run_module)(sys.argv[0], None, "__main__")
finally:
    print((times[-1] - times[0]) / (len(times) - 1))
"""
COUNTING_LOOP = """config (n = 64, q = 7681)
outer: c0 = 0
inner: tmp = tmp + reg
       c0 = c0 + 1
       flag = compare (c0, 249)
       if (flag == -1) goto inner
       c1 = c1 + 1
       flag = compare (c1, {thousands})
       if (flag == -1) goto outer
end
"""
TIMED_RUN = """import resource, sys, time, sapphire_sim
program = sapphire_sim.assemble(sys.argv[1])
start = time.perf_counter()
sapphire_sim.run(program)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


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


def step_arguments(program: Path, step: str) -> list[str]:
    """The original has no -D, so the step is defined in a copy of the program."""
    copy = program.with_name(f"{step}.s")
    copy.write_text(f"`define {step}\n{program.read_text()}")
    return ["--prog", str(copy), *POINT, "--free_rw", "--cdt", "cdt_files/cdt_file_3p0_10_10"]


def further_iterations(bench: Bench) -> float:
    print(f"{'Each further iteration':38}{'original, ms':>13}{'ours, us':>10}{'ratio':>8}")
    ratios = []
    for program in sorted((bench.folder / "programs").glob("prog_*")):
        for step in STEPS:
            arguments = step_arguments(program, step)
            timed = [sys.executable, "-c", TIMED_REPORTS]
            original = [*timed, "sim.py", *arguments, "--iter", str(ORIGINAL_ITERATIONS)]
            ours = [*timed, "sapphire_sim", *arguments, "--no-files", f"--iter={OUR_ITERATIONS}"]
            turns = [
                [float(bench.output(command).split()[-1]) for command in (original, ours)]
                for _ in range(bench.repeats)
            ]
            theirs, mine = map(min, zip(*turns, strict=True))
            ratios.append(theirs / mine)
            row = f"{program.name} {step}"
            print(f"{row:38}{theirs * 1e3:13.1f}{mine * 1e6:10.0f}{ratios[-1]:8.0f}", flush=True)
    return statistics.geometric_mean(ratios)


def cold_start(bench: Bench) -> float:
    """On a program that does next to nothing, so that the time is all start-up."""
    (bench.folder / "empty.s").write_text("config (n = 256, q = 7681)\nend\n")
    arguments = ["--prog", "empty.s", *POINT]
    original, ours = bench.seconds([*ORIGINAL, *arguments], [*OURS, *arguments], repeats=15)
    print(f"\nCold start: original {original:.3f} s, ours {ours:.3f} s")
    return original / ours


def long_loop(bench: Bench) -> tuple[float, float]:
    """Time and peak memory of a million instructions over those of 100,000, start-up apart."""
    runs: dict[int, list[list[float]]] = {100: [], 1000: []}
    for _ in range(5):
        for thousands, figures in runs.items():
            command = [sys.executable, "-c", TIMED_RUN, COUNTING_LOOP.format(thousands=thousands)]
            figures.append([float(figure) for figure in bench.output(command).split()])
    (short_time, short_memory), (long_time, long_memory) = map(min, runs.values())
    print(f"Loop: 100,000 instructions {short_time:.3f} s, a million {long_time:.3f} s")
    return long_time / short_time, long_memory / short_memory


def slowest_modulus(bench: Bench) -> float:
    """A cold run of one inverse transform at its worst size and modulus, over one of nothing."""
    transform = "transform (mode = DIT_INTT, poly_dst = 4096 / N, poly_src = 0)"
    (bench.folder / "ring.s").write_text(f"config (n = N, q = Q)\n{transform}\nend\n")
    rings = [(64, 3329), (256, 8380417), (2048, 12289), (2048, 8380417), (2048, 16760833)]
    commands = [[*OURS, "ring.s", f"-DN={n}", f"-DQ={q}"] for n, q in rings]
    empty, *times = bench.seconds([*OURS, "empty.s"], *commands, repeats=5)
    return max(times) / empty


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("original", type=Path, help="a checkout of banerjeeutsav/sapphire_sim")
    parser.add_argument("--repeats", type=int, default=3, help="timings to take the best of")
    options = parser.parse_args()
    if not (options.original / "sim.py").is_file() or options.repeats < 1:
        parser.error("expected a folder that holds sim.py, and at least one repeat")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        # Both get compiled bytecode and buffered output, as Python gives by default.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.pop("PYTHONUNBUFFERED", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        folder = Path(scratch, "original")
        shutil.copytree(options.original, folder, ignore=shutil.ignore_patterns(".git"))
        bench = Bench(folder, options.repeats)
        start = cold_start(bench)
        loop_time, loop_memory = long_loop(bench)
        modulus = slowest_modulus(bench)
        speed = further_iterations(bench)
    rows = [
        ("Further iterations, times the original's speed", speed, "at least 100", speed >= 100),
        ("Cold start, times the original's speed", start, "at least 2", start >= 2),
        ("Ten times the instructions: time", loop_time, "about 10 (to 12)", loop_time <= 12),
        (
            "Ten times the instructions: memory",
            loop_memory,
            "about 1 (to 1.05)",
            loop_memory <= 1.05,
        ),
        (
            "Slowest inverse transform, over an empty run",
            modulus,
            "about 1 (to 1.5)",
            modulus <= 1.5,
        ),
    ]
    print()
    for name, ratio, target, met in rows:
        print(f"{name:48}{ratio:8.2f}   {target}{'' if met else '   MISSED'}")
    return 0 if all(met for *_, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
