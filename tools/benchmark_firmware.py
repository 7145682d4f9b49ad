#!/usr/bin/env python3
"""Time the RISC-V host on plain C and on the standards, in pure Python and with the extra `fast`.

It also sees whether memory grows in a long run. benchmark.py includes this, which alone needs no
other checkout, and no compiler.
"""

import hashlib
import importlib.util
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmark_setup import FRESH

from sapphire_sim.support.fast import VARIABLE

WORKLOAD = Path(__file__).resolve().with_suffix(".elf")
# Each of these goes by whether the extra is used.
SHORT_ROUNDS = {False: 100, True: 500}  # A long run has ten times as many.
TARGETS = {False: 12, True: 72}  # million host instructions a second
CHIP_MHZ = 72
TRIPS = {"ML-KEM-768": 10, "ML-DSA-65": 4}
SEED_BYTES, STREAM_BYTES = 32, 4 * 168
PROCESSES, LATER_EXCHANGES = 9, 10

# Each run has a process of its own, so that it translates all its code and has its own peak memory.
TIMED_RUN = """import resource, sys, time
from sapphire_sim import Firmware
start = time.process_time()
done = Firmware(sys.argv[1]).run(stdin=int(sys.argv[2]).to_bytes(4, "little"))
seconds, usage = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF)
print(done.exit_code, done.output.hex(), done.host_instructions, seconds, usage.ru_maxrss)
"""
TIMED_EXCHANGES = """import sys, time
from sapphire_sim import protocols
for seed in range(int(sys.argv[1])):
    start = time.process_time()
    kem = protocols.scheme("ML-KEM-768", host="firmware", seed=seed)
    keys = kem.keygen()
    sent = kem.encaps(keys.public_key)
    assert kem.decaps(keys.secret_key, sent.ciphertext).shared_secret == sent.shared_secret
    print(time.process_time() - start)
"""
# The first of the four passes loads and translates the code.
TIMED_TRIPS = """import sys, time
from sapphire_sim import protocols
def cycles(seed):
    scheme = protocols.scheme(sys.argv[1], host="firmware", seed=seed)
    keys = scheme.keygen()
    if "KEM" in sys.argv[1]:
        second = scheme.encaps(keys.public_key)
        third = scheme.decaps(keys.secret_key, second.ciphertext)
        assert third.shared_secret == second.shared_secret
    else:
        second = scheme.sign(keys.secret_key, b"text")
        third = scheme.verify(keys.public_key, b"text", second.signature)
        assert third.valid
    return sum(step.cost.cycles for step in (keys, second, third))
for _ in range(4):
    start = time.process_time()
    total = sum(map(cycles, range(int(sys.argv[2]))))
    print(time.process_time() - start, total)
"""


class Run(NamedTuple):
    seconds: float
    instructions: int
    kilobytes: int


def expected_output(rounds: int) -> bytes:
    seed = bytes(SEED_BYTES)
    for _ in range(rounds):
        seed = hashlib.shake_128(seed).digest(STREAM_BYTES)[-SEED_BYTES:]
    return seed


def output_of(script: str, setting: str, *arguments: object) -> str:
    command = [*FRESH, sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.check_output(command, text=True, env={**os.environ, VARIABLE: setting})


def timed_run(rounds: int, fast: bool) -> Run:
    report = output_of(TIMED_RUN, "auto" if fast else "never", WORKLOAD, rounds)
    exit_code, output, instructions, seconds, kilobytes = report.split()
    if int(exit_code) or output != expected_output(rounds).hex():
        sys.exit(f"failed: {WORKLOAD.name} gave a wrong result")
    return Run(float(seconds), int(instructions), int(kilobytes))


def figures(repeats: int = 3, fast: bool = False) -> tuple[float, float]:
    """Million instructions a second, and the peak memory of a long run over that of a short one.

    With the extra, the speed is the long run's. That includes its start on the Python loop, and
    loading the compiled one from the cache that the short runs have filled.
    """
    short = min(timed_run(SHORT_ROUNDS[fast], fast) for _ in range(repeats))
    long = timed_run(10 * SHORT_ROUNDS[fast], fast)
    for seconds, instructions, kilobytes in short, long:
        print(
            f"Firmware: {instructions:,} instructions, {seconds:.2f} s, {kilobytes / 1000:.1f} MB"
        )
    timed = long if fast else short
    return timed.instructions / timed.seconds / 1e6, long.kilobytes / short.kilobytes


def exchange_seconds() -> tuple[float, float]:
    """The median times of an ML-KEM-768 exchange: the first of a process, and a later one."""
    reports = (output_of(TIMED_EXCHANGES, "never", 1 + LATER_EXCHANGES) for _ in range(PROCESSES))
    runs = [list(map(float, report.split())) for report in reports]
    firsts, later = [run[0] for run in runs], [each for run in runs for each in run[1:]]
    for name, times in ("first", firsts), ("later", later):
        print(f"ML-KEM-768 as firmware, {name}: {min(times):.2f} to {max(times):.2f} s")
    return statistics.median(firsts), statistics.median(later)


def round_trips(name: str, fast: bool = False) -> tuple[float, float]:
    """Milliseconds for a standard's three steps once all is loaded, and million cycles a second."""
    report = output_of(TIMED_TRIPS, "always" if fast else "never", name, TRIPS[name])
    seconds, cycles = min(tuple(map(float, line.split())) for line in report.splitlines())
    return 1000 * seconds / TRIPS[name], cycles / seconds / 1e6


def main() -> int:
    has_missed, has_extra = False, importlib.util.find_spec("numba") is not None
    for fast in (False, True) if has_extra else (False,):
        print("With the extra fast" if fast else "In pure Python")
        speed, growth = figures(fast=fast)
        has_missed |= speed < TARGETS[fast]
        print(f"Million host instructions a second: {speed:.1f}, for a target of {TARGETS[fast]}")
        print(f"Ten times the instructions, times the memory: {growth:.2f}")
        if not fast:
            first, later = exchange_seconds()
            print(
                f"Seconds for an ML-KEM-768 exchange: {first:.2f} for the first, then {later:.2f}"
            )
        for name in TRIPS:
            ms, mhz = round_trips(name, fast)
            share = mhz / CHIP_MHZ
            print(f"{name}: {ms:.1f} ms a round trip, {mhz:.1f} MHz, {share:.0%} of real time")
        print()
    if not has_extra:
        print("The extra fast is not installed: pip install '.[fast]'")
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
