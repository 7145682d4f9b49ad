"""The chip of a batch: the same bus, whose devices move a word for each lane."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sapphire_sim.core.hazards import Entropy
from sapphire_sim.core.keccak import hash_lanes
from sapphire_sim.core.lanes import LaneCore, NotInBatchError
from sapphire_sim.core.state import Notice, in_all_lanes
from sapphire_sim.isa.architecture import SEED_BYTES
from sapphire_sim.soc import coprocessor, keccak
from sapphire_sim.soc.lane_values import LaneArray, LaneBytes, check_size, each_lane, joined
from sapphire_sim.soc.system import System

_FUNCTIONS = {
    "shake_128": "SHAKE-128",
    "shake_256": "SHAKE-256",
    "sha3_256": "SHA3-256",
    "sha3_512": "SHA3-512",
}


class _Cache(coprocessor.Cache):
    """The cache of a batch. Its host has already checked that each word fits an entry."""

    _core: LaneCore

    def read(self, index: int, count: int) -> Any:
        self._warn_of_junk(index, count)
        return LaneArray(self._core.entries(index, count))

    def write(self, index: int, words: Any) -> None:
        self._core.write_entries(index, words.data if isinstance(words, LaneArray) else words)


class _SeedRegister(coprocessor.SeedRegister):
    """A seed register of a batch, which its host reads and writes only whole."""

    def read(self, index: int, count: int) -> Any:
        return LaneArray(LaneBytes.of(self._core.registers[self._name]).data.view(">u4"))

    def write(self, index: int, words: Any) -> None:
        lanes = self._core.lanes
        data = (words.data if isinstance(words, LaneArray) else words).astype(">u4")
        seeds = LaneBytes(np.broadcast_to(data.view(np.uint8), (lanes, SEED_BYTES)))
        self._core.write_register(self._name, each_lane(seeds, lanes))  # type: ignore[arg-type]


class _ScalarRegister(coprocessor.ScalarRegister):
    def read(self, index: int, count: int) -> Any:
        return (in_all_lanes(np.asarray(super().read(index, count))),)


class _Sponge(keccak.Sponge):
    def _digest(self, length: int) -> Any:
        message = joined(self._message)
        if not isinstance(message, LaneBytes):
            return super()._digest(length)
        lanes = len(message.data)
        check_size(lanes * length)
        if self._customization is None and self.mode.name in _FUNCTIONS:
            return LaneBytes(hash_lanes(_FUNCTIONS[self.mode.name], message.data, length))
        return LaneBytes.of([self._hashed(each, length) for each in each_lane(message, lanes)])

    def customize(self, string: bytes) -> None:
        if isinstance(string, LaneBytes):
            raise NotInBatchError("the customization differs between lanes")
        super().customize(string)


class _Keccak(keccak.Keccak):
    SPONGE = _Sponge


class _DataPort(keccak.DataPort):
    def write(self, index: int, words: Any) -> None:
        self._keccak.absorbing().absorb(words)


class LaneSystem(System):
    KECCAK, DATA_PORT, CACHE = _Keccak, _DataPort, _Cache
    SEED_REGISTER, SCALAR_REGISTER = _SeedRegister, _ScalarRegister

    def __init__(self, lanes: int, *arguments: Any) -> None:
        self._lanes = lanes
        super().__init__(*arguments)

    def _new_core(self, junk: Entropy, notify: Callable[[Notice], None]) -> LaneCore:
        return LaneCore(self.chip, None, notify, self._lanes)
