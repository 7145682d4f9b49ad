"""Times the 24 steps of the original's programs, for benchmark.py."""

import contextlib
import functools
import io
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

from benchmark_setup import POINT, WAYS, Bench, using

import sapphire_sim
from sapphire_sim.cli.dispatch import execute
from sapphire_sim.core import generators

STEPS = ("KEYGEN", "ENCRYPT", "DECRYPT")
CDT = "cdt_files/cdt_file_3p0_10_10"
ORIGINAL_ITERATIONS, ALONE_ITERATIONS, BATCH_ITERATIONS = 4, 300, 10_000

STEPS_HEADER = """
                         original     pure, alone   pure, batch   fast, alone   fast, batch
An iteration                   ms      us   ratio    us   ratio    us   ratio    us   ratio"""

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
    alone: dict[str, float]  # by way
    batched: dict[str, float]
    permutations: int  # The samplers' SHAKE needs so many.


def timed(work: Callable[[], object], count: int, way: str) -> float:
    with using(way):
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) / count


def permutations(work: Callable[[], object]) -> int:
    """Counts the blocks of SHAKE output that the samplers ask for."""
    blocks = []

    def watch(shake: Any) -> Any:
        def digest(data: bytes, length: int) -> Any:
            blocks.append(math.ceil(length / shake().block_size))
            return shake(data).digest(length)

        return lambda data: SimpleNamespace(digest=functools.partial(digest, data))

    with mock.patch.dict(generators.SHAKES, {k: watch(v) for k, v in generators.SHAKES.items()}):
        work()
    return sum(blocks)


def time_step(bench: Bench, source: Path, step: str, saved: dict[str, Any]) -> Step:
    arguments = step_arguments(source, step)
    program, inputs = sapphire_sim.assemble(arguments[1], cdt=CDT), dict(saved)
    run = functools.partial(sapphire_sim.run, program, inputs=inputs, free_rw=True)
    blocks = permutations(lambda: saved.update(run().saved))
    report = io.StringIO()

    def alone() -> None:
        for _ in range(ALONE_ITERATIONS):
            _ = run().cycles

    def batch() -> None:
        report.seek(report.truncate(0))
        with contextlib.redirect_stdout(report):
            if execute([*arguments, "--no-files", "--json", f"--iter={BATCH_ITERATIONS}"]):
                sys.exit(f"failed: {source.name} {step}")

    original = [sys.executable, "-c", TIMED_REPORTS, "sim.py", *arguments]
    turns = [
        (
            float(bench.output([*original, "--iter", str(ORIGINAL_ITERATIONS)]).split()[-1]),
            *(timed(alone, ALONE_ITERATIONS, way) for way in WAYS),
            *(timed(batch, BATCH_ITERATIONS, way) for way in WAYS),
        )
        for _ in range(bench.repeats)
    ]
    theirs, *ours = map(min, zip(*turns, strict=True))
    singly, batched = (dict(zip(WAYS, ours[i:], strict=False)) for i in (0, len(WAYS)))
    name = f"{source.name.removeprefix('prog_').removesuffix('_cpapke')} {step}"
    return Step(name, json.loads(report.getvalue())["cycles"], theirs, singly, batched, blocks)


def table_1_steps(bench: Bench) -> list[Step]:
    print(STEPS_HEADER)
    steps = []
    for source in sorted((bench.folder / "programs").glob("prog_*")):
        saved: dict[str, Any] = {}
        for name in STEPS:
            steps.append(step := time_step(bench, source, name, saved))
            times = (each[way] for way in WAYS for each in (step.alone, step.batched))
            cells = "".join(f"{each * 1e6:7.1f}{step.original / each:7.0f}" for each in times)
            print(f"{step.name:24}{step.original * 1e3:9.1f}  {cells}", flush=True)
    return steps
