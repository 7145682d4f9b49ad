"""The message that the SHA-3 instructions build up, in one run or in each lane of a batch."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

Seeds = bytes | list[bytes]  # a list has one for each lane

_HASHES = {256: hashlib.sha3_256, 512: hashlib.sha3_512}
_BUFFER_BYTES = 1 << 16


class Message:
    """The digest instruction chooses the hash, so a long message is fed to both as it grows."""

    def __init__(self) -> None:
        self._pending: list[bytes] = []  # by lane
        self._hashes: dict[int, list[Any]] = {}
        self.absorbed_by: dict[int, int] = {}  # width: the position of its first absorb

    def absorb(self, data: Seeds, width: int, position: int) -> None:
        self.absorbed_by.setdefault(width, position)
        pieces = [data] if isinstance(data, bytes) else data
        self._pending = list(map(bytes.__add__, self._pending, pieces)) or pieces
        if len(self._pending[0]) > _BUFFER_BYTES:
            self._hashes = {each: self._fed(each, len(pieces)) for each in _HASHES}
            self._pending = []

    def digests(self, width: int, lanes: int) -> list[bytes]:
        return [state.digest() for state in self._fed(width, lanes)]

    def of_lanes(self, lanes: Sequence[int]) -> Message:
        part = Message()
        part._pending = [self._pending[lane] for lane in lanes] if self._pending else []
        part._hashes = {width: [each[i] for i in lanes] for width, each in self._hashes.items()}
        part.absorbed_by = dict(self.absorbed_by)
        return part

    def _fed(self, width: int, lanes: int) -> list[Any]:
        """New states. Those that are kept never change, so the parts of a batch can share them."""
        pending = self._pending or [b""] * lanes
        if not self._hashes:
            return list(map(_HASHES[width], pending))
        states = [state.copy() for state in self._hashes[width]]
        for state, data in zip(states, pending, strict=True):
            state.update(data)
        return states
