#!/usr/bin/env python3
"""Mutate the eight Table 1 programs, and count how many of the broken ones `check` flags.

A mutant changes one statement of a program's expansion. It is broken if it assembles, and then
faults or fails to decrypt. `check` flags it with an error or a warning in the changed step.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator

import sapphire_sim
from sapphire_sim.asm.program import Program
from sapphire_sim.isa.table import SPECS
from sapphire_sim.isa.traits import Effect, Flow
from sapphire_sim.support import bundle
from sapphire_sim.targets.program import ProgramTarget
from sapphire_sim.tools.check.checker import check

STEPS = ("KEYGEN", "ENCRYPT", "DECRYPT")
MODES = ("DIF_NTT", "DIF_INTT", "DIT_NTT", "DIT_INTT")
MUTATIONS = ("drop a line", "change a slot", "swap a mode", "repeat a counter")
# Without one of these there is no decryption to judge.
_NEVER_DROPPED = {
    spec.mnemonic
    for spec in SPECS.values()
    if spec.flow in (Flow.SET_RING, Flow.STOP) or spec.effect is Effect.COMPARE
}
_COUNTERS = re.compile(r"c0 = \d+, c1 = \d+")


def mutants(lines: list[str], chance: random.Random) -> Iterator[tuple[str, int, str]]:
    """Yields each mutant as its mutation, the line's index and the line's new text."""
    half = 4096 // int(re.findall(r"\bn = (\d+)", "\n".join(lines))[0])
    earlier = ""
    for index, line in enumerate(lines):
        if line.startswith(" ") and line.split()[0] not in _NEVER_DROPPED:
            yield MUTATIONS[0], index, ""
        for slot in re.finditer(r"poly\w* = (\d+)", line):
            old = int(slot[1])  # It stays in its bank, so that it still assembles.
            new = chance.choice(
                [s for s in range(2 * half) if s != old and s // half == old // half]
            )
            yield MUTATIONS[1], index, f"{line[: slot.start(1)]}{new}{line[slot.end(1) :]}"
        for mode in (mode for mode in MODES if mode in line):
            yield from ((MUTATIONS[2], index, line.replace(mode, m)) for m in MODES if m != mode)
        if counters := _COUNTERS.search(line):
            if earlier not in ("", counters[0]):
                yield MUTATIONS[3], index, line.replace(counters[0], earlier)
            earlier = counters[0]


def decrypts(programs: list[Program]) -> bool:
    saved: dict[str, object] = {}
    try:
        for program in programs:
            result = sapphire_sim.run(program, seed=1, inputs=saved, max_instructions=2000)
            saved |= result.saved
    except sapphire_sim.RunError:
        return False
    return (result.matches, result.mismatches) == (1, 0)


def tally(name: str) -> Counter[tuple[str, str]]:
    """Counts, by mutation, the mutants that are broken, and those of them that are flagged."""
    counts: Counter[tuple[str, str]] = Counter()
    programs = [sapphire_sim.assemble(name, defines=[step]) for step in STEPS]
    for step, program in enumerate(programs):
        lines = [line.partition("#")[0].rstrip() for line in program.disassemble().splitlines()]
        for mutation, index, text in mutants(lines, random.Random(f"{name} {step}")):
            try:
                mutant = sapphire_sim.assemble(
                    "\n".join([*lines[:index], text, *lines[index + 1 :]])
                )
            except sapphire_sim.AssemblyError:
                continue
            if not decrypts([*programs[:step], mutant, *programs[step + 1 :]]):
                counts[mutation, "broken"] += 1
                counts[mutation, "flagged"] += not check(ProgramTarget.from_python(mutant)).passed
    return counts


def table() -> list[tuple[str, int, int]]:
    names = (name for name in bundle.programs() if not name.endswith("_masked"))
    counts = sum(map(tally, names), Counter())
    rows = [(each, counts[each, "broken"], counts[each, "flagged"]) for each in MUTATIONS]
    return [*rows, ("All", sum(row[1] for row in rows), sum(row[2] for row in rows))]


if __name__ == "__main__":
    for mutation, broken, flagged in table():
        print(f"{mutation:18}{flagged:6,} of {broken:5,}  {flagged / broken:6.1%}")
