"""ML-KEM and ML-DSA with firmware as the host. A step calls a function of firmware/standards/."""

from collections.abc import Callable
from typing import Any

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.rivals import Accelerator, as_sapphire
from sapphire_sim.errors import RunError, SapphireError
from sapphire_sim.protocols import prehash
from sapphire_sim.protocols.base import P, Scheme
from sapphire_sim.protocols.ml_dsa import EXTERNAL_MU, INTERNAL, PURE, Message, MlDsa
from sapphire_sim.protocols.ml_kem import MlKem
from sapphire_sim.protocols.signature import Signed, never_accepted
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.arguments import NoRoomError
from sapphire_sim.soc.firmware_host import FirmwareHost, Returned, Secret
from sapphire_sim.soc.host.driver import Host, MeteredHost
from sapphire_sim.soc.standards import Shipped, shipped
from sapphire_sim.soc.taint.verdict import Verdict
from sapphire_sim.storage.values import as_bytes

# ml_dsa.h declares these.
_MODES = (PURE, *prehash.NAMES, INTERNAL, EXTERNAL_MU)
_NEVER_ACCEPTED = -4


class _OnFirmware(Scheme[P]):
    host = "firmware"
    _chip: Chip | None = None  # `check_fit` has accepted this variant.

    @property
    def firmware(self) -> Shipped:
        return self._firmware_on(self._chip)

    def _firmware_on(self, chip: Chip | None) -> Shipped:
        if chip is None or not chip.changes:
            return shipped(self.name)
        from sapphire_sim.kit.standards import firmware_for  # It loads the assembler.

        return firmware_for(self.name, chip)

    def _check_fit(self, chip: Chip) -> None:
        self._firmware_on(chip)
        self._chip = chip

    def power_up(
        self,
        chip: Accelerator,
        point: OperatingPoint,
        random: RandomBytes,
        observer: Observer | None = None,
    ) -> FirmwareHost:
        chip = as_sapphire(chip)
        image = self._firmware_on(chip).image
        return FirmwareHost(image, chip, point, random, observer, self.constant_time)

    def verdict(self, host: FirmwareHost) -> Verdict | None:
        return host.verdict

    def _blank(self, *kinds: str) -> list[bytes]:
        return [bytes(self.sizes[kind]) for kind in kinds]

    def _accepted(
        self, host: FirmwareHost, returned: Returned, step: Callable[[Host], object]
    ) -> list[bytes]:
        """Gives a call's buffers, unless the firmware has refused its input.

        Firmware gives only a number, so the same step on the Python host puts the fault in words.
        """
        if returned.value < 0:
            step(MeteredHost(host.chip, host.point, bytes))
            raise RunError(f"the firmware of {self.name} refuses a good input: {returned.value}")
        return returned.buffers

    def _keys(self, host: FirmwareHost, function: str) -> tuple[bytes, bytes]:
        blank = self._blank("public_key", "secret_key")
        returned = host.call(function, *blank, random_bytes=self.keygen_randomness)
        public_key, secret_key = self._accepted(host, returned, lambda python: None)
        return public_key, secret_key


class MlKemFirmware(_OnFirmware[Any], MlKem):
    def keygen(self, host: Any) -> tuple[bytes, bytes]:
        return self._keys(host, "ml_kem_keygen")

    def encaps(self, host: Any, ek: bytes) -> tuple[bytes, bytes]:
        blank = self._blank("shared_secret", "ciphertext")
        returned = host.call("ml_kem_encaps", *blank, ek, random_bytes=self.message_bytes)
        key, c, _ = self._accepted(host, returned, lambda python: MlKem.encaps(self, python, ek))
        return c, key

    def decaps(self, host: Any, dk: bytes, c: bytes) -> bytes:
        # Algorithm 16 of FIPS 203 puts ek and its hash between the two secrets.
        secret = Secret(dk, {"dk_PKE": slice(384 * self._p.k), "z": slice(-32, None)})
        returned = host.call("ml_kem_decaps", *self._blank("shared_secret"), secret, c)
        return self._accepted(host, returned, lambda python: MlKem.decaps(self, python, dk, c))[0]


class MlDsaFirmware(_OnFirmware[Any], MlDsa):
    def keygen(self, host: Any) -> tuple[bytes, bytes]:
        return self._keys(host, "ml_dsa_keygen")

    def _signing(
        self, host: Any, secret_key: object, message: Message, deterministic: bool
    ) -> Signed:
        sk = self.checked_input(secret_key, "secret_key")
        try:
            returned = host.call(
                "ml_dsa_sign", *self._blank("signature"), self._secret(sk),
                *_arguments(message), int(not deterministic),
                random_bytes=0 if deterministic else self.signing_randomness,
            )  # fmt: skip
        except NoRoomError as error:
            raise self._too_large(host, message, error) from None
        if returned.value == _NEVER_ACCEPTED:
            raise never_accepted()
        signature, *_ = self._accepted(
            host, returned, lambda python: MlDsa._signing(self, python, sk, message, True)
        )
        return Signed(signature, returned.value)

    def _secret(self, sk: bytes) -> Secret:
        """Follows Algorithm 24 of FIPS 204. Of the key, rho and tr follow from the public key."""
        s2 = 128 + 32 * self._p.l * self._p.eta_bits
        t0 = s2 + 32 * self._p.k * self._p.eta_bits
        vectors = {"s1": slice(128, s2), "s2": slice(s2, t0), "t0": slice(t0, None)}
        return Secret(sk, {"K": slice(32, 64), **vectors})

    def _verifying(self, host: Any, pk: object, message: Message, signature: object) -> bool:
        inputs = as_bytes(pk, "the public key"), as_bytes(signature, "the signature")
        if tuple(map(len, inputs)) != (self.sizes["public_key"], self.sizes["signature"]):
            return False  # The firmware is not told their lengths, so its caller checks them.
        try:
            return bool(host.call("ml_dsa_verify", *inputs, *_arguments(message)).value == 0)
        except NoRoomError as error:
            raise self._too_large(host, message, error) from None

    def _too_large(self, host: FirmwareHost, message: Message, error: NoRoomError) -> SapphireError:
        if not message.data:
            return RunError(error.message, error.location)
        return NoRoomError(
            f"a message of {len(message.data):,} bytes leaves the firmware of {self.name} too "
            f"little of its {host.chip.design.host_data_kb} KB of data memory: use the Python "
            "host or external mu, or raise the chip's host_data_kb"
        )


FAMILIES: dict[type[Scheme[Any]], type[Scheme[Any]]] = {MlKem: MlKemFirmware, MlDsa: MlDsaFirmware}


def _arguments(message: Message) -> tuple[int | bytes, ...]:
    data, context, mode = message
    return data, len(data), context, len(context), _MODES.index(mode)
