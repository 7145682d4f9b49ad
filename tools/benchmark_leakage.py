#!/usr/bin/env python3
"""Time power traces of a program, and of a scheme's step, beside a plain batch of as many runs.

benchmark.py includes this, which alone needs no other checkout. SAPPHIRE_SIM_FAST chooses the code.
"""

import functools
import time
from collections.abc import Callable

import sapphire_sim
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.round_trips import RoundTrips
from sapphire_sim.targets.scheme import SchemeTarget

TRACES, STEP_TRACES, REPEATS = 10_000, 2000, 2
SCHEME = "ML-KEM-768"
PROGRAMS = {"Masked": "newhope_1024_masked", "Unmasked": "newhope_1024"}
TEST = """import sapphire_sim
inputs = dict(defines=["DECRYPT"], fixed="KEYGEN", vary="ENCRYPT")
sapphire_sim.Probe("newhope_1024_masked", **inputs).test({traces})
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def count_traces(probe: sapphire_sim.Probe, count: int) -> int:
    return sum(len(batch.samples) for batch in probe.traces(count))


def beside(
    name: str, plain: Callable[[], object], probe: sapphire_sim.Probe, count: int
) -> tuple[float, float]:
    """Gives the time of the traces, and of a whole test, over that of the plain work."""
    works = plain, lambda: count_traces(probe, count), lambda: probe.test(count)
    turns = [[seconds(work) for work in works] for _ in range(REPEATS)]
    batch, traces, test = map(min, zip(*turns, strict=True))
    print(f"{count:,} of {name}: plain {batch:.2f} s, traces {traces:.1f} s, test {test:.1f} s")
    return traces / batch, test / batch


def ratios() -> dict[str, float]:
    """The traces include making their ciphertexts, which a program's plain batch is given."""
    found = {}
    for kind, name in PROGRAMS.items():
        files = sapphire_sim.run(name, defines=["KEYGEN", "ENCRYPT"]).saved
        program = sapphire_sim.assemble(name, defines=["DECRYPT"])
        probe = sapphire_sim.Probe(name, defines=["DECRYPT"], fixed="KEYGEN", vary="ENCRYPT")
        plain = functools.partial(sapphire_sim.run_batch, program, TRACES, inputs=files)
        traces, test = beside(f"{name}'s decryption", plain, probe, TRACES)
        found[f"{kind} decryption: traces, over a plain batch"] = traces
        found[f"{kind} decryption: a test of two sets, likewise"] = test
    return found | step_ratios()


def step_ratios() -> dict[str, float]:
    """The plain batch is of whole exchanges, as `protocol --iter` runs them."""
    target = SchemeTarget.create(SCHEME)

    def plain() -> None:
        RoundTrips(target).run(STEP_TRACES, Workers(), lambda done: None)

    probe = sapphire_sim.Probe(SCHEME, step="decaps")
    traces, test = beside(f"{SCHEME}'s decapsulation", plain, probe, STEP_TRACES)
    return {
        f"{SCHEME} decapsulation: traces, over a batch of exchanges": traces,
        f"{SCHEME} decapsulation: a test of two sets, likewise": test,
    }


if __name__ == "__main__":
    for work, ratio in ratios().items():
        print(f"{work}: {ratio:.1f}")
