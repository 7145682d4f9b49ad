"""Values that the chip gives no meaning to: clobbered ones, and operands of q or more.

What an instruction reads, writes and clobbers comes from the instruction table, as bit sets: one
bit for `tmp`, one for `reg`, and then one for each 64 entries of the cache.
Junk is made only when it is read.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.state import EARLIER_PROGRAM, Notice, State
from sapphire_sim.isa.architecture import BLOCK
from sapphire_sim.isa.spec import Instruction, Place
from sapphire_sim.isa.traits import Effect

# This gives bytes that depend on the run's seed, the iteration and a label, and on nothing else.
Entropy = Callable[[str, int], bytes]

_REGISTER_BITS = {"tmp": 1, "reg": 2}
_TMP = _REGISTER_BITS["tmp"]
_FIRST_BLOCK = len(_REGISTER_BITS)  # the bit of the cache's first block
_CACHE = -1 << _FIRST_BLOCK  # It has all the higher bits, so that it suits a cache of any size.


@functools.lru_cache(maxsize=1024)
def _bits_of_entries(first: int, count: int) -> int:
    """Gives the bits of the blocks that these entries of the cache lie in."""
    return (1 << -(-(first + count) // BLOCK)) - (1 << first // BLOCK) << _FIRST_BLOCK


def _bits(places: Iterable[Place], n: int) -> int:
    bits = 0
    for place in places:
        if isinstance(place, str):
            bits |= _REGISTER_BITS.get(place, 0)
        else:
            bits |= _bits_of_entries(place * n, n)
    return bits


def _everything(chip: Chip) -> int:
    return (1 << _FIRST_BLOCK + chip.cache_entries // BLOCK) - 1


def _name(place: Place) -> str:
    return place if isinstance(place, str) else f"polynomial {place}"


class Footprint(NamedTuple):
    """The bit sets that one instruction reads, writes and clobbers, under one `config`."""

    places_read: tuple[tuple[Place, int], ...]  # each with its bits
    instruction: Instruction
    reads: int
    modular_reads: int
    not_written: int
    clobbers: int
    not_reduced: int
    raw_writes: int


def footprint_of(instruction: Instruction, n: int, chip: Chip) -> Footprint | None:
    """Gives an instruction's footprint, or None if there is nothing to track.

    An access to a single coefficient is left out, because its handler tracks it.
    """
    spec = instruction.spec

    def bits(places: list[Place]) -> int:
        return _bits(places, n) & (~_CACHE if spec.effect is Effect.COEFFICIENT else -1)

    reads = bits(instruction.reads())
    writes, clobbers = bits(instruction.writes()), bits(instruction.clobbers())
    if not (reads or writes or clobbers):
        return None
    modular = -1 if spec.modular else 0
    reduced = writes & modular & _CACHE
    places = tuple((place, _bits([place], n)) for place in instruction.reads())
    # Python is slower on negative integers, so a complement is taken within the chip's places.
    everything = _everything(chip)
    not_written, not_reduced = everything ^ writes, everything ^ reduced
    return Footprint(
        places,
        instruction,
        reads,
        reads & modular,
        not_written,
        clobbers,
        not_reduced,
        writes ^ reduced,
    )


# A clobber has its number in the run, its position and its instruction. It is a plain tuple,
# because a named one would be slow to make.
_Clobber = tuple[int, int, Instruction]
Hazards = dict[str, Any]


class Core(State):
    """The state, and the record of which parts of it are meaningless."""

    def __init__(
        self,
        chip: Chip,
        cdt: tuple[int, ...] | None,
        entropy: Entropy,
        notify: Callable[[Notice], None],
    ) -> None:
        super().__init__(chip, cdt, notify)
        self._entropy = entropy
        self._clobbered = 0
        self._unchecked = 0  # These places may hold q or more.
        self._never_written = _everything(chip) & _CACHE
        self._time = self._time_at_load = 0
        # A *region* is the bit set that one clobber hit.
        self._clobbers: dict[int, _Clobber] = {}
        # This maps a region to the time and the q of the junk that is in place, and to the entries
        # that have been written singly since.
        self._filled: dict[int, tuple[int, int, set[int]]] = {}

    def track(self, footprint: Footprint) -> None:
        """Warns of an instruction's hazards and records its writes. Call it before the handler."""
        places, instruction, reads, modular_reads, not_written, clobbers, not_reduced, raw = (
            footprint
        )
        if self._unchecked & modular_reads:
            self._check_reduced(places)
        if self._clobbered & reads:
            self._warn_clobbered(places)
        self._unchecked = self._unchecked & not_reduced | raw
        self._clobbered = self._clobbered & not_written | clobbers
        self._never_written &= not_written
        if clobbers:
            self._time += 1
            self._clobbers[clobbers] = self._time, self.position, instruction

    def mark_all_unchecked(self) -> None:
        """Notes that anything may be q or more, after a change of modulus or an outside write."""
        self._unchecked = _everything(self.chip)

    def mark_reduced(self, slot: int) -> None:
        """Notes that a polynomial is below q, for a writer that knows it to be."""
        n = self.ring.n
        self._unchecked ^= self._unchecked & _bits_of_entries(slot * n, n)

    def read_entry(self, entry: int) -> None:
        bit = 1 << _FIRST_BLOCK + entry // BLOCK
        if self._clobbered & bit:
            (region,) = self._regions(bit)
            if entry not in self._fill(region):
                self._warn_of_junk(f"this coefficient of {_name(entry // self.ring.n)}", region)

    def write_entry(self, entry: int) -> None:
        """Records a write to one entry of the cache. Call it before the write."""
        bit = 1 << _FIRST_BLOCK + entry // BLOCK
        self._unchecked |= bit
        self._never_written &= ~bit
        if self._clobbered & bit:
            (region,) = self._regions(bit)
            rewritten = self._fill(region)
            rewritten.add(entry)
            start = entry - entry % BLOCK
            if rewritten.issuperset(range(start, start + BLOCK)):
                self._clobbered &= ~bit

    def coefficient(self, slot: int, index: Any) -> Any:
        entry = slot * self.ring.n + index
        self.read_entry(entry)
        return self.cache[entry]

    def set_coefficient(self, slot: int, index: Any, value: Any) -> None:
        entry = slot * self.ring.n + index
        self.write_entry(entry)
        self.cache[entry] = value

    def write_entries(self, first: int, values: Poly) -> None:
        """Writes entries of the cache from outside the program. A batch may have a row a lane."""
        count = values.shape[-1]
        if first % BLOCK or count % BLOCK:
            for entry in range(first, first + count):
                self.write_entry(entry)
        else:
            bits = _bits_of_entries(first, count)
            self._unchecked |= bits
            self._clobbered &= ~bits
            self._never_written &= ~bits
        self.place(first, values)

    def write_register(self, name: str, value: int | bytes) -> None:
        """Writes a register from outside the program."""
        bit = _REGISTER_BITS.get(name, 0)
        self._unchecked |= bit
        self._clobbered &= ~bit
        self.registers[name] = value

    def entries_written(self) -> int:
        """Counts the entries of the cache that have ever been written, in whole blocks."""
        return self.chip.cache_entries - self._never_written.bit_count() * BLOCK

    def clobbered_blocks(self) -> int:
        """Gives a bit for each block of the cache, which is set if a read of it would warn."""
        return self._clobbered >> _FIRST_BLOCK

    def change_program(self) -> None:
        """Notes that the positions on record are now those of an earlier program."""
        self._time_at_load = self._time
        self.message.absorbed_by = dict.fromkeys(self.message.absorbed_by, EARLIER_PROGRAM)

    def reveal(self, place: Place) -> bool:
        """Puts any junk in place for a reader outside the program, and says if there is any."""
        return self._reveal(_bits([place], self.ring.n))

    def reveal_entries(self, first: int, count: int) -> bool:
        bits = _bits_of_entries(first, count) if count != 1 else 1 << _FIRST_BLOCK + first // BLOCK
        return bool(bits & self._clobbered) and self._reveal(bits)

    def _reveal(self, bits: int) -> bool:
        regions = self._regions(bits)
        for region in regions:
            self._fill(region)
        return bool(regions)

    def _regions(self, wanted: int) -> dict[int, int]:
        """Gives the regions with junk among these bits, newest first, and the bits each holds."""
        wanted &= self._clobbered
        found = {}
        if wanted:
            for region in sorted(self._clobbers, key=lambda bits: -self._clobbers[bits][0]):
                if region & wanted:
                    found[region] = region & wanted
                    wanted &= ~region
        return found

    def _fill(self, region: int) -> set[int]:
        """Puts a region's junk in place, and gives the entries written singly since the clobber.

        Junk depends on the clobber and the q in force, never on when it is first read.
        """
        time, q = self._clobbers[region][0], self.ring.q
        filled_time, filled_q, rewritten = self._filled.get(region, (0, 0, set()))
        if (filled_time, filled_q) == (time, q):
            return rewritten
        if filled_time != time:
            rewritten = set()
        if region == _TMP:
            self.registers["tmp"] = int.from_bytes(self._entropy(f"junk {time}", 3), "big")
        else:
            first = region.bit_length() - region.bit_count() - _FIRST_BLOCK
            held = self._regions(region)[region] >> _FIRST_BLOCK + first
            stale = np.repeat([held >> i & 1 == 1 for i in range(region.bit_count())], BLOCK)
            stale[[entry - first * BLOCK for entry in rewritten]] = False
            junk = np.frombuffer(self._entropy(f"junk {time}", 4 * len(stale)), ">u4") % q
            np.copyto(self.cache[first * BLOCK :][: len(stale)], junk, where=stale)
        self._filled[region] = time, q, rewritten
        return rewritten

    def _warn_clobbered(self, places: Iterable[tuple[Place, int]]) -> None:
        for place, bits in places:
            for region in self._regions(bits):
                self._fill(region)
                self._warn_of_junk(_name(place), region)

    def _warn_of_junk(self, what: str, region: int) -> None:
        time, position, instruction = self._clobbers[region]
        cause = position if time > self._time_at_load else EARLIER_PROGRAM
        mnemonic = instruction.spec.mnemonic
        message = f"{what} was clobbered by the {mnemonic} at {{cause}}, so this reads junk"
        self.notify(Notice("clobbered", self.position, message, cause))

    def _check_reduced(self, places: Iterable[tuple[Place, int]]) -> None:
        for place, bits in places:
            if bits & self._unchecked and not bits & self._clobbered and self.check_reduced(place):
                self._unchecked &= ~bits

    def check_reduced(self, place: Place) -> bool:
        """Says whether a place is below q, and warns if it is not."""
        value = self.registers[place] if isinstance(place, str) else self.poly(place)
        largest = value if isinstance(value, int) else value.item(value.argmax())
        if largest >= self.ring.q:
            self.warn_unreduced(_name(place), largest)
        return largest < self.ring.q

    def doubtful_operands(self, footprint: Sequence[Any]) -> list[Place]:
        """Gives the places that `track` would now have to check, in a run that reads no junk."""
        fields = Footprint(*footprint)
        doubtful = self._unchecked & fields.modular_reads
        return [place for place, bits in fields.places_read if bits & doubtful]

    @property
    def has_made_junk(self) -> bool:
        return bool(self._filled)

    def hazards(self) -> Hazards:
        names = "position", "_unchecked", "_clobbered", "_never_written", "_time", "_clobbers"
        return {name: getattr(self, name) for name in names}

    def restore(self, hazards: Hazards) -> None:
        """Takes the records of a finished run that ran the same statements as this one."""
        vars(self).update(hazards)
