"""`Host`: the RISC-V's software, written in Python."""

import numbers
import warnings
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from sapphire_sim.asm.loader import CdtOption, DefinesOption, Source
from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.asm.program import Program
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import DEFAULT_VDD, OperatingPoint, operating_point
from sapphire_sim.chip.reading import ChipOption, chip_from
from sapphire_sim.core.alu import Poly
from sapphire_sim.core.state import EARLIER_PROGRAM, Notice
from sapphire_sim.errors import (
    Diagnostic,
    FitError,
    InputError,
    Location,
    RunError,
    did_you_mean,
    one_of,
    shown,
)
from sapphire_sim.isa.architecture import (
    DIMENSIONS,
    ENTRY_BITS,
    ENTRY_MASK,
    SCALARS,
    SEED_BYTES,
    SEEDS,
    Ring,
)
from sapphire_sim.runner.entropy import RandomBytes, choose_seed, entropy_for, random_source
from sapphire_sim.runner.observer import Observer
from sapphire_sim.runner.registers import register_value
from sapphire_sim.runner.runner import place_with_call
from sapphire_sim.soc.address_map import CDT_LENGTH_SHIFT, WORD_BYTES
from sapphire_sim.soc.bus import BusError, Words
from sapphire_sim.soc.host import bits as bit_strings
from sapphire_sim.soc.host.actions import ACTIONS, own_action, own_cycles
from sapphire_sim.soc.host.ledger import Cost, Ledger, Totals
from sapphire_sim.soc.host.loadable import ROUTINES, Loadable, Routine, Sources, assembled, loadable
from sapphire_sim.soc.keccak import MODE_NUMBERS
from sapphire_sim.soc.lane_values import joined
from sapphire_sim.soc.system import System
from sapphire_sim.storage.values import as_bytes, as_fields, as_polynomials, as_seed
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import instruction_limit, whole_number

Slot = int | str

_SHA3_WIDTHS = (224, 256, 384, 512)


class _Notices(list[Notice]):
    """A list that the core can call. A copy of `list.append` would still fill the original."""

    def __call__(self, notice: Notice) -> None:
        self.append(notice)


class Host:
    """The host of a chip just powered up. Its methods use the bus, and their work is charged.

    `seed` makes `random_bytes` repeatable; `randombytes(count)` replaces its source.
    `chip` describes a variant of Sapphire.
    """

    _sources = Sources()
    # These check what a caller passes. The host of a batch also takes values that are in lanes.
    _as_bytes, _as_seed = staticmethod(as_bytes), staticmethod(as_seed)
    _as_polynomials, _as_fields = staticmethod(as_polynomials), staticmethod(as_fields)

    def __init__(
        self,
        *,
        vdd: float = DEFAULT_VDD,
        fmhz: float | None = None,
        seed: int | None = None,
        randombytes: RandomBytes | None = None,
        max_instructions: int = limits.DEFAULT_MAX_INSTRUCTIONS,
        chip: ChipOption = None,
    ) -> None:
        chip = chip_from(chip)
        point, random = operating_point(chip, vdd, fmhz), random_source(seed, randombytes)
        self._power_up(chip, point, random, choose_seed(seed), instruction_limit(max_instructions))

    def _power_up(
        self, chip: Chip, point: OperatingPoint, random: RandomBytes, seed: int, most: int
    ) -> None:
        self._chip, self._point, self._random = chip, point, random
        self._notices = _Notices()
        self._system = self._new_system(chip, seed, most)
        self._bus, self._at, self._ledger = (
            self._system.bus,
            self._system.addresses,
            Ledger(self._system),
        )
        self._loaded: Loadable | None = None
        self._program: ObjectCode | None = None  # After a hash on the core, this is the hash's.
        self._ring: Ring | None = None

    def _new_system(self, chip: Chip, seed: int, most: int) -> System:
        return System(chip, entropy_for(seed, 0), self._notices, most)

    # ---- Programs ----

    def load(
        self,
        program: Program | Source | Routine,
        *,
        defines: DefinesOption = None,
        cdt: CdtOption = None,
    ) -> None:
        """Puts a program and its CDT in the core, unless they are there. The cache is kept."""
        if isinstance(program, Routine):
            code = assembled(program, self._chip)
        else:
            code = self._sources.code(program, defines, cdt, self._chip)
        new = loadable(code)
        if not isinstance(program, (Routine, Program)) and new is not self._loaded:
            for warning in code.warnings:
                self._warn_of_source(str(warning))
        self._put_in_core(new)
        self._loaded, self._ring = new, new.program.first_ring or self._ring

    def _warn_of_source(self, text: str) -> None:
        warnings.warn(text, RuntimeWarning, stacklevel=3)

    def _put_in_core(self, program: Loadable) -> None:
        (new, words, table), old = program, self._program
        if new is old:
            return
        if old is None or old.words != new.words:
            self._write(self._at.program, words, "program_word")
            self._ledger.largest_program = max(self._ledger.largest_program, len(words))
        if new.cdt and (old is None or old.cdt != new.cdt):
            self._write(self._at.cdt, table)
        self._program = new

    def launch(self) -> None:
        """Runs the loaded program from its first word to its `end`."""
        if self._loaded is None:
            raise InputError("there is no program to launch: call load() first")
        self._launch(self._loaded)

    def _launch(self, loaded: Loadable) -> None:
        program = loaded.program
        self._put_in_core(loaded)
        self._count("launch", 1)
        if observer := self._system.launcher.observer:
            observer.host_acted(self._ledger.spending())
            observer.loaded(program)
        try:
            lengths = len(program.cdt or ()) << CDT_LENGTH_SHIFT | len(program.words)
            self._bus.write_word(self._at.start, lengths)
        except BusError as error:
            raise RunError(str(error), self._location(error.position)) from None
        finally:
            self._warn(stacklevel=4)

    # ---- Polynomials, seeds and registers ----

    def write_poly(
        self, slot: Slot, values: Any, *, n: int | None = None, q: int | None = None
    ) -> None:
        """Writes a polynomial, or rows of them to consecutive slots. Negatives are taken mod q.

        A slot is a number, or a name that the loaded program defines. `n` and `q` are by default
        those of the program's first `config`, but a name keeps the n that it is declared with.
        """
        n = self._dimension(n, slot)
        q = self._modulus() if q is None else whole_number("q", q, 2, ENTRY_MASK)
        coefficients = self._as_polynomials(values, "the polynomial", n, q)
        self._write(self._address(slot, n, len(coefficients) // n), coefficients)

    def read_poly(self, slot: Slot, *, count: int | None = None, n: int | None = None) -> Poly:
        """Reads a polynomial, or with `count` that many from consecutive slots, as rows."""
        n = self._dimension(n, slot)
        rows = 1 if count is None else whole_number("count", count, 0, self._chip.cache_entries)
        words = self._read(self._address(slot, n, rows), rows * n)
        self._warn()
        return words if count is None else words.reshape(rows, n)

    def write_seed(self, register: str, seed: Any) -> None:
        address, data = (
            self._seed_address(register),
            self._as_seed(seed, f"the seed for {register}"),
        )
        self._count("pack", SEED_BYTES)  # The host packs the bytes into big-endian words.
        self._write(address, bit_strings.big_endian_words(data))

    def read_seed(self, register: str) -> bytes:
        words = self._read(self._seed_address(register), SEED_BYTES // WORD_BYTES)
        self._count("pack", SEED_BYTES)
        return bit_strings.big_endian_bytes(words)

    def write_register(self, register: str, value: int) -> None:
        address, checked = self._register_address(register), register_value(register, value)
        self._bus.write_word(address, int(checked) % (1 << 32))
        self._count("bus_word", 1)

    def read_register(self, register: str) -> int:
        word = self._bus.read_word(self._register_address(register))
        self._count("bus_word", 1)
        self._warn()
        return word - (word >> 31 << 32)  # This extends the sign, which only `flag` has.

    # ---- The Keccak core alone ----

    def sha3(self, bits: int, data: bytes, *, on_core: bool = False) -> bytes:
        """Computes SHA-3 in software, on the Keccak core.

        `on_core` uses the core's own instructions, which are far cheaper. They make 256 or 512
        bits from 32 or 64 bytes, and overwrite r0 and r1.
        """
        if not isinstance(bits, numbers.Integral) or bits not in _SHA3_WIDTHS:
            raise InputError(f"SHA-3 has {one_of(_SHA3_WIDTHS)} bits, not {shown(bits)}")
        if on_core:
            return self._sha3_of_seeds(int(bits), self._as_bytes(data, "the data to hash"))
        return self._hash(f"sha3_{int(bits)}", data, int(bits) // 8)

    def _sha3_of_seeds(self, bits: int, data: bytes) -> bytes:
        if bits not in (256, 512) or len(data) not in (SEED_BYTES, 2 * SEED_BYTES):
            raise InputError(
                f"the core hashes 32 or 64 bytes to 256 or 512 bits, and not {len(data):,} to "
                f"{bits}: leave out `on_core`"
            )
        if not self._chip.design.keccak:
            # The paper's figure for software is what it adds, so the feeding stays this route's.
            self._count("software_permutation", 1)
            self._count("pack", len(data) + bits // 8)
            return self._system.keccak.in_software(f"sha3_{bits}", data)
        defines = ("WIDTH", bits), ("BOTH", len(data) // SEED_BYTES - 1)
        routine = loadable(assembled(Routine(ROUTINES, "sha3.s", defines, None), self._chip))
        self._put_in_core(routine)
        for register, start in zip(SEEDS, range(0, len(data), SEED_BYTES), strict=False):
            self.write_seed(register, data[start : start + SEED_BYTES])
        self._launch(routine)
        return joined(map(self.read_seed, SEEDS[: bits // 256]))

    def shake128(self, data: bytes, length: int, *, customization: bytes = b"") -> bytes:
        """Computes SHAKE128, or with a customization string cSHAKE128."""
        return self._hash("shake_128", data, length, customization)

    def shake256(self, data: bytes, length: int, *, customization: bytes = b"") -> bytes:
        return self._hash("shake_256", data, length, customization)

    def squeeze(self, length: int) -> bytes:
        """Gives the next bytes of the last SHAKE. A launch or a hash overwrites its state."""
        try:
            return cast(bytes, self._bus.read(self._at.keccak_data, _length(length)))
        except BusError as error:
            raise InputError(str(error)) from None

    def _hash(self, mode: str, data: bytes, length: int, customization: bytes = b"") -> bytes:
        """Hashes on the Keccak core. A block's price covers its bus accesses, so none counts."""
        data, length = self._as_bytes(data, "the data to hash"), _length(length)
        customization = self._as_bytes(customization, "the customization")
        self._bus.write_word(self._at.keccak_mode, MODE_NUMBERS[mode])
        if customization:
            self._bus.write(self._at.keccak_customization, customization)
        self._bus.write(self._at.keccak_data, data)
        self._warn(stacklevel=4)
        return cast(bytes, self._bus.read(self._at.keccak_data, length))

    # ---- Software ----

    def random_bytes(self, count: int) -> bytes:
        data = self._random(_length(count))
        self._count("random_byte", count)
        return data

    def pack(
        self, values: Any, bits: int, *, compress: bool = False, msb_first: bool = False
    ) -> bytes:
        """Packs values of so many bits. `compress` first rounds them from mod q.

        Values and bytes start at their least significant bit, or with `msb_first` at their most.
        """
        bits = whole_number("bits", bits, 1, ENTRY_BITS)
        fields = self._as_fields(values, self._modulus() if compress else 1 << bits)
        if compress:
            fields = bit_strings.compress(fields, bits, self._modulus())
            self._count("compress", len(fields))
        self._count("pack", len(fields))
        return (bit_strings.pack_msb_first if msb_first else bit_strings.pack)(fields, bits)

    def unpack(
        self, data: bytes, bits: int, *, decompress: bool = False, msb_first: bool = False
    ) -> Poly:
        """Undoes `pack`, and ignores any last bits that make no whole value."""
        bits = whole_number("bits", bits, 1, ENTRY_BITS)
        unpack = bit_strings.unpack_msb_first if msb_first else bit_strings.unpack
        fields = unpack(self._as_bytes(data, "the data to unpack"), bits)
        if decompress:
            fields = bit_strings.decompress(fields, bits, self._modulus()) % self._modulus()
        self._count("unpack", len(fields))
        return fields

    def equal(self, first: bytes, second: bytes) -> bool:
        """Compares every byte, as constant-time code does."""
        first, second = (self._as_bytes(data, "the data to compare") for data in (first, second))
        self._count("byte", min(len(first), len(second)))
        return first == second

    def charge(self, action: str, count: int, *, cycles: float | None = None) -> None:
        """Counts host software that your own code stands for, as in `charge("byte", 32)`.

        With `cycles`, the action is one that you name, and each of them takes so many cycles.
        """
        count = whole_number("count", count, 0, limits.CHARGED_ACTIONS)
        if cycles is not None:
            self._ledger.add_own(own_action(action), count, own_cycles(cycles))
        elif isinstance(action, str) and action in ACTIONS:
            self._count(action, count)
        else:
            raise InputError(
                f"an action is {one_of(ACTIONS)}, not {shown(action)}: give your own its `cycles`"
            )

    def cost(self, *, reset: bool = False) -> Cost:
        """Gives the cost since power-up, or since the last call with `reset`."""
        totals = self._ledger.totals()
        if reset:
            self._ledger.reset(len(self._program.words) if self._program else 0)
        return totals.priced(self._point)

    def _count(self, action: str, count: int) -> None:
        self._ledger.counts[action] += int(count)

    def _write(self, address: int, words: Words, action: str = "bus_word") -> None:
        self._bus.write(address, words)
        self._ledger.counts[action] += len(words)

    def _read(self, address: int, count: int) -> Poly:
        words = cast(Poly, self._bus.read(address, count)) if count else np.zeros(0, np.int64)
        self._ledger.counts["bus_word"] += count
        return words

    def _seed_address(self, register: str) -> int:
        if not isinstance(register, str) or register not in SEEDS:
            raise InputError(f"a seed register is {one_of(SEEDS)}, not {shown(register)}")
        return self._at.seeds[register]

    def _register_address(self, register: str) -> int:
        if not isinstance(register, str) or register not in SCALARS:
            hint = "; it has read_seed and write_seed" if str(register) in SEEDS else ""
            raise InputError(f"a register is {one_of(SCALARS)}, not {shown(register)}{hint}")
        return self._at.registers[register]

    def _first_ring(self) -> Ring:
        if self._ring is None:
            raise InputError("n and q are not known yet: first load a program that has a `config`")
        return self._ring

    def _modulus(self) -> int:
        return self._first_ring().q

    def _dimension(self, n: int | None, slot: Slot) -> int:
        if n is not None and not (isinstance(n, numbers.Integral) and n in DIMENSIONS):
            raise InputError(f"n must be {one_of(DIMENSIONS)}, not {shown(n)}")
        if n is None and isinstance(slot, str) and self._loaded:
            n = self._loaded.program.declared_sizes.get(slot)
        return self._first_ring().n if n is None else int(n)

    def _address(self, slot: Slot, n: int, count: int) -> int:
        if isinstance(slot, str):
            names = self._loaded.program.constants if self._loaded else {}
            if slot not in names:
                raise InputError(
                    f"the loaded program defines no number '{slot}'{did_you_mean(slot, names)}"
                )
            slot = names[slot]
        first = whole_number("a slot", slot, 0, 1 << ENTRY_BITS) * n
        if first + count * n > self._chip.cache_entries:
            raise FitError(
                f"{count} polynomial(s) of {n} coefficients from slot {slot} need "
                f"{first + count * n:,} entries, and the cache holds {self._chip.cache_entries:,}"
            )
        return self._at.cache + first * WORD_BYTES

    def _location(self, position: int) -> Location | None:
        return self._program.locations[position] if self._program and position >= 0 else None

    def _warn(self, stacklevel: int = 3) -> None:
        if self._notices:
            for text in self._take_warnings():
                warnings.warn(text, RuntimeWarning, stacklevel=stacklevel)

    def _take_warnings(self) -> Iterator[str]:
        notices = {(notice.kind, notice.position): notice for notice in self._notices}
        self._notices.clear()
        for _, position, message, cause in notices.values():
            if cause == EARLIER_PROGRAM:
                message = message.replace("at {cause}", "in an earlier program")
            elif cause is not None and (place := self._location(cause)):
                message = message.replace("{cause}", place_with_call(place))
            yield str(Diagnostic("warning", message, self._location(position)))


class MeteredHost(Host):
    """A host on any chip, whose ledger a tool may read and whose launches it may observe."""

    def __init__(
        self,
        chip: Chip,
        point: OperatingPoint,
        random: RandomBytes,
        observer: Observer | None = None,
        sources: Sources = Host._sources,
    ) -> None:
        self._sources = sources
        self._power_up(chip, point, random, choose_seed(None), limits.DEFAULT_MAX_INSTRUCTIONS)
        self._system.launcher.observer = observer
        self.ledger = self._ledger

    def cost(self, *, reset: bool = False) -> Cost:
        if reset:
            raise InputError("a reset would lose this step's cost: read it twice without one")
        return super().cost()

    def totals(self) -> Totals:
        if observer := self._system.launcher.observer:
            observer.host_acted(self._ledger.spending())
        return self._ledger.totals()


def _length(length: object) -> int:
    return whole_number("a length", length, 0, limits.HOST_OUTPUT_BYTES)
