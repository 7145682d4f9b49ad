"""Follows secrets through the devices on the bus, and through each instruction of the core."""

from collections.abc import Callable, Sequence

from sapphire_sim.chip.timing import stream_words
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.ntt import bit_reversal
from sapphire_sim.isa.architecture import COUNTER_BITS, ENTRY_MASK, SEED_BYTES
from sapphire_sim.isa.dependence import MESSAGE, dependence
from sapphire_sim.isa.spec import Instruction, Place
from sapphire_sim.isa.traits import Effect, Flow
from sapphire_sim.soc.address_map import (
    BUS_BASE,
    CDT_LENGTH_SHIFT,
    KECCAK_STATE_WORDS,
    WORD_BYTES,
    address_map,
)
from sapphire_sim.soc.riscv.instructions import WORD_MASK
from sapphire_sim.soc.taint.shadow import ShadowMemory, Sources, joined, restricted, smeared
from sapphire_sim.soc.taint.verdict import Kind

RANDOM = "the random number generator"

_COUNTER_MASK = (1 << COUNTER_BITS) - 1
_BITS: dict[Place, int] = {"c0": _COUNTER_MASK, "c1": _COUNTER_MASK}
_BITS |= dict.fromkeys(("r0", "r1", "flag", MESSAGE), WORD_MASK)  # `flag` is signed.
_MESSAGE_WORD = -WORD_BYTES  # No access can reach the message, so its shadow lies at no address.
_ENTRY_BY_ENTRY = (
    *(Effect.ELEMENTWISE, Effect.COMBINE, Effect.BIT_REVERSE),
    *(Effect.TWIST, Effect.UNTWIST),
)


def _words(offset: int, count: int) -> range:
    return range(BUS_BASE + offset, BUS_BASE + offset + WORD_BYTES * count, WORD_BYTES)


def _bits(place: Place) -> int:
    return _BITS.get(place, ENTRY_MASK)


class Devices:
    """The core's instructions are followed by whole entries and registers, and not by bits."""

    def __init__(
        self, core: Core, memory: ShadowMemory, sources: Sources, found: Callable[[Kind, int], None]
    ) -> None:
        self._core, self._memory, self._sources, self._found = core, memory, sources, found
        self._at = at = address_map(core.chip)
        self._keccak = _words(at.keccak_state, KECCAK_STATE_WORDS)
        self._cache = _words(at.cache, core.chip.cache_entries)
        self._registers: dict[Place, Sequence[int]] = {
            **{name: _words(offset, 1) for name, offset in at.registers.items()},
            **{name: _words(offset, SEED_BYTES // WORD_BYTES) for name, offset in at.seeds.items()},
            MESSAGE: [_MESSAGE_WORD],
        }
        self._scalars = {BUS_BASE + offset: name for name, offset in at.registers.items()}
        self._program = self._cdt = 0  # These are the shadows of all that the last launch took.
        self.dma_registers = [
            BUS_BASE + offset for offset in (at.dma_source, at.dma_target, at.dma_count)
        ]
        self.size = at.random + WORD_BYTES  # in bytes

    # ---- The bus ----

    def load(self, address: int) -> int:
        if address - BUS_BASE == self._at.random:
            return self._sources.bit(RANDOM) | WORD_MASK
        return self._memory[address]

    def store(self, address: int, value: int, shadow: int) -> None:
        memory, offset = self._memory, address - BUS_BASE
        if address in self._cache:
            memory[address] = restricted(shadow, ENTRY_MASK)
        elif address in self._keccak:
            memory[address], memory[_MESSAGE_WORD] = shadow, 0
        elif offset == self._at.keccak_permute:
            self._fill(self._keccak, smeared(self._read(self._keccak), WORD_MASK))
            memory[_MESSAGE_WORD] = 0
        elif offset == self._at.start:
            self._launch(value, shadow)
        elif name := self._scalars.get(address):
            is_signed = name == "flag"
            memory[address] = (smeared if is_signed else restricted)(shadow, _bits(name))
        else:
            memory[address] = shadow

    def _launch(self, lengths: int, shadow: int) -> None:
        cdt_length, length = divmod(lengths, 1 << CDT_LENGTH_SHIFT)
        self._program = shadow | self._read(_words(self._at.program, length))
        self._cdt = joined(self._memory[word] for word in _words(self._at.cdt, cdt_length))
        if self._program:
            self._found("core_program", self._program)

    # ---- The core ----

    def apply(self, instruction: Instruction) -> None:
        """Follows an instruction that is about to run."""
        spec, memory = instruction.spec, self._memory
        inputs, results, constants = dependence(instruction)
        words = self._words_of(instruction)
        each = {place: self._read(words(place)) for place in inputs}
        secret = joined(each.values())
        if secret:
            self._check(instruction, secret)
        given = self._program | (self._cdt if spec.uses_cdt else 0)
        self._sources.read |= given
        for place in results:
            if secret and isinstance(place, int) and spec.effect in _ENTRY_BY_ENTRY:
                scalars = given | joined(each[name] for name in inputs if isinstance(name, str))
                polys = [words(slot) for slot in inputs if isinstance(slot, int)]
                self._by_entries(spec.effect, words(place), polys, scalars)
            else:
                self._fill(words(place), smeared(secret | given, _bits(place)))
        for place in constants:
            self._fill(words(place), smeared(self._program, _bits(place)))
        # The simulator's junk is public, but the chip would leave what it had worked on.
        junk = [(words(place), _bits(place)) for place in instruction.clobbers()]
        junk += [(self._keccak, WORD_MASK)] * ("keccak" in spec.units)
        for place_words, bits in junk if secret else ():
            for word in place_words:
                memory[word] |= smeared(secret, bits)

    def _check(self, instruction: Instruction, secret: int) -> None:
        spec, core = instruction.spec, self._core
        if spec.flow is Flow.BRANCH:
            self._found("core_branch", secret)
        if stream_words(core.chip, instruction, core.ring).may_reject:
            self._found("core_sampler", secret)
        if spec.draws_positions:
            self._found("core_address", secret)
        if spec.effect is Effect.COEFFICIENT and (counter := instruction.operands.get("counter")):
            (word,) = self._registers[counter]
            if index := restricted(self._memory[word], core.ring.n - 1):
                self._found("core_address", index)

    def _words_of(self, instruction: Instruction) -> Callable[[Place], Sequence[int]]:
        """Gives the words of each place that an instruction uses. Of a polynomial it may be one."""
        n, operands = self._core.ring.n, instruction.operands
        first, count = 0, n
        if instruction.spec.effect is Effect.COEFFICIENT:
            counter = operands.get("counter")
            first, count = self._core.registers[counter] % n if counter else operands["index"], 1
        return lambda place: (
            self._registers[place]
            if isinstance(place, str)
            else self._cache[place * n + first :][:count]
        )

    def _by_entries(
        self, effect: Effect, result: Sequence[int], polys: list[Sequence[int]], scalars: int
    ) -> None:
        shadows = [scalars] * len(result)
        for poly in polys:
            shadows = [each | self._memory[word] for each, word in zip(shadows, poly, strict=True)]
        if effect is Effect.BIT_REVERSE:
            shadows = [shadows[index] for index in bit_reversal(len(result)).tolist()]
        entries = (smeared(each, ENTRY_MASK) for each in shadows)
        self._memory.update(zip(result, entries, strict=True))

    def _read(self, words: Sequence[int]) -> int:
        shadow = joined(set(map(self._memory.__getitem__, words)))
        self._sources.read |= shadow
        return shadow

    def _fill(self, words: Sequence[int], shadow: int) -> None:
        self._memory.update(dict.fromkeys(words, shadow))
