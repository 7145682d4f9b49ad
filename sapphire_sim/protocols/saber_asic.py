"""Saber on the Saber ASIC. The scheme's own steps issue its commands; see rivals/saber_asic/."""

import functools
from typing import Any

from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.errors import FitError
from sapphire_sim.protocols.base import STEP_INPUTS, chunks, split
from sapphire_sim.protocols.saber import Saber, SaberPke, secret_of
from sapphire_sim.rivals.saber_asic.commands import MEMORY_WORDS, WORD_BYTES, CommandList, Recorder
from sapphire_sim.rivals.saber_asic.datapath import (
    P_BITS,
    PRODUCT_BITS,
    Q_BITS,
    SECRET_BITS,
    Datapath,
    N,
)
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.host.bits import unpack


def _bytes(bits: int, polynomials: int = 1) -> int:
    return N // 8 * bits * polynomials


class _Pke(SaberPke):
    """Each `host` is a `Recorder`, and all the bytes are names of words."""

    def keygen(self, host: Any, seed_a: bytes, seed_s: bytes) -> tuple[bytes, bytes]:
        s = self._sample(host, seed_s)
        b = self._rounded_product(host, seed_a, s, transposed=True)
        return b + seed_a, host.issue("WIDEN_SECRET", s, result_bytes=self.secret_key_bytes)

    def encrypt(self, host: Any, pk: bytes, m: bytes, coins: bytes) -> bytes:
        b, seed_a = split(pk, len(pk) - 32)
        s = self._sample(host, coins)
        b_prime = self._rounded_product(host, seed_a, s, transposed=False)
        v = self._inner_product(host, b, s)
        masked: bytes = host.issue("ADD_PACK", v, m, result_bytes=_bytes(self._p.et))
        return b_prime + masked

    def decrypt(self, host: Any, sk: bytes, c: bytes) -> bytes:
        b, masked = split(c, _bytes(P_BITS, self._p.l))
        s = host.issue("NARROW_SECRET", sk, result_bytes=_bytes(SECRET_BITS, self._p.l))
        message: bytes = host.issue(
            "UNPACK", self._inner_product(host, b, s), masked, result_bytes=_bytes(1)
        )
        return message

    def encrypts_the_same(self, host: Any, pk: bytes, m: bytes, coins: bytes, c: bytes) -> bool:
        host.issue("VERIFY", c, self.encrypt(host, pk, m, coins))
        return True  # The real verdict stays on the chip, where CMOV reads it.

    def _sample(self, host: Recorder, seed: bytes) -> bytes:
        stream = host.shake128(seed, _bytes(self._p.mu, self._p.l))
        return host.issue("SAMPLE", stream, result_bytes=_bytes(SECRET_BITS, self._p.l))

    def _rounded_product(self, host: Recorder, seed: bytes, s: bytes, *, transposed: bool) -> bytes:
        rank = self._p.l
        entries = chunks(host.shake128(seed, _bytes(Q_BITS, rank**2)), rank**2)
        rows = (entries[i::rank] if transposed else entries[i * rank :][:rank] for i in range(rank))
        return b"".join(
            host.issue("ADD_ROUND", self._row(host, row, s), result_bytes=_bytes(P_BITS))
            for row in rows
        )

    def _inner_product(self, host: Recorder, packed: bytes, s: bytes) -> bytes:
        wide = host.issue("BS2POLVECP", packed, result_bytes=_bytes(PRODUCT_BITS, self._p.l))
        return self._row(host, chunks(wide, self._p.l), s)

    def _row(self, host: Recorder, row: list[bytes], s: bytes) -> bytes:
        """Interpolation is lazy: it comes once, after all the row's products."""
        for public, secret in zip(row, chunks(s, self._p.l), strict=True):
            host.issue("LOAD", public, secret)
            host.issue("EVALUATE")
            host.issue("MAC")
        host.issue("INTERPOLATE")
        return host.issue("STORE", result_bytes=_bytes(PRODUCT_BITS))


class _RecordedSaber(Saber):
    def _encryption(self) -> SaberPke:
        return _Pke(self._p, on_chip=False)

    def _second_copy(self, host: Any, public_key: bytes) -> bytes:
        copy: bytes = host.issue("COPY", public_key, result_bytes=len(public_key))
        return copy

    def _chosen_key(self, host: Any, genuine: bool, pre_key: bytes, z: bytes) -> bytes:
        key: bytes = host.issue("CMOV", pre_key, z, result_bytes=len(z))
        return key


@functools.lru_cache(maxsize=64)
def commands_of(name: str, step: str, **changes: int) -> CommandList:
    scheme, recorder = _RecordedSaber(name, changes, "standard"), Recorder()
    subject = f"{step} of {scheme.title}"
    # This comes first, since the list for a great rank would take long to make.
    if (words := _bytes(Q_BITS, scheme.parameters["l"] ** 2) // WORD_BYTES) > MEMORY_WORDS:
        raise FitError(
            f"the matrix of {scheme.title} has {words:,} words, and the Saber ASIC's data memory "
            f"has {MEMORY_WORDS:,}"
        )
    inputs = [recorder.issue("RECEIVE", result_bytes=scheme.sizes[k]) for k in STEP_INPUTS[step]]
    results = getattr(scheme, step)(recorder, *inputs)
    for result in results if isinstance(results, tuple) else [results]:
        recorder.issue("SEND", result)
    return recorder.placed(subject)


class AsicSaber(Saber):
    def _commands(self, step: str) -> CommandList:
        return commands_of(self.name, step, **self.changes)

    def check_fit(self, chip: Any) -> None:
        for step in self.STEPS:
            self._commands(step)

    def power_up(
        self,
        chip: Any,
        point: OperatingPoint,
        random: RandomBytes,
        observer: Observer | None = None,
    ) -> Datapath:
        return Datapath(chip, point, random, observer)

    def keygen(self, host: Any) -> tuple[bytes, bytes]:
        public_key, secret_key = host.run(self._commands("keygen"))
        return public_key, secret_key

    def encaps(self, host: Any, pk: bytes) -> tuple[bytes, bytes]:
        ciphertext, secret = host.run(self._commands("encaps"), pk)
        return ciphertext, secret

    def decaps(self, host: Any, sk: bytes, c: bytes) -> bytes:
        secret_of(
            unpack(self._parts(sk)[0], Q_BITS), self._p.mu
        )  # The chip would cut it to 4 bits.
        secret: bytes = host.run(self._commands("decaps"), sk, c)[0]
        return secret
