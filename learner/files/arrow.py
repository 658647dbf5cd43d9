"""Delimited text, cut into columns and converted by pyarrow.

Arrays pass through their buffers, because pyarrow's own conversions import pandas.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from learner.files import marks
from learner.files.fields import Declared, Text
from learner.table.text_format import OTHER_BLANKS, tidy

MAX_ROW_BYTES = 1 << 22
INTEGER, FLOAT, MOMENT = pa.int64(), pa.float64(), pa.timestamp("us")
# A conversion that fails has still read the whole column, so its first cells must look right.
FIRST_CELLS = 20
LOOKS = {
    INTEGER: re.compile(r"-?\d+"),
    FLOAT: re.compile(r"[-+.\deE]+"),
    MOMENT: re.compile(r"\d{4}-\d\d-\d\d[\dT :.]*"),
}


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


def view(array: pa.Array | pa.ChunkedArray, dtype: Any) -> np.ndarray:
    """The numbers or booleans of an array. What stands in place of a null is not defined."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if dtype is bool:
        return view(array.cast(pa.uint8()), np.uint8).view(bool)
    return np.frombuffer(array.buffers()[1] or b"", dtype)[array.offset :][: len(array)]


def take(cells: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    start, stop = (int(rows.min()), int(rows.max()) + 1) if len(rows) else (0, 0)
    positions = pa.py_buffer(np.ascontiguousarray(rows - start, np.int64))
    return cells[start:stop].take(pa.Array.from_buffers(pa.int64(), len(rows), [None, positions]))


def _strings(words: Sequence[str]) -> pa.Array:
    offsets = np.cumsum([0, *(len(word.encode()) for word in words)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer("".join(words).encode())]
    return pa.Array.from_buffers(pa.string(), len(words), buffers)


class Plain(NamedTuple):
    """Values that needed no interpreting."""

    values: np.ndarray
    blanks: tuple[str, ...]


BLANK_WORDS = _strings(sorted(OTHER_BLANKS))


@dataclass(frozen=True, eq=False)
class Strings:
    """A column of text, whose distinct cells are listed only if they are not plain numbers."""

    stored: pa.ChunkedArray
    declared: Declared = None
    clean: Callable[[str], str | None] = tidy  # what a cell says, or None for the format's blank

    def text(self) -> Text:
        return self._text

    @cached_property
    def _text(self) -> Text:
        coded = self.stored.dictionary_encode().combine_chunks()
        levels = list(map(self.clean, coded.dictionary.to_pylist()))
        return Text(levels, view(coded.indices, np.int32), self.declared)

    def cells(self, start: int, stop: int) -> list[str | None]:
        return list(map(self.clean, self.stored[start:stop].to_pylist()))

    def take(self, rows: np.ndarray) -> "Strings":
        return replace(self, stored=take(self.stored, rows))

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        cells = self.stored if len(rows) == len(self.stored) else take(self.stored, rows)
        return rows[view(pc.equal(pc.ascii_trim_whitespace(cells), _strings([text])[0]), bool)]

    def plain(self, decimal: str | None) -> Plain | None:
        """The numbers, if all are as programs write them, exact, and no code like 02139."""
        if self.declared not in (None, "number"):
            return None
        cells = self.stored
        if decimal != "." and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        if decimal == ",":
            cells = pc.replace_substring(cells, ",", ".")
        found = _converted(cells, INTEGER) or _converted(cells, FLOAT)
        if not found or (not self.declared and _has_code(found)):
            return None
        is_exact = found.type == INTEGER and found.is_blank is None
        is_exact = is_exact or -(2**53) < found.values.min() <= found.values.max() < 2**53
        return self._filled(found, np.float64("nan")) if is_exact else None

    def iso_dates(self) -> Plain | None:
        """The moments, if all are in ISO 8601 with no zone."""
        found = None if self.declared else _converted(self.stored, MOMENT)
        return found and self._filled(found, np.datetime64("NaT", "us"))

    def _filled(self, found: "Converted", blank: np.generic) -> Plain:
        if found.is_blank is None:
            return Plain(found.values, ())
        values = np.full(len(self.stored), blank)
        values[~view(found.is_blank, bool)] = found.values
        blanks = self.stored.filter(found.is_blank).unique().to_pylist()
        return Plain(values, tuple(sorted({*map(tidy, blanks)})))


class Converted(NamedTuple):
    type: pa.DataType
    values: np.ndarray
    cells: pa.ChunkedArray  # those that are not blank
    is_blank: pa.ChunkedArray | None


def _converted(cells: pa.ChunkedArray, kind: pa.DataType) -> Converted | None:
    """The cells as this type, if each is one or is blank, and not all are blank."""
    first = cells[:FIRST_CELLS].to_pylist()
    words = marks.words(map(str.strip, first))
    if not len(cells) or not all(map(LOOKS[kind].fullmatch, words)):
        return None
    dtype = {INTEGER: "i8", FLOAT: "f8", MOMENT: "M8[us]"}[kind]
    for clean, is_blank in _blank_guesses(cells, is_bare=words == list(filter(None, first))):
        is_blank = is_blank if pc.any(is_blank).as_py() else None
        known = clean if is_blank is None else clean.filter(pc.invert(is_blank))
        with suppress(pa.ArrowInvalid):
            values = view(known.cast(kind), dtype)
            if len(known) and (kind != FLOAT or not np.isnan(values).any()):
                return Converted(kind, values, known, is_blank)
    return None


def _blank_guesses(cells: pa.ChunkedArray, is_bare: bool) -> Iterator[tuple[Any, Any]]:
    """The cells to convert, and which are blank: first only the empty ones, as that costs less."""
    if is_bare:
        yield cells, pc.invert(pc.binary_length(cells).cast(pa.bool_()))
    cells = pc.ascii_trim_whitespace(cells)
    yield cells, pc.is_in(pc.ascii_lower(cells), value_set=BLANK_WORDS)


def _has_code(numbers: Converted) -> bool:
    """Whether a number has a zero before it, or is in hexadecimal. Only whole ones can be."""
    values, cells = numbers.values, numbers.cells
    if numbers.type != INTEGER:
        if not len(rows := np.flatnonzero(values == np.rint(values))):
            return False
        cells = take(cells, rows) if 2 * len(rows) < len(values) else cells
    elif 0 <= values.min() <= values.max() < 10**10:  # where any other spelling is longer
        powers = (10**power for power in range(1, len(str(values.max()))))
        digit_count = len(values) + sum(np.count_nonzero(values >= power) for power in powers)
        if digit_count == pc.sum(pc.binary_length(cells)).as_py():
            return False
    suspects = cells.filter(pc.less(cells, _strings(["1"])[0])).unique()
    return bool(pc.any(pc.match_substring_regex(suspects, r"^[+-]?0(\d+$|[xX])")).as_py())
