"""CSV and TSV, with Orange's headers of one or three lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from learner.files import layout
from learner.files.fields import Field, take, view
from learner.files.source import MAX_CELLS, Options, check_shape, utf8
from learner.files.table import Table
from learner.table.text_format import tidy

MAX_ROW_BYTES = 1 << 22
SEPARATORS = "\t;|,"  # in a tie the first wins, as a comma is the likeliest to be within a value
QUOTED = rb'"(?:[^"]++|"")*+"'
ORANGE_TYPE = re.compile("[cdst]|continuous|discrete|string|text|time")
ORANGE_FLAGS = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|[^\s=]+=\S*)(?: +|$))*")
ORANGE_PREFIX = re.compile(r"(?=\w)([cmiw]*)([CDST]?)([cmiw]*)#(\S.*)")  # as in cD#species
ORANGE_BLANKS = ("~", ".")  # beside those that any file may use


def read_delimited(data: bytes, options: Options) -> Table:
    if data.startswith((b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0")):
        raise ValueError("this is not text. If it is a workbook or Parquet, say so with --format.")
    data, separator = utf8(data, options.encoding), options.separator
    if hint := re.match(rb'"?sep=([\t -~])"?\n', data):  # Excel's way to name the separator
        data, separator = data[hint.end() - 1 :], separator or hint[1].decode()
    start = data[: _end_of_line(data, layout.HEAD_ROWS + (options.header or 0))]
    separator = separator or _find_separator(start)
    head = _head(start, separator)
    orange = _orange_lines(head) if separator == "\t" else []
    line, names = layout.find_header(head, 1 if orange else options.header)
    if "\n" in "".join(head.get(line, ())):
        _check_quotes(data[_end_of_line(data, line - 1) :], separator, line)
    columns, lines = _columns(data, separator, names, _line_after(head, 3 if orange else line))
    if not orange:
        names, orange = _orange_prefixes(names)
    fields = [Field(column, level_of=_orange_level if orange else tidy) for column in columns]
    table = layout.assemble(names, fields, lines, head, line)
    return replace(_as_orange(table, names, *orange) if orange else table, separator=separator)


def split(
    data: bytes | memoryview, separator: str, width: int, has_quotes: bool
) -> tuple[list[pa.ChunkedArray], list[Any]]:
    """The columns of the rows with `width` cells, and pyarrow's account of each other row."""
    keys, others = list(map(str, range(width))), []

    def set_aside(row: Any) -> str:
        others.append(row)
        return "skip"

    if not data:
        return [pa.chunked_array([], pa.string())] * width, others
    reading = pa.csv.ReadOptions(column_names=keys, use_threads=False, block_size=MAX_ROW_BYTES)
    parsing = pa.csv.ParseOptions(
        delimiter=separator,
        quote_char=has_quotes and '"',
        newlines_in_values=has_quotes,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )
    as_text = pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False)
    try:
        return pa.csv.read_csv(pa.BufferReader(data), reading, parsing, as_text).columns, others
    except pa.ArrowInvalid:
        raise ValueError(
            f"a quote is not closed, or a row is past the limit of {MAX_ROW_BYTES >> 20} MiB."
        ) from None


def _line_after(head: layout.Rows, line: int) -> int:
    """Where the next row starts. Line 0 stands before the file."""
    return line + 1 + "".join(head.get(line, ())).count("\n")


def _end_of_line(data: bytes, line: int) -> int:
    ends = [match.end() for match in islice(re.finditer(b"\n", data), line)]
    return len(data) if len(ends) < line else max(ends, default=0)


def _line_ends(data: bytes | memoryview) -> int:
    """As `data.count(b"\\n")`, which is several times slower."""
    codes, step = np.frombuffer(data, np.uint8), 1 << 18
    blocks = (codes[at : at + step] for at in range(0, len(codes), step))
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _unpadded(data: bytes, separator: str) -> bytes:
    """Without spaces before an opening quote, which would make it part of the cell."""
    if separator == " " or b' "' not in data:
        return data
    return re.sub(rb"(?<![^\n%b]) *+(%b)" % (re.escape(separator).encode(), QUOTED), rb"\1", data)


def _head(data: bytes, separator: str) -> layout.Rows:
    """The first rows, whatever their lengths, by the line that each starts on."""
    (single,), others = split(_unpadded(data, separator), separator, 1, True)
    rows = [[cell] for cell in single.to_pylist()]
    width = max((row.actual_columns for row in others), default=1)
    check_shape(1, width)
    padded = "".join(f"{r.text}{separator * (width - r.actual_columns)}\n" for r in others)
    columns, _ = split(padded.encode(), separator, width, True)
    # The head may end within quotes, and so lose its last row.
    for row, *cells in zip(others, *(column.to_pylist() for column in columns), strict=False):
        rows.insert(row.number - 1, cells[: row.actual_columns])
    lines = accumulate((1 + "".join(row).count("\n") for row in rows), initial=1)
    return dict(zip(lines, rows, strict=False))


def _columns(
    data: bytes, separator: str, names: list[str], first: int
) -> tuple[list[pa.ChunkedArray], Sequence[int]]:
    """A column for each name, and the line that each row starts on."""
    width, has_quotes = len(names), b'"' in data
    check_shape(_line_ends(data) if len(data) * width > MAX_CELLS else 1, width)
    data = _unpadded(data, separator) if has_quotes else data
    start = _end_of_line(data, first - 1)
    columns, others = split(memoryview(data)[start:], separator, width, has_quotes)
    row_count = len(columns[0]) + len(others)
    spans_lines = has_quotes and row_count < _line_ends(memoryview(data)[start:-1]) + 1
    if spans_lines or (has_quotes and data.count(b'"', data.rfind(b"\n", 0, -1) + 1) % 2):
        _check_quotes(data[start:], separator, first)
    fitted = [_fitted(row, separator, names) for row in others]
    if others:
        more, _ = split("".join(f"{t or ''}\n" for t in fitted).encode(), separator, width, True)
        is_other = np.isin(np.arange(row_count), [row.number - 1 for row in others])
        order = np.argsort(np.argsort(is_other, kind="stable"))
        pairs = zip(columns, more, strict=True)
        columns = [take(pa.chunked_array(a.chunks + b.chunks), order) for a, b in pairs]
    lines: Any = range(first, first + row_count)
    if spans_lines and row_count:
        breaks = sum(view(pc.count_substring(column, "\n"), np.int32) for column in columns)
        lines = np.arange(first, first + row_count) + np.cumsum(breaks) - breaks
    if None in fitted:
        row = others[fitted.index(None)]
        raise ValueError(
            f"line {lines[row.number - 1]} has {row.actual_columns} cells, but there are {width} "
            "columns. Give each row one cell for each column, and put quotes around a cell that "
            "holds the separator."
        )
    return columns, lines


def _fitted(row: Any, separator: str, names: list[str]) -> str | None:
    """A row of another length with empty cells added or cut, or None if that cannot mend it."""
    if row.text.strip(f' \t"{separator}') in ("", "```", "\x1a"):
        return ""
    extra = row.actual_columns - len(names)
    if extra < 0:
        return None if any(names[extra:]) else row.text + separator * -extra
    text, *cut = row.text.rsplit(separator, extra)
    return text if all(cell.strip() in ("", '""') for cell in cut) else None


def _check_quotes(data: bytes, separator: str, first: int) -> None:
    """Refuse a stray quote, which would swallow the lines up to the next one."""
    ends = re.escape(separator).encode() + b"\n"
    sound = re.match(rb'(?:(?:%b *|(?!")[^%b]*+)(?:[%b]|\Z))*+' % (QUOTED, ends, ends), data)
    if sound and sound.end() < len(data):
        line = first + data.count(b"\n", 0, sound.end())
        raise ValueError(
            f"line {line} has a quote that does not end with its cell. "
            "Write a quote within quotes twice."
        )


def _find_separator(start: bytes) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        rows = [row for row in _head(start, separator).values() if row != [""]]
        count = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
        is_one_column = separator == "," and _is_number_column(rows)
        return 0 if is_one_column or 2 * count < len(rows) - 10 else count

    present = [separator for separator in SEPARATORS if separator.encode() in start]
    top = start.partition(b"\n")[0].decode()
    if present == [","] and "," in top:
        return ","
    scores = {separator: agreement(separator) for separator in present}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return next((separator for separator in ",;\t" if separator in top), "\t")


def _is_number_column(rows: list[list[str]]) -> bool:
    """Whether this is one name above numbers with decimal commas."""
    cells = (cell for row in rows[1:] for cell in row)
    return bool(rows) and len(rows[0]) == 1 and all(re.fullmatch(r"[-\d.]*", c) for c in cells)


def _orange_lines(head: layout.Rows) -> list[list[str]]:
    """The types and the flags that Orange writes below the names, if they are there."""
    types, flags = ([cell.strip() for cell in head.get(line, ["?"])] for line in (2, 3))
    flags += [""] * (len(types) - len(flags))
    is_typed = all(ORANGE_TYPE.fullmatch(cell) or " " in cell or not cell for cell in types)
    is_flagged = all(map(ORANGE_FLAGS.fullmatch, flags)) and {"", "class"} & {*flags}
    is_marked = "class" in flags or any(map(ORANGE_TYPE.fullmatch, types))
    return [types, flags] if is_typed and is_flagged and is_marked else []


def _orange_prefixes(names: list[str]) -> tuple[list[str], list[list[str]]]:
    """The bare names, and their types and flags, if this is Orange's header of one line.

    One name such as C#level is not enough, unless it marks the class and gives its type.
    """
    matches = list(map(ORANGE_PREFIX.fullmatch, names))
    types = [match[2].lower() if match else "" for match in matches]
    flags = [" ".join(match[1] + match[3]) if match else "" for match in matches]
    has_class = any(kind and "c" in flag for kind, flag in zip(types, flags, strict=True))
    if not has_class and sum(map(bool, matches)) < 2:
        return names, []
    bare = [match[4] if match else name for match, name in zip(matches, names, strict=True)]
    return bare, [types, flags]


def _orange_level(cell: str) -> str:
    return "" if (word := tidy(cell)) in ORANGE_BLANKS else word


def _as_orange(table: Table, names: list[str], types: list[str], flags: list[str]) -> Table:
    def flagged(*words: str) -> list[str]:
        pairs = zip(names, flags, strict=False)
        return [name for name, flag in pairs if name and {*words} & {*flag.split()}]

    kinds = zip(names, types, strict=False)
    return replace(
        table,
        target=next(iter(flagged("class", "c")), None),
        ignored=tuple(flagged("meta", "m", "ignore", "i")),
        weight=next(iter(flagged("weight", "w")), None),
        categorical={n for n, kind in kinds if kind not in ("", "c", "continuous", "t", "time")},
    )
