"""Round-1 Kyber on the Kyber FPGA, which does its arithmetic. The rest costs nothing."""

from typing import Any

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.rivals import Rival
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.protocols.base import split
from sapphire_sim.protocols.k_pke import KPke
from sapphire_sim.protocols.kyber import Kyber
from sapphire_sim.rivals.kyber_fpga import PSI, Datapath, N, Q
from sapphire_sim.rivals.meter import Meter
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.host.driver import MeteredHost
from sapphire_sim.soc.host.ledger import Cost, Totals


class _FreeHost(MeteredHost):
    """The Python host hashes, samples and packs, but only the FPGA's commands are counted."""

    def __init__(self, meter: Meter, random: RandomBytes) -> None:
        super().__init__(sapphire(), OperatingPoint(), random)
        self._ring, self.fpga = Ring(N, Q, PSI), Datapath(meter)

    def sha3(self, bits: int, data: bytes, *, on_core: bool = False) -> bytes:
        return super().sha3(bits, data)

    def totals(self) -> Totals:
        return self.fpga.meter.totals()

    def cost(self, *, reset: bool = False) -> Cost:
        return self.fpga.meter.cost()


class _Pke(KPke):
    """Each `host` is a `_FreeHost`."""

    def keygen(self, host: Any, rho: bytes, sigma: bytes) -> tuple[bytes, bytes]:
        p, fpga = self._p, host.fpga
        self._noisy_product(host, rho, sigma, p.eta1, transposed=False)
        t = host.pack(fpga.read("t", p.k), p.dt, compress=True)
        return t + rho, host.pack(fpga.read("s", p.k), self._bits)

    def encrypt(
        self, host: Any, ek: bytes, m: bytes, r: bytes, *, check_key: bool = False
    ) -> bytes:
        p, fpga = self._p, host.fpga
        t, rho = split(ek, len(ek) - 32)
        self._noisy_product(host, rho, r, p.eta2, transposed=True)
        fpga.write("b", self._decode_t(host, t, check_key))
        fpga.write("e2", self._noise(host, r, 2 * p.k, p.eta2))
        fpga.write("m", host.unpack(m, 1, decompress=True))
        fpga.masked_message()
        u: bytes = host.pack(fpga.read("t", p.k), p.du, compress=True)
        return u + host.pack(fpga.read("v", 1), p.dv, compress=True)  # type: ignore[no-any-return]

    def decrypt(self, host: Any, dk: bytes, c: bytes) -> bytes:
        p, fpga = self._p, host.fpga
        u, v = split(c, 32 * p.k * p.du)
        fpga.write("s", host.unpack(dk, self._bits))
        fpga.write("u", host.unpack(u, p.du, decompress=True))
        fpga.write("v", host.unpack(v, p.dv, decompress=True))
        fpga.noisy_message()
        message: bytes = host.pack(fpga.read("m", 1), 1, compress=True)
        return message

    def encrypts_the_same(self, host: Any, ek: bytes, m: bytes, r: bytes, c: bytes) -> bool:
        return c == self.encrypt(host, ek, m, r)

    def _noisy_product(
        self, host: _FreeHost, rho: bytes, seed: bytes, eta: int, *, transposed: bool
    ) -> None:
        p, fpga, rank = self._p, host.fpga, range(self._p.k)
        places = [(i, j) if transposed else (j, i) for i in rank for j in rank]
        fpga.write("A", [self._sample_ntt(host, rho, *place) for place in places])
        fpga.write("s", [self._noise(host, seed, i, p.eta1) for i in rank])
        fpga.write("e", [self._noise(host, seed, p.k + i, eta) for i in rank])
        fpga.noisy_product()


class FpgaKyber(Kyber):
    def _encryption(self) -> KPke:
        return _Pke(self._p, on_chip=False)

    def check_fit(self, chip: Any) -> None:
        """Does nothing, since each build is made for its scheme."""

    def power_up(
        self,
        chip: Any,
        point: OperatingPoint,
        random: RandomBytes,
        observer: Observer | None = None,
    ) -> MeteredHost:
        assert isinstance(chip, Rival)
        return _FreeHost(Meter(chip, point, observer), random)
