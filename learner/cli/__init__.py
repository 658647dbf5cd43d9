"""The `learner` command. Nothing heavy is imported until the arguments have been read."""

import importlib
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence

from learner.cli.arguments import flag_of, parser
from learner.cli.output import note

MISTAKE, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status.

    >>> main(["show", "no-such-model.json"])
    2
    """
    try:
        _prepare_output()
        args = parser().parse_args(argv)
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_: note(_one_line(message))
            module = importlib.import_module(f"learner.cli.{args.home}")
            status = getattr(module, args.command)(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except (ValueError, TypeError, OSError, ImportError, RuntimeError, MemoryError) as error:
        note(f"error: {_one_line(error)}")
        return MISTAKE
    finally:
        _settle_output()
    return status or 0


def _prepare_output() -> None:
    """A file or a pipe gets UTF-8 in any locale, through a buffer, which notices a short write."""
    if sys.stdout is None:
        raise ValueError("standard output is closed.")
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        sys.stdout = open(sys.stdout.fileno(), "w", closefd=False)  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def _settle_output() -> None:
    """Python flushes once more at exit, which must not fail again."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _one_line(error: Exception | str) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError) and not str(error):
        return "out of memory. Use fewer rows or columns."
    message = " ".join(str(error).splitlines())
    for keyword in sorted(getattr(error, "options", ()), key=len, reverse=True):
        whole_word = rf"(?<![\w'-]){re.escape(keyword)}(?![\w'])"
        message = flag_of(keyword).join(re.split(whole_word, message))
    return message
