"""Compares the chip that firmware was built for with the one that runs it."""

from collections.abc import Iterator

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.soc.address_map import address_map, map_for
from sapphire_sim.soc.riscv.elf import BuiltFor, Image

_REMEDY = "build it from its sources with this --chip"


def _built_for(image: Image) -> BuiltFor:
    """A file that does not say is taken to be for Sapphire as built."""
    design = sapphire().design
    return image.built_for or BuiltFor(*(getattr(design, key) for key in BuiltFor._fields))


def moved_devices(image: Image, chip: Chip) -> str | None:
    """Says why the file's addresses are not this chip's, if they are not."""
    built = _built_for(image)
    if map_for(built.cache_entries, built.program_words) == address_map(chip):
        return None
    key = "program_words" if built.cache_entries == chip.cache_entries else "cache_entries"
    origin = "was built" if image.built_for else "names no chip, and so is taken to be"
    return (
        f"{image.name} {origin} for {key} = {getattr(built, key)}, but the chip has {key} = "
        f"{getattr(chip, key)}, which moves the devices: {_REMEDY}"
    )


def idle_devices(image: Image, chip: Chip) -> Iterator[str]:
    """Yields a warning for each device that the kit would have used, had it been built for it."""
    for key, device in ("keccak", "the Keccak core"), ("dma", "DMA"):
        if image.built_for and getattr(chip.design, key) and not getattr(image.built_for, key):
            yield f"it was built for {key} = false, so the kit leaves {device} idle: {_REMEDY}"
