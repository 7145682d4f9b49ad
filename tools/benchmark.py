#!/usr/bin/env python3
"""Measure this simulator beside the authors' own, as ratios from one run.

usage: benchmark.py PATH_OF_THE_ORIGINAL [--repeats N]

Both run the original's own programs, on one core and in turn. docs/speed.md has the method. The
checkout is copied first, and is not changed. Exits with 1 if a target is missed.
"""

import argparse
import math
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import benchmark_branches
import benchmark_firmware
import benchmark_leakage
import benchmark_protocols
import benchmark_shake
import numpy as np
from benchmark_scaling import (
    TIMED_CHILD,
    a_million,
    checking,
    cold_start,
    long_loop,
    slowest_modulus,
    two_workers,
)
from benchmark_setup import FAST, OURS, PURE, WAYS, Bench, using
from benchmark_steps import Step, table_1_steps

from sapphire_sim.core import keccak

HEADLINE_STEPS = ("newhope_1024 KEYGEN", "kyber_v1_768 KEYGEN", "lima_2p_1024 KEYGEN")

TITLES = {PURE: "In pure Python", FAST: "With the extra fast"}
NOISE = 0.95  # Two timings of the same start-up differ by up to so much.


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
        return f"{self.name:68}{self.figure:10,.2f}   {target}{'' if self.met else '   MISSED'}"


def speed_rows(steps: list[Step], way: str, shake_ns: float) -> list[Row]:
    def mean(figure: Callable[[Step], float], among: list[Step] = steps) -> float:
        return statistics.geometric_mean(map(figure, among))

    keys = [step for step in steps if step.name in HEADLINE_STEPS]
    decryptions = [step for step in steps if step.name.endswith("DECRYPT")]
    with using(way):
        target = {0: 2000, 512: 4000}.get(keccak.vector_bits(), 2500)
    alone, in_pure = (
        mean(lambda s: s.original / s.alone[way]),
        mean(lambda s: s.original / s.alone[PURE]),
    )
    return [
        Row(
            "Three key generations in a batch, over the original",
            mean(lambda s: s.original / s.batched[way], keys),
            target,
        ),
        Row(
            "  their time over that of the quickest SHAKE alone",
            mean(lambda s: 1e9 * s.batched[way] / s.permutations / shake_ns, keys),
        ),
        Row(
            "All 24 steps in a batch, over the original",
            mean(lambda s: s.original / s.batched[way]),
            500,
        ),
        Row(
            "  million cycles a second (the chip: 72)",
            mean(lambda s: s.cycles / s.batched[way]) / 1e6,
        ),
        Row(
            "All 24 steps one at a time, over the original",
            alone,
            300 if way == PURE else round(in_pure),
        ),
        Row("  the eight decryptions", mean(lambda s: s.original / s.alone[way], decryptions)),
        Row("  million cycles a second", mean(lambda s: s.cycles / s.alone[way]) / 1e6),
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


def firmware_rows(bench: Bench, way: str) -> list[Row]:
    speed, growth = benchmark_firmware.figures(bench.repeats, is_fast := way == FAST)
    trips = {n: benchmark_firmware.round_trips(n, is_fast)[1] for n in benchmark_firmware.TRIPS}
    return [
        Row(
            "Firmware: million host instructions a second",
            speed,
            benchmark_firmware.TARGETS[is_fast],
        ),
        Row("  ten times the instructions: memory", growth, most=1.05),
        *(Row(f"  {name}: million cycles a second", mhz) for name, mhz in trips.items()),
    ]


def rows_of_way(bench: Bench, way: str, steps: list[Step], cold: dict[str, float]) -> list[Row]:
    """Measures all that the extra may change."""
    print(f"\n{TITLES[way]}", flush=True)
    with using(way):
        shakes = benchmark_shake.nanoseconds()
        batch_time, megabytes = a_million(bench)
        exchanges = benchmark_protocols.batch_speedup()
        branches = benchmark_branches.gains().items()
        traces = leakage_rows(bench)
    least = benchmark_protocols.BATCH_TARGETS["never" if way == PURE else "always"]
    return [
        *speed_rows(steps, way, min(shakes.values())),
        Row("ML-KEM-768 exchanges in a batch, over kyber-py", exchanges, least),
        *firmware_rows(bench, way),
        Row(
            "Cold start, over the original",
            cold[way],
            3 if way == PURE else round(NOISE * cold[PURE], 2),
        ),
        Row("Ten times the iterations: time", batch_time, most=12),
        Row("A million iterations: MB", megabytes, most=500),
        *(Row(f"{name}: a batch, over runs alone", gain) for name, gain in branches),
        *traces,
        *(Row(f"SHAKE, ns a permutation: {name}", ns) for name, ns in shakes.items()),
    ]


def other_rows(bench: Bench, steps: list[Step]) -> list[Row]:
    loop_time, loop_memory = long_loop(bench)
    schemes = benchmark_protocols.ratios().items()
    first, later = benchmark_firmware.exchange_seconds()
    speeds = (step.cycles / step.original / 1e6 for step in steps)
    return [
        Row("The original: million cycles a second", statistics.geometric_mean(speeds)),
        *frodo_rows(bench, steps),
        *(Row(f"{name}: our time over theirs", ratio, most=1) for name, ratio in schemes),
        Row("Firmware's first ML-KEM-768 exchange: seconds", first, most=0.5),
        Row("  a later exchange: seconds", later, most=0.5),
        Row("Ten times the instructions: time", loop_time, most=12),
        Row("Ten times the instructions: memory", loop_memory, most=1.05),
        Row("Slowest inverse transform, over an empty run", slowest_modulus(bench), most=1.5),
        Row("Checking the largest program, over assembling it", checking(bench), most=2),
    ]


def measure(bench: Bench) -> dict[str, list[Row]]:
    with using(PURE):
        workers = Row("Two workers, times the speed of one", two_workers(bench), 1.7)
    if hasattr(os, "sched_getaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    cold, steps = cold_start(bench), table_1_steps(bench)
    sections = {TITLES[way]: rows_of_way(bench, way, steps, cold) for way in WAYS}
    with using(PURE):
        return sections | {"Other figures, in pure Python": [workers, *other_rows(bench, steps)]}


def vector_width() -> str:
    with using(WAYS[-1]):
        if bits := keccak.vector_bits():
            return f"The processor's vectors have {bits} bits."
    found = np.show_config("dicts")["SIMD Extensions"]["found"]
    return f"The extra fast is not installed. The processor's vectors are {', '.join(found)}."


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
            sections = measure(Bench(folder, options.repeats))
        finally:
            os.chdir(home)
    print(f"\n{vector_width()}")
    for title, rows in sections.items():
        print("", title, *rows, sep="\n")
    return 0 if all(row.met for rows in sections.values() for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
