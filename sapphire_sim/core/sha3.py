"""The message that the SHA-3 instructions build up, in one run or in each lane of a batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sapphire_sim.core.keccak import SPONGES, as_list, as_rows, hash_lanes

Seeds = bytes | list[bytes]  # A list has one for each lane.

_HASHES = {width: SPONGES[f"SHA3-{width}"].new for width in (256, 512)}
_BUFFER_BYTES = 1 << 16


class Message:
    """A message to hash. Only the digest chooses the width, so a long one is fed to both hashes."""

    def __init__(self) -> None:
        self._pending: list[bytes] = []  # by lane
        self._hashes: dict[int, list[Any]] = {}
        # This maps a width to the position of its first absorb.
        self.absorbed_by: dict[int, int] = {}

    def absorb(self, data: Seeds, width: int, position: int) -> None:
        self.absorbed_by.setdefault(width, position)
        pieces = [data] if isinstance(data, bytes) else data
        self._pending = list(map(bytes.__add__, self._pending, pieces)) or pieces
        if len(self._pending[0]) > _BUFFER_BYTES:
            self._hashes = {each: self._hash_states(each, len(pieces)) for each in _HASHES}
            self._pending = []

    def digests(self, width: int, lanes: int) -> list[bytes]:
        if len(self._pending) > 1 and not self._hashes:
            return as_list(hash_lanes(f"SHA3-{width}", as_rows(self._pending)))
        return [state.digest() for state in self._hash_states(width, lanes)]

    def of_lanes(self, lanes: Sequence[int]) -> Message:
        part = Message()
        part._pending = [self._pending[lane] for lane in lanes] if self._pending else []
        part._hashes = {width: [each[i] for i in lanes] for width, each in self._hashes.items()}
        part.absorbed_by = dict(self.absorbed_by)
        return part

    def _hash_states(self, width: int, lanes: int) -> list[Any]:
        """Gives new hash states. The stored ones never change, so a split batch can share them."""
        pending = self._pending or [b""] * lanes
        if not self._hashes:
            return list(map(_HASHES[width], pending))
        states = [state.copy() for state in self._hashes[width]]
        for state, data in zip(states, pending, strict=True):
            state.update(data)
        return states
