"""From a path to bytes and text, within the limits on size."""

import gzip
import io
import re
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

MAX_BYTES = 2 << 30  # of a file, once unpacked
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000  # for formats in which a small file can stand for a huge table
MAX_LABELS = 1 << 22  # points times outputs: a larger PLA is not listed as rows

CHOICES = {"decimal": (".", ","), "dates": ("dmy", "mdy"), "percent": ("whole", "fraction")}
MAX_DEFLATE_RATIO = 1032
STANDARD_INPUT = Path("-")
NAME_ENCODING = (
    "Save the file as UTF-8, or name its encoding: "
    "--encoding cp1252 for Excel's CSV on Western Windows, utf-16 for its Unicode text."
)


@dataclass(frozen=True)
class Options:
    """What a file may leave open. None means that the file must settle it."""

    format: str | None = None  # such as "csv", if the suffix does not say
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "dmy" or "mdy"
    percent: str | None = None  # whether 12% with no sign is 12, "whole", or 0.12, "fraction"
    header: int | None = None  # the line of the column names, or 0 if there are none
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise ValueError(f"{name} must be {choices[0]!r} or {choices[1]!r}.")
        if self.separator is not None and not re.fullmatch(r'(?!["\r\n])[\x01-~]', self.separator):
            raise ValueError("separator must be one ASCII character, and no quote or line break.")
        if self.header is not None and self.header < 0:
            raise ValueError("header must be a line number, or 0 if the columns have no names.")


def member(stem: Path, suffix: str) -> Path:
    """The file of a stem with this suffix, in small letters or capitals, gzipped or not."""
    paths = [Path(f"{stem}{end}{gz}") for end in (suffix, suffix.upper()) for gz in ("", ".gz")]
    return next((path for path in paths if path.exists()), paths[0])


def stem_of(path: Path) -> Path:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).with_suffix("")


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if it is gzipped."""
    if path == STANDARD_INPUT:
        data = _read_limited(sys.stdin.buffer)  # type: ignore[arg-type]
    else:
        check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            data = file.read() if file.seekable() else _read_limited(file)
    if not data.startswith(b"\x1f\x8b"):
        return data
    stated = int.from_bytes(data[-4:], "little")  # the unpacked size, modulo 4 GiB
    if MAX_BYTES < stated <= len(data) * MAX_DEFLATE_RATIO:
        raise ValueError(f"the gzip file is cut short, or else {_too_large()}")
    try:
        return _read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"the gzip file is damaged ({error}). Fetch or pack it again.") from None


def _read_limited(stream: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while block := stream.read(1 << 20):
        content.write(block)
        check_bytes(content.tell())
    return content.getvalue()


def decode(data: bytes, encoding: str | None) -> str:
    return utf8(data, encoding).decode()


def utf8(data: bytes, encoding: str | None) -> bytes:
    """The text, by default UTF-8, in UTF-8 with every kind of line end as a newline."""
    try:
        if encoding or not data.isascii():
            data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    except LookupError:
        raise ValueError(f"{encoding!r} is not an encoding. Try cp1252 or utf-16.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {error.encoding} text. {NAME_ENCODING}") from None
    if b"\0" in data[:100].partition(b"\n")[0]:
        raise ValueError(f"line 1 is not {encoding or 'utf-8'} text. {NAME_ENCODING}")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise ValueError(_too_large())


def _too_large() -> str:
    return (
        f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB. "
        "Split it, or load it yourself and call learner.fit."
    )


def check_shape(row_count: int, width: int) -> None:
    if width > MAX_COLUMNS or row_count * width > MAX_CELLS:
        rows = f"{row_count:,} rows of " if width <= MAX_COLUMNS else ""
        raise ValueError(
            f"{rows}{width:,} columns are past the limits of {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Keep fewer rows or columns."
        )
