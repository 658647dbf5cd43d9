"""One column as a file holds it, before its meaning is settled.

Arrow arrays are converted through their buffers, because pyarrow's own conversions import pandas.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learner.table.scalars import as_category, plain
from learner.table.text_format import OTHER_BLANKS, tidy

Declared = Literal["float", "category", "date"] | None

UNCOMPUTED = "#UNCOMPUTED!"  # stands for a formula whose value a workbook does not hold
INTEGER, FLOAT, TIMESTAMP = pa.int64(), pa.float64(), pa.timestamp("us")
# A cast that fails has still read the whole column, so its first cells must look right.
FIRST_CELLS = 20
PATTERNS = {
    INTEGER: re.compile(r"-?\d+"),
    FLOAT: re.compile(r"[-+.\deE]+"),
    TIMESTAMP: re.compile(r"\d{4}-\d\d-\d\d[\dT :.]*"),
}


def as_level(value: Any) -> Any:
    """A stored value as a number or as tidy text. A time is written as `learner.fit` would."""
    if type(value) in (int, float) and value == value:
        return as_category("number", value)
    return tidy(spell(as_category(*plain(value)) if isinstance(value, date | timedelta) else value))


@dataclass(frozen=True, eq=False)
class Field:
    """The cells of a column. What a cell says is its level: text, a number, or None for a blank."""

    stored: Any  # the cells exactly as the file has them, in a numpy or a chunked Arrow array
    declared: Declared = None  # the kind that the file gives the column
    level_of: Callable[[Any], Any] = as_level
    values: np.ndarray | None = None  # set if the format stores typed values, which need no parser

    @classmethod
    def typed(cls, values: np.ndarray) -> "Field":
        return cls(values, values=values)

    @cached_property
    def distinct(self) -> tuple[list[Any], np.ndarray]:
        """The levels, and each row's position among them. Only the levels are ever parsed."""
        if self.values is not None or isinstance(self.stored, np.ndarray):
            cells = self.cells(0, len(self.stored))
            code_of = {level: code for code, level in enumerate(dict.fromkeys(cells))}
            return list(code_of), np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
        coded = self.stored.dictionary_encode().combine_chunks()
        levels = list(map(self.level_of, coded.dictionary.to_pylist()))
        codes = view(coded.indices.cast(pa.int32()), np.int32)
        if coded.null_count:
            codes = np.where(view(coded.is_null(), bool), len(levels), codes)
        if pa.types.is_dictionary(self.stored.type):  # which may list values that no row has
            is_used = np.bincount(codes, minlength=len(levels)) > 0
            levels = [level if used else None for level, used in zip(levels, is_used, strict=False)]
        return [*levels, None], codes

    def cells(self, start: int, stop: int) -> list[Any]:
        """The levels of some rows."""
        source = self.stored if self.values is None else self.values
        return list(map(lru_cache(None, typed=True)(self.level_of), to_list(source[start:stop])))

    def take(self, rows: np.ndarray) -> "Field":
        values = None if self.values is None else self.values[rows]
        return replace(self, stored=take(self.stored, rows), values=values)

    def rows_with(self, level: Any) -> np.ndarray:
        levels, codes = self.distinct
        return np.flatnonzero(np.array([other == level for other in levels], bool)[codes])

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` whose cell in a sheet or a CSV file is `text`."""
        if isinstance(self.stored, np.ndarray):
            return np.intersect1d(rows, self.rows_with(text), assume_unique=True)
        cells = self.stored if len(rows) == len(self.stored) else take(self.stored, rows)
        return rows[view(pc.equal(pc.ascii_trim_whitespace(cells), _strings([text])[0]), bool)]

    def cast_numbers(self, decimal: str | None) -> tuple[np.ndarray, tuple[str, ...]] | None:
        """The numbers and the texts of the blanks, if pyarrow can convert the whole column.

        This is a shortcut for numbers as programs write them, and agrees with `TextFormat`. It
        gives None for anything else, such as the code 02139 or a number that a float would round.
        """
        if self.declared not in (None, "float") or not self._is_text:
            return None
        cells = self.stored
        if decimal != "." and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        if decimal == ",":
            cells = pc.replace_substring(cells, ",", ".")
        found = _cast(cells, INTEGER) or _cast(cells, FLOAT)
        if not found or (not self.declared and _has_code(found)):
            return None
        is_exact = found.type == INTEGER and found.is_blank is None
        is_exact = is_exact or -(2**53) < found.values.min() <= found.values.max() < 2**53
        return self._fill_blanks(found, np.float64("nan")) if is_exact else None

    def cast_timestamps(self) -> tuple[np.ndarray, tuple[str, ...]] | None:
        """As `cast_numbers`, for dates and times in ISO 8601 with no zone."""
        found = _cast(self.stored, TIMESTAMP) if self._is_text and not self.declared else None
        return found and self._fill_blanks(found, np.datetime64("NaT", "us"))

    @property
    def _is_text(self) -> bool:
        return isinstance(self.stored, pa.ChunkedArray) and self.stored.type == pa.string()

    def _fill_blanks(self, found: "Cast", blank: np.generic) -> tuple[np.ndarray, tuple[str, ...]]:
        if found.is_blank is None:
            return found.values, ()
        values = np.full(len(self.stored), blank)
        values[~view(found.is_blank, bool)] = found.values
        blanks = self.stored.filter(found.is_blank).unique().to_pylist()
        return values, tuple(sorted({*map(tidy, blanks)}))


def spell(value: Any) -> str:
    """A value as a CSV file would hold it.

    >>> [spell(value) for value in (3.0, 0.1, True, None, float("nan"))]
    ['3', '0.1', 'true', '', '']
    """
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def to_list(array: Any) -> list[Any]:
    """The values of a numpy or an Arrow array as Python objects."""
    if isinstance(array, np.ndarray):
        is_fine = array.dtype in ("M8[ns]", "m8[ns]")  # which tolist() would turn into integers
        return (array.astype(f"{array.dtype.kind}8[us]") if is_fine else array).tolist()
    if array.type == pa.float32():  # whose shortest text has fewer digits than a double's
        array = array.cast("string").cast("double")
    return array.to_pylist()


def view(array: pa.Array | pa.ChunkedArray, dtype: Any) -> np.ndarray:
    """The numbers or booleans of an array. What stands in place of a null is not defined."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if dtype is bool:
        return view(array.cast(pa.uint8()), np.uint8).view(bool)
    return np.frombuffer(array.buffers()[1] or b"", dtype)[array.offset :][: len(array)]


def take(cells: Any, rows: np.ndarray) -> Any:
    """Some rows of a numpy or a chunked Arrow array."""
    if isinstance(cells, np.ndarray):
        return cells[rows]
    start, stop = (int(rows.min()), int(rows.max()) + 1) if len(rows) else (0, 0)
    positions = pa.py_buffer(np.ascontiguousarray(rows - start, np.int64))
    return cells[start:stop].take(pa.Array.from_buffers(pa.int64(), len(rows), [None, positions]))


def _strings(words: Sequence[str]) -> pa.Array:
    offsets = np.cumsum([0, *(len(word.encode()) for word in words)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer("".join(words).encode())]
    return pa.Array.from_buffers(pa.string(), len(words), buffers)


class Cast(NamedTuple):
    type: pa.DataType
    values: np.ndarray
    cells: pa.ChunkedArray  # those that are not blank
    is_blank: pa.ChunkedArray | None


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> Cast | None:
    """The cells as this type, if each is one or is blank, and not all are blank."""
    first = cells[:FIRST_CELLS].to_pylist()
    words = [word for word in map(str.strip, first) if word.lower() not in OTHER_BLANKS]
    if not len(cells) or not all(map(PATTERNS[kind].fullmatch, words)):
        return None
    dtype = {INTEGER: "i8", FLOAT: "f8", TIMESTAMP: "M8[us]"}[kind]
    for clean, is_blank in _blank_guesses(cells, is_bare=words == list(filter(None, first))):
        is_blank = is_blank if pc.any(is_blank).as_py() else None
        known = clean if is_blank is None else clean.filter(pc.invert(is_blank))
        with suppress(pa.ArrowInvalid):
            values = view(known.cast(kind), dtype)
            if len(known) and (kind != FLOAT or not np.isnan(values).any()):
                return Cast(kind, values, known, is_blank)
    return None


def _blank_guesses(cells: pa.ChunkedArray, is_bare: bool) -> Iterator[tuple[Any, Any]]:
    """The cells to convert, and which are blank: first only the empty ones, as that costs less."""
    if is_bare:
        yield cells, pc.invert(pc.binary_length(cells).cast(pa.bool_()))
    cells = pc.ascii_trim_whitespace(cells)
    yield cells, pc.is_in(pc.ascii_lower(cells), value_set=_strings(sorted(OTHER_BLANKS)))


def _has_code(numbers: Cast) -> bool:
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
