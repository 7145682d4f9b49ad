"""The processor's two memories."""

from sapphire_sim.errors import InputError, Location
from sapphire_sim.soc.address_map import CODE_BASE, DATA_BASE
from sapphire_sim.soc.riscv.elf import Image

KB = 1024


class Memory:
    def __init__(self, image: Image, memory_kb: tuple[int, int]) -> None:
        self.code, self.data = (bytearray(KB * size) for size in memory_kb)
        for segment in image.segments:
            self._place(image, segment.address, segment.data, segment.size)
            if segment.load_address != segment.address and segment.data:
                self._place(image, segment.load_address, segment.data, len(segment.data))

    def view(self, address: int, count: int) -> memoryview | None:
        """Gives these bytes, if they all lie in one of the memories."""
        for base, memory in (DATA_BASE, self.data), (CODE_BASE, self.code):
            if 0 <= address - base <= len(memory) - count:
                return memoryview(memory)[address - base : address - base + count]
        return None

    def _place(self, image: Image, address: int, data: bytes, size: int) -> None:
        if (view := self.view(address, size)) is not None:
            view[: len(data)] = data
            return
        name, key, base, memory = "data", "host_data_kb", DATA_BASE, self.data
        if address < DATA_BASE:
            name, key, base, memory = "instruction", "host_code_kb", CODE_BASE, self.code
        if 0 <= address - base <= len(memory):
            ends = (
                end
                for start, end in image.extents_from(base)
                if (start < DATA_BASE) == (base < DATA_BASE)
            )
            needed = -(-(max(ends) - base) // KB)
            cause = (
                f"it needs {needed:,} KB of {name} memory, and there are {len(memory) // KB:,}: "
                f"build with -Os, or try a larger chip with --memory-kb CODE,DATA or {key}"
            )
        else:
            cause = (
                f"its segment at {address:#010x} lies in no memory: link with a script that puts "
                f"code at {CODE_BASE:#010x} and data at {DATA_BASE:#010x}, as the kit's does"
            )
        raise InputError(cause, Location(image.name))
