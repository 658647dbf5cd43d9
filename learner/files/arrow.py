"""Delimited text, cut into columns and converted by pyarrow.

Arrays pass through their buffers, because pyarrow's own conversions import pandas.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from learner.files.fields import Declared, Plain, Text
from learner.table.spelling import OTHER_BLANKS, tidy

MAX_ROW_BYTES = 1 << 22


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


def view(array: pa.Array | pa.ChunkedArray, dtype: type) -> np.ndarray:
    """The numbers or booleans of an array. What stands in place of a null is not defined."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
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
        sample = _numbers(cells[:100], pa.int64()) or _numbers(cells[:100], pa.float64())
        found = sample and (_numbers(cells, sample.type) or _numbers(cells, pa.float64()))
        if not found or not len(found.values) or (not self.declared and _has_code(found)):
            return None
        if found.type == pa.int64() and found.is_blank is None:
            return Plain(found.values, ())
        if not -(2**53) < found.values.min() <= found.values.max() < 2**53:  # nor is NaN
            return None
        if found.is_blank is None:
            return Plain(found.values, ())
        values = np.full(len(self.stored), np.nan)
        values[~view(found.is_blank, bool)] = found.values
        return Plain(values, map(tidy, self.stored.filter(found.is_blank).unique().to_pylist()))


class Numbers(NamedTuple):
    type: pa.DataType
    values: np.ndarray
    cells: pa.ChunkedArray  # those that are not blank
    is_blank: pa.ChunkedArray | None


def _numbers(cells: pa.ChunkedArray, kind: pa.DataType) -> Numbers | None:
    dtype = np.int64 if kind == pa.int64() else np.float64
    with suppress(pa.ArrowInvalid):
        values = view(cells.cast(kind), dtype)
        if not np.isnan(values).any():
            return Numbers(kind, values, cells, None)
    cells = pc.ascii_trim_whitespace(cells)
    is_blank = pc.is_in(pc.ascii_lower(cells), value_set=_strings(sorted(OTHER_BLANKS)))
    cells = cells.filter(pc.invert(is_blank))
    with suppress(pa.ArrowInvalid):
        return Numbers(kind, view(cells.cast(kind), dtype), cells, is_blank)
    return None


def _has_code(numbers: Numbers) -> bool:
    """Whether a number is spelled as CODE or in hexadecimal. Only whole ones can be."""
    values, cells = numbers.values, numbers.cells
    if numbers.type != pa.int64():
        cells = take(cells, np.flatnonzero(values == np.rint(values)))
    elif 0 <= values.min() <= values.max() < 10**10:  # where any other spelling is longer
        powers = (10**power for power in range(1, len(str(values.max()))))
        digit_count = len(values) + sum(np.count_nonzero(values >= power) for power in powers)
        if digit_count == pc.sum(pc.binary_length(cells)).as_py():
            return False
    suspects = cells.filter(pc.less(cells, _strings(["1"])[0]))
    return bool(pc.any(pc.match_substring_regex(suspects, r"^[+-]?0(\d+$|[xX])")).as_py())
