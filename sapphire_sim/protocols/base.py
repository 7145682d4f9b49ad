"""What every scheme shares: its parameters, and three steps that each run on a host."""

import dataclasses
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from sapphire_sim.chip.description import Chip
from sapphire_sim.chip.power import OperatingPoint
from sapphire_sim.chip.rivals import Accelerator, Rival, as_sapphire
from sapphire_sim.errors import InputError, one_of, shown
from sapphire_sim.protocols.interface import ThreeSteps, checked_changes
from sapphire_sim.runner.entropy import RandomBytes
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.host.driver import Host, MeteredHost
from sapphire_sim.soc.lane_values import joined
from sapphire_sim.storage.values import as_bytes

if TYPE_CHECKING:
    from sapphire_sim.soc.standards import Shipped
    from sapphire_sim.soc.taint.verdict import Verdict

SAMPLINGS = ("standard", "chip")

# Each step takes these after its host, in this order.
STEP_INPUTS: Mapping[str, tuple[str, ...]] = {
    "keygen": (),
    "encaps": ("public_key",),
    "decaps": ("secret_key", "ciphertext"),
    "sign": ("secret_key", "message"),
    "verify": ("public_key", "message", "signature"),
}

_SHORTEST_TEXT = 32  # Random bytes of this length are never all letters and digits.

P = TypeVar("P")


class Outcome(NamedTuple):
    """The result of a round trip."""

    agrees: bool  # The shared secrets are equal, or the signature verifies.
    attempts: int = 0  # Only signing makes attempts.


class Scheme(ThreeSteps, Generic[P]):
    """A family of schemes, with its parameter sets and the range of each variable parameter.

    It knows no chip, operating point or seed: those come with the host that a step is given.
    """

    SETS: ClassVar[Mapping[str, Any]]
    # With chip sampling, the chip paper's method gives the same bytes as ours in more cycles.
    has_papers_method: ClassVar[bool] = False
    host: ClassVar[str] = "python"

    lanes = 0  # A batch takes at most so many round trips. With 0, each runs alone.
    constant_time = False  # Only firmware can be checked for it.
    keygen_randomness = 0  # in bytes; a user's scheme does not say, and leaves each such count 0
    dimension: int  # Slots are counted in polynomials of this length.
    _papers_method = False

    def __init__(
        self, name: str, changes: Mapping[str, object], sampling: str, papers_method: bool = False
    ) -> None:
        if not isinstance(sampling, str) or sampling not in SAMPLINGS:
            raise InputError(f"sampling is {one_of(SAMPLINGS)}, not {shown(sampling)}")
        self.name, self.sampling = name, sampling
        self._on_chip, self._papers_method = sampling == "chip", papers_method
        checked = checked_changes(name, self.VARIABLE, changes)
        self.changes = {k: v for k, v in checked.items() if getattr(self.SETS[name], k) != v}
        self._p: P = dataclasses.replace(self.SETS[name], **self.changes)
        self._prepare()

    @property
    def title(self) -> str:
        changes = ", ".join(f"{name} = {value}" for name, value in self.changes.items())
        return f"{self.name} with {changes}" if changes else self.name

    @property
    def is_as_published(self) -> bool:
        """Whether published figures and identifiers hold for it. It may skip the key checks."""
        return not self.changes.keys() - {"check_keys"}

    @property
    def method(self) -> str:
        return "paper" if self._papers_method else "ours"

    @property
    def way(self) -> str:
        return way_text(self.sampling, self.method, self.host)

    @property
    def firmware(self) -> "Shipped | None":
        return None

    def basis_on(self, chip: Accelerator) -> str:
        if isinstance(chip, Rival):
            return chip.basis
        return basis_of(self.method, self.host, is_variant=bool(self.changes or chip.changes))

    def power_up(
        self,
        chip: Accelerator,
        point: OperatingPoint,
        random: RandomBytes,
        observer: Observer | None = None,
    ) -> Any:
        """Gives a fresh chip for one step. Every kind of host has `cost` and `totals`."""
        return MeteredHost(as_sapphire(chip), point, random, observer)

    def verdict(self, host: Any) -> "Verdict | None":
        """Gives what the constant-time check has found of a host's step, if it was checked."""
        return None

    @property
    def parameters(self) -> Mapping[str, int]:
        """The parameters that a variant may change."""
        return {name: getattr(self._p, name) for name in self.VARIABLE}

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def round_trip(self, hosts: Sequence[Host], message: bytes) -> Outcome:
        """Runs each step on a host of its own. A signature scheme signs the message."""

    def check_fit(self, chip: Accelerator) -> None:
        """Refuses a scheme that the chip cannot hold, before any step runs."""
        chip = as_sapphire(chip)
        if self.sampling == "chip" and not chip.design.keccak:
            raise InputError(
                "chip sampling needs the samplers, but the chip has keccak = false: "
                "only standard sampling runs on it"
            )
        # The published sets are known to fit Sapphire, and the check runs the assembler.
        if self.changes or chip.changes:
            self._check_fit(chip)

    def _check_fit(self, chip: Chip) -> None:
        """Does nothing. A family whose parameters can outgrow the cache overrides this."""

    def sized(self, value: object, what: str, size: int) -> bytes:
        data = as_bytes(value, f"the {what}")
        if fault := self.wrong_size(data, what, size):
            raise InputError(fault)
        return data

    def wrong_size(self, data: bytes, what: str, size: int) -> str:
        """Describes data that has another size, and the likely cause. Otherwise it gives ""."""
        if len(data) == size:
            return ""
        return f"the {what} has {len(data):,} bytes, but {self.name} takes {size:,}{_form(data)}"

    def checked_input(self, value: object, kind: str) -> bytes:
        return self.sized(value, kind.replace("_", " "), self.sizes[kind])


def _form(data: bytes) -> str:
    """Names the form in which other software has likely wrapped a key."""
    if data.lstrip().startswith(b"-----BEGIN"):
        form = "PEM"
    elif data[:2] == b"\x30\x82" and int.from_bytes(data[2:4], "big") == len(data) - 4:
        form = "DER"
    elif len(data) >= _SHORTEST_TEXT and re.fullmatch(rb"[\w+/=\s-]+", data):
        form = "hexadecimal" if re.fullmatch(rb"[0-9a-fA-F\s]+", data) else "Base64"
    else:
        return ""
    return f": it looks like {form}, so pass the raw bytes inside"


def basis_of(method: str | None, host: str | None, *, is_variant: bool) -> str:
    """Gives the kind of a figure: "counted" on firmware, "validated" on silicon or "estimated"."""
    if host == "firmware":
        return "counted"
    return "validated" if method == "paper" and not is_variant else "estimated"


def way_text(sampling: str, method: str | None, host: str | None) -> str:
    """Says how a scheme is run. Firmware and the paper's method each have only one sampling."""
    if host == "firmware":
        return "as firmware"
    return "by the paper's method" if method == "paper" else f"{sampling} sampling"


def split(data: bytes, *sizes: int) -> list[bytes]:
    """Cuts the data into pieces of these sizes, and a last piece with the rest."""
    pieces, start = [], 0
    for size in sizes:
        pieces.append(data[start : start + size])
        start += size
    return [*pieces, data[start:]]


def chunks(data: bytes, count: int) -> list[bytes]:
    return split(data, *[len(data) // count] * (count - 1))


def copied(host: Host, *pieces: bytes) -> bytes:
    """Joins the pieces, and charges for a copy. What the host computes, it writes in place."""
    data: bytes = joined(pieces)
    host.charge("byte", len(data))
    return data
