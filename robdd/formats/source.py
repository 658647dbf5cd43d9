"""What the readers of logic files share."""

import gzip
import zlib
from pathlib import Path

MAX_PORTS = 1_000_000  # a header alone can claim any number of inputs or variables
MAX_UNPACKED = 1 << 30  # bytes


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if its name ends in .gz."""
    if not is_packed(path):
        return path.read_bytes()
    try:
        content = bytearray()
        with gzip.open(path) as file:  # in pieces, as one read would reserve the whole limit
            while len(content) <= MAX_UNPACKED and (piece := file.read(1 << 20)):
                content += piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"it is not a whole gzip file: {error}") from None
    if len(content) > MAX_UNPACKED:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED:,} bytes")
    return bytes(content)


def text_lines(content: bytes | str) -> list[str]:
    """The lines of UTF-8 text. Other bytes, which are harmless in a comment, become escapes."""
    text = content if isinstance(content, str) else content.decode("utf-8-sig", "backslashreplace")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")


def numbers(words: list[str], count: int, line: int, meaning: str) -> list[int]:
    """Exactly `count` whole numbers from 0 up."""
    if len(words) != count or not all(word.isdecimal() and len(word) < 19 for word in words):
        raise ValueError(f"line {line}: expected {meaning}, but found {' '.join(words)[:40]!r}")
    return [int(word) for word in words]


def check_port_count(count: int, line: int) -> None:
    if count > MAX_PORTS:
        raise ValueError(f"line {line}: {count:,} signals are past the limit of {MAX_PORTS:,}")


def numbered(prefix: str, count: int) -> list[str]:
    """The names that ABC gives to unnamed ports, so that its `cec` can match them."""
    digits = len(str(count - 1))
    return [f"{prefix}{at:0{digits}}" for at in range(count)]
