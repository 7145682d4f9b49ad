"""Which files a program reads and saves."""

import weakref

from sapphire_sim.asm.object_code import ObjectCode
from sapphire_sim.isa.traits import Effect
from sapphire_sim.runner.files import file_key

_READING = (Effect.LOAD, Effect.COMPARE)
_SAVING = (Effect.SAVE, Effect.RANDOM)


def _files_of(program: ObjectCode, effects: tuple[Effect, ...]) -> set[str]:
    debug = (instruction for _, instruction in program.image.debug)
    return {name for each in debug if each.spec.effect in effects for name in each.files()}


def files_saved(program: ObjectCode) -> set[str]:
    return _files_of(program, _SAVING)


def files_loaded(program: ObjectCode) -> set[str]:
    return _files_of(program, _READING)


def files_read(program: ObjectCode) -> set[str]:
    """Gives the files that may be read from the disk: all but those that are surely saved first."""
    saved: set[str] = set()
    read: set[str] = set()
    branched = False
    for _, instruction, target in program.statements:
        branched |= target is not None
        if instruction.spec.effect in _READING:
            read |= set(instruction.files()) - saved
        elif instruction.spec.effect in _SAVING and not branched:
            saved |= set(instruction.files())
    return read


_keys_read: weakref.WeakKeyDictionary[ObjectCode, frozenset[str]] = weakref.WeakKeyDictionary()


def keys_read(program: ObjectCode) -> frozenset[str]:
    """Gives the keys of `files_read`. They are kept, since every run with `inputs` asks."""
    if (keys := _keys_read.get(program)) is None:
        keys = _keys_read[program] = frozenset(map(file_key, files_read(program)))
    return keys
