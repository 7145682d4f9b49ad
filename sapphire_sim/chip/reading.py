"""A chip from what a user gives: TOML files, KEY=VALUE, or a dictionary."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from sapphire_sim.chip.as_built import sapphire
from sapphire_sim.chip.description import Chip, Setting
from sapphire_sim.chip.rivals import RIVALS, Accelerator, Rival, as_sapphire
from sapphire_sim.errors import Diagnostic, InputError, Location, did_you_mean, one_of, shown
from sapphire_sim.support import disk, limits, text
from sapphire_sim.support.arguments import caution

_Item = str | os.PathLike[str] | Mapping[str, Any]
ChipOption = Accelerator | _Item | Iterable[_Item] | None

DESIGNS = ("sapphire", *RIVALS)

_LONGEST_NAME = 80
_PLAIN_QUOTES = str.maketrans("“”„‘’\xa0", '"""\'\' ')


def _in_python(warning: Diagnostic) -> None:
    caution(warning.message)


def chip_from(given: ChipOption, warn: Callable[[Diagnostic], object] = _in_python) -> Chip:
    """Resolves a `chip` argument that must be Sapphire, or a variant of it."""
    return as_sapphire(accelerator_from(given, warn))


def accelerator_from(
    given: ChipOption, warn: Callable[[Diagnostic], object] = _in_python
) -> Accelerator:
    """Resolves a `chip` argument. Of several items, a later one's keys replace an earlier one's."""
    if isinstance(given, (Chip, Rival)):
        return given
    if not (items := items_of(given)):
        return sapphire()
    # These are imported late, so that Sapphire as built never waits for them.
    from sapphire_sim.chip.variants import variant, warnings_of

    chip = variant({key: value for item in items for key, value in settings_in(item).items()})
    for message in warnings_of(chip):
        warn(Diagnostic("warning", message))
    return chip


def items_of(given: object) -> list[_Item]:
    if given is None:
        return []
    is_one = isinstance(given, (str, bytes, Mapping)) or not isinstance(given, Iterable)
    items: list[Any] = [given] if is_one else list(given)  # type: ignore[call-overload]
    for item in items:
        if not isinstance(item, (str, os.PathLike, Mapping)):
            raise InputError(
                "a chip is a TOML file, KEY=VALUE, a dictionary or a list of those, "
                f"not {shown(item)}"
            )
    return items


def _design_named(item: object) -> str | None:
    plain = re.sub(r"[\s_]", "-", item.strip().lower()) if isinstance(item, str) else ""
    return plain if plain in DESIGNS else None


def names_a_file(item: object) -> bool:
    if isinstance(item, str):
        return not ("=" in item or _design_named(item)) or os.path.isfile(item)
    return isinstance(item, os.PathLike)


def settings_in(item: _Item) -> dict[str, Setting]:
    if isinstance(item, Mapping):
        return checked_settings(item)
    if names_a_file(item):
        return _from_file(os.fspath(item))
    if design := _design_named(item):
        return {"design": design}
    key, _, value = str(item).translate(text.PLAIN_CHARACTERS).partition("=")
    if "=" in value and key.strip() != "name":
        raise InputError(f"{shown(item)} has several keys: give each KEY=VALUE by itself")
    return checked_settings({key.strip(): value})


def checked_settings(document: Mapping[Any, Any]) -> dict[str, Setting]:
    """Checks each key and value by itself, and gives them as we spell them."""
    from sapphire_sim.chip.keys import checked, find_key

    settings: dict[str, Setting] = {}
    for typed, value in _flattened(document):
        if typed.lower() == "name":
            key, setting = "name", _checked_name(value)
        else:
            key, allowed = find_key(typed)
            setting = checked(key, value, allowed)
        if settings.setdefault(key, setting) != setting:
            raise InputError(f"{key} is given twice, as {settings[key]} and as {setting}")
    return settings


def _checked_name(value: object) -> Setting:
    name = value.strip() if isinstance(value, str) else ""
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise InputError(f"name is a line of up to {_LONGEST_NAME} characters, not {shown(value)}")
    return name


def _flattened(table: Mapping[Any, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        path = (*above, str(key))
        if isinstance(value, Mapping) and len(path) < limits.NESTING_DEPTH:
            yield from _flattened(value, path)
        else:
            yield ".".join(path), value


def _from_file(name: str) -> dict[str, Setting]:
    import tomli

    if not os.path.lexists(name):
        hint = (
            did_you_mean(name, DESIGNS)
            or f": a chip is {one_of(['a TOML file', 'KEY=VALUE', *RIVALS])}"
        )
        raise InputError(f"there is no file {shown(name)}{hint}")
    source = text.decode_text(disk.read_bytes(name, limits.CHIP_FILE_BYTES), name)
    lines = text.split_lines(source.translate(text.PLAIN_CHARACTERS).translate(_PLAIN_QUOTES))
    try:
        return checked_settings(tomli.loads("\n".join(lines)))
    except tomli.TOMLDecodeError as error:
        place = Location(name, error.lineno, error.colno, lines[error.lineno - 1])
        hint = '; a word needs quotes, as in generator = "trivium", but true and false have none'
        message = f"this is not TOML: {error.msg.lower()}{hint * (error.msg == 'Invalid value')}"
        raise InputError(message, place) from None
    except (RecursionError, ValueError):
        raise InputError("a value is too large to read", Location(name)) from None
    except InputError as error:
        raise InputError(error.message, Location(name)) from None
