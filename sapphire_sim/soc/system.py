"""A chip's devices, wired to one bus at the addresses of its map."""

from collections.abc import Callable

from sapphire_sim.chip.description import Chip
from sapphire_sim.core.hazards import Core, Entropy
from sapphire_sim.core.state import Notice
from sapphire_sim.soc import coprocessor, keccak
from sapphire_sim.soc.address_map import address_map
from sapphire_sim.soc.bus import Bus, Device


class System:
    """A chip's bus and devices. The devices count their own work, and nothing here prices it."""

    # The chip of a batch has its own kind of each.
    KECCAK, DATA_PORT, CACHE = keccak.Keccak, keccak.DataPort, coprocessor.Cache
    SEED_REGISTER, SCALAR_REGISTER = coprocessor.SeedRegister, coprocessor.ScalarRegister

    def __init__(
        self,
        chip: Chip,
        junk: Entropy,
        notify: Callable[[Notice], None],
        max_instructions: int,
    ) -> None:
        self.chip, self.addresses = chip, address_map(chip)
        self.core = self._new_core(junk, notify)
        self.keccak = self.KECCAK(self.core)
        self.launcher = coprocessor.Launcher(self.core, self.keccak, max_instructions)
        at, core = self.addresses, self.core
        devices: dict[int, Device] = {
            at.cache: self.CACHE(core),
            at.program: self.launcher.program,
            at.cdt: self.launcher.cdt,
            at.start: self.launcher,
        }
        for name, address in at.seeds.items():
            devices[address] = self.SEED_REGISTER(core, name)
        for name, address in at.registers.items():
            devices[address] = self.SCALAR_REGISTER(core, name)
        self.bus = Bus(devices | self._masters_own_devices())

    def _new_core(self, junk: Entropy, notify: Callable[[Notice], None]) -> Core:
        return Core(self.chip, None, junk, notify)

    def _masters_own_devices(self) -> dict[int, Device]:
        """Gives the Python host's sponge, which stands for its software, with or without Keccak."""
        at, sponge = self.addresses, self.keccak
        return {
            at.keccak_mode: sponge,
            at.keccak_data: self.DATA_PORT(sponge),
            at.keccak_customization: keccak.CustomizationPort(sponge),
        }
