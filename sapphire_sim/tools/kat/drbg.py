"""The random number generator of NIST's known-answer files: AES-256 CTR_DRBG, with no derivation
function (SP 800-90A)."""

from Crypto.Cipher import AES
from Crypto.Util.strxor import strxor

SEED_BYTES = 48
_KEY_BYTES, _BLOCK_BYTES = 32, 16


class Drbg:
    """A generator to call for bytes. Each call updates it, so two of 32 differ from one of 64."""

    def __init__(self, seed: bytes) -> None:
        self._state = bytes(SEED_BYTES)  # It holds the key, and then the counter.
        self._state = strxor(self._stream(SEED_BYTES), seed)

    def __call__(self, count: int) -> bytes:
        whole_blocks = -(-count // _BLOCK_BYTES) * _BLOCK_BYTES
        stream = self._stream(whole_blocks + SEED_BYTES)
        self._state = stream[whole_blocks:]
        return stream[:count]

    def _stream(self, count: int) -> bytes:
        key, counter = self._state[:_KEY_BYTES], int.from_bytes(self._state[_KEY_BYTES:], "big")
        first = (counter + 1) % (1 << 8 * _BLOCK_BYTES)
        return AES.new(key, AES.MODE_CTR, nonce=b"", initial_value=first).encrypt(bytes(count))
