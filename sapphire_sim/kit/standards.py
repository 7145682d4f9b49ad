"""The standards' firmware for a variant: the image that ships, or else one that is built for it."""

import functools

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.fit import too_long
from sapphire_sim.chip.variants import changes_text, variant
from sapphire_sim.errors import AssemblyError, FitError, InputError
from sapphire_sim.kit.compilers import find_compiler
from sapphire_sim.kit.programs import assembled
from sapphire_sim.kit.toolchain import build
from sapphire_sim.soc import standards
from sapphire_sim.soc.riscv.elf import read_elf
from sapphire_sim.soc.riscv.memory import KB
from sapphire_sim.support import limits

_ANY_MEMORIES = limits.HOST_MEMORY_KB, limits.HOST_MEMORY_KB


@functools.lru_cache(maxsize=256)
def firmware_for(scheme: str, chip: Chip) -> standards.Shipped:
    """Refuses a chip that cannot run the scheme. One build serves all the chips that it suits."""
    programs = _programs(scheme, chip)
    longest = max((each.words for each in programs), key=len)
    if cause := too_long(longest, chip):
        raise FitError(f"{cause}: the firmware of {scheme} needs program_words = {len(longest)}")
    keys = ["cache_entries", "keccak", "dma"]
    keys += ["program_words"] * (chip.program_words > sapphire().program_words)
    changes = {key: chip.changes[key] for key in keys if key in chip.changes}
    if _words(programs) != _words(_programs(scheme, variant(changes))):
        changes["entry_bits"] = chip.design.entry_bits
    firmware = _built(scheme, variant(changes)) if changes else standards.shipped(scheme)
    if (needed := -(-firmware.image.code_bytes // KB)) > chip.design.host_code_kb:
        raise FitError(
            f"the firmware of {scheme} has {firmware.image.code_bytes:,} bytes of code, and so "
            f"needs host_code_kb = {needed}, but the chip has {chip.design.host_code_kb}"
        )
    return firmware


@functools.lru_cache(maxsize=32)
def _programs(scheme: str, chip: Chip) -> list[ObjectCode]:
    sources, defines, _ = standards.recipe(scheme)
    try:
        return [*assembled((str(s) for s in sources if s.suffix == ".s"), defines, chip).values()]
    except AssemblyError as error:  # The chip is at fault, and not our lines.
        raise FitError(f"the chip cannot run the firmware of {scheme}: {error.message}") from None


def _words(programs: list[ObjectCode]) -> list[tuple[int, ...]]:
    return [tuple(each.words) for each in programs]


@functools.lru_cache(maxsize=32)
def _built(scheme: str, chip: Chip) -> standards.Shipped:
    sources, defines, path = standards.recipe(scheme)
    try:
        find_compiler()
    except InputError as error:
        raise InputError(
            f"the firmware of {scheme} must be built again for {changes_text(chip.changes)}, "
            f"but {error.message.removesuffix(', or name yours with --cc')}"
        ) from None
    made = build(
        [*map(str, sources)], chip=chip, memory_kb=_ANY_MEMORIES, defines=defines,
        cflags=standards.CFLAGS,
    )  # fmt: skip
    return standards.Shipped(read_elf(made.elf, path.name), made.compiler, " ".join(made.flags))
