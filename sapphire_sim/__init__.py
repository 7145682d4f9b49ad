"""A simulator for the Sapphire lattice-cryptography processor.

The names in `__all__` are public, and stay. Everything else in the package may change.
"""

from sapphire_sim.asm.program import Program, assemble
from sapphire_sim.errors import AssemblyError, InputError, RunError, SapphireError
from sapphire_sim.model.power import OperatingPoint
from sapphire_sim.runner.api import run
from sapphire_sim.runner.result import Result

__version__ = "0.1.0"
__all__ = [
    "AssemblyError",
    "InputError",
    "OperatingPoint",
    "Program",
    "Result",
    "RunError",
    "SapphireError",
    "assemble",
    "run",
]
