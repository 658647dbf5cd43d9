"""Large text files, split and converted by pyarrow with the same result as without it.

Arrays are viewed through their buffers, because pyarrow's own conversions import pandas.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from learner.files import layout
from learner.files.fields import Declared, Text
from learner.files.numbers import CODE
from learner.files.table import Table
from learner.files.values import BLANKS

BLOCK_BYTES = 1 << 21  # no line may be longer
NUMBER_SAMPLE = 1000  # rows that decide whether a column has too many values to list them


def read_regular(
    data: bytes, separator: str, head: layout.Rows, header: int | None
) -> Table | None:
    """The table in UTF-8 text, or None if its quotes or row lengths need a closer look."""
    has_quotes = b'"' in data
    if not head or (has_quotes and (b' "' in data or data.count(b'"') % 2)):
        return None
    line, names = layout.find_header(head, header)
    first = min((number for number in head if number > line), default=0)
    if len(names) == 1 or not first or not separator.isascii():
        return None
    options = {"delimiter": separator, "newlines_in_values": has_quotes}
    if not (columns := _split(data, len(names), first - 1, **options)):
        return None
    lines = range(first, first + len(columns[0]))
    if has_quotes and lines.stop - 1 != data.count(b"\n") + (not data.endswith(b"\n")):
        return None  # a cell holds a line break, which may come from a stray quote
    return layout.assemble(names, [_field(c).tidied() for c in columns], lines, head, line)


def split_commas(text: str, width: int, row_count: int) -> "list[Text | Strings] | None":
    """The columns of lines in which quotes mean nothing, or None if a line has another width."""
    columns = _split(text.encode(), width, 0, quote_char=False)
    return list(map(_field, columns)) if columns and len(columns[0]) == row_count else None


def _split(data: bytes, width: int, skipped: int, **options: object) -> list[pa.ChunkedArray]:
    keys = list(map(str, range(width)))
    try:
        return pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=keys, skip_rows=skipped, block_size=BLOCK_BYTES),
            pa.csv.ParseOptions(ignore_empty_lines=False, **options),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return []


def _field(cells: pa.ChunkedArray) -> "Text | Strings":
    sample = cells[:NUMBER_SAMPLE]
    has_few_values = 2 * len(sample.unique()) < len(sample)
    return listed(cells) if has_few_values else Strings(cells)


def listed(cells: pa.ChunkedArray, declared: Declared = None) -> Text:
    """A column of strings by its distinct values."""
    encoded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
    levels = encoded.dictionary.to_pylist()
    codes = view(encoded.indices, np.int32)
    return Text(levels, codes, declared)


def view(array: pa.Array | pa.ChunkedArray, dtype: type) -> np.ndarray:
    """The numbers or booleans of an array. What stands in place of a null is not defined."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if dtype is bool:
        return view(array.cast(pa.uint8()), np.uint8).view(bool)
    return np.frombuffer(array.buffers()[1] or b"", dtype)[array.offset :][: len(array)]


def _wrap(numbers: np.ndarray) -> pa.Array:
    data = pa.py_buffer(np.ascontiguousarray(numbers, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, data])


def _strings(words: list[str]) -> pa.Array:
    offsets = np.cumsum([0, *(len(word.encode()) for word in words)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer("".join(words).encode())]
    return pa.Array.from_buffers(pa.string(), len(words), buffers)


@dataclass(frozen=True, eq=False)
class Strings:
    """A column with many distinct cells, which are most often numbers."""

    cells: pa.ChunkedArray
    finish: Callable[[Text], Text] = Text.tidied  # applied only if the cells are wanted as text
    declared: Declared = None

    def tidied(self) -> "Strings":
        return replace(self, finish=Text.tidied)

    def map(self, read: Callable[[str], str | None], declared: Declared) -> "Text | Strings":
        if declared != "number":
            return listed(self.cells).map(read, declared)
        return replace(self, finish=lambda text: text.map(read, declared), declared=declared)

    @cached_property
    def _trimmed(self) -> pa.ChunkedArray:
        is_padded = any(cell != cell.strip() for cell in self.cells[:10].to_pylist())
        return pc.ascii_trim_whitespace(self.cells) if is_padded else self.cells

    def typed(self, decimal: str | None) -> np.ndarray | None:
        """The numbers, if all are plain and below 2**53 and none is a code such as 02139."""
        cells, is_blank = self._trimmed, None
        decimal = "." if self.declared else decimal
        if decimal != "." and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        if decimal == ",":
            cells = pc.replace_substring(cells, ",", ".")
        values = _floats(cells[:NUMBER_SAMPLE])
        values = None if values is None else _floats(cells)
        if values is None:
            is_blank = pc.is_in(cells, value_set=_strings(sorted(BLANKS)))
            cells = cells.filter(pc.invert(is_blank))
            values = _floats(cells)
        if values is None or not len(values) or not np.abs(values).max() < 2**53:
            return None
        is_whole = values == np.rint(values)
        rows = np.flatnonzero(is_whole)
        if len(rows) and _has_code(cells if is_whole.all() else cells.take(_wrap(rows))):
            return None
        if is_blank is None:
            return values.astype(np.int64) if is_whole.all() else values
        result = np.full(len(self.cells), np.nan)
        result[~view(is_blank, bool)] = values
        return result

    def text(self) -> Text:
        return self.finish(listed(self.cells))

    def take(self, rows: np.ndarray) -> "Strings":
        start, stop = (int(rows.min()), int(rows.max()) + 1) if len(rows) else (0, 0)
        return replace(self, cells=self.cells[start:stop].take(_wrap(rows - start)))

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return rows
        cells = self.cells if len(rows) == len(self.cells) else self.take(rows).cells
        return rows[view(pc.equal(pc.utf8_trim_whitespace(cells), _strings([text])[0]), bool)]


def _floats(cells: pa.ChunkedArray) -> np.ndarray | None:
    try:
        values = view(cells.cast(pa.float64()), np.float64)
    except pa.ArrowInvalid:
        return None
    return None if np.isnan(values).any() else values


def _has_code(cells: pa.ChunkedArray) -> bool:
    """Whether a number is spelled as `numbers.CODE`. Only those that sort before "1" can be."""
    suspects = cells.filter(pc.less(cells, _strings(["1"])[0]))
    return bool(pc.any(pc.match_substring_regex(suspects, CODE.pattern)).as_py())
