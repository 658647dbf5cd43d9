"""Tables as CSV, xlsx or Parquet, in which text stays text when a spreadsheet opens them."""

import gzip
import io
import re
from collections.abc import Container, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from learner.errors import require
from learner.files.fields import spell, to_list
from learner.files.reading import DATA_SUFFIXES
from learner.files.values import is_number

Arrays = Mapping[str, Any]  # numpy's or Arrow's

FORMULA = re.compile(r"\s*[-+=@].|[\t\r]", re.DOTALL)
# A phone number, a handle or a dashed remark, which has no way to call or join anything.
INERT = re.compile(r"\s*[-+@](?:[\d .-]*\(\d+\))?[\w .,/-]*")
NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')  # any separator, as spreadsheets differ on which splits
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767
TIME_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def table_bytes(columns: Arrays, path: str, kept: Container[str] = ()) -> bytes:
    """The content of a file of the kind that `path` names: xlsx, Parquet, TSV, or else CSV.

    >>> table_bytes({"a": np.array([1]), "b": np.array([0.5])}, "out.tsv")
    b'a\\tb\\n1\\t0.5\\n'
    """
    suffix = Path(path).suffix[1:].lower()
    if suffix == "gz":
        return gzip.compress(table_bytes(columns, path[:-3], kept), 6, mtime=0)
    if suffix == "xlsx":
        return _workbook(columns)
    if suffix in ("parquet", "pq"):
        return _parquet(columns)
    if suffix in {*DATA_SUFFIXES, "json"} - {"csv", "tsv", "tab"}:
        raise ValueError(f"cannot write {path}. End its name with .csv, .tsv, .xlsx or .parquet.")
    return csv_text(columns, "\t" if suffix in ("tsv", "tab") else ",", kept).encode()


def csv_text(columns: Arrays, separator: str = ",", kept: Container[str] = ()) -> str:
    """A header and rows. Text that a spreadsheet would run gets an apostrophe before it.

    In the columns that are `kept` from an input, text that can do no harm stays as it came.

    >>> print(csv_text({"label": np.array(["=1+1", "-2", "+", "a,b"], dtype=object)}), end="")
    label
    '=1+1
    -2
    +
    "a,b"
    """
    cells = (_cells(column, name in kept) for name, column in columns.items())
    rows = (separator.join(row) or '""' for row in zip(*cells, strict=True))
    return "\n".join([separator.join(map(_quoted, columns)), *rows, ""])


def _cells(column: Any, is_kept: bool) -> list[str]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        values, inverse = np.unique(column, return_inverse=True)
        return np.array(list(map(spell, values.tolist())), object).take(inverse).tolist()
    quoted = cache(lambda text: _quoted(text, is_kept))
    return [quoted(value if type(value) is str else spell(value)) for value in to_list(column)]


def _quoted(text: str, is_kept: bool = False) -> str:
    if FORMULA.match(text) and not is_number(text) and not (is_kept and INERT.fullmatch(text)):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _parquet(columns: Arrays) -> bytes:
    import pyarrow.parquet as pq

    def typed(column: Any) -> Any:
        if not isinstance(column, np.ndarray) or column.dtype != object:
            return column
        types = {float if type(v) is int else type(v) for v in column if v not in (None, "")}
        if len(types) > 1 or str in types:  # Parquet has one type for a column
            return [None if value is None else spell(value) for value in column]
        return [None if value == "" else value for value in column]

    content = io.BytesIO()
    pq.write_table(pa.table({name: typed(c) for name, c in columns.items()}), content)
    return content.getvalue()


def _workbook(columns: Arrays) -> bytes:
    if len(columns) > SHEET_COLUMNS or max(map(len, columns.values())) > SHEET_ROWS:
        raise ValueError("the table is too large for a sheet. Write it as CSV.")
    content = io.BytesIO()
    with require("xlsxwriter", "Writing xlsx").Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        styles = {kind: book.add_format({"num_format": f}) for kind, f in TIME_FORMATS.items()}
        for position, (name, column) in enumerate(columns.items()):
            for row, value in enumerate([name, *to_list(column)]):
                if isinstance(value, bool):
                    sheet.write_boolean(row, position, value)
                elif _fits_a_cell(value):
                    sheet.write_number(row, position, value)
                elif kind := _time_type(value):
                    sheet.write_datetime(row, position, value, styles[kind])
                elif len(text := spell(value)) > CELL_CHARACTERS:
                    raise ValueError(
                        f"row {row} of column {name!r} has more than the {CELL_CHARACTERS:,} "
                        "characters that a sheet's cell can hold. Write the table as CSV."
                    )
                elif text:
                    sheet.write_string(row, position, text)
    return content.getvalue()


def _fits_a_cell(value: Any) -> bool:
    """Whether this is a number that loses nothing in a sheet, which keeps 15 digits."""
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= 15
    return isinstance(value, float) and bool(np.isfinite(value))


def _time_type(value: Any) -> type | None:
    """The type of a time that a sheet can hold: one with no zone, and from March 1900."""
    if getattr(value, "tzinfo", None) or (
        isinstance(value, date) and value.isoformat() < "1900-03"
    ):
        return None
    return next((kind for kind in type(value).__mro__ if kind in TIME_FORMATS), None)
