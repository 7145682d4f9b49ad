"""A key-encapsulation mechanism as the tools run it."""

from collections.abc import Sequence

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.protocols.base import Outcome, P, Scheme, copied
from sapphire_sim.protocols.interface import Kem
from sapphire_sim.soc.host.bits import unpack
from sapphire_sim.soc.host.driver import Host

SECRET_BYTES = 32


class KemFamily(Scheme[P], Kem):
    message_bytes = SECRET_BYTES  # Encapsulation also draws so many random bytes.
    has_margins = True
    lanes = 256
    noise_note = ""  # A report adds this to what it says of every computed rate.

    def margins(self, host: Host, message: bytes) -> Poly:
        """Encrypts under a fresh key, decrypts, and gives each bit's margin as `encodings` does."""
        raise NotImplementedError("only a built-in scheme shows its encryption")

    def round_trip(self, hosts: Sequence[Host], message: bytes) -> Outcome:
        public_key, secret_key = self.keygen(hosts[0])
        ciphertext, sent = self.encaps(hosts[1], public_key)
        return Outcome(sent == self.decaps(hosts[2], secret_key, ciphertext))

    def _second_copy(self, host: Host, public_key: bytes) -> bytes:
        """Charges for the secret key's copy: we store it as we pack, and the paper copies later."""
        if self._papers_method:
            return copied(host, public_key)
        host.charge("adjust", len(public_key))
        return public_key


def digit_margins(message: bytes, values: Poly, low_bits: int, bits: int) -> Poly:
    """Gives each bit's margin, where each value holds `bits` message bits above `low_bits`."""
    shifts, column = low_bits + np.arange(bits), values.reshape(-1, 1)
    digits, places = column >> shifts, column & (1 << shifts) - 1
    to_flip = np.minimum(places + 1, (1 << shifts) - places).ravel()
    margins: Poly = np.where(digits.ravel() & 1 == unpack(message, 1), to_flip, 1 - to_flip)
    return margins


def conditional_move(host: Host, condition: bool, if_true: bytes, if_false: bytes) -> bytes:
    """Chooses one of two strings in constant time, which touches every byte either way."""
    host.charge("byte", len(if_true))
    return if_true if condition else if_false
