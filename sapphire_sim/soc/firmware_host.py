"""The host as firmware: a chip just powered up, on which a scheme's step is one call."""

import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.reading import chip_from
from sapphire_sim.errors import Diagnostic, FitError
from sapphire_sim.runner.entropy import RandomBytes, choose_seed, entropy_for
from sapphire_sim.runner.events import ignore
from sapphire_sim.runner.observer import Observer, Observers
from sapphire_sim.soc.arguments import NoRoomError, placed
from sapphire_sim.soc.call_paths import CallStepper
from sapphire_sim.soc.host.ledger import Cost, Totals
from sapphire_sim.soc.machine import Machine, Setup
from sapphire_sim.soc.riscv.elf import Image
from sapphire_sim.soc.riscv.faults import FirmwareFault
from sapphire_sim.soc.riscv.instructions import A0, signed
from sapphire_sim.soc.riscv.memory import KB
from sapphire_sim.soc.stepping import Stepper
from sapphire_sim.soc.taint.check import ConstantTimeCheck
from sapphire_sim.soc.taint.verdict import Verdict


class Secret(NamedTuple):
    """An argument of which these parts are secret."""

    data: bytes
    parts: Mapping[str, slice]


class Returned(NamedTuple):
    value: int
    buffers: list[bytes]  # These are the arguments that were bytes, as the call left them.


class FirmwareHost:
    def __init__(
        self,
        image: Image,
        chip: Chip,
        point: OperatingPoint,
        random: RandomBytes,
        observer: Observer | None = None,
        constant_time: bool = False,
    ) -> None:
        self.chip, self.point = chip, point
        self.verdict: Verdict | None = None  # A call that is given no secret is not checked.
        self._random, self._observer, self._is_checked = random, observer, constant_time
        setup = Setup(chip, image, chip.memory_kb)
        junk = entropy_for(choose_seed(None), 0)
        self._machine = Machine(setup, junk, lambda count: b"", ignore, _warn)

    def call(
        self, function: str, *arguments: int | bytes | Secret, random_bytes: int = 0
    ) -> Returned:
        """Runs a function that will read so many bytes from the random device.

        They are drawn at once, as the Python host draws them, so that both get the same.
        """
        try:
            return self._call(function, arguments, random_bytes)
        except NoRoomError:
            kb, built_kb = self.chip.design.host_data_kb, sapphire().design.host_data_kb
            if kb >= built_kb:
                raise
        # Only a run finds the deepest stack, so the call is made again in Sapphire's memory.
        roomy = chip_from({**self.chip.changes, "host_data_kb": built_kb}, lambda warning: None)
        host = FirmwareHost(self._machine.image, roomy, self.point, bytes)
        host.call(function, *arguments, random_bytes=random_bytes)
        used = host.cost().data_bytes or 0
        raise FitError(
            f"the firmware's {function} takes {used:,} bytes with its arguments and its stack, "
            f"and so needs host_data_kb = {-(-used // KB)}, but the chip has {kb}"
        )

    def _call(
        self, function: str, arguments: Sequence[int | bytes | Secret], random_bytes: int
    ) -> Returned:
        machine = self._machine
        if random_bytes:
            machine.system.random.supply(self._random(random_bytes))
        plain = [each.data if isinstance(each, Secret) else each for each in arguments]
        values, buffers, stack_top = placed(machine, plain)
        machine.start_call(machine.image.addresses[function], values, stack_top)
        pairs = zip(values, arguments, strict=True)
        secrets = {at: each for at, each in pairs if isinstance(each, Secret)}
        check = self._check(secrets) if self._is_checked and (secrets or random_bytes) else None
        observers = Observers(self._observer, check)
        stepper = CallStepper if self._observer else Stepper
        try:
            (stepper(machine, observers) if observers else machine).run()
        except FirmwareFault as fault:
            if fault.kind == "stack":
                raise NoRoomError(fault.message, fault.location) from None
            raise
        self.verdict = check.verdict() if check else None
        return Returned(signed(machine.processor.register(A0)), list(map(bytes, buffers)))

    def totals(self) -> Totals:
        return self._machine.totals()

    def cost(self) -> Cost:
        return self.totals().priced(self.point)

    def _check(self, secrets: Mapping[int, Secret]) -> ConstantTimeCheck:
        check = ConstantTimeCheck(self._machine)
        for address, (data, parts) in secrets.items():
            for name, part in parts.items():
                offsets = range(len(data))[part]
                check.secret_bytes(name, address + offsets.start, len(offsets))
        return check


def _warn(warning: Diagnostic) -> None:
    warnings.warn(str(warning), RuntimeWarning, stacklevel=1)
