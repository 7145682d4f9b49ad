"""One step on files, as text and as JSON. Neither shows a secret, or a seed that was not given."""

from sapphire_sim.errors import printable
from sapphire_sim.report.constant_time import constant_time_lines
from sapphire_sim.report.text import energy_range_text, energy_text, wrapped
from sapphire_sim.tools.protocol.json_report import round_trips_json
from sapphire_sim.tools.protocol.key_files import words
from sapphire_sim.tools.protocol.one_step import OneStep, StepFile
from sapphire_sim.tools.protocol.text_report import caveats, cost_lines, moduli_notes

_FORM_NAMES = {"raw": "raw", "hex": "hexadecimal", "der": "DER", "pem": "PEM"}
_KEY_FORM_NAMES = {"seed": "as a seed", "expanded": "expanded", "both": "as a seed and expanded"}


def _file_lines(kind: str, file: StepFile) -> list[str]:
    size = f"{file.size_bytes:,} byte{'s' * (file.size_bytes != 1)}"
    if file.path is None:
        return [f"Took the {kind} as text, since no file has that name ({size})."]
    form = [_FORM_NAMES[file.form], *([_KEY_FORM_NAMES[file.key_form]] if file.key_form else [])]
    verb, side = ("Wrote", "to") if file.written else ("Read", "from")
    lines = [f"{verb} the {words(kind)} {side} {file.path} ({', '.join([*form, size])})."]
    return lines + [f"Kept the earlier {file.path} as {file.kept_as}."] * bool(file.kept_as)


def step_text(done: OneStep) -> str:
    study, notes = done.study, []
    lines = [*cost_lines(study), ""]
    lines += [line for kind, file in done.files.items() for line in _file_lines(kind, file)]
    if done.valid:
        lines.append("VALID: the signature verifies.")
    elif done.valid is not None:
        lines.append(f"INVALID: {done.reason or 'the signature does not verify'}.")
    if cost := done.expansion:
        ends = cost.energy_range_nj
        energy = energy_range_text(*ends) if ends else energy_text(cost.energy_nj)
        notes.append(
            f"Making the key from its seed took a further {cost.cycles:,} cycles and {energy}."
        )
    lines += wrapped([*notes, *caveats(study), *moduli_notes([study])])
    if done.seed is not None:
        lines.append(f"Seed: {done.seed}. Anyone who knows it can repeat this step's random bytes.")
    return "\n".join([*map(printable, lines), *constant_time_lines(study.constant_time)])


def step_json(done: OneStep) -> dict[str, object]:
    report = round_trips_json(done.study)
    del report["matches"], report["mismatches"]
    files = {kind: file._asdict() for kind, file in done.files.items()}
    report |= {"seed": done.seed, "step": done.step, "files": files}
    if done.valid is not None:
        report |= {"valid": done.valid, "reason": done.reason}
    if cost := done.expansion:
        figures = "cycles", "time_us", "energy_nj", "energy_range_nj"
        report["key_expansion"] = {name: getattr(cost, name) for name in figures}
    return report
