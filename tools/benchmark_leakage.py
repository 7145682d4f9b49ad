#!/usr/bin/env python3
"""Time power traces of NewHope-1024's decryption beside a plain batch of as many runs.

benchmark.py includes this, which alone needs no other checkout.
"""

import functools
import time
from collections.abc import Callable

import sapphire_sim

TRACES, REPEATS = 10_000, 2
PROGRAMS = {"Masked": "newhope_1024_masked", "Unmasked": "newhope_1024"}
TEST = """import sapphire_sim
inputs = dict(defines=["DECRYPT"], fixed="KEYGEN", vary="ENCRYPT")
sapphire_sim.Probe("newhope_1024_masked", **inputs).test({traces})
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def count_traces(probe: sapphire_sim.Probe) -> int:
    return sum(len(batch.samples) for batch in probe.traces(TRACES))


def ratios() -> dict[str, float]:
    """The traces include making their ciphertexts, which the plain batch is given."""
    found = {}
    for kind, name in PROGRAMS.items():
        files = sapphire_sim.run(name, defines=["KEYGEN", "ENCRYPT"]).saved
        program = sapphire_sim.assemble(name, defines=["DECRYPT"])
        probe = sapphire_sim.Probe(name, defines=["DECRYPT"], fixed="KEYGEN", vary="ENCRYPT")
        works = (
            functools.partial(sapphire_sim.run_batch, program, TRACES, inputs=files),
            functools.partial(count_traces, probe),
            functools.partial(probe.test, TRACES),
        )
        turns = [[seconds(work) for work in works] for _ in range(REPEATS)]
        plain, traces, test = map(min, zip(*turns, strict=True))
        print(f"{kind} decryption: plain {plain:.2f} s, traces {traces:.1f} s, test {test:.1f} s")
        found[f"{kind} decryption: traces, over a plain batch"] = traces / plain
        found[f"{kind} decryption: a test of two sets, likewise"] = test / plain
    return found


if __name__ == "__main__":
    for work, ratio in ratios().items():
        print(f"{work}: {ratio:.1f}")
