"""The schemes, by name."""

import functools
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sapphire_sim.chip.power import DEFAULT_VDD, operating_point
from sapphire_sim.chip.reading import ChipOption, accelerator_from
from sapphire_sim.chip.rivals import Accelerator, Rival, as_sapphire
from sapphire_sim.errors import FitError, InputError, did_you_mean, one_of, shown
from sapphire_sim.protocols import (
    definitions,
    dilithium,
    frodo,
    kyber,
    ml_dsa,
    ml_kem,
    newhope,
    qtesla,
    saber,
)
from sapphire_sim.protocols.base import Scheme
from sapphire_sim.protocols.definitions import Definition
from sapphire_sim.protocols.interface import ThreeSteps
from sapphire_sim.protocols.public import (
    PublicDilithium,
    PublicKem,
    PublicMlDsa,
    PublicScheme,
    PublicSignatureScheme,
    PublicUserSignature,
)
from sapphire_sim.protocols.user_scheme import UserKem, UserSignature, user_scheme
from sapphire_sim.runner.entropy import RandomBytes, random_source
from sapphire_sim.support import bundle
from sapphire_sim.support.class_files import names_a_file
from sapphire_sim.support.disk import Snapshot

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

SchemeName = str | os.PathLike[str] | type[ThreeSteps]

HOSTS, METHODS = ("python", "firmware"), ("ours", "paper")

# Each family of schemes has a class that gives its steps their public arguments.
_FAMILIES: dict[type[Scheme[Any]], type[PublicScheme[Any]]] = {
    ml_kem.MlKem: PublicKem,
    ml_dsa.MlDsa: PublicMlDsa,
    kyber.Kyber: PublicKem,
    newhope.NewHopeCca: PublicKem,
    newhope.NewHopeCpa: PublicKem,
    dilithium.Dilithium: PublicDilithium,
    frodo.Frodo: PublicKem,
    qtesla.QTesla: PublicSignatureScheme,
    saber.Saber: PublicKem,
    UserKem: PublicKem,
    UserSignature: PublicUserSignature,
}
CATALOGUE = {name: family for family in _FAMILIES for name in family.SETS}
STANDARDS = (*ml_kem.MlKem.SETS, *ml_dsa.MlDsa.SETS)
# The authors' code uses these names. Some of them have served several versions.
AUTHORS_NAMES = {
    **{
        f"Kyber{size}": (f"ML-KEM-{size}", *(f"Kyber-v{v}-{size}" for v in (3, 2, 1)))
        for size in (512, 768, 1024)
    },
    **{f"NewHope{n}-CCAKEM": (f"NewHope-{n}",) for n in (512, 1024)},
    **{f"NewHope{n}-CPAKEM": (f"NewHope-{n}-CPA",) for n in (512, 1024)},
    **{f"FrodoKEM-{n}{end}": (f"Frodo-{n}",) for n in (640, 976, 1344) for end in ("", "-SHAKE")},
    "Dilithium1": ("Dilithium-I",),
    "Dilithium2": ("ML-DSA-44", "Dilithium-II"),
    "Dilithium3": ("ML-DSA-65", "Dilithium-III"),
    "Dilithium4": ("Dilithium-IV",),
    "Dilithium5": ("ML-DSA-87",),
}


class _Default(str):
    """A default that can be told from the same word when a caller gives it."""


def plain_name(name: str) -> str:
    return re.sub(r"[\s_\-‐‑‒–—−]", "", name).lower()


_BY_PLAIN_NAME = {plain_name(name): name for name in CATALOGUE}


def names() -> tuple[str, ...]:
    """Gives the built-in schemes, and then those that installed packages add."""
    return (*CATALOGUE, *installed())


def is_name(name: str) -> bool:
    """Says whether a built-in scheme has this name. No package can replace one."""
    return plain_name(name) in _BY_PLAIN_NAME


def installed() -> dict[str, "EntryPoint"]:
    """Gives the schemes that packages add, without importing any."""
    from importlib.metadata import entry_points  # It is slow to import, and seldom needed.

    declared = entry_points(group=definitions.ENTRY_POINTS)
    return {each.name: each for each in declared if not is_name(each.name)}


def find_installed(name: str) -> "EntryPoint | None":
    return {plain_name(each): point for each, point in installed().items()}.get(plain_name(name))


def find_own(name: object, snapshot: Snapshot) -> Definition | None:
    """Finds a user's scheme, which runs their code: pass only a name that they have given."""
    if isinstance(name, type):
        return definitions.from_class(name)
    text = os.fspath(name) if isinstance(name, os.PathLike) else name
    if not isinstance(text, str) or is_name(text):
        return None
    if names_a_file(text):
        return definitions.from_file(text, snapshot)
    point = find_installed(text)
    return definitions.from_entry_point(point) if point else None


def refuse_ways(own: Definition, **ways: object) -> None:
    """Refuses the ways of running a scheme that only a built-in one has."""
    for option, value in ways.items():
        if value not in (None, False, "ours", "python"):
            raise InputError(
                f"{option} is only for a built-in scheme: {own.name} runs as it is written"
            )


def find_name(name: object) -> str:
    """Finds a scheme by its name in any letter case, with or without its hyphens."""
    if not isinstance(name, str):
        raise InputError(f"a scheme's name is text, not {type(name).__name__}")
    if plain_name(name) not in _BY_PLAIN_NAME:
        nearest = did_you_mean(name, names()) or "; `sapphire-sim protocol` lists them"
        if os.path.isfile(f"{name}.py"):
            nearest = f"; did you mean '{name}.py'?"
        for theirs, ours in AUTHORS_NAMES.items():
            if plain_name(theirs) == plain_name(name):
                nearest = f"; did you mean {one_of(ours)}?"
        raise InputError(f"there is no scheme '{name[:80]}'{nearest}")
    return _BY_PLAIN_NAME[plain_name(name)]


@functools.cache
def _measured() -> tuple[str, ...]:
    rows = bundle.read_table("measurements/chip_protocols.csv")
    return tuple(dict.fromkeys(row["protocol"] for row in rows))


def _chosen(what: str, value: object, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{what} is {one_of(choices)}, not {shown(value)}")
    return value


def checked_sampling(name: str, sampling: str | None, method: str, host: str) -> str:
    """Refuses a way of running a scheme that there is not, and gives the sampling that it has."""
    is_papers = _chosen("method", method, METHODS) == "paper"
    if _chosen("host", host, HOSTS) == "firmware":
        if name not in STANDARDS:
            raise InputError(f"there is firmware for ML-KEM and ML-DSA, but none for {name}")
        if is_papers or sampling == "chip":
            way = "the paper's method" if is_papers else "chip sampling"
            raise InputError(f"the firmware follows the standard: {way} needs the Python host")
    if is_papers and name not in _measured():
        raise InputError(
            f"the chip paper did not run {name}, so it has no method for it: "
            f"it ran {', '.join(_measured())}"
        )
    if is_papers and sampling == "standard":
        raise InputError("the paper's method has chip sampling, and not standard sampling")
    return ("chip" if is_papers else "standard") if sampling is None else sampling


def built_for(chip: Accelerator, name: str, changes: Mapping[str, object]) -> Accelerator:
    return rival_for(chip, name, changes) if isinstance(chip, Rival) else chip


def rival_for(chip: Rival, name: str, changes: Mapping[str, object]) -> Rival:
    """Gives the build of a rival that runs this scheme."""
    if name not in (*chip.SCHEMES, *chip.TOO_LARGE):
        raise FitError(f"the {chip.TITLE} runs only {one_of(chip.SCHEMES)}, and not {name[:80]}")
    return chip.built_for(name, CATALOGUE[name](name, changes, "standard").parameters)


def _family_on(rival: Rival, sampling: str, papers_method: bool) -> type[Scheme[Any]]:
    if papers_method or sampling == "chip":
        way = "method of the chip paper" if papers_method else "chip sampling"
        raise InputError(f"the {rival.TITLE} has no {way}: it runs the standard, in only one way")
    # These are imported late, so that Sapphire never waits for them.
    from sapphire_sim.protocols.kyber_fpga import FpgaKyber
    from sapphire_sim.protocols.saber_asic import AsicSaber

    return AsicSaber if rival.DESIGN == "saber-asic" else FpgaKyber


def built(
    name: str,
    changes: Mapping[str, object],
    sampling: str,
    papers_method: bool,
    host: str,
    constant_time: bool,
    chip: Accelerator,
) -> Scheme[Any]:
    family = CATALOGUE[name]
    if isinstance(chip, Rival):
        rival_for(chip, name, changes)  # This refuses a scheme that it does not have.
        family = _family_on(chip, sampling, papers_method)
    if constant_time and host != "firmware":
        raise InputError(
            "only firmware can be checked for constant time: ML-KEM and ML-DSA have it, with "
            '--host firmware or host="firmware"'
        )
    if host == "firmware":
        # This is imported late, since it loads the processor.
        from sapphire_sim.protocols.firmware import FAMILIES

        family = FAMILIES[family]
    made = family(name, changes, sampling, papers_method)
    if made.changes and host == "firmware":
        raise InputError(f"the firmware follows the standard: {made.title} needs the Python host")
    made.constant_time = constant_time
    return made


def scheme(
    name: SchemeName,
    *,
    sampling: str = _Default("standard"),
    method: str = "ours",
    host: str = "python",
    constant_time: bool = False,
    vdd: float = DEFAULT_VDD,
    fmhz: float | None = None,
    seed: int | None = None,
    randombytes: RandomBytes | None = None,
    chip: ChipOption = None,
    **changes: int,
) -> Any:
    """Gives a scheme with `keygen`, and `encaps` and `decaps` or `sign` and `verify`.

    It is built in, or your own: a subclass of `Kem` or `SignatureScheme`, or a .py file with one.
    `sampling` is "standard" (byte for byte) or "chip" (the core's own samplers). `method`
    "paper" runs it as the chip paper did, with chip sampling. `host` "firmware" runs a standard as
    C on the processor, and `constant_time` then checks each step that has a secret. `chip`
    describes a variant of Sapphire, or is "saber-asic" or "kyber-fpga". Any further keyword changes
    one of the scheme's `parameters`.
    """
    chip, random = accelerator_from(chip), random_source(seed, randombytes)
    given, snapshot = None if isinstance(sampling, _Default) else sampling, Snapshot()
    if own := find_own(name, snapshot):
        refuse_ways(own, sampling=given, method=method, host=host, constant_time=constant_time)
        point = operating_point(as_sapphire(chip), vdd, fmhz)
        users = user_scheme(own, changes, snapshot)
        return _FAMILIES[type(users)](users, chip, point, random)
    name = find_name(name)
    chip = built_for(chip, name, changes)
    point = operating_point(chip, vdd, fmhz)
    sampling = checked_sampling(name, given, method, host)
    made = built(name, changes, sampling, method == "paper", host, bool(constant_time), chip)
    made.check_fit(chip)
    return _FAMILIES[CATALOGUE[name]](made, chip, point, random)
