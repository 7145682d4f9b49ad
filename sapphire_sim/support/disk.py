"""Bounded reads and all-or-nothing writes."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterator
from typing import BinaryIO

from sapphire_sim.errors import InputError

FilePath = str | os.PathLike[str]

_FIRST_READ = 1 << 16


def _reason(error: Exception) -> str:
    if isinstance(error, IsADirectoryError):
        return "it is a folder"
    if isinstance(error, (NotADirectoryError, FileExistsError)):
        return "a folder on its path is a file"
    return (getattr(error, "strerror", None) or str(error)).lower()


def read_bytes(path: FilePath, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(_FIRST_READ)
            if len(data) == _FIRST_READ:
                data += file.read(limit)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {os.fspath(path)}: {_reason(error)}") from None
    if len(data) > limit:
        raise InputError(f"{os.fspath(path)} is larger than the limit of {limit >> 20} MiB")
    return data


def write_bytes(path: FilePath, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Creates missing folders, and replaces the file only once the new one is whole."""
    if "\0" in os.fspath(path):
        raise InputError(f"cannot write {os.fspath(path)}: embedded null byte")
    try:
        # A device or a pipe is written to, never replaced. A folder fails here.
        is_special = os.path.exists(path) and not os.path.isfile(path)
        with (
            open(path, "wb") if is_special else _via_temporary_file(os.path.realpath(path)) as file
        ):
            yield file
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot write {os.fspath(path)}: {_reason(error)}") from None


@contextlib.contextmanager
def streaming(path: FilePath) -> Iterator[Callable[[str], None]]:
    """Gives a writer for text that is read as it grows, and is worth keeping even in part."""

    def failure(error: Exception) -> InputError:
        return InputError(f"cannot write {os.fspath(path)}: {_reason(error)}")

    try:
        os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
        file = open(path, "w", encoding="utf-8", newline="\n", buffering=1)  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise failure(error) from None

    def write(text: str) -> None:
        try:
            file.write(text)
        except OSError as error:
            raise failure(error) from None

    try:
        yield write
    finally:
        with contextlib.suppress(OSError):  # Each line was flushed, or its failure was reported.
            file.close()


@contextlib.contextmanager
def _via_temporary_file(path: str) -> Iterator[BinaryIO]:
    existed = os.path.exists(path)
    if existed and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".sapphire-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if existed:
                os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
            yield file
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
