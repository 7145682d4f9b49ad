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

    def __init__(
        self, chip: Chip, junk: Entropy, notify: Callable[[Notice], None], max_instructions: int
    ) -> None:
        self.chip, self.addresses = chip, address_map(chip)
        self.core = Core(chip, None, junk, notify)
        self.keccak = keccak.Keccak(self.core)
        self.launcher = coprocessor.Launcher(self.core, self.keccak, max_instructions)
        at, core = self.addresses, self.core
        devices: dict[int, Device] = {
            at.cache: coprocessor.Cache(core),
            at.program: self.launcher.program,
            at.cdt: self.launcher.cdt,
            at.start: self.launcher,
        }
        for name, address in at.seeds.items():
            devices[address] = coprocessor.SeedRegister(core, name)
        for name, address in at.registers.items():
            devices[address] = coprocessor.ScalarRegister(core, name)
        self.bus = Bus(devices | self._masters_own_devices())

    def _masters_own_devices(self) -> dict[int, Device]:
        """Gives the Python host's sponge, which stands for its software, with or without Keccak."""
        at, sponge = self.addresses, self.keccak
        return {
            at.keccak_mode: sponge,
            at.keccak_data: keccak.DataPort(sponge),
            at.keccak_customization: keccak.CustomizationPort(sponge),
        }
