"""The message that the SHA-3 instructions build up."""

import hashlib
from typing import Any

_HASHES = {256: hashlib.sha3_256, 512: hashlib.sha3_512}
_BUFFER_BYTES = 1 << 16


class Message:
    """The digest instruction chooses the hash, so a long message is fed to both as it grows."""

    def __init__(self) -> None:
        self._pending = bytearray()
        self._hashes: dict[int, Any] = {}
        self.absorbed_by: dict[int, int] = {}  # width: the position of its first absorb

    def absorb(self, data: bytes, width: int, position: int) -> None:
        self.absorbed_by.setdefault(width, position)
        self._pending += data
        if len(self._pending) > _BUFFER_BYTES:
            self._hashes = {each: self._hash(each) for each in _HASHES}
            self._pending.clear()

    def digest(self, width: int) -> bytes:
        return bytes(self._hash(width).digest())

    def _hash(self, width: int) -> Any:
        state = self._hashes[width].copy() if self._hashes else _HASHES[width]()
        state.update(self._pending)
        return state
