#!/usr/bin/env python3
"""Measure this simulator beside the authors' own, as ratios from one run.

usage: benchmark.py PATH_OF_THE_ORIGINAL [--repeats N]

Both run the original's own programs, on one core and in turn. docs/speed.md has the method. The
checkout is copied first, and is not changed. Exits with 1 if a target is missed.
"""

import argparse
import contextlib
import functools
import io
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import benchmark_firmware
import benchmark_leakage
import benchmark_protocols

import sapphire_sim
from sapphire_sim.cli.dispatch import execute
from sapphire_sim.core import generators

STEPS = ("KEYGEN", "ENCRYPT", "DECRYPT")
POINT = ("--vdd", "1.1", "--fmhz", "72")
OURS = (sys.executable, "-m", "sapphire_sim")
ORIGINAL = (sys.executable, "sim.py")
CDT = "cdt_files/cdt_file_3p0_10_10"
ORIGINAL_ITERATIONS, ALONE_ITERATIONS, BATCH_ITERATIONS = 4, 300, 10_000
HEADLINE_STEPS = ("newhope_1024 KEYGEN", "kyber_v1_768 KEYGEN", "lima_2p_1024 KEYGEN")

STEPS_HEADER = """
                         original          alone     in a batch  floor  batch /     batch,
An iteration                   ms      us  ratio      us  ratio     us    floor  Mcycles/s"""

# Runs the original, and prints the mean time between its iterations' reports.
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
    runpy.run_path(sys.argv[0], None, "__main__")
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
TIMED_CHILD = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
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
    return ["--prog", str(copy), *POINT, "--free_rw", "--cdt", CDT]


class Step(NamedTuple):
    """Seconds for an iteration, by each means."""

    name: str
    cycles: float
    original: float
    alone: float
    batched: float
    floor: float


def timed(work: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) / count


def shake_calls(work: Callable[[], object]) -> list[tuple[Any, int]]:
    """The SHAKE output that the samplers ask for."""
    calls = []

    def watch(shake: Any) -> Any:
        def digest(data: bytes, length: int) -> Any:
            calls.append((shake, length))
            return shake(data).digest(length)

        return lambda data: SimpleNamespace(digest=functools.partial(digest, data))

    with mock.patch.dict(generators.SHAKES, {k: watch(v) for k, v in generators.SHAKES.items()}):
        work()
    return calls


def time_step(bench: Bench, source: Path, step: str, saved: dict[str, Any]) -> Step:
    arguments = step_arguments(source, step)
    program, inputs = sapphire_sim.assemble(arguments[1], cdt=CDT), dict(saved)
    run = functools.partial(sapphire_sim.run, program, inputs=inputs, free_rw=True)
    saved.update(run().saved)
    calls = shake_calls(run)
    report = io.StringIO()

    def batch() -> None:
        report.seek(report.truncate(0))
        with contextlib.redirect_stdout(report):
            if execute([*arguments, "--no-files", "--json", f"--iter={BATCH_ITERATIONS}"]):
                sys.exit(f"failed: {source.name} {step}")

    def floor() -> None:
        for shake, length in calls * ALONE_ITERATIONS:
            shake(bytes(36)).digest(length)

    original = [sys.executable, "-c", TIMED_REPORTS, "sim.py", *arguments]
    turns = [
        (
            float(bench.output([*original, "--iter", str(ORIGINAL_ITERATIONS)]).split()[-1]),
            timed(lambda: [run().cycles for _ in range(ALONE_ITERATIONS)], ALONE_ITERATIONS),
            timed(batch, BATCH_ITERATIONS),
            timed(floor, ALONE_ITERATIONS) if calls else 0,
        )
        for _ in range(bench.repeats)
    ]
    name = f"{source.name.removeprefix('prog_').removesuffix('_cpapke')} {step}"
    return Step(name, json.loads(report.getvalue())["cycles"], *map(min, zip(*turns, strict=True)))


def table_1_steps(bench: Bench) -> list[Step]:
    print(STEPS_HEADER)
    steps = []
    for source in sorted((bench.folder / "programs").glob("prog_*")):
        saved: dict[str, Any] = {}
        for name in STEPS:
            step = time_step(bench, source, name, saved)
            steps.append(step)
            _, cycles, original, alone, batched, floor = step
            over_floor = f"{batched / floor:.1f}" if floor else "-"
            print(
                f"{step.name:24}{original * 1e3:9.1f}{alone * 1e6:8.0f}{original / alone:7.0f}"
                f"{batched * 1e6:8.1f}{original / batched:7.0f}{floor * 1e6:7.1f}{over_floor:>9}"
                f"{cycles / batched / 1e6:11.0f}",
                flush=True,
            )
    return steps


def long_batch(iterations: int, *options: str) -> list[str]:
    arguments = "newhope_512", "-DKEYGEN", "--no-files", "--json", "--seed=1"
    return [*OURS, *arguments, f"--iter={iterations}", *options]


def two_workers(bench: Bench) -> float:
    one, two = bench.seconds(*(long_batch(200_000, f"--jobs={n}") for n in (1, 2)), repeats=2)
    print(f"200,000 iterations: one worker {one:.1f} s, two {two:.1f} s")
    return one / two


def a_million(bench: Bench) -> tuple[float, float]:
    """The time of a million iterations over that of 100,000, and its peak memory in MB."""

    def measured(iterations: int) -> list[float]:
        command = [sys.executable, "-c", TIMED_CHILD, *long_batch(iterations)]
        return [float(figure) for figure in bench.output(command).split()]

    # The short batch runs before and after, in case the machine's speed drifts.
    (before, _), (long, kilobytes), (after, _) = map(measured, (10**5, 10**6, 10**5))
    print(f"Batch: 100,000 iterations {before:.1f} s and {after:.1f} s, a million {long:.1f} s")
    return 2 * long / (before + after), kilobytes / 1000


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


def checking(bench: Bench) -> float:
    """A cold `check` of the largest bundled program, over a cold `asm` of it."""
    check, asm = [*OURS, "check", "kyber_v1_1024"], [*OURS, "asm", "kyber_v1_1024", "-o", "k.bin"]
    checked, assembled = bench.seconds(check, asm, repeats=15)
    return checked / assembled


class Row(NamedTuple):
    name: str
    figure: float
    least: float = 0
    most: float = math.inf

    @property
    def met(self) -> bool:
        return self.least <= self.figure <= self.most

    def __str__(self) -> str:
        target = f"at least {self.least:,g}" if self.least else f"at most {self.most:,g}"
        target = "" if (self.least, self.most) == (0, math.inf) else target
        return f"{self.name:62}{self.figure:10,.2f}   {target}{'' if self.met else '   MISSED'}"


def speed_rows(steps: list[Step]) -> list[Row]:
    def mean(figure: Callable[[Step], float], among: list[Step] = steps) -> float:
        return statistics.geometric_mean(map(figure, among))

    keys = [step for step in steps if step.name in HEADLINE_STEPS]
    return [
        Row(
            "Three key generations in a batch, times the original's speed",
            mean(lambda s: s.original / s.batched, keys),
            1000,
        ),
        Row("  their time over the floor's", mean(lambda s: s.batched / s.floor, keys)),
        Row(
            "All 24 steps in a batch, times the original's speed",
            mean(lambda s: s.original / s.batched),
            500,
        ),
        Row(
            "One run at a time, times the original's speed",
            mean(lambda s: s.original / s.alone),
            200,
        ),
        Row(
            "Million cycles a second, in a batch (the chip: 72)",
            mean(lambda s: s.cycles / s.batched) / 1e6,
        ),
        Row("  one run at a time", mean(lambda s: s.cycles / s.alone) / 1e6),
        Row("  the original", mean(lambda s: s.cycles / s.original) / 1e6),
    ]


def frodo_rows(bench: Bench, steps: list[Step]) -> list[Row]:
    newhope = [step for step in steps if step.name.startswith("newhope")]
    original = sum(step.cycles for step in newhope) / sum(step.original for step in newhope)
    slowest = benchmark_protocols.slowest_frodo_step()
    command = [*OURS, "protocol", "Frodo-1344", "--sampling=chip"]
    kilobytes = float(bench.output([sys.executable, "-c", TIMED_CHILD, *command]).split()[1])
    return [
        Row("Frodo's slowest step, times the original's speed on NewHope", slowest / original, 70),
        Row("  million cycles a second", slowest / 1e6),
        Row("  MB, for a round trip of Frodo-1344", kilobytes / 1000, most=500),
    ]


def leakage_rows(bench: Bench) -> list[Row]:
    def megabytes(traces: int) -> float:
        command = [sys.executable, "-c", benchmark_leakage.TEST.format(traces=traces)]
        return float(bench.output([sys.executable, "-c", TIMED_CHILD, *command]).split()[1]) / 1000

    ratios = benchmark_leakage.ratios().items()
    return [
        *(Row(name, ratio, most=20 if "traces" in name else math.inf) for name, ratio in ratios),
        *(Row(f"  MB, for a masked test of {n:,}", megabytes(n), most=500) for n in (1000, 30_000)),
    ]


def firmware_rows(bench: Bench) -> list[Row]:
    speed, growth = benchmark_firmware.figures(bench.repeats)
    first, later = benchmark_firmware.exchange_seconds()
    return [
        Row("Firmware: million host instructions a second", speed, 8),
        Row("  ten times the instructions: memory", growth, most=1.05),
        Row("  the first ML-KEM-768 exchange: seconds", first, most=0.5),
        Row("  a later exchange: seconds", later, most=0.5),
    ]


def measure(bench: Bench) -> list[Row]:
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    workers = [Row("Two workers, times the speed of one", two_workers(bench), 1.7)]
    if cores:
        os.sched_setaffinity(0, {min(cores)})
    start = cold_start(bench)
    loop_time, loop_memory = long_loop(bench)
    modulus = slowest_modulus(bench)
    check = checking(bench)
    batch_time, megabytes = a_million(bench)
    schemes = benchmark_protocols.ratios()
    steps = table_1_steps(bench)
    return [
        *speed_rows(steps),
        *frodo_rows(bench, steps),
        *(Row(f"{name}: our time over theirs", ratio, most=1) for name, ratio in schemes.items()),
        *leakage_rows(bench),
        *firmware_rows(bench),
        *workers,
        Row("Ten times the iterations: time", batch_time, most=12),
        Row("A million iterations: MB", megabytes, most=500),
        Row("Cold start, times the original's speed", start, 2),
        Row("Ten times the instructions: time", loop_time, most=12),
        Row("Ten times the instructions: memory", loop_memory, most=1.05),
        Row("Slowest inverse transform, over an empty run", modulus, most=1.5),
        Row("Checking the largest program, over assembling it", check, most=2),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("original", type=Path, help="a checkout of banerjeeutsav/sapphire_sim")
    parser.add_argument("--repeats", type=int, default=3, help="timings to take the best of")
    options = parser.parse_args()
    if not (options.original / "sim.py").is_file() or options.repeats < 1:
        parser.error("expected a folder that holds sim.py, and at least one repeat")
    with tempfile.TemporaryDirectory() as scratch:
        # Both get compiled bytecode and buffered output, as Python gives by default.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.pop("PYTHONUNBUFFERED", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        folder, home = Path(scratch, "original"), Path.cwd()
        shutil.copytree(options.original, folder, ignore=shutil.ignore_patterns(".git"))
        os.chdir(folder)
        try:
            rows = measure(Bench(folder, options.repeats))
        finally:
            os.chdir(home)
    print("", *rows, sep="\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
