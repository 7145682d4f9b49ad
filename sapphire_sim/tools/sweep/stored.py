"""A sweep as users keep it: JSON, which is also what it resumes from, and CSV.

Every later release must read each format version. tests/stored/ keeps a sample of each.
"""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, get_type_hints

from sapphire_sim.chip.basis import FIGURES
from sapphire_sim.chip.description import Setting
from sapphire_sim.chip.keys import find_key
from sapphire_sim.chip.rivals import Rival
from sapphire_sim.errors import InputError
from sapphire_sim.protocols.base import basis_of
from sapphire_sim.report import tables
from sapphire_sim.report.chip import chip_json
from sapphire_sim.support import disk, limits
from sapphire_sim.support.text import decode_text
from sapphire_sim.targets.base import define_cells
from sapphire_sim.tools.sweep.chips import Chips, Settings, Variant, key_of
from sapphire_sim.tools.sweep.grid import Grid, Key, defines_key
from sapphire_sim.tools.sweep.points import (
    AREA_FIELDS,
    FIRMWARE_FIELDS,
    Point,
    cheapest,
    points_of,
    smallest,
)
from sapphire_sim.tools.sweep.runs import COMPUTED_FIELDS, SIZE_FIELDS, Run, Study
from sapphire_sim.version import VERSION

FORMAT, FORMAT_VERSION = "sapphire-sim sweep", 2

# A scheme's sweep from before there was a choice does not state these.
_USUAL = {"method": "ours", "host": "python"}


class Sweep(NamedTuple):
    study: Study
    grid: Grid
    deadline_us: float | None
    runs: dict[Key, Run]  # by case; those of earlier grids are kept too
    computed: bool = False  # Its runs have sizes and failure rates.

    @property
    def has_variants(self) -> bool:
        return bool(self.grid.chips.values)

    @property
    def has_areas(self) -> bool:
        return self.has_variants and not self.grid.chips.are_rivals

    @property
    def version(self) -> int:
        """The oldest format that holds it. A reader of version 1 takes every chip for Sapphire."""
        as_built = key_of({})
        return 2 if self.has_variants or any(chip != as_built for _, chip in self.runs) else 1

    @property
    def is_firmware(self) -> bool:
        return "firmware" in (self.study.kind, self.study.host)

    @property
    def basis(self) -> str | None:
        """The kind of its figures. A program has no host, and so none."""
        if self.study.kind == "program":
            return None
        if rivals := self.grid.rivals():
            return max(rivals, key=lambda rival: len(rival.extrapolations)).basis
        host = "firmware" if self.is_firmware else self.study.host
        is_variant = self.grid.defines or any(chip.changes for chip in self.grid.chips.possible)
        return basis_of(self.study.method, host, is_variant=bool(is_variant))

    @property
    def columns(self) -> list[str]:
        """The fields of a point that a table shows. Some are there only if they say something."""
        absent = FIRMWARE_FIELDS * (not self.is_firmware) + COMPUTED_FIELDS * (not self.computed)
        absent += ("defines", "chip", *AREA_FIELDS * (not self.has_areas))
        absent += ("extrapolated",) * (not self.grid.chips.are_rivals)
        return [name for name in Point._fields if name not in absent]

    def points(self) -> list[Point]:
        return points_of(self.grid, self.runs, self.deadline_us)

    def runs_in_grid(self) -> list[Run]:
        keys = (case.key for case in self.grid.cases())
        return [self.runs[key] for key in keys if key in self.runs]


def to_json(sweep: Sweep, points: list[Point]) -> str:
    grid, chips = sweep.grid, sweep.grid.chips
    bests = {"cheapest": cheapest(points), "smallest": smallest(points)}
    document = {
        "format": FORMAT,
        "schema": sweep.version,
        "written_by": VERSION,
        **sweep.study._asdict(),
        "basis": sweep.basis,
        "chip": (only := grid.only_chip) and chip_json(only),
        "chips": [_described(variant) for variant in chips.variants],
        "grid": {"vdd": grid.vdds, "fmhz": grid.fmhzs, "defines": grid.defines}
        | ({"chip": chips.values} if sweep.has_variants else {}),
        "deadline_us": sweep.deadline_us,
        "computed": sweep.computed,
        "complete": all(case.key in sweep.runs for case in grid.possible_cases()),
        **{name: best and best._asdict() for name, best in bests.items()},
        "points": [point._asdict() for point in points],
        "runs": list(_stored_runs(sweep)),
    }
    return json.dumps(document, indent=1)


def _described(variant: Variant) -> dict[str, Any]:
    if isinstance(variant.chip, Rival):  # Its build may differ from point to point.
        return {"settings": variant.settings}
    said = chip_json(variant.chip) if variant.chip else {"reason": variant.reason}
    return {"settings": variant.settings, **said}


def _stored_runs(sweep: Sweep) -> Iterator[dict[str, Any]]:
    """Yields each run once, with all the chips that have its figures."""
    served = defaultdict(list)
    for (_, chip), run in sweep.runs.items():
        served[id(run)].append(json.loads(chip))
    for number, run in {id(run): run for run in sweep.runs.values()}.items():
        yield run._asdict() | {"chips": served[number]}


def to_csv(sweep: Sweep, points: Iterable[Point]) -> bytes:
    study = sweep.study
    about = {"format_version": sweep.version, "target": study.target}
    about |= {name: getattr(study, name) for name in ("sampling", "step", "iterations", "seed")}
    ways = {
        name: way
        for name, usual in _USUAL.items()
        if (way := getattr(study, name)) not in (None, usual)
    }
    rows = [
        about | row | ways for row in rows_of(sweep, points, sweep.columns, sweep.grid.chips.values)
    ]
    return tables.csv_bytes(tables.to_csv(rows))


def rows_of(
    sweep: Sweep, points: Iterable[Point], columns: Iterable[str], keys: Iterable[str]
) -> Iterator[dict[str, Any]]:
    """Yields a row for each point, with those of its fields and of its chip's keys."""
    cells = {}
    for settings, key, chip, _ in sweep.grid.chips.variants:
        bases = chip_json(chip)["basis"] if chip else dict.fromkeys(FIGURES)
        cells[key] = (
            {f"chip_{name}": settings.get(name) for name in keys},
            {"scope": chip.SCOPE}
            if isinstance(chip, Rival)
            else {f"{figure}_basis": basis for figure, basis in bases.items() if sweep.has_areas},
        )
    for settings, its in itertools.groupby(points, lambda point: point.chip):
        first, last = cells[key_of(settings)]
        for point in its:
            figures = {name: getattr(point, name) for name in columns}
            yield define_cells(point.defines) | first | figures | last


def save(stem: str, sweep: Sweep) -> None:
    points = sweep.points()
    disk.write_bytes(f"{stem}.json", (to_json(sweep, points) + "\n").encode())
    disk.write_bytes(f"{stem}.csv", to_csv(sweep, points))


def load(path: str) -> Sweep:
    text = decode_text(disk.read_bytes(path, limits.SWEEP_FILE_BYTES), path)
    try:
        document = json.loads(text.lstrip("\ufeff").rstrip("\x1a"), parse_constant=_refuse)
        if document["format"] != FORMAT:
            _refuse(document["format"])
        if document["schema"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {document['schema']}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade sapphire-sim"
            )
        return _from_document(document)
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:120]
        message = f"{path} is not the JSON file of a sweep, or is damaged ({cause})"
        raise InputError(message) from None


def _refuse(what: object) -> None:
    raise ValueError(f"it holds {what!r}")


def _typed(value: Any, kind: Any) -> Any:
    """Checks a stored value's type. A whole float may have been written as an integer."""
    if not isinstance(value, (int, float) if kind is float else kind):
        _refuse(value)
    if kind is float and not math.isfinite(value):
        _refuse(value)
    return value


def _setting(key: str, value: Any) -> Setting:
    """Checks only the key and the type, since a grid may hold a value that no chip can have."""
    try:
        if key != "name" and find_key(key)[0] != key:
            _refuse(key)
    except InputError:
        raise ValueError(f"this release knows no chip's key {key!r}") from None
    setting: Setting = _typed(value, float if isinstance(value, float) else int | str)
    return setting


def _settings(stored: dict[str, Any]) -> Settings:
    return {key: _setting(key, value) for key, value in stored.items()}


def _runs(stored: Iterable[dict[str, Any]]) -> Iterator[tuple[Key, Run]]:
    for each in stored:
        run = _run(each)
        for chip in _typed(each.get("chips", [{}]), list):
            yield (defines_key(run.defines), key_of(_settings(chip))), run


def _run(stored: dict[str, Any]) -> Run:
    kinds = dict.fromkeys(("cycles", "most_cycles", "charge_ua_cycles"), float)
    plain = {"fingerprint": str, "error": str, "mismatches": int, **kinds}
    later: dict[str, type] = {
        "highest_charge_ua_cycles": float,
        "log2_rate": float,
        "never_fails": bool,
    }
    later |= dict.fromkeys(("code_bytes", "data_bytes", *SIZE_FIELDS), int)
    run = Run(
        defines={name: _typed(each, int | str | None) for name, each in stored["defines"].items()},
        estimated_moduli=tuple(_typed(q, int) for q in stored["estimated_moduli"]),
        warnings=tuple(_typed(warning, str) for warning in stored["warnings"]),
        chip=_settings(stored.get("chip", {})),
        digests={name: _typed(each, str) for name, each in stored.get("digests", {}).items()},
        **{name: _typed(stored[name], kind) for name, kind in plain.items()},
        **{
            name: _typed(stored[name], kind)
            for name, kind in later.items()
            if stored.get(name) is not None
        },
    )
    charge = 1 if "design" in run.chip else run.charge_ua_cycles  # A rival has no currents.
    if not run.error and min(run.cycles, run.most_cycles, charge) < 1:
        _refuse(run)
    if run.never_fails is not None and not _has_a_whole_rate(run):
        _refuse(run)
    return run


def _has_a_whole_rate(run: Run) -> bool:
    if not all(0 < (getattr(run, name) or 0) < 1 << 53 for name in SIZE_FIELDS):
        return False
    return run.never_fails == (run.log2_rate is None) and (run.log2_rate or 0) <= 0


def _from_document(document: dict[str, Any]) -> Sweep:
    document = (_USUAL if document["kind"] == "protocol" else dict.fromkeys(_USUAL)) | document
    axes, deadline = document["grid"], document["deadline_us"]
    grid = Grid(
        [
            vdd if vdd is None and "design" in axes["chip"] else _typed(vdd, float)
            for vdd in axes["vdd"]
        ],
        [None if fmhz is None else _typed(fmhz, float) for fmhz in axes["fmhz"]],
        {
            name: [_typed(value, int | str | None) for value in _typed(values, list)]
            for name, values in axes["defines"].items()
        },
        # Version 1 knows only Sapphire as built, which has no keys.
        Chips(
            {
                key: [_setting(key, value) for value in _typed(values, list)]
                for key, values in axes.get("chip", {}).items()
            },
            target=_typed(document["target"], str),
        ),
    )
    grid.check_size()
    if not all((grid.vdds, grid.fmhzs, *grid.defines.values())) or not grid.chips.possible:
        _refuse(grid)
    return Sweep(
        Study(*(_typed(document[name], kind) for name, kind in get_type_hints(Study).items())),
        grid,
        None if deadline is None else _typed(deadline, float),
        dict(_runs(document["runs"])),
        _typed(document.get("computed", False), bool),
    )
