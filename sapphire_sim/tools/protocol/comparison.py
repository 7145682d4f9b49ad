"""Several schemes side by side, and their duty cycles: as text, CSV and LaTeX."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sapphire_sim.errors import printable
from sapphire_sim.protocols.user_scheme import OWN_SAMPLING
from sapphire_sim.report import tables
from sapphire_sim.report.chip import chip_cells
from sapphire_sim.report.json_report import known
from sapphire_sim.report.text import (
    aligned,
    energy_range_text,
    energy_text,
    point_text,
    power_text,
    time_text,
    wrapped,
)
from sapphire_sim.targets.round_trips import FIGURES, RoundTrips
from sapphire_sim.tools.protocol import duty_cycle
from sapphire_sim.tools.protocol.duty_cycle import Budget, Duty
from sapphire_sim.tools.protocol.table import mean_cycles
from sapphire_sim.tools.protocol.text_report import caveats, moduli_notes, verdict

_DAYS_IN_A_YEAR = 365.25
# A page has room for these columns of the CSV, each with its key in LaTeX and its divisor.
_PRINTED = {
    "cycles": ("cycles", 1),
    "time_us": ("time_ms", 1000),
    "energy_nj": ("energy_uj", 1000),
    "highest_energy_nj": ("at_most_uj", 1000),
    "mean_power_uw": ("mean_power_uw", 1),
    "battery_days": ("battery_days", 1),
}


class Comparison(NamedTuple):
    studies: Sequence[RoundTrips]
    duty: Duty | None = None

    @property
    def budgets(self) -> list[Budget]:
        """The duty cycle of each study, if one was asked for."""
        return [duty_cycle.budget(self.duty, study) for study in self.studies] if self.duty else []

    @property
    def labels(self) -> list[str]:
        """A name for each study. It says how the scheme was run only if that tells two apart."""
        titles = self._titles
        return [
            printable(f"{title}, {study.scheme.way}" if titles.count(title) > 1 else title)
            for study, title in zip(self.studies, titles, strict=True)
        ]

    @property
    def _titles(self) -> list[str]:
        """A copy of a user's file has the same class, so the file's name is then added."""
        named = {(study.scheme.title, study.target.name) for study in self.studies}
        shared = Counter(title for title, _ in named)
        return [
            f"{title} ({study.target.name})" if shared[title] > 1 and is_own else title
            for study in self.studies
            for title, is_own in [(study.scheme.title, study.scheme.sampling == OWN_SAMPLING)]
        ]

    @property
    def conditions(self) -> str:
        first = self.studies[0]
        ways = {study.scheme.way for study in self.studies if study.scheme.sampling != OWN_SAMPLING}
        way, aside = f"{ways.pop()}, " if len(ways) == 1 else "", ""
        if way and any(study.scheme.sampling == OWN_SAMPLING for study in self.studies):
            way, aside = "", f" (built-in schemes: {way.removesuffix(', ')})"
        means = f", means of {first.iterations:,}" if first.iterations > 1 else ""
        points = dict.fromkeys(point_text(study.target.point) for study in self.studies)
        text = f"{way}at {' and at '.join(points)}{means}{aside}"
        return text[0].upper() + text[1:]

    def _failures(self) -> list[str]:
        pairs = zip(self.labels, self.studies, strict=True)
        return [f"{label}: {verdict(study)}" for label, study in pairs if study.mismatches]

    def _caveats(self) -> list[str]:
        notes = dict.fromkeys(note for study in self.studies for note in caveats(study))
        return [*notes, *moduli_notes(self.studies)]

    def text(self) -> str:
        rows = [["Scheme", "Step", "Cycles", "Core alone", "Time", "Energy", "Basis"]]
        for label, study in zip(self.labels, self.studies, strict=True):
            for name, step in study.steps.items():
                core = step.cycles_by_part.get("core")
                cycles = mean_cycles(step), f"{core.mean:,.0f}" if core else ""
                energy = _energy(step.mean("energy_nj"), step.energy_range_nj)
                cells = *cycles, time_text(step.mean("time_us")), energy, study.target.basis
                rows.append([label * (name == "keygen"), name, *cells])
        verdicts = self._failures() or ["MATCH: every round trip succeeds."]
        error = ", and ± is a standard error" * any("±" in row[2] for row in rows)
        notes = self._caveats()
        if standing := self.studies[0].target.parts.get("core"):
            notes.insert(0, f"The core's cycles are {standing}{error}.")
        else:
            rows = [[*row[:3], *row[4:]] for row in rows]
        return "\n".join(
            [
                *(self.conditions, "", *aligned(rows, left=(0, 1, len(rows[0]) - 1)), ""),
                *(*verdicts, *wrapped(notes), f"Seed: {self.studies[0].target.seed}"),
            ]
        )

    def duty_text(self) -> str:
        assert self.duty
        budgets = self.budgets
        heads = "Steps", "Handshake", "Busy, an hour", "Idle, an hour", "Mean power", "Battery life"
        rows = [["Scheme", *heads]]
        for label, each in zip(self.labels, budgets, strict=True):
            hourly = [each.per_hour * end for end in each.energy_range_nj or ()]
            powers = each.mean_power_range_uw or [each.mean_power_uw]
            lives = each.battery_range_days or [each.battery_days]
            cells = (
                "+".join(each.steps),
                _energy(each.energy_nj, each.energy_range_nj),
                _energy(1e6 * each.busy_energy_mj, hourly),
                energy_text(1e6 * each.idle_energy_mj),
                " to ".join(dict.fromkeys(map(_small_power_text, powers))),
                " to ".join(dict.fromkeys(map(_life_text, lives))),
            )
            rows.append([label, *cells])
        notes = wrapped(duty_cycle.assumptions(self.duty, budgets[0].idle_power_uw))
        return "\n".join([_rate_text(self.duty), "", *aligned(rows, left=(0, 1)), "", *notes])

    def _rows(self) -> Iterator[tuple[str, tables.Row]]:
        """Yields a row for each step, and one for each duty cycle's handshake, with its label."""
        budgets = iter(self.budgets)
        for label, title, study in zip(self.labels, self._titles, self.studies, strict=True):
            scheme, target = study.scheme, study.target
            handshake = [_handshake_row(next(budgets))] if self.duty else []
            for row in *_step_rows(study), *handshake:
                yield label, {
                    "scheme": title, "step": row["step"], "basis": study.target.basis,
                    "sampling": scheme.sampling, "method": scheme.method, "host": scheme.host,
                    **chip_cells(target.accelerator),
                    "vdd": target.point.vdd, "fmhz": target.point.fmhz,
                    "iterations": study.iterations, "mismatches": study.mismatches,
                    "seed": target.seed,
                    **{f"{kind}_bytes": size for kind, size in scheme.sizes.items()},
                    **row,
                }  # fmt: skip

    def csv(self) -> bytes:
        return tables.csv_bytes(tables.to_csv([row for _, row in self._rows()]))

    def latex(self) -> bytes:
        rows = []
        for label, row in self._rows():
            names = {"scheme": label * (row["step"] == "keygen"), "step": row["step"]}
            figures = {
                printed: round(value) if key == "cycles" else value / divisor
                for key, (printed, divisor) in _PRINTED.items()
                if isinstance(value := row.get(key), (int, float))
            }
            rows.append({**names, "basis": row["basis"], **figures})
        notes = [f"{self.conditions}, with seed {self.studies[0].target.seed}."]
        notes += [*self._failures(), *self._caveats()]
        if self.duty:
            budgets = self.budgets
            kinds = " or ".join(dict.fromkeys("+".join(each.steps) for each in budgets))
            notes.append(f"{_rate_text(self.duty)}, each of {kinds}.")
            notes += duty_cycle.assumptions(self.duty, budgets[0].idle_power_uw)
            if any(each.energy_range_nj for each in budgets):
                notes.append("Firmware's mean power and battery life are for its least energy.")
        return tables.to_latex(rows, notes).encode(errors="replace")


def _step_rows(study: RoundTrips) -> list[tables.Row]:
    return [
        {
            "step": name,
            **{figure: known(step.mean(figure)) for figure in FIGURES},
            "cycles_standard_error": step.figures["cycles"].standard_error
            if study.iterations > 1
            else None,
            **{f"{part}_cycles": spread.mean for part, spread in step.cycles_by_part.items()},
            **({"highest_energy_nj": step.energy_range_nj[1]} if step.energy_range_nj else {}),
            **({"attempts": step.attempts.mean} if step.attempts.count else {}),
            **step.memory_bytes,
        }
        for name, step in study.steps.items()
    ]


def _handshake_row(budget: Budget) -> tables.Row:
    row = {key: value for key, value in budget._asdict().items() if "_range_" not in key}
    row |= {"step": "handshake", "steps": "+".join(budget.steps)}
    if budget.energy_range_nj and budget.mean_power_range_uw and budget.battery_range_days:
        row["highest_energy_nj"] = budget.energy_range_nj[1]
        row["highest_mean_power_uw"] = budget.mean_power_range_uw[1]
        row["shortest_battery_days"] = budget.battery_range_days[0]
    return row


def _rate_text(duty: Duty) -> str:
    return f"{duty.per_hour:,.10g} handshake{'s' * (duty.per_hour != 1)} an hour"


def _energy(energy_nj: float, ends: Sequence[float] | None) -> str:
    return energy_range_text(*ends) if ends else energy_text(energy_nj)


def _small_power_text(power_uw: float) -> str:
    return power_text(power_uw) if power_uw >= 1 else f"{1000 * power_uw:.2f} nW"


def _life_text(days: float | None) -> str:
    if days is None:
        return "no limit"
    if days < 2:
        return f"{24 * days:.3g} hours"
    return f"{days:.1f} days" if days < 1000 else f"{days / _DAYS_IN_A_YEAR:,.1f} years"
