"""The ASIC's data memory and its units, which run one at a time.

Only the multiplier's cycles are published. For the rest we assume that each word read from or
written to the data memory costs a cycle, and a permutation 24.
"""

import hashlib
from collections.abc import Callable

import numpy as np

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.rivals import Rival
from sapphire_sim.core.alu import Poly
from sapphire_sim.rivals.meter import Meter
from sapphire_sim.rivals.saber_asic.commands import MEMORY_WORDS, WORD_BYTES, CommandList
from sapphire_sim.rivals.saber_asic.multiplier import Multiplier
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.host.bits import pack, signed, unpack

N = 256
SECRET_BITS, P_BITS, Q_BITS, PRODUCT_BITS = 4, 10, 13, 16

_PERMUTATION_CYCLES = 24
_H1 = 1 << Q_BITS - P_BITS - 1
_SERIAL_PORT = ""  # It belongs to no unit, and costs nothing.

Handler = Callable[..., bytes | None]
_COMMANDS: dict[str, tuple[str, Handler]] = {}


def _command(unit: str) -> Callable[[Handler], Handler]:
    """Makes a method a command. It takes the words that it reads, and gives those it writes."""

    def register(method: Handler) -> Handler:
        _COMMANDS[method.__name__.lstrip("_").upper()] = unit, method
        return method

    return register


def _fields(values: Poly, bits: int) -> bytes:
    return pack(values & (1 << bits) - 1, bits)


def _secret(data: bytes) -> Poly:
    return signed(unpack(data, SECRET_BITS), SECRET_BITS)


class Datapath(Meter):
    def __init__(
        self, rival: Rival, point: OperatingPoint, random: RandomBytes, observer: Observer | None
    ) -> None:
        super().__init__(rival, point, observer)
        self._multiplier, self._random = Multiplier(rival.build["mac_multipliers"]), random

    def run(self, step: CommandList, *inputs: bytes) -> list[bytes]:
        """Runs a step, and gives what it sends."""
        memory, self._inputs = np.zeros(MEMORY_WORDS, np.uint64), iter(inputs)
        self._outputs: list[bytes] = []
        self.memory_words = step.memory_words
        for command in step.commands:
            unit, handler = _COMMANDS[command.name]
            self._result_bytes = WORD_BYTES * len(command.writes)
            self._spent = sum(map(len, (*command.reads, command.writes)))
            result = handler(self, *(memory[each].tobytes() for each in command.reads))
            memory[command.writes] = np.frombuffer(result or b"", np.uint64)
            if unit != _SERIAL_PORT:
                self.book(unit, command.name, command, self._spent)
        return self._outputs

    @_command(_SERIAL_PORT)
    def _receive(self) -> bytes:
        return next(self._inputs)

    @_command(_SERIAL_PORT)
    def _draw(self) -> bytes:
        return self._random(self._result_bytes)

    @_command(_SERIAL_PORT)
    def _send(self, data: bytes) -> None:
        self._outputs.append(data)

    # ---- Keccak and the sampler ----

    def _hash(self, mode: str, data: bytes) -> bytes:
        sponge, length = hashlib.new(mode, data), self._result_bytes
        absorbed, squeezed = len(data) // sponge.block_size + 1, -(-length // sponge.block_size)
        self._spent += _PERMUTATION_CYCLES * (absorbed + squeezed - 1)
        return sponge.digest() if sponge.digest_size else sponge.digest(length)

    @_command("keccak")
    def _sha3_256(self, data: bytes) -> bytes:
        return self._hash("sha3_256", data)

    @_command("keccak")
    def _sha3_512(self, data: bytes) -> bytes:
        return self._hash("sha3_512", data)

    @_command("keccak")
    def _shake_128(self, data: bytes) -> bytes:
        return self._hash("shake_128", data)

    @_command("sampler")
    def _sample(self, stream: bytes) -> bytes:
        weights = np.bitwise_count(unpack(stream, self.rival.build["mu"] // 2)).astype(np.int64)
        return _fields(weights[::2] - weights[1::2], SECRET_BITS)

    # ---- The states of the multiplier ----

    @_command("operands")
    def _load(self, public: bytes, secret: bytes) -> None:
        self._operands = unpack(public, 8 * len(public) // N), _secret(secret)

    @_command("evaluation")
    def _evaluate(self) -> None:
        self._spent += self._multiplier.evaluate(*self._operands)

    @_command("mac")
    def _mac(self) -> None:
        self._spent += self._multiplier.accumulate()

    @_command("interpolation")
    def _interpolate(self) -> None:
        self._row, cycles = self._multiplier.interpolate()
        self._spent += cycles

    @_command("operands")
    def _store(self) -> bytes:
        return pack(self._row.astype(np.int64), PRODUCT_BITS)

    # ---- Rounding ----

    @_command("rounding")
    def _add_round(self, row: bytes) -> bytes:
        return _fields(unpack(row, PRODUCT_BITS) + _H1 >> Q_BITS - P_BITS, P_BITS)

    @_command("rounding")
    def _add_pack(self, row: bytes, message: bytes) -> bytes:
        bits = self.rival.build["et"]
        sums = unpack(row, PRODUCT_BITS) + _H1 - (unpack(message, 1) << P_BITS - 1)
        return _fields(sums >> P_BITS - bits, bits)

    @_command("rounding")
    def _unpack(self, row: bytes, masked: bytes) -> bytes:
        cut = P_BITS - (bits := self.rival.build["et"])
        h2 = (1 << P_BITS - 2) - (1 << cut - 1) + _H1
        sums = unpack(row, PRODUCT_BITS) + h2 - (unpack(masked, bits) << cut)
        return _fields(sums >> P_BITS - 1, 1)

    # ---- Changes of width, and copies ----

    @_command("copying")
    def _bs2polvecp(self, packed: bytes) -> bytes:
        return pack(unpack(packed, P_BITS), PRODUCT_BITS)

    @_command("copying")
    def _widen_secret(self, secret: bytes) -> bytes:
        return _fields(_secret(secret), Q_BITS)

    @_command("copying")
    def _narrow_secret(self, secret: bytes) -> bytes:
        return _fields(unpack(secret, Q_BITS), SECRET_BITS)

    @_command("copying")
    def _copy(self, data: bytes) -> bytes:
        return data

    # ---- The choice of a key ----

    @_command("verify")
    def _verify(self, first: bytes, second: bytes) -> None:
        self._are_equal = first == second

    @_command("verify")
    def _cmov(self, if_equal: bytes, otherwise: bytes) -> bytes:
        return if_equal if self._are_equal else otherwise
