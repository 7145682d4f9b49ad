"""Runs a user's Python, and reports what goes wrong in it at their own file and line."""

import contextlib
import io
import linecache
import os
import sys
import sysconfig
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence

from sapphire_sim.core.state import DivergenceError
from sapphire_sim.errors import Diagnostic, Location, RunError, SapphireError

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_CALLERS_SHOWN = 3


@contextlib.contextmanager
def user_code(doing: str, path: str = "", text: str | None = None) -> Iterator[None]:
    """Guards a call into the file at `path`, which has this text if it was not imported.

    What the code prints goes to standard error, so that a report in JSON stays whole.
    """
    # The streams belong to the whole process, so only one thread may swap them.
    is_main = threading.current_thread() is threading.main_thread()
    try:
        with contextlib.redirect_stdout(sys.stderr) if is_main else contextlib.nullcontext():
            yield
    except DivergenceError:
        raise  # It is no fault: a batch has to split.
    except SapphireError as error:
        own = [error.location] if error.location else []
        places = [*own, *own_places(error, path, text)]
        raise _placed(type(error), error.message, places, error.diagnostics[1:]) from error
    except SyntaxError as error:
        places = own_places(error, path, text)
        if error.filename and error.lineno:
            at = place(error.filename, error.lineno, path, text)
            places.insert(0, at._replace(column=error.offset or 0))
        raise _placed(RunError, f"{type(error).__name__}: {error.msg}", places) from error
    except (Exception, SystemExit) as error:
        what = f"{type(error).__name__} while {doing}" + f": {error}"[:2000] * bool(str(error))
        raise _placed(RunError, what, own_places(error, path, text)) from error


@contextlib.contextmanager
def trial_run() -> Iterator[None]:
    """Hides the output, warnings and faults of a run that only looks for what a scheme loads."""
    with (
        contextlib.suppress(SapphireError),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield


def place(file: str, line: int, path: str = "", text: str | None = None) -> Location:
    """Quotes a line of any file. The one at `path` has this text, if it was not imported."""
    lines = text.split("\n") if file == path and text is not None else linecache.getlines(file)
    quoted = lines[line - 1].rstrip() if 0 < line <= len(lines) else ""
    return Location(short_path(file), line, text=quoted)


def is_library(file: str) -> bool:
    folders = map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))
    return file.startswith((_PACKAGE, "<frozen", *(folder + os.sep for folder in folders)))


def short_path(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)


def _placed(
    kind: type[SapphireError], message: str, places: list[Location], more: Sequence[Diagnostic] = ()
) -> SapphireError:
    notes = [Diagnostic("note", "called from here", each) for each in places[1:][:_CALLERS_SHOWN]]
    return kind(message, places[0] if places else None, [*more, *notes])


def own_places(error: BaseException, path: str, text: str | None) -> list[Location]:
    """Gives the user's own lines in a traceback, innermost first."""
    frames = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    own = [each for each in frames if each[0] == path or not is_library(each[0])]
    return [
        place(file, line, path, text)
        for file, line in dict.fromkeys(reversed(own))
        # Compiled libraries name sources that are not here.
        if file == path or linecache.getline(file, line)
    ]
