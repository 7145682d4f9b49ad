"""The text of each file. docs/rtl.md describes the format, and users' testbenches rely on it."""

import hashlib
import json
from collections.abc import Iterator

from sapphire_sim.asm import word_files
from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.errors import printable
from sapphire_sim.report.chip import chip_notes
from sapphire_sim.report.text import wrapped
from sapphire_sim.runner.runner import place_with_call
from sapphire_sim.tools.vectors.places import first_places
from sapphire_sim.tools.vectors.recorder import Recorder

FORMAT_VERSION = 1
OPENING = "// sapphire-sim vectors "  # Each file of any version starts so.
FILES = ("program.hex", "state.hex", "steps.hex", "changes.hex", "source.txt", "vectors.vh")

_HOSTS_KEYS = ("dma", "host_code_kb", "host_data_kb")


def files_of(run: Recorder, seed: int) -> dict[str, bytes]:
    """Gives the contents of `FILES`. Their first line has an id, which tells two exports apart."""
    program = run.program
    source = list(_source_lines(program))
    bodies = [
        word_files.to_hex(program).decode().splitlines(),
        [f"{value:08x}" for value in run.state_before],
        ["// position_address_words_changes_cycles_total", *_step_lines(run)],
        ["// place_count_value", *_change_lines(run)],
        source,
        list(_parameters(run, seed, max(len(line.encode()) for line in source) + 1)),
    ]
    texts = ["\n".join([*lines, ""]) for lines in bodies]
    identity = hashlib.sha256("".join(texts).encode()).hexdigest()[:8]
    texts[-1] += f"localparam ID = 32'h{identity};\n"
    first = f"{OPENING}{FORMAT_VERSION}, id {identity}, chip {json.dumps(program.chip.name)}\n"
    return {name: (first + text).encode() for name, text in zip(FILES, texts, strict=True)}


def _step_lines(run: Recorder) -> Iterator[str]:
    total = 0
    for position, words, changes, cycles in run.steps:
        total += cycles
        address = run.program.statements[position].address
        yield f"{position:04x}_{address:04x}_{words:x}_{changes:03x}_{cycles:012x}_{total:016x}"


def _change_lines(run: Recorder) -> Iterator[str]:
    for first, count, value in run.changes:
        yield f"{first:05x}_{count:03x}_" + ("x" * 8 if value is None else f"{value:08x}")


def _source_lines(program: ObjectCode) -> Iterator[str]:
    for position, location in enumerate(program.locations):
        yield printable(f"{place_with_call(location)}: {program.spell(position)}")


def _parameters(run: Recorder, seed: int, source_bytes: int) -> Iterator[str]:
    program, chip = run.program, run.program.chip
    design = chip.design._asdict()
    parameters = {
        "FORMAT": FORMAT_VERSION,
        "WORD_FORMAT": word_files.format_version(program),
        "CHIP": chip.name,
        **{key.upper(): value for key, value in design.items() if key not in _HOSTS_KEYS},
        **{f"PLACE_{name.upper()}": place for name, place in first_places(chip).items()},
        "PLACES": len(run.state_before),
        "WORDS": len(program.words),
        "STEPS": len(run.steps),
        "CHANGES": len(run.changes),
        "SOURCE_BYTES": source_bytes,
    }
    # The bar keeps a user's name from starting a comment, where tools look for their directives.
    notes = wrapped([f"A run of {program.name}, with seed {seed}.", *chip_notes(chip)])
    yield from (f"// | {line}" for line in notes)
    for name, value in parameters.items():
        yield f"localparam {name} = {_string(value) if isinstance(value, str) else int(value)};"


def _string(text: str) -> str:
    """Gives a Verilog string. A byte that could end it or start a macro is written in octal."""
    plain = (set(range(32, 127)) - set(b'"\\`')).__contains__
    data = printable(text).encode()
    return '"' + "".join(chr(byte) if plain(byte) else f"\\{byte:03o}" for byte in data) + '"'
