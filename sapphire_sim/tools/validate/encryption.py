"""The encryption inside NewHope and Kyber, alone, and by the sections of the paper's Appendix E."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import RunError
from sapphire_sim.protocols.base import chunks
from sapphire_sim.protocols.kyber import Kyber
from sapphire_sim.protocols.newhope import NewHopeCca
from sapphire_sim.runner.entropy import RandomStream
from sapphire_sim.soc.host.actions import CALIBRATION
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.ledger import Cost
from sapphire_sim.support import bundle
from sapphire_sim.targets.round_trips import StepSummary
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.validate.figures import (
    FMHZ,
    STEADY_SEEDS,
    VDD,
    Comparison,
    Work,
    as_measured,
    cycles_of,
)

_STEPS = ("keygen", "encrypt", "decrypt")
_SECTIONS = ("write", "imem", "read")


class Section(NamedTuple):
    protocol: str
    step: str
    name: str
    cycles: Comparison
    work: Work

    @property
    def calibration(self) -> bool:
        return self.protocol in CALIBRATION


class _WatchedHost(Host):
    """A host that notes its cost around the launch, for a step that writes, launches and reads."""

    def __init__(self, chip: Chip) -> None:
        super().__init__(vdd=VDD, fmhz=FMHZ, chip=chip)
        self.around_launch: list[Cost] = []

    def launch(self) -> None:
        self.around_launch = [self.cost()]
        super().launch()
        self.around_launch.append(self.cost())


def _hosts(target: SchemeTarget) -> Iterator[tuple[str, _WatchedHost]]:
    """Yields the host after each step, for each seed. As in the paper, drawing seeds is free."""
    assert isinstance(target.scheme, (Kyber, NewHopeCca))
    target.prepare()
    pke = target.scheme.pke
    for iteration in range(STEADY_SEEDS):
        seed, message, coins = chunks(RandomStream(target.seed, iteration)(96), 3)
        hosts = [_WatchedHost(target.chip) for _ in _STEPS]
        pk, sk = pke.keygen_from_seed(hosts[0], seed)
        if pke.decrypt(hosts[2], sk, pke.encrypt(hosts[1], pk, message, coins)) != message:
            raise RunError(f"{target.name} failed to decrypt, with seed {target.seed}")
        yield from zip(_STEPS, hosts, strict=True)


def whole_steps(target: SchemeTarget) -> dict[str, StepSummary]:
    steps: dict[str, StepSummary] = {step: StepSummary(target.chip) for step in _STEPS}
    for step, host in _hosts(target):
        steps[step].add(host.cost())
    return steps


def _work(cost: Cost) -> Counter[str]:
    return Counter({**cost.actions, "core": cost.breakdown["core"]})


def sections(name: str, seed: int, chip: Chip) -> Iterator[Section]:
    """Yields each step's sections. `imem` is loading the program, launching it and running it."""
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for step, host in _hosts(as_measured(name, seed, chip)):
        written, run, whole = map(_work, (*host.around_launch, host.cost()))
        del written["program_word"]
        totals[step, "write"] += written
        totals[step, "imem"] += run - written
        totals[step, "read"] += whole - run
    for row in bundle.read_table("measurements/chip_pke_breakdown.csv"):
        for section in _SECTIONS if (row["protocol"], row["variant"]) == (name, "opt") else ():
            work = {key: n / STEADY_SEEDS for key, n in totals[row["step"], section].items()}
            figure = Comparison(cycles_of(work, chip), int(row[section]))
            yield Section(name, row["step"], section, figure, work)
