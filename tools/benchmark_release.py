#!/usr/bin/env python3
"""Time the benchmark's work beside another version of this simulator, as ratios from one run.

usage: benchmark_release.py PYTHON_OF_THE_OTHER_VERSION

The two take short turns on one core, so that a slow spell of the machine hits both. Only public
names are used, so the other may be any release. Exits with 1 if anything is over 5% slower here.
"""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import sapphire_sim

MOST_RATIO = 1.05
SECONDS_EACH, FEWEST_TURNS = 4, 41
PROGRAMS = (
    *("newhope_512", "newhope_1024", "kyber_v1_512", "kyber_v1_768", "kyber_v1_1024"),
    *("remblem_512", "remblem_1024", "lima_2p_1024"),
)
SOURCES = {
    "empty.s": "config (n = 256, q = 7681)\nend\n",
    "inverse.s": """config (n = 2048, q = 16760833)
        transform (mode = DIT_INTT, poly_dst = 2, poly_src = 0)
        end""",
    "loop.s": """config (n = 64, q = 7681)
        again: tmp = tmp + reg
        c0 = c0 + 1
        flag = compare (c0, 5000)
        if (flag == -1) goto again
        end""",
}
LONG_BATCH = "newhope_512 -DKEYGEN --no-files --json --seed=1 --iter=20000"
COMMANDS = {
    "Cold start": "empty.s",
    "Cold inverse transform": "inverse.s",
    "Cold check": "check kyber_v1_1024",
    "Cold asm": "asm kyber_v1_1024 -o k.bin",
    "20,000 iterations": LONG_BATCH,
    "20,000 iterations, two workers": f"{LONG_BATCH} --jobs=2",
}

Work = Callable[[], object]


def repeated(work: Work, count: int) -> Work:
    return lambda: [work() for _ in range(count)]


def step_works() -> Iterator[tuple[str, Work]]:
    for name in PROGRAMS:
        saved = sapphire_sim.run(name, seed=1).saved
        for step in "KEYGEN", "ENCRYPT", "DECRYPT":
            program = sapphire_sim.assemble(name, defines=[step])
            run = functools.partial(sapphire_sim.run, program, seed=1, inputs=saved, free_rw=True)
            yield f"{name} {step}, alone", repeated(run, 40)
            batch = functools.partial(sapphire_sim.run_batch, program, 512, **run.keywords)
            yield f"{name} {step}, in a batch", batch


def scheme_works() -> Iterator[tuple[str, Work]]:
    scheme = sapphire_sim.protocols.scheme
    kem, dsa = scheme("ML-KEM-768"), scheme("ML-DSA-65")

    def exchange() -> None:
        keys = kem.keygen(randomness=bytes(64))
        kem.decaps(keys.secret_key, kem.encaps(keys.public_key, randomness=bytes(32)).ciphertext)

    yield "ML-KEM-768 exchange", repeated(exchange, 4)
    sk = dsa.keygen(randomness=bytes(32)).secret_key
    yield "ML-DSA-65 signature", functools.partial(dsa.sign, sk, b"message", deterministic=True)
    frodo = scheme("Frodo-640", sampling="chip", seed=1)
    yield "Frodo-640 keygen", frodo.keygen
    yield "Frodo-640 encaps", functools.partial(frodo.encaps, frodo.keygen().public_key)


def other_works() -> Iterator[tuple[str, Work]]:
    for name in "newhope_1024", "newhope_1024_masked":
        probe = sapphire_sim.Probe(
            name, defines=["DECRYPT"], fixed="KEYGEN", vary="ENCRYPT", seed=1
        )
        yield f"{name}, a leakage test", functools.partial(probe.test, 100)
    yield "Register loop", functools.partial(sapphire_sim.run, sapphire_sim.assemble("loop.s"))


def serve() -> None:
    """Lists the works, and then times each one that standard input names."""
    works = dict((*step_works(), *scheme_works(), *other_works()))
    print(*works, sep="|", flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        works[line.strip()]()
        print(time.perf_counter() - start, flush=True)


def ask(server: subprocess.Popen[str], work: str = "") -> str:
    assert server.stdin and server.stdout
    if work:
        print(work, file=server.stdin, flush=True)
    return server.stdout.readline().strip() or sys.exit("one of the two versions has stopped")


def command_seconds(python: str, line: str) -> float:
    start = time.perf_counter()
    subprocess.run([python, "-m", "sapphire_sim", *line.split()], check=True, capture_output=True)
    return time.perf_counter() - start


def ratio(timers: list[Callable[[], float | str]]) -> float:
    """Gives the median of our time over theirs. Turns alternate, and the first warms up."""
    ratios: list[float] = []
    end = time.monotonic() + SECONDS_EACH
    while time.monotonic() < end or len(ratios) <= FEWEST_TURNS:
        order = (0, 1) if len(ratios) % 2 else (1, 0)
        seconds = {side: float(timers[side]()) for side in order}
        ratios.append(seconds[0] / seconds[1])
    return statistics.median(ratios[1:])


def measure(pythons: list[str], script: Path) -> Iterator[tuple[str, float]]:
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    for name, line in reversed(COMMANDS.items()):
        yield name, ratio([functools.partial(command_seconds, each, line) for each in pythons])
        if cores:  # Only the first, which has workers, may use several.
            os.sched_setaffinity(0, {min(cores)})
    start = functools.partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with (
        start([pythons[0], script, "--serve"], text=True) as ours,
        start([pythons[1], script, "--serve"], text=True) as theirs,
    ):
        (works,) = {ask(ours), ask(theirs)}
        for name in works.split("|"):
            yield name, ratio([functools.partial(ask, each, name) for each in (ours, theirs)])


def main(other: str) -> int:
    pythons, script = [sys.executable, os.path.abspath(other)], Path(__file__).resolve()
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        # Both get compiled bytecode, as Python gives by default.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= {"PYTHONPYCACHEPREFIX": scratch, "OPENBLAS_NUM_THREADS": "1"}
        os.chdir(scratch)
        for name, text in SOURCES.items():
            Path(name).write_text(text)
        for name, found in measure(pythons, script):
            print(f"{name:42}{found:6.3f}{'   SLOWER' * (found > MOST_RATIO)}", flush=True)
            ratios.append(found)
        os.chdir(script.parent)
    print(f"Our time over theirs: worst {max(ratios):.3f}, median {statistics.median(ratios):.3f}")
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    else:
        sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
