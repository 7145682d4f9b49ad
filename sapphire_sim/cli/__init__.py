"""The `sapphire-sim` process: arguments in, exit status out, and never a traceback."""

import gc
import io
import os
import sys
from typing import NoReturn

BAD_INPUT = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def _start() -> int:
    # The matrices are tiny, so a pool of threads would only take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What is imported stays for good: collecting among it, now and at exit, is wasted time.
    gc.disable()
    from sapphire_sim.cli.dispatch import execute, preload

    preload(sys.argv[1:])
    gc.freeze()
    # Building the parser makes many more objects that stay, so collections are made rarer.
    gc.set_threshold(10_000)
    gc.enable()
    try:
        status = execute(sys.argv[1:])
    except Exception as error:
        # Ctrl-C can strike in the middle of a library's work, whose clean-up then fails.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise
    gc.freeze()
    return status


def main() -> NoReturn:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _start()
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\ninterrupted", file=sys.stderr)
        status = _INTERRUPTED
    except OSError as error:
        # Files report their own faults, so this is standard output. Python would try it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _PIPE_CLOSED if isinstance(error, BrokenPipeError) else BAD_INPUT
        if status == BAD_INPUT:
            print(f"error: {error.strerror or error}", file=sys.stderr)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        print(
            f"error: a fault in sapphire-sim itself ({error!r}). "
            "Please report it; PYTHONDEVMODE=1 shows where it is",
            file=sys.stderr,
        )
        status = BAD_INPUT
    sys.exit(status)
