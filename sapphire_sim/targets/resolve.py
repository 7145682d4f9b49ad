"""Decides, in this one place, which kind of target a name stands for.

A kind is imported only when it is chosen, so that a program does not wait for all the schemes.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sapphire_sim.asm.loader import Source, is_source_text
from sapphire_sim.asm.program import Program
from sapphire_sim.chip.reading import accelerator_from
from sapphire_sim.errors import InputError, did_you_mean, one_of, shown
from sapphire_sim.runner.entropy import choose_seed
from sapphire_sim.soc.riscv.elf import MAGIC
from sapphire_sim.support import bundle, disk
from sapphire_sim.support.arguments import compiler_flags, texts
from sapphire_sim.support.class_files import names_a_file
from sapphire_sim.targets.base import OWN_OPTIONS, Target
from sapphire_sim.targets.program import ProgramTarget

if TYPE_CHECKING:
    from sapphire_sim.protocols.interface import ThreeSteps

TargetOption = Program | Source | type["ThreeSteps"]

_KINDS_OWN = {option for options in OWN_OPTIONS.values() for option in options}
_SHARED = ("vdd", "fmhz", "seed", "defines", "chip")


def _is_firmware(name: str) -> bool:
    """Says whether a file is an ELF file or C. Assembly alone is taken for the core's."""
    if not os.path.isfile(name):
        return False
    return name.endswith((".c", ".elf")) or disk.first_bytes(name, len(MAGIC)) == MAGIC


def kind_of(name: str) -> type[Target]:
    """Gives the kind of target that a name stands for, and runs nothing. A file comes first.

    `newhope_512` is a bundled program, and `NewHope-512` is a scheme.
    """
    if not names_a_file(name):
        if _is_firmware(name):
            from sapphire_sim.targets.firmware import FirmwareTarget

            return FirmwareTarget
        if os.path.isfile(name) or ("-" not in name and bundle.find_program(name)):
            return ProgramTarget
    from sapphire_sim.protocols import catalogue
    from sapphire_sim.targets.scheme import SchemeTarget
    from sapphire_sim.targets.user_scheme import UserSchemeTarget

    if names_a_file(name):
        return UserSchemeTarget
    if catalogue.is_name(name):
        return SchemeTarget
    if bundle.find_program(name):
        return ProgramTarget
    if catalogue.find_installed(name):
        return UserSchemeTarget
    if not os.path.exists(name):
        beside = [f"{name}.py"] * os.path.isfile(f"{name}.py")
        nearest = did_you_mean(name, beside or [*bundle.programs(), *catalogue.names()])
        raise InputError(f"there is no file, bundled program or scheme '{name[:200]}'{nearest}")
    return ProgramTarget


def resolve(name: str, **settings: Any) -> Target:
    """Makes the target, and leaves out the settings that are only for another kind."""
    kind = kind_of(name)
    return kind.create(name, **_for_kind(kind, settings))


def refuse_idle_options(targets: Sequence[Target], given: Mapping[Any, str]) -> None:
    """Refuses a setting that applies to none of the targets. `given` has each one's spelling."""
    applying = {name for target in targets for name in OWN_OPTIONS[target.DESCRIPTION]}
    for name, spelling in given.items():
        kinds = [kind for kind, options in OWN_OPTIONS.items() if name in options]
        if kinds and name not in applying:
            raise InputError(f"{spelling} is only for {one_of(kinds)}")


def from_python(targets: Sequence[TargetOption], settings: Mapping[str, Any]) -> list[Target]:
    """Makes a tool's targets, which share a seed, from what a Python caller has passed.

    A target may also be source text, a `Program`, or the class of a scheme.
    """
    known = [*_SHARED, *sorted(_KINDS_OWN)]
    for name in settings.keys() - known:
        hint = did_you_mean(name, known) or ": a scheme's parameters go in `defines`"
        raise InputError(f"there is no option '{name}'{hint}")
    given = {name: value for name, value in settings.items() if value is not None}
    if "cflags" in given:
        given["cflags"] = compiler_flags(given["cflags"])
    if given.get("beside"):
        given["beside"] = texts("`beside`", given["beside"])
    if "chip" in given:
        given["chip"] = accelerator_from(given["chip"])
    given["seed"] = choose_seed(given.get("seed"))
    found = [_from_python(target, given) for target in targets]
    refuse_idle_options(found, {name: f"`{name}`" for name in given})
    return found


def _from_python(target: object, settings: Mapping[str, Any]) -> Target:
    if isinstance(target, Program) or (isinstance(target, str) and _is_text(target)):
        return ProgramTarget.from_python(target, **_for_kind(ProgramTarget, settings))
    if isinstance(target, (str, os.PathLike)):
        return resolve(os.fspath(target), **settings)
    from sapphire_sim.protocols.interface import ThreeSteps
    from sapphire_sim.protocols.public import PublicScheme
    from sapphire_sim.targets.user_scheme import UserSchemeTarget

    if isinstance(target, type):
        return UserSchemeTarget.create(target, **_for_kind(UserSchemeTarget, settings))
    if isinstance(target, (ThreeSteps, PublicScheme)):
        raise InputError("give a scheme's name or class, with `defines`, and not an instance")
    raise InputError(
        "a target is a name, a path, source text, a Program or the class of a scheme, "
        f"not {shown(target)}"
    )


def _is_text(target: str) -> bool:
    return is_source_text(target) and ("\n" in target or not names_a_file(target))


def _for_kind(kind: type[Target], settings: Mapping[str, Any]) -> dict[str, Any]:
    others = _KINDS_OWN - set(OWN_OPTIONS[kind.DESCRIPTION])
    return {key: settings[key] for key in settings.keys() - others}
