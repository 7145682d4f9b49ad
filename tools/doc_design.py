"""The generated parts of docs/design-study.md, and its plot."""

import functools
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import design_search as space
from design_search import AREA, DSA, ENERGY, KEM, MODULI, SAPPHIRE, Keys, Search, Trial, Workload
from doc_tables import table
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

import sapphire_sim
from sapphire_sim import protocols
from sapphire_sim.chip.keys import value_text
from sapphire_sim.report.colours import BLUE, GREEN, GREY, ORANGE, PINK
from sapphire_sim.report.plot import legend_below, save_figure

SCHEMES = KEM, DSA
HOSTS = {"python": "the Python host", "firmware": "firmware"}
GENERATORS = "shake", "trivium", "chacha20", "aes-128", "aes-256"
NOTABLE = 0.05  # A choice matters if it moves a figure by this much.


class Change(NamedTuple):
    choice: str
    label: str
    keys: Keys

    def on(self, search: Search) -> Trial | None:
        is_fixed = self.keys.get("multiplier") == "fixed"
        return search.trial({**self.keys, "modulus": MODULI[search.workload.scheme] * is_fixed})


CHANGES = (
    Change("the Keccak core", "No Keccak core", {"keccak": False}),
    Change("DMA", "DMA", {"dma": True}),
    Change("the butterflies", "2 butterflies", {"butterflies": 2}),
    Change("the butterflies", "4 butterflies, 8 SRAMs", {"butterflies": 4, "srams_per_bank": 8}),
    Change("the multiplier", "Configurable multiplier only", {"multiplier": "configurable"}),
    Change("the multiplier", "Pseudo-configurable only", {"multiplier": "pseudo-configurable"}),
    Change("the multiplier", "Fixed multiplier", {"multiplier": "fixed"}),
    Change("the SRAMs' ports", "Dual-port SRAMs", {"sram_ports": 2}),
    Change("the compressed constants", "Plain constants", {"compressed_constants": False}),
    Change("the generator", "Trivium as the generator", {"generator": "trivium"}),
)  # fmt: skip


@functools.cache
def searches() -> dict[Workload, Search]:
    """Makes every run at once, so that no part of the page depends on which came before it."""
    found = {}
    for workload in (Workload(scheme, host) for scheme in SCHEMES for host in HOSTS):
        search = found[workload] = Search(workload)
        ends = search.least_area, search.least_energy
        for change in CHANGES:
            change.on(search)
        # The page leaves some keys out of the search, because no change of one does better.
        for measure, end in zip((AREA, ENERGY), ends, strict=True):
            assert min(map(measure, _trials(search))) == measure(end), workload
    return found


def _trials(search: Search) -> list[Trial]:
    return [*filter(None, search.outcomes.values())]


def _title(workload: Workload) -> str:
    return f"{workload.scheme} on {HOSTS[workload.host]}"


def _signed(value: float, form: str) -> str:
    return f"{value:+{form}}".replace("-", "−") if value else "0"


def _percent(ratio: float) -> str:
    return _signed(ratio - 1, ",.1%")


def _span(values: Iterable[float], form: str) -> str:
    return " to ".join(dict.fromkeys(f"{end(values):{form}}" for end in (min, max)))


def _listed(items: Iterable[object], last: str = "and") -> str:
    *most, final = map(str, items)
    return f"{', '.join(most)} {last} {final}" if most else final


def _bullets(*sentences: str) -> str:
    style: dict[str, Any] = {
        "initial_indent": "- ",
        "subsequent_indent": "  ",
        "break_on_hyphens": False,
    }
    return "".join(f"{textwrap.fill(each, 100, **style)}\n" for each in sentences)


def _answers() -> str:
    rows = []
    for workload, search in searches().items():
        built, small, frugal = search.sapphire, search.least_area, search.least_energy
        rows.append(
            [
                _title(workload),
                f"**{AREA(small):.0f}** ({_percent(AREA(small) / AREA(built))})",
                f"{AREA(search.least_area_with_keccak):.0f}",
                f"{ENERGY(built) / 1000:.2f}",
                f"**{ENERGY(frugal) / 1000:.2f}** ({_percent(ENERGY(frugal) / ENERGY(built))})",
            ]
        )
    header = (
        "Round trip",
        "Least area, kGE",
        "With Keccak",
        "Sapphire's energy, µJ",
        "Least energy, µJ",
    )
    return f"{table(header, rows, 1)}\n{_bullets(*_comparisons())}"


def _comparisons() -> Iterator[str]:
    every = searches().values()
    points = sorted({each.cheapest.point.vdd for search in every for each in _trials(search)})
    supply = [1 - ENERGY(each.sapphire) / each.sapphire.cost.energy_nj for each in every]
    yield (
        f"**The supply.** Every chip that ran takes least energy at {_span(points, 'g')} V. On "
        f"Sapphire that saves {_span(supply, '.0%')} of the energy at 1.1 V."
    )
    pairs = [[searches()[Workload(scheme, host)] for host in HOSTS] for scheme in SCHEMES]
    software = [1 - ENERGY(tuned.sapphire) / ENERGY(python.sapphire) for python, tuned in pairs]
    yield (
        f"**The software.** On Sapphire, firmware takes {_span(software, '.0%')} less energy than "
        "the Python host, which is priced as the paper's untuned software."
    )
    design = [1 - ENERGY(each.least_energy) / ENERGY(each.sapphire) for each in every]
    yield (
        f"**The design.** The best variant saves {_span(design, '.0%')} of Sapphire's energy at "
        "the same supply."
    )
    without, kept = (
        _span([ENERGY(getattr(each, which)) / ENERGY(each.sapphire) for each in every], ".2f")
        for which in ("least_area", "least_area_with_keccak")
    )
    assert all(each.least_area.keys.get("keccak") is False for each in every)
    yield (
        f"**The last gates.** Each smallest chip has no Keccak core, and takes {without} times "
        f"Sapphire's energy. The smallest that keeps the core takes {kept} times."
    )


def _flatness() -> str:
    def saved(search: Search) -> float:
        near = (
            each for each in _trials(search) if ENERGY(each) <= 1.02 * ENERGY(search.least_energy)
        )
        return 1 - min(map(AREA, near)) / AREA(search.least_energy)

    savings = _span([*map(saved, searches().values())], ".0%")
    return f"For at most 2% more energy, the search also met chips with {savings} less area.\n"


def _designs(which: str) -> str:
    trials: list[Trial] = [getattr(search, which) for search in searches().values()]
    reports = [sapphire_sim.describe_chip(trial.keys) for trial in trials]
    rows = [
        [
            f"`{key}`",
            value_text(built),
            *(value_text(trial.keys[key]) if key in trial.keys else "" for trial in trials),
        ]
        for key, built in SAPPHIRE.items()
        if any(key in trial.keys for trial in trials)
    ]
    chips = sapphire_sim.describe_chip(), *reports
    for name, figure, digits in (
        ("Logic, kGE", "logic_kge", 1), ("SRAM, KB", "sram_kb", 2), ("Together, kGE", "area_kge", 1)
    ):  # fmt: skip
        rows.append([name, *(f"{getattr(chip, figure):.{digits}f}" for chip in chips)])
    rows += [
        ["Cycles", "", *(f"{trial.cost.cycles:,.0f}" for trial in trials)],
        ["Energy at 1.1 V, µJ", "", *(_energy(trial.cost) for trial in trials)],
        ["Least energy, µJ", "", *(_energy(trial.cheapest) for trial in trials)],
        [
            "Time at least energy, ms",
            "",
            *(f"{trial.cheapest.time_us / 1000:,.1f}" for trial in trials),
        ],
    ]
    return table(("", "Sapphire", *map(_title, searches())), rows, 1)


def _energy(cost: Any) -> str:
    return _span([nj / 1000 for nj in cost.energy_range_nj or [cost.energy_nj]], ".1f")


def _ratios(change: Change, search: Search) -> tuple[float, float] | None:
    """Gives the cycles and the energy at 1.1 V, over Sapphire's."""
    if (trial := change.on(search)) is None:
        return None
    built = search.sapphire.cost
    return trial.cost.cycles / built.cycles, trial.cost.energy_nj / built.energy_nj


def _described(change: Change) -> Any:
    ran = next(filter(None, map(change.on, searches().values())))
    return sapphire_sim.describe_chip(ran.keys)


def _choices() -> str:
    rows = []
    for change in CHANGES:
        report = _described(change)
        ratios = (_ratios(change, search) for search in searches().values())
        rows.append(
            [
                change.label,
                _signed(report.difference["area_kge"], ".1f"),
                *(" / ".join(map(_percent, each)) if each else "refused" for each in ratios),
                " / ".join(report.chip["basis"].values()),
            ]
        )
    return table(("Change", "Area, kGE", *map(_title, searches()), "Rests on"), rows, 1)


def _verdicts() -> str:
    energy: dict[str, float] = {}
    area: dict[str, float] = {}
    for change in CHANGES:
        ratios = filter(None, (_ratios(change, search) for search in searches().values()))
        moved = [abs(each[1] - 1) for each in ratios]
        energy[change.choice] = max(energy.get(change.choice, 0), *moved)
        grown = abs(_described(change).area_kge / space.area_kge({}) - 1)
        area[change.choice] = max(area.get(change.choice, 0), grown)

    def ranked(moves: dict[str, float]) -> str:
        order = sorted(moves, key=moves.__getitem__, reverse=True)
        return _listed(f"{each} ({moves[each]:.0%})" for each in order if moves[each] >= NOTABLE)

    neither = [each for each in energy if max(energy[each], area[each]) < NOTABLE]

    def core_share(host: str) -> str:
        costs = [searches()[Workload(scheme, host)].sapphire.cost for scheme in SCHEMES]
        shares = [cost.energy_breakdown_nj["core"] / cost.energy_nj for cost in costs]
        return f"{_span(shares, '.0%')} on {HOSTS[host]}"

    return _bullets(
        f"**For energy**, these mattered: {ranked(energy)}.",
        f"**For area**, these mattered: {ranked(area)}.",
        *([f"**For neither**: {_listed(neither)}."] if neither else []),
        "**The core's share** of Sapphire's energy limits what faster arithmetic can save. It is "
        f"{_listed(map(core_share, HOSTS))}.",
    )


def _generators() -> str:
    def cost_of(name: str, sampling: str, generator: str) -> Any:
        scheme = protocols.scheme(name, sampling=sampling, chip={"generator": generator})
        return space.round_trip(scheme, space.first_taking(1, scheme))[1]

    built = {name: cost_of(name, "chip", "shake") for name in SCHEMES}
    first = (f"{cost.cycles:,.0f} / {cost.energy_nj / 1000:.1f} µJ" for cost in built.values())
    rows = [["`shake`", "", *first]]
    ratios: list[float] = []
    ways = [(f"`{each}`", "chip", each) for each in GENERATORS[1:]]
    for label, sampling, generator in *ways, ("Standard sampling instead", "standard", "shake"):
        added = space.area_kge({"generator": generator}) - space.area_kge({})
        row = [label, _signed(added, ".1f")]
        for name, base in built.items():
            cost = cost_of(name, sampling, generator)
            energy = cost.energy_nj / base.energy_nj
            ratios += [energy] * (sampling == "chip")
            row.append(f"{_percent(cost.cycles / base.cycles)} / {_percent(energy)}")
        rows.append(row)
    summary = _bullets(
        f"The best generator saves {1 - min(ratios):.0%} of a round trip's energy, and the worst "
        f"adds {max(ratios) - 1:.0%}."
    )
    return f"{table(('Generator', 'Area, kGE', *SCHEMES), rows, 1)}\n{summary}"


def _space() -> str:
    def values(allowed: Iterable[Any]) -> str:
        return _listed(map(value_text, allowed), "or")

    banks = (space.with_butterflies(count)["srams_per_bank"] for count in space.BUTTERFLIES)
    rows = [
        [
            "`multiplier` and `entry_bits`",
            f"{values(space.MULTIPLIERS)}, with q's bits or 24",
        ],
        [
            "`butterflies` and `srams_per_bank`",
            f"{values(space.BUTTERFLIES)} butterflies, with {values(banks)} SRAMs",
        ],
        *([f"`{key}`", values(allowed)] for key, allowed in space.CHOICES.items()),
        ["`keccak`", "For area: true or false"],
        ["`program_words`", "For area: what the best run so far used, or one less"],
        [
            "`host_code_kb`; `host_data_kb`",
            "For energy on firmware: the same, in KB",
        ],
    ]
    outcomes = [trial for search in searches().values() for trial in search.outcomes.values()]
    ran = sum(map(bool, outcomes))
    compiler = protocols.scheme(KEM, host="firmware", chip={"keccak": False}).compiler
    counts = _bullets(
        f"**Runs.** This page tried {len(outcomes)} pairs of a chip and a workload. The simulator "
        f"refused {len(outcomes) - ran}. In the other {ran}, the keys, the ciphertext, the shared "
        "secret and the signature equal those of kyber-py and dilithium-py, byte for byte. So do "
        "those of a second round trip on each least design.",
        f"**Inputs.** Each chip gets the same ones. The signature takes {space.ATTEMPTS} attempts, "
        "which is about the mean, and its message has 32 bytes.",
        f"**Firmware.** Some variants need it built again, which {compiler} did.",
        f"**Operating points.** Each run is priced from {space.SUPPLIES[0]} V to "
        f"{space.SUPPLIES[-1]} V in steps of 0.01 V, at each supply's highest clock. A slower "
        "clock only adds leakage.",
    )
    return f"{table(('Axis', 'Values'), rows)}\n{counts}"


def _draw(axes: Axes, search: Search) -> None:
    def point(trial: Trial) -> tuple[float, float]:
        return AREA(trial), ENERGY(trial) / 1000

    points = sorted(map(point, _trials(search)))
    front = [each for i, each in enumerate(points) if all(each[1] < y for _, y in points[:i])]
    axes.plot(
        *zip(*points, strict=True), "o", color=GREY, ms=3.5, alpha=0.5, label="A chip that ran"
    )
    axes.step(
        *zip(*front, strict=True),
        where="post",
        color=GREY,
        lw=1,
        label="Best found",
    )
    for trial, marker, colour, label in (
        (search.sapphire, "s", BLUE, "Sapphire"),
        (search.least_area, "<", ORANGE, "Least area"),
        (search.least_area_with_keccak, "D", PINK, "Least area with Keccak"),
        (search.least_energy, "v", GREEN, "Least energy"),
    ):
        axes.plot(*point(trial), marker, color=colour, ms=9, mec="white", label=label)
    axes.set(xscale="log", yscale="log", title=_title(search.workload))
    for axis, steps in (
        (axes.xaxis, (1, 1.5, 2, 3, 5, 7)),
        (axes.yaxis, (1, 1.5, 2, 3, 4, 5, 7)),
    ):
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.2)
    axes.spines[["top", "right"]].set_visible(False)


def save_plot(path: str) -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    panels = figure.subplots(len(SCHEMES), len(HOSTS), sharex=True)
    for axes, search in zip(panels.flat, searches().values(), strict=True):
        _draw(axes, search)
    for axes in panels[-1]:
        axes.set_xlabel("The core's area, kGE")
    for axes in panels[:, 0]:
        axes.set_ylabel("Energy of a round trip, µJ")
    figure.suptitle(
        "Each chip at the supply where it takes least energy. All figures are modelled.", size=10
    )
    handles, labels = panels[0, 0].get_legend_handles_labels()
    legend_below(figure, handles, labels, len(labels))
    save_figure(path, figure)


PARTS: dict[str, Callable[[], str]] = {
    "design_answers": _answers,
    "least_area": functools.partial(_designs, "least_area"),
    "least_energy": functools.partial(_designs, "least_energy"),
    "design_flatness": _flatness,
    "design_choices": _choices,
    "design_verdicts": _verdicts,
    "design_generators": _generators,
    "design_space": _space,
}
