"""Whole schemes on the simulated chip: bytes in, bytes and costs out.

The names in `__all__` are public, and stay. The modules here are private, and may change.
"""

from sapphire_sim.protocols.catalogue import names, scheme

__all__ = ["names", "scheme"]
