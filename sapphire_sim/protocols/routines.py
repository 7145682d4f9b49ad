"""The assembly under programs/protocols/, one routine at a time."""

from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.loadable import Routine
from sapphire_sim.support import bundle

FOLDER = bundle.ROOT / "programs" / "protocols"


class Routines:
    """The routines of a source, for fixed parameters. The key "U_ROW COMPARE" sets those flags."""

    def __init__(self, source: str, cdt: tuple[int, ...] | None = None, /, **values: int) -> None:
        self._source, self._cdt = source, cdt
        self._values = tuple((name, int(value)) for name, value in values.items())

    def __getitem__(self, flags: str) -> Routine:
        defines = (*dict.fromkeys(flags.split()).items(), *self._values)
        return Routine(FOLDER, self._source, defines, self._cdt)


def sha3_of_seeds(host: Host, width: int, data: bytes) -> bytes:
    """Computes SHA3-256 or SHA3-512 of 32 or 64 bytes, with the core's own instructions."""
    both = len(data) == 64
    host.load(Routines("sha3.s", WIDTH=width, BOTH=both)[""])
    host.write_seed("r0", data[:32])
    if both:
        host.write_seed("r1", data[32:])
    host.launch()
    return host.read_seed("r0") + (host.read_seed("r1") if width == 512 else b"")
