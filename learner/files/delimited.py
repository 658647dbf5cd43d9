"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from learner.files import layout
from learner.files.source import MAX_CELLS, Options, check_shape, decode, suits_arrow
from learner.files.table import Table

SEPARATORS = "\t;|,"  # in a tie the first wins, as a comma is the likeliest to be within a value


def read_delimited(data: bytes, options: Options) -> Table:
    if data.startswith((b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0")):
        raise ValueError("this is not text. If it is a workbook or Parquet, say so with --format.")
    text, separator = decode(data, options.encoding), options.separator
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's way to name the separator
        text, separator = text[hint.end() - 1 :], separator or hint[1]
    start = text[: _end_of_head(text, layout.HEAD_ROWS + (options.header or 0))]
    separator = separator or _find_separator(start)
    head = _head(start, separator)
    width = max(map(len, head.values()), default=0)
    check_shape(text.count("\n") if len(text) * width > MAX_CELLS else 1, width)
    table = None
    if suits_arrow(text):
        from learner.files.arrow import read_regular

        is_same = text.isascii() and len(text) == len(data) and not options.encoding
        table = read_regular(data if is_same else text.encode(), separator, head, options.header)
    if table is None:
        table = layout.from_rows(dict(_rows(text, separator)), options.header)
    return replace(table, separator=separator)


def _end_of_head(text: str, line_count: int) -> int:
    end = 0
    for _ in range(min(line_count, len(text))):
        end = text.find("\n", end) + 1 or len(text)
    return end


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a quote that does not end with its cell, or a cell of more than "
            f"{csv.field_size_limit():,} characters ({error}). Write a quote within quotes twice."
        ) from None


def _head(text: str, separator: str) -> layout.Rows:
    """The first rows, as far as they can be read."""
    rows = {}
    with suppress(ValueError):
        for line, row in _rows(text, separator):
            rows[line] = row
    return rows


def _find_separator(text: str) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        rows = [row for row in _head(text, separator).values() if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        count = max(widths.values(), default=0)
        is_one_column = separator == "," and _is_number_column(rows)
        return 0 if is_one_column or 2 * count < len(rows) - 10 else count

    if text.partition("\n")[0].count(",") and not any(other in text for other in SEPARATORS[:-1]):
        return ","
    scores = {separator: agreement(separator) for separator in SEPARATORS if separator in text}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return next((separator for separator in ",;\t" if separator in text.partition("\n")[0]), ";")


def _is_number_column(rows: list[list[str]]) -> bool:
    """Whether this is one name above numbers with decimal commas."""
    cells = (cell for row in rows[1:] for cell in row)
    return bool(rows) and len(rows[0]) == 1 and all(re.fullmatch(r"[-\d.]*", c) for c in cells)
