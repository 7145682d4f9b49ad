"""Builds an ELF file from C and assembly sources and the kit."""

import numbers
import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from immutabledict import immutabledict

from sapphire_sim.asm.c_header import to_header
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import Diagnostic, InputError, one_of, shown
from sapphire_sim.kit import files as kit
from sapphire_sim.kit.compilers import Compiler, find_compiler, run
from sapphire_sim.kit.programs import Defines, assembled, is_for_the_core, refuse_stale
from sapphire_sim.support import bundle, disk, limits

SOURCE_SUFFIXES = (".c", ".S", ".s")

_NO_DEFINES: Defines = immutabledict()

# -fno-builtin gives the code of -ffreestanding, but a main that ends without `return` gives 0.
_FLAGS = ("-Os", "-g", "-fno-builtin", "-ffunction-sections", "-fdata-sections")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_OVERFLOW = re.compile(r"region [`'](code|data)':? overflowed by (\d+) byte")
_PREREQUISITE = re.compile(r"(?:\\[ #]|\S)+")


class Build(NamedTuple):
    elf: bytes
    compiler: str  # its name and version
    flags: tuple[str, ...]
    warnings: str
    files: tuple[str, ...]  # These are the user's sources, and the headers that they include.


class _Refusal(InputError):
    """A failure that ends with the compiler's own messages, which keep their lines."""

    def __init__(self, message: str, messages: str) -> None:
        super().__init__(message)
        self.args, self._messages = (message, messages), messages  # Pickling passes `args`.

    def __str__(self) -> str:
        return f"{self._messages}{Diagnostic('error', self.message)}"


def build(
    sources: Sequence[str],
    *,
    chip: Chip,
    memory_kb: tuple[int, int] | None = None,
    defines: Defines = _NO_DEFINES,
    cflags: Sequence[str] = (),
    cc: str | None = None,
    shipped: bool = False,
) -> Build:
    """Compiles sources and links them with the kit. Without a main, every global is kept.

    Sapphire assembly among them, such as prog.s, becomes the prog.h that the C may include.
    A file that is `shipped` names its sources from the package's root, and is compressed.
    """
    for_the_core = [source for source in _checked(sources) if is_for_the_core(source)]
    sources = [source for source in sources if source not in for_the_core]
    if not sources:
        raise InputError(
            f"{for_the_core[0]} is Sapphire assembly, as it has no directive such as .globl: "
            f"give it with the C that loads it, or run it with `sapphire-sim run {for_the_core[0]}`"
        )
    own_flags = (*(_define_flag(*each) for each in defines.items()), *cflags)
    programs = assembled(for_the_core, defines, chip)
    compiler, memory_kb = find_compiler(cc), memory_kb or chip.memory_kb
    with tempfile.TemporaryDirectory(prefix="sapphire-") as temporary:
        folder = Path(temporary)
        for name, text in kit.generated(chip, memory_kb).items():
            disk.write_bytes(folder / name, text.encode())
        for name, program in programs.items():
            disk.write_bytes(folder / "include" / name, to_header(program, name))
        objects, warnings = _compile(compiler, sources, own_flags, folder, shipped)
        own_objects = objects[: len(sources)]
        headers = [
            name
            for each in own_objects
            for name in _included(each.with_suffix(".d"))
            if not any(map(Path(name).is_relative_to, (folder, kit.FOLDER)))
        ]
        refuse_stale(headers, programs)
        _keep_a_library(own_objects, folder / kit.LINKER_SCRIPT)
        compressing = ["-Wl,--compress-debug-sections=zlib"] * shipped
        elf, said = _link(compiler, objects, [*cflags, *compressing], folder, memory_kb)
    flags = (*compiler.target, *_FLAGS, *own_flags)
    cautions = "".join(f"{each}\n" for program in programs.values() for each in program.warnings)
    files = [*sources, *headers, *(name for each in programs.values() for name in each.files)]
    return Build(elf, compiler.name, flags, cautions + warnings + said, (*dict.fromkeys(files),))


def _checked(sources: Sequence[str]) -> list[str]:
    if not sources:
        raise InputError("there is no source file to build")
    for source in sources:
        if Path(source).suffix not in SOURCE_SUFFIXES:
            raise InputError(f"cannot compile {source}: a source ends in {one_of(SOURCE_SUFFIXES)}")
        disk.read_bytes(source, limits.WORD_FILE_BYTES)
    return list(sources)


def _define_flag(name: object, value: object) -> str:
    if not isinstance(name, str) or not _IDENTIFIER.fullmatch(name):
        raise InputError(f"cannot define {shown(name)}: it is not a name in C")
    if value is None:
        return f"-D{name}"
    if not isinstance(value, (str, numbers.Integral)):
        raise InputError(f"cannot define '{name}': give a whole number or text, not {shown(value)}")
    return f"-D{name}={value if isinstance(value, str) else int(value)}"


def _compile(
    compiler: Compiler,
    sources: Sequence[str],
    own_flags: Sequence[str],
    folder: Path,
    shipped: bool,
) -> tuple[list[Path], str]:
    """Gives the objects of the sources and then of the kit, and the warnings."""
    common = [*compiler.command, *compiler.target, *_FLAGS]
    root = "." if shipped else bundle.ROOT
    common += _portable_paths(compiler) if shipped else []
    common += [f"-fdebug-prefix-map={folder}={root}/{kit.FOLDER.relative_to(bundle.ROOT)}"]
    includes = [f"-I{each / 'include'}" for each in (folder, kit.FOLDER)]
    # The user's names and dialect are not the kit's, so it takes only their optimisation.
    kit_flags = [flag for flag in own_flags if flag.startswith("-O")] + includes
    jobs = [(source, [*own_flags, *includes]) for source in sources]
    jobs += [(str(source), kit_flags) for source in sorted(kit.FOLDER.glob("*.[cS]"))]
    objects = [folder / f"{index}.o" for index in range(len(jobs))]
    commands = [
        [*common, *flags, *_dependency_flags(source, out), "-c", _operand(source), "-o", str(out)]
        for (source, flags), out in zip(jobs, objects, strict=True)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(run, commands))
    for (source, _), (succeeded, said), out in zip(jobs, outcomes, objects, strict=True):
        if not succeeded or not out.exists():
            raise _Refusal(f"{compiler.name} cannot compile {source}", said)
    return objects, "".join(said for _, said in outcomes)


def _portable_paths(compiler: Compiler) -> list[str]:
    """Gives the flags that keep the folders of the package and of the compiler out of the file."""
    headers = run([*compiler.command, "-print-file-name=include"])[1].strip()
    flags = [f"-f{kind}-prefix-map={bundle.ROOT}=." for kind in ("debug", "macro")]
    return [*flags, f"-fdebug-prefix-map={headers}=compiler/include"]


def _operand(path: str) -> str:
    """Keeps a file's name from being read as an option, or as a file of options."""
    return os.path.join(".", path) if path.startswith(("-", "@")) else path


def _dependency_flags(source: str, out: Path) -> list[str]:
    plain_assembly = source.endswith(".s")
    return [] if plain_assembly else ["-MMD", "-MT", "object", "-MF", str(out.with_suffix(".d"))]


def _included(rule: Path) -> list[str]:
    """Reads the files of a rule that the compiler wrote for make."""
    text = os.fsdecode(rule.read_bytes()) if rule.exists() else ""
    names = (re.sub(r"\\([ #])|\$(\$)", r"\1\2", each) for each in _PREREQUISITE.findall(text))
    return [name for name in names if os.path.isfile(name)]


def _keep_a_library(objects: Sequence[Path], script: Path) -> None:
    """Without a main or a _start, nothing would be in use, and the linker would drop it all."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    names = []
    for path in objects:
        with path.open("rb") as file:
            try:
                table = ELFFile(file).get_section_by_name(".symtab")
            except ELFError:  # Under -flto, clang's objects are bitcode.
                return
            if isinstance(table, SymbolTableSection):
                names += [
                    symbol.name
                    for symbol in table.iter_symbols()
                    if symbol["st_info"]["bind"] != "STB_LOCAL"
                    and symbol["st_shndx"] != "SHN_UNDEF"
                ]
    if "main" not in names and "_start" not in names:
        with script.open("a", encoding="utf-8") as text:
            text.writelines(f'EXTERN("{name}")\n' for name in names if _IDENTIFIER.fullmatch(name))


def _link(
    compiler: Compiler,
    objects: Sequence[Path],
    cflags: Sequence[str],
    folder: Path,
    memory_kb: tuple[int, int],
) -> tuple[bytes, str]:
    elf, script = folder / "firmware.elf", folder / kit.LINKER_SCRIPT
    command = [*compiler.command, *compiler.target, "-Os", "-g", "-nostdlib", "-static"]
    command += ["-T", str(script), "-Wl,--gc-sections", *map(str, objects), *cflags]
    succeeded, said = run([*command, *compiler.linking, "-o", str(elf)])
    said = said.replace(f"{folder}{os.sep}", "")
    if succeeded and elf.exists():
        return elf.read_bytes(), said
    if overflows := _OVERFLOW.findall(said):
        raise InputError(_too_large(overflows, memory_kb))
    raise _Refusal(f"{compiler.name} cannot link the firmware", said)


def _too_large(overflows: Sequence[tuple[str, str]], memory_kb: tuple[int, int]) -> str:
    clauses, enough = [], []
    for memory, size_kb in zip(("code", "data"), memory_kb, strict=True):
        excess = max((int(count) for name, count in overflows if name == memory), default=0)
        if excess:
            clauses.append(f"its {memory} is {excess:,} bytes over {size_kb:,} KB")
        # Data that just fits would leave the stack no room.
        enough.append(size_kb + -(-excess // 1024) + (4 if excess and memory == "data" else 0))
    return (
        f"the firmware does not fit: {' and '.join(clauses)}. "
        f"Make it smaller, or try a larger chip with --memory-kb {enough[0]},{enough[1]}, "
        "or on a variant with host_code_kb and host_data_kb"
    )
