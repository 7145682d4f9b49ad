"""The assembly under programs/protocols/, one routine at a time."""

import functools

from sapphire_sim.asm.program import Program, assemble
from sapphire_sim.errors import AssemblyError, InputError
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.support import bundle

FOLDER = bundle.ROOT / "programs" / "protocols"


@functools.lru_cache(maxsize=1024)
def _assembled(
    source: str,
    flags: tuple[str, ...],
    values: tuple[tuple[str, int], ...],
    cdt: tuple[int, ...] | None,
) -> Program:
    try:
        return assemble(FOLDER / source, defines={**dict.fromkeys(flags), **dict(values)}, cdt=cdt)
    except AssemblyError as error:
        # The sources are sound, so it is the caller's parameters that do not fit.
        raise InputError(error.message) from None


class Routines:
    """One source with one set of parameters. `routines["U_ROW COMPARE"]` sets those flags."""

    def __init__(self, source: str, cdt: tuple[int, ...] | None = None, /, **values: int) -> None:
        self._source, self._cdt = source, cdt
        self._values = tuple((name, int(value)) for name, value in values.items())

    def __getitem__(self, flags: str) -> Program:
        return _assembled(self._source, tuple(flags.split()), self._values, self._cdt)


def sha3_of_seeds(host: Host, width: int, data: bytes) -> bytes:
    """SHA3-256 or SHA3-512 of 32 or 64 bytes, by the core's own instructions."""
    both = len(data) == 64
    host.load(Routines("sha3.s", WIDTH=width, BOTH=both)[""])
    host.write_seed("r0", data[:32])
    if both:
        host.write_seed("r1", data[32:])
    host.launch()
    return host.read_seed("r0") + (host.read_seed("r1") if width == 512 else b"")
