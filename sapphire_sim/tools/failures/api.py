"""`sapphire_sim.failures`."""

import functools
from typing import TYPE_CHECKING, Any

from sapphire_sim.errors import InputError
from sapphire_sim.report.chip import on_chip
from sapphire_sim.report.result import Report, report_of
from sapphire_sim.support import limits
from sapphire_sim.support.arguments import whole_number
from sapphire_sim.targets.base import warn_in_python
from sapphire_sim.targets.resolve import TargetOption, from_python
from sapphire_sim.tools.failures import report
from sapphire_sim.tools.failures.study import Study, confidence_level, runs_to_measure, study_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SETTINGS = ("chip", "defines", "cdt", "sampling", "seed", "max_instructions")


def failures(
    target: TargetOption,
    *,
    computed: bool = False,
    iterations: int | None = None,
    confidence: float = 95,
    jobs: int = 1,
    scheduler: str | None = None,
    **settings: Any,
) -> Report:
    """Finds how often a KEM, or a program that runs `encode_compare`, fails to decrypt.

    It counts the failures in 1,000 `iterations`. With `computed` it convolves a KEM's noise for
    `log2_rate` instead, or as well if `iterations` is given. The further keywords are `chip`,
    `defines`, `seed`, a scheme's `sampling`, and a program's `cdt` and `max_instructions`.
    """
    level = confidence_level(confidence, "`confidence`")
    if iterations is not None:
        iterations = whole_number("iterations", iterations, 1, limits.ITERATIONS)
    (resolved,) = from_python([target], settings)
    for name in settings.keys() - _SETTINGS:
        raise InputError(f"`{name}` changes no failure rate, so failures does not take it")
    study = study_of(
        resolved,
        iterations=runs_to_measure(iterations, computed),
        computed=computed,
        confidence=level,
        jobs=jobs,
        scheduler=scheduler,
        warn=warn_in_python,
    )
    return report_of(
        json_text=report.failures_json(study),
        text=report.failures_text(study),
        rows=[report.failures_row(study)],
        caption=f"Decryption failures of {study.subject}{on_chip(study.chip)}",
        draw=functools.partial(_figure, study),
        notes=report.failures_notes(study),
        inputs=resolved.input_files(),
    )


def _figure(study: Study) -> "Figure":
    from sapphire_sim.tools.failures.plot import failures_figure

    return failures_figure(study)
