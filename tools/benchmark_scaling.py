"""Times start-up, long runs and several workers, for benchmark.py."""

import sys

from benchmark_setup import FRESH, ORIGINAL, OURS, POINT, WAYS, Bench

from sapphire_sim.support import fast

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

    measured(10**5)  # This compiles whatever has not been compiled yet.
    # The short batch runs before and after, in case the machine's speed drifts.
    (before, _), (long, kilobytes), (after, _) = map(measured, (10**5, 10**6, 10**5))
    print(f"Batch: 100,000 iterations {before:.1f} s and {after:.1f} s, a million {long:.1f} s")
    return 2 * long / (before + after), kilobytes / 1000


def cold_start(bench: Bench) -> dict[str, float]:
    """On a program that does next to nothing, so that the time is all start-up."""
    (bench.folder / "empty.s").write_text("config (n = 256, q = 7681)\nend\n")
    arguments = ["--prog", "empty.s", *POINT]
    ours = (["env", f"{fast.VARIABLE}={way}", *OURS, *arguments] for way in WAYS)
    original, *times = bench.seconds([*ORIGINAL, *arguments], *ours, repeats=15)
    print(f"\nCold start: original {original:.3f} s, ours {times[0]:.3f} s")
    return {way: original / each for way, each in zip(WAYS, times, strict=True)}


def long_loop(bench: Bench) -> tuple[float, float]:
    """Time and peak memory of a million instructions over those of 100,000, start-up apart."""
    runs: dict[int, list[list[float]]] = {100: [], 1000: []}
    for _ in range(5):
        for thousands, figures in runs.items():
            command = [
                *FRESH,
                sys.executable,
                "-c",
                TIMED_RUN,
                COUNTING_LOOP.format(thousands=thousands),
            ]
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
