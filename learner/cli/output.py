"""Results go to standard output or a file, and messages to standard error."""

import os
import sys
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any, TextIO


def note(message: str) -> None:
    print(f"learner: {message}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("es" if noun.endswith("s") else "s") * (count != 1)


def check_output(output: str | None, inputs: Iterable[str | Path | None]) -> None:
    """Before any work, refuse an output that cannot be written or would replace an input."""
    if output in (None, "-"):
        return
    path = Path(str(output))
    if path.is_dir() or not path.parent.is_dir():
        fault = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise ValueError(f"cannot write {output}: {fault}. Choose another path for -o.")
    for source in filter(None, inputs):
        if path.is_file() and _is_same(path, source):
            raise ValueError(f"{output} is also an input, and would be lost. Choose another -o.")


def _is_same(path: Path, other: str | Path | TextIO) -> bool:
    stream = sys.stdin if str(other) == "-" else other
    try:
        found = os.stat(stream if isinstance(stream, str | Path) else stream.fileno())
        return os.path.samestat(path.stat(), found)
    except OSError:
        return False


def is_standard(output: str | None) -> bool:
    """Whether `output` is where standard output goes, as /dev/stdout is."""
    return output is None or output == "-" or _is_same(Path(output), sys.stdout)


def is_data_name(path: str | None) -> bool:
    """Whether a path is named as a data file, which a model or an export must not replace."""
    from learner.files.reading import DATA_SUFFIXES

    return Path(path or "").suffix[1:].lower() in DATA_SUFFIXES


def write_table(columns: dict[str, Any], output: str | None, kept: Container[str] = ()) -> None:
    from learner import files

    if is_standard(output) and not Path(output or "").suffix:
        write(files.csv_text(columns, kept=kept), output)
    else:
        write(files.table_bytes(columns, str(output), kept), output)


def write(result: str | bytes, output: str | None) -> None:
    if isinstance(result, str) and not result.endswith("\n"):
        result += "\n"
    if not is_standard(output):
        from learner.model.storage import write_atomically

        write_atomically(str(output), result.encode() if isinstance(result, str) else result)
    elif isinstance(result, str):
        sys.stdout.write(result)
    elif sys.stdout.isatty():
        raise ValueError("this format is binary. Give a file with -o, or redirect the output.")
    else:
        sys.stdout.buffer.write(result)
