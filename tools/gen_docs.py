#!/usr/bin/env python3
"""Rewrite the generated parts of the manual and the kit. A test fails while they are stale."""

import re
import statistics
from collections.abc import Callable
from pathlib import Path

import doc_accuracy
import doc_comparison
import doc_design
import doc_rivals
import doc_schemes
from doc_tables import table

import sapphire_sim
from sapphire_sim.chip import keys
from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Terms
from sapphire_sim.datapath.signals import Signal, signals_of
from sapphire_sim.isa import codec
from sapphire_sim.isa.rules import describe_allowed
from sapphire_sim.isa.spec import InstructionSpec, Kind, Operand
from sapphire_sim.isa.table import GROUPS, SPECS
from sapphire_sim.kit import files as kit
from sapphire_sim.soc.host.actions import ACTIONS
from sapphire_sim.support import bundle, limits
from sapphire_sim.tools.check.findings import KINDS
from sapphire_sim.tools.debug.shell import HELP
from sapphire_sim.tools.validate.plot import save_validation_plot

ROOT = Path(__file__).resolve().parent.parent
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.S)
_CONDITIONS = {"even_stages": "then, when L is even,", "same_bank": "within one bank"}


def formula_text(formula: Terms) -> str:
    terms = [
        (formula.per_butterfly, "(n/2)·L"),
        (formula.per_stage, "L"),
        (formula.per_table_entry, "entries·n"),
        (formula.per_coefficient, "n"),
        (formula.per_block, f"⌈n/{formula.block_words:g}⌉"),
        (formula.per_word, "W"),
    ]
    spelt = [
        name if factor == 1 else f"{name}/{1 / factor:g}" if factor < 1 else f"{factor:g}{name}"
        for factor, name in terms
        if factor
    ]
    return " + ".join([*spelt, f"{formula.fixed:g}"] if formula.fixed or not spelt else spelt)


def cycles_text(spec: InstructionSpec) -> str:
    extras = ["G(W)"] if spec.draws else []
    prefixes = {o.field.prefix for o in spec.operands if o.field and not o.optional}
    extras += [str(sapphire().prefix_load_cycles) for prefix in prefixes if prefix and prefix.loads]
    classes: dict[str, dict[str, None]] = {}
    for formula in sapphire().formulas[spec.name]:
        cycles = " + ".join([formula_text(formula.terms), *extras])
        text = f"{_CONDITIONS.get(formula.when, '')} {cycles}".strip()
        classes.setdefault(text, {})[formula.power_class] = None
    if list(classes) == ["0"]:
        return "0"
    return "; ".join(f"{text} ({', '.join(names)})" for text, names in classes.items())


def effects_text(spec: InstructionSpec) -> str:
    loaded = (o.field.prefix for o in spec.operands if o.field and not o.optional)
    writes = (*spec.writes, *{prefix.loads for prefix in loaded if prefix and prefix.loads})
    parts = [
        f"{verb} {', '.join(name.strip('{}') for name in names)}"
        for verb, names in (
            ("Reads", spec.reads),
            ("Writes", writes),
            ("**Clobbers**", spec.clobbers),
            ("Needs ungated", spec.units),
        )
        if names
    ]
    return "".join(f"{part}. " for part in parts) + "Opposite banks. " * spec.opposite_banks


def operand_text(operand: Operand) -> str | None:
    shown_in_syntax = operand.kind is Kind.KEYWORD and len(operand.allowed) <= 4
    if shown_in_syntax or operand.kind not in (Kind.NUMBER, Kind.KEYWORD):
        return None
    if operand.name in ("c0", "c1", "psi", "index", "m", "m0", "m1", "eta"):
        return None  # their ranges depend on the ring, and the text gives them
    optional = ", optional" if operand.optional else ""
    return f"`{operand.name}`: {describe_allowed(operand)}{optional}."


def instructions() -> str:
    sections = []
    for title, specs in GROUPS.items():
        rows = []
        for spec in specs:
            aliases = "".join(f" Also spelt `{alias}`." for alias in spec.mnemonics[1:])
            ranges = filter(None, map(operand_text, spec.operands))
            meaning = " ".join([spec.summary + aliases, *ranges])
            rows.append(
                [f"`{spec.usage()}`", meaning, effects_text(spec).strip(), cycles_text(spec)]
            )
        header = "Syntax", "Meaning", "Effects", "Cycles (class)"
        sections.append(f"## {title}\n\n{table(header, rows)}")
    return "\n".join(sections)


def field_text(operand: Operand) -> str:
    field = operand.field
    assert field is not None
    bits = f"{field.lsb + field.width - 1}:{field.lsb}" if field.width > 1 else str(field.lsb)
    prefix = f" of prefix {field.prefix.opcode:02X}" if field.prefix else ""
    return f"{operand.name} {bits}{prefix}"


def encoding() -> str:
    rows = []
    for spec in SPECS.values():
        if top := codec.top_bytes(spec):
            opcode = f"{top[0]:02X}" + (f"–{top[-1]:02X}" if len(top) > 1 else "")
            name = spec.usage() if spec.template or len(spec.operands) < 3 else spec.mnemonic
            if spec.mnemonics and "op" in spec.operand:
                name += f" {'|'.join(map(str, spec.operand['op'].allowed))}"
            rows.append([opcode, f"`{name}`", ", ".join(map(field_text, spec.operands))])
    return table(("Top byte", "Instruction", "Bits"), sorted(rows))


def limit_table() -> str:
    def mib(size: int) -> str:
        return f"{size >> 20} MiB"

    rows = {
        "Source, with its includes": mib(limits.SOURCE_BYTES),
        "Lines of code in a file": f"{limits.SOURCE_LINES:,}",
        "A statement, or a text": f"{limits.STATEMENT_CHARACTERS:,} characters",
        "After expansion": f"{limits.EXPANDED_LINES:,} lines, {mib(limits.EXPANDED_CHARACTERS)}",
        "Words (the chip holds 256; more warns)": f"{limits.PROGRAM_WORDS:,}",
        "Debug instructions": f"{limits.DEBUG_INSTRUCTIONS:,}",
        "Depth of includes, macros and loops; of blocks; of brackets": f"{limits.NESTING_DEPTH}",
        "Depth of an expression's operations": f"{limits.EXPRESSION_DEPTH}",
        "A constant, at every step; a seed": f"{limits.CONSTANT_BITS} bits",
        "A `.bin` or `.hex` file": mib(limits.WORD_FILE_BYTES),
        "An array file": mib(limits.ARRAY_FILE_BYTES),
        "A CDT": f"{limits.CDT_ENTRIES} entries, {mib(limits.CDT_FILE_BYTES)}",
        "Words that `bitlen` may make a sampler expect to draw": f"{limits.SAMPLER_WORDS:,}",
        "Instructions in a run (`--max-instructions`)": f"{limits.DEFAULT_MAX_INSTRUCTIONS:,}",
        "Iterations; of `run_batch`": f"{limits.ITERATIONS:,}; {limits.BATCH_ITERATIONS:,}",
        "Samples in a power trace": f"{limits.TRACE_SAMPLES:,}",
        "Processes (`--jobs`)": f"{limits.JOBS}",
        "A sweep": f"{limits.SWEEP_POINTS:,} points, {mib(limits.SWEEP_FILE_BYTES)} of JSON",
        "A known-answer file, and its contents if it is gzipped": mib(limits.KAT_FILE_BYTES),
        "A key, ciphertext, signature, message or context": mib(limits.STEP_FILE_BYTES),
        "Vectors for RTL": f"{limits.VECTOR_STEPS:,} steps, {limits.VECTOR_CHANGES:,} changes",
        "An ELF file": mib(limits.ELF_FILE_BYTES),
        "Each of the host's memories": f"{limits.HOST_MEMORY_KB:,} KB",
        "Instructions of firmware (`--max-instructions`)": f"{limits.DEFAULT_HOST_INSTRUCTIONS:,}",
        "Firmware's output, in JSON or in Python": mib(limits.FIRMWARE_OUTPUT_BYTES),
        "SHAKE or random bytes, from one call of a `Host`": mib(limits.HOST_OUTPUT_BYTES),
    }
    return table(("What", "At most"), rows.items())


def table_1() -> str:
    rows = []
    files: list[dict[str, object]] = [{} for _ in range(100)]
    for published in bundle.read_table("measurements/simulator_table1.csv"):
        name = published["protocol"].replace(".", "").replace("-", "_").lower()
        program = sapphire_sim.assemble(name, defines=[published["step"]])
        results = []
        for seed, saved in enumerate(files):
            result = sapphire_sim.run(program, vdd=0.68, seed=seed, free_rw=True, inputs=saved)
            saved.update(result.saved)
            results.append(result)
        row = [f"`{name}`", published["step"]]
        for figure, digits in ("cycles", 0), ("power_uw", 1), ("energy_nj", 1):
            mean = statistics.fmean(getattr(result, figure) for result in results)
            error = round(100 * (mean / float(published[figure]) - 1), 2) + 0
            row.append(f"{mean:,.{digits}f} ({error:+.2f}%)")
        rows.append(row)
    return table(("Program", "Step", "Cycles", "Power, µW", "Energy, nJ"), rows)


def host_actions() -> str:
    constants = {row["name"]: row for row in bundle.read_table("model/host.csv")}
    rows = [
        [
            f"`{name}`",
            action.meaning,
            f"`{action.part}`",
            f"{action.cycles:,g}",
            constants[name]["kind"] if name in constants else f"borrowed from `{action.priced_as}`",
            constants[action.power]["value"],
        ]
        for name, action in ACTIONS.items()
        if action.priced_as in constants  # The others are of variants.
    ]
    return table(("Action", "One of them is", "Part", "Cycles", "Standing", "mW (fitted)"), rows)


def finding_kinds() -> str:
    rows = ([f"`{kind}`", severity, meaning] for kind, (severity, meaning) in KINDS.items())
    return table(("Kind", "Severity", "Meaning"), rows)


def debugger_commands() -> str:
    return table(("Command", "Meaning"), ([f"`{usage}`", job] for usage, job in HELP.values()))


def signal_table() -> str:
    names: dict[Signal, list[str]] = {}
    for name, signal in signals_of(sapphire().design).items():
        names.setdefault(signal, []).append(f"`{name}`")
    rows = (
        [f"`{group}`", " to ".join(dict.fromkeys((each[0], each[-1]))), str(bits), meaning]
        for (group, bits, meaning), each in names.items()
    )
    return table(("Group", "Signal", "Bits", "Value"), rows)


def chip_keys() -> str:
    built = sapphire().design._asdict()
    rows = (
        [f"`{key}`", f"`{keys.value_text(built[key])}`", keys.describe_allowed(allowed), meaning]
        for key, (allowed, meaning) in keys.DESIGN_KEYS.items()
    )
    return table(("Key", "Sapphire's", "Allowed", "Meaning"), rows)


_PARTS: dict[str, Callable[[], str]] = (
    {
        part.__name__: part
        for part in (
            *(instructions, encoding, limit_table, table_1, host_actions),
            *(finding_kinds, debugger_commands, signal_table, chip_keys),
        )
    }
    | doc_accuracy.PARTS
    | doc_comparison.PARTS
    | doc_design.PARTS
    | doc_rivals.PARTS
    | doc_schemes.PARTS
)


def regenerated(text: str) -> str:
    return _GENERATED.sub(lambda match: f"{match[1]}\n{_PARTS[match[2]]()}\n{match[3]}", text)


def kit_files() -> dict[Path, str]:
    texts = kit.generated(sapphire())
    return {kit.FOLDER / name: text for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in kit_files().items():
        path.write_text(text, encoding="utf-8")
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        page.write_text(regenerated(page.read_text(encoding="utf-8")), encoding="utf-8")
    save_validation_plot(str(ROOT / "docs/accuracy.png"), doc_accuracy.results())
    doc_design.save_plot(str(ROOT / "docs/design-study.png"))
