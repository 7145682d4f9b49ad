"""A simulator for the Sapphire lattice-cryptography processor.

The names in `__all__` are public, and stay. Everything else in the package may change.
"""

import importlib
from typing import TYPE_CHECKING

from sapphire_sim.errors import AssemblyError, InputError, RunError, SapphireError
from sapphire_sim.version import VERSION as _VERSION

if TYPE_CHECKING:
    from sapphire_sim import protocols
    from sapphire_sim.asm.program import Program, assemble
    from sapphire_sim.batch.api import run_batch
    from sapphire_sim.batch.result import BatchResult
    from sapphire_sim.chip.power import OperatingPoint
    from sapphire_sim.report.result import Report
    from sapphire_sim.runner.api import run
    from sapphire_sim.runner.result import Result
    from sapphire_sim.soc.host.driver import Host
    from sapphire_sim.tools.check.api import check
    from sapphire_sim.tools.chip.api import describe_chip
    from sapphire_sim.tools.debug.debugger import Debugger
    from sapphire_sim.tools.failures.api import failures
    from sapphire_sim.tools.firmware.api import Firmware
    from sapphire_sim.tools.kat.api import kat
    from sapphire_sim.tools.leakage.probe import Probe
    from sapphire_sim.tools.profile.api import profile
    from sapphire_sim.tools.sweep.api import sweep
    from sapphire_sim.tools.vectors.api import export_vectors

__version__ = _VERSION
__all__ = [
    "AssemblyError",
    "BatchResult",
    "Debugger",
    "Firmware",
    "Host",
    "InputError",
    "OperatingPoint",
    "Probe",
    "Program",
    "Report",
    "Result",
    "RunError",
    "SapphireError",
    "assemble",
    "check",
    "describe_chip",
    "export_vectors",
    "failures",
    "kat",
    "profile",
    "protocols",
    "run",
    "run_batch",
    "sweep",
]

# Imported on first use, so that the command line can prepare the process before NumPy loads.
_HOMES = {
    "BatchResult": "batch.result",
    "Debugger": "tools.debug.debugger",
    "Firmware": "tools.firmware.api",
    "Host": "soc.host.driver",
    "OperatingPoint": "chip.power",
    "Probe": "tools.leakage.probe",
    "Program": "asm.program",
    "Report": "report.result",
    "Result": "runner.result",
    "assemble": "asm.program",
    "describe_chip": "tools.chip.api",
    "export_vectors": "tools.vectors.api",
    "run": "runner.api",
    "run_batch": "batch.api",
    **{tool: f"tools.{tool}.api" for tool in ("check", "failures", "kat", "profile", "sweep")},
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "protocols":
            return importlib.import_module("sapphire_sim.protocols")
        if name not in _HOMES:
            raise AttributeError(f"module 'sapphire_sim' has no attribute '{name}'")
        home = importlib.import_module(f"sapphire_sim.{_HOMES[name]}")
        globals()[name] = getattr(home, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
